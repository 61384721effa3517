import type { JSX } from "preact";
import { unitRefOf } from "../../../shared/api/unit-id.ts";
import type { View } from "../views.ts";
import { AppLink, count, GLYPHS, Heading, Mark, Panel, Progress, State } from "./parts.tsx";
import { unitLink } from "./routes.ts";
import { type Column, FilteredTable, Table } from "./table.tsx";

type Frequencies = readonly (readonly [text: string, count: number])[];
type App = View<"app">;
type Instance = App["instances"][number];

const MOST_ROWS = 100;
const MOST_VERSIONS = 3;

const rankOf = (state: string): number => Object.keys(GLYPHS).indexOf(state);

function States({ states }: { states: Frequencies }): JSX.Element {
  return (
    <span class="links">
      {states
        .toSorted(([a], [b]) => rankOf(a) - rankOf(b))
        .map(([state, amount]) => (
          <span key={state} class="tight">
            <Mark state={state} /> {amount.toLocaleString("en")} {state}
          </span>
        ))}
    </span>
  );
}

/** Each text with the number of clusters that have it, unless all of them do. */
function Shares({ of, total, most = of.length }: { of: Frequencies; total: number; most?: number }): JSX.Element {
  return (
    <>
      {of.slice(0, most).map(([text, amount]) => (
        <div key={text}>
          <code>{text}</code> {amount < total && <span class="quiet tight">on {amount.toLocaleString("en")}</span>}
        </div>
      ))}
      {of.length > most && <span class="quiet">and {of.length - most} more</span>}
    </>
  );
}

const APP_COLUMNS: Column<View<"apps">["apps"][number]>[] = [
  ["App", ({ id }) => <AppLink id={id} />],
  ["Kind", ({ id }) => unitRefOf(id).kind, "quiet"],
  ["Clusters", ({ states }) => <States states={states} />],
  ["Versions", ({ versions, clusters }) => <Shares of={versions} total={clusters} most={MOST_VERSIONS} />, "wide"],
];

export function AppsPage({ apps, ...progress }: View<"apps">): JSX.Element {
  return (
    <>
      <Heading title="Apps" note="The units of one name, across the fleet." />
      <Progress {...progress} />
      <FilteredTable
        title="Apps"
        rows={apps}
        keyOf={({ id }) => id}
        textOf={({ id, states, versions }) => [id, states, versions].join(" ")}
        columns={APP_COLUMNS}
        most={MOST_ROWS}
        empty={progress.unread > 0 ? "Reading…" : "No apps."}
      />
    </>
  );
}

const VERSION_COLUMNS: Column<App["versions"][number]>[] = [
  ["Version", ({ version }) => <code>{version}</code>],
  ["Clusters", ({ states }) => <States states={states} />],
  [
    "Images",
    ({ images, clusters, withoutImages }) => (
      <>
        <Shares of={images} total={clusters} most={10} />
        {withoutImages > 0 && <div class="quiet">Not read on {count(withoutImages, "cluster")}</div>}
      </>
    ),
    "wide",
  ],
];

function Images({ images, imagesError }: Instance): JSX.Element {
  if (images === undefined) return <span class="quiet">{imagesError ? `Not read: ${imagesError}` : "Reading…"}</span>;
  return (
    <>
      {images.map((image) => (
        <div key={image}>
          <code>{image}</code>
        </div>
      ))}
    </>
  );
}

export function AppPage({ id, app }: { id: string; app: App }): JSX.Element {
  const { kind, namespace, name } = unitRefOf(id);
  const { instances, versions, ...progress } = app;
  const empty = progress.unread > 0 ? "Reading…" : "No cluster has it.";
  const columns: Column<Instance>[] = [
    [
      "Cluster",
      ({ cluster }) => (
        <a href={unitLink(cluster, id)} data-item>
          {cluster}
        </a>
      ),
    ],
    ["State", ({ state, message }) => <State state={state} title={message} />],
    ["Revision", ({ revision }) => revision && <code>{revision}</code>],
    ["Chart", ({ chart }) => chart && <code>{chart}</code>],
    ["Images", (instance) => <Images {...instance} />, "wide"],
  ];
  return (
    <>
      <Heading title={name} note={`${kind} in ${namespace}, on ${count(instances.length, "cluster")}`} />
      <Progress {...progress} />
      <Panel title="Versions">
        <Table rows={versions} keyOf={({ version }) => version} columns={VERSION_COLUMNS} empty={empty} />
      </Panel>
      <FilteredTable
        title="Clusters"
        rows={instances.toSorted((a, b) => rankOf(a.state) - rankOf(b.state))}
        keyOf={({ cluster }) => cluster}
        textOf={({ cluster, state, revision, chart, images }) => [cluster, state, revision, chart, images].join(" ")}
        columns={columns.filter(([title]) => title !== "Chart" || instances.some(({ chart }) => chart))}
        most={MOST_ROWS}
        empty={empty}
      />
    </>
  );
}
