import { groupOf, type ObjectRef } from "../../api/manifest.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../formats/json.ts";

const TEMPLATE = ["spec", "template", "spec"];

/** Where each kind that runs Pods has their spec. */
const POD_SPECS = new Map([
  ["/Pod", ["spec"]],
  ["apps/Deployment", TEMPLATE],
  ["apps/StatefulSet", TEMPLATE],
  ["apps/DaemonSet", TEMPLATE],
  ["apps/ReplicaSet", TEMPLATE],
  ["batch/Job", TEMPLATE],
  ["batch/CronJob", ["spec", "jobTemplate", ...TEMPLATE]],
]);

/** The kind of object that a workload runs its Pods through. Such an object has the workload's name and a suffix. */
const RUNS_THROUGH = new Map([
  ["Deployment", "ReplicaSet"],
  ["CronJob", "Job"],
]);

const podSpecPathOf = ({ apiVersion, kind }: ObjectRef) => POD_SPECS.get(`${groupOf(apiVersion)}/${kind}`);

export function isWorkload(ref: ObjectRef): boolean {
  return podSpecPathOf(ref) !== undefined;
}

export function podSpecOf(ref: ObjectRef, live: JsonObject): JsonObject {
  return objectAt(live, ...(podSpecPathOf(ref) ?? TEMPLATE));
}

export function imagesIn(podSpec: JsonObject): string[] {
  const containers = [...listAt(podSpec, "initContainers"), ...listAt(podSpec, "containers")];
  return containers.flatMap((container) => stringAt(container, "image") ?? []);
}

/** Whether a reference within the object's namespace names the object, or what it runs its Pods through. */
export function standsFor(reference: Json | undefined, { kind, name }: ObjectRef): boolean {
  const [givenKind, givenName = ""] = [stringAt(reference, "kind"), stringAt(reference, "name")];
  if (givenKind === kind) return givenName === name;
  return givenKind !== undefined && givenKind === RUNS_THROUGH.get(kind) && givenName.replace(/-[^-]*$/, "") === name;
}

/** A selector may also match the Pods of another workload, so their owners decide. */
export async function podsOf(objects: ClusterObjects, ref: ObjectRef, live: JsonObject): Promise<JsonObject[]> {
  if (ref.kind === "Pod") return [live];
  const labels = Object.entries(objectAt(live, "spec", "selector", "matchLabels"));
  const scope = { namespace: ref.namespace, labelSelector: labels.map(([key, value]) => `${key}=${value}`).join() };
  const pods = await objects.list({ apiVersion: "v1", plural: "pods", namespaced: true }, scope);
  return pods.filter((pod) => listAt(pod, "metadata", "ownerReferences").some((owner) => standsFor(owner, ref)));
}
