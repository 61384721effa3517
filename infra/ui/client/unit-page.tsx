import { Fragment, type JSX } from "preact";
import { useState } from "preact/hooks";
import type { UnitDetail } from "../cluster-view.ts";
import { ActionButton } from "./action-button.tsx";
import { useLive } from "./api.ts";
import { IncidentButtons, isSuspended, Why } from "./incident.tsx";
import { count, Filter, Heading, Loaded, Panel, State, Table, Time, UnitLink } from "./parts.tsx";
import { clusterLink } from "./routes.ts";

type Shown = { readonly cluster: string; readonly unit: UnitDetail };

const MOST_OBJECTS = 500;

function Objects({ objects }: UnitDetail): JSX.Element {
  const [filter, setFilter] = useState("");
  const matching = objects.filter((one) => Object.values(one).join(" ").toLowerCase().includes(filter.toLowerCase()));
  const rows = matching.slice(0, MOST_OBJECTS).map(({ apiVersion, kind, namespace, name, note }) => (
    <tr key={`${apiVersion}/${kind}/${namespace}/${name}`}>
      <td title={apiVersion}>{kind}</td>
      <td class="quiet">{namespace}</td>
      <td class="wide">{name}</td>
      <td class="quiet">{note}</td>
    </tr>
  ));
  return (
    <Panel title="Objects" aside={<Filter label="Filter objects" value={filter} onChange={setFilter} />}>
      <Table columns={["Kind", "Namespace", "Name", "Inventory"]} empty="No objects." rows={rows} />
      {matching.length > MOST_OBJECTS && <p class="empty">Filter to see {matching.length - MOST_OBJECTS} more.</p>}
    </Panel>
  );
}

function History({ history }: UnitDetail): JSX.Element {
  const rows = history.map(({ number, time, revision, state, message, pinned }) => (
    <tr key={number}>
      <td class="quiet">{number}</td>
      <td class="quiet">
        <Time at={Date.parse(time)} />
      </td>
      <td>
        <code>{revision}</code> {pinned && <span class="quiet">pinned</span>}
      </td>
      <td>
        <State state={state} />
      </td>
      <td class="wide">
        <span class="message" title={message}>
          {message}
        </span>
      </td>
    </tr>
  ));
  return (
    <Panel title="History">
      <div class="scroll history">
        <Table
          columns={["#", "Began", "Revision", "Result", "Message"]}
          empty="It has not been deployed yet."
          rows={rows}
        />
      </div>
    </Panel>
  );
}

function Details({ cluster, unit }: Shown): JSX.Element {
  const facts = [
    ["Kind", unit.kind],
    ["Namespace", unit.namespace],
    ["Applied", unit.revision || "never"],
    ...unit.facts,
  ];
  const relations = Object.entries({
    "Declared by": unit.parent ? [unit.parent] : [],
    "Depends on": unit.dependsOn,
    "Comes before": unit.followers,
  }).filter(([, ids]) => ids.length > 0);
  return (
    <Panel title="Details">
      <dl>
        {facts.map(([label, value]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
        {relations.map(([label, ids]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd class="links">
              {ids.map((id) => (
                <UnitLink key={id} cluster={cluster} id={id} />
              ))}
            </dd>
          </Fragment>
        ))}
      </dl>
    </Panel>
  );
}

function Unit({ cluster, unit }: Shown): JSX.Element {
  return (
    <>
      <Heading title={unit.name}>
        <State state={unit.state} />
        <span class="quiet">
          on <a href={clusterLink(cluster)}>{cluster}</a>
        </span>
        <div class="actions">
          <ActionButton label="Sync cluster" shortcut="s" action={{ action: "sync", cluster }} />
          {!unit.isSource && (
            <IncidentButtons scope={{ cluster, unit: unit.id }} suspended={isSuspended(unit.interventions, unit.id)} />
          )}
        </div>
      </Heading>
      {unit.message && (
        <section class={`callout ${unit.state}`} aria-label="Message">
          <pre>{unit.message}</pre>
          {unit.state === "Failed" && unit.nextAt !== undefined && (
            <span class="quiet">
              {count(unit.failures, "failure")} in a row. Next try: <Time at={unit.nextAt} />
            </span>
          )}
        </section>
      )}
      {!unit.isSource && unit.state !== "Ready" && unit.state !== "Progressing" && (
        <Why cluster={cluster} unit={unit.id} />
      )}
      {unit.warnings.map((warning) => (
        <pre key={warning} class="callout Held">
          {warning}
        </pre>
      ))}
      <div class="split">
        <div class="stack">
          <History {...unit} />
          <Objects {...unit} />
        </div>
        <Details cluster={cluster} unit={unit} />
      </div>
    </>
  );
}

export function UnitPage({ cluster, id }: { cluster: string; id: string }): JSX.Element {
  const live = useLive<UnitDetail>(`unit?${new URLSearchParams({ cluster, unit: id })}`);
  return <Loaded live={live}>{(unit) => <Unit cluster={cluster} unit={unit} />}</Loaded>;
}
