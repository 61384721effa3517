import type { Clock } from "../model/clock.ts";
import { digestOf } from "../model/digest.ts";
import { InputError, messageOf } from "../model/errors.ts";
import type { Entry } from "../model/inventory.ts";
import { type JsonObject, listAt, objectAt, stringAt, valueAt } from "../model/json.ts";
import type { IgnoreRule } from "../model/kustomization.ts";
import { describeObject, hasMarker, type Manifest, objectIdOf, refOf } from "../model/manifest.ts";
import { mapToEnd } from "../model/map-to-end.ts";
import { ApiError } from "./api.ts";
import { inStages } from "./apply-order.ts";
import { takeOverFields } from "./field-managers.ts";
import { ignoredPathsOf } from "./ignore-rules.ts";
import { withIgnoredFields } from "./ignored-fields.ts";
import { type ClusterObjects, FIELD_MANAGER, isObjectError, uidOf } from "./objects.ts";
import { markOf, type Survey } from "./survey.ts";

export interface ApplyOptions {
  readonly objects: ClusterObjects;
  /** Metadata of the objects that units own. */
  readonly survey: Survey;
  readonly clock: Clock;
  /** What the inventory held, by object id. */
  readonly known: ReadonlyMap<string, Entry>;
  /** Recreate an object whose change the cluster refuses as immutable. */
  readonly force: boolean;
  /** Fields that keep their live values. */
  readonly ignore?: readonly IgnoreRule[];
  /** Called before an object is deleted to be recreated. It throws an InputError to prevent that. */
  readonly beforeRecreating?: (manifest: Manifest) => Promise<void>;
}

export interface ApplyResult {
  /** One for each manifest. Those that failed have no digest. */
  readonly entries: Entry[];
  readonly written: string[];
  readonly failures: string[];
}

export const OBJECT_CONCURRENCY = 8;
const SETTLE_MS = 30_000;
const IMMUTABLE =
  /immutable|may not change once set|cannot change roleRef|updates to statefulset spec for fields other/;

export function isExcluded(object: JsonObject): boolean {
  return hasMarker(object, "ssa", "ignore") || hasMarker(object, "reconcile", "disabled");
}

export function deletesItself(manifest: Manifest): boolean {
  return manifest.kind === "Job" && valueAt(manifest, "spec", "ttlSecondsAfterFinished") !== undefined;
}

/** Server-side apply would never remove a key that came through `stringData`, and a status is not ours to set. */
export function normalise(manifest: Manifest): Manifest {
  const { status: _, ...rest } = manifest;
  if (manifest.apiVersion !== "v1" || manifest.kind !== "Secret") return rest;
  const plain = Object.entries(objectAt(manifest, "stringData"));
  if (plain.length === 0 || plain.some(([, text]) => typeof text !== "string")) return rest;
  const encoded = plain.map(([key, text]) => [key, Buffer.from(String(text)).toString("base64")]);
  return { ...rest, stringData: undefined, data: { ...objectAt(manifest, "data"), ...Object.fromEntries(encoded) } };
}

/** Of a normalised manifest. A field that is no longer ignored has to be looked at again. */
export function appliedDigestOf(manifest: Manifest, ignore: readonly IgnoreRule[] = []): string {
  const ignored = ignoredPathsOf(ignore, manifest);
  return digestOf(ignored.length === 0 ? manifest : [manifest, ignored]);
}

/** What an apply could change, without the bookkeeping that changes by itself. */
export function contentOf(object: JsonObject): JsonObject {
  const bookkeeping = { managedFields: undefined, resourceVersion: undefined, generation: undefined };
  return { ...object, status: undefined, metadata: { ...objectAt(object, "metadata"), ...bookkeeping } };
}

/** For what takes the API server a moment, and is not worth another invocation. */
async function settle(clock: Clock, isDone: () => Promise<boolean>): Promise<boolean> {
  const deadline = clock.now() + SETTLE_MS;
  for (let delayMs = 20; !(await isDone()); delayMs = Math.min(1000, delayMs * 2)) {
    if (clock.now() > deadline) return false;
    await clock.sleep(delayMs);
  }
  return true;
}

