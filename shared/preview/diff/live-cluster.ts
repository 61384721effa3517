import pMap from "p-map";
import { isHelmRelease, RELEASE_NAME_LABEL } from "../../api/helm-release.ts";
import { isKustomization } from "../../api/kustomization.ts";
import { allowsDeletion, dataOf, type Manifest, OWNER_NAME_LABEL, refOf } from "../../api/manifest.ts";
import { labelledOwnerOf } from "../../api/owner-labels.ts";
import { PATH_ROOT_ID, PATH_SOURCE_ID, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { unless } from "../../cluster/connection/api.ts";
import { apiPathOf } from "../../cluster/objects/discovery.ts";
import { ListCache } from "../../cluster/objects/list-cache.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import type { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { digestOf } from "../../formats/digest.ts";
import { type Json, listAt, objectAt, stringAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { referencesOf } from "../../render/references.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import type { Declaration, UnitStatus } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { Inventories } from "../../store/records/inventories.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import { readStoredUnits } from "../../store/records/revisions.ts";
import type { Records } from "../../store/table/records.ts";
import { type ClusterInputs, type RenderedTree, secrecyOf, withFakeValues } from "./fake-secrets.ts";
import { type Secrecy, sharedTextsOf, textsOf } from "./secrecy.ts";
import { referencesIn, type TreeUnit, type UnitTree } from "./unit-tree.ts";

/** A cluster, and what the engine holds for it. */
export interface LiveCluster {
  readonly objects: ClusterObjects;
  readonly owned: ListCache;
  readonly declarations: ReadonlyMap<string, Declaration | undefined>;
  readonly statuses: ReadonlyMap<string, UnitStatus | undefined>;
  readonly inventories: Inventories;
  /** Its units, with their lifted objects alone. */
  readonly declared: UnitTree;
  /** The ConfigMaps that may pass secret text, of now or of earlier, on to their readers: by id, with fake values. */
  readonly faked: Map<string, Manifest>;
}

/** A repository cannot move these two, so Git's version of them is never what is stored. */
export const isOwn = (id: string): boolean => id === PATH_ROOT_ID || id === PATH_SOURCE_ID;

/** What the cluster's charts see as `.Capabilities`. An aggregated API that is down lists no kinds. */
async function capabilitiesOf({ api }: ClusterObjects): Promise<Required<ClusterInputs>["capabilities"]> {
  const get = (path: string): Promise<Json | undefined> =>
    unless([403, 404, 503], api.request({ method: "GET", path }));
  const versions = listAt(await get("/apis"), "groups")
    .flatMap((group) => listAt(group, "versions"))
    .flatMap((version) => stringAt(version, "groupVersion") ?? []);
  const withKinds = async (version: string): Promise<string[]> => [
    version,
    ...listAt(await get(apiPathOf(version)), "resources").map((one) => `${version}/${stringAt(one, "kind")}`),
  ];
  const apiVersions = new Set((await pMap(["v1", ...versions], withKinds, { concurrency: 8 })).flat());
  return { kubeVersion: stringAt(await get("/version"), "gitVersion"), apiVersions: [...apiVersions].sort() };
}

function declaredTree(declarations: LiveCluster["declarations"], statuses: LiveCluster["statuses"]): UnitTree {
  const current = [...declarations].flatMap(([id, declaration]) => (declaration ? [{ id, ...declaration }] : []));
  const children = Map.groupBy(current, ({ parent }) => parent);
  const entryOf = ({ id, manifest }: (typeof current)[number]): [string, Manifest] => {
    const { kind, ...metadata } = unitRefOf(id);
    return [id, manifest ?? { apiVersion: "", kind, metadata }];
  };
  return new Map(
    current
      .filter(({ id }) => KINDS.has(unitRefOf(id).kind))
      .map(({ id, parent, manifest }): [string, TreeUnit] => {
        const objects = new Map((children.get(id) ?? []).filter((child) => !isOwn(child.id)).map(entryOf));
        const declared = KINDS.unitOf(factsOf(KINDS.get(unitRefOf(id).kind), statuses.get(id)).own ?? manifest);
        return [
          id,
          { declared, parent, allowsDeletion: allowsDeletion(manifest), objects, refusals: [], warnings: [] },
        ];
      }),
  );
}

export async function readLiveCluster(
  records: Records,
  name: string,
  { source }: Assignment,
  objects: ClusterObjects,
): Promise<LiveCluster> {
  const [{ declarations: all, statuses }, inventories] = await Promise.all([
    readStoredUnits(records, name),
    new Inventories(records, name).read(),
  ]);
  // The root of a Cluster with its own source is in another repository, and is not rendered here.
  const isForeign = (id: string): boolean => lineageOf(id, (at) => all.get(at)?.parent).includes(PATH_ROOT_ID);
  const declarations = new Map([...all].filter(([id]) => !(source && isForeign(id))));
  const owned = new ListCache(objects, { labelSelector: OWNER_NAME_LABEL, metadataOnly: true });
  const declared = declaredTree(declarations, statuses);
  return { objects, owned, declarations, statuses, inventories, declared, faked: new Map() };
}

/** Adds to `read` the ConfigMaps and Secrets that a tree refers to. Answers whether the cluster had any more. */
async function readReferences(
  { objects }: LiveCluster,
  tree: UnitTree,
  read: Map<string, Manifest | undefined>,
): Promise<boolean> {
  let hasMore = false;
  for (const ref of referencesIn(tree)) {
    if (read.has(unitIdOf(ref))) continue;
    const live = await objects.get({ ...ref, apiVersion: "v1" });
    const { kind, ...named } = ref;
    const metadata = { ...named, labels: objectAt(live, "metadata", "labels") };
    read.set(unitIdOf(ref), live && { apiVersion: "v1", kind, metadata, data: live.data, binaryData: live.binaryData });
    hasMore ||= live !== undefined;
  }
  return hasMore;
}

/** Whether secret text may have reached the deployed unit. */
export function mayHaveReadSecrets({ declared, statuses, faked }: LiveCluster, id: string): boolean {
  const [unit, status] = [declared.get(id)?.declared, statuses.get(id)];
  if (status?.readSecrets || status?.sealed !== undefined) return true;
  if (!isKustomization(unit)) return false;
  const readsSecret = referencesOf(unit).some((ref) => ref.kind === "Secret" || faked.has(unitIdOf(ref)));
  return readsSecret || unit.spec.decryption !== undefined;
}

/** Whether a live object is that of a Kustomization that has applied its objects, and that no secret text reaches. */
function isClear(cluster: LiveCluster, object: Manifest): boolean {
  const id = labelledOwnerOf({ name: "Kustomization" }, object);
  const { waitingToRun, reached } = cluster.statuses.get(id) ?? {};
  const isApplied = waitingToRun === undefined && (reached === "applied" || reached === "healthy");
  return isKustomization(cluster.declared.get(id)?.declared) && isApplied && !mayHaveReadSecrets(cluster, id);
}

/** Adds to the cluster's `faked`. `present` are the ConfigMaps and Secrets that units read. */
function fakeConfigMaps(cluster: LiveCluster, present: readonly Manifest[], inGit: ClearText): void {
  const mayHoldSecret = (object: Manifest): boolean =>
    object.kind === "ConfigMap" &&
    !cluster.faked.has(unitIdOf(refOf(object))) &&
    [OWNER_NAME_LABEL, RELEASE_NAME_LABEL].some((label) => stringAt(object.metadata, "labels", label)) &&
    !isClear(cluster, object) &&
    digestOf(dataOf(withFakeValues(object, inGit))) !== digestOf(dataOf(object));
  // A unit that reads one may write its secret into another.
  for (let next = present.find(mayHoldSecret); next; next = present.find(mayHoldSecret))
    cluster.faked.set(unitIdOf(refOf(next)), withFakeValues(next, inGit));
}

/** Renders until the cluster has no further ConfigMap or Secret that the result refers to. */
export async function renderOn(
  cluster: LiveCluster,
  inGit: ClearText,
  render: (inputs: ClusterInputs) => Promise<RenderedTree>,
): Promise<[RenderedTree, ClusterInputs]> {
  const capabilities = await capabilitiesOf(cluster.objects);
  const read = new Map<string, Manifest | undefined>();
  await readReferences(cluster, cluster.declared, read);
  for (;;) {
    const present = [...read.values()].filter((object) => object !== undefined);
    fakeConfigMaps(cluster, present, inGit);
    const inputs = { capabilities, present, faked: [...cluster.faked.values()] };
    const rendered = await render(inputs);
    if (!(await readReferences(cluster, rendered.tree, read))) return [rendered, inputs];
  }
}

/** Of a live object, only what the renders, or the stored specs of units that no secret reaches, account for is shown. */
export function secrecyOn(cluster: LiveCluster, renders: readonly RenderedTree[]): Secrecy {
  const stored = [...cluster.declared].filter(
    ([id, { declared }]) => !isHelmRelease(declared) && !mayHaveReadSecrets(cluster, id),
  );
  const clearTexts = ([, { fake, objects }]: [string, TreeUnit]): string[] =>
    fake ? [...sharedTextsOf(fake)] : textsOf([...objects.values()]);
  let texts: Set<string> | undefined;
  const knownOf: Secrecy["knownOf"] = (object) => {
    if (isClear(cluster, object)) return undefined;
    texts ??= new Set([...stored, ...renders.flatMap(({ tree }) => [...tree])].flatMap(clearTexts));
    return texts;
  };
  return { ...secrecyOf(renders), knownOf };
}
