import pMap from "p-map";
import { type HelmRelease, isHelmRelease, releaseOf } from "../../api/helm-release.ts";
import { isKustomization } from "../../api/kustomization.ts";
import { dataOf, describeObject, isManifest, type Manifest, objectIdOf, refOf } from "../../api/manifest.ts";
import { describeUnit, unitRefOf } from "../../api/unit-id.ts";
import { changeSetOf, failuresOf, type ObjectChange } from "../../cluster/changes/change-set.ts";
import { contentOf } from "../../cluster/objects/content.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { caveat } from "../../diagnostics/diagnostic.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { digestOf } from "../../formats/digest.ts";
import { type JsonObject, objectAt } from "../../formats/json.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { describeChart } from "../../kinds/helm-release/chart.ts";
import { counterpartsOf } from "../../kinds/helm-release/generated/versions.ts";
import { isKeptByHelm, renderedOf } from "../../kinds/helm-release/helm/release-objects.ts";
import { isHook } from "../../kinds/helm-release/helm/rendered.ts";
import { HelmError } from "../../kinds/helm-release/helm/run-helm.ts";
import { ReleaseStorage } from "../../kinds/helm-release/helm/storage.ts";
import { isReleaseRendering } from "../../kinds/helm-release/render.ts";
import { KINDS } from "../../kinds/registry.ts";
import { lift } from "../../render/flux/lift.ts";
import { clearTextsOf } from "../../render/secret-texts.ts";
import { isEncrypted, isPlaceholder } from "../../render/sops/objects.ts";
import type { Rendering } from "../../resolve/renderer.ts";
import type { Assigned } from "../../resolve/sources/assigned.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import { assignments, lastGoodObjects } from "../../store/records/fleet.ts";
import type { Records } from "../../store/table/records.ts";
import { remembered } from "../../system/cache.ts";
import { readCommit } from "../render/checkout.ts";
import { appliesItself } from "../render/render-tree.ts";
import { compareTrees } from "./compare.ts";
import type { Baseline } from "./diff-fleet.ts";
import { type ClusterInputs, type RenderedTree, renderForDiff, secrecyOf } from "./fake-secrets.ts";
import { deployedWithoutGenerated, objectsWithoutGenerated, withoutGenerated } from "./generated.ts";
import { isOwn, type LiveCluster, mayHaveReadSecrets, readLiveCluster, renderOn, secrecyOn } from "./live-cluster.ts";
import type { Concern } from "./risk.ts";
import { keyOf, type Remark, type TreeUnit, type UnitTree } from "./unit-tree.ts";

/** A unit's objects as the cluster has them and as it would. */
interface Versions {
  readonly before: Map<string, Manifest>;
  readonly after: Map<string, Manifest>;
  readonly warnings: Remark[];
  readonly refusals: Remark[];
  /** Set once its objects go through a dry run. */
  answers?: Map<string, Concern>;
  /** Of the release that is deployed. */
  deployed?: Rendering;
}

const NOT_KEPT = "generated values show as changes, since Helm failed to render the chart with the deployed ones";

function isUnreadable(object: Manifest): boolean {
  return isEncrypted(object) || Object.values(dataOf(object)).some(isPlaceholder);
}

/** Before and after, each begins as the rendered object, which shows as no change. */
function addChange({ before, after, warnings, refusals, answers }: Versions, change: ObjectChange): void {
  const show = (objects: Map<string, Manifest>, object: JsonObject): void => {
    const content = contentOf(object);
    if (isManifest(content)) objects.set(objectIdOf(change.ref), content);
  };
  const mayQuoteSecrets = change.ref.kind === "Secret";
  const answer = (message: string): Remark => ({ code: "Failed", message, mayQuoteSecrets });
  refusals.push(...failuresOf([change]).map(answer));
  if (change.action === "fail" || change.action === "recreate") {
    const type = change.action === "fail" ? "refused" : "recreated";
    answers?.set(objectIdOf(change.ref), { type, message: change.reason ?? "", mayQuoteSecrets });
  }
  if (change.action === "create") before.delete(objectIdOf(change.ref));
  if (change.action === "delete" || (change.action === "keep" && change.reason === "protected")) {
    const metadata = { ...objectAt(change.live, "metadata"), uid: undefined, creationTimestamp: undefined };
    show(before, { ...change.live, metadata });
  }
  if (change.action === "update" || change.action === "recreate") {
    show(before, change.live);
    show(after, change.after);
    const next = change.action === "recreate" ? "force would recreate it" : "its CRD has to change first";
    if (change.reason) warnings.push(answer(`${describeObject(change.ref)}: ${change.reason}; ${next}`));
  }
}

