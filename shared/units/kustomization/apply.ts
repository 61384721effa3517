import pMap from "p-map";
import { appliedDigestOf, applyObjects, isUnmoved, normalise, OBJECT_CONCURRENCY } from "../../cluster/apply.ts";
import { digestOf } from "../../model/digest.ts";
import type { Kustomization } from "../../model/flux-object.ts";
import type { Entry } from "../../model/inventory.ts";
import type { IgnoreRule } from "../../model/kustomization.ts";
import { type Manifest, OWNER_NAME_LABEL, objectIdOf, refOf } from "../../model/manifest.ts";
import { mask } from "../../model/mask.ts";
import { declaredBy } from "../../model/stored-manifest.ts";
import type { Installation } from "../../render/controller-flags.ts";
import { lift } from "../../render/lift.ts";
import { type Prepared, prepareRendering } from "../../render/render-kustomization.ts";
import type { Inventory, InventorySummary } from "../../state/inventories.ts";
import { deferToDependencies } from "../changed-references.ts";
import { declareChildren, liftingChangeOf } from "../declare.ts";
import type { UnitRun } from "../driver.ts";
import type { Ledger } from "../ledger.ts";
import { loadContent } from "../locating/load-content.ts";
import { observeObjects } from "../observe.ts";
import { type Outcome, summarise } from "../outcome.ts";
import { looksAhead, noteInstallation } from "../tenancy/own-installation.ts";
import { admitChildren } from "../tenancy/tenant-lifting.ts";
import { isApplied } from "../unit-view.ts";
import { judgeKustomization } from "./health.ts";
import { noteSecrets, referencedNow, renderInputOf } from "./inputs.ts";
import { Recreations } from "./recreations.ts";

type Run = UnitRun<Kustomization>;

const MAX_WARNINGS = 20;

/** Whether the inventory stands for a finished apply, and all that it lifted is still declared. */
export function isIntact({ declarations }: Ledger, inventory: InventorySummary | undefined): boolean {
  const isDeclared = (id: string): boolean => {
    const declaration = declarations.get(id);
    return declaration ? !declaration.removed && !declaration.inherited : declarations.blocked(id) !== undefined;
  };
  return inventory?.hash !== undefined && inventory.children.every(isDeclared);
}

async function hasDrifted(run: Run, { entries }: Inventory): Promise<boolean> {
  const survey = run.survey(OWNER_NAME_LABEL, "metadata");
  const wanted = entries.filter(({ stale }) => !stale);
  return (await pMap(wanted, (entry) => isUnmoved(survey, entry), { concurrency: OBJECT_CONCURRENCY })).includes(false);
}

/** Old and new together, with the digest cleared of every object that is about to be written. */
function entriesBeforeApply(
  known: ReadonlyMap<string, Entry>,
  manifests: readonly Manifest[],
  ignore: readonly IgnoreRule[],
): { wanted: Entry[]; stale: Entry[] } {
  const ids = new Set<string>();
  const wanted = manifests.map((manifest) => {
    const ref = refOf(manifest);
    const entry = known.get(objectIdOf(ref));
    ids.add(objectIdOf(ref));
    return entry?.digest === appliedDigestOf(normalise(manifest), ignore) ? { ...entry, stale: undefined } : ref;
  });
  const stale = [...known].filter(([id]) => !ids.has(id)).map(([, entry]) => ({ ...entry, stale: true }));
  return { wanted, stale };
}

