import pMap from "p-map";
import { unless } from "../../shared/cluster/api.ts";
import { apiPathOf } from "../../shared/cluster/discovery.ts";
import type { ClusterObjects } from "../../shared/cluster/objects.ts";
import { digestOf } from "../../shared/model/digest.ts";
import { isLiftedKind, isUnitKind } from "../../shared/model/flux-object.ts";
import { type Json, listAt, stringAt } from "../../shared/model/json.ts";
import { isManifest, type Manifest } from "../../shared/model/manifest.ts";
import type { Snapshot } from "../../shared/model/snapshot.ts";
import { describeUnit, PATH_ROOT_ID, PATH_SOURCE_ID, unitIdOf, unitRefOf } from "../../shared/model/unit-id.ts";
import { lift } from "../../shared/render/lift.ts";
import { type Declaration, declarationsOf } from "../../shared/state/cluster-records.ts";
import { assignments, lastGoodObjects } from "../../shared/state/fleet-records.ts";
import { Inventories } from "../../shared/state/inventories.ts";
import { type AccessOptions, withCluster } from "../cli/cluster-access.ts";
import { openTarget } from "../cli/target.ts";
import { compareSides, steadied, type UnitDiff } from "./compare.ts";
import type { Baseline } from "./diff-fleet.ts";
import type { Workload } from "./fleet-side.ts";
import { Pairing } from "./pairing.ts";
import { type Renderer, remembered, type Surroundings } from "./renderer.ts";
import { declaredBy, lineageOf, referencesIn, type Side, type SideUnit, secretTextsIn, secretTextsOf } from "./side.ts";

interface LiveCluster {
  readonly objects: ClusterObjects;
  readonly declarations: ReadonlyMap<string, Declaration | undefined>;
  readonly inventories: Inventories;
}

/** A repository cannot move these two, so Git's version of them is never what is stored. */
const isOwn = (id: string): boolean => id === PATH_ROOT_ID || id === PATH_SOURCE_ID;

