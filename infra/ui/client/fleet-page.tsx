import type { JSX } from "preact";
import { unitRefOf } from "../../../shared/api/unit-id.ts";
import type { Trouble } from "../../../shared/operate/status/troubles.ts";
import type { ClusterRow } from "../fleet-view.ts";
import type { View } from "../views.ts";
import { Cards, Tiles } from "./cluster-grid.tsx";
import { Commands } from "./incident.tsx";
import { Bar, count, GLYPHS, Heading, Mark, Message, Panel } from "./parts.tsx";
import { clusterLink, setQuery, unitLink } from "./routes.ts";
import { Filter } from "./table.tsx";

const MOST_CARDS = 36;
const MOST_GROUPS = 12;
const MOST_TROUBLES = 30;
const MOST_NAMES = 3;

/** Every word must match: `key=value` a label exactly, any other a part of the name, revision or message. */
function matches({ name, labels, revision, message, stops }: ClusterRow, filter: string): boolean {
  const text = `${name} ${revision} ${message} ${stops.join(" ")}`.toLowerCase();
  return filter.split(/\s+/).every((word) => {
    const [key = "", value] = word.split("=");
    return value === undefined ? text.includes(word.toLowerCase()) : labels[key] === value;
  });
}

/** The label that most clusters have, among those that split the fleet into a few groups. */
function defaultGrouping(clusters: readonly ClusterRow[], keys: readonly string[]): string {
  const candidates = keys
    .map((key) => ({ key, values: clusters.flatMap(({ labels }) => labels[key] ?? []) }))
    .filter(({ values }) => new Set(values).size > 1 && new Set(values).size <= MOST_GROUPS)
    .sort((a, b) => b.values.length - a.values.length);
  return (clusters.length > MOST_CARDS && candidates[0] && `label:${candidates[0].key}`) || "nothing";
}

function groupOf(cluster: ClusterRow, grouping: string): string {
  if (grouping === "state" || grouping === "revision") return cluster[grouping];
  if (!grouping.startsWith("label:")) return "Clusters";
  const key = grouping.slice("label:".length);
  return key in cluster.labels ? `${key}=${cluster.labels[key]}` : `without ${key}`;
}

function StateChips({ clusters, chosen }: { clusters: readonly ClusterRow[]; chosen: string }): JSX.Element {
  const groups = Map.groupBy(clusters, ({ state }): string => state);
  const states = Object.keys(GLYPHS).filter((state) => groups.has(state) || state === chosen);
  return (
    <>
      {states.map((state) => (
        <button
          type="button"
          key={state}
          aria-pressed={state === chosen}
          onClick={() => setQuery("state", state === chosen ? "" : state)}
        >
          <Mark state={state} />
          <strong>{groups.get(state)?.length ?? 0}</strong> {state}
        </button>
      ))}
    </>
  );
}

function TroubleItem({ state, unit, cases }: Trouble): JSX.Element {
  const [clusters, message] = [cases.map(({ cluster }) => cluster), cases[0]?.message];
  const varies = cases.some((one) => one.message !== message);
  const linkTo = (name: string): string => (unit && state !== "Held" ? unitLink(name, unit) : clusterLink(name));
  const ref = unit === undefined ? undefined : unitRefOf(unit);
  const links = clusters.map((name, index) => (
    <a key={name} href={linkTo(name)} data-item={index < MOST_NAMES || undefined}>
      {name}
    </a>
  ));
  return (
    <li>
      <span class="spread">
        <strong>
          <Mark state={state} /> {ref?.name ?? state}
        </strong>
        <span class="quiet">{count(clusters.length, "cluster")}</span>
      </span>
      {ref && <small class="quiet">{`${ref.kind} in ${ref.namespace}`}</small>}
      <span class="message">{varies ? `As on ${clusters[0]}: ${message}` : message}</span>
      <span class="links">{links.slice(0, MOST_NAMES)}</span>
      {links.length > MOST_NAMES && (
        <details>
          <summary>{links.length - MOST_NAMES} more</summary>
          <span class="links">{links.slice(MOST_NAMES)}</span>
        </details>
      )}
    </li>
  );
}

/** What is said where no trouble is listed. */
function calmOf({ clusters, troubles }: View<"fleet">): string {
  if (clusters.some(({ state }) => state === "Unread")) return "Still reading…";
  return troubles.length > 0 ? "The filter hides all that needs you." : "Nothing needs you.";
}

function Attention({ fleet, shown }: { fleet: View<"fleet">; shown: ReadonlySet<string> }): JSX.Element {
  const troubles = fleet.troubles
    .map((trouble) => ({ ...trouble, cases: trouble.cases.filter(({ cluster }) => shown.has(cluster)) }))
    .filter(({ cases }) => cases.length > 0);
  return (
    <Panel title="Needs attention">
      {troubles.length + fleet.problems.length === 0 && <p class="empty">{calmOf(fleet)}</p>}
      <ul class="troubles">
        {troubles.slice(0, MOST_TROUBLES).map((trouble) => (
          <TroubleItem key={`${trouble.unit}${trouble.cases[0]?.cluster}`} {...trouble} />
        ))}
        {troubles.length > MOST_TROUBLES && (
          <li class="quiet">Filter to see {troubles.length - MOST_TROUBLES} more.</li>
        )}
        {fleet.problems.map((problem) => (
          <li key={problem}>
            <strong>
              <Mark state="Invalid" /> Fleet
            </strong>
            <Message text={problem} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

export function FleetPage({ fleet, query }: { fleet: View<"fleet">; query: URLSearchParams }): JSX.Element {
  const [filter, state] = [query.get("filter") ?? "", query.get("state") ?? ""];
  const keys = [...new Set(fleet.clusters.flatMap(({ labels }) => Object.keys(labels)))].sort();
  const grouping = query.get("group") ?? defaultGrouping(fleet.clusters, keys);
  const matching = fleet.clusters.filter((cluster) => matches(cluster, filter));
  const shown = matching.filter((cluster) => state === "" || cluster.state === state);
  const groups = [...Map.groupBy(shown, (one) => groupOf(one, grouping))].sort(([a], [b]) => a.localeCompare(b));
  const Grid = shown.length > MOST_CARDS ? Tiles : Cards;
  return (
    <>
      <Heading title="Fleet" note={count(fleet.clusters.length, "cluster")}>
        <code class="quiet">{fleet.revision}</code>
        <Commands suspended={fleet.suspension !== undefined} />
      </Heading>
      {fleet.suspension && <p class="callout Held">The fleet is suspended {fleet.suspension}</p>}
      <div class="toolbar">
        <Filter label="Name, label=value or error" value={filter} onChange={(to) => setQuery("filter", to)} />
        <StateChips clusters={matching} chosen={state} />
        <label class="quiet push">
          Group by{" "}
          <select value={grouping} onChange={(event) => setQuery("group", event.currentTarget.value)}>
            {["nothing", "state", "revision", ...keys.map((key) => `label:${key}`)].map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        </label>
      </div>
      <div class="split">
        <div class="stack">
          {shown.length === 0 && (
            <p class="panel empty">
              {fleet.clusters.length > 0 ? "No cluster matches." : "No cluster yet. `fairlead cluster add` writes one."}
            </p>
          )}
          {groups.map(([title, clusters]) => (
            <Panel key={title} title={title} note={String(clusters.length)} aside={<Bar of={clusters} />}>
              <Grid clusters={clusters} />
            </Panel>
          ))}
        </div>
        <Attention fleet={fleet} shown={new Set(shown.map(({ name }) => name))} />
      </div>
    </>
  );
}
