import type { ObjectRef } from "../../api/manifest.ts";
import { type Json, type JsonObject, listAt, numberAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import { conditionOf } from "../objects/conditions.ts";
import { type ClusterObjects, type Found, uidOf } from "../objects/objects.ts";
import { type Trouble, troubleOf } from "./pod-trouble.ts";
import { lastWarningIn } from "./warnings.ts";

/** A look at the Pods only adds words to a verdict, so it is kept small and short. */
const MAX_WORKLOADS = 5;
const MAX_ITEMS = 500;
const IDLE_MS = 5000;

const isPod = ({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): boolean =>
  apiVersion === "v1" && kind === "Pod";

/** Whether the object is a Pod or has a template for Pods, whatever its kind. */
export function runsPods(ref: Pick<ObjectRef, "apiVersion" | "kind">, object: JsonObject): boolean {
  return isPod(ref) || valueAt(object, "spec", "template", "spec", "containers") !== undefined;
}

function termOf(expression: Json): string {
  const [key = "", operator] = ["key", "operator"].map((field) => stringAt(expression, field));
  if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists" ? key : `!${key}`;
  return `${key} ${operator === "In" ? "in" : "notin"} (${listAt(expression, "values").join(",")})`;
}

/** A ReplicationController has plain labels for a selector, and a custom kind may have none but in its status. */
function selectorOf(workload: JsonObject): string {
  const { matchLabels, matchExpressions, ...plain } = objectAt(workload, "spec", "selector");
  const termsOf = (labels: JsonObject): string[] => Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const terms = [...termsOf({ ...plain, ...objectAt(matchLabels) }), ...listAt(matchExpressions).map(termOf)];
  const ofTemplate = termsOf(objectAt(workload, "spec", "template", "metadata", "labels"));
  return terms.join(",") || stringAt(workload, "status", "selector") || ofTemplate.join(",");
}

/** Nothing where the unit may not list them, or the list fails. */
async function listIn(
  objects: ClusterObjects,
  { namespace }: ObjectRef,
  plural: string,
  selector: Record<string, string>,
): Promise<JsonObject[] | undefined> {
  const query = new URLSearchParams({ ...selector, limit: String(MAX_ITEMS) });
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/${plural}?${query}`;
  const page = await objects.orElse<Json | undefined>(
    objects.api.request({ method: "GET", path, idleMs: IDLE_MS }),
    undefined,
  );
  return page === undefined ? undefined : listAt(page, "items").map((item) => objectAt(item));
}

/** The Pods of a hook or a test often have the labels that a workload selects. */
function belongsTo({ ref, live }: Found, pod: JsonObject): boolean {
  const [owner] = listAt(pod, "metadata", "ownerReferences");
  if (owner === undefined || stringAt(owner, "uid") === uidOf(live)) return true;
  const isOfReplicaSet =
    stringAt(owner, "kind") === "ReplicaSet" && !["Job", "StatefulSet", "DaemonSet"].includes(ref.kind);
  return isOfReplicaSet && stringAt(owner, "name")?.startsWith(`${ref.name}-`) === true;
}

async function podsOf(objects: ClusterObjects, workload: Found): Promise<JsonObject[] | undefined> {
  if (isPod(workload.ref)) return [workload.live];
  const labelSelector = selectorOf(workload.live);
  const pods = labelSelector === "" ? undefined : await listIn(objects, workload.ref, "pods", { labelSelector });
  return pods?.filter((pod) => belongsTo(workload, pod));
}

/** By name and not by UID in the request, since an event need not have one. */
async function warningsAbout(
  objects: ClusterObjects,
  where: ObjectRef,
  kind: string,
  object: JsonObject,
): Promise<JsonObject[]> {
  const name = stringAt(object, "metadata", "name");
  const fieldSelector = `type=Warning,involvedObject.kind=${kind},involvedObject.name=${name}`;
  const events = (await listIn(objects, where, "events", { fieldSelector })) ?? [];
  return events.filter((event) => [undefined, uidOf(object)].includes(stringAt(event, "involvedObject", "uid")));
}

const createdAt = (pod: JsonObject): string => stringAt(pod, "metadata", "creationTimestamp") ?? "";

function revisionOf(pod: JsonObject | undefined): string | undefined {
  const labels = objectAt(pod, "metadata", "labels");
  return stringAt(labels, "pod-template-hash") ?? stringAt(labels, "controller-revision-hash");
}

/** The same one at each look: of the newest revision if it has any, and certain if any is. */
function worstAmong(workload: Found, pods: readonly JsonObject[], now: number): Trouble | undefined {
  const newest = revisionOf(pods.toSorted((a, b) => createdAt(a).localeCompare(createdAt(b))).at(-1));
  const isOld = (pod: JsonObject): boolean => revisionOf(pod) !== newest;
  // A Deployment waits neither for the Pods that it is replacing, nor for those that were evicted long ago.
  const matters = (pod: JsonObject): boolean =>
    workload.ref.kind !== "Deployment" || !(isOld(pod) || stringAt(pod, "status", "phase") === "Failed");
  const keyOf = ({ pod, mayPass = false, words }: Trouble): string =>
    [mayPass, isOld(pod), words, createdAt(pod), stringAt(pod, "metadata", "name")].join("\n");
  const troubles = pods.filter(matters).flatMap((pod) => troubleOf(pod, now) ?? []);
  return troubles.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))[0];
}

/** A quota, a policy or a missing service account keeps the Pods from being made at all. */
async function whyNoPods(
  objects: ClusterObjects,
  { ref, live }: Found,
  count: number | undefined,
): Promise<string | undefined> {
  const failure = conditionOf(live, "ReplicaFailure", "True");
  const wanted = numberAt(live, "status", "desiredNumberScheduled") ?? numberAt(live, "spec", "replicas") ?? 1;
  const lacksPods = count !== undefined && count < wanted && ref.kind !== "Deployment";
  const events = failure ? [objectAt(failure)] : lacksPods ? await warningsAbout(objects, ref, ref.kind, live) : [];
  const warning = lastWarningIn(
    events.filter((event) => stringAt(event, "reason") === "FailedCreate"),
    {},
  );
  return warning === "" ? undefined : `its Pods cannot be created${warning}`;
}

async function troubleIn(objects: ClusterObjects, workload: Found, now: number): Promise<string | undefined> {
  const pods = await podsOf(objects, workload);
  const trouble = worstAmong(workload, pods ?? [], now);
  if (trouble) {
    const events = await warningsAbout(objects, workload.ref, "Pod", trouble.pod);
    const warning = lastWarningIn(events, trouble.pod, trouble.container);
    if (warning !== "" || !trouble.mayPass) return trouble.words + warning;
  }
  return isPod(workload.ref) ? undefined : whyNoPods(objects, workload, pods?.length);
}

/** Before its controller has seen a change, the Pods are still those of the version before. */
function isUpToDate({ live }: Found): boolean {
  const observed = numberAt(live, "status", "observedGeneration");
  return observed === undefined || observed === numberAt(live, "metadata", "generation");
}

/**
 * The first of these unhealthy objects that has a Pod in trouble, with the container, its reason and its last warning.
 * It costs a list of Pods and one of events for each workload that it looks at, under the rights of `objects`.
 */
export async function findPodTrouble<F extends Found>(
  objects: ClusterObjects,
  unhealthy: readonly F[],
  now: number,
): Promise<{ workload: F; trouble: string } | undefined> {
  const workloads = unhealthy.filter((one) => runsPods(one.ref, one.live) && isUpToDate(one));
  for (const workload of workloads.slice(0, MAX_WORKLOADS)) {
    const trouble = await troubleIn(objects, workload, now);
    if (trouble) return { workload, trouble };
  }
  return undefined;
}
