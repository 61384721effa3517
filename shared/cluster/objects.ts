import { InputError, messageOf, UnreachableError } from "../model/errors.ts";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../model/json.ts";
import { type Manifest, type ObjectRef, refOf } from "../model/manifest.ts";
import { ApiError, type ClusterApi, unless } from "./api.ts";
import { apiPathOf, Discovery, type Resource } from "./discovery.ts";

export const FIELD_MANAGER = "fairlead";

const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_SIZE = 500;
const PROBE_MS = 10_000;

function pathOf({ apiVersion, plural, namespaced }: Resource, { namespace, name }: ObjectRef): string {
  if (namespaced && namespace === "") {
    throw new InputError("it names no namespace; set metadata.namespace, or targetNamespace on its Kustomization");
  }
  // A URL's dot segments would lead to another object.
  if ([namespace, name].some((part) => part === "." || part === "..")) throw new InputError("its name is not allowed");
  const scope = namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPathOf(apiVersion)}${scope}/${plural}/${encodeURIComponent(name)}`;
}

export function uidOf(object: JsonObject): string | undefined {
  return stringAt(object, "metadata", "uid");
}

/** The objects of one cluster, by reference. */
export class ClusterObjects {
  readonly api: ClusterApi;
  readonly discovery: Discovery;

  constructor(api: ClusterApi) {
    this.api = api;
    this.discovery = new Discovery(api);
  }

  /**
   * Proves that the cluster answers. Gives the UID of `kube-system`, which identifies it, if we may read that.
   * @throws UnreachableError
   */
  async probe(): Promise<string | undefined> {
    try {
      const request = this.api.request({ method: "GET", path: "/api/v1/namespaces/kube-system", idleMs: PROBE_MS });
      return uidOf(objectAt(await unless([403], request)));
    } catch (error) {
      throw error instanceof ApiError ? new UnreachableError(`the API server is failing: ${messageOf(error)}`) : error;
    }
  }

  /** Undefined only if the cluster says that there is no such object, or no such kind. */
  async get(ref: ObjectRef): Promise<JsonObject | undefined> {
    const resource = await this.discovery.findAnyVersion(ref.apiVersion, ref.kind);
    if (resource === undefined || (resource.namespaced && ref.namespace === "")) return undefined;
    const object = await unless([404], this.api.request({ method: "GET", path: pathOf(resource, ref) }));
    return object === undefined ? undefined : objectAt(object);
  }

  /** Across namespaces, unless one is given. */
  async list(
    resource: Resource,
    options: { labelSelector: string; metadataOnly?: boolean; namespace?: string },
  ): Promise<JsonObject[]> {
    const { labelSelector, metadataOnly, namespace } = options;
    const scope = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
    const items: JsonObject[] = [];
    let next = "";
    do {
      const query = new URLSearchParams({ labelSelector, limit: String(PAGE_SIZE), ...(next && { continue: next }) });
      const path = `${apiPathOf(resource.apiVersion)}${scope}/${resource.plural}?${query}`;
      const page = await this.api.request({ method: "GET", path, ...(metadataOnly && { accept: METADATA_LIST }) });
      items.push(...listAt(page, "items").map((item) => objectAt(item)));
      next = stringAt(page, "metadata", "continue") ?? "";
    } while (next !== "");
    return items;
  }

  /** Server-side apply, with conflicts forced. Answers the object as it then is, or would be. `lenient` drops unknown fields. */
  async apply(
    manifest: Manifest,
    options: { dryRun?: boolean; manager?: string; lenient?: boolean } = {},
  ): Promise<JsonObject> {
    const { dryRun, lenient, manager = FIELD_MANAGER } = options;
    const validation = lenient ? "Ignore" : "Strict";
    const query = `?fieldManager=${manager}&force=true&fieldValidation=${validation}${dryRun ? "&dryRun=All" : ""}`;
    const path = (await this.#pathOf(refOf(manifest))) + query;
    const contentType = "application/apply-patch+yaml";
    return objectAt(await this.api.request({ method: "PATCH", path, body: manifest, contentType }));
  }

  /** Unlike an apply, it never changes an object that exists: the cluster answers 409. */
  async create(manifest: Manifest, { dryRun }: { dryRun: boolean }): Promise<JsonObject> {
    const collection = (await this.#pathOf(refOf(manifest))).replace(/\/[^/]*$/, "");
    const path = `${collection}?fieldManager=${FIELD_MANAGER}&fieldValidation=Strict${dryRun ? "&dryRun=All" : ""}`;
    return objectAt(await this.api.request({ method: "POST", path, body: manifest }));
  }

  /** Dry-runs the creation of an object that exists. Validation comes first, so only the name's clash may remain. */
  async assertCreatable(manifest: Manifest): Promise<void> {
    await unless([409], this.create(manifest, { dryRun: true }));
  }

  async patch(ref: ObjectRef, operations: Json[], manager = FIELD_MANAGER): Promise<JsonObject> {
    const path = `${await this.#pathOf(ref)}?fieldManager=${manager}`;
    const contentType = "application/json-patch+json";
    return objectAt(await this.api.request({ method: "PATCH", path, body: operations, contentType }));
  }

  /** Deletes the object only if it still has this UID. One that is gone, or was replaced, is no error. */
  async delete(ref: ObjectRef, uid: string): Promise<void> {
    const resource = await this.discovery.findAnyVersion(ref.apiVersion, ref.kind);
    if (resource === undefined) return;
    const body = { propagationPolicy: "Background", preconditions: { uid } };
    try {
      await unless([404], this.api.request({ method: "DELETE", path: pathOf(resource, ref), body }));
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409 && /UID/.test(error.message))) throw error;
    }
  }

  async #pathOf(ref: ObjectRef): Promise<string> {
    const resource = await this.discovery.find(ref.apiVersion, ref.kind);
    if (resource) return pathOf(resource, ref);
    throw new InputError(`the cluster does not serve ${ref.kind} in ${ref.apiVersion}; check both, or install its CRD`);
  }
}

/** A failure of one object, as opposed to one of the cluster or of the run. */
export function isObjectError(error: unknown): error is ApiError | InputError {
  return error instanceof ApiError || error instanceof InputError;
}
