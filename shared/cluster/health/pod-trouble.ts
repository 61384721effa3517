import { type Json, type JsonObject, listAt, numberAt, stringAt, valueAt } from "../../formats/json.ts";
import { conditionOf } from "../objects/conditions.ts";

/** What is wrong with a Pod, in words that stay the same while its containers restart and it is replaced. */
export interface Trouble {
  readonly pod: JsonObject;
  readonly container?: string;
  readonly words: string;
  /** The Pod may only be starting, so this counts only with a warning. */
  readonly mayPass?: boolean;
}

const STARTING = ["ContainerCreating", "PodInitializing"];
/** The kubelet goes back and forth between the two. */
const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff"];
/** After a run of this length, the kubelet too forgets a container's crashes. */
const CRASH_MEMORY_MS = 600_000;

function describeEnd(end: Json | undefined): string {
  const [reason, code] = [stringAt(end, "reason"), numberAt(end, "exitCode")];
  return code === undefined ? "" : ` with exit code ${code}${reason && reason !== "Error" ? ` (${reason})` : ""}`;
}

/** A container that crashes is seen waiting, running and ended by turns. All three read the same. */
function faultOf(container: Json, restarts: boolean, now: number): string | undefined {
  const waiting = stringAt(container, "state", "waiting", "reason") ?? "";
  if (PULL_FAILURES.includes(waiting)) {
    return `cannot pull ${stringAt(container, "image") || "its image"} (${PULL_FAILURES.join(", ")})`;
  }
  if (waiting !== "" && waiting !== "CrashLoopBackOff" && !STARTING.includes(waiting))
    return `cannot start (${waiting})`;
  const ended = valueAt(container, "state", "terminated");
  const end = ended ?? valueAt(container, "lastState", "terminated");
  const isRecent = end !== undefined && !(now - Date.parse(stringAt(end, "finishedAt") ?? "") > CRASH_MEMORY_MS);
  const hasRestarted = restarts && (numberAt(container, "restartCount") ?? 0) > 0;
  if (waiting === "CrashLoopBackOff" || (hasRestarted && isRecent))
    return `keeps crashing (CrashLoopBackOff)${describeEnd(end)}`;
  return numberAt(ended, "exitCode") ? `ended${describeEnd(ended)}` : undefined;
}

/** The containers that are not ready, the init containers first. One that has done its work is left out. */
function unreadyContainersOf(pod: JsonObject): { label: string; name: string; status: Json }[] {
  const isServer = (stringAt(pod, "spec", "restartPolicy") ?? "Always") === "Always";
  return Object.entries({ initContainerStatuses: "init container", containerStatuses: "container" }).flatMap(
    ([field, noun]) =>
      listAt(pod, "status", field).flatMap((status) => {
        const name = stringAt(status, "name") ?? "";
        const mayEnd = !isServer || field === "initContainerStatuses";
        const isDone = mayEnd && numberAt(status, "state", "terminated", "exitCode") === 0;
        return isDone || valueAt(status, "ready") === true ? [] : { label: `${noun} ${name}`, name, status };
      }),
  );
}

export function troubleOf(pod: JsonObject, now: number): Trouble | undefined {
  const [phase, reason] = ["phase", "reason"].map((field) => stringAt(pod, "status", field));
  if (phase === "Succeeded" || conditionOf(pod, "Ready", "True")) return undefined;
  if (stringAt(pod, "metadata", "deletionTimestamp")) return { pod, words: "a Pod does not stop", mayPass: true };
  if (phase === "Failed" && reason) return { pod, words: `a Pod has failed (${reason})` };
  const containers = unreadyContainersOf(pod);
  for (const { label, name, status } of containers) {
    const fault = faultOf(status, phase !== "Failed", now);
    if (fault) return { pod, container: name, words: `${label} ${fault}` };
  }
  const unscheduled = stringAt(conditionOf(pod, "PodScheduled", "False"), "reason");
  if (unscheduled) return { pod, words: `a Pod cannot be scheduled (${unscheduled})` };
  const [first] = containers;
  if (first === undefined) return { pod, words: "a Pod is not ready", mayPass: true };
  const waiting = stringAt(first.status, "state", "waiting", "reason");
  const words = `${first.label} ${waiting ? `has not started (${waiting})` : "is not ready"}`;
  return { pod, container: first.name, words, mayPass: true };
}
