import type { JSX } from "preact";
import type { View } from "../views.ts";
import { useLive } from "./api.ts";
import { GLYPHS, Mark, Panel, State, Time } from "./parts.tsx";
import { type Column, FilteredTable, Table } from "./table.tsx";

type Live = Extract<View<"live">["reading"], { value: unknown }>["value"];
type Listed = View<"unit">["objects"][number];
type Row = Listed & Partial<Live["objects"][number]>;

const keyOf = ({ apiVersion, kind, namespace, name }: Omit<Listed, "note">): string =>
  [apiVersion, kind, namespace, name].join(" ");
const textOf = (row: object): string => Object.values(row).join(" ");
const rankOf = ({ state = "Ready" }: Row): number => Object.keys(GLYPHS).indexOf(state);

const OBJECT_COLUMNS: Column<Row>[] = [
  ["Kind", ({ apiVersion, kind }) => <span title={apiVersion}>{kind}</span>],
  ["Namespace", ({ namespace }) => namespace, "quiet"],
  ["Name", ({ name }) => name],
  ["Inventory", ({ note }) => note, "quiet"],
];

const HEALTH_COLUMN: Column<Row> = [
  "Health",
  ({ state, message }) =>
    state === undefined ? (
      <span class="quiet">not read</span>
    ) : (
      <>
        <State state={state} /> {message}
      </>
    ),
  "wide",
];

const POD_COLUMNS: Column<Live["pods"][number]>[] = [
  ["Pod", ({ name }) => name],
  ["Ready", ({ ready }) => ready, "quiet"],
  ["Restarts", ({ restarts }) => restarts, "quiet"],
  [
    "State",
    ({ state, message, images }) => (
      <>
        <Mark state={state} /> {message}
        <div class="links quiet">
          {images.map((image) => (
            <code key={image}>{image}</code>
          ))}
        </div>
      </>
    ),
    "wide",
  ],
];

const EVENT_COLUMNS: Column<Live["events"][number]>[] = [
  ["Last", ({ at }) => <Time at={at} />, "quiet"],
  ["Object", ({ object }) => object],
  [
    "Event",
    ({ isWarning, reason, count, message }) => (
      <>
        <span class={isWarning ? "state Held" : "quiet"}>
          {isWarning && <Mark state="Held" />}
          {reason}
        </span>{" "}
        {count > 1 && <span class="quiet">×{count}</span>} {message}
      </>
    ),
    "wide",
  ],
];

function Surroundings({ pods, podsRefusal, events, eventsRefusal, hidesMessages }: Live): JSX.Element {
  return (
    <>
      {podsRefusal && <p class="callout Waiting">Pods cannot be listed: {podsRefusal}.</p>}
      {pods.length > 0 && (
        <FilteredTable
          title="Pods"
          rows={pods}
          keyOf={({ namespace, name }) => `${namespace}/${name}`}
          textOf={textOf}
          columns={POD_COLUMNS}
          most={20}
        />
      )}
      <Panel title="Events" note={hidesMessages ? "Messages are left out, since this unit reads secrets." : ""}>
        <Table
          rows={events}
          keyOf={({ id }) => id}
          columns={EVENT_COLUMNS}
          empty={eventsRefusal ? `Events cannot be listed: ${eventsRefusal}.` : "No recent events."}
        />
      </Panel>
    </>
  );
}

/** The inventory shows at once. What the cluster says is added when it comes, and taken away when it stops coming. */
export function LiveObjects(props: { cluster: string; unit: string; listed: readonly Listed[] }): JSX.Element {
  const { cluster, unit, listed } = props;
  const { reading } = useLive("live", { cluster, unit }).value ?? {};
  const live = reading && "value" in reading ? reading.value : undefined;
  const health = new Map(live?.objects.map((object) => [keyOf(object), object]));
  const rows = listed.map((object): Row => ({ ...object, ...health.get(keyOf(object)) }));
  return (
    <>
      {reading && "error" in reading && (
        <p class="callout Waiting">Health, Pods and events cannot be read from this machine: {reading.error}</p>
      )}
      <FilteredTable
        title="Objects"
        note={
          reading
            ? live && (
                <>
                  as of <Time at={reading.at} />
                </>
              )
            : "Asking the cluster…"
        }
        rows={rows.sort((a, b) => rankOf(a) - rankOf(b))}
        keyOf={keyOf}
        textOf={textOf}
        columns={live ? [...OBJECT_COLUMNS, HEALTH_COLUMN] : OBJECT_COLUMNS}
        most={50}
      />
      {live && <Surroundings {...live} />}
    </>
  );
}
