import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { unitRefOf } from "../api/unit-id.ts";
import { counted } from "../diagnostics/counted.ts";
import { InputError } from "../diagnostics/errors.ts";
import { valueAt } from "../formats/json.ts";
import { KINDS } from "../kinds/registry.ts";
import type { Ports } from "../scheduling/ports.ts";
import { wake, wakeAll } from "../scheduling/wake.ts";
import { clusterStatusRef, type UnitStatus } from "../store/records/cluster.ts";
import { recordEvent } from "../store/records/events.ts";
import {
  type Act,
  describeAct,
  fleetSuspensionRef,
  type Interventions,
  type InterventionsChange,
  interventionsRef,
  NO_INTERVENTIONS,
  updateInterventions,
  withUnits,
} from "../store/records/interventions.ts";
import { readStoredUnits } from "../store/records/revisions.ts";
import { outdateSummary } from "../store/records/summaries.ts";
import { fitsRecord } from "../store/table/records.ts";
import { clusterKey } from "../store/values/key.ts";
import { SUSPENDED_IN_GIT } from "../store/values/waiting.ts";
import { argumentsOf, clustersIn, describeScope, type OnCluster, resolveScope, type Scope } from "./scope.ts";

export type By = Pick<Act, "who" | "why">;
export type Suspension = { readonly scope: Scope; readonly by: Act };
type Command = Act & { readonly type: string; readonly revision?: string };

const MAX_LENGTH = 300;

/** @throws InputError unless both who and why are given, and short. */
export function actOf({ clock }: Ports, by: By): Act {
  const [who, why] = [by.who.trim(), by.why.trim()];
  if (who === "" || why === "") throw new InputError("say who does this, and give a reason: both are recorded");
  if (Math.max(who.length, why.length) > MAX_LENGTH)
    throw new InputError(`a name or a reason may have ${MAX_LENGTH} characters; shorten it`);
  return { who, why, at: clock.now() };
}

/** Call it before the command takes effect, so that nothing is done off the record. */
function recordCommand({ records }: Ports, { cluster, unit }: Scope, command: Command): Promise<void> {
  const { why, ...event } = command;
  return recordEvent(records, cluster, { ...event, unit, message: why });
}

export async function readInterventions({ records }: Ports, cluster: string): Promise<Interventions> {
  return (await records.get(interventionsRef(cluster))) ?? NO_INTERVENTIONS;
}

/** Only for requests, which do not change the cluster's state. */
function changeRequests({ records }: Ports, cluster: string, change: InterventionsChange): Promise<void> {
  return updateInterventions(records, cluster, (before) => {
    const after = change(before);
    if (fitsRecord(after)) return after;
    throw new InputError(
      `the pins on ${cluster} are too large to add to; unpin a unit, or roll back the whole cluster`,
    );
  });
}

/** Records a command to a cluster or to one of its units, stores what it changes, and wakes the cluster. */
export async function intervene(
  ports: Ports,
  scope: OnCluster,
  command: Command,
  change: InterventionsChange,
): Promise<void> {
  await recordCommand(ports, scope, command);
  // The summary is outdated before, in case this process dies, and after, in case a pass has ended in between.
  await outdateSummary(ports.records, scope.cluster);
  await changeRequests(ports, scope.cluster, change);
  await outdateSummary(ports.records, scope.cluster);
  await wake(ports, clusterKey(scope.cluster));
}

/** The suspensions that hold for the scope, its own first. */
export async function suspensionsOver(ports: Ports, { cluster, unit }: Scope): Promise<Suspension[]> {
  const own = cluster === undefined ? undefined : await readInterventions(ports, cluster);
  const all = [
    { scope: { cluster, unit }, by: unit === undefined ? undefined : own?.units[unit]?.suspended },
    { scope: { cluster }, by: own?.suspended },
    { scope: {}, by: await ports.records.get(fleetSuspensionRef) },
  ];
  return all.flatMap(({ scope, by }) => (by ? [{ scope, by }] : []));
}

