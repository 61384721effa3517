import pMap from "p-map";
import { isNotifier } from "../api/notification.ts";
import { ownerLabelOf } from "../api/owner-labels.ts";
import { describeUnit } from "../api/unit-id.ts";
import { checkHealth } from "../cluster/health/health.ts";
import { type Health, isAlwaysHealthy } from "../cluster/health/rules.ts";
import { followJobs, withJobs } from "../kinds/common/unfinished-jobs.ts";
import { KINDS } from "../kinds/registry.ts";
import { lineageOf } from "../resolve/tenancy/lineage.ts";
import type { UnitHealth } from "../rollout/cluster/progress.ts";
import { describeAct } from "../store/records/interventions.ts";
import type { Entry } from "../store/values/inventory-entry.ts";
import { dueToOfWaiting, endsSoon, type Waiting } from "../store/values/waiting.ts";
import { isolate, type PassContext } from "./context/pass-context.ts";
import type { Step } from "./order/deploy-steps.ts";
import type { Decisions } from "./order/scheduler.ts";
import { isCurrent, listsAhead, timeoutOf, type UnitInfo } from "./order/unit-info.ts";
import { maskAbout } from "./secrets/clear-inputs.ts";
import { Concealment } from "./secrets/concealment.ts";
import type { UnitSources } from "./sources/unit-sources.ts";

type Verdict = Pick<UnitHealth, "state" | "why" | "follows">;

const UNIT_CONCURRENCY = 4;

/** A claim may stay unbound until something uses it, and a Pod that needs it speaks for it. */
function isWorkload(entry: Entry): boolean {
  return !entry.stale && !entry.skipped && !isAlwaysHealthy(entry) && entry.kind !== "PersistentVolumeClaim";
}

function verdictOfWait(why: string, waiting: Waiting | undefined, isMoving = endsSoon(waiting)): Verdict {
  return { state: isMoving ? "moving" : "failed", why, follows: dueToOfWaiting(waiting)?.unit !== undefined };
}

/** What the unit's own records say against it. Whatever will not end without a person counts as a failure. */
function verdictOfUnit(info: UnitInfo, step: Step): Verdict | undefined {
  const { declaration, status } = info;
  const intervention = info.suspension ?? info.pin;
  if (intervention) return { state: "failed", why: intervention };
  if (declaration.invalid !== undefined && !declaration.removed) return { state: "failed", why: declaration.invalid };
  if (step.do === "wait") return verdictOfWait(step.waiting.message, step.waiting);
  if (!declaration.removed) {
    if (status === undefined || !isCurrent(info)) return { state: "moving", why: "not applied yet" };
    const { state, message, waiting } = status;
    if (state !== "Ready") return verdictOfWait(message, waiting, state === "Progressing" || endsSoon(waiting));
  }
  const pruning = status?.pruning;
  return pruning && { state: pruning.state === "Progressing" ? "awaited" : "failed", why: pruning.message };
}

/** A unit whose source a person has suspended is Ready on an earlier revision, which proves nothing of the wave's. */
function verdictOfSources({ ledger }: PassContext, sources: UnitSources, id: string): Verdict | undefined {
  for (const source of sources.resultsOf(id).flatMap(({ route }) => route)) {
    const act = ledger.interventions.suspensionOn(source);
    if (act) return { state: "failed", why: `its source ${describeUnit(source)} was suspended ${describeAct(act)}` };
  }
  return undefined;
}

/** An object that is gone is held only against a unit that restores what has been deleted. */
async function healthOfWorkloads({ ledger, ports, accessOf }: PassContext, { id, unit }: UnitInfo): Promise<Health> {
  const { objects, listCache } = accessOf(id);
  const inventory = ledger.inventories.of(id);
  const restores = listsAhead(unit);
  const lists = listCache(ownerLabelOf(unit && KINDS.of(unit)), "whole");
  const seen = restores ? withJobs(await followJobs({ ports, inventory, objects }), lists) : lists;
  const workloads = (ledger.factsOf(id).workloads ?? (await inventory.load()).entries).filter(isWorkload);
  const checks = restores ? workloads : workloads.map((entry) => ({ ...entry, mayVanish: true }));
  return checkHealth(checks, seen, ports.clock.now(), unit?.spec.healthCheckExprs ?? [], objects);
}

async function verdictOfWorkloads(context: PassContext, info: UnitInfo): Promise<Verdict> {
  const health = await healthOfWorkloads(context, info).catch(
    async (error: unknown): Promise<Health> => ({ state: "Progressing", why: await isolate(context, error) }),
  );
  if (health.state === "Ready") return { state: "ready", why: "" };
  const why = await new Concealment(context, info.id, info.unit, info.status?.artifact).outside(health.why);
  return { state: health.state === "Failed" ? "failed" : "awaited", why };
}

/**
 * Judges every unit for a Rollout, to which a unit is healthy only if its workloads are, whatever its `wait` says.
 * The lists that the units share must not be older than their writes.
 */
export async function healthForRollout(
  context: PassContext,
  unitSources: UnitSources,
  steps: Decisions["steps"],
): Promise<UnitHealth[]> {
  const { declarations } = context.ledger;
  const unitHealthOf = (id: string, verdict: Verdict, info?: UnitInfo): UnitHealth => ({
    ...verdict,
    lineage: [id, ...lineageOf(id, (at) => declarations.get(at)?.parent).slice(1)],
    target: info?.status?.target ?? "",
    timeoutMs: info?.unit ? timeoutOf(info.unit, info.status) : 0,
    why: `${describeUnit(id)}: ${maskAbout(context.ledger, id, verdict.why)}`,
  });
  const sources = declarations.entries().flatMap(([id, { invalid }]) => {
    const isSource = !isNotifier(id) && !KINDS.ofId(id);
    return isSource && invalid !== undefined ? [unitHealthOf(id, { state: "failed", why: invalid })] : [];
  });
  const units = await pMap(
    steps.filter(({ info, step }) => info.suspension || step.do !== "wait" || step.waiting.for !== "resume"),
    async ({ info, step }) =>
      unitHealthOf(
        info.id,
        verdictOfUnit(info, step) ??
          verdictOfSources(context, unitSources, info.id) ??
          (await verdictOfWorkloads(context, info)),
        info,
      ),
    { concurrency: UNIT_CONCURRENCY },
  );
  return [...sources, ...units];
}
