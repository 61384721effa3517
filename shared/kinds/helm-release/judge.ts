import { RELEASE_NAME_LABEL } from "../../api/helm-release.ts";
import { objectIdOf } from "../../api/manifest.ts";
import { checkHealth, needsJudging } from "../../cluster/health/health.ts";
import type { Health } from "../../cluster/health/rules.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { formatDuration } from "../../formats/duration.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { firstFew, type Outcome } from "../common/outcome.ts";
import type { LiftedHealth } from "../common/questions.ts";
import { followJobs, withJobs } from "../common/unfinished-jobs.ts";
import { awaitTimeFor, command, testArgs, timeoutOf } from "./command.ts";
import { expiryWarning } from "./generated/certificates.ts";
import { isUntested, testsOf } from "./helm/hooks.ts";
import { pausedDeploymentsOf } from "./helm/release-objects.ts";
import type { ReleaseAction } from "./helm/release-record.ts";
import { remediationOf } from "./helm/release-step.ts";
import { confirmedLabels } from "./helm/revision-labels.ts";
import { HelmError } from "./helm/run-helm.ts";
import type { StoredRelease } from "./helm/storage.ts";
import { watchDrift } from "./inventory.ts";
import type { Release } from "./release.ts";
import { countFailure } from "./remediate.ts";

export function actionOf({ record }: Release, revision: number): ReleaseAction {
  return (record.attempt ?? record.failure)?.action ?? (revision === 1 ? "install" : "upgrade");
}

/** Once a revision is good, an object that has gone is drift and not ill health. `idle`: a shared list will do. */
async function healthOfRelease(release: Release, revision: number, idle: boolean): Promise<LiftedHealth> {
  const { run, record } = release;
  const { disableWait, disableWaitForJobs } = run.unit.spec[actionOf(release, revision)];
  if (disableWait) return { health: { state: "Ready" } };
  const { entries, children } = await run.inventory.load();
  const lifted = await run.ask.worstOf(children);
  if (lifted) return lifted;
  const custom = run.unit.spec.healthCheckExprs;
  const checks = entries
    .filter((entry) => !entry.stale && needsJudging(entry, custom) && !(disableWaitForJobs && entry.kind === "Job"))
    .map((entry) => ({ ...entry, mayVanish: entry.mayVanish || (record.attempt ?? record.failure) === undefined }));
  const source = idle ? run.listCache(RELEASE_NAME_LABEL, "whole") : run.objects;
  const seen = checks.some(({ unfinished, mayVanish }) => unfinished && !mayVanish)
    ? withJobs(await followJobs(run), source)
    : source;
  const health = await checkHealth(checks, seen, run.ports.clock.now(), custom, run.objects);
  const stored = health.state === "Ready" ? undefined : await release.storage.read(revision);
  const paused = new Set(stored ? pausedDeploymentsOf(stored).map(objectIdOf) : []);
  if (paused.size === 0) return { health };
  const others = checks.filter((check) => !paused.has(objectIdOf(check)));
  return { health: await checkHealth(others, seen, run.ports.clock.now(), custom, run.objects) };
}

/** Why the tests fail, if they do. They run once for a revision, since Helm stores their results with it. */
async function runTests(release: Release, latest: StoredRelease): Promise<string | Waiting | undefined> {
  const { run, ref, record } = release;
  const phases = testsOf(run.unit.spec, latest).map((test) => test.last_run?.phase);
  if (phases.every((phase) => phase === "Succeeded")) return undefined;
  if (record.failure && phases.includes("Failed")) return record.failure.message;
  const late = awaitTimeFor(run, "test");
  if (late) return late;
  await release.begin({});
  try {
    await command(run, ref, testArgs(run.unit.spec, ref));
    return undefined;
  } catch (error) {
    if (error instanceof HelmError) return `the chart's tests failed: ${messageOf(error)}`;
    throw error;
  }
}

function overdue(release: Release, health: Exclude<Health, { state: "Ready" }>): string | undefined {
  const { attempt } = release.record;
  if (attempt === undefined) return undefined;
  const now = release.run.ports.clock.now();
  const { action, deployedAt = now } = attempt;
  const timeoutMs = timeoutOf(release.spec, action);
  release.note({ attempt: { ...attempt, deployedAt } });
  if (health.state === "Failed") return health.why;
  return now - deployedAt >= timeoutMs ? `not ready after ${formatDuration(timeoutMs)}: ${health.why}` : undefined;
}

