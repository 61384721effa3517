import { groupOf, hasMarker, type ObjectRef, objectIdOf } from "../../api/manifest.ts";
import { counted } from "../../diagnostics/counted.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { type JsonObject, listAt, stringAt } from "../../formats/json.ts";
import { ApiError, unless } from "../connection/api.ts";
import type { Resource } from "../objects/discovery.ts";
import { ListCache } from "../objects/list-cache.ts";
import type { ClusterObjects, ListScope } from "../objects/objects.ts";
import { versionsServedBy } from "./definitions.ts";

const core = (plural: string, namespaced: boolean): Resource => ({ apiVersion: "v1", plural, namespaced });
const CLAIMS = core("persistentvolumeclaims", true);
const VOLUMES = core("persistentvolumes", false);
const PROTECTABLE = { Secret: core("secrets", true), ConfigMap: core("configmaps", true) };
const EVERYTHING = { metadataOnly: true };

/** For each object that owns any, by its id, the kinds of the claims and volumes that would go with it. */
type Owned = Map<string, string[]>;

function deletesItsData(volume: JsonObject | undefined): boolean {
  return stringAt(volume, "spec", "persistentVolumeReclaimPolicy") === "Delete";
}

const CLAIMS_A_VOLUME = "it claims a volume";
const DELETES_ITS_DATA = "its reclaim policy is Delete";

/** What data would go with a claim or a volume, for a preview that has no cluster to ask. */
export function dataInManifest(manifest: JsonObject): string | undefined {
  if (manifest.apiVersion !== "v1") return undefined;
  if (manifest.kind === "PersistentVolumeClaim") return CLAIMS_A_VOLUME;
  return deletesItsData(manifest) ? DELETES_ITS_DATA : undefined;
}

/** Tells what data the deletion of an object would destroy. It lists the cluster's claims once, so do not keep it long. */
export class DataAtRisk {
  readonly #objects: ClusterObjects;
  readonly #owners: ListCache;
  readonly #madeBefore: string | undefined;
  #owned: Promise<Owned> | undefined;

  /** With `madeBefore`, a timestamp of the cluster's, only older data counts. */
  constructor(objects: ClusterObjects, madeBefore?: string) {
    this.#objects = objects;
    this.#owners = new ListCache(objects, EVERYTHING);
    this.#madeBefore = madeBefore;
  }

  /** Undefined if there is none. What cannot be listed may hold data. */
  async of(ref: ObjectRef): Promise<string | undefined> {
    try {
      return (await this.#inItself(ref)) ?? (await this.#ownedBy(ref));
    } catch (error) {
      if (error instanceof ApiError) return `what would go with it cannot be listed: ${messageOf(error)}`;
      throw error;
    }
  }

  async #inItself(ref: ObjectRef): Promise<string | undefined> {
    switch (`${groupOf(ref.apiVersion)}/${ref.kind}`) {
      case "/PersistentVolumeClaim":
        return !this.#madeBefore || this.#counts(await this.#objects.get(ref)) ? CLAIMS_A_VOLUME : undefined;
      case "/PersistentVolume": {
        const volume = await this.#objects.get(ref);
        return deletesItsData(volume) && this.#counts(volume) ? DELETES_ITS_DATA : undefined;
      }
      case "/Namespace":
        return this.#inNamespace(ref.name);
      case "apiextensions.k8s.io/CustomResourceDefinition":
        return this.#definedBy(ref);
      default:
        return undefined;
    }
  }

  #counts(object: JsonObject | undefined): boolean {
    return !this.#madeBefore || (stringAt(object, "metadata", "creationTimestamp") ?? "") < this.#madeBefore;
  }

  async #list(resource: Resource, scope: ListScope = {}): Promise<JsonObject[]> {
    return (await this.#objects.list(resource, { ...EVERYTHING, ...scope })).filter((one) => this.#counts(one));
  }

  async #inNamespace(namespace: string): Promise<string | undefined> {
    const { length } = await this.#list(CLAIMS, { namespace });
    if (length > 0) return `it has ${counted(length, "PersistentVolumeClaim")}`;
    for (const [kind, resource] of Object.entries(PROTECTABLE)) {
      const objects = await unless([403], this.#list(resource, { namespace }));
      const kept = objects?.find((object) => hasMarker(object, "prune", "disabled"));
      if (kept) return `it has ${kind} ${stringAt(kept, "metadata", "name")}, which is marked prune: disabled`;
    }
    return undefined;
  }

  async #definedBy(ref: ObjectRef): Promise<string | undefined> {
    const crd = await this.#objects.get(ref);
    if (crd === undefined) return undefined;
    const [apiVersion] = versionsServedBy(crd);
    if (apiVersion === undefined) return "it serves no version, so its objects cannot be listed";
    const plural = stringAt(crd, "spec", "names", "plural") ?? "";
    const { length } = await this.#list({ apiVersion, plural, namespaced: false });
    return length === 0 ? undefined : `it has ${counted(length, "object")}`;
  }

  /** As a database's custom resource does, by way of a StatefulSet whose claims are not retained. */
  async #ownedBy(ref: ObjectRef): Promise<string | undefined> {
    this.#owned ??= this.#readOwned();
    const owned = await this.#owned;
    // A manifest may name a namespace although its kind has none.
    const kinds = owned.get(objectIdOf(ref)) ?? owned.get(objectIdOf({ ...ref, namespace: "" })) ?? [];
    const counts = [...Map.groupBy(kinds, (kind) => kind)].map(([kind, { length }]) => counted(length, kind));
    return counts.length === 0 ? undefined : `it owns ${counts.join(" and ")}`;
  }

  /** Goes up from each claim and volume, since an object does not name what it owns. */
  async #readOwned(): Promise<Owned> {
    // An account that may not list them would otherwise have every deletion held.
    const [claims = [], volumes = []] = await Promise.all([
      unless([403], this.#list(CLAIMS)),
      unless([403], this.#list(VOLUMES, { metadataOnly: false })),
    ]);
    const data = { PersistentVolumeClaim: claims, PersistentVolume: volumes.filter(deletesItsData) };
    const owned: Owned = new Map();
    for (const [kind, objects] of Object.entries(data)) {
      for (const object of objects) {
        for (const id of await this.#ownersOf(object)) owned.set(id, [...(owned.get(id) ?? []), kind]);
      }
    }
    return owned;
  }

  /** The ids of its owners at every depth. It also goes with its Namespace, and so with the owners of that. */
  async #ownersOf(object: JsonObject): Promise<Set<string>> {
    const ids = new Set<string>();
    const reached = [object];
    for (const at of reached) {
      const namespace = stringAt(at, "metadata", "namespace") ?? "";
      const owners = listAt(at, "metadata", "ownerReferences");
      for (const owner of namespace ? [...owners, { apiVersion: "v1", kind: "Namespace", name: namespace }] : owners) {
        const [apiVersion = "", kind = "", name = ""] = ["apiVersion", "kind", "name"].map((key) =>
          stringAt(owner, key),
        );
        const resource = await this.#objects.discovery.findAnyVersion(apiVersion, kind);
        const ref = { apiVersion, kind, name, namespace: resource?.namespaced ? namespace : "" };
        if (ids.has(objectIdOf(ref))) continue;
        ids.add(objectIdOf(ref));
        const live = await unless([403], this.#owners.get(ref));
        if (live) reached.push(live);
      }
    }
    return ids;
  }
}
