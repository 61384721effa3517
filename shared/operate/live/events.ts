import type { ObjectRef } from "../../api/manifest.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { MASK } from "../../diagnostics/masking/mask.ts";
import { redact } from "../../diagnostics/masking/redact.ts";
import { type JsonObject, keysIn, numberAt, scalarsOf, stringAt, valueAt } from "../../formats/json.ts";
import type { Secrecy } from "./secrecy.ts";
import { standsFor } from "./workloads.ts";

export interface Subject {
  readonly ref: ObjectRef;
  readonly live?: JsonObject | undefined;
}

const MOST_EVENTS = 30;
const MAX_MESSAGE_LENGTH = 1000;
/** The kubelet's events that end with what a probe or a hook has printed. */
const WITH_OUTPUT = ["Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"];

/** The namespace that has the events about an object. */
export function eventNamespaceOf({ namespace }: ObjectRef): string {
  return namespace || "default";
}

function takesSecrets(pod: JsonObject): boolean {
  return keysIn(valueAt(pod, "spec")).some((key) => ["secret", "secretRef", "secretKeyRef", "csi"].includes(key));
}

/** A container that is given Secrets may print them, and its runtime may quote them in a command line. */
function messageOf(event: JsonObject, { ref, live }: Subject): string {
  const message = shorten(stringAt(event, "message") ?? "", MAX_MESSAGE_LENGTH);
  if (ref.kind !== "Pod" || live === undefined || !takesSecrets(live)) return message;
  if (WITH_OUTPUT.includes(stringAt(event, "reason") ?? ""))
    return `${/^\w+ probe \w+/.exec(message)?.[0] ?? "Output"}: ${MASK}`;
  const clear = new ClearText([ref.namespace, ref.name, ...scalarsOf(valueAt(live, "spec"))]);
  return redact(message, { clear, secrets: [] });
}

function timeOf(event: JsonObject): number {
  const paths = [["series", "lastObservedTime"], ["lastTimestamp"], ["eventTime"], ["metadata", "creationTimestamp"]];
  return paths.map((path) => Date.parse(stringAt(event, ...path) ?? "")).find(Number.isFinite) ?? 0;
}

/** The latest of the events that are about these objects, newest first. */
export function eventReportsOf(events: readonly JsonObject[], subjects: readonly Subject[], secrecy: Secrecy) {
  const own = events.flatMap((event) => {
    const about = valueAt(event, "involvedObject");
    const namespace = stringAt(about, "namespace") ?? "";
    const subject = subjects.find(({ ref }) => ref.namespace === namespace && standsFor(about, ref));
    return subject ? [{ event, subject, at: timeOf(event) }] : [];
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
