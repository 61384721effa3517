import type { HealthExpressions } from "../../api/kustomization.ts";
import type { ObjectRef } from "../../api/manifest.ts";
import { ApiError } from "../../cluster/connection/api.ts";
import { expressionsFor, judgeByExpressions, needsJudging } from "../../cluster/health/health.ts";
import { judgeHealth } from "../../cluster/health/rules.ts";
import { type ClusterObjects, isObjectError, readEach } from "../../cluster/objects/objects.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { type JsonObject, objectAt, stringAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Ports } from "../../scheduling/ports.ts";
import type { Snapshots } from "../../sources/mirror/snapshots.ts";
import { Inventories } from "../../store/records/inventories.ts";
import { readStoredUnits } from "../../store/records/revisions.ts";
import { type Entry, objectRefOf } from "../../store/values/inventory-entry.ts";
import { eventNamespaceOf, eventReportsOf, type Subject } from "./events.ts";
import { podReportOf } from "./pods.ts";
import { type Secrecy, secrecyOf } from "./secrecy.ts";
import { imagesIn, isWorkload, podSpecOf, podsOf } from "./workloads.ts";

/** What the operator's own credentials reach, beside the table. */
export interface LiveAccess {
  readonly snapshots: () => Promise<Snapshots>;
  /** @throws if the cluster cannot be reached, or does not answer in time. */
  withCluster<T>(cluster: string, use: (objects: ClusterObjects) => Promise<T>): Promise<T>;
}

const MOST_OBJECTS = 500;
const EVENTS = { apiVersion: "v1", plural: "events", namespaced: true };
const WORST_FIRST = ["Failed", "Progressing", "Ready"];

/** @throws InputError if the unit's objects are on another cluster. */
async function openUnit({ records }: Ports, access: LiveAccess, cluster: string, id: string) {
  const [stored, inventories] = await Promise.all([
    readStoredUnits(records, cluster),
    new Inventories(records, cluster).read(),
  ]);
  const unit = KINDS.unitOf(stored.declarations.get(id)?.manifest);
  if (unit?.spec.kubeConfig || stored.statuses.get(id)?.remoteUid)
    throw new InputError("its objects are on the cluster that its spec.kubeConfig leads to, which is not read");
  const [{ entries }, secrecy] = await Promise.all([inventories.load(id), secrecyOf(access.snapshots, stored, id)]);
  return { entries, secrecy, custom: unit?.spec.healthCheckExprs ?? [] };
}

/** The answer of the call or, if the cluster refuses it, why. Its own words may quote an object, and are left out. */
function orRefusal<T extends object | undefined>(call: Promise<T>): Promise<T | string> {
  return call.catch((error: unknown) => {
    if (!isObjectError(error)) throw error;
    if (!(error instanceof ApiError)) return "it cannot be asked for";
    return error.status === 403 ? "your credentials do not allow it" : `the cluster answered ${error.status}`;
  });
}

function healthOf(entry: Entry, live: JsonObject | undefined, custom: readonly HealthExpressions[], now: number) {
  if (live === undefined) return { state: entry.mayVanish || entry.stale ? "Ready" : "Missing", why: "" };
  const expressions = expressionsFor(custom, entry);
  return { why: "", ...(expressions ? judgeByExpressions(expressions, live) : judgeHealth(entry, live, now)) };
}

function podSubjectOf(live: JsonObject): Subject {
  const [namespace = "", name = ""] = ["namespace", "name"].map((field) => stringAt(live, "metadata", field));
  return { ref: { apiVersion: "v1", kind: "Pod", namespace, name }, live };
}

/** Lists for each of the items. What is refused is in `refusals`, and costs nothing else. */
async function listForEach<T>(items: Iterable<T>, list: (item: T) => Promise<JsonObject[]>) {
  const answers = await readEach(items, (item) => orRefusal(list(item)));
  const refusals = answers.filter((answer) => typeof answer === "string");
  return { found: answers.flatMap((answer) => (typeof answer === "string" ? [] : answer)), refusal: refusals[0] };
}

async function readSurroundings(objects: ClusterObjects, subjects: readonly Subject[], secrecy: Secrecy, now: number) {
  const namespaces = new Set(subjects.map(({ ref }) => eventNamespaceOf(ref)));
  const [pods, events] = await Promise.all([
    listForEach(subjects, async ({ ref, live }) => (live && isWorkload(ref) ? podsOf(objects, ref, live) : [])),
    listForEach(namespaces, (namespace) => objects.list(EVENTS, { namespace })),
  ]);
  return {
    pods: pods.found
      .map((pod) => podReportOf(pod, secrecy, now))
      .sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state)),
    podsRefusal: pods.refusal,
    events: eventReportsOf(events.found, [...pods.found.map(podSubjectOf), ...subjects], secrecy),
    eventsRefusal: events.refusal,
  };
}

/** The health of a unit's objects as the cluster has them now, their Pods, and the events about both. No Secret is read. */
export async function readLiveUnit(ports: Ports, access: LiveAccess, cluster: string, id: string) {
  const { entries, secrecy, custom } = await openUnit(ports, access, cluster, id);
  const wanted = entries
    .filter(({ apiVersion, kind }) => !(apiVersion === "v1" && kind === "Secret"))
    .sort((a, b) => Number(needsJudging(b, custom)) - Number(needsJudging(a, custom)))
    .slice(0, MOST_OBJECTS);
  return access.withCluster(cluster, async (objects) => {
    const subjects: Subject[] = [];
    const reports = await readEach(wanted, async (entry) => {
      const ref = objectRefOf(entry);
      const live = await orRefusal(objects.get(ref));
      if (typeof live === "string") return { ...ref, state: "Unread", message: live };
      subjects.push({ ref, live });
      const { state, why } = healthOf(entry, live, custom, ports.clock.now());
      return { ...ref, state, message: secrecy.hidesMessages ? "" : why };
    });
    const { hidesMessages } = secrecy;
    return {
      objects: reports,
      ...(await readSurroundings(objects, subjects, secrecy, ports.clock.now())),
      hidesMessages,
    };
  });
}

async function imagesOf(objects: ClusterObjects, ref: ObjectRef): Promise<string[]> {
  const live = await objects.get(ref);
  if (live === undefined) return [];
  const pods = (await podsOf(objects, ref, live)).filter(
    (pod) => !["Succeeded", "Failed"].includes(stringAt(pod, "status", "phase") ?? ""),
  );
  return [podSpecOf(ref, live), ...pods.map((pod) => objectAt(pod, "spec"))].flatMap(imagesIn);
}

/** The images that a unit's workloads ask for, and those of the older Pods that they have yet to replace. */
export async function readImages(ports: Ports, access: LiveAccess, cluster: string, id: string): Promise<string[]> {
  const { entries, secrecy } = await openUnit(ports, access, cluster, id);
  const workloads = entries.filter(isWorkload);
  if (workloads.length === 0) return [];
  const images = await access.withCluster(cluster, async (objects) => {
    const answer = await orRefusal(readEach(workloads, (ref) => imagesOf(objects, ref)));
    if (typeof answer === "string") throw new InputError(`its workloads cannot be read: ${answer}`);
    return answer.flat();
  });
  return [...new Set(images.map(secrecy.name))].sort();
}
