import { waitUntilNone } from "./waiting.ts";

/** Kinds that only record what happened, and those that Fairlead lifts. */
const UNCOMPARED = /^(Event|Endpoints|EndpointSlice|IPAddress|ComponentStatus|Node)$/;
const WORKLOADS = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"];

const isCompared = ({ apiVersion, kind }) => !UNCOMPARED.test(kind) && !apiVersion.includes("toolkit.fluxcd.io/");
const holds = ({ status }, ...types) =>
  status?.conditions?.some?.((condition) => types.includes(condition.type) && condition.status === "True");

/** What Kubernetes' own controllers make, partly under random names, from the objects that are compared. */
function isDerived({ kind, metadata }) {
  if (kind === "ServiceAccount") return metadata.name === "default" && !metadata.labels;
  if (kind === "APIService") return metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"] !== undefined;
  return metadata.ownerReferences?.some((owner) => owner.controller && WORKLOADS.includes(owner.kind));
}

function isBusyJob(job) {
  if (holds(job, "Complete", "Failed")) return job.spec.ttlSecondsAfterFinished === 0;
  const runsLong = Number(job.spec.template.metadata?.annotations?.["sandbox.fairlead.dev/run-seconds"]) > 60;
  return !runsLong && !holds(job, "Suspended");
}

/** Whether Kubernetes' own controllers, or the stand-in kubelet, are about to change it. */
function isBusy(object, uids) {
  const { kind, metadata, status } = object;
  if (metadata.deletionTimestamp) {
    if (kind === "Namespace") return !holds(object, "NamespaceFinalizersRemaining");
    return (metadata.finalizers ?? []).every((finalizer) => !finalizer.includes("example.com"));
  }
  if (metadata.ownerReferences?.length > 0 && metadata.ownerReferences.every(({ uid }) => !uids.has(uid))) return true;
  if (kind === "Job") return isBusyJob(object);
  if (kind === "ClusterRole") return object.aggregationRule !== undefined && !(object.rules?.length > 0);
  if (kind === "Pod") return status.phase === "Pending";
  return WORKLOADS.includes(kind) && status.observedGeneration !== metadata.generation;
}

/** The objects that `isWanted` accepts, once Kubernetes has nothing left to do about them. */
export async function listAtRest(api, isWanted) {
  let wanted;
  await waitUntilNone("Kubernetes is not done with", async () => {
    const all = await api.list(isCompared);
    const uids = new Set(all.map(({ metadata }) => metadata.uid));
    wanted = all.filter(isWanted);
    const busy = wanted.filter((object) => isBusy(object, uids));
    return busy.map(({ kind, metadata }) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`);
  });
  return wanted.filter((object) => !isDerived(object));
}
