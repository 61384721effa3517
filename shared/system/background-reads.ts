import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { messageOf } from "../diagnostics/errors.ts";
import { remembered } from "./cache.ts";
import type { Clock } from "./clock.ts";

/** How a read ended, and when. */
export type Reading<T> = { readonly at: number } & ({ readonly value: T } | { readonly error: string });

interface Wanted<T> {
  /** How long a result serves before it is read again. */
  readonly keptMs: number;
  /** It is read again at once when this changes. */
  readonly stamp?: string;
  read(): Promise<T>;
}

interface Slot<T> {
  askedAt: number;
  last?: Reading<T>;
  stamp?: string | undefined;
  running?: Promise<void> | undefined;
}

const MOST_KEYS = 20_000;
/** A read that is still waiting for its turn is dropped once nobody has asked for this long. */
const WANTED_MS = 15_000;
const RETRY_MS = 60_000;
/** A result that is overdue by more than this, as after a time without a viewer, is not given out. */
const GRACE_MS = 30_000;

/** Lets a page that keeps asking show slow or hanging reads as they end, and never wait for one. */
export class BackgroundReads<T> {
  readonly #clock: Clock;
  readonly #inTurn: LimitFunction;
  readonly #slots = new LRUCache<string, Slot<T>>({ max: MOST_KEYS });

  constructor(clock: Clock, atOnce: number) {
    this.#clock = clock;
    this.#inTurn = pLimit(atOnce);
  }

  /** Answers the last result, if there is one, and starts a read if one is due. */
  peek(key: string, wanted: Wanted<T>): Reading<T> | undefined {
    const now = this.#clock.now();
    const slot = remembered<string, Slot<T>>(this.#slots, key, () => ({ askedAt: now }));
    slot.askedAt = now;
    const { last } = slot;
    const dueAt = last ? last.at + Math.min(wanted.keptMs, "error" in last ? RETRY_MS : wanted.keptMs) : now;
    if (dueAt <= now || slot.stamp !== wanted.stamp) slot.running ??= this.#inTurn(() => this.#read(slot, wanted));
    return now < dueAt + GRACE_MS ? last : undefined;
  }

  async #read(slot: Slot<T>, { stamp, read }: Wanted<T>): Promise<void> {
    if (this.#clock.now() < slot.askedAt + WANTED_MS) {
      const result = await read().then(
        (value) => ({ value }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      Object.assign(slot, { stamp, last: { ...result, at: this.#clock.now() } });
    }
    slot.running = undefined;
  }
}
