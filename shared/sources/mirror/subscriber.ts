import pLimit from "p-limit";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { wake } from "../../scheduling/wake.ts";
import {
  type MirrorState,
  mirrorStateRef,
  NAMED_SOURCES,
  requestsOf,
  type Subscription,
  subscriptionsOf,
} from "../../store/records/mirrors.ts";
import { type Carried, carriedRefOf } from "../../store/secrets/carried.ts";
import { type Key, mirrorKey } from "../../store/values/key.ts";
import { type Artifact, type Mirror, mirrorIdOf, type Selector, secretsOf } from "../../store/values/mirror.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import type { SourcePorts } from "./ports.ts";

export interface Want {
  readonly mirror: Mirror;
  readonly selector: Selector;
  readonly intervalMs: number;
  /** Identifies a change of the source spec. The answer then comes from a check that began after it was first seen. */
  readonly change?: string | undefined;
  /** The id of the source that asks. */
  readonly source?: string | undefined;
}

/** A cluster's part in the secrets of its mirrors. */
export interface Logins {
  /** Those of these secrets that are the cluster's own. */
  carriedOf(names: readonly (string | undefined)[]): Carried | undefined;
  /** The mirror with what its secrets have become on the cluster. @throws InputError if one is gone. */
  renew(mirror: Mirror): Promise<Mirror>;
}

const STORE_ONLY: Logins = { carriedOf: () => undefined, renew: async (mirror) => mirror };

/** What is known of one mirror since the subscriber was last woken. */
interface KnownMirror {
  readonly id: string;
  stored: Subscription | undefined;
  readonly used: Subscription;
  state: MirrorState | undefined;
  readonly tickets: Map<string, number>;
  /** Selectors for which the mirror has been woken already. */
  readonly asked: Set<string>;
}

const RESTORE_INTERVAL_MS = 3_600_000;

/** A failing mirror that has lost its last subscriber is woken to retire, or it would be reported until its next retry. */
export async function unsubscribe(ports: Ports, key: Key, mirrorId: string): Promise<void> {
  const { records } = ports;
  const subscriptions = subscriptionsOf(mirrorId);
  await records.delete(subscriptions.ref(key));
  if ((await records.get(mirrorStateRef(mirrorId)))?.error === undefined) return;
  if ((await records.list(subscriptions)).found.size === 0) await wake(ports, mirrorKey(mirrorId));
}

/** A key's side of its mirrors, for the length of one pass. Calls may overlap. */
export class Subscriber {
  readonly #ports: SourcePorts;
  readonly #key: Key;
  readonly #beforeSubscribing: (mirrorId: string) => Promise<void>;
  readonly #logins: Logins;
  readonly #known = new Map<string, KnownMirror>();
  readonly #inTurn = pLimit(1);

  /** `beforeSubscribing` lets the owner record the mirror first, so that it can always unsubscribe. */
  constructor(
    ports: SourcePorts,
    key: Key,
    beforeSubscribing: (mirrorId: string) => Promise<void>,
    logins = STORE_ONLY,
  ) {
    this.#ports = ports;
    this.#logins = logins;
    this.#key = key;
    this.#beforeSubscribing = beforeSubscribing;
  }

  /** Forgets what was read. Call it after a wake-up. */
  refresh(): Promise<void> {
    return this.#inTurn(async () => this.#known.clear());
  }

