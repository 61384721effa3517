import type { JSX } from "preact";
import type { HeldReport } from "../../../shared/operate/status/reports.ts";
import type { Overwrites } from "../../../shared/store/records/cluster.ts";
import type { View } from "../views.ts";
import { ActionButton } from "./action-button.tsx";
import { Caveats, Revision } from "./caveats.tsx";
import { Labels } from "./cluster-grid.tsx";
import { Commands, isSuspended, Why } from "./incident.tsx";
import { count, GLYPHS, Heading, Message, Panel, State, UnitLink } from "./parts.tsx";
import { type Column, FilteredTable, Table } from "./table.tsx";
import { UnitGraph } from "./unit-graph.tsx";

type Cluster = View<"cluster">;

const DELETION_COLUMNS: Column<HeldReport["deletions"][number]>[] = [
  ["Kind", ({ kind }) => kind],
  ["Object", ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name)],
  ["Unit", ({ unit }) => unit],
  ["Risk", ({ risk }) => risk, "wide"],
];

function Approve({ cluster, id, question }: { cluster: string; id: string; question: string }): JSX.Element {
  return (
    <div class="actions">
      <ActionButton label="Approve" shortcut="a" action={{ action: "approve", cluster, id }} question={question} />
    </div>
  );
}

function HeldDeletions({ cluster, held }: { cluster: string; held: HeldReport }): JSX.Element {
  const question = `Delete ${count(held.deletions.length, "object")} from ${cluster}? This cannot be undone.`;
  return (
    <Panel title="Held deletions" aside={<Approve cluster={cluster} id={held.id} question={question} />}>
      <Table rows={held.deletions} keyOf={(one) => Object.values(one).join()} columns={DELETION_COLUMNS} />
    </Panel>
  );
}

function HeldOverwrites({ cluster, overwrites }: { cluster: string; overwrites: Overwrites }): JSX.Element {
  const question = `Deploy ${cluster} to the cluster that it now reaches, and overwrite ${count(overwrites.count, "object")} there?`;
  return (
    <Panel title="Would be overwritten" aside={<Approve cluster={cluster} id={overwrites.id} question={question} />}>
      <Table rows={overwrites.objects} keyOf={String} columns={[["Object", String, "wide"]]} />
    </Panel>
  );
}

/** What waits for an approval on the cluster. */
export function Holds({
  cluster,
  held,
  overwrites,
}: { cluster: string } & Partial<Pick<Cluster, "held" | "overwrites">>): JSX.Element {
  return (
    <>
      {overwrites && <HeldOverwrites cluster={cluster} overwrites={overwrites} />}
      {held && <HeldDeletions cluster={cluster} held={held} />}
    </>
  );
}

function Units({ name, units }: Cluster): JSX.Element {
  const order = Object.keys(GLYPHS);
  const rows = units.toSorted((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  const textOf = ({ id, state, message }: Cluster["units"][number]): string => `${id} ${state} ${message}`;
  const columns: Column<Cluster["units"][number]>[] = [
    ["Unit", ({ id }) => <UnitLink cluster={name} id={id} />],
    ["Kind", ({ kind }) => kind, "quiet"],
    ["State", ({ state }) => <State state={state} />],
    ["Revision", ({ revision, behind }) => <Revision revision={revision} behind={behind} />],
    ["Message", ({ message }) => <Message text={message} />, "wide"],
  ];
  return <FilteredTable title="Units" rows={rows} keyOf={({ id }) => id} textOf={textOf} columns={columns} />;
}

export function ClusterPage(cluster: Cluster): JSX.Element {
  const { name, state, message, units } = cluster;
  return (
    <>
      <Heading title={name}>
        <State state={state} />
        <Revision revision={cluster.revision} behind={cluster.behind} />
        <Labels labels={cluster.labels} />
        <Commands cluster={name} suspended={isSuspended(cluster.interventions)} />
      </Heading>
      {message && <pre class={`callout ${state}`}>{message}</pre>}
      <Caveats stops={cluster.stops} outages={cluster.outages} />
      {state !== "Ready" && state !== "Progressing" && <Why cluster={name} />}
      <Holds cluster={name} held={cluster.held} overwrites={cluster.overwrites} />
      {units.length > 0 && (
        <Panel title="Dependencies" aside={<span class="quiet push">solid: comes before · dashed: declares</span>}>
          <UnitGraph cluster={name} units={units} />
        </Panel>
      )}
      <Units {...cluster} />
    </>
  );
}
