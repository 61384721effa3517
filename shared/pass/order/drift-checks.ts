import { sha256 } from "../../formats/digest.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { shortIdOf } from "../../store/records/cluster.ts";
import { isCurrent, type UnitInfo } from "./unit-info.ts";

/**
 * When units are checked for drift. A cluster's intervals are all counted from one instant of its own, so its units come due
 * together and share their lists, and one stored time serves them all.
 */
export class DriftChecks {
  readonly #offsetMs: number;
  readonly #checkedAt = new Map<string, number>();
  #driftCheckedAt: number;

  constructor({ cluster, status, declarations }: Pick<Ledger, "cluster" | "status" | "declarations">) {
    this.#offsetMs = Number.parseInt(sha256(cluster).slice(0, 8), 16);
    this.#driftCheckedAt = status.driftCheckedAt;
    if (status.driftUnchecked === undefined) return;
    // Read as times, their places are long past, and keep their order.
    const places = new Map(status.driftUnchecked.map((shortId, index) => [shortId, index + 1]));
    for (const [id] of declarations.entries()) {
      const place = places.get(shortIdOf(id));
      if (place !== undefined) this.#checkedAt.set(id, place);
    }
  }

  /** The first end of an interval after the given time. */
  endAfter(time: number, intervalMs: number): number {
    return time + intervalMs - ((time + this.#offsetMs) % intervalMs);
  }

  isDue(id: string, intervalMs: number, now: number): boolean {
    const last = this.#lastCheckOf(id);
    return last === 0 || this.endAfter(last, intervalMs) <= now;
  }

  /** Changes first, and then the checks that have waited longest, or short intervals could keep later units waiting for ever. */
  inTurn(units: readonly UnitInfo[]): UnitInfo[] {
    const rankOf = (info: UnitInfo): number =>
      info.driftCheckDue && isCurrent(info) ? this.#lastCheckOf(info.id) : -1;
    return units.toSorted((a, b) => rankOf(a) - rankOf(b));
  }

  /** The checks of these units that are still due, for a later pass to go on with. */
  toResume(units: readonly UnitInfo[]): string[] | undefined {
    const due = this.inTurn(units.filter(({ driftCheckDue }) => driftCheckDue));
    return due.length > 0 ? due.map(({ id }) => shortIdOf(id)) : undefined;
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
    this.#driftCheckedAt = 0;
  }

  #lastCheckOf(id: string): number {
    return this.#checkedAt.get(id) ?? this.#driftCheckedAt;
  }
}