/** Waits until the kind that a CRD defines can be used. */
export async function awaitDefinition(objects: ClusterObjects, clock: Clock, crd: Manifest): Promise<void> {
  const served = listAt(crd, "spec", "versions").find((version) => valueAt(version, "served") === true);
  if (served === undefined) return;
  const apiVersion = `${stringAt(crd, "spec", "group")}/${stringAt(served, "name")}`;
  const kind = stringAt(crd, "spec", "names", "kind") ?? "";
  if (await settle(clock, async () => (await objects.discovery.find(apiVersion, kind)) !== undefined)) return;
  throw new InputError("it was not established; look for a clash of names in its status");
}

async function write(
  { objects, clock, force, beforeRecreating }: ApplyOptions,
  manifest: Manifest,
  live?: JsonObject,
): Promise<JsonObject> {
  try {
    return await objects.apply(manifest);
  } catch (error) {
    const uid = live && uidOf(live);
    const immutable = error instanceof ApiError && error.causes.some((cause) => IMMUTABLE.test(cause));
    if (uid === undefined || !immutable || !(force || hasMarker(manifest, "force", "enabled"))) throw error;
    // Any other fault would refuse the new object too, after the old one is gone.
    await objects.assertCreatable(manifest);
    await beforeRecreating?.(manifest);
    await objects.delete(refOf(manifest), uid);
    await settle(clock, async () => uidOf((await objects.get(refOf(manifest))) ?? {}) !== uid);
    return objects.apply(manifest);
  }
}

async function applyOne(options: ApplyOptions, manifest: Manifest): Promise<{ entry: Entry; written: boolean }> {
  const { objects, survey, known, clock } = options;
  const ref = refOf(manifest);
  const digest = appliedDigestOf(manifest, options.ignore);
  const mayVanish = deletesItself(manifest) || undefined;
  const entryFor = (live: JsonObject): Entry => ({ ...ref, digest, uid: uidOf(live), mark: markOf(live), mayVanish });
  if (isExcluded(manifest)) return { entry: { ...ref, digest, skipped: true }, written: false };

  const before = known.get(objectIdOf(ref));
  const unchanged = before?.digest === digest;
  if (unchanged && (await isUnmoved(survey, before))) return { entry: { ...before, stale: undefined }, written: false };

  let live = await objects.get(ref);
  const ignored = ignoredPathsOf(options.ignore ?? [], manifest);
  if (live && (isExcluded(live) || ignored.includes("") || hasMarker(manifest, "ssa", "ifnotpresent"))) {
    return { entry: { ...entryFor(live), skipped: true }, written: false };
  }
  const handEdits = !hasMarker(manifest, "ssa", "merge");
  const takeOver = live ? takeOverFields(live, FIELD_MANAGER, { handEdits }) : [];
  if (takeOver.length > 0) live = await objects.patch(ref, takeOver);
  const payload = live ? withIgnoredFields(manifest, live, ignored) : manifest;
  if (live && unchanged) {
    const wanted = await objects.apply(payload, { dryRun: true }).catch((error: unknown) => {
      if (!isObjectError(error)) throw error;
      return {};
    });
    if (digestOf(contentOf(wanted)) === digestOf(contentOf(live))) return { entry: entryFor(live), written: false };
  }
  const applied = await write(options, payload, live);
  if (manifest.kind === "CustomResourceDefinition") await awaitDefinition(objects, clock, manifest);
  return { entry: entryFor(applied), written: true };
}

/** Whether the live object is as it was when it last matched its manifest. */
export async function isUnmoved(survey: Survey, entry: Entry): Promise<boolean> {
  if (entry.mark === undefined) return entry.skipped === true;
  const live = await survey.get(entry);
  return live === undefined ? entry.mayVanish === true : markOf(live) === entry.mark;
}

/**
 * Applies in stages, writing only what differs. An object that the cluster refuses does not stop the others.
 * @throws only if the cluster or the run fails.
 */
export async function applyObjects(options: ApplyOptions, manifests: readonly Manifest[]): Promise<ApplyResult> {
  const result: ApplyResult = { entries: [], written: [], failures: [] };
  const attempt = async (manifest: Manifest): Promise<Entry> => {
    const ref = refOf(manifest);
    try {
      const { entry, written } = await applyOne(options, normalise(manifest));
      if (written) result.written.push(describeObject(ref));
      return entry;
    } catch (error) {
      if (!isObjectError(error)) throw error;
      result.failures.push(`${describeObject(ref)}: ${messageOf(error)}`);
      return ref;
    }
  };
  for (const stage of inStages(manifests)) {
    result.entries.push(...(await mapToEnd(stage, attempt, { concurrency: OBJECT_CONCURRENCY })));
  }
  result.failures.sort();
  return result;
}
