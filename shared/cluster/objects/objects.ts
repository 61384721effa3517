import pLimit, { type LimitFunction } from "p-limit";
import pMap from "p-map";
import { dataOf, type Manifest, type ObjectRef, objectIdOf, refOf } from "../../api/manifest.ts";
import { InputError, messageOf, UnreachableError } from "../../diagnostics/errors.ts";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../formats/json.ts";
import { mapToEnd } from "../../system/map-to-end.ts";
import { APPLY_PATCH, ApiError, type ClusterApi, JSON_PATCH, unless } from "../connection/api.ts";
import { withoutFields, withoutUnsetFields } from "./built-in-types.ts";
import { apiPathOf, Discovery, type Resource } from "./discovery.ts";
import { appliedBy, FIELD_MANAGER, foldEntries } from "./managed-fields.ts";
import { unblockApply } from "./version-moves.ts";

/** How many of one unit's objects are read or written at once. */
const AT_ONCE = { concurrency: 8 };

const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const PAGE_SIZE = 500;
const PROBE_MS = 10_000;
const UNKNOWN_FIELD = /^failed to create typed patch object .*field not declared in schema/s;

function pathOf({ apiVersion, plural, namespaced }: Resource, { namespace, name }: ObjectRef): string {
  if (namespaced && namespace === "") {
    throw new InputError("it names no namespace; set metadata.namespace, or targetNamespace on its Kustomization");
  }
  // A URL's dot segments would lead to another object.
  if ([namespace, name].some((part) => part === "." || part === "..")) throw new InputError("its name is not allowed");
  const scope = namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPathOf(apiVersion)}${scope}/${plural}/${encodeURIComponent(name)}`;
}

export type ListScope = { labelSelector?: string; fieldSelector?: string; metadataOnly?: boolean; namespace?: string };

export interface Found {
  readonly ref: ObjectRef;
  readonly live: JsonObject;
}

export interface WriteOptions {
  readonly dryRun?: boolean;
  readonly manager?: string;
  /** Turns off the cluster's strict validation of fields. */
  readonly lenient?: boolean;
  /** Of a patch. */
  readonly subresource?: "status";
  /** Hears of the paths of the unknown fields that an apply leaves out. */
  readonly onUnknownFields?: (paths: string[]) => void;
}

function queryOf({ dryRun, lenient, manager = FIELD_MANAGER }: WriteOptions): string {
  return `fieldManager=${manager}&fieldValidation=${lenient ? "Ignore" : "Strict"}${dryRun ? "&dryRun=All" : ""}`;
}

/** Enough of the UID to tell the object from another of its name. */
export function shortUidOf(object: JsonObject): string {
  return (uidOf(object) ?? "").slice(0, 13);
}

export function uidOf(object: JsonObject): string | undefined {
  return stringAt(object, "metadata", "uid");
}

export function readEach<T, R>(objects: Iterable<T>, read: (object: T) => R | Promise<R>): Promise<R[]> {
  return pMap(objects, read, AT_ONCE);
}

export async function filterEach<T>(objects: readonly T[], test: (object: T) => unknown): Promise<T[]> {
  const answers = await readEach(objects, test);
  return objects.filter((_, index) => answers[index]);
}

/** After a failure, it throws only when the writes that are under way have ended. */
export function writeEach<T, R>(objects: Iterable<T>, write: (object: T) => Promise<R>): Promise<R[]> {
  return mapToEnd(objects, write, AT_ONCE);
}

/** The objects of one cluster, by reference. */
export class ClusterObjects {
  readonly api: ClusterApi;
  readonly discovery: Discovery;
  readonly #turns = new Map<string, LimitFunction>();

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

  /**
   * The message of an error that one object's call ended in. A webhook or an aggregated API can hang, or answer nonsense,
   * while the cluster is well.
   * @throws the error again, or UnreachableError, if it is the run or the whole cluster that has failed.
   */
  async faultOf(error: unknown): Promise<string> {
    if (error instanceof UnreachableError) await this.probe();
    else if (!isObjectError(error)) throw error;
    return messageOf(error);
  }

  /** The call's result, or `otherwise` if it ends in a fault of its object alone, as `faultOf` tells. */
  orElse<T>(call: Promise<T>, otherwise: T): Promise<T> {
    return call.catch((error: unknown) => this.faultOf(error).then(() => otherwise));
  }

  /** Runs work on one object after any other that is under way, so that the second of two units sees the first's write. */
  inTurn<T>(ref: ObjectRef, work: () => Promise<T>): Promise<T> {
    const inOrder = this.#turns.get(objectIdOf(ref)) ?? pLimit(1);
    this.#turns.set(objectIdOf(ref), inOrder);
    return inOrder(work);
  }

  /** Undefined only if the cluster says that there is no such object, or no such kind. */
  async get(ref: ObjectRef): Promise<JsonObject | undefined> {
    const object = await this.#atAnyVersion(ref, { method: "GET" });
    return object === undefined ? undefined : objectAt(object);
  }

  /** The decoded entries of a ConfigMap or a Secret, if it exists. */
  readonly dataOf = (ref: Omit<ObjectRef, "apiVersion">): Promise<Record<string, string> | undefined> =>
    this.get({ ...ref, apiVersion: "v1" }).then((object) => object && dataOf(object));

  /** Across namespaces, unless one is given. */
  async list(resource: Resource, options: ListScope): Promise<JsonObject[]> {
    const { labelSelector = "", fieldSelector, metadataOnly, namespace } = options;
    const selectors = { labelSelector, ...(fieldSelector && { fieldSelector }) };
    const scope = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
    const items: JsonObject[] = [];
    let next = "";
    do {
      const query = new URLSearchParams({ ...selectors, limit: String(PAGE_SIZE), ...(next && { continue: next }) });
      const path = `${apiPathOf(resource.apiVersion)}${scope}/${resource.plural}?${query}`;
      const page = await this.api.request({ method: "GET", path, ...(metadataOnly && { accept: METADATA_LIST }) });
      items.push(...listAt(page, "items").map((item) => objectAt(item)));
      next = stringAt(page, "metadata", "continue") ?? "";
    } while (next !== "");
    return items;
  }

  /** Nothing, where the cluster does not serve the kind. */
  async listKind(
    { apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">,
    scope: ListScope & { namespace: string },
  ): Promise<Found[]> {
    const resource = await this.discovery.findAnyVersion(apiVersion, kind);
    if (resource === undefined) return [];
    const where = { apiVersion: resource.apiVersion, kind, namespace: scope.namespace };
    const items = await this.list(resource, scope);
    return items.map((live) => ({ ref: { ...where, name: stringAt(live, "metadata", "name") ?? "" }, live }));
  }

  /**
   * Server-side apply, with conflicts forced. Answers the object as it then is, or would be. Fields that are not set are
   * not sent. The cluster decides whether a built-in kind has an unknown field, since it may be newer than our types.
   */
  async apply(manifest: Manifest, options: WriteOptions = {}): Promise<JsonObject> {
    const path = `${await this.#pathOf(refOf(manifest))}?force=true&${queryOf(options)}`;
    const send = async (body: Manifest): Promise<JsonObject> => {
      const request = (): Promise<Json> => this.api.request({ method: "PATCH", path, body, contentType: APPLY_PATCH });
      const repeat = async (error: unknown): Promise<Json> =>
        !options.dryRun && (await unblockApply(this.api, path, error)) ? request() : Promise.reject(error);
      return objectAt(await request().catch(repeat));
    };
    const wanted = await withoutUnsetFields(manifest);
    try {
      return await send(wanted);
    } catch (error) {
      // Without a misspelt `resourceNames`, a role would grant more than was meant.
      if (!(error instanceof ApiError && UNKNOWN_FIELD.test(error.message)) || manifest.kind.endsWith("Role"))
        throw error;
      const unknown: string[] = [];
      const known = await withoutFields(wanted, ({ type, path }) => type === undefined && unknown.push(path) > 0);
      if (unknown.length === 0) throw error;
      options.onUnknownFields?.(unknown);
      return send(known);
    }
  }

  /** Unlike an apply, it never changes an object that exists: the cluster answers 409. */
  async create(manifest: Manifest, options: WriteOptions): Promise<JsonObject> {
    const path = `${(await this.#pathOf(refOf(manifest))).replace(/\/[^/]*$/, "")}?${queryOf(options)}`;
    return objectAt(await this.api.request({ method: "POST", path, body: await withoutUnsetFields(manifest) }));
  }

  async patch(ref: ObjectRef, operations: Json[], options: WriteOptions = {}): Promise<JsonObject> {
    const part = options.subresource ? `/${options.subresource}` : "";
    const path = `${await this.#pathOf(ref)}${part}?${queryOf({ ...options, lenient: true })}`;
    return objectAt(await this.api.request({ method: "PATCH", path, body: operations, contentType: JSON_PATCH }));
  }

  /** Makes the fields that one manager has applied another's. No object's content changes. */
  async handOverFields(refs: readonly ObjectRef[], { from, to }: { from: string; to: string }): Promise<void> {
    await writeEach(refs, async (ref) => {
      const operations = foldEntries((await this.get(ref)) ?? {}, to, appliedBy(from));
      if (operations.length > 0) await this.patch(ref, operations);
    });
  }

  /** Deletes the object only if it still has this UID. One that is gone, or was replaced, is no error. */
  async delete(ref: ObjectRef, uid: string): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid } };
    try {
      await this.#atAnyVersion(ref, { method: "DELETE", body });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409 && /UID/.test(error.message))) throw error;
    }
  }

  /** Undefined if there is no such object. The cluster also answers 404, in other words, for a version that has gone. */
  async #atAnyVersion(ref: ObjectRef, request: { method: "GET" | "DELETE"; body?: Json }): Promise<Json | undefined> {
    const send = (at: Resource): Promise<Json> => this.api.request({ ...request, path: pathOf(at, ref) });
    const resource = await this.discovery.findAnyVersion(ref.apiVersion, ref.kind);
    if (resource === undefined || (resource.namespaced && ref.namespace === "")) return undefined;
    try {
      return await send(resource);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
      if (error.message.endsWith(" not found")) return undefined;
      const other = await this.discovery.findOtherVersion(resource.apiVersion, ref.kind);
      return other && unless([404], send(other));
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

/** Undefined if the cluster refuses the call. Unlike `orElse`, it lets no silence pass. */
export function unlessObjectError<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => (isObjectError(error) ? undefined : Promise.reject(error)));
}
