import { isHelmRelease } from "../../api/helm-release.ts";
import { refOf } from "../../api/manifest.ts";
import { checkHealth } from "../../cluster/health/health.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import type { Outcome } from "../common/outcome.ts";
import { InterruptedError, timeoutOf } from "./command.ts";
import { parseRendered } from "./helm/rendered.ts";
import { isDeployedFrom, isMadeByUs } from "./helm/revision-labels.ts";
import { INTERRUPTED, type StoredRelease } from "./helm/storage.ts";
import { Release, valuesOf } from "./release.ts";
import type { Run } from "./state.ts";

/** Hooks that end within this time are never interrupted. */
const GRACE_MS = 10_000;

/** What bears on a run of Helm. A commit that changes none of it must not disturb a hook, such as a migration. */
function digestOfRun({ run, ref, inputs }: Release): string {
  const { install, upgrade, rollback, test, timeout } = run.unit.spec;
  const { chart, values, postRender } = inputs;
  return digestOf([ref, chart.content, values, postRender, install, upgrade, rollback, test, timeout]);
}

/** The run that the unit would begin now, if it could. It records nothing. */
function nextRunOf({ run }: Release): Run | "removed" | undefined {
  const next = run.upcoming();
  if (typeof next !== "object") return next;
  const { unit, declaration, located } = next;
  if (!isHelmRelease(unit)) return undefined;
  return { ...run, unit, declaration, located, note: () => undefined, keep: () => undefined };
}

/** Without hooks, Helm waits for nothing, and is about to end. */
async function waitsOnHooks({ storage }: Release): Promise<boolean> {
  const latest = await storage.latest();
  if (latest === undefined) return false;
  const isPending = latest.status.startsWith("pending");
  return latest.hooks.some(
    ({ events, last_run }) => last_run?.phase === "Running" || (isPending && !events.includes("test")),
  );
}

/** Resolves once the release is held up by a hook for inputs that are no longer wanted, or the signal aborts. */
async function untilOutdated(release: Release, ended: AbortSignal): Promise<void> {
  const { clock, timing } = release.run.ports;
  let seen = digestOf([release.run.located.target, release.inputs.values]);
  let differs = false;
  const isOutdated = async (): Promise<boolean> => {
    const next = nextRunOf(release);
    if (next === undefined) return false;
    if (next === "removed") return waitsOnHooks(release);
    const present = digestOf([next.located.target, digestOf((await valuesOf(next)).values)]);
    if (present !== seen) {
      const nextRelease = await Release.open(next);
      if ("for" in nextRelease) return false;
      differs = digestOfRun(nextRelease) !== digestOfRun(release);
    }
    seen = present;
    return differs && waitsOnHooks(release);
  };
  await clock.sleep(GRACE_MS, ended);
  // Inputs that cannot be read yet are no reason to stop. Their own run will say what is wrong.
  while (!ended.aborted && !(await isOutdated().catch(() => false))) await clock.sleep(timing.retryMs, ended);
}

/**
 * Does the work, but stops Helm if a later change would otherwise have to wait out a hook.
 * An interruption of any kind is no failure: nothing is rolled back, and no retry is used up.
 */
export async function interruptibly(release: Release, work: (release: Release) => Promise<Outcome>): Promise<Outcome> {
  const { outdated } = release;
  const ended = new AbortController();
  const watching = untilOutdated(release, ended.signal).then(() =>
    outdated.abort(new InterruptedError("Helm was stopped for a later change")),
  );
  try {
    return await work(release);
  } catch (error) {
    if (!(error instanceof InterruptedError)) throw error;
    // Left pending, the revision would make the next run wait for its hook.
    const latest = error === outdated.signal.reason ? (await release.storage.history()).at(-1) : undefined;
    if (latest) await release.storage.markFailed(latest.revision, INTERRUPTED);
    return { for: "nextRun", message: error.message };
  } finally {
    ended.abort();
    await watching;
  }
}

/** A retry would delete a hook that is still at work, such as a migration. */
async function runningHookOf({ run, ref }: Release, { hooks }: StoredRelease): Promise<string | undefined> {
  const checks = hooks
    .filter((hook) => hook.last_run?.phase === "Running")
    .flatMap(({ manifest }) => parseRendered(manifest).map(refOf))
    .map((object) => ({ ...object, namespace: object.namespace || ref.namespace, mayVanish: true }));
  const health = await checkHealth(checks, run.objects, run.ports.clock.now(), [], run.objects);
  return health.state === "Progressing" ? health.why : undefined;
}

/**
 * Marks a pending revision as interrupted, which is no failure. Our own Helm cannot be at work, since it reaches the
 * cluster only through the lease's holder. Its hook gets to end, unless the inputs have changed since, which may be
 * the fix for that hook. Anyone else's revision gets until its deadline.
 * Answers a wait while it is too early.
 */
export async function endPending(release: Release, latest: StoredRelease): Promise<Waiting | undefined> {
  const { run, storage, record } = release;
  const { revision, status, startedAt } = latest;
  const command = (["install", "rollback"] as const).find((name) => status.endsWith(name)) ?? "upgrade";
  const isOutdated = isMadeByUs(latest) && !isDeployedFrom({ ...latest, status: "deployed" }, release.inputs);
  if (!isOutdated && run.ports.clock.now() < startedAt + timeoutOf(run.unit.spec, command)) {
    const isOurs = isMadeByUs(latest) || (command === "rollback" && record.failure?.remediated === false);
    const reason = isOurs ? await runningHookOf(release, latest) : "it was started elsewhere";
    if (reason) return { for: "nextRun", message: `waiting for the pending ${command}: ${reason}` };
  }
  await storage.markFailed(revision, INTERRUPTED);
  return undefined;
}