/** Applies the objects and lifts the rest. Answers what was refused. */
async function deploy(
  run: Run,
  before: Inventory,
  { manifests, leftOut, isInGit }: { manifests: Manifest[]; leftOut: string[] } & Pick<Prepared, "isInGit">,
  stamp: Pick<Inventory, "hash" | "inputs" | "referenced">,
  { beforeRecreating }: Recreations,
): Promise<string[]> {
  const { id, unit, ledger, declaration, located, assignment, ports } = run;
  const { objects, lifted, ...findings } = lift(manifests);
  const { children, warnings, refusals } = await admitChildren(run, lifted);
  run.note({ warnings: [...leftOut, ...findings.warnings, ...warnings].slice(0, MAX_WARNINGS) });

  const known = new Map(before.entries.map((entry) => [objectIdOf(entry), entry]));
  const { wanted, stale } = entriesBeforeApply(known, objects, unit.spec.ignore);
  const childIds = new Set(children.map((child) => child.id));
  const staleChildren = [...before.children, ...before.staleChildren].filter((child) => !childIds.has(child));
  const intent = { children: [...childIds], staleChildren, entries: [...wanted, ...stale] };
  if (before.hash !== stamp.hash) {
    await run.begin();
    await ledger.inventories.save(id, intent);
  }

  const survey = run.survey(OWNER_NAME_LABEL, "metadata");
  const { force, ignore } = unit.spec;
  const applied = run.rights.observing
    ? await observeObjects(run, objects, stale)
    : await applyObjects(
        { objects: run.objects, survey, clock: ports.clock, known, force, ignore, beforeRecreating },
        objects,
      );
  await declareChildren(ledger, children, {
    parent: id,
    secrets: run.secrets,
    isInGit,
    tenants: [...run.rights.accounts],
    change: liftingChangeOf(declaration, located.artifact, assignment),
    viaFleet: declaration.viaFleet && located.assigned,
    succeeds: stale.length + staleChildren.length > 0 ? [id] : undefined,
  });
  if (applied.written.length > 0) {
    run.noticeWritten(applied.entries.filter((entry) => entry.mark !== known.get(objectIdOf(entry))?.mark));
    const objects = mask(summarise(applied.written), run.secrets);
    ports.log.info("applied", { cluster: ledger.cluster, unit: id, revision: located.artifact.revision, objects });
  }

  const failures = [...findings.failures, ...refusals, ...applied.failures];
  // With pruning off, what is no longer rendered is just forgotten.
  const forget = failures.length === 0 && !unit.spec.prune && declaration.invalid === undefined;
  await ledger.inventories.save(id, {
    ...(failures.length === 0 && stamp),
    children: intent.children,
    staleChildren: forget ? [] : staleChildren,
    entries: [...applied.entries, ...(forget ? [] : stale)],
  });
  return failures;
}

/** Brings the cluster to the unit's target, doing no more than the differences call for. Then judges its health. */
export async function reconcileKustomization(given: Run): Promise<Outcome> {
  const { id, ledger, status, located, ports } = given;
  const inventory = await ledger.inventories.load(id);
  // An earlier run may have seen drift, and been unable to repair it.
  const mayHaveDrifted = given.sweep || !isApplied(status);
  const inPlace = isIntact(ledger, inventory) && !(mayHaveDrifted && (await hasDrifted(given, inventory)));
  const asDefinedBy = (own: Manifest | undefined): Run => {
    const unit = declaredBy(own);
    return unit?.kind === "Kustomization" ? { ...given, ...given.accessOf(id, unit), unit } : given;
  };
  if (inPlace && status?.target === located.target && isApplied(status)) {
    const run = asDefinedBy(status.own);
    if ((await referencedNow(run)) === inventory.referenced) return judgeKustomization(run, false);
  }

  const snapshot = await loadContent(given.subscriber, located.artifact);
  if ("state" in snapshot) return { kind: "waiting", absence: snapshot };
  let installation: Installation = { objects: [], flags: [] };
  const onInstallation = (found: Installation): void => {
    installation = found;
  };
  const input = { ...renderInputOf(given, snapshot), onInstallation };
  const { inputs, own, isInGit, ...prepared } = await prepareRendering(ports.builds, input);
  const referenced = digestOf(prepared.referenced);
  const run = asDefinedBy(own);
  run.note({ own });
  if (inPlace && inputs === inventory.inputs && referenced === inventory.referenced && !looksAhead(run, snapshot))
    return judgeKustomization(run, false);

  const manifests = await prepared.render();
  noteSecrets(run, manifests);
  const leftOut = await noteInstallation(run, snapshot, installation, manifests);
  const hash = digestOf([manifests, leftOut, run.unit.spec.ignore]);
  if (inPlace && hash === inventory.hash) {
    await ledger.inventories.save(id, { ...inventory, inputs, referenced });
    return judgeKustomization(run, false);
  }
  if (inventory.hash !== undefined && hash !== inventory.hash && referenced !== inventory.referenced)
    deferToDependencies(run);
  const recreations = new Recreations(run);
  const rendering = { manifests, leftOut, isInGit };
  const failures = await deploy(run, inventory, rendering, { hash, inputs, referenced }, recreations);
  const held = recreations.onlyHeld(failures);
  if (held !== undefined) return { kind: "held", message: held };
  if (failures.length === 0) return judgeKustomization(run, true);
  return {
    kind: "failed",
    message: summarise(failures.map((failure) => mask(failure, run.secrets))),
    reached: "rendered",
    permanent: false,
  };
}
