import { groupOf, hasMarker, type Manifest, refOf } from "../../api/manifest.ts";
import { InputError, messageOf } from "../../diagnostics/errors.ts";
import { type Json, type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import type { Clock } from "../../system/clock.ts";
import { ApiError, unless } from "../connection/api.ts";
import { changedPaths } from "../objects/content.ts";
import { DRY_RUN_MANAGER, overlaid } from "../objects/managed-fields.ts";
import { type ClusterObjects, uidOf, type WriteOptions } from "../objects/objects.ts";
import { poll } from "../objects/poll.ts";
import { tryApply } from "./dry-run.ts";

/** A live object, and the manifest that is to take its place. */
interface Replacement {
  readonly objects: ClusterObjects;
  readonly manifest: Manifest;
  readonly live: JsonObject;
}

/** Amounts in thousandths, by the names that a ResourceQuota limits. */
type Usage = Record<string, number>;

const ONE = 1000;
const QUOTAS = { apiVersion: "v1", plural: "resourcequotas", namespaced: true };
const EXCEEDED = /is forbidden: exceeded quota: [^,]*, requested: (\S*), used: /;

function isOverQuota(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status === 403 && EXCEEDED.test(error.message);
}

/** A quantity such as `500m` or `1.5Gi`, in thousandths. */
export function amountOf(quantity: Json | undefined): number {
  const [, number, prefix, binary] = /^(.*?)(?:([mkKMGTPE])(i)?)?$/.exec(String(quantity ?? 0)) ?? [];
  const power = prefix === "m" ? -1 : " KMGTPE".indexOf(prefix?.toUpperCase() ?? " ");
  return Math.round(Number(number) * (binary ? 1024 : 1000) ** power * 1000);
}

/** What an object takes of a quota besides its count. */
function demandsOf({ apiVersion, kind, spec }: JsonObject): Usage {
  const type = stringAt(spec, "type");
  const storage = amountOf(valueAt(spec, "resources", "requests", "storage"));
  const ofClass = `${stringAt(spec, "storageClassName")}.storageclass.storage.k8s.io`;
  const nodePorts = type === "LoadBalancer" || type === "NodePort" ? listAt(spec, "ports").length : 0;
  switch (apiVersion === "v1" && kind) {
    case "PersistentVolumeClaim":
      return {
        "requests.storage": storage,
        [`${ofClass}/requests.storage`]: storage,
        [`${ofClass}/persistentvolumeclaims`]: ONE,
      };
    case "Service":
      return { "services.loadbalancers": type === "LoadBalancer" ? ONE : 0, "services.nodeports": nodePorts * ONE };
    case "Pod":
      return demandsOfContainers(listAt(spec, "containers"));
    default:
      return {};
  }
}

function demandsOfContainers(containers: readonly Json[]): Usage {
  const usage: Usage = {};
  // A quota on `cpu` limits `requests.cpu`.
  for (const [prefix, side] of Object.entries({ "": "requests", "requests.": "requests", "limits.": "limits" })) {
    for (const [name, amount] of containers.flatMap((one) => Object.entries(objectAt(one, "resources", side))))
      usage[prefix + name] = (usage[prefix + name] ?? 0) + amountOf(amount);
  }
  return usage;
}

/**
 * Whether an object that a quota refuses beside the live one fits once that is gone. The refusal names only the first
 * quota that is exceeded, so all of the namespace's are read.
 */
async function fitsInstead({ objects, manifest, live }: Replacement, refusal: ApiError): Promise<boolean> {
  const { apiVersion, kind, namespace } = refOf(manifest);
  const plural = (await objects.discovery.find(apiVersion, kind))?.plural;
  const group = groupOf(apiVersion);
  const count = { [`count/${plural}${group && `.${group}`}`]: ONE };
  const taken = { ...count, ...(group ? {} : { [`${plural}`]: ONE }), ...demandsOf(live) };
  const hasEnded = kind === "Pod" && ["Succeeded", "Failed"].includes(stringAt(live, "status", "phase") ?? "");
  const freed = hasEnded ? count : taken;
  const pairs = (EXCEEDED.exec(refusal.message)?.[1] ?? "").split(",").map((pair) => pair.split("="));
  const requested: Usage = Object.fromEntries(pairs.map(([name, amount]) => [name, amountOf(amount)]));
  // What the manifest leaves to a default is taken to be as in the live object, unless the refusal says otherwise.
  const needed = { ...taken, ...demandsOf(manifest), ...requested };
  const fits = ({ status }: JsonObject): boolean =>
    Object.entries(objectAt(status, "hard")).every(([name, hard]) => {
      const rest = amountOf(valueAt(status, "used", name)) - (freed[name] ?? 0);
      return !needed[name] || rest + needed[name] <= amountOf(hard);
    });
  return (await unless([403], objects.list(QUOTAS, { namespace })))?.every(fits) ?? false;
}

/** Captures the reason that a webhook or a policy gives. */
const BY_ADMISSION =
  /(?:admission webhook ".*?" denied the request|ValidatingAdmissionPolicy '.*?' .*?denied request)(.*)/s;
const IMMUTABLE = /immutab|not mutable/i;
const UNCHANGEABLE = /(cannot|can not|can't|may not|must not) (be )?(chang|modif|updat)/i;

function namesChangedField(reason: string, manifest: Manifest, live: JsonObject): boolean {
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z]\w*/g) ?? [];
  // The words of a label's key, such as "name" and "namespace", are in many a message.
  const paths = changedPaths(live, overlaid(live, manifest)).filter((path) => !path.startsWith("metadata."));
  const changed = new Set(paths.flatMap(wordsOf));
  return wordsOf(reason).some((word) => changed.has(word));
}