/** What the cluster's charts see as `.Capabilities`. An aggregated API that is down lists no kinds. */
async function capabilitiesOf({ api }: ClusterObjects): Promise<Surroundings["capabilities"]> {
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

/** The units that the engine holds for the cluster, with their lifted objects alone. */
function declaredSide({ declarations }: LiveCluster): Side {
  const current = [...declarations].flatMap(([id, declaration]) => (declaration ? [{ id, ...declaration }] : []));
  const children = Map.groupBy(current, ({ parent }) => parent);
  const entryOf = ({ id, manifest }: (typeof current)[number]): [string, Manifest] => {
    const { kind, ...metadata } = unitRefOf(id);
    return [id, manifest ?? { apiVersion: "", kind, metadata }];
  };
  return new Map(
    current
      .filter(({ id }) => isUnitKind(unitRefOf(id).kind))
      .map(({ id, parent, manifest }): [string, SideUnit] => {
        const objects = new Map((children.get(id) ?? []).filter((child) => !isOwn(child.id)).map(entryOf));
        return [id, { declared: declaredBy(manifest), parent, objects, error: null, warnings: [] }];
      }),
  );
}

/** Adds to `read` the ConfigMaps and Secrets that a side refers to. Answers whether the cluster had any more. */
async function readReferences(
  { objects }: LiveCluster,
  side: Side,
  read: Map<string, Manifest | undefined>,
): Promise<boolean> {
  let hasMore = false;
  for (const ref of referencesIn(side)) {
    if (read.has(unitIdOf(ref))) continue;
    const live = await objects.get({ ...ref, apiVersion: "v1" });
    const { kind, ...metadata } = ref;
    read.set(unitIdOf(ref), live && { apiVersion: "v1", kind, metadata, data: live.data, binaryData: live.binaryData });
    hasMore ||= live !== undefined;
  }
  return hasMore;
}

/** Why a unit's objects are not to be looked for in this cluster. */
function obstacleOf(side: Side, id: string): string | undefined {
  const isRemote = lineageOf(side, id).some((one) => Reflect.get(side.get(one)?.declared?.spec ?? {}, "kubeConfig"));
  return isRemote ? "not compared, since kubeConfig sends it to another cluster" : undefined;
}

async function pair(cluster: LiveCluster, id: string, old?: SideUnit, unit?: SideUnit): Promise<Pairing> {
  const pairing = new Pairing(cluster.objects);
  const { kind } = unitRefOf(id);
  const deployed = old?.declared ?? unit?.declared;
  if (deployed?.kind === "HelmRelease") {
    // With --no-charts a release has no objects, which is not their deletion.
    if (unit === undefined || unit.release) await pairing.addRelease(deployed, unit);
  } else if (unit) await pairing.addApplied(unit);
  if (kind === "Kustomization") await pairing.addStale(id, (await cluster.inventories.load(id)).entries);
  return pairing;
}

/** As they would be stored. One that is stored sealed is taken to be unchanged, with a warning. */
function addLifted({ declarations }: LiveCluster, unit: SideUnit, old: SideUnit | undefined, pairing: Pairing): void {
  for (const lifted of lift([...unit.objects.values()].filter(isLiftedKind)).lifted) {
    if (isOwn(lifted.id)) continue;
    const isSealed = declarations.get(lifted.id)?.sealed !== undefined;
    if (isSealed) pairing.warnings.push(`${describeUnit(lifted.id)} holds secret text, and is not compared`);
    const manifest = "manifest" in lifted && !isSealed ? lifted.manifest : old?.objects.get(lifted.id);
    if (isManifest(manifest)) pairing.after.set(lifted.id, manifest);
  }
}

async function compareLive(
  cluster: LiveCluster,
  declared: Side,
  rendered: Side,
  secrets: string[],
): Promise<UnitDiff[]> {
  const [before, after] = [new Map(declared), new Map(rendered)];
  const hidden = [...secrets];
  const compareUnit = async (id: string): Promise<void> => {
    const [old, unit] = [declared.get(id), rendered.get(id)];
    if (unit?.error) return;
    // With a sealed spec, the deployed values that came from Secrets are not known, and could not be masked.
    const isSealed = cluster.declarations.get(id)?.sealed !== undefined;
    const obstacle = isSealed
      ? "not compared, since its spec holds secret text"
      : obstacleOf(unit ? rendered : declared, id);
    const pairing = obstacle ? new Pairing(cluster.objects) : await pair(cluster, id, old, unit);
    hidden.push(...pairing.secrets);
    if (unit) addLifted(cluster, unit, old, pairing);
    const origin = old ?? unit;
    if (origin) {
      const objects = new Map([...(old?.objects ?? []), ...pairing.before]);
      before.set(id, { ...origin, objects, release: undefined, warnings: [] });
    }
    const warnings = [...(unit?.warnings ?? []), ...(obstacle ? [obstacle] : []), ...pairing.warnings];
    if (unit) after.set(id, { ...unit, objects: pairing.after, warnings, refusals: pairing.refusals });
  };
  await pMap(new Set([...declared.keys(), ...rendered.keys()]), compareUnit, { concurrency: 4 });
  return compareSides(before, after, hidden);
}

/** The clusters as they are now. Nothing is written, to them or to Fairlead's state. */
export async function liveBaseline(head: Snapshot, options: AccessOptions): Promise<Baseline> {
  const target = await openTarget(options);
  const { records } = target.ports;
  const renders = new Map<string, Promise<Side>>();
  const render = (renderer: Renderer, workload: Workload, surroundings: Surroundings): Promise<Side> =>
    remembered(renders, digestOf([workload, surroundings]), () => renderer.render(head, workload, surroundings));

  async function compare(renderer: Renderer, cluster: LiveCluster, workload: Workload): Promise<UnitDiff[]> {
    const declared = declaredSide(cluster);
    const capabilities = await capabilitiesOf(cluster.objects);
    const read = new Map<string, Manifest | undefined>();
    await readReferences(cluster, declared, read);
    for (;;) {
      const present = [...read.values()].filter((object) => object !== undefined);
      const rendered = await render(renderer, workload, { capabilities, present });
      if (await readReferences(cluster, rendered, read)) continue;
      return compareLive(cluster, declared, rendered, [...secretTextsOf(present), ...secretTextsIn(rendered)]);
    }
  }

  return {
    commit: null,
    fleetObjects: async () => {
      const { found } = await records.list(lastGoodObjects);
      return new Map([...found].flatMap(([id, record]) => (record?.value ? [[id, record.value] as const] : [])));
    },
    compare: async (renderer, name, _before, workload) => {
      const assignment = (await records.read(assignments.slot(name)))?.value;
      if (assignment === undefined || "removed" in assignment) {
        const side = await render(renderer, workload, {});
        return compareSides(new Map(), await steadied(side, new Map()), secretTextsIn(side));
      }
      const { found } = await records.list(declarationsOf(name));
      // The root of a Cluster with its own source is in another repository, and is not rendered here.
      const all = new Map([...found].map(([id, record]) => [id, record?.value]));
      const isForeign = (id: string | undefined, depth = 0): boolean =>
        id !== undefined && depth < all.size && (id === PATH_ROOT_ID || isForeign(all.get(id)?.parent, depth + 1));
      const declarations = new Map([...all].filter(([id]) => !(assignment.source && isForeign(id))));
      const inventories = await Inventories.open(records, name);
      return withCluster(target, name, options, ({ objects }) =>
        compare(renderer, { objects, declarations, inventories }, workload),
      );
    },
  };
}
