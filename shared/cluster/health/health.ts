import type { HealthExpressions } from "../../api/kustomization.ts";
import { describeObject, groupOf, type ObjectRef } from "../../api/manifest.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { holds } from "../../formats/cel.ts";
import { type JsonObject, numberAt } from "../../formats/json.ts";
import { type ClusterObjects, isObjectError, readEach } from "../objects/objects.ts";
import { type Health, isAlwaysHealthy, judgeHealth, progressing } from "./rules.ts";
import { findPodTrouble } from "./workloads.ts";

/** The version plays no part. An entry without a kind covers the kinds of its group that have no entry. */
export function expressionsFor(all: readonly HealthExpressions[], ref: ObjectRef): HealthExpressions | undefined {
  const ofGroup = all.filter(({ apiVersion }) => groupOf(apiVersion) === groupOf(ref.apiVersion));
  return ofGroup.find(({ kind }) => kind === ref.kind) ?? ofGroup.find(({ kind }) => !kind);
}

/** The first expression that is true decides. One that cannot be evaluated may only be early, as before any status. */
export function judgeByExpressions(expressions: HealthExpressions, object: JsonObject): Health {
  const observed = numberAt(object, "status", "observedGeneration");
  if (observed !== undefined && observed !== numberAt(object, "metadata", "generation"))
    return progressing("its controller has not seen the latest change");
  for (const name of ["inProgress", "failed", "current"] as const) {
    const expression = expressions[name];
    try {
      if (!expression || !holds(expression, object)) continue;
    } catch (error) {
      return progressing(`healthCheckExprs: ${name} cannot be evaluated: ${messageOf(error)}`);
    }
    if (name === "current") return { state: "Ready" };
    return { state: name === "failed" ? "Failed" : "Progressing", why: `healthCheckExprs: ${name} is true` };
  }
  return progressing("healthCheckExprs: current is false");
}

export interface HealthCheck extends ObjectRef {
  /** It passes once it is gone, as a Job does that has completed and deletes itself. */
  readonly mayVanish?: boolean | undefined;
}

export interface Reader {
  get(ref: ObjectRef): Promise<JsonObject | undefined>;
}

/** Whether an object's health can be in doubt. */
export function needsJudging(ref: ObjectRef, custom: readonly HealthExpressions[]): boolean {
  return !isAlwaysHealthy(ref) || expressionsFor(custom, ref) !== undefined;
}

type Judged = { readonly ref: HealthCheck; readonly live?: JsonObject | undefined; readonly health: Health };

async function judgeEach(
  checks: readonly HealthCheck[],
  objects: Reader,
  now: number,
  custom: readonly HealthExpressions[],
): Promise<Judged[]> {
  return readEach(checks, async (ref): Promise<Judged> => {
    const live = await objects
      .get(ref)
      .catch((error: unknown) => (isObjectError(error) ? error : Promise.reject(error)));
    // That may pass, and says nothing against the object, so it fails only when the time runs out.
    if (live instanceof Error) return { ref, health: progressing(`it cannot be read: ${live.message}`) };
    if (live === undefined && ref.mayVanish) return { ref, health: { state: "Ready" } };
    const expressions = expressionsFor(custom, ref);
    return {
      ref,
      live,
      health: live && expressions ? judgeByExpressions(expressions, live) : judgeHealth(ref, live, now),
    };
  });
}

/**
 * The health of the worst of the objects, and its name. A failure counts before anything that is still under way.
 * With `pods`, through which it then reads them, it says what is wrong with the Pods of an unhealthy workload.
 */
export async function checkHealth(
  checks: readonly HealthCheck[],
  objects: Reader,
  now: number,
  custom: readonly HealthExpressions[] = [],
  pods?: ClusterObjects,
): Promise<Health> {
  const unhealthy = (await judgeEach(checks, objects, now, custom)).flatMap(({ health, ...one }) =>
    health.state === "Ready" ? [] : { ...one, ...health },
  );
  const worst = unhealthy.find(({ state }) => state === "Failed") ?? unhealthy[0];
  if (worst === undefined) return { state: "Ready" };
  const { state } = worst;
  const asBad = unhealthy.flatMap(({ live, ...one }) => (live && one.state === state ? { ...one, live } : []));
  const found = pods && (await findPodTrouble(pods, asBad, now));
  if (found === undefined) return { state, why: `${describeObject(worst.ref)}: ${worst.why}` };
  // The counts of a rollout change with each restart, and only the verdict on a workload that has failed adds anything.
  const { ref, why } = found.workload;
  const verdict = state === "Failed" && ref.kind !== "Pod" ? `${why}; ` : "";
  return { state, why: `${describeObject(ref)}: ${verdict}${found.trouble}` };
}
