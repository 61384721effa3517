import type { JSX } from "preact";
import { describeUnit } from "../../../shared/api/unit-id.ts";
import type { Cause } from "../../../shared/operate/causes.ts";
import type { Fix } from "../../../shared/operate/fixes.ts";
import type { Scope } from "../../../shared/operate/scope.ts";
import type { InterventionReport } from "../../../shared/store/records/interventions.ts";
import { ActionButton } from "./action-button.tsx";
import { useLive } from "./api.ts";
import { Mark, Panel, Prose } from "./parts.tsx";
import { clusterLink, unitLink } from "./routes.ts";

/** Whether the scope has a suspension of its own, which is the only kind that resuming it ends. */
export function isSuspended(interventions: readonly InterventionReport[], unit?: string): boolean {
  return interventions.some((one) => one.type === "suspend" && !one.fleet && one.unit === unit);
}

/** Nothing can be done to a source, but its cluster can be synced. */
export function Commands(props: Scope & { suspended: boolean; isSource?: boolean }): JSX.Element {
  const { cluster, unit, suspended, isSource } = props;
  const subject = unit ? `${describeUnit(unit)} on ${cluster}` : (cluster ?? "the whole fleet");
  const sync = cluster
    ? { label: unit ? "Sync cluster" : "Sync" }
    : { label: "Sync", question: "Sync every cluster now?" };
  const button = (label: string, action: "suspend" | "resume" | "retry", shortcut: string): JSX.Element => (
    <ActionButton
      label={label}
      shortcut={shortcut}
      question={`${label} ${subject}?`}
      action={(why) => ({ action, cluster, unit, why })}
    />
  );
  return (
    <div class="actions">
      <ActionButton {...sync} shortcut="s" action={{ action: "sync", cluster }} />
      {!isSource && !suspended && button("Retry", "retry", "r")}
      {!isSource && (suspended ? button("Resume", "resume", "p") : button("Suspend", "suspend", "p"))}
    </div>
  );
}

function linkTo({ kind, cluster, name }: Cause): string {
  if (kind === "unit") return unitLink(cluster, name);
  return { cluster: clusterLink(cluster), mirror: "#/mirrors", wave: "#/rollouts" }[kind];
}

function labelOf({ kind, name }: Cause): string {
  if (kind === "wave") return "its wave";
  return kind === "unit" ? describeUnit(name) : name;
}

function Advice({ fix }: { fix: Fix }): JSX.Element {
  return (
    <>
      <p>
        <Prose text={fix.advice} />
      </p>
      {fix.command && <pre class="quiet">{fix.command}</pre>}
      {fix.otherwise && <Advice fix={fix.otherwise} />}
    </>
  );
}

function FirstCause({ chain, fix }: { chain: readonly Cause[]; fix: Fix }): JSX.Element {
  const behind = chain.slice(1);
  const first = behind.at(-1);
  return (
    <Panel title={first ? "First cause" : "What to do"}>
      <div class="stack why">
        {first && (
          <>
            <span class="links">
              {behind.map((cause) => (
                <a
                  key={linkTo(cause)}
                  href={linkTo(cause)}
                  aria-keyshortcuts={cause === first ? "c" : undefined}
                  data-item
                >
                  <Mark state={cause.state} /> {labelOf(cause)}
                </a>
              ))}
              <kbd>c</kbd>
            </span>
            {!chain[0]?.message.endsWith(first.message) && <pre>{first.message}</pre>}
          </>
        )}
        <Advice fix={fix} />
      </div>
    </Panel>
  );
}

function OtherCause({ cause, fix, cluster }: { cause: Cause; fix: Fix | undefined; cluster: string }): JSX.Element {
  return (
    <div class="stack why">
      <span class="links">
        <a href={linkTo(cause)}>
          <Mark state={cause.state} /> {labelOf(cause)}
          {cause.cluster !== cluster && ` on ${cause.cluster}`}
        </a>
      </span>
      <pre>{cause.message}</pre>
      {fix && <Advice fix={fix} />}
    </div>
  );
}

const keyOf = (cause: Cause | undefined): string => JSON.stringify(cause);

/** What `fairlead why` says, less what the page shows already. */
export function Why({ cluster, unit = "" }: { cluster: string; unit?: string }): JSX.Element {
  const { chain = [], fix, failures = [] } = useLive("why", { cluster, unit }).value ?? {};
  const others = failures.flatMap((one) => {
    const cause = one.chain.at(-1);
    return cause === undefined || keyOf(cause) === keyOf(chain.at(-1)) ? [] : [{ cause, fix: one.fix }];
  });
  return (
    <>
      {fix && <FirstCause chain={chain} fix={fix} />}
      {others.length > 0 && (
        <Panel title="Other causes">
          {others.map((one) => (
            <OtherCause key={keyOf(one.cause)} cluster={cluster} {...one} />
          ))}
        </Panel>
      )}
    </>
  );
}