function noteWarnings({ run, record, chart }: Release, more: readonly string[] = []): void {
  const { generatedWarnings = [], leftOut = [], expiry, ignored } = record;
  const { outdated, version, warnings } = chart.record;
  const unbumped = `the chart has changed in its source, but not its version ${version}; raise it, or set reconcileStrategy to Revision`;
  const expiring = expiry && expiryWarning(expiry, run.ports.clock.now());
  const all = [outdated ? unbumped : undefined, expiring, ignored, ...warnings, ...generatedWarnings, ...leftOut];
  run.note({ warnings: [...all.filter((warning) => warning !== undefined), ...more] });
}

/** The outcome for a revision that is known to be good. Nothing that happens to it now is remediated. */
export async function watch(release: Release, revision: number, justJudged: boolean): Promise<Outcome> {
  const { status, checksDrift } = release.run;
  const { warnings, failures, repaired } = await watchDrift(release, revision);
  release.note({ chart: release.chart.record });
  noteWarnings(release, warnings);
  if (failures.length > 0) throw new HelmError(firstFew(failures));
  const wasHealthy = status?.reached === "healthy" && repaired.length === 0;
  const knownHealthy = justJudged ? repaired.length === 0 : wasHealthy && !checksDrift;
  if (knownHealthy) return { kind: "applied", health: { state: "Ready" }, dueAt: release.record.renewAt };
  return { kind: "applied", ...(await healthOfRelease(release, revision, wasHealthy)), dueAt: release.record.renewAt };
}

export function failed(release: Release): Outcome {
  const { failure, failures } = release.record;
  const { retryAfterMs } = remediationOf(release.spec, failure?.action ?? "upgrade", failures);
  const advice = "; no retries are left, so change its spec, chart or values, or use `fairlead retry`";
  const message = `${failure?.message}${retryAfterMs === undefined ? advice : ""}`;
  noteWarnings(release);
  return { kind: "failed", message, reached: "rendered", permanent: retryAfterMs !== 0 };
}

/**
 * Judges a revision that is deployed from the present inputs. Only one that we have just made can run out of time.
 * Undefined if it finds a new failure, which the next step deals with.
 */
export async function judge(release: Release, latest: StoredRelease): Promise<Outcome | undefined> {
  const { spec, storage } = release;
  const { revision } = latest;
  await storage.label(latest, confirmedLabels(release.inputs, latest));
  const attempt = release.record.attempt?.revision === revision ? release.record.attempt : undefined;
  release.note({
    ...release.expiryIn(latest),
    ref: release.ref,
    chart: release.chart.record,
    attempt,
    redeploy: undefined,
  });
  // Tests may have been switched on after the revision was found good.
  if (release.record.good === revision && isUntested(spec, latest)) release.note({ good: undefined });
  if (release.record.good === revision) {
    release.note({ failure: undefined });
    return watch(release, revision, false);
  }
  const [action, { failure, renewAt }] = [actionOf(release, revision), release.record];
  const reject = (why: string): Outcome | undefined => {
    if (failure === undefined) countFailure(release, action, revision, why);
    return release.record.failure?.remediated ? failed(release) : undefined;
  };
  const { health, awaits } = await healthOfRelease(release, revision, false);
  if (health.state !== "Ready") {
    const late = overdue(release, health);
    if (late === undefined) {
      noteWarnings(release, (await watchDrift(release, revision)).warnings);
      const shown: Health = failure ? { state: "Failed", why: failure.message } : health;
      return { kind: "applied", health: shown, awaits, dueAt: renewAt };
    }
    // Helm calls even a failed install superseded once an upgrade has followed it.
    await storage.markUnready(latest, action === "upgrade");
    return reject(late);
  }
  await storage.markUnready(latest, false);
  const fault = await runTests(release, latest);
  if (typeof fault === "object") return fault;
  if (fault !== undefined && !(spec[action].remediation.ignoreTestFailures ?? spec.test.ignoreFailures))
    return reject(fault);
  release.note({ good: revision, attempt: undefined, failure: undefined, failures: 0, ignored: fault });
  return watch(release, revision, true);
}
