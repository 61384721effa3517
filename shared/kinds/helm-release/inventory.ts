import { RELEASE_NAME_LABEL } from "../../api/helm-release.ts";
import { describeObject, inNamespace, type Manifest, type ObjectRef, objectIdOf, refOf } from "../../api/manifest.ts";
import { isAsApplied } from "../../cluster/changes/entries.ts";
import { ignoredPathsOf, withIgnoredFields } from "../../cluster/changes/ignored-fields.ts";
import { deletesItself } from "../../cluster/changes/jobs.ts";
import { hasSameContent, markOf, normalise } from "../../cluster/objects/content.ts";
import { appliedBy, HELM_MANAGER } from "../../cluster/objects/managed-fields.ts";
import { uidOf, writeEach } from "../../cluster/objects/objects.ts";
import { isBlockedByOldVersion } from "../../cluster/objects/version-moves.ts";
import { digestOf } from "../../formats/digest.ts";
import { type JsonObject, stringAt } from "../../formats/json.ts";
import { staleAmong } from "../../store/records/inventories.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import { firstFew, keptElsewhere } from "../common/outcome.ts";
import { appliedObjectsOf, liftedObjectsOf } from "./helm/release-objects.ts";
import { parseRendered } from "./helm/rendered.ts";
import type { StoredRelease } from "./helm/storage.ts";
import type { Release } from "./release.ts";

/** A release that woke itself might never rest, since each upgrade could change the values of the next. */
function wakeReaders({ run }: Release, written: readonly ObjectRef[]): void {
  const { namespace, spec } = run.unit;
  const isOwnInput = (ref: ObjectRef): boolean =>
    ref.namespace === namespace && spec.valuesFrom.some(({ kind, name }) => kind === ref.kind && name === ref.name);
  run.note({ written: written.filter((ref) => !isOwnInput(ref)) });
}

/**
 * Brings the inventory up to the latest revision, and lifts what a deployed one holds. The objects of earlier revisions
 * stay as stale entries, since Helm forgets those that only a failed revision had. Answers what could not be lifted.
 */
export async function trackRelease(release: Release, latest: StoredRelease): Promise<string[]> {
  const { run } = release;
  const { objects, unit } = run;
  const before = await run.inventory.load();
  const hash = digestOf([release.ref, latest.revision, latest.startedAt, latest.status, unit.spec.driftDetection]);
  if (before.hash === hash && run.inventory.isIntact()) return [];

  const manifests = await appliedObjectsOf(latest, release.ref, objects);
  const wanted = manifests.map(
    (object): Entry => ({ ...refOf(object), unfinished: deletesItself(object) || undefined }),
  );
  const hooks = latest.hooks.flatMap(({ manifest }) => parseRendered(manifest));
  wakeReaders(release, [...wanted, ...hooks.map((hook) => refOf(inNamespace(hook, latest.namespace)))]);
  if (latest.status !== "deployed") {
    await run.inventory.save({ ...before, hash, entries: [...wanted, ...staleAmong(before.entries, wanted)] });
    return [];
  }

  const lifted = liftedObjectsOf(latest);
  await run.concealment.addUnaccounted(lifted);
  const { failures, warnings } = await run.write({ manifests: lifted, entries: wanted, digests: { hash } });
  if (failures.length === 0) release.note({ leftOut: warnings });
  return failures;
}

/** Helm's own name, so that its next upgrade can still remove a field that was repaired. */
const AS_HELM = { manager: HELM_MANAGER, lenient: true };

function optsOut(object: JsonObject): boolean {
  return ["labels", "annotations"].some(
    (place) => stringAt(object, "metadata", place, "helm.toolkit.fluxcd.io/driftDetection") === "disabled",
  );
}

interface DriftReport {
  readonly warnings: string[];
  readonly failures: string[];
  readonly repaired: string[];
  readonly leaves: { keeper: string; object: string }[];
}

/** Compares one object with what Helm stored, and repairs it if the mode says so. No new revision is made. */
async function checkDrift(release: Release, entry: Entry, stored: Manifest, report: DriftReport): Promise<Entry> {
  const { objects, unit, ask } = release.run;
  const { mode, ignore } = unit.spec.driftDetection;
  const name = describeObject(entry);
  const accepting = (live?: JsonObject): Entry => ({ ...entry, uid: live && uidOf(live), mark: live && markOf(live) });
  const paths = ignoredPathsOf(ignore, stored);
  if (optsOut(stored) || paths.includes("")) return { ...accepting(), unwatched: true };
  const live = await objects.get(refOf(stored));
  if (live === undefined && deletesItself(stored)) return { ...accepting(), unwatched: true };
  // A mark by hand can be taken off again, so the object is still looked at.
  if (live && optsOut(live)) return accepting();
  const wanted = withIgnoredFields(normalise(stored), live ?? {}, live ? paths : [], appliedBy(HELM_MANAGER));
  const unlessBlocked = (error: unknown): JsonObject => {
    // Only a real apply clears that away.
    if (mode !== "enabled" || !isBlockedByOldVersion(error)) throw error;
    return {};
  };
  if (live && hasSameContent(await objects.apply(wanted, { ...AS_HELM, dryRun: true }).catch(unlessBlocked), live))
    return accepting(live);

  // A repair would be undone by the object's keeper, if that is another unit.
  const keeper = live && (await ask.keeperOf(entry, live));
  if (keeper) report.leaves.push({ keeper, object: name });
  if (mode !== "enabled")
    report.warnings.push(keeper ? `${name}: ${keptElsewhere(keeper)}` : `${name} has drifted from the release`);
  else if (keeper) report.failures.push(`${name}: ${keptElsewhere(keeper)}`);
  else if (!(await ask.isSuspended())) {
    const repaired = await objects.apply(wanted, AS_HELM);
    report.repaired.push(name);
    wakeReaders(release, [entry]);
    return accepting(repaired);
  }
  return accepting();
}

/** Looks closer only at the objects whose metadata moved since they last matched the revision. */
export async function watchDrift(release: Release, revision: number): Promise<DriftReport> {
  const { run } = release;
  const { objects, unit, ports, note } = run;
  const report: DriftReport = { warnings: [], failures: [], repaired: [], leaves: [] };
  note({ leaves: [] });
  if (unit.spec.driftDetection.mode === "disabled") return report;
  const inventory = await run.inventory.load();
  const owned = release.run.listCache(RELEASE_NAME_LABEL, "metadata");
  const readStored = async (): Promise<Map<string, Manifest>> => {
    const found = await release.storage.read(revision);
    const manifests = found?.status === "deployed" ? await appliedObjectsOf(found, release.ref, objects) : [];
    return new Map(manifests.map((manifest) => [objectIdOf(refOf(manifest)), manifest]));
  };
  let stored: ReturnType<typeof readStored> | undefined;

  const check = async (entry: Entry): Promise<Entry> => {
    if (entry.stale || entry.unwatched || (await isAsApplied(owned, entry))) return entry;
    stored ??= readStored();
    const manifest = (await stored).get(objectIdOf(entry));
    if (manifest === undefined) return { ...entry, uid: undefined, mark: undefined };
    try {
      return await checkDrift(release, entry, manifest, report);
    } catch (error) {
      const fault = await objects.faultOf(error);
      report.failures.push(`the drift of ${describeObject(entry)} was not repaired: ${fault}`);
      return entry;
    }
  };
  const entries = await writeEach(inventory.entries, check);
  note({ leaves: report.leaves });
  if (stored) await run.inventory.save({ ...inventory, entries });
  if (report.repaired.length > 0) ports.log.info("applied", { objects: firstFew(report.repaired) });
  return report;
}
