import { ApiError } from "../../../shared/cluster/connection/api.ts";

const RESOURCES = [
  { name: "configmaps", kind: "ConfigMap", namespaced: true },
  { name: "secrets", kind: "Secret", namespaced: true },
  { name: "persistentvolumeclaims", kind: "PersistentVolumeClaim", namespaced: true },
  { name: "namespaces", kind: "Namespace", namespaced: false },
];
const PATH = /^\/apis?\/(?:apps\/)?v1(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?$/;

const copyOf = (value) => JSON.parse(JSON.stringify(value));
const refusal = (status, message) => new ApiError(status, { message });

function isSelected({ metadata: { labels = {} } }, selector) {
  return selector.split(",").every((term) => {
    const [key, operator, value] = term.split(/(!?=)/);
    return operator ? (labels[key] === value) === (operator === "=") : key === "" || key in labels;
  });
}

function patched(live, operations) {
  const object = copyOf(live);
  for (const { path, value } of operations) {
    if (path === "/metadata/resourceVersion" && value !== live.metadata.resourceVersion) {
      throw refusal(409, "the object has been modified");
    }
    const steps = path.split("/").map((step) => step.replace("~1", "/"));
    steps.slice(1, -1).reduce((parent, step) => parent[step], object)[steps.at(-1)] = value;
  }
  return object;
}

/**
 * An API server for ConfigMaps, Secrets and claims, whose names are unique across namespaces. An apply replaces the object, as it does under a
 * single field manager. A ConfigMap with the key `refused` is refused, in words that quote its value.
 */
export class MemoryCluster {
  isDown = false;
  refusesConditions = false;
  /** By `PLURAL/NAME`. */
  objects = new Map();
  #count = 0;
  #onChange;

  /** `onChange` hears of each change that a request makes, with the object before and after it. */
  constructor(name, onChange) {
    this.name = name;
    this.#onChange = onChange;
    for (const one of ["kube-system", "flux-system"]) this.create(`namespaces/${one}`, { metadata: { name: one } });
  }

  /** Someone else puts a new object under this id. */
  create(id, object) {
    this.objects.set(id, this.#stamped(object, undefined));
  }

  /** @throws ApiError */
  answer({ method, path, body, accept }, caller) {
    if (path === "/api/v1") return { resources: RESOURCES };
    const [route, search] = path.split("?");
    if (route.startsWith("/api/v1/namespaces/default") && [undefined, "status"].includes(route.split("/")[5]))
      return this.#defaultNamespace(body, search);
    const [, namespace, plural, name = body?.metadata?.name] = PATH.exec(route) ?? [];
    if (plural === undefined) throw refusal(404, `${route} is not served`);
    if (name === undefined)
      return this.#list(plural, namespace, new URLSearchParams(search).get("labelSelector"), accept);
    const id = `${plural}/${name}`;
    const live = this.objects.get(id);
    const isApply = method === "PATCH" && !Array.isArray(body);
    if (method === "POST" && live) throw refusal(409, `${id} already exists`);
    if (method !== "POST" && !isApply && !live) throw refusal(404, `${id} not found`);
    if (method === "GET") return copyOf(live);
    if (method === "DELETE") return this.#delete(id, body?.preconditions?.uid, caller);
    const wanted = Array.isArray(body) ? patched(live, body) : body;
    const query = new URLSearchParams(search);
    const options = { isDryRun: query.has("dryRun"), manager: isApply && query.get("fieldManager") };
    return copyOf(this.#write(id, wanted, options, caller));
  }

  /** Only its status can be written. It is kept on `kube-system`, to go with the objects when the cluster is rebuilt. */
  #defaultNamespace(body, search) {
    const system = this.objects.get("namespaces/kube-system");
    if (body && this.refusesConditions) throw refusal(403, "namespaces/status is forbidden");
    if (body && !search.includes("dryRun")) system.status = copyOf(body.status);
    return copyOf({ metadata: { name: "default" }, status: system.status });
  }

  #list(plural, namespace, selector, accept) {
    const items = [...this.objects]
      .filter(([id, object]) => id.startsWith(`${plural}/`) && isSelected(object, selector))
      .filter(([, { metadata }]) => !namespace || (metadata.namespace ?? namespace) === namespace)
      .map(([, object]) => (accept?.includes("PartialObjectMetadata") ? { metadata: object.metadata } : object));
    return copyOf({ items });
  }

  #stamped(object, live) {
    const resourceVersion = String(++this.#count);
    const uid = live?.metadata.uid ?? `${this.name}-${resourceVersion}`;
    const creationTimestamp = live?.metadata.creationTimestamp ?? this.#time();
    return copyOf({ ...object, metadata: { ...object.metadata, uid, resourceVersion, creationTimestamp } });
  }

  /** Each write takes a second. */
  #time() {
    return new Date(this.#count * 1000).toISOString();
  }

  #write(id, wanted, { isDryRun, manager }, caller) {
    if (wanted.data?.refused) throw refusal(422, `${id} is invalid: ${wanted.data.refused} is not allowed`);
    const before = this.objects.get(id);
    const after = this.#stamped(wanted, before);
    const contentOf = (object) =>
      JSON.stringify({ ...object, metadata: { ...object.metadata, resourceVersion: 0, managedFields: 0 } });
    if (before && contentOf(before) === contentOf(after)) return before;
    if (manager) after.metadata.managedFields = [{ manager, operation: "Apply", time: this.#time() }];
    if (isDryRun) return after;
    this.objects.set(id, after);
    this.#onChange({ cluster: this.name, id, before, after, caller });
    return after;
  }

  #delete(id, uid, caller) {
    const before = this.objects.get(id);
    if (uid !== undefined && uid !== before.metadata.uid) throw refusal(409, `Precondition failed: UID of ${id}`);
    this.objects.delete(id);
    this.#onChange({ cluster: this.name, id, before, after: undefined, caller });
    return {};
  }
}
