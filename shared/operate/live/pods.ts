import { troubleOf } from "../../cluster/health/pod-trouble.ts";
import { type JsonObject, listAt, numberAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import type { Secrecy } from "./secrecy.ts";
import { imagesIn } from "./workloads.ts";

/** The Pod's statuses of containers, with the two texts of theirs that a trouble names as they may be shown. */
function containersOf(pod: JsonObject, field: string, { name }: Secrecy): JsonObject[] {
  return listAt(pod, "status", field).map((container) => ({
    ...objectAt(container),
    name: name(stringAt(container, "name") ?? ""),
    image: name(stringAt(container, "image") ?? ""),
  }));
}

/** It says what is wrong in the words of a unit's own status, and never with a container's output. */
export function podReportOf(pod: JsonObject, secrecy: Secrecy, now: number) {
  const containerStatuses = containersOf(pod, "containerStatuses", secrecy);
  const initContainerStatuses = containersOf(pod, "initContainerStatuses", secrecy);
  const status = { ...objectAt(pod, "status"), containerStatuses, initContainerStatuses };
  const trouble = troubleOf({ ...pod, status }, now);
  const ready = containerStatuses.filter((container) => valueAt(container, "ready") === true).length;
  const restarts = [...initContainerStatuses, ...containerStatuses].map((one) => numberAt(one, "restartCount") ?? 0);
  const unwell = trouble?.mayPass ? "Progressing" : "Failed";
  return {
    namespace: stringAt(pod, "metadata", "namespace") ?? "",
    name: stringAt(pod, "metadata", "name") ?? "",
    state: trouble ? unwell : "Ready",
    message: trouble?.words ?? stringAt(pod, "status", "phase") ?? "",
    ready: `${ready}/${listAt(pod, "spec", "containers").length}`,
    restarts: restarts.reduce((sum, count) => sum + count, 0),
    images: [...new Set(imagesIn(objectAt(pod, "spec")).map(secrecy.name))],
  };
}
