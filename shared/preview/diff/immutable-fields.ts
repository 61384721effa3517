import { groupOf, type Manifest } from "../../api/manifest.ts";
import { amountOf } from "../../cluster/changes/recreate.ts";
import { normalise } from "../../cluster/objects/content.ts";
import { digestOf } from "../../formats/digest.ts";
import { isObject, type Json, listAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";

/** Stands for a default that the cluster chooses. Such a field is known to change only if both versions set it. */
const CHOSEN = Symbol("chosen by the cluster");

/** By path, each with its default, or null if it has none. */
type Fields = Readonly<Record<string, Json | typeof CHOSEN>>;

const SELECTOR = { "spec.selector": null };
const ROLE = { "roleRef.kind": null, "roleRef.name": null };

/** What Kubernetes lets no update change, by `GROUP/KIND`. */
const IMMUTABLE: Readonly<Record<string, Fields>> = {
  "apps/Deployment": SELECTOR,
  "apps/DaemonSet": SELECTOR,
  "apps/ReplicaSet": SELECTOR,
  "apps/StatefulSet": {
    ...SELECTOR,
    "spec.serviceName": null,
    "spec.podManagementPolicy": "OrderedReady",
    "spec.volumeClaimTemplates": null,
  },
  "batch/Job": { "spec.selector": CHOSEN, "spec.template": null, "spec.completionMode": "NonIndexed" },
  "/Service": { "spec.clusterIP": CHOSEN },
  "/Secret": { type: "Opaque" },
  "/PersistentVolumeClaim": {
    "spec.accessModes": null,
    "spec.storageClassName": CHOSEN,
    "spec.volumeName": CHOSEN,
    "spec.volumeMode": "Filesystem",
    ...SELECTOR,
  },
  "/PersistentVolume": { "spec.csi.driver": null, "spec.csi.volumeHandle": null, "spec.nfs": null, "spec.local": null },
  "rbac.authorization.k8s.io/RoleBinding": ROLE,
  "rbac.authorization.k8s.io/ClusterRoleBinding": ROLE,
  "storage.k8s.io/StorageClass": {
    provisioner: null,
    parameters: null,
    reclaimPolicy: "Delete",
    volumeBindingMode: "Immediate",
  },
  "scheduling.k8s.io/PriorityClass": { value: 0, preemptionPolicy: "PreemptLowerPriority" },
  "networking.k8s.io/IngressClass": { "spec.controller": null },
  "node.k8s.io/RuntimeClass": { handler: null },
  "apiextensions.k8s.io/CustomResourceDefinition": { "spec.scope": null, "spec.names.kind": null },
};
const OF_SEALED_DATA: Fields = { immutable: false, data: null, binaryData: null };

/** Without nulls, and without the lists and maps that are empty, which all mean that a field is not set. */
export function withoutEmpty(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => withoutEmpty(item) ?? null) : undefined;
  if (!isObject(value)) return value ?? undefined;
  const entries = Object.entries(value).map(([key, field]) => [key, withoutEmpty(field)]);
  const kept = entries.filter(([, field]) => field !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

const sizeOf = (claim: Json): number => amountOf(valueAt(claim, "spec", "resources", "requests", "storage"));

/** A StatefulSet's template for claims, in one spelling. */
function claimOf(template: Json): Json {
  const spec = { volumeMode: "Filesystem", ...objectAt(template, "spec"), resources: String(sizeOf(template)) };
  return { metadata: valueAt(template, "metadata"), spec };
}

function fieldOf(object: Manifest, path: string): Json | undefined {
  const value = valueAt(object, ...path.split("."));
  return value === "" ? undefined : withoutEmpty(path.endsWith("ClaimTemplates") ? listAt(value).map(claimOf) : value);
}

/** The paths of the fields that differ, and that no update of a built-in kind may change. It takes no cluster to tell. */
export function immutableChanges(earlier: Manifest, later: Manifest): string[] {
  const [before, after] = [normalise(earlier), normalise(later)];
  const type = `${groupOf(after.apiVersion)}/${after.kind}`;
  const isSealed = ["/Secret", "/ConfigMap"].includes(type) && before.immutable === true;
  const changed = Object.entries({ ...IMMUTABLE[type], ...(isSealed && OF_SEALED_DATA) }).filter(([path, unset]) => {
    const [old, fresh] = [fieldOf(before, path), fieldOf(after, path)];
    if (unset !== CHOSEN) return digestOf(old ?? unset) !== digestOf(fresh ?? unset);
    return old !== undefined && fresh !== undefined && digestOf(old) !== digestOf(fresh);
  });
  const hadAddress = !fieldOf(before, "spec.clusterIP") && stringAt(before, "spec", "type") !== "ExternalName";
  const turnsHeadless = type === "/Service" && hadAddress && fieldOf(after, "spec.clusterIP") === "None";
  const shrinks = type === "/PersistentVolumeClaim" && sizeOf(after) < sizeOf(before);
  return [
    ...changed.map(([path]) => path),
    ...(turnsHeadless ? ["spec.clusterIP"] : []),
    ...(shrinks ? ["spec.resources.requests.storage"] : []),
  ];
}
