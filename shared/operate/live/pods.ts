import { conditionOf } from "../../cluster/objects/conditions.ts";
import { type Json, type JsonObject, listAt, numberAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import type { Secrecy } from "./secrecy.ts";
import { imagesIn } from "./workloads.ts";

const STARTING = ["ContainerCreating", "PodInitializing"];

/** Never the message, which is the container's own output. */
function exitOf(terminated: Json | undefined): string {
  return `${stringAt(terminated, "reason") ?? "Error"} with exit code ${numberAt(terminated, "exitCode")}`;
}

function faultOf(container: Json): string | undefined {
  const waiting = stringAt(container, "state", "waiting", "reason");
  const [ended, endedBefore] = ["state", "lastState"].map((state) => valueAt(container, state, "terminated"));
  if (waiting !== undefined && !STARTING.includes(waiting))
    return endedBefore ? `${waiting}, after ${exitOf(endedBefore)}` : waiting;
  return numberAt(ended, "exitCode") ? exitOf(ended) : undefined;
}

function stateOf(pod: JsonObject, hasFault: boolean): "Ready" | "Progressing" | "Failed" {
  const phase = stringAt(pod, "status", "phase");
  if (hasFault || phase === "Failed") return "Failed";
  return phase === "Succeeded" || conditionOf(pod, "Ready", "True") ? "Ready" : "Progressing";
}

export function podReportOf(pod: JsonObject, secrecy: Secrecy) {
  const own = listAt(pod, "status", "containerStatuses");
  const all = [...listAt(pod, "status", "initContainerStatuses"), ...own];
  const faults = all.flatMap((container) => {
    const fault = faultOf(container);
    return fault ? [`${secrecy.name(stringAt(container, "name") ?? "")}: ${fault}`] : [];
  });
  const phase = stringAt(pod, "metadata", "deletionTimestamp") ? "Terminating" : stringAt(pod, "status", "phase");
  const reason = stringAt(pod, "status", "reason") ?? stringAt(conditionOf(pod, "PodScheduled", "False"), "reason");
  const ready = own.filter((container) => valueAt(container, "ready") === true).length;
  return {
    namespace: stringAt(pod, "metadata", "namespace") ?? "",
    name: stringAt(pod, "metadata", "name") ?? "",
    state: stateOf(pod, faults.length > 0),
    message: faults.join("; ") || (reason ?? phase ?? ""),
    ready: `${ready}/${listAt(pod, "spec", "containers").length}`,
    restarts: all.reduce((sum: number, container) => sum + (numberAt(container, "restartCount") ?? 0), 0),
    images: [...new Set(imagesIn(objectAt(pod, "spec")).map(secrecy.name))],
  };
}