/** Tries an update that only adds an annotation. */
async function acceptsOtherUpdates(objects: ClusterObjects, manifest: Manifest): Promise<boolean> {
  const { apiVersion, kind, namespace, name } = refOf(manifest);
  const metadata = { name, namespace: namespace || undefined, annotations: { "fairlead.dev/dry-run": "true" } };
  return (await tryApply(objects, { apiVersion, kind, metadata }, DRY_RUN_MANAGER)) !== undefined;
}

/**
 * Whether the cluster may have refused a change that it would accept in a new object. Its own validation has many words
 * for that, and `assertCreatable` tells. A webhook or a policy may only be freezing updates, and in much the same words.
 * Two signs speak against a freeze: it names a field that changes, and it lets another update pass.
 */
async function mayBeImmutable({ objects, manifest, live }: Replacement, refusal: ApiError): Promise<boolean> {
  const { status, message } = refusal;
  if (status >= 500) return false;
  const reason = BY_ADMISSION.exec(message)?.[1];
  if (reason === undefined) return status === 422 || IMMUTABLE.test(message) || UNCHANGEABLE.test(message);
  const namesField = namesChangedField(reason, manifest, live);
  if (IMMUTABLE.test(reason)) return namesField || acceptsOtherUpdates(objects, manifest);
  return UNCHANGEABLE.test(reason) && namesField && acceptsOtherUpdates(objects, manifest);
}

function addressesOf(service: JsonObject): string[] {
  const all = [valueAt(service, "spec", "clusterIP"), ...listAt(service, "spec", "clusterIPs")];
  return all.filter((address) => typeof address === "string").filter((address) => !["", "None"].includes(address));
}

/** The Service without the node ports and the addresses that the live one has, and frees when it goes. */
function withoutAllocations(service: Manifest, live: JsonObject): Manifest {
  const spec = objectAt(service, "spec");
  const held = listAt(live, "spec", "ports").map((port) => valueAt(port, "nodePort"));
  held.push(valueAt(live, "spec", "healthCheckNodePort"));
  const unlessHeld = (port: Json | undefined): Json | undefined => (held.includes(port) ? undefined : port);
  const ports = listAt(spec, "ports").map((port) => ({
    ...objectAt(port),
    nodePort: unlessHeld(valueAt(port, "nodePort")),
  }));
  const keepsAddress = addressesOf(service).some((address) => addressesOf(live).includes(address));
  const addresses = keepsAddress ? { clusterIP: undefined, clusterIPs: undefined } : {};
  return {
    ...service,
    spec: { ...spec, ...addresses, ports, healthCheckNodePort: unlessHeld(spec.healthCheckNodePort) },
  };
}

