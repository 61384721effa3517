import { sha256 } from "../model/digest.ts";

/**
 * When units are checked for drift. A cluster's intervals all end on one grid of its own, so its units come due
 * together and share their lists, and one stored time serves them all.
 */
export class Sweeps {
  readonly #offsetMs: number;
  readonly #checkedAt = new Map<string, number>();
  #sweptAt: number;

  constructor(cluster: string, sweptAt: number) {
    this.#offsetMs = Number.parseInt(sha256(cluster).slice(0, 8), 16);
    this.#sweptAt = sweptAt;
  }

  /** The first end of an interval after the given time. */
  endAfter(time: number, intervalMs: number): number {
    return time + intervalMs - ((time + this.#offsetMs) % intervalMs);
  }

  isDue(id: string, intervalMs: number, now: number): boolean {
    const last = this.#checkedAt.get(id) ?? this.#sweptAt;
    return last === 0 || this.endAfter(last, intervalMs) <= now;
  }

  checked(id: string, now: number): void {
    this.#checkedAt.set(id, now);
  }

  /** An interval that ended during a check is covered by it, or a slow unit would run without a break. */
  ended(id: string, now: number): void {
    if (this.#checkedAt.get(id)) this.checked(id, now);
  }

  makeDue(id: string): void {
    this.#checkedAt.set(id, 0);
  }

  makeAllDue(): void {
    this.#checkedAt.clear();
    this.#sweptAt = 0;
  }
}
