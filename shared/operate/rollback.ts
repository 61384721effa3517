import { InputError } from "../diagnostics/errors.ts";
import type { Ports } from "../scheduling/ports.ts";
import { readAssignment } from "../store/records/fleet.ts";
import { type Deployment, type FleetVersion, historiesOf, type UnitVersion } from "../store/records/history.ts";
import { withUnits } from "../store/records/interventions.ts";
import { mirrorIdOf } from "../store/values/mirror.ts";
import { namesRevision, shortRevision } from "../store/values/stream.ts";
import { actOf, type By, intervene, readInterventions } from "./actions.ts";
import { argumentsOf, describeScope, type OnCluster, resolveScope } from "./scope.ts";

/**
 * The deployment that `to` names by its number or its revision or, by default, the last that was Ready and differs from
 * the latest.
 * @throws InputError if there is none, or it cannot be restored.
 */
export function chooseUnitVersion(history: readonly Deployment[], to: string | undefined): UnitVersion {
  const named = history.filter(({ revision }) => to !== undefined && namesRevision(to, revision));
  const chosen =
    to === undefined
      ? history.findLast(({ state, digest }) => state === "Ready" && digest !== history.at(-1)?.digest)
      : (history.find(({ number }) => String(number) === to) ??
        named.findLast(({ pinned }) => !pinned) ??
        named.at(-1));
  if (chosen === undefined) {
    const wanted =
      to === undefined ? "earlier deployment that was Ready and differs from the latest" : `deployment "${to}"`;
    throw new InputError(`its history has no ${wanted}; \`fairlead history\` lists what is kept`);
  }
  const rivals = named.filter(({ pinned, digest }) => !pinned && digest !== chosen.digest);
  if (String(chosen.number) !== to && rivals.length > 0) {
    const numbers = named.map(({ number }) => number).join(", ");
    throw new InputError(`it was deployed from "${to}" in several ways; give --to one of the numbers ${numbers}`);
  }
  if (chosen.version) return chosen.version;
  throw new InputError(
    "its spec is not kept, since it holds secret text, is too large or has no source; " +
      "roll back the unit that declares it, or the cluster",
  );
}

/**
 * The revision of the fleet repository that `to` names or, by default, the last before the latest change on which all
 * that it changed became Ready.
 * @throws InputError if there is none.
 */
export function chooseFleetVersion(deployments: readonly Deployment[], to: string | undefined): FleetVersion {
  const own = deployments.filter(({ pinned }) => !pinned).sort((a, b) => a.at - b.at);
  const revisionOf = ({ fleet }: Deployment): string => fleet.artifact.revision;
  const latest = own.at(-1);
  const unfit = new Set(own.filter((one) => one.state !== "Ready" || one === latest).map(revisionOf));
  const chosen = own.findLast((one) =>
    to === undefined ? !unfit.has(revisionOf(one)) : namesRevision(to, revisionOf(one)),
  );
  if (chosen) return chosen.fleet;
  const known = [...new Set(own.map((one) => shortRevision(revisionOf(one))))].slice(-10).join(", ");
  const wanted = to === undefined ? "earlier revision on which all was Ready" : `revision "${to}"`;
  throw new InputError(`its history has no ${wanted}${known && `; --to takes ${known}`}`);
}

/** Only what came from the present fleet repository counts. */
async function deploymentsOn({ records }: Ports, cluster: string): Promise<Deployment[]> {
  const assignment = await readAssignment(records, cluster);
  const mirrorId = assignment && mirrorIdOf(assignment.artifact.mirror);
  const all = [...(await records.values(historiesOf(cluster))).values()].flat();
  return all.filter(({ fleet }) => mirrorIdOf(fleet.artifact.mirror) === mirrorId);
}

async function isPinned(ports: Ports, { cluster, unit }: OnCluster): Promise<boolean> {
  const all = await readInterventions(ports, cluster);
  return (unit === undefined ? all.pinned : all.units[unit]?.pinned) !== undefined;
}

/** Deploys a unit, or a whole cluster, as it was, and keeps it so until `unpin`. Answers the revision. */
export async function rollback(ports: Ports, given: OnCluster, to: string | undefined, who: By): Promise<string> {
  const [by, scope] = [actOf(ports, who), await resolveScope(ports, given)];
  const { cluster, unit } = scope;
  if (to === undefined && (await isPinned(ports, scope))) {
    throw new InputError(
      `${describeScope(scope)} is pinned already; give --to, or \`fairlead unpin ${argumentsOf(scope)}\``,
    );
  }
  const history = unit === undefined ? [] : ((await ports.records.get(historiesOf(cluster).ref(unit))) ?? []);
  const choice =
    unit === undefined
      ? { unit, to: chooseFleetVersion(await deploymentsOn(ports, cluster), to) }
      : { unit, to: chooseUnitVersion(history, to) };
  const { revision } = choice.to.artifact;
  await intervene(ports, scope, { type: "rollback", revision, ...by }, (before) =>
    choice.unit === undefined
      ? { ...before, pinned: { by, to: choice.to } }
      : withUnits(before, [choice.unit], { pinned: { by, to: choice.to } }),
  );
  return revision;
}

/**
 * Lets a unit, or a cluster, follow Git again.
 * @throws InputError if it is not pinned.
 */
export async function unpin(ports: Ports, given: OnCluster, by: By): Promise<void> {
  const [act, scope] = [actOf(ports, by), await resolveScope(ports, given)];
  if (!(await isPinned(ports, scope)))
    throw new InputError(`${describeScope(scope)} is not pinned; \`fairlead status\` lists what is`);
  await intervene(ports, scope, { type: "unpin", ...act }, (before) =>
    scope.unit === undefined
      ? { ...before, pinned: undefined }
      : withUnits(before, [scope.unit], { pinned: undefined }),
  );
}
