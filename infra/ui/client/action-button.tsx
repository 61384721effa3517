import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Action } from "../actions.ts";
import { reasonOf, send } from "./api.ts";

interface Notice {
  readonly text: string;
  readonly failed: boolean;
}

interface Props {
  readonly label: string;
  readonly shortcut?: string;
  /** A function is given the reason, which the operator is asked for. */
  readonly action: Action | ((why: string) => Action);
  /** Asked before the action is sent. */
  readonly question?: string;
  /** Shown under the question. */
  readonly children?: ComponentChildren;
}

const NOTICE_MS = 6000;
/** A button that acts at once may turn into its opposite, so it rests for longer than a repeated press takes. */
const REST_MS = 1000;
const listeners = new Set<(notice: Notice) => void>();

/** Says how the last action went. A failure stays until it is dismissed. */
export function Notices(): JSX.Element {
  const [notice, setNotice] = useState<Notice>();
  useEffect(() => {
    listeners.add(setNotice);
    const timer = notice?.failed ? undefined : setTimeout(() => setNotice(undefined), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notices" role="status">
      {notice && (
        <button
          type="button"
          class={`callout ${notice.failed ? "Failed" : "Ready"}`}
          onClick={() => setNotice(undefined)}
        >
          {notice.text}
        </button>
      )}
    </div>
  );
}

export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.onClose}>
      <h2>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

export function ActionButton(props: Props): JSX.Element {
  // The page goes on updating behind the question. What is confirmed must be what was asked.
  const [asked, setAsked] = useState<Props & { why?: string; refusal?: string }>();
  const button = useRef<HTMLButtonElement>(null);
  const [busy, setBusy] = useState(false);
  const run = async (confirmed: Props, why: string): Promise<void> => {
    const { action } = confirmed;
    setAsked(undefined);
    setBusy(true);
    const notice = await send(typeof action === "function" ? action(why) : action).then(
      (text) => ({ text, failed: false }),
      (error) => ({ text: reasonOf(error), failed: true }),
    );
    // The question comes back with the reason that was typed, so that it can be mended and sent again.
    if (notice.failed && why && button.current) setAsked({ ...confirmed, why, refusal: notice.text });
    else for (const listener of listeners) listener(notice);
    if (props.question) setBusy(false);
    else setTimeout(() => setBusy(false), REST_MS);
  };
  return (
    <>
      <button
        ref={button}
        type="button"
        aria-keyshortcuts={props.shortcut}
        aria-label={props.label}
        aria-disabled={busy}
        onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
        onClick={({ detail: clicks }) => busy || clicks > 1 || (props.question ? setAsked(props) : run(props, ""))}
      >
        {props.label}
        {props.shortcut && <kbd>{props.shortcut}</kbd>}
      </button>
      {asked && (
        <Dialog title={asked.question ?? ""} onClose={() => setAsked(undefined)}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              void run(asked, String(new FormData(event.currentTarget).get("why") ?? ""));
            }}
          >
            {asked.children}
            {typeof asked.action === "function" && (
              <label>
                Why? This is recorded with your name.
                <input name="why" defaultValue={asked.why} required pattern=".*\S.*" autocomplete="off" />
              </label>
            )}
            {asked.refusal && (
              <p class="callout Failed" role="alert">
                {asked.refusal}
              </p>
            )}
            <div class="actions">
              <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
                Cancel
              </button>
              <button type="submit" class="primary">
                {asked.label}
              </button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
