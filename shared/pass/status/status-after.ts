import type { Health } from "../../cluster/health/rules.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { formatDuration } from "../../formats/duration.ts";
import type { Times } from "../../kinds/common/kind.ts";
import type { Outcome, PruneOutcome } from "../../kinds/common/outcome.ts";
import type { Located } from "../../resolve/sources/located.ts";
import type { Attempt, UnitStatus } from "../../store/records/cluster.ts";
import { stateOfWaiting, type Waiting } from "../../store/values/waiting.ts";
import { backoffMs, type Timing } from "../../system/timing.ts";

export interface Delays extends Times {
  readonly now: number;
  readonly timing: Timing;
  readonly intervalMs: number;
}

const FIRST_POLL_MS = 1000;
const SLOWEST_POLL_MS = 15_000;
const PRUNING: Attempt = { state: "Progressing", message: "pruning", failures: 0 };

function failure(message: string, before: number, delays: Delays, permanent = false): Attempt {
  const longestMs = Math.max(FIRST_POLL_MS, delays.retryIntervalMs ?? delays.intervalMs);
  const delayMs = permanent ? longestMs : backoffMs(delays.timing.retryMs, before + 1, longestMs);
  return { state: "Failed", message: shorten(message), failures: before + 1, nextAt: delays.now + delayMs };
}

function unhealthy(
  health: Exclude<Health, { state: "Ready" }>,
  unhealthySince: number,
  failures: number,
  delays: Delays,
): Attempt {
  if (health.state === "Failed") return failure(health.why, failures, delays);
  const waitedMs = delays.now - unhealthySince;
  if (waitedMs >= delays.timeoutMs) {
    return failure(`not ready after ${formatDuration(delays.timeoutMs)}: ${health.why}`, failures, delays);
  }
  // Each look is a whole pass over the cluster.
  const pollMs = Math.min(SLOWEST_POLL_MS, Math.max(delays.timing.retryMs, waitedMs / 2), delays.timeoutMs - waitedMs);
  // The failures still count, so that a Job which fails each time is run again less and less often.
  return { state: "Progressing", message: shorten(health.why), failures, nextAt: Math.ceil(delays.now + pollMs) };
}

function whileWaiting(given: Waiting, before: UnitStatus, { now, timing }: Delays): Partial<UnitStatus> {
  const waiting = { ...given, message: shorten(given.message) };
  const shown = { state: stateOfWaiting(waiting), message: waiting.message, waiting };
  switch (shown.state) {
    case "Progressing":
      return { ...shown, nextAt: now + Math.min(SLOWEST_POLL_MS, timing.retryMs), reached: "rendered" };
    case "Held":
      return { ...shown, nextAt: undefined, reached: "rendered" };
    case "Suspended":
      return {
        ...shown,
        failures: 0,
        nextAt: undefined,
        reached: before.reached === "healthy" ? "healthy" : "rendered",
      };
    // Whatever is wrong is not the run's own failure, and its end wakes the cluster.
    case "Waiting":
    case "Failed":
    case "Invalid":
      return { ...shown, state: "Waiting", nextAt: now + timing.slowRetryMs, reached: "attempted" };
  }
}

/** The one place where an outcome becomes a status and a due time. */
export function statusAfter(
  before: UnitStatus,
  outcome: Outcome,
  { target, sourceSpec, artifact }: Located,
  delays: Delays,
  hasStale: boolean,
): UnitStatus {
  const sameTarget = before.target === target;
  const failures = sameTarget ? before.failures : 0;
  const tried = { target, tried: artifact.revision, attempted: artifact, sourceSpec };
  const base = { ...before, ...tried, waitingToRun: undefined, waiting: undefined };
  if ("for" in outcome) return { ...base, failures, ...whileWaiting(outcome, before, delays) };
  if (outcome.kind === "failed")
    return { ...base, ...failure(outcome.message, failures, delays, outcome.permanent), reached: outcome.reached };
  const { health, awaits, dueAt } = outcome;
  const unhealthySince = before.unhealthySince ?? delays.now;
  const pruning = hasStale ? (sameTarget && before.pruning) || PRUNING : undefined;
  // A run with nothing to write does not wait for its checks, and a later run must find them served.
  const recheck = before.recheck?.unproven ? before.recheck : undefined;
  const applied = { ...base, artifact, attempted: undefined, pruning, recheck };
  if (health.state === "Ready") {
    const nextAt = dueAt === undefined ? undefined : Math.max(dueAt, delays.now + FIRST_POLL_MS);
    return {
      ...applied,
      state: "Ready",
      message: "",
      failures: 0,
      nextAt,
      reached: "healthy",
      unhealthySince: undefined,
    };
  }
  const waiting: Waiting | undefined =
    awaits === undefined ? undefined : { for: "health", unit: awaits, message: shorten(health.why) };
  return {
    ...applied,
    ...unhealthy(health, unhealthySince, failures, delays),
    reached: "applied",
    unhealthySince,
    waiting,
  };
}

function pruningWhileWaiting(given: Waiting, failures: number, delays: Delays): Attempt {
  const waiting = { ...given, message: shorten(given.message) };
  const untimed = { state: stateOfWaiting(waiting), message: waiting.message, waiting, failures: 0 };
  if (waiting.for === "approval" || waiting.for === "stuckUnit") return untimed;
  // Nothing is wrong, so the end of a long wait must not go unseen for as long again.
  const eager = { ...delays, retryIntervalMs: Math.min(delays.intervalMs, delays.timing.tickMs) };
  const state = waiting.for === "unit" ? "Waiting" : "Progressing";
  return { ...failure(waiting.message, failures, eager), state, waiting };
}

export function pruningAfter(
  before: Attempt | undefined,
  outcome: PruneOutcome,
  delays: Delays,
): UnitStatus["pruning"] {
  const failures = before?.failures ?? 0;
  if ("for" in outcome) return pruningWhileWaiting(outcome, failures, delays);
  if (outcome.kind === "failed") return failure(outcome.message, failures, delays);
  return outcome.kind === "again" ? PRUNING : undefined;
}
