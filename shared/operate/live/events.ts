import type { ObjectRef } from "../../api/manifest.ts";
import { timeOfEvent, withoutPodSecrets } from "../../cluster/health/event-text.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { type JsonObject, numberAt, stringAt, valueAt } from "../../formats/json.ts";
import type { Secrecy } from "./secrecy.ts";
import { standsFor } from "./workloads.ts";

export interface Subject {
  readonly ref: ObjectRef;
  readonly live?: JsonObject | undefined;
}

const MOST_EVENTS = 30;
const MAX_MESSAGE_LENGTH = 1000;

/** The namespace that has the events about an object. */
export function eventNamespaceOf({ namespace }: ObjectRef): string {
  return namespace || "default";
}

function messageOf(event: JsonObject, { ref, live }: Subject): string {
  const message = shorten(stringAt(event, "message") ?? "", MAX_MESSAGE_LENGTH);
  return ref.kind === "Pod" ? withoutPodSecrets(message, stringAt(event, "reason") ?? "", live) : message;
}

/** The latest of the events that are about these objects, newest first. */
export function eventReportsOf(events: readonly JsonObject[], subjects: readonly Subject[], secrecy: Secrecy) {
  const own = events.flatMap((event) => {
    const about = valueAt(event, "involvedObject");
    const namespace = stringAt(about, "namespace") ?? "";
    const subject = subjects.find(({ ref }) => ref.namespace === namespace && standsFor(about, ref));
    return subject ? [{ event, subject, at: timeOfEvent(event) }] : [];
  });
  return own
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_EVENTS)
    .map(({ event, subject, at }) => ({
      id: stringAt(event, "metadata", "uid") ?? "",
      at,
      isWarning: stringAt(event, "type") === "Warning",
      reason: stringAt(event, "reason") ?? "",
      object: `${stringAt(event, "involvedObject", "kind")} ${stringAt(event, "involvedObject", "name")}`,
      count: numberAt(event, "series", "count") ?? numberAt(event, "count") ?? 1,
      message: secrecy.hidesMessages ? "" : messageOf(event, subject),
    }));
}