  /** The ids of the mirrors that are failing with a Secret of the cluster, which may be put right there at any moment. */
  get failingWithCarried(): string[] {
    return [...this.#known.values()].flatMap(({ id: mirrorId, used, state }) => {
      const heads = Object.keys(used.wants).flatMap((id) => state?.heads[id] ?? []);
      return used.carried && (state?.error !== undefined || heads.some((head) => "error" in head)) ? [mirrorId] : [];
    });
  }

  /** Subscribes, and answers what the selector resolves to. */
  async locate(want: Want): Promise<Artifact | Waiting> {
    // The mirror of an earlier artifact may name a Secret that the cluster no longer has.
    const isPast = secretsOf(want.mirror).some((name) => carriedRefOf(name) && !this.#logins.carriedOf([name]));
    const mirror = isPast ? await this.#renew(want.mirror) : want.mirror;
    if ("for" in mirror) return mirror;
    return this.#inTurn(async () => {
      const { selector, change } = want;
      const known = await this.#subscribe({ ...want, mirror });
      const ticket = change === undefined ? 0 : await this.#ticket(known, digestOf([change, selector]));
      const current = (): Artifact | Waiting | undefined => answerOf(mirror, known.state, selector, ticket);
      const answer = current() ?? (await this.#wait(known).then(current));
      if (answer) return answer;
      // With a ticket outstanding, a check is on its way already.
      if (ticket <= (known.state?.served ?? 0)) await this.#ask(known, selector);
      return pending(mirror, known.state, "a fresh check of");
    });
  }

  /**
   * The artifact's files. If they are missing, asks for exactly that revision to be fetched again, with the secrets as they
   * are now: those that it was first fetched with may have been rotated, and are not kept.
   */
  async load({ mirror, pin }: Artifact): Promise<Snapshot | Waiting> {
    const { snapshots } = this.#ports;
    const snapshot = await snapshots.load(mirror, pin);
    if (snapshot) return snapshot;
    const renewed = await this.#renew(mirror);
    if ("for" in renewed) return renewed;
    const fetched = mirrorIdOf(renewed) === mirrorIdOf(mirror) ? undefined : await snapshots.load(renewed, pin);
    return fetched ?? this.#inTurn(() => this.#askAgain(renewed, pin));
  }

  /** Keeps only what was used since the last refresh. Answers the mirrors that are still subscribed to. */
  settle(subscribed: readonly string[]): Promise<string[]> {
    return this.#inTurn(async () => {
      for (const mirrorId of subscribed.filter((id) => !this.#known.has(id))) {
        await unsubscribe(this.#ports, this.#key, mirrorId);
      }
      for (const known of this.#known.values()) await this.#store(known, known.used);
      return [...this.#known.keys()].sort();
    });
  }

  #renew(mirror: Mirror): Promise<Mirror | Waiting> {
    return this.#logins.renew(mirror).catch((error: unknown): Waiting => {
      if (!(error instanceof InputError)) throw error;
      return { for: "change", message: `${printableUrl(mirror.url)} cannot be fetched again: ${error.message}` };
    });
  }

  async #askAgain(mirror: Mirror, pin: Selector): Promise<Waiting> {
    const known = await this.#subscribe({ mirror, selector: pin, intervalMs: RESTORE_INTERVAL_MS });
    if (!known.used.missing.includes(digestOf(pin))) known.used.missing.push(digestOf(pin));
    await this.#wait(known);
    const answer = answerOf(mirror, known.state, pin, 0);
    if (answer && "for" in answer) return { for: "remote", mirror: mirrorIdOf(mirror), message: answer.message };
    await this.#ask(known, pin);
    return pending(mirror, known.state, "a snapshot to be fetched again from");
  }

  async #subscribe({ mirror, selector, intervalMs, source }: Want): Promise<KnownMirror> {
    const known = this.#known.get(mirrorIdOf(mirror)) ?? (await this.#open(mirror));
    // Without a secret, other namespaces share the mirror, and read its errors.
    if (source && (mirror.secret ?? mirror.certSecret))
      known.used.sources = [...new Set([source, ...(known.used.sources ?? [])])].sort().slice(0, NAMED_SOURCES);
    const id = digestOf(selector);
    if (intervalMs <= (known.used.wants[id]?.intervalMs ?? intervalMs)) known.used.wants[id] = { selector, intervalMs };
    const storedMs = known.stored?.wants[id]?.intervalMs;
    if (storedMs !== undefined && storedMs <= intervalMs) return known;
    await this.#beforeSubscribing(known.id);
    await this.#extend(known);
    // The mirror's next check was planned by the longer interval.
    if (storedMs !== undefined) await this.#ask(known, selector);
    return known;
  }

  async #open(mirror: Mirror): Promise<KnownMirror> {
    const { records } = this.#ports;
    const id = mirrorIdOf(mirror);
    const [stored, state] = await Promise.all([
      records.get(subscriptionsOf(id).ref(this.#key)),
      records.get(mirrorStateRef(id)),
    ]);
    const carried = this.#logins.carriedOf(secretsOf(mirror));
    const used = { mirror, carried, wants: {}, missing: [], waiting: false };
    const known: KnownMirror = { id, stored, used, state, tickets: new Map(), asked: new Set() };
    this.#known.set(id, known);
    return known;
  }

  /** Adds what was used to the subscription, and only then reads the state, so that no check can fall in between. */
  async #extend(known: KnownMirror): Promise<void> {
    const { used, stored } = known;
    const wants = { ...stored?.wants, ...used.wants };
    if (!(await this.#store(known, { ...used, wants, waiting: used.waiting || stored?.waiting === true }))) return;
    known.state = await this.#ports.records.get(mirrorStateRef(known.id));
  }

  async #store(known: KnownMirror, subscription: Subscription): Promise<boolean> {
    if (digestOf(subscription) === digestOf(known.stored)) return false;
    await this.#ports.records.overwrite(subscriptionsOf(known.id).ref(this.#key), subscription);
    known.stored = structuredClone(subscription);
    return true;
  }

  #wait(known: KnownMirror): Promise<void> {
    known.used.waiting = true;
    return this.#extend(known);
  }

  /** A failing mirror is left to its own backoff. */
  async #ask(known: KnownMirror, selector: Selector): Promise<void> {
    if (known.state?.error !== undefined || known.asked.has(digestOf(selector))) return;
    known.asked.add(digestOf(selector));
    await wake(this.#ports, mirrorKey(known.id));
  }

  /** The wake count that a check must have seen. The first cluster to see a change draws it for all. */
  async #ticket(known: KnownMirror, change: string): Promise<number> {
    const { records, clock } = this.#ports;
    const ref = requestsOf(known.id).ref(change);
    let ticket = known.tickets.get(change) ?? (await records.get(ref))?.ticket;
    if (ticket === undefined) {
      ticket = await wake(this.#ports, mirrorKey(known.id));
      await records.overwrite(ref, { ticket, at: clock.now() });
    }
    known.tickets.set(change, ticket);
    return ticket;
  }
}

function answerOf(
  mirror: Mirror,
  state: MirrorState | undefined,
  selector: Selector,
  ticket: number,
): Artifact | Waiting | undefined {
  const head = state !== undefined && state.served >= ticket ? state.heads[digestOf(selector)] : undefined;
  if (head === undefined || "pin" in head) return head && { ...head, mirror };
  const url = printableUrl(mirror.url);
  const message = head.error.includes(url) ? head.error : `${url}: ${head.error}`;
  return { for: head.passing ? "remote" : "fix", mirror: mirrorIdOf(mirror), message };
}

function pending(mirror: Mirror, state: MirrorState | undefined, what: string): Waiting {
  const cause = state?.error === undefined ? "" : `, which is failing: ${state.error}`;
  const message = `waiting for ${what} ${printableUrl(mirror.url)}${cause}`;
  return { for: cause === "" ? "fetch" : "remote", mirror: mirrorIdOf(mirror), message };
}
