import { FLUX_API_VERSIONS } from "../../api/flux-object.ts";
import { isManifest, type Manifest, refOf } from "../../api/manifest.ts";
import { unitIdOf } from "../../api/unit-id.ts";
import { unless } from "../../cluster/connection/api.ts";
import { type ClusterObjects, readEach } from "../../cluster/objects/objects.ts";
import { listAt, stringAt } from "../../formats/json.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";

/** The objects that Flux keeps in the cluster, at whichever version it serves. */
export async function readFluxObjects(objects: ClusterObjects): Promise<Manifest[]> {
  const list = async ([kind, apiVersion]: [string, string]): Promise<Manifest[]> => {
    const resource = await objects.discovery.findAnyVersion(apiVersion, kind);
    return resource ? (await objects.list(resource, { labelSelector: "" })).filter(isManifest) : [];
  };
  return (await Promise.all(FLUX_API_VERSIONS.entries().map(list))).flat();
}

export function byId(fluxObjects: readonly Manifest[]): Map<string, Manifest> {
  return new Map(fluxObjects.map((object) => [unitIdOf(refOf(object)), object]));
}

/** Flux writes `NAMESPACE_NAME_GROUP_KIND`, with two underscores for a colon in the name. */
export function fluxInventoryOf(kustomization: Manifest): Entry[] {
  return listAt(kustomization, "status", "inventory", "entries").flatMap((entry) => {
    const [, namespace = "", name, group, kind] =
      /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(stringAt(entry, "id") ?? "") ?? [];
    const version = stringAt(entry, "v");
    if (!name || !kind || !version) return [];
    return [{ apiVersion: group ? `${group}/${version}` : version, kind, namespace, name: name.replaceAll("__", ":") }];
  });
}

/** Flux's objects in the cluster that Git no longer declares. */
export function leftoversAmong(fluxObjects: readonly Manifest[], declared: ReadonlySet<string>): Manifest[] {
  return fluxObjects.filter(
    (object) => ["Kustomization", "HelmRelease"].includes(object.kind) && !declared.has(unitIdOf(refOf(object))),
  );
}

/** With no controller to honour them, they would keep a deleted namespace terminating for ever. */
export async function stripFinalizers(objects: ClusterObjects, fluxObjects: readonly Manifest[]): Promise<void> {
  const strip = async (object: Manifest): Promise<void> => {
    const finalizers = listAt(object.metadata, "finalizers");
    const value = finalizers.filter((finalizer) => !String(finalizer).includes("fluxcd.io"));
    if (value.length === finalizers.length) return;
    await unless([404], objects.patch(refOf(object), [{ op: "add", path: "/metadata/finalizers", value }]));
  };
  await readEach(fluxObjects, strip);
}
