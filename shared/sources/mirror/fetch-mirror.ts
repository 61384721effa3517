import pMap from "p-map";
import { describeUnit } from "../../api/unit-id.ts";
import { isRetryable } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, messageOf, shorten } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Json } from "../../formats/json.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import { memoryOf, type Snapshot } from "../../formats/snapshot.ts";
import type { Lease } from "../../scheduling/lease.ts";
import type { NextRun } from "../../scheduling/run-key.ts";
import { wakeAll } from "../../scheduling/wake.ts";
import {
  type MirrorState,
  type Miss,
  mirrorDirectory,
  mirrorStateRef,
  mirrorsOf,
  NAMED_SOURCES,
  requestsOf,
  type Subscription,
  subscriptionsOf,
} from "../../store/records/mirrors.ts";
import { describeSecret, withCarried } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Stored } from "../../store/table/records.ts";
import type { Item } from "../../store/table/table.ts";
import { keySchema, subjectOf } from "../../store/values/key.ts";
import type { Head, Mirror, Selector } from "../../store/values/mirror.ts";
import { holding } from "../../system/download.ts";
import { logBugs } from "../../system/log.ts";
import { CorruptDownloadError, downloadResolved, type Remote } from "../remote/remote.ts";
import type { SourcePorts } from "./ports.ts";
import { answerQuestions } from "./questions.ts";
import { checkUnsealed, openUrl } from "./sealed-mirror.ts";

export interface FetchPorts extends SourcePorts {
  readonly checkRemote: (
    mirror: Mirror,
    selectors: readonly Selector[],
    signal: AbortSignal,
    cache: Json | undefined,
    /** The secret store, with the clusters' Secrets that the mirror names. */
    secrets: Secrets,
  ) => Promise<Remote>;
}

/** Forgetting a request only costs another check. */
const REQUEST_LIFE_MS = 86_400_000;

interface Check {
  readonly mirror: Mirror;
  readonly remote: Remote;
  readonly before: MirrorState;
  /** The wake count as it was before the remote was asked anything. */
  readonly served: number;
  readonly missing: ReadonlySet<string>;
  readonly subscriptions: readonly Subscription[];
}

/** A host that refuses a login may answer as if nothing were there, or hang up. So every failure says who asked, and with what. */
function describeFailure(error: unknown, mirror: Mirror, subscriptions: readonly Subscription[]): string {
  const message = shorten(messageOf(error), 500);
  const secrets = [...new Set([mirror.secret, mirror.certSecret])].flatMap((name) =>
    name ? describeSecret(name) : [],
  );
  if (secrets.length === 0) return message;
  const sources = [...new Set(subscriptions.flatMap(({ sources = [] }) => sources))].sort().slice(0, NAMED_SOURCES);
  const askers = sources.length > 0 ? `for ${sources.map(describeUnit).join(" and ")}, ` : "";
  return `${message} (${askers}with ${secrets.join(" and ")})`;
}

function counted(snapshot: Snapshot | undefined): Snapshot | undefined {
  if (snapshot) holding(memoryOf(snapshot));
  return snapshot;
}

async function refreshHead(ports: FetchPorts, check: Check, selector: Selector): Promise<Head | Miss> {
  const { snapshots, clock, log } = ports;
  const { mirror, remote, before, served, missing } = check;
  const known = before.heads[digestOf(selector)];
  const head = known && "pin" in known ? known : undefined;
  let pinId: string | undefined;
  try {
    const { pin, revision } = await remote.resolve(selector);
    pinId = digestOf(pin);
    // A revision that could not be stored is downloaded again only when somebody asks.
    if (known && "error" in known && known.unusable === pinId && served === before.served) return known;
    const isHead = (one: Selector): boolean => head?.revision === revision && digestOf(head.pin) === digestOf(one);
    const isKept = async (one: Selector): Promise<boolean> =>
      isHead(one) && (!missing.has(digestOf(selector)) || (await snapshots.isStored(mirror, one)));
    if (head && (await isKept(pin))) return head;
    const previous = head && { pin: head.pin, load: () => snapshots.load(mirror, head.pin).then(counted) };
    const download = await downloadResolved(remote, selector, pin, previous);
    // A chart with a stale digest in its index never has the pin that was resolved.
    if (head && download.pin !== pin && (await isKept(download.pin))) return head;
    await snapshots.store(mirror, download.pin, download.snapshot);
    log.info("fetched", { url: printableUrl(mirror.url), revision });
    return head && isHead(download.pin) ? head : { revision, pin: download.pin, since: clock.now() };
  } catch (error) {
    const diagnostics = diagnosticsOf(error);
    logBugs(log, diagnostics, { url: printableUrl(mirror.url) });
    const passing = diagnostics.some(isRetryable);
    const unusable = passing || error instanceof CorruptDownloadError ? undefined : pinId;
    const text = passing ? describeFailure(error, mirror, check.subscriptions) : shorten(messageOf(error), 500);
    return { error: text, passing, unusable };
  }
}

