import { KUSTOMIZATION } from "../../api/kustomization.ts";
import type { Manifest } from "../../api/manifest.ts";
import { declaredAs } from "../../api/schema.ts";
import { PATH_SOURCE_ID } from "../../api/unit-id.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import type { Installation } from "../../render/flux/controller-flags.ts";
import { installationWarningsOf } from "../../render/flux/installation.ts";
import { lift, liftPathSource } from "../../render/flux/lift.ts";
import type { Suspension } from "../../render/flux/own-definition.ts";
import { prepareRendering } from "../../render/render-kustomization.ts";
import { mentionsFlags } from "../../resolve/flags-below.ts";
import { isApplied } from "../../store/records/unit-report.ts";
import { deferToDependencies } from "../common/changed-references.ts";
import { failedWith, type Outcome } from "../common/outcome.ts";
import { stoppable } from "../common/stoppable.ts";
import { followJobs } from "../common/unfinished-jobs.ts";
import { judgeKustomization } from "./health.ts";
import { noteSecrets, referencedNow, renderInputOf } from "./inputs.ts";
import type { Run } from "./state.ts";

/** Whether the root's flags may depend on files that its own build does not read. */
function looksAhead({ declaration, fluxFlags }: Run, snapshot: Snapshot): boolean {
  return declaration.parent === undefined && (fluxFlags.areSet() || mentionsFlags(snapshot));
}

/** Call it before the unit lifts anything, so that the flags cover that too. Answers warnings. */
async function noteInstallation(
  run: Run,
  snapshot: Snapshot,
  { objects, flags: own }: Installation,
  manifests: Manifest[],
): Promise<string[]> {
  const below = own.length === 0 && looksAhead(run, snapshot);
  const flags = below ? await run.fluxFlags.below(manifests, snapshot) : own;
  return [...installationWarningsOf(objects), ...(await run.fluxFlags.set(flags))];
}

/**
 * Ends the run of a root that its own revision suspends. Only its source is declared, since suspending or resuming that
 * concerns every unit that uses it. The revision that resumes the root is applied in full, whatever it renders.
 */
async function suspendRoot(run: Run, { message, source }: Suspension): Promise<Outcome> {
  const inventory = await run.inventory.load();
  const children = [...new Set([...inventory.children, ...(source ? [PATH_SOURCE_ID] : [])])];
  await run.inventory.save({ ...inventory, children, hash: undefined, inputs: undefined });
  await run.declare(source ? [liftPathSource(source, run.kinds)] : []);
  return { for: "resume", message };
}

/** Brings the cluster to the unit's target, doing no more than the differences call for. Then judges its health. */
export async function reconcileKustomization(given: Run): Promise<Outcome> {
  const { status, located, ports } = given;
  // First, so that a Job which has completed and deleted itself is not taken for drift.
  const jobs = await followJobs(given);

  const inventory = await given.inventory.load();
  // An earlier run may have seen drift, and been unable to repair it.
  const mayHaveDrifted = given.checksDrift || !isApplied(status) || status?.state === "Failed";
  let inPlace: Promise<boolean> | undefined;
  // Asked last, so that a change is never kept waiting by a look at the objects that it is to mend.
  const needsNoApply = async (): Promise<boolean> => {
    if (!given.inventory.isIntact()) return false;
    inPlace ??= mayHaveDrifted ? given.isInPlace() : Promise.resolve(true);
    return inPlace;
  };
  const asDefinedBy = (own: Manifest | undefined): Run => {
    const unit = declaredAs(KUSTOMIZATION, own);
    return unit ? given.redefinedAs(unit) : given;
  };
  if (status?.target === located.target && isApplied(status) && (await needsNoApply())) {
    const run = asDefinedBy(given.state.own);
    if ((await referencedNow(run)) === inventory.referenced) return judgeKustomization(run, false, jobs);
  }

  const snapshot = await given.files.load(located.artifact);
  if ("for" in snapshot) return snapshot;
  const preparation = await stoppable((stop) => prepareRendering(ports.builds, renderInputOf(given, snapshot, stop)));
  if ("for" in preparation) return preparation;
  const { inputs, own, suspension, isInGit, ...prepared } = preparation;
  const referenced = digestOf(prepared.referenced);
  const run = asDefinedBy(own);
  run.keep({ own });
  if (suspension) return suspendRoot(run, suspension);
  const isUnchanged = inputs === inventory.inputs && referenced === inventory.referenced && !looksAhead(run, snapshot);
  if (isUnchanged && (await needsNoApply())) return judgeKustomization(run, false, jobs);

  const { manifests, installation } = await prepared.render();
  noteSecrets(run, manifests);
  const leftOut = await noteInstallation(run, snapshot, installation, manifests);
  const hash = digestOf([manifests, leftOut, run.unit.spec.ignore]);
  // The message of an invalid child names its line, which may have moved.
  const citesLines = (): boolean => lift(manifests, run.kinds).lifted.some((child) => "invalid" in child);
  if (hash === inventory.hash && !citesLines() && (await needsNoApply())) {
    await run.inventory.save({ ...inventory, inputs, referenced });
    return judgeKustomization(run, false, jobs);
  }
  const readsChange = inventory.hash !== undefined && hash !== inventory.hash && referenced !== inventory.referenced;
  const deferred = readsChange ? deferToDependencies(run) : undefined;
  if (deferred) return deferred;
  const { force, ignore } = run.unit.spec;
  const written = await run.write({ manifests, force, ignore, isInGit, digests: { hash, inputs, referenced } });
  run.note({ warnings: [...leftOut, ...written.warnings] });
  if (written.waiting) return written.waiting;
  return written.failures.length > 0 ? failedWith(written.failures) : judgeKustomization(run, true, jobs);
}
