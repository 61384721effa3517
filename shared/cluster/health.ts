import pMap from "p-map";
import type { JsonObject } from "../model/json.ts";
import { describeObject, type ObjectRef } from "../model/manifest.ts";
import { OBJECT_CONCURRENCY } from "./apply.ts";
import { type Health, judgeHealth } from "./health-rules.ts";

export interface HealthCheck extends ObjectRef {
  /** A Job that deletes itself when it ends passes once it is gone. */
  readonly mayVanish?: boolean | undefined;
}

/** The health of the worst of the objects, and its name. A failure counts before anything that is still under way. */
export async function checkHealth(
  checks: readonly HealthCheck[],
  objects: { get(ref: ObjectRef): Promise<JsonObject | undefined> },
  now: number,
): Promise<Health> {
  const judge = async (check: HealthCheck): Promise<Health> => {
    const live = await objects.get(check);
    const health = live === undefined && check.mayVanish ? undefined : judgeHealth(check, live, now);
    if (health === undefined || health.state === "Ready") return { state: "Ready" };
    return { state: health.state, why: `${describeObject(check)}: ${health.why}` };
  };
  const results = await pMap(checks, judge, { concurrency: OBJECT_CONCURRENCY });
  const worst = results.find(({ state }) => state === "Failed") ?? results.find(({ state }) => state !== "Ready");
  return worst ?? { state: "Ready" };
}
