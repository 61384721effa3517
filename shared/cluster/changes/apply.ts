import { describeObject, hasMarker, type Manifest, objectIdOf, refOf } from "../../api/manifest.ts";
import { type Diagnostic, describe } from "../../diagnostics/diagnostic.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { Clock } from "../../system/clock.ts";
import { normalise } from "../objects/content.ts";
import { appliedBy, FIELD_MANAGER, takeOverFields } from "../objects/managed-fields.ts";
import { uidOf, type WriteOptions, writeEach } from "../objects/objects.ts";
import { inStages } from "./apply-order.ts";
import { type Comparison, decideChange } from "./change-set.ts";
import { awaitDefinition } from "./definitions.ts";
import { appliedDigestOf, entryBeforeApply, entryOf } from "./entries.ts";
import { ignoredPathsOf, withIgnoredFields } from "./ignored-fields.ts";
import { assertRecreatable, recreate } from "./recreate.ts";
import { refusedFieldIn } from "./refused-field.ts";

export interface ApplyOptions extends Comparison {
  readonly clock: Clock;
  /** Called before an object is deleted to be recreated. It throws an InputError to prevent that. */
  readonly beforeRecreating?: (manifest: Manifest) => Promise<void>;
}

export interface ApplyResult {
  /** One for each manifest. Those whose change failed have no digest. */
  readonly entries: Entry[];
  readonly written: string[];
  readonly failures: Diagnostic[];
}

const MAX_UNKNOWN_FIELDS = 10;

async function update(
  options: ApplyOptions,
  manifest: Manifest,
  live: JsonObject,
  how: WriteOptions,
): Promise<JsonObject> {
  const { objects, clock, known, ignore = [] } = options;
  const ref = refOf(manifest);
  const takeOver = takeOverFields(manifest, live);
  if (takeOver.length > 0) await objects.patch(ref, takeOver);
  const written = await objects.apply(manifest, how).catch(async (refusal: unknown) => {
    await assertRecreatable({ objects, manifest, live }, options.force, refusal);
    await options.beforeRecreating?.(manifest);
    return recreate({ objects, manifest, live }, clock, how);
  });

  // Some fields can be taken over only after a write: it gives an owner to those of an object that had no
  // `managedFields`, and it removes an `ssa: Merge` that has left Git.
  const wasAdoptedOrMerged = known.get(objectIdOf(ref))?.uid !== uidOf(live) || hasMarker(live, "ssa", "merge");
  const rest = wasAdoptedOrMerged ? takeOverFields(manifest, written) : [];
  if (rest.length === 0) return written;
  const taken = await objects.patch(ref, rest);
  return objects.apply(withIgnoredFields(manifest, taken, ignoredPathsOf(ignore, manifest), appliedBy(FIELD_MANAGER)));
}

/** Carries out what `decideChange` says of a normalised manifest. */
async function applyOne(options: ApplyOptions, manifest: Manifest, written: string[]): Promise<Entry> {
  const { objects, clock, known, ignore } = options;
  const ref = refOf(manifest);
  const before = known.get(objectIdOf(ref));
  const entryFor = (live: JsonObject | undefined): Entry => entryOf(manifest, appliedDigestOf(manifest, ignore), live);
  const change = await decideChange(options, manifest);
  if (change.action === "skip") return { ...entryFor(change.live), skipped: true };
  if (change.action === "leave") return { ...entryFor(change.live), keeper: change.keeper };
  if (change.action === "unchanged")
    return change.live
      ? { ...entryFor(change.live), unknownFields: before?.unknownFields }
      : { ...ref, ...before, stale: undefined };

  let unknownFields: string[] | undefined;
  const onUnknownFields = (paths: string[]): void => {
    unknownFields = paths.slice(0, MAX_UNKNOWN_FIELDS);
  };
  const applied = await (change.action === "create"
    ? objects.apply(change.manifest, { onUnknownFields })
    : update(options, change.manifest, change.live, { onUnknownFields }));
  if (manifest.kind === "CustomResourceDefinition") await awaitDefinition(objects, clock, manifest);
  written.push(describeObject(ref));
  return { ...entryFor(applied), unknownFields };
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
      return await options.objects.inTurn(ref, () => applyOne(options, normalise(manifest), result.written));
    } catch (error) {
      const message = await options.objects.faultOf(error);
      result.failures.push({ code: "Failed", object: ref, message, field: refusedFieldIn(message) });
      return entryBeforeApply(options, manifest);
    }
  };
  for (const stage of inStages(manifests)) {
    result.entries.push(...(await writeEach(stage, attempt)));
  }
  result.failures.sort((a, b) => (describe(a) < describe(b) ? -1 : 1));
  return result;
}
