import { mirrorIdOf } from "../model/mirror.ts";
import { describeUnit, unitRefOf } from "../model/unit-id.ts";
import { DeploySteps, type Hold, type Step, waitFor } from "./deploy-steps.ts";
import { dependenciesOf, healthOfUnit, isApplied, isCurrent, type UnitView } from "./unit-view.ts";

/** From this many on, a unit's failure is no longer expected to pass, and holds up no other unit's pruning. */
const MAX_SETBACKS = 5;

function wantsPrune(view: UnitView, now: number): boolean {
  const { declaration, status } = view;
  const due = status?.pruning?.state === "Held" ? !view.prunedSinceWake : (status?.pruning?.nextAt ?? 0) <= now;
  return (
    due && (declaration.removed === true || (status?.pruning !== undefined && isCurrent(view) && isApplied(status)))
  );
}

function isBroken(view: UnitView): boolean {
  return view.declaration.invalid !== undefined || (isCurrent(view) && view.status?.reached === "attempted");
}

/** Whether what left one unit may be meant for a successor, which came in the same commit and has never rendered. */
function mayHaveMoved(from: UnitView, { id, declaration, status }: UnitView): boolean {
  if (!declaration.succeeds?.includes(from.id) || declaration.removed) return false;
  if (unitRefOf(id).kind !== "Kustomization" || status?.reached === "rendered") return false;
  // A child that is to go itself takes nothing over.
  return declaration.parent !== from.id || (!from.declaration.removed && from.children.includes(id));
}

/** A unit whose failure may pass, such as one of the bucket, and has cost a Kustomization its turn to render. */
function aboutToRetry(turns: readonly { view: UnitView; step: Step }[]): UnitView | undefined {
  const failing = turns.filter(({ view: { status, declaration }, step }) => {
    const setbacks = status?.setbacks ?? MAX_SETBACKS;
    return setbacks < MAX_SETBACKS && step.do !== "hold" && !declaration.removed;
  });
  if (failing.length === 0) return undefined;
  const kustomizations = turns.filter(({ view }) => view.unit?.kind === "Kustomization");
  const unrendered = new Set(
    kustomizations.flatMap(({ view, step }) => {
      if (step.do === "hold") return step.state === "Waiting" ? dependenciesOf(view.unit) : [];
      return view.status?.reached === "attempted" ? view.id : [];
    }),
  );
  return failing.find(({ view }) => unrendered.has(view.id))?.view;
}

/** Kustomizations that have yet to render because a snapshot cannot be had, by its mirror's id. */
function awaitingSnapshots(turns: readonly { view: UnitView; step: Step }[]): Map<string | undefined, UnitView> {
  const waiting = turns.filter(({ view: { unit, status, declaration }, step }) => {
    const isDeploying = unit?.kind === "Kustomization" && step.do !== "hold" && !declaration.removed;
    return isDeploying && status?.state === "Waiting" && status.dueTo?.mirror !== undefined;
  });
  return new Map(waiting.map(({ view }) => [view.status?.dueTo?.mirror, view]));
}

function mirrorOf({ status }: UnitView): string | undefined {
  return status?.artifact && "mirror" in status.artifact ? mirrorIdOf(status.artifact.mirror) : undefined;
}

type Predecessors = (view: UnitView) => readonly UnitView[];

/** For each unit, those being removed that must be gone before it: its children, and those that depend on it. */
function predecessorsAmong(views: ReadonlyMap<string, UnitView>): Predecessors {
  const leaving = [...views.values()].filter(({ declaration }) => declaration.removed);
  const links = leaving.flatMap((view) => {
    const dependencies = dependenciesOf(view.unit).filter((id) => views.get(id)?.declaration.removed);
    return [view.declaration.parent, ...dependencies].map((to) => ({ view, to }));
  });
  const byTarget = Map.groupBy(links, ({ to }) => to);
  return ({ id }) => byTarget.get(id)?.map(({ view }) => view) ?? [];
}

