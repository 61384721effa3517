import { PATH_ROOT_ID, type UnitState } from "../../api/unit-id.ts";
import { type Applied, appliedOf } from "../values/applied.ts";
import { type DueTo, dueToOfWaiting, endsSoon, stateOfWaiting } from "../values/waiting.ts";
import type { Attempt, Declaration, Report, UnitStatus } from "./cluster.ts";
import type { Observation } from "./handover.ts";

export interface UnitResult extends Report {
  readonly id: string;
  /** It is Waiting for something that will not come by itself. */
  readonly stalled?: true | undefined;
  readonly dueTo?: DueTo | undefined;
}

const WORST_FIRST: readonly UnitState[] = ["Invalid", "Failed", "Progressing", "Held", "Waiting"];

/** The unit that gives its cluster its state: the first of the worst. */
export function worstOf(units: readonly UnitResult[]): UnitResult | undefined {
  const state = WORST_FIRST.find((one) => units.some((unit) => unit.state === one));
  return units.find((unit) => unit.state === state);
}

function observedReport({ count, uncompared }: Observation): Report {
  const found = count === 0 ? "nothing would change" : `${count} ${count === 1 ? "change" : "changes"} would be made`;
  return { state: "Ready", message: `observed: ${uncompared ? "this kind is not compared" : found}` };
}

/** For what is declared and is not a unit, such as a source. */
export function isWell({ invalid }: Declaration, status: UnitStatus | undefined): boolean {
  return invalid === undefined && status?.state !== "Failed";
}

/** A unit's state as users see it. */
export function reportOf({ invalid, removed }: Declaration, status: UnitStatus | undefined): Report {
  const waiting = status?.waitingToRun;
  const notRun = waiting && { state: stateOfWaiting(waiting), message: waiting.message };
  if (removed) return notRun ?? status?.pruning ?? { state: "Progressing", message: "being removed" };
  if (invalid !== undefined) return { state: "Invalid", message: invalid };
  if (status === undefined) return { state: "Progressing", message: "not started yet" };
  if (notRun || status.state !== "Ready") return notRun ?? status;
  return status.pruning ?? (status.observation ? observedReport(status.observation) : status);
}

/** What the state that `reportOf` gives is due to, if not to the unit itself. */
export function dueToOf({ invalid, removed }: Declaration, status: UnitStatus | undefined): DueTo | undefined {
  if (invalid !== undefined && !removed) return undefined;
  if (removed || status?.waitingToRun) return dueToOfWaiting(status?.waitingToRun);
  return status?.reached === "started" ? undefined : dueToOfWaiting(status?.waiting);
}

/** Whether the unit is Waiting for something that will not come by itself, such as a dependency that does not exist. */
export function isStalled(declaration: Declaration, status: UnitStatus | undefined): boolean {
  const attempt = declaration.removed || status?.state === "Ready" ? status?.pruning : status;
  const waiting = status?.waitingToRun ?? attempt?.waiting;
  return waiting !== undefined && !endsSoon(waiting) && reportOf(declaration, status).state === "Waiting";
}

/** A cluster's revision: what its own path has applied or, if it has none, the root that is furthest behind. */
export function appliedByRoots(
  declarations: Iterable<readonly [string, Declaration]>,
  statuses: Pick<ReadonlyMap<string, UnitStatus>, "get">,
): Applied | undefined {
  const roots = [...declarations].flatMap(([id, { parent, removed }]) => (parent || removed ? [] : [id])).sort();
  const [oldest] = (roots.includes(PATH_ROOT_ID) ? [PATH_ROOT_ID] : roots)
    .flatMap((id) => statuses.get(id)?.artifact ?? [])
    .sort((a, b) => a.since - b.since);
  return oldest && appliedOf(oldest);
}

/** Whether the attempt stopped to wait for something that comes by itself, such as a snapshot that is fetched again. */
export function waitsBriefly(attempt: Attempt | undefined): boolean {
  return attempt?.state === "Waiting" && endsSoon(attempt.waiting);
}

/** The lifted unit or source whose health the unit waits for. */
export function healthAwaitedBy(status: UnitStatus | undefined): string | undefined {
  return status?.waiting?.for === "health" ? status.waiting.unit : undefined;
}

export function isApplied(status: Pick<UnitStatus, "reached"> | undefined): boolean {
  return status?.reached === "applied" || status?.reached === "healthy";
}

const SLOW_REMOVAL_MS = 20_000;

/** Whether a removal has failed, or waits for something else to be fixed. Other units then do not wait for its end. */
export function isStuck(status: UnitStatus | undefined): boolean {
  return status?.pruning?.state === "Failed" || status?.pruning?.waiting?.for === "stuckUnit";
}

/** Whether a removal takes so long that the unit's parent does not wait for it. Its dependencies still do. */
export function isSlow(status: UnitStatus | undefined, now: number): boolean {
  return now - (status?.pruning?.since ?? now) > SLOW_REMOVAL_MS;
}
