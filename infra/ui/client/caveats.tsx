import type { JSX } from "preact";
import type { Behind } from "../../../shared/operate/status/currency.ts";

/** What a state alone would not tell: who has stopped the thing, and why it may be out of date. */
export function Caveats({
  stops,
  outages = [],
}: {
  stops: readonly string[];
  outages?: string[] | undefined;
}): JSX.Element {
  return (
    <>
      {stops.map((stop) => (
        <pre key={stop} class="callout Held">
          {stop}
        </pre>
      ))}
      {outages.length > 0 && (
        <section class="callout Held" aria-label="Not current">
          <strong>Not current: it may be missing newer revisions.</strong>
          <pre>{outages.join("\n")}</pre>
        </section>
      )}
    </>
  );
}

/** The applied revision, and how far behind it is. */
export function Revision({ revision, behind }: { revision: string; behind?: Behind | undefined }): JSX.Element {
  return (
    <span>
      <code>{revision}</code> {behind && <span class="quiet">{behind.message}</span>}
    </span>
  );
}