/** A dry run does not notice that another Service has the address. */
async function assertAddressesFree(objects: ClusterObjects, service: Manifest, live: JsonObject): Promise<void> {
  for (const name of addressesOf(service).filter((address) => !addressesOf(live).includes(address))) {
    const ref = { apiVersion: "networking.k8s.io/v1", kind: "IPAddress", namespace: "", name };
    if (await unless([403], objects.get(ref))) throw new InputError(`another Service has the clusterIP ${name}`);
  }
}

/** The new object, less what it can have only once the old one is gone. */
function besideLive(manifest: Manifest, live: JsonObject): Manifest {
  switch (`${groupOf(manifest.apiVersion)}/${manifest.kind}`) {
    case "/Service":
      return withoutAllocations(manifest, live);
    case "scheduling.k8s.io/PriorityClass":
      return live.globalDefault === true ? { ...manifest, globalDefault: undefined } : manifest;
    default:
      return manifest;
  }
}

/**
 * Tries the creation of an object that exists, as a dry run. Validation and admission come first, so only the clash of
 * names may remain, or a quota, which is checked last, that the old object fills.
 * @throws InputError if the new object would be refused, as it would be after the old one is gone.
 */
async function assertCreatable({ objects, manifest, live }: Replacement): Promise<void> {
  try {
    await objects.create(besideLive(manifest, live), { dryRun: true, lenient: true });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const isClash = error.status === 409 && !BY_ADMISSION.test(error.message);
    if (!isClash && !(isOverQuota(error) && (await fitsInstead({ objects, manifest, live }, error))))
      throw new InputError(`it is not recreated, since a new one would be refused: ${messageOf(error)}`, {
        cause: error,
      });
  }
  if (manifest.apiVersion === "v1" && manifest.kind === "Service") await assertAddressesFree(objects, manifest, live);
}

/** Whether the unit, or a marker on either version of the object, asks for `force`. */
export function isForced(force: boolean, versions: readonly JsonObject[]): boolean {
  return force || versions.some((one) => hasMarker(one, "force", "enabled"));
}

/**
 * The one test of whether `force` recreates an object whose update the cluster has refused. It writes nothing.
 * @throws the refusal again, or an InputError that says why a new object would not do either.
 */
export async function assertRecreatable(replacement: Replacement, force: boolean, refusal: unknown): Promise<void> {
  const mayForce = isForced(force, [replacement.manifest, replacement.live]);
  if (!(mayForce && refusal instanceof ApiError && (await mayBeImmutable(replacement, refusal)))) throw refusal;
  await assertCreatable(replacement);
}

/** @throws InputError if the old object is slow to go. A later apply then takes up the wait. */
export async function recreate(replacement: Replacement, clock: Clock, options: WriteOptions): Promise<JsonObject> {
  const { objects, manifest, live } = replacement;
  await objects.delete(refOf(manifest), uidOf(live) ?? "");
  let lingering: JsonObject | undefined;
  const isGone = async (): Promise<boolean> => {
    lingering = await objects.get(refOf(manifest));
    return uidOf(lingering ?? {}) !== uidOf(live);
  };
  if (!(await poll(clock, isGone))) {
    const finalizers = listAt(lingering, "metadata", "finalizers").map((name) => stringAt(name));
    const cause = finalizers.length > 0 ? `; its finalizers are ${finalizers.join(", ")}` : "";
    throw new InputError(`it is to be recreated, and the old one has not gone yet${cause}`);
  }
  // A quota learns of the deletion from a controller, a moment later.
  const createUnlessOverQuota = (): Promise<JsonObject | undefined> =>
    objects
      .apply(manifest, options)
      .catch((error: unknown) => (isOverQuota(error) ? undefined : Promise.reject(error)));
  return (await poll(clock, createUnlessOverQuota)) ?? objects.apply(manifest, options);
}
