import type { JSX } from "preact";
import { describeUnit } from "../../../shared/api/unit-id.ts";
import type { View } from "../views.ts";
import { ActionButton } from "./action-button.tsx";
import { Caveats } from "./caveats.tsx";
import { Holds } from "./cluster-page.tsx";
import { Commands, isSuspended, Why } from "./incident.tsx";
import { LiveObjects } from "./live-objects.tsx";
import { count, Definitions, Heading, Message, Panel, State, Time, UnitLink } from "./parts.tsx";
import { appLink, clusterLink } from "./routes.ts";
import { type Column, Table } from "./table.tsx";

type UnitDetail = View<"unit">;
type Shown = { readonly cluster: string; readonly unit: UnitDetail };

const HISTORY_COLUMNS: Column<UnitDetail["history"][number]>[] = [
  ["#", ({ type, number }) => (type === "deployment" ? number : ""), "quiet"],
  ["Began", ({ time }) => <Time at={time} />, "quiet"],
  [
    "Revision",
    ({ revision, pinned }) => (
      <>
        <code>{revision}</code> {pinned && <span class="quiet">pinned</span>}
      </>
    ),
  ],
  ["Result", ({ state }) => <State state={state} />],
  ["Message", ({ message }) => <Message text={message} />, "wide"],
];

function RollBack({ cluster, unit, entry }: Shown & { entry: UnitDetail["history"][number] }): JSX.Element {
  const { number, revision } = entry;
  return (
    <ActionButton
      label="Roll back"
      question={`Roll ${describeUnit(unit.id)} on ${cluster} back to ${revision}?`}
      action={(why) => ({ action: "rollback", cluster, unit: unit.id, number, why })}
    >
      <span>It is deployed as in #{number}, and does not follow Git until it is unpinned.</span>
    </ActionButton>
  );
}

function History({ cluster, unit }: Shown): JSX.Element {
  const { id, history, interventions } = unit;
  const offered = history.filter(
    ({ number, state, restorable }) => restorable && number !== history[0]?.number && state === "Ready",
  );
  const offer: (typeof HISTORY_COLUMNS)[number] = [
    "Action",
    (entry) => offered.includes(entry) && <RollBack cluster={cluster} unit={unit} entry={entry} />,
  ];
  const pin = interventions.find((one) => one.type === "rollback" && one.unit === id);
  const unpin = pin && (
    <div class="actions">
      <ActionButton
        label="Unpin"
        question={`Let ${describeUnit(id)} on ${cluster} follow Git again?`}
        action={(why) => ({ action: "unpin", cluster, unit: id, why })}
      />
    </div>
  );
  return (
    <Panel title="History" note={pin && `Pinned by ${pin.who}: ${pin.why}`} aside={unpin}>
      <Table
        rows={history}
        keyOf={({ number, time, state }) => `${number} ${time} ${state}`}
        columns={offered.length > 0 ? [...HISTORY_COLUMNS, offer] : HISTORY_COLUMNS}
        empty="It has not been deployed yet."
      />
    </Panel>
  );
}

function Details({ cluster, unit }: Shown): JSX.Element {
  const applied = [unit.revision || "never", unit.behind?.message ?? []].flat().join(", ");
  const own = Object.entries({ Kind: unit.kind, Namespace: unit.namespace, Applied: applied });
  const linksTo = (ids: readonly string[]): JSX.Element => (
    <span class="links">
      {ids.map((id) => (
        <UnitLink key={id} cluster={cluster} id={id} />
      ))}
    </span>
  );
  const relations = Object.entries({
    "Declared by": unit.parent ? [unit.parent] : [],
    "Depends on": unit.dependsOn,
    "Comes before": unit.followers,
  }).flatMap(([label, ids]) => (ids.length > 0 ? [[label, linksTo(ids)] as const] : []));
  return (
    <Panel title="Details">
      <Definitions of={[...own, ...unit.facts, ...relations]} />
    </Panel>
  );
}

export function UnitPage({ cluster, unit }: Shown): JSX.Element {
  const { id, state, interventions, isSource } = unit;
  return (
    <>
      <Heading title={unit.name}>
        <State state={state} />
        <span class="quiet">
          on <a href={clusterLink(cluster)}>{cluster}</a>
        </span>
        {!isSource && <a href={appLink(id)}>Across the fleet</a>}
        <Commands cluster={cluster} unit={id} suspended={isSuspended(interventions, id)} isSource={isSource} />
      </Heading>
      {unit.message && (
        <section class={`callout ${state}`} aria-label="Message">
          <pre>{unit.message}</pre>
          {state === "Failed" && unit.nextAt !== undefined && (
            <span class="quiet">
              {count(unit.failures, "failure")} in a row. Next try: <Time at={unit.nextAt} />
            </span>
          )}
        </section>
      )}
      <Caveats stops={unit.stops} outages={unit.outages} />
      {!isSource && state !== "Ready" && state !== "Progressing" && <Why cluster={cluster} unit={id} />}
      {unit.warnings.map((warning) => (
        <pre key={warning} class="callout Held">
          {warning}
        </pre>
      ))}
      <Holds cluster={cluster} held={unit.held} overwrites={unit.overwrites} />
      <div class="split">
        <div class="stack">
          <History cluster={cluster} unit={unit} />
          {!isSource && <LiveObjects cluster={cluster} unit={id} listed={unit.objects} />}
        </div>
        <Details cluster={cluster} unit={unit} />
      </div>
    </>
  );
}