async function isSuspendedInGit({ records }: Ports, { cluster, unit }: Scope): Promise<boolean> {
  if (cluster === undefined || unit === undefined) return false;
  const { declarations, statuses } = await readStoredUnits(records, cluster);
  const [manifest, status] = [declarations.get(unit)?.manifest, statuses.get(unit)];
  // A root may be suspended by its own files, and a sealed spec cannot be read here.
  if (status?.state === "Suspended" || status?.waitingToRun?.message === SUSPENDED_IN_GIT) return true;
  return valueAt(manifest, "spec", "suspend") === true;
}

async function setSuspension(ports: Ports, scope: Scope, type: "suspend" | "resume", act: Act): Promise<void> {
  const { cluster, unit } = scope;
  const suspended = type === "suspend" ? act : undefined;
  if (cluster !== undefined) {
    return intervene(ports, { cluster, unit }, { type, ...act }, (before) =>
      unit === undefined ? { ...before, suspended } : withUnits(before, [unit], { suspended }),
    );
  }
  await recordCommand(ports, scope, { type, ...act });
  await ports.records.update(fleetSuspensionRef, () => suspended);
  await wakeAll(ports, (await clustersIn(ports, scope)).map(clusterKey));
}

function suspendedError(subject: Scope, { scope, by }: Suspension): InputError {
  const holder = argumentsOf(scope) === argumentsOf(subject) ? "" : ` with ${describeScope(scope)},`;
  const command = `\`fairlead resume ${argumentsOf(scope)}\` ends that`;
  return new InputError(`${describeScope(subject)} is suspended${holder} ${describeAct(by)}; ${command}`);
}

/**
 * Starts no further apply, repair or deletion in the scope, and answers what it did. A unit that is running finishes first.
 * A suspension that the scope has already keeps its author and its reason.
 */
export async function suspend(ports: Ports, given: Scope, by: By): Promise<string> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given)];
  const [subject, end] = [describeScope(scope), `\`fairlead resume ${argumentsOf(scope)}\``];
  const own = (await suspensionsOver(ports, scope)).find((one) => argumentsOf(one.scope) === argumentsOf(scope));
  if (own === undefined) {
    await setSuspension(ports, scope, "suspend", act);
    return `Suspended ${subject} until ${end}. What is running finishes first.`;
  }
  // The command that stored it may have died before it told anyone.
  await wakeAll(ports, (await clustersIn(ports, scope)).map(clusterKey));
  return `Nothing has changed: ${subject} was suspended already, ${describeAct(own.by)}`;
}

/**
 * Ends the scope's own suspension, and answers what it did. Those of its parts, and of what it is part of, stay.
 * @throws InputError if it has none.
 */
export async function resume(ports: Ports, given: Scope, by: By): Promise<string> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given, { orSource: true })];
  const [nearest] = await suspensionsOver(ports, scope);
  if (nearest === undefined) {
    const hint = scope.unit === undefined ? "`fairlead status` lists what is" : "spec.suspend is changed in Git";
    throw new InputError(`${describeScope(scope)} was not suspended by a command; ${hint}`);
  }
  if (argumentsOf(nearest.scope) !== argumentsOf(scope)) throw suspendedError(scope, nearest);
  await setSuspension(ports, scope, "resume", act);
  const wider = (await suspensionsOver(ports, scope)).map(
    (one) => `It is still suspended with ${describeScope(one.scope)}, ${describeAct(one.by)}`,
  );
  const inGit = (await isSuspendedInGit(ports, scope)) ? ["It is still suspended by its spec.suspend in Git."] : [];
  return [`Resumed ${describeScope(scope)}.`, ...inGit, ...wider].join("\n");
}

function hasFailed(status: UnitStatus | undefined): boolean {
  return status?.state === "Failed" || status?.state === "Waiting" || status?.pruning?.state === "Failed";
}

/** What a request came to on one cluster. `failed` counts those of the `asked` that had failed or were waiting. */
interface Requested {
  readonly asked: number;
  readonly failed: number;
  readonly suspended: number;
  /** Why a run of the units would not help, or cannot begin. */
  readonly obstacle: string | undefined;
}

