import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { MASK } from "../../diagnostics/masking/mask.ts";
import { redact } from "../../diagnostics/masking/redact.ts";
import { type JsonObject, keysIn, scalarsOf, stringAt, valueAt } from "../../formats/json.ts";

/** The kubelet's events that end with what a probe or a hook has printed. */
const WITH_OUTPUT = ["Unhealthy", "ProbeWarning", "FailedPostStartHook", "FailedPreStopHook"];

/** Its own words about a request, which hold nothing of the answer but its code. */
const OF_REQUEST =
  /^\w+ probe \w+: (HTTP probe failed with statuscode: \d+|(Get "[^"]*": )?(dial tcp \S+( connect: [a-z ]+| i\/o timeout)?|context deadline exceeded( \(Client\.Timeout [a-z ]+\))?))$/;

/** These are written by those who have not been given the Pod's Secrets. */
const BEFORE_SECRETS = /^(Failed to pull image |Back-off |\d+\/\d+ nodes are available)/;

function takesSecrets(pod: JsonObject): boolean {
  return keysIn(valueAt(pod, "spec")).some((key) => ["secret", "secretRef", "secretKeyRef", "csi"].includes(key));
}

/**
 * The text of an event about a Pod, as it may be shown. A container may print the Secrets that it is given, which no unit
 * need have read, and its runtime or a mount may quote them in a command line. A Pod that is gone may have had some.
 */
export function withoutPodSecrets(text: string, reason: string, pod: JsonObject | undefined): string {
  if ((pod && !takesSecrets(pod)) || OF_REQUEST.test(text) || BEFORE_SECRETS.test(text)) return text;
  if (WITH_OUTPUT.includes(reason)) return `${/^\w+ probe \w+/.exec(text)?.[0] ?? "Output"}: ${MASK}`;
  const names = ["namespace", "name"].map((field) => stringAt(pod, "metadata", field) ?? "");
  return redact(text, { clear: new ClearText([...names, ...scalarsOf(valueAt(pod, "spec"))]), secrets: [] });
}

export function timeOfEvent(event: JsonObject): number {
  const paths = [["series", "lastObservedTime"], ["lastTimestamp"], ["eventTime"], ["metadata", "creationTimestamp"]];
  return paths.map((path) => Date.parse(stringAt(event, ...path) ?? "")).find(Number.isFinite) ?? 0;
}
