import { type Command, helmTimeoutOf } from "../../helm/commands.ts";
import { HelmError, type Rendering } from "../../helm/run-helm.ts";
import { keepingJobs } from "../../helm/short-lived-jobs.ts";
import { formatDuration } from "../../model/duration.ts";
import type { HelmRelease } from "../../model/flux-object.ts";
import { HELM_RUN_LIMIT_MS, type HelmReleaseSpec, type ReleaseRef } from "../../model/helm-release.ts";
import type { PassContext, UnitContext } from "../driver.ts";
import { Postponed } from "../outcome.ts";

/** For what Helm does before and after it waits. */
const OVERHEAD_MS = 20_000;
const PREPARATION_MS = 30_000;

/** Helm was stopped, and may have left its revision pending. */
export class OverrunError extends HelmError {}

/** The time that a unit needs in hand to run any one of its commands. */
export function budgetOf(spec: HelmReleaseSpec): number {
  const commands = ["install", "upgrade", "test", "rollback", "uninstall"] as const;
  return Math.max(...commands.map((command) => helmTimeoutOf(spec, command))) + OVERHEAD_MS + PREPARATION_MS;
}

/** @throws Postponed if the command might not end within this invocation. */
export function ensureTimeFor(context: PassContext & { unit: HelmRelease }, command: Command): void {
  if (context.lease.remainingMs() >= helmTimeoutOf(context.unit.spec, command) + OVERHEAD_MS) return;
  throw new Postponed({ kind: "underway", message: `helm ${command} is next` });
}

/** @throws HelmError, whose message is not masked. */
export async function command(
  context: UnitContext & { id: string },
  release: ReleaseRef,
  args: readonly string[],
  rendering?: Rendering,
): Promise<void> {
  const { ports, lease, objects, ledger, id } = context;
  const limit = AbortSignal.timeout(HELM_RUN_LIMIT_MS + OVERHEAD_MS);
  const signal = AbortSignal.any([lease.signal, limit]);
  ports.log.info("running helm", { cluster: ledger.cluster, unit: id, command: args[0] });
  try {
    await keepingJobs(objects.api, (api) => ports.runHelm({ api, release, signal }, args, rendering));
  } catch (error) {
    if (!limit.aborted) throw error;
    throw new OverrunError(`Helm did not end within the limit of ${formatDuration(HELM_RUN_LIMIT_MS)} for one run`);
  }
}
