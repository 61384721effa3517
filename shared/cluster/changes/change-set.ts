import type { IgnoreRule } from "../../api/kustomization.ts";
import {
  groupOf,
  hasMarker,
  isExcluded,
  type Manifest,
  type ObjectRef,
  objectIdOf,
  refOf,
} from "../../api/manifest.ts";
import { aboutObject, type Diagnostic, describe, describeEach } from "../../diagnostics/diagnostic.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import { hasSameContent, normalise } from "../objects/content.ts";
import type { ListCache } from "../objects/list-cache.ts";
import { oursAfterTakeOver, overlaid, takeOverFields } from "../objects/managed-fields.ts";
import { type ClusterObjects, isObjectError, readEach, uidOf } from "../objects/objects.ts";
import { inStages } from "./apply-order.ts";
import { awaitsDefinition, kindDefinedBy } from "./definitions.ts";
import { changesNothing, dryRunApply } from "./dry-run.ts";
import { appliedDigestOf, isAsApplied } from "./entries.ts";
import { ignoredPathsOf, withIgnoredFields } from "./ignored-fields.ts";
import { type Deletion, decideDeletion, type PruneGuards } from "./prune.ts";
import { assertRecreatable } from "./recreate.ts";
import { refusedFieldIn } from "./refused-field.ts";

/** What a unit's manifests are compared with, and by which rules. */
export interface Comparison {
  readonly objects: ClusterObjects;
  /** Metadata of the objects that units own. */
  readonly owned: ListCache;
  /** The unit's inventory, by object id. */
  readonly known: ReadonlyMap<string, Entry>;
  /** Recreate an object that the cluster refuses as a change, and would accept as new. */
  readonly force: boolean;
  /** Fields that keep their live values. */
  readonly ignore?: readonly IgnoreRule[];
  /** Names the other unit to which an object that exists is left. It throws an InputError to fail the object too. */
  readonly keeperOf?: (manifest: Manifest, live: JsonObject, before?: Entry) => Promise<string | undefined>;
  /** Called before an object that the inventory holds is looked at for a change. It throws to end the whole apply. */
  readonly beforeChanging?: (before: Entry, live: JsonObject, wasApplied: boolean) => Promise<void>;
}

/** `live` is absent where the object did not have to be read. */
type NoWrite =
  | { readonly action: "unchanged"; readonly live?: JsonObject }
  | { readonly action: "skip"; readonly live?: JsonObject; readonly reason: string }
  | { readonly action: "leave"; readonly live: JsonObject; readonly keeper: string };

/** `manifest` is what to send. */
type Write =
  | { readonly action: "create"; readonly manifest: Manifest }
  | { readonly action: "update"; readonly manifest: Manifest; readonly live: JsonObject };

/** What becomes of one object. */
export type ObjectChange = { readonly ref: ObjectRef } & (
  | NoWrite
  | Deletion
  | { readonly action: "create"; readonly after: JsonObject }
  /** With a `reason`, the cluster does not take it as a change now, and `after` is only the manifest laid over `live`. */
  | {
      readonly action: "update" | "recreate";
      readonly live: JsonObject;
      readonly after: JsonObject;
      readonly reason?: string;
    }
  /** The cluster would refuse the object, or it cannot be compared. Neither ever means that it is gone. */
  | { readonly action: "fail" | "unknown"; readonly reason: string }
);

function reasonToSkip(manifest: Manifest, live: JsonObject, ignored: readonly string[]): string | undefined {
  if (isExcluded(live)) return "a marker on the live object excludes it";
  if (ignored.includes("")) return "an ignore rule covers all of it";
  return hasMarker(manifest, "ssa", "ifnotpresent") ? "it is only created, and exists" : undefined;
}

/**
 * Whether a normalised manifest has to be sent, found with as few requests as will do. The cluster's answer to a write,
 * be it real or a dry run, tells the rest: `assertRecreatable` judges a refusal.
 */
export async function decideChange(comparison: Comparison, manifest: Manifest): Promise<NoWrite | Write> {
  const { objects, owned, known, ignore = [] } = comparison;
  if (isExcluded(manifest)) return { action: "skip", reason: "a marker excludes it" };
  const before = known.get(objectIdOf(refOf(manifest)));
  const wasApplied = before?.digest === appliedDigestOf(manifest, ignore);
  if (wasApplied && before.keeper === undefined && (await isAsApplied(owned, before))) return { action: "unchanged" };

  const live = await objects.get(refOf(manifest));
  if (live === undefined) return { action: "create", manifest };
  const ignored = ignoredPathsOf(ignore, manifest);
  const reason = reasonToSkip(manifest, live, ignored);
  if (reason) return { action: "skip", live, reason };
  const keeper = await comparison.keeperOf?.(manifest, live, before);
  if (keeper) return { action: "leave", live, keeper };
  if (before) await comparison.beforeChanging?.(before, live, wasApplied);

  const wanted = withIgnoredFields(manifest, live, ignored, oursAfterTakeOver(manifest, live));
  const mayMatch = wasApplied && takeOverFields(manifest, live).length === 0;
  if (mayMatch && (await changesNothing(objects, wanted, live))) return { action: "unchanged", live };
  return { action: "update", manifest: wanted, live };
}