/** Nothing is asked of what is suspended, or it would happen by surprise on some later day. */
async function requestOn(ports: Ports, cluster: string, unit: string | undefined, force: boolean): Promise<Requested> {
  const { declarations, statuses, items } = await readStoredUnits(ports.records, cluster);
  const wanted = [...declarations.keys()].filter((id) =>
    unit === undefined ? KINDS.has(unitRefOf(id).kind) && (force || hasFailed(statuses.get(id))) : id === unit,
  );
  const ids = wanted.filter((id) => id === unit || statuses.get(id)?.waitingToRun?.for !== "resume");
  const id = randomUUID();
  let asked = ids;
  await changeRequests(ports, cluster, (before) => {
    asked = ids.filter((one) => !(before.units[one]?.suspended ?? before.suspended));
    return asked.reduce(
      (all, one) => withUnits(all, [one], { request: { id, force: force || all.units[one]?.request?.force === true } }),
      before,
    );
  });
  const fault = (await ports.records.get(clusterStatusRef(cluster), items))?.fault;
  const isInvalid = unit !== undefined && declarations.get(unit)?.invalid !== undefined;
  const ofUnit = isInvalid ? "Its spec is Invalid, which only a commit can mend." : undefined;
  return {
    asked: asked.length,
    failed: asked.filter((one) => hasFailed(statuses.get(one))).length,
    suspended: wanted.length - asked.length,
    obstacle: fault ? `${cluster} is ${fault.state}, and nothing runs there until that ends.` : ofUnit,
  };
}

function describeRetry(scope: Scope, results: readonly Requested[]): string {
  const sum = (field: "failed" | "suspended"): number => results.reduce((all, one) => all + one[field], 0);
  const [subject, failed, suspended] = [describeScope(scope), sum("failed"), sum("suspended")];
  const ofUnit = failed > 0 ? `Retrying ${subject}.` : `The last run of ${subject} did not fail. It is checked again.`;
  const ofMany =
    failed > 0 ? `Retrying ${counted(failed, "unit")} of ${subject}.` : `No unit of ${subject} is retried.`;
  const obstacles = results.flatMap(({ obstacle }) => obstacle ?? []);
  return [
    scope.unit === undefined ? ofMany : ofUnit,
    ...(suspended > 0 ? [`Passed over ${counted(suspended, "suspended unit")}.`] : []),
    ...(obstacles.length > 3 ? [`Nothing can run on ${counted(obstacles.length, "cluster")}.`] : obstacles),
  ].join(" ");
}

/** @throws InputError if a suspension holds for the scope, whose unit must be an id. */
export async function refuseIfSuspended(ports: Ports, scope: Scope): Promise<void> {
  const [suspension] = await suspensionsOver(ports, scope);
  if (suspension) throw suspendedError(scope, suspension);
  if (await isSuspendedInGit(ports, scope))
    throw new InputError(`${describeScope(scope)} is suspended by its spec.suspend; remove that in Git`);
}

async function request(ports: Ports, given: Scope, by: By, force: boolean): Promise<[Scope, Requested[]]> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given)];
  await refuseIfSuspended(ports, scope);
  await recordCommand(ports, scope, { type: force ? "force" : "retry", ...act });
  const clusters = await clustersIn(ports, scope);
  const results = await pMap(clusters, (cluster) => requestOn(ports, cluster, scope.unit, force), { concurrency: 16 });
  await wakeAll(ports, clusters.map(clusterKey));
  return [scope, results];
}

/**
 * Tries what has failed in the scope again now, whatever its backoff, and answers what it did. A release gets all its
 * retries back.
 */
export async function retry(ports: Ports, scope: Scope, by: By): Promise<string> {
  return describeRetry(...(await request(ports, scope, by, false)));
}

/** Applies every object of the scope's Kustomizations, and upgrades its releases, although nothing has changed. */
export async function force(ports: Ports, scope: Scope, by: By): Promise<void> {
  await request(ports, scope, by, true);
}
