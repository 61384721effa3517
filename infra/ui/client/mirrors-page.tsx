import type { JSX } from "preact";
import type { View } from "../views.ts";
import { AppLink, count, Heading, Progress, State, UnitLink } from "./parts.tsx";
import { clusterLink, mirrorLink } from "./routes.ts";
import { type Column, FilteredTable, Table } from "./table.tsx";

type Mirror = View<"mirrors">["mirrors"][number];
type User = View<"mirror">["users"][number];

function ClusterLink({ cluster }: { cluster: string }): JSX.Element {
  return (
    <a href={clusterLink(cluster)} data-item>
      {cluster}
    </a>
  );
}

function Findings({ revisions, errors }: Pick<Mirror, "revisions" | "errors">): JSX.Element {
  return (
    <>
      <span class="links">
        {revisions.map((revision) => (
          <code key={revision}>{revision}</code>
        ))}
      </span>
      {errors.map((error) => (
        <pre key={error}>{error}</pre>
      ))}
    </>
  );
}

function Remote({ id, url, kind, secret }: Mirror): JSX.Element {
  return (
    <>
      <a href={mirrorLink(id)} data-item>
        {url}
      </a>
      <div class="quiet">{secret ? `${kind}, with the credential ${secret}` : kind}</div>
    </>
  );
}

function Usage({ id, usage: { clusters, clusterCount, units, unitCount } }: Mirror): JSX.Element {
  const rest = (amount: number, noun: string) =>
    amount > 0 && <a href={mirrorLink(id)}>{count(amount, `more ${noun}`)}</a>;
  return (
    <>
      <span class="links">
        {clusters.map((cluster) => (
          <ClusterLink key={cluster} cluster={cluster} />
        ))}
        {clusterCount === 0 && <span class="quiet">No cluster</span>}
        {rest(clusterCount - clusters.length, "cluster")}
      </span>
      <span class="links">
        {units.map((unit) => (
          <AppLink key={unit} id={unit} />
        ))}
        {rest(unitCount - units.length, "unit")}
      </span>
    </>
  );
}

const COLUMNS: Column<Mirror>[] = [
  ["Remote", (mirror) => <Remote {...mirror} />, "wide"],
  ["State", ({ state }) => <State state={state} />],
  ["Revisions, or what is wrong", (mirror) => <Findings {...mirror} />, "wide"],
  ["Used by", (mirror) => <Usage {...mirror} />, "wide"],
];

export function MirrorsPage({ mirrors, ...progress }: View<"mirrors">): JSX.Element {
  return (
    <>
      <Heading title="Mirrors" note="Each remote is fetched once for all clusters." />
      <Progress {...progress} />
      <div class="panel">
        <Table rows={mirrors} keyOf={({ id }) => id} columns={COLUMNS} empty="Nothing has been fetched yet." />
      </div>
    </>
  );
}

const USER_COLUMNS: Column<User>[] = [
  ["Cluster", ({ cluster }) => <ClusterLink cluster={cluster} />],
  [
    "Units",
    ({ cluster, units }) => (
      <span class="links">
        {units.map((unit) => (
          <UnitLink key={unit} cluster={cluster} id={unit} />
        ))}
        {units.length === 0 && <span class="quiet">None has deployed from it yet.</span>}
      </span>
    ),
    "wide",
  ],
];

export function MirrorPage(mirror: View<"mirror">): JSX.Element {
  const { url, state, users, unread, error } = mirror;
  return (
    <>
      <Heading title={url}>
        <State state={state} />
        <span class="quiet">used by {count(users.length, "cluster")}</span>
      </Heading>
      {state !== "Waiting" && (
        <div class={`callout ${state}`}>
          <Findings {...mirror} />
        </div>
      )}
      <Progress unread={unread} error={error} />
      <FilteredTable
        title="Clusters"
        rows={users}
        keyOf={({ cluster }) => cluster}
        textOf={({ cluster, units }) => `${cluster} ${units}`}
        columns={USER_COLUMNS}
        most={100}
        empty={unread > 0 ? "Reading…" : "No cluster uses it."}
      />
    </>
  );
}
