import { type ComponentChildren, Fragment, type JSX } from "preact";
import { useEffect } from "preact/hooks";
import { unitRefOf } from "../../../shared/api/unit-id.ts";
import type { View, ViewName } from "../views.ts";
import { useLive } from "./api.ts";
import { localTimeOf } from "./local-time.ts";
import { appLink, unitLink } from "./routes.ts";

type Children = { readonly children?: ComponentChildren };

/** Each state has a shape as well as a colour. Worst first. */
export const GLYPHS: Readonly<Record<string, string>> = {
  Failed: "×",
  Halted: "×",
  Invalid: "!",
  Missing: "!",
  Unreachable: "?",
  Held: "◆",
  Progressing: "›",
  Soaking: "›",
  Waiting: "·",
  Suspended: "–",
  Ready: "✓",
  Passed: "✓",
  Corrected: "✓",
  Approved: "✓",
  Unread: "",
};

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

export function Mark({ state }: { state: string }): JSX.Element {
  return (
    <span class={`mark ${state}`} aria-hidden="true">
      {GLYPHS[state]}
    </span>
  );
}

export function State({ state, title }: { state: string; title?: string }): JSX.Element {
  return (
    <span class={`state ${state}`} title={title}>
      <Mark state={state} />
      {state}
    </span>
  );
}

export function Time({ at }: { at: number | string | undefined }): JSX.Element | null {
  if (at === undefined) return null;
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {localTimeOf(date)}
    </time>
  );
}

function NamedLink({ href, id }: { href: string; id: string }): JSX.Element {
  const { kind, namespace, name } = unitRefOf(id);
  return (
    <a href={href} title={`${kind} ${namespace}/${name}`} data-item>
      <span class="quiet">{namespace}/</span>
      {name}
    </a>
  );
}

export function UnitLink({ cluster, id }: { cluster: string; id: string }): JSX.Element {
  return <NamedLink href={unitLink(cluster, id)} id={id} />;
}

export function AppLink({ id }: { id: string }): JSX.Element {
  return <NamedLink href={appLink(id)} id={id} />;
}

/** Says that a page lacks the clusters whose own records have not been read. */
export function Progress({ unread, error }: { unread: number; error: string | undefined }): JSX.Element | null {
  if (unread === 0) return null;
  const lack = `This leaves out ${count(unread, "cluster")}`;
  if (error) return <p class="callout Failed">{`${lack} whose records cannot be read: ${error}`}</p>;
  return <p class="callout Waiting">{lack}, still being read…</p>;
}

/** Shows what stands between backticks as code. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split("`").map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part))}</>;
}

/** The share of each state among some clusters. */
export function Bar({ of }: { of: readonly { state: string }[] }): JSX.Element {
  const groups = Map.groupBy(of, ({ state }) => state);
  return (
    <div class="bar" aria-hidden="true">
      {Object.keys(GLYPHS).map(
        (state) => groups.has(state) && <i key={state} class={state} style={{ flexGrow: groups.get(state)?.length }} />,
      )}
    </div>
  );
}

export function Heading({ title, note, children }: Children & { title: string; note?: string }): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Fairlead`;
  }, [title]);
  return (
    <div class="heading">
      <h1>{title}</h1>
      {note && <span class="quiet">{note}</span>}
      {children}
    </div>
  );
}

export function Panel(
  props: Children & { title: string; note?: ComponentChildren; aside?: ComponentChildren },
): JSX.Element {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.note && <span class="quiet">{props.note}</span>}
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function Definitions({ of }: { of: readonly (readonly [string, ComponentChildren])[] }): JSX.Element {
  return (
    <dl>
      {of.map(([term, meaning]) => (
        <Fragment key={term}>
          <dt>{term}</dt>
          <dd>{meaning}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Message({ text }: { text: string }): JSX.Element {
  return (
    <span class="message" title={text}>
      {text}
    </span>
  );
}

type LoadedProps<N extends ViewName> = {
  view: N;
  query?: Record<string, string>;
  show: (view: View<N>) => JSX.Element;
};

/** What could not be read again stays on the page, dimmed and marked as old. */
export function Loaded<N extends ViewName>({ view, query, show }: LoadedProps<N>): JSX.Element {
  const { value, at, error } = useLive(view, query);
  return (
    <>
      {error && (
        <p class="callout Failed outage" role="alert">
          <span>
            <Prose text={error} />
          </span>
          {value !== undefined && (
            <strong>
              What you see is out of date: it is from <Time at={at} />.
            </strong>
          )}
        </p>
      )}
      {value === undefined ? (
        !error && <p class="empty">Reading…</p>
      ) : (
        <div class={error ? "stack stale" : "stack"}>{show(value)}</div>
      )}
    </>
  );
}