/** Adds the change set that observing would list. Defaults and the fields of other managers are no difference. */
async function addApplied(cluster: LiveCluster, id: string, unit: TreeUnit | undefined, to: Versions): Promise<void> {
  const known = new Map((await cluster.inventories.load(id)).entries.map((entry) => [objectIdOf(entry), entry]));
  const manifests: Manifest[] = [];
  for (const [key, object] of unit?.objects ?? []) {
    if (KINDS.isLifted(object)) continue;
    to.before.set(key, object);
    to.after.set(key, object);
    if (!isUnreadable(object)) {
      manifests.push(object);
      continue;
    }
    known.delete(key);
    const ref = refOf(object);
    if (await cluster.owned.get(ref)) to.warnings.push(caveat(`${describeObject(ref)} is encrypted, and not compared`));
    else to.before.delete(key);
  }
  const { force = false, ignore = [] } = isKustomization(unit?.declared) ? unit.declared.spec : {};
  const ref = unitRefOf(id);
  // Whether the unit prunes, and what moves to another, is found when the trees are compared.
  const owner = appliesItself(ref) ? { ...ref, group: KINDS.get(ref.kind)?.group } : undefined;
  to.answers = new Map();
  for (const change of await changeSetOf({ ...cluster, known, force, ignore }, manifests, owner)) addChange(to, change);
}

/** Compares with what Helm stored, as an upgrade does. `crds/` is no part of that. */
async function addRelease(
  objects: ClusterObjects,
  deployed: HelmRelease,
  unit: TreeUnit | undefined,
  to: Versions,
): Promise<void> {
  const storage = new ReleaseStorage(objects, releaseOf(deployed));
  const revision = (await storage.history()).findLast(({ status }) => status === "deployed");
  const latest = revision && (await storage.read(revision.revision));
  const previous = (latest ? renderedOf(latest) : []).filter((object) => !KINDS.isLifted(object));
  for (const object of previous) to.before.set(keyOf(object, releaseOf(deployed).namespace), object);
  const keeps = (object: Manifest): boolean => isHook(object) || isKeptByHelm(object);
  if (latest) to.deployed = { objects: previous, chart: describeChart(latest.chart), keeps };
  const release = unit?.rendering;
  if (!isReleaseRendering(release)) return;

  const unlessFailed = (error: unknown): undefined => {
    if (!(error instanceof HelmError)) throw error;
    to.warnings.push(caveat(NOT_KEPT));
  };
  const { objects: rendered, crds } = release;
  const fixed = await objectsWithoutGenerated(release);
  const upgraded = latest && (await release.upgrade(objects.api, latest).catch(unlessFailed));
  const manifests = counterpartsOf(rendered, upgraded ?? rendered);
  for (const [index, object] of rendered.entries()) {
    const [shown = object, kept = object] = [fixed[index], manifests[index]];
    const isCrd = object.kind === "CustomResourceDefinition" && crds.has(object.metadata.name);
    if (KINDS.isLifted(object) || (isCrd && (await objects.get(refOf(object))))) continue;
    const [key, oldKey] = [keyOf(shown, release.namespace), keyOf(kept, release.namespace)];
    const old = to.before.get(oldKey);
    to.before.delete(oldKey);
    if (old) to.before.set(key, deployedWithoutGenerated(old, { rendered: object, shown, kept }));
    to.after.set(key, shown);
  }
}

/** As they would be stored. One that is stored sealed is taken to be unchanged, with a warning. */
function addLifted({ declarations }: LiveCluster, unit: TreeUnit, to: Versions): void {
  for (const lifted of lift([...unit.objects.values()].filter(KINDS.isLifted), KINDS).lifted) {
    if (isOwn(lifted.id)) continue;
    const isSealed = declarations.get(lifted.id)?.sealed !== undefined;
    if (isSealed) to.warnings.push(caveat(`${describeUnit(lifted.id)} holds secret text, and is not compared`));
    const manifest = "manifest" in lifted && !isSealed ? lifted.manifest : to.before.get(lifted.id);
    if (manifest) to.after.set(lifted.id, manifest);
  }
}

/** Why a unit's objects are not to be looked for in this cluster. */
function whyNotCompared({ declarations }: LiveCluster, tree: UnitTree, id: string): string | undefined {
  // Without the deployed spec, neither the release nor the secret texts in its objects can be found.
  if (declarations.get(id)?.sealed !== undefined) return "not compared, since its spec holds secret text";
  const isRemote = lineageOf(id, (at) => tree.get(at)?.parent).some((one) => tree.get(one)?.declared?.spec.kubeConfig);
  return isRemote ? "not compared, since kubeConfig sends it to another cluster" : undefined;
}

/** As with `--no-charts`. That it has no objects is not their deletion. */
function lacksChart(unit: TreeUnit | undefined): boolean {
  return isHelmRelease(unit?.declared) && unit.rendering === undefined;
}

/** The warnings and faults that a unit has in the cluster's assigned commit, and that the change so does not cause. */
function remarksBefore(assigned: UnitTree | undefined, id: string): Pick<TreeUnit, "warnings" | "faults" | "refusals"> {
  const unit = assigned?.get(id);
  return { warnings: unit?.warnings ?? [], faults: unit?.faults, refusals: [] };
}

