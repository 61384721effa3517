import type { Kinds } from "../../api/kinds.ts";
import type { Kustomization } from "../../api/kustomization.ts";
import { type ObjectRef, OWNER_NAME_LABEL, objectIdOf } from "../../api/manifest.ts";
import { unitIdOf } from "../../api/unit-id.ts";
import { checkHealth, type HealthCheck, needsJudging } from "../../cluster/health/health.ts";
import { digestOf } from "../../formats/digest.ts";
import { namesFluxInstallation } from "../../render/flux/installation.ts";
import type { Inventory } from "../../store/records/inventories.ts";
import { type Outcome, READY } from "../common/outcome.ts";
import { followJobs, type SeenJobs, withJobs } from "../common/unfinished-jobs.ts";
import type { Run } from "./state.ts";

/** Flux's kinds are judged as lifted. */
function healthChecksOf(unit: Kustomization, kinds: Kinds): { lifted?: ObjectRef[]; objects?: ObjectRef[] } {
  const own = unit.spec.targetNamespace ?? unit.namespace;
  const refs = unit.spec.healthChecks.map(({ apiVersion = "apps/v1", kind, name, namespace = own }) => {
    return { apiVersion, kind, namespace, name };
  });
  return Object.groupBy(refs, (ref) =>
    kinds.isLifted(ref) || (ref.apiVersion === "apps/v1" && kinds.has(ref.kind)) ? "lifted" : "objects",
  );
}

/** `wait` covers all that the unit renders, and overrides `healthChecks`. */
export function liftedToJudge(unit: Kustomization, children: readonly string[], kinds: Kinds): readonly string[] {
  if (unit.spec.wait) return children;
  return (healthChecksOf(unit, kinds).lifted ?? []).map(unitIdOf).filter((id) => id !== unitIdOf(unit));
}

function objectsToJudge(unit: Kustomization, inventory: Inventory, kinds: Kinds): HealthCheck[] {
  const entries = inventory.entries.filter(({ stale }) => !stale);
  if (unit.spec.wait)
    return entries.filter((entry) => !entry.skipped && needsJudging(entry, unit.spec.healthCheckExprs));
  const vanishing = new Set(entries.filter(({ mayVanish }) => mayVanish).map(objectIdOf));
  return (healthChecksOf(unit, kinds).objects ?? [])
    .filter((ref) => !namesFluxInstallation(ref))
    .map((ref) => ({ ...ref, mayVanish: vanishing.has(objectIdOf(ref)) }));
}

/**
 * The outcome of a Kustomization whose objects are all applied. `written`: this run may have changed some, and so
 * outdated the `jobs` that it saw when it began.
 */
export async function judgeKustomization(run: Run, written: boolean, jobs: SeenJobs): Promise<Outcome> {
  const { unit, status, kinds, ports } = run;
  // The health of what is only observed is not ours to judge.
  if (run.rights.observing) return READY;
  const inventory = await run.inventory.load();
  const children = inventory.children.filter((child) => !inventory.skippedChildren?.includes(child));
  const worst = await run.ask.worstOf(liftedToJudge(unit, children, kinds));
  if (worst) return { kind: "applied", ...worst };

  const objects = objectsToJudge(unit, inventory, kinds);
  const checks = digestOf([objects.map(objectIdOf).sort(), unit.spec.healthCheckExprs]);
  run.keep({ checks });
  const knownHealthy = !written && !run.checksDrift && status?.reached === "healthy" && run.state.checks === checks;
  if (knownHealthy) return READY;
  // A shared list may be older than this run's writes, or than the last look at a rollout.
  const idle = !written && status?.reached === "healthy";
  const reader = idle ? run.listCache(OWNER_NAME_LABEL, "whole") : run.objects;
  const seen = withJobs(written && objects.length > 0 ? await followJobs(run) : jobs, reader);
  const health = await checkHealth(objects, seen, ports.clock.now(), unit.spec.healthCheckExprs, run.objects);
  return { kind: "applied", health };
}
