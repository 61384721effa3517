import { counted } from "../model/counted.ts";
import { messageOf } from "../model/errors.ts";
import { type JsonObject, listAt, stringAt, valueAt } from "../model/json.ts";
import { groupOf, type ObjectRef } from "../model/manifest.ts";
import { ApiError, unless } from "./api.ts";
import type { Resource } from "./discovery.ts";
import type { ClusterObjects } from "./objects.ts";

const CLAIMS: Resource = { apiVersion: "v1", plural: "persistentvolumeclaims", namespaced: true };
const EVERYTHING = { labelSelector: "", metadataOnly: true };

/** Tells what data the deletion of an object would destroy. It lists the cluster's claims once, so do not keep it. */
export class DataAtRisk {
  readonly #objects: ClusterObjects;
  #claims: Promise<JsonObject[] | undefined> | undefined;

  constructor(objects: ClusterObjects) {
    this.#objects = objects;
  }

  /** Undefined if there is none. What cannot be listed may hold data. */
  async of(ref: ObjectRef): Promise<string | undefined> {
    try {
      switch (`${groupOf(ref.apiVersion)}/${ref.kind}`) {
        case "/PersistentVolumeClaim":
          return "it claims a volume";
        case "/Namespace":
          return await this.#inNamespace(ref.name);
        case "apiextensions.k8s.io/CustomResourceDefinition":
          return await this.#definedBy(ref);
        default:
          return await this.#ownedBy(ref);
      }
    } catch (error) {
      if (error instanceof ApiError) return `what would go with it cannot be listed: ${messageOf(error)}`;
      throw error;
    }
  }

  async #inNamespace(namespace: string): Promise<string | undefined> {
    const { length } = await this.#objects.list(CLAIMS, { ...EVERYTHING, namespace });
    return length === 0 ? undefined : `it has ${counted(length, "PersistentVolumeClaim")}`;
  }

  async #definedBy(ref: ObjectRef): Promise<string | undefined> {
    const crd = await this.#objects.get(ref);
    if (crd === undefined) return undefined;
    const served = listAt(crd, "spec", "versions").filter((version) => valueAt(version, "served") === true);
    // The stored version needs no conversion webhook, which may be gone already.
    const version = served.find((one) => valueAt(one, "storage") === true) ?? served[0];
    if (version === undefined) return "it serves no version, so its objects cannot be listed";
    const apiVersion = `${stringAt(crd, "spec", "group")}/${stringAt(version, "name")}`;
    const plural = stringAt(crd, "spec", "names", "plural") ?? "";
    const { length } = await this.#objects.list({ apiVersion, plural, namespaced: false }, EVERYTHING);
    return length === 0 ? undefined : `it has ${counted(length, "object")}`;
  }

  /** As a database's custom resource does, or a StatefulSet whose claims are not retained. */
  async #ownedBy({ apiVersion, kind, namespace, name }: ObjectRef): Promise<string | undefined> {
    // An account that may not list claims would otherwise have every deletion held.
    this.#claims ??= unless([403], this.#objects.list(CLAIMS, EVERYTHING));
    const isOwner = (owner: JsonObject[string]): boolean =>
      stringAt(owner, "kind") === kind &&
      stringAt(owner, "name") === name &&
      groupOf(stringAt(owner, "apiVersion") ?? "") === groupOf(apiVersion);
    const { length } = ((await this.#claims) ?? []).filter(
      (claim) =>
        (namespace === "" || stringAt(claim, "metadata", "namespace") === namespace) &&
        listAt(claim, "metadata", "ownerReferences").some(isOwner),
    );
    return length === 0 ? undefined : `it owns ${counted(length, "PersistentVolumeClaim")}`;
  }
}
