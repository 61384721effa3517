import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { unitRefOf } from "../api/unit-id.ts";
import { InputError } from "../diagnostics/errors.ts";
import { KINDS } from "../kinds/registry.ts";
import type { Ports } from "../scheduling/ports.ts";
import { wake, wakeAll } from "../scheduling/wake.ts";
import type { UnitStatus } from "../store/records/cluster.ts";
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

/** Starts no further apply, repair or deletion in the scope. A unit that is running finishes first. */
export async function suspend(ports: Ports, given: Scope, by: By): Promise<void> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given)];
  await setSuspension(ports, scope, "suspend", act);
}

/**
 * Ends the scope's own suspension. Those of its parts, and of what it is part of, stay.
 * @throws InputError if it has none.
 */
export async function resume(ports: Ports, given: Scope, by: By): Promise<void> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given, { orSource: true })];
  const [nearest] = await suspensionsOver(ports, scope);
  if (nearest === undefined) {
    const hint = scope.unit === undefined ? "`fairlead status` lists what is" : "spec.suspend is changed in Git";
    throw new InputError(`${describeScope(scope)} was not suspended by a command; ${hint}`);
  }
  if (argumentsOf(nearest.scope) !== argumentsOf(scope)) throw suspendedError(scope, nearest);
  await setSuspension(ports, scope, "resume", act);
}

function hasFailed(status: UnitStatus | undefined): boolean {
  return status?.state === "Failed" || status?.state === "Waiting" || status?.pruning?.state === "Failed";
}

/** Nothing is asked of what is suspended, or it would happen by surprise on some later day. */
async function requestOn(ports: Ports, cluster: string, unit: string | undefined, force: boolean): Promise<void> {
  const { declarations, statuses } = await readStoredUnits(ports.records, cluster);
  const ids = [...declarations.keys()].filter((id) => {
    const status = statuses.get(id);
    if (unit !== undefined) return id === unit;
    return KINDS.has(unitRefOf(id).kind) && status?.waitingToRun?.for !== "resume" && (force || hasFailed(status));
  });
  const id = randomUUID();
  await changeRequests(ports, cluster, (before) =>
    ids.reduce((all, one) => {
      const { suspended = all.suspended, request } = all.units[one] ?? {};
      return suspended ? all : withUnits(all, [one], { request: { id, force: force || request?.force === true } });
    }, before),
  );
}

/** @throws InputError if a suspension holds for the scope, whose unit must be an id. */
export async function refuseIfSuspended(ports: Ports, scope: Scope): Promise<void> {
  const [suspension] = await suspensionsOver(ports, scope);
  if (suspension) throw suspendedError(scope, suspension);
}

async function request(ports: Ports, given: Scope, by: By, force: boolean): Promise<void> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given)];
  await refuseIfSuspended(ports, scope);
  await recordCommand(ports, scope, { type: force ? "force" : "retry", ...act });
  const clusters = await clustersIn(ports, scope);
  await pMap(clusters, (cluster) => requestOn(ports, cluster, scope.unit, force), { concurrency: 16 });
  await wakeAll(ports, clusters.map(clusterKey));
}

/** Tries what has failed in the scope again now, whatever its backoff. A release gets all its retries back. */
export function retry(ports: Ports, scope: Scope, by: By): Promise<void> {
  return request(ports, scope, by, false);
}

/** Applies every object of the scope's Kustomizations, and upgrades its releases, although nothing has changed. */
export function force(ports: Ports, scope: Scope, by: By): Promise<void> {
  return request(ports, scope, by, true);
}