/** Leaves first. A link that closes a cycle is passed over, or nothing in the cycle would ever go. */
function awaitRemoval(view: UnitView, predecessorsOf: Predecessors): Hold | undefined {
  const reachedFrom = (start: UnitView): Set<UnitView> => {
    const reached = new Set([start]);
    for (const at of reached) for (const next of predecessorsOf(at)) reached.add(next);
    return reached;
  };
  const first = predecessorsOf(view).find(
    (other) => other.declaration.parent === view.id || !reachedFrom(other).has(view),
  );
  if (first === undefined) return undefined;
  const stuck = [...reachedFrom(first)].some(
    ({ status, suspension }) => suspension || ["Failed", "Held"].includes(status?.pruning?.state ?? ""),
  );
  return waitFor(`waiting for ${describeUnit(first.id)} to be removed`, !stuck, first.id);
}

/** A removed MachineGroup may have been renamed, so its Machines stay until its Cluster's other groups are ready. */
function awaitOtherGroups({ unit }: UnitView, all: readonly UnitView[]): Hold | undefined {
  if (unit?.kind !== "MachineGroup" || unit.spec.suspend || unit.spec.replicas === 0) return undefined;
  const mayTakeOver = ({ id, declaration, unit: other }: UnitView): boolean => {
    const { kind, namespace } = unitRefOf(id);
    if (kind !== unit.kind || namespace !== unit.namespace || declaration.removed) return false;
    return other?.kind !== "MachineGroup" || other.spec.clusterName === unit.spec.clusterName;
  };
  const unready = all.filter(mayTakeOver).find((other) => healthOfUnit(other.id, other).state !== "Ready");
  if (unready === undefined) return undefined;
  const soon = healthOfUnit(unready.id, unready).state === "Progressing";
  return waitFor(
    `keeping its Machines until ${describeUnit(unready.id)}, which may take over, is ready`,
    soon,
    unready.id,
  );
}

/** The next step of every unit of a cluster. Pruning comes only after the other units have had their turn. */
export function nextSteps(views: ReadonlyMap<string, UnitView>, now: number): Map<string, Step> {
  const steps = new DeploySteps(views, now);
  const all = [...views.values()];
  const deploying = all.map((view) => ({ view, step: steps.stepOf(view) }));
  const predecessorsOf = predecessorsAmong(views);
  const successors = all.filter(({ declaration, status }) => declaration.succeeds?.length && !status?.artifact);
  // An object that left one unit may be on its way to another, and survives the move only if that one goes first.
  const moving =
    all.find((view) => view.unit?.kind === "Kustomization" && steps.isAboutToChange(view)) ?? aboutToRetry(deploying);
  const stalled = awaitingSnapshots(deploying);

  function pruneStep(view: UnitView): Step {
    if (moving) return waitFor(`waiting to prune until ${describeUnit(moving.id)} has had its turn`, true, moving.id);
    // It may also be on its way to a unit that a broken parent has not been able to declare.
    const broken = view.declaration.removed ? undefined : [view, ...steps.ancestorsOf(view.id)].find(isBroken);
    if (broken) return waitFor(`waiting to prune until ${describeUnit(broken.id)} is fixed`, false, broken.id);
    const successor = successors.find((other) => mayHaveMoved(view, other)) ?? stalled.get(mirrorOf(view));
    if (successor) {
      return waitFor(
        `waiting to prune until ${describeUnit(successor.id)}, which may take over, has rendered`,
        false,
        successor.id,
      );
    }
    return awaitRemoval(view, predecessorsOf) ?? awaitOtherGroups(view, all) ?? { do: "prune" };
  }

  return new Map(
    deploying.map(({ view, step }) => [
      view.id,
      step.do === "nothing" && wantsPrune(view, now) ? pruneStep(view) : step,
    ]),
  );
}