async function checkMirror(
  ports: FetchPorts,
  lease: Lease,
  subscriptions: readonly Subscription[],
  { mirror, before }: Pick<Check, "mirror" | "before">,
): Promise<MirrorState> {
  const served = lease.wakes;
  const wanted = new Map(subscriptions.flatMap(({ wants }) => Object.entries(wants)));
  const selectors = [...wanted.values()].map(({ selector }) => selector);
  // The answer of a chart repository is its whole index.
  const isCostly = mirror.kind === "helm";
  const secrets = withCarried(ports.secrets, subscriptions.find(({ carried }) => carried)?.carried);
  const checked = await checkUnsealed(ports.secrets, mirror, before.memo, (opened, cache) =>
    lease.awaitAnswer(ports.checkRemote(opened, selectors, lease.signal, cache, secrets), { isCostly }),
  );
  const remote: Remote = {
    ...checked,
    resolve: (selector) => lease.watch(checked.resolve(selector)),
    download: (...args) => lease.download(() => checked.download(...args)),
  };
  const missing = new Set(subscriptions.flatMap(({ missing }) => missing));
  const check = { mirror, remote, before, served, missing, subscriptions };
  const heads = await pMap(
    selectors,
    async (selector): Promise<[string, Head | Miss]> => [digestOf(selector), await refreshHead(ports, check, selector)],
    { concurrency: remote.concurrency },
  );
  lease.signal.throwIfAborted();
  return { heads: Object.fromEntries(heads), served, memo: checked.cache };
}

/** Stores the state, and then wakes the subscribers that it concerns. A run that dies in between leaves that to the next. */
async function publish(
  ports: FetchPorts,
  mirrorId: string,
  stored: Stored<MirrorState> | undefined,
  after: MirrorState,
): Promise<void> {
  const { records } = ports;
  const before = stored?.value;
  if (before && digestOf(before) === digestOf(after)) return;
  const moved = Object.keys(after.heads).filter((id) => digestOf(after.heads[id]) !== digestOf(before?.heads[id]));
  const selectors = [...new Set([...moved, ...(before?.unannounced?.selectors ?? [])])];
  // A cluster whose own Secret has stopped working may hold the next one already.
  const failed = (after.error !== undefined && before?.error === undefined) || before?.unannounced?.failed;
  const written = await records.write(
    mirrorStateRef(mirrorId),
    { ...after, unannounced: { selectors, failed } },
    stored,
  );
  // Read again: whoever subscribed during the check either is in this list or has read the new state.
  const concerned = [...(await records.values(subscriptionsOf(mirrorId)))]
    .filter(([, { waiting, wants, carried }]) => waiting || (failed && carried) || selectors.some((id) => id in wants))
    .flatMap(([key]) => keySchema.safeParse(key).data ?? []);
  await wakeAll(ports, concerned);
  await records.write(mirrorStateRef(mirrorId), after, written);
}

async function forgetRequests({ records }: FetchPorts, mirrorId: string, items: Item[], before: number): Promise<void> {
  const requests = requestsOf(mirrorId);
  for (const [id, { at }] of await records.values(requests, items))
    if (at < before) await records.delete(requests.ref(id));
}

async function forgetMirror(ports: FetchPorts, mirrorId: string, items: Item[]): Promise<void> {
  const { records } = ports;
  await forgetRequests(ports, mirrorId, items, Number.POSITIVE_INFINITY);
  await records.delete(mirrorStateRef(mirrorId));
  for (const id of (await records.values(mirrorDirectory)).keys()) {
    if (id.endsWith(mirrorId)) await records.delete(mirrorDirectory.ref(id));
  }
}

/** One pass of `fetch`: checks a mirror's remote for all that its subscribers want, and tells them what moved. */
export async function fetchMirror(ports: FetchPorts, lease: Lease): Promise<NextRun> {
  const { records, clock, timing } = ports;
  const mirrorId = subjectOf(lease.key);
  const startedAt = clock.now();
  const [items, stored] = await Promise.all([records.partition(lease.key), records.read(mirrorStateRef(mirrorId))]);
  const { found, blocked } = await records.list(subscriptionsOf(mirrorId), items);
  const subscriptions = [...found.values()].map(({ value }) => value);
  const mirror = subscriptions[0]?.mirror;
  if (mirror === undefined) {
    await answerQuestions(ports, lease, items);
    if (blocked.size > 0) return { dueAt: startedAt + timing.checkMs };
    await forgetMirror(ports, mirrorId, items);
    return "never";
  }
  const listing = mirrorsOf((await openUrl(ports.secrets, mirror)).url).ref(mirrorId);
  if ((await records.read(listing)) === undefined) await records.overwrite(listing, mirror);

  const before = stored?.value ?? { heads: {}, served: 0 };
  const after = await checkMirror(ports, lease, subscriptions, { mirror, before }).catch(async (error: unknown) => {
    lease.signal.throwIfAborted();
    const { heads, served, memo } = before;
    await publish(ports, mirrorId, stored, {
      heads,
      served,
      memo,
      error: describeFailure(error, mirror, subscriptions),
    });
    throw error;
  });
  await publish(ports, mirrorId, stored, after);
  await answerQuestions(ports, lease, items);
  await forgetRequests(ports, mirrorId, items, startedAt - REQUEST_LIFE_MS);

  const intervalMs = subscriptions
    .flatMap(({ wants }) => Object.values(wants))
    .reduce((shortest, want) => Math.min(shortest, want.intervalMs), REQUEST_LIFE_MS);
  const retrySoon = Object.values(after.heads).some((head) => "error" in head && head.passing);
  return { dueAt: startedAt + Math.max(timing.retryMs, retrySoon ? Math.min(intervalMs, timing.tickMs) : intervalMs) };
}
