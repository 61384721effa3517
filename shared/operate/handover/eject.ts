// Leaves a cluster as Flux would have left it. Every step is safe to repeat, and none changes what a unit has deployed.

import { isHelmRelease } from "../../api/helm-release.ts";
import { isKustomization } from "../../api/kustomization.ts";
import { isManifest, type Manifest, refOf } from "../../api/manifest.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import { unless } from "../../cluster/connection/api.ts";
import { isSourceControllerRunning } from "../../cluster/objects/flux-controllers.ts";
import {
  FIELD_MANAGER,
  FLUX_HELM_MANAGER,
  FLUX_MANAGER,
  foldEntries,
  HELM_MANAGER,
} from "../../cluster/objects/managed-fields.ts";
import { type ClusterObjects, uidOf, writeEach } from "../../cluster/objects/objects.ts";
import { type JsonObject, objectAt, stringAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { chartIdOf } from "../../pass/sources/source-results.ts";
import { readyConditionOf, statusOf, withFurther } from "../../pass/status-objects/conditions.ts";
import { installDefinitions } from "../../pass/status-objects/definitions.ts";
import { generationOf, isSuspendedIn } from "../../pass/status-objects/marks.ts";
import { readFurther, shownOfUnit } from "../../pass/status-objects/unit-status.ts";
import { type Wanted, wantedOn } from "../../pass/status-objects/wanted.ts";
import { sourceIdOf } from "../../resolve/sources/source-spec.ts";
import type { Clock } from "../../system/clock.ts";
import type { Ejection, EjectionSite, Handed } from "./eject-plan.ts";
import { readFluxObjects, stripFinalizers } from "./flux-objects.ts";
import { writeMarks } from "./marks.ts";
import { chartGenerationOf, storageOf } from "./releases.ts";

const HELM_CHART = { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "HelmChart" };

async function createMissing(objects: ClusterObjects, manifests: readonly Manifest[]): Promise<void> {
  for (const manifest of manifests) {
    if (!(await objects.get(refOf(manifest)))) await unless([409], objects.create(manifest, { manager: "flux" }));
  }
}

async function writeStatus(objects: ClusterObjects, live: Manifest, value: JsonObject): Promise<void> {
  await objects.patch(refOf(live), [{ op: "add", path: "/status", value }], { subresource: "status" });
}

/** Deletes a HelmChart, and counts a suspended placeholder up so that `manager`'s next apply gives it this generation. */
async function resetChart(objects: ClusterObjects, chart: Wanted, generation: number, manager: string): Promise<void> {
  const { namespace, name } = unitRefOf(chart.id);
  const present = await objects.get({ ...HELM_CHART, namespace, name });
  if (isManifest(present)) {
    await stripFinalizers(objects, [present]);
    await objects.delete(refOf(present), uidOf(present) ?? "");
  }
  for (let count = 1; count < generation; count++) {
    const spec = { ...chart.spec, suspend: true, interval: `${count}m` };
    await objects.apply({ ...HELM_CHART, metadata: { namespace, name }, spec }, { manager });
  }
}

/** Each HelmChart that helm-controller makes itself, or whose generation is in the version of a release. */
async function resetCharts({ ledger, objects, assignment }: EjectionSite, { live }: Ejection): Promise<void> {
  const wanted = wantedOn({ ledger, assignment, liveOf: (id) => live.get(id), hasResults: () => true });
  for (const [id] of ledger.declarations.entries()) {
    const unit = ledger.unitOf(id);
    if (!isHelmRelease(unit)) continue;
    const made = chartIdOf(unit);
    const chart = wanted.get(made ?? sourceIdOf(unit));
    if (chart === undefined || unitRefOf(chart.id).kind !== HELM_CHART.kind) continue;
    const storage = storageOf(ledger, id, unit, objects);
    const generation = unit.spec.kubeConfig ? undefined : await chartGenerationOf(storage, chart.spec);
    if (made || generation) await resetChart(objects, chart, generation ?? 1, made ? FLUX_HELM_MANAGER : FLUX_MANAGER);
  }
}

/** What Fairlead has set on the object becomes the parent's, whose apply then removes what Git does not have. */
async function writeObject({ objects }: EjectionSite, handed: Handed, now: number): Promise<void> {
  const { manifest, manager } = handed;
  const ref = refOf(manifest);
  if (!(await objects.discovery.find(ref.apiVersion, ref.kind))) return;
  const exists = (await objects.get(ref)) !== undefined;
  if (exists) await writeMarks(objects, manifest, handed, now);
  const live = exists ? await objects.get(ref) : undefined;
  const operations = foldEntries(live ?? {}, manager, (entry) => stringAt(entry, "manager") === FIELD_MANAGER);
  if (operations.length > 0) await objects.patch(ref, operations);
  if (handed.isLeftAsItIs) return;
  await objects.apply(manifest, { manager });
  await writeMarks(objects, manifest, handed, now);
}

/** What is in the cluster has to do for a release elsewhere, and once the records say only what was observed. */
function historyOf({ ledger, objects }: EjectionSite, id: string, live: Manifest): Promise<JsonObject> | JsonObject {
  const present = objectAt(live, "status");
  const unit = ledger.unitOf(id);
  if (!isHelmRelease(unit)) return {};
  if (unit.spec.kubeConfig || (ledger.statuses.get(id)?.observation && present.history)) return present;
  // A release that is rolled back was made from an earlier spec than its object has.
  return readFurther(ledger, id, { ...live, spec: ledger.inForce(id)?.manifest?.spec }, objects);
}

async function writeUnitStatus(site: EjectionSite, { id, manifest }: Handed, now: number): Promise<void> {
  const { ledger, objects } = site;
  const [declaration, live] = [ledger.declarations.get(id), await objects.get(refOf(manifest))];
  if (declaration === undefined || !isManifest(live)) return;
  // What an earlier run or Flux has written says more than records of what was only observed since.
  const isOnlyObserved = declaration.removed || ledger.statuses.get(id)?.observation;
  if (isOnlyObserved && readyConditionOf(live).observedGeneration === generationOf(live)) return;
  const history = await historyOf(site, id, live);
  const status = withFurther(statusOf(await shownOfUnit(ledger, id, declaration), live, now), history);
  // Flux looks for changed post-renderers only in a generation that it has not observed.
  const isBehind = history.history && history.lastAttemptedGeneration !== generationOf(live) && !isSuspendedIn(live);
  await writeStatus(objects, live, isBehind ? { ...status, observedGeneration: -1 } : status);
}

/** Gives the fields of every applied object to Flux's managers, and takes our labels off each release. */
async function handOverFields({ ledger, objects }: EjectionSite): Promise<void> {
  for (const [id] of ledger.declarations.entries()) {
    const unit = ledger.unitOf(id);
    if ((!isKustomization(unit) && !isHelmRelease(unit)) || unit.spec.kubeConfig) continue;
    const [from, to] = isHelmRelease(unit) ? [HELM_MANAGER, FLUX_HELM_MANAGER] : [FIELD_MANAGER, FLUX_MANAGER];
    const { entries } = await ledger.inventories.load(id);
    await objects.handOverFields(entries, { from, to });
    if (!isHelmRelease(unit)) continue;
    const storage = storageOf(ledger, id, unit, objects);
    for (const revision of await storage.history()) await storage.unlabel(revision, "fairlead.dev/");
  }
}

/** Call it only while Flux is stopped, and the cluster's records are left as they are. */
export async function handBack(site: EjectionSite, ejection: Ejection, clock: Clock): Promise<void> {
  const { objects } = site;
  const { handed, secrets } = ejection;
  await installDefinitions(objects, clock);
  const namespaces = new Set(
    [...handed.map(({ manifest }) => manifest), ...secrets].map((one) => refOf(one).namespace),
  );
  await createMissing(objects, [
    ...[...namespaces].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    ...secrets,
  ]);
  await resetCharts(site, ejection);
  await writeEach(handed, (one) => writeObject(site, one, clock.now()));
  const units = handed.filter(({ id, isLeftAsItIs }) => KINDS.ofId(id) && !isLeftAsItIs);
  await writeEach(units, (one) => writeUnitStatus(site, one, clock.now()));
  // A source-controller that has kept its files would offer the revision from before the adoption.
  const stale = (await readFluxObjects(objects)).filter((one) => "artifact" in objectAt(one, "status"));
  if (!(await isSourceControllerRunning(objects))) await writeEach(stale, (one) => writeStatus(objects, one, {}));
  await handOverFields(site);
}
