import { useEffect, useState } from "preact/hooks";
import type { Action } from "../actions.ts";
import type { View, ViewName } from "../views.ts";
import { withLocalTimes } from "./local-time.ts";

const POLL_MS = 1000;
/** An answer that is older than this no longer passes for live, even if no request has failed. */
const LIVE_MS = 5000;
const ACTED = "acted";

/** The last answer for each path, so that going back to a page shows it at once. */
const answers = new Map<string, { readonly text: string; readonly value: unknown; readonly at: number }>();

function request(path: string, token: string | null, init: RequestInit = {}): Promise<Response> {
  return fetch(`/api/${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });
}

/**
 * Moves the token out of the address, so that a link to a page can be shared. Storage is private to the port, and shared
 * by its tabs, so the token of an earlier server must not replace the one that they use.
 */
export async function keepToken(): Promise<void> {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  const response = await request("target", token).catch(() => undefined);
  if (response === undefined) return;
  if (response.status !== 401) localStorage.setItem("token", token);
  history.replaceState(null, "", `/${location.hash}`);
}

async function call(path: string, init?: RequestInit): Promise<string> {
  const response = await request(path, localStorage.getItem("token"), init).catch(() => {
    throw new Error("`fairlead ui` does not answer. Is it still running?");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(JSON.parse(text).error);
  return text;
}

function parse(text: string) {
  return JSON.parse(text, (key, value) =>
    typeof value === "string" && key !== "command" ? withLocalTimes(value) : value,
  );
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export async function send(action: Action): Promise<string> {
  const { message } = parse(await call("actions", { method: "POST", body: JSON.stringify(action) }));
  dispatchEvent(new Event(ACTED));
  return message;
}

function pause(): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      removeEventListener(ACTED, end);
      resolve();
    };
    addEventListener(ACTED, end);
    setTimeout(end, POLL_MS);
  });
}

/**
 * Follows one of the server's views while the tab is visible. The server built this client, so the types agree.
 * `error` says why `value` is missing or out of date, and `at` is when it came.
 */
export function useLive<N extends ViewName>(name: N, query?: Record<string, string>) {
  const path = query ? `${name}?${new URLSearchParams(query)}` : name;
  const [error, setError] = useState<string>();
  const [, setText] = useState<string>();
  useEffect(() => {
    const left = new AbortController();
    const refresh = async (): Promise<void> => {
      const last = answers.get(path);
      const markLate = (): void => setError((before) => before ?? "The answer is late.");
      const timer = last && setTimeout(markLate, Math.max(POLL_MS, last.at + LIVE_MS - Date.now()));
      const text = await call(path, { signal: left.signal }).finally(() => clearTimeout(timer));
      answers.set(path, { text, value: last?.text === text ? last.value : parse(text), at: Date.now() });
      setText(text);
      setError(undefined);
    };
    const fail = (cause: unknown): void => setError(left.signal.aborted ? undefined : reasonOf(cause));
    void (async () => {
      for (; !left.signal.aborted; await pause()) if (!document.hidden) await refresh().catch(fail);
    })();
    return () => left.abort();
  }, [path]);
  const { value, at } = answers.get(path) ?? {};
  return { value: value as View<N> | undefined, at, error };
}