/** Carries out the decision as a dry run. `redefined` has the `GROUP/KIND` of each CRD whose spec would change before. */
async function dryRunChange(
  comparison: Comparison,
  given: Manifest,
  redefined: ReadonlySet<string>,
): Promise<ObjectChange> {
  const { objects } = comparison;
  const ref = refOf(given);
  // No contest is held: what was left to another unit, and is rendered as it was then, stays with that unit.
  const keeperOf: Comparison["keeperOf"] = async (manifest, _live, before) =>
    before?.digest === appliedDigestOf(manifest, comparison.ignore) ? before.keeper : undefined;
  const decided = await decideChange({ ...comparison, keeperOf }, normalise(given));
  // A new object is not tried, since its namespace or its kind may not exist yet either.
  if (decided.action === "create") return { ref, action: "create", after: decided.manifest };
  if (decided.action !== "update") return { ref, ...decided };
  const { manifest, live } = decided;
  try {
    const after = await dryRunApply(objects, manifest, live);
    return hasSameContent(after, live) ? { ref, action: "unchanged", live } : { ref, action: "update", live, after };
  } catch (refusal) {
    if (!isObjectError(refusal)) throw refusal;
    const untried = { ref, live, after: overlaid(live, manifest), reason: messageOf(refusal) };
    try {
      await assertRecreatable({ objects, manifest, live }, comparison.force, refusal);
      return { ...untried, action: "recreate" };
    } catch (error) {
      if (redefined.has(`${groupOf(ref.apiVersion)}/${ref.kind}`) || (await awaitsDefinition(objects, ref)))
        return { ...untried, action: "update" };
      return { ref, action: "fail", reason: await objects.faultOf(error) };
    }
  }
}

/**
 * What applying the manifests and then pruning would do, by the decisions that those make. Nothing is written.
 * With an `owner`, it covers the entries of the inventory that no manifest has. Other units may yet claim those.
 * @throws only if the cluster or the run fails.
 */
export async function changeSetOf(
  comparison: Comparison,
  manifests: readonly Manifest[],
  owner?: PruneGuards["owner"],
): Promise<ObjectChange[]> {
  const { objects, known } = comparison;
  const orUnknown = (ref: ObjectRef, change: Promise<ObjectChange>): Promise<ObjectChange> =>
    change.catch(async (error: unknown) => ({ ref, action: "unknown", reason: await objects.faultOf(error) }));
  const redefined = new Set<string>();
  const changeOf = async (manifest: Manifest): Promise<ObjectChange> => {
    const change = await orUnknown(refOf(manifest), dryRunChange(comparison, manifest, redefined));
    const isRedefinition = change.action === "update" && manifest.kind === "CustomResourceDefinition";
    if (isRedefinition && digestOf(change.live.spec) !== digestOf(change.after.spec))
      redefined.add(kindDefinedBy(manifest));
    return change;
  };
  const changes: ObjectChange[] = [];
  for (const stage of inStages(manifests)) changes.push(...(await readEach(stage, changeOf)));
  if (owner === undefined) return changes;

  const wanted = new Map(changes.map((change) => [objectIdOf(change.ref), "live" in change ? change.live : undefined]));
  const wantedUids = new Set([...wanted].map(([id, live]) => (live ? uidOf(live) : known.get(id)?.uid)));
  const deletionOf = async (ref: Entry): Promise<ObjectChange> => ({
    ref,
    ...decideDeletion(ref, await objects.get(ref), { owner, wantedUids, claimed: new Set() }),
  });
  const stale = [...known.values()].filter((entry) => !wanted.has(objectIdOf(entry)));
  return [...changes, ...(await readEach(stale, (entry) => orUnknown(entry, deletionOf(entry))))];
}

/** Each object that the cluster would refuse, or that cannot be compared. */
export function refusalsAmong(changes: readonly ObjectChange[]): Diagnostic[] {
  const failed = changes.flatMap((change) => (change.action === "fail" || change.action === "unknown" ? change : []));
  return failed
    .map(
      ({ ref, action, reason }): Diagnostic =>
        action === "fail"
          ? { code: "Failed", object: ref, message: reason, field: refusedFieldIn(reason) }
          : aboutObject("Failed", ref, `cannot be compared: ${reason}`),
    )
    .sort((a, b) => (describe(a) < describe(b) ? -1 : 1));
}

/** The same in words. */
export function failuresOf(changes: readonly ObjectChange[]): string[] {
  return describeEach(refusalsAmong(changes));
}