/** The cluster as it is, and as the rendered tree would leave it. What cannot be compared stays as it is. */
async function treesOf(cluster: LiveCluster, tree: UnitTree, assigned?: UnitTree): Promise<[UnitTree, UnitTree]> {
  const [before, after] = [new Map(cluster.declared), new Map(tree)];
  for (const [id, { objects }] of before) {
    const unit = tree.get(id);
    if (unit && lacksChart(unit) && !unit.error) after.set(id, { ...unit, objects });
  }
  const compare = async (id: string): Promise<void> => {
    const [old, unit] = [cluster.declared.get(id), tree.get(id)];
    const [nearest] = lineageOf(id, (at) => cluster.declared.get(at)?.parent).flatMap((one) => tree.get(one) ?? []);
    if (nearest?.error || lacksChart(nearest)) return;

    const to: Versions = { before: new Map(old?.objects), after: new Map(), warnings: [], refusals: [] };
    const { declared, parent, allowsDeletion } = old ?? unit ?? {};
    const deployed = declared ?? unit?.declared;
    const reason = whyNotCompared(cluster, unit ? tree : cluster.declared, id);
    if (!reason && isHelmRelease(deployed)) await addRelease(cluster.objects, deployed, unit, to);
    else if (!reason) await addApplied(cluster, id, unit, to);
    const known = { allowsDeletion, ...remarksBefore(assigned, id) };
    before.set(id, { declared, parent, objects: to.before, rendering: to.deployed, ...known });
    if (unit === undefined) return;

    addLifted(cluster, unit, to);
    // The server's answers quote the deployed values too.
    const hasSecrets = unit.fake !== undefined || mayHaveReadSecrets(cluster, id);
    const judge = <T extends Remark | Concern>(remark: T): T =>
      hasSecrets ? { ...remark, mayQuoteSecrets: true } : remark;
    const warnings = [...unit.warnings, ...(reason ? [caveat(reason)] : []), ...to.warnings.map(judge)];
    const refusals = [...unit.refusals, ...to.refusals.map(judge)];
    const fake = unit.fake && { ...unit.fake, ...(!isReleaseRendering(unit.rendering) && { real: unit.objects }) };
    const answers = to.answers && new Map([...to.answers].map(([key, answer]) => [key, judge(answer)]));
    after.set(id, { ...unit, objects: to.after, warnings, refusals, answers, fake });
  };
  const noteFault = async (id: string, fault: unknown): Promise<void> => {
    const message = `it cannot be compared: ${await cluster.objects.faultOf(fault)}`;
    const failed = after.has(id) ? after : before;
    const unit = failed.get(id);
    if (unit) failed.set(id, { ...unit, error: { code: "Failed", message, mayQuoteSecrets: true } });
  };
  const ids = new Set([...before.keys(), ...after.keys()]);
  await pMap(ids, (id) => compare(id).catch((fault: unknown) => noteFault(id, fault)), { concurrency: 4 });
  return [before, after];
}

type WithCluster = <T>(name: string, use: (cluster: { objects: ClusterObjects }) => Promise<T>) => Promise<T>;

/** The clusters as they are now. Nothing is written, to them or to Fairlead's state. */
export function liveBaseline(directory: string, head: Snapshot, records: Records, withCluster: WithCluster): Baseline {
  const inGit = new ClearText(clearTextsOf(head));
  const rendered = new Map<string, Promise<RenderedTree>>();
  const commits = new Map<string, Promise<Snapshot | undefined>>();
  return {
    fleetObjects: () => records.values(lastGoodObjects),
    compare: async (tools, name, old, assigned) => {
      /** `commit` is that of the snapshot, unless it is the working tree. */
      const render = (of: Assigned, inputs: ClusterInputs, snapshot = head, commit = ""): Promise<RenderedTree> =>
        remembered(rendered, digestOf([commit, of, inputs]), () => renderForDiff(tools, snapshot, of, inputs));
      const assignment = await records.get(assignments.ref(name));
      if (assignment === undefined || "removed" in assignment) {
        const fresh = await render(assigned, {});
        return compareTrees(new Map(), await withoutGenerated(fresh.tree, new Map()), secrecyOf([fresh]));
      }
      const commit = assignment.artifact.pin.value;
      // If this repository lacks the commit, more is hidden.
      const files = await remembered(commits, commit, () => readCommit(directory, commit).catch(() => undefined));
      return withCluster(name, async ({ objects }) => {
        const cluster = await readLiveCluster(records, name, assignment, objects);
        const [fresh, inputs] = await renderOn(cluster, inGit, (given) => render(assigned, given));
        const renders = files ? [fresh, await render(old ?? assigned, inputs, files, commit)] : [fresh];
        const trees = await treesOf(cluster, fresh.tree, renders[1]?.tree);
        return compareTrees(...trees, secrecyOn(cluster, renders), assigned.settings.deletionHolds);
      });
    },
  };
}
