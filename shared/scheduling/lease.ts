import { messageOf, UnreachableError } from "../diagnostics/errors.ts";
import type { Claim } from "../store/table/keys.ts";
import type { Key } from "../store/values/key.ts";
import { downloadWatcher } from "../system/download.ts";
import type { Ports } from "./ports.ts";
import type { HostCalls } from "./shared-invocation.ts";

class LeaseLostError extends Error {
  override readonly name = "LeaseLostError";
}

/** The invocation is taken up by other keys, so this one must go back to its queue. */
export class BusyError extends Error {
  override readonly name = "BusyError";
}

/** The share of a lease's length that is kept in hand for clock skew and for stopping child processes. */
const SAFETY_SHARE = 0.2;
/** Time to release the lease before the function is cut off. */
const WIND_DOWN_MS = 5000;
/** A call that fails after this long has timed out. */
const HANG_MS = 10_000;
/** A run that has its first answer waits no longer once one other run has worked for this long. */
const LONGEST_BUSY_MS = 2000;
/** For a run that has its invocation to itself. */
const ALONE: HostCalls = { wait: (call) => call, awaitTurn: async () => true, hold: () => true };

/** The exclusive right to run one key. It renews itself until it is disposed of. */
export class Lease {
  readonly key: Key;
  /** Aborts before the lease can expire or the function can time out. All work must honour it. */
  readonly signal: AbortSignal;
  /** The wake count that the holder has taken up. */
  wakes: number;
  /** A later call or a download has timed out. */
  hasHung = false;

  readonly #ports: Ports;
  readonly #claim: Claim;
  readonly #deadline: number;
  readonly #calls: HostCalls;
  readonly #lost = new AbortController();
  readonly #stopped = new AbortController();
  #expiresAt: number;

  constructor(
    ports: Ports,
    claim: Claim,
    granted: { wakes: number; expiresAt: number; deadline: number; calls?: HostCalls | undefined },
  ) {
    this.#ports = ports;
    this.#claim = claim;
    this.key = claim.key;
    this.signal = this.#lost.signal;
    this.wakes = granted.wakes;
    this.#expiresAt = granted.expiresAt;
    this.#deadline = granted.deadline - WIND_DOWN_MS;
    this.#calls = granted.calls ?? ALONE;
    void this.#beat();
    void this.#watchExpiry();
  }

  /** How long work may still run in this invocation. */
  remainingMs(): number {
    return this.#deadline - this.#ports.clock.now();
  }

  /**
   * Awaits the first call to the key's cluster or remote, so that one which hangs keeps no other key waiting.
   * @throws the signal's reason if the run is to go on in another invocation, which never happens if it `isCostly`.
   */
  async awaitAnswer<T>(call: Promise<T>, { isCostly = false } = {}): Promise<T> {
    const answer = await this.#calls.wait(call, true);
    if ((await this.#calls.awaitTurn(LONGEST_BUSY_MS)) || isCostly) return answer;
    this.#lost.abort(new BusyError("the invocation is busy"));
    throw this.signal.reason;
  }

  /** Awaits any later call. Work that has begun is never given up, so it goes on at once, beside that of another key. */
  watch<T>(call: Promise<T>): Promise<T> {
    return this.#noticeTimeout(this.#calls.wait(call, false));
  }

  /** Many downloads may receive at once, while their bytes fit. Only one unpacks, since that may take all the memory. */
  download<T>(work: () => Promise<T>): Promise<T> {
    const receive = async <A>(call: Promise<A>): Promise<A> => {
      const answer = await this.#calls.wait(call, true);
      await this.#calls.awaitTurn(Number.POSITIVE_INFINITY);
      this.signal.throwIfAborted();
      return answer;
    };
    const hold = (bytes: number): void => {
      if (!this.#calls.hold(bytes)) this.#lost.abort(new BusyError("other downloads take up the memory"));
    };
    return this.#noticeTimeout(downloadWatcher.run({ receive, hold }, work));
  }

  /** A failed call need not fail the run, but after a timeout the key's next run comes from its retry queue. */
  async #noticeTimeout<T>(call: Promise<T>): Promise<T> {
    const { clock } = this.#ports;
    const startedAt = clock.now();
    try {
      return await call;
    } catch (error) {
      this.hasHung ||= error instanceof UnreachableError && clock.now() - startedAt >= HANG_MS;
      throw error;
    }
  }

  /** Whether the key was woken since the holder last looked. If so, the holder must read its inputs again. */
  async takeWakeUps(): Promise<boolean> {
    const wakes = (await this.#ports.keys.get(this.key))?.wakes ?? this.wakes;
    const woken = wakes !== this.wakes;
    this.wakes = wakes;
    return woken;
  }

  /** The same, but the wake-up is left for the next run. */
  async isWoken(): Promise<boolean> {
    return ((await this.#ports.keys.get(this.key))?.wakes ?? this.wakes) !== this.wakes;
  }

  /** Whether the lease is still held. Extends it if so. */
  async renew(): Promise<boolean> {
    const { keys, clock, timing } = this.#ports;
    const until = clock.now() + timing.leaseMs;
    const held = (await keys.renew(this.#claim, until)) !== undefined;
    if (held) this.#expiresAt = Math.max(this.#expiresAt, until);
    else this.#lost.abort(new LeaseLostError(`another run has taken over ${this.key}`));
    return held;
  }

  [Symbol.dispose](): void {
    this.#stopped.abort();
  }

  async #beat(): Promise<void> {
    const { clock, timing, log } = this.#ports;
    const ended = AbortSignal.any([this.signal, this.#stopped.signal]);
    for (;;) {
      await clock.sleep(timing.leaseMs / 4, ended);
      if (ended.aborted) return;
      await this.renew().catch((error: unknown) => {
        log.warn("lease not renewed", { key: this.key, error: messageOf(error) });
      });
    }
  }

  /** Apart from the heartbeat, because a renewal can hang. */
  async #watchExpiry(): Promise<void> {
    const { clock, timing } = this.#ports;
    while (!this.#stopped.signal.aborted) {
      const leftMs = Math.min(this.#expiresAt - timing.leaseMs * SAFETY_SHARE, this.#deadline) - clock.now();
      if (leftMs <= 0) {
        const cause = this.remainingMs() <= 0 ? "the function ran out of time" : "its lease could not be renewed";
        return this.#lost.abort(new LeaseLostError(`the run of ${this.key} stopped: ${cause}`));
      }
      await clock.sleep(leftMs, this.#stopped.signal);
    }
  }
}
