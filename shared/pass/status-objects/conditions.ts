import type { Manifest } from "../../api/manifest.ts";
import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from "../../formats/json.ts";
import { generationOf } from "./marks.ts";

/** What an object's condition Ready says. */
export interface Readiness {
  readonly status: "True" | "False" | "Unknown";
  readonly reason: string;
  readonly message: string;
  /** A further condition that holds, for the tools that judge any object: work is under way, or only a person can help. */
  readonly also?: "Reconciling" | "Stalled";
}

/** An object's status, but for what follows from the live object. */
export interface Shown {
  readonly ready: Readiness;
  readonly fields: JsonObject;
  /** The object's spec is not the one that runs, so its generation does not count as observed. */
  readonly isAstray?: boolean;
}

export const NOT_MANAGED: Readiness = {
  status: "False",
  reason: "NotManaged",
  message:
    "Nothing runs this object: Fairlead deploys to this cluster, and only what is in Git. Add it there, or delete it.",
  also: "Stalled",
};

export function progressing(message: string): Readiness {
  return { status: "Unknown", reason: "Progressing", message, also: "Reconciling" };
}

export function readyConditionOf(live: JsonObject | undefined): JsonObject {
  return objectAt(listAt(live, "status", "conditions").find((one) => stringAt(one, "type") === "Ready"));
}

export function timeOf(now: number): string {
  return new Date(now).toISOString().replace(/\.\d+Z$/, "Z");
}

/** As in Flux, a condition's time is that at which it last said something else. */
export function statusOf({ ready, fields, isAstray }: Shown, live: Manifest, now: number): JsonObject {
  const { also, status, reason, message } = ready;
  const before = readyConditionOf(live);
  const isSame = before.status === status && before.reason === reason && before.message === message;
  const observedGeneration = isAstray ? (before.observedGeneration ?? 0) : generationOf(live);
  const lastTransitionTime = isSame ? before.lastTransitionTime : timeOf(now);
  const common = { reason, message, observedGeneration, lastTransitionTime };
  const conditions = [
    { type: "Ready", status, ...common },
    ...(also ? [{ type: also, status: "True", ...common }] : []),
  ];
  return { ...fields, observedGeneration, conditions };
}

const OWN_TYPES = ["Ready", "Reconciling", "Stalled"];

function isOwn(condition: Json): boolean {
  return OWN_TYPES.includes(stringAt(condition, "type") ?? "");
}

/** The status, with the fields and the conditions of `further` that it lacks. */
export function withFurther(status: JsonObject, further: JsonObject): JsonObject {
  const given = Object.entries(status).filter(([, value]) => value !== undefined);
  const conditions = [...listAt(status, "conditions"), ...listAt(further, "conditions").filter((one) => !isOwn(one))];
  return { ...further, ...Object.fromEntries(given), conditions };
}

/** A field that only one side has is passed over: the CRD of an older Flux drops those that it does not know. */
function agree(wanted: Json | undefined, live: Json | undefined): boolean {
  if (wanted === undefined || live === undefined) return true;
  if (Array.isArray(wanted))
    return Array.isArray(live) && live.length === wanted.length && wanted.every((one, at) => agree(one, live[at]));
  if (!isObject(wanted)) return wanted === live;
  return isObject(live) && Object.entries(wanted).every(([field, value]) => agree(value, live[field]));
}

/** Whether the live object shows this status already. */
export function shows(live: Manifest, status: JsonObject): boolean {
  const before: JsonObject = {
    ...objectAt(live, "status"),
    conditions: listAt(live, "status", "conditions").filter(isOwn),
  };
  const isAcknowledged = before.lastHandledReconcileAt === status.lastHandledReconcileAt;
  const isObserved = (readyConditionOf(live).observedGeneration ?? 0) === status.observedGeneration;
  return isObserved && (isAcknowledged || live.kind === "ExternalArtifact") && agree(status, before);
}
