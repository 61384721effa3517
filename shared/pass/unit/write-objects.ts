import { allowsDeletion, describeObject, type Manifest, objectIdOf, refOf } from "../../api/manifest.ts";
import { ownerLabelOf } from "../../api/owner-labels.ts";
import { type ApplyOptions, type ApplyResult, applyObjects } from "../../cluster/changes/apply.ts";
import { entryBeforeApply, isAsApplied } from "../../cluster/changes/entries.ts";
import { filterEach, readEach } from "../../cluster/objects/objects.ts";
import { InputError } from "../../diagnostics/errors.ts";
import type { Writing } from "../../kinds/common/context.ts";
import type { Discrepancy } from "../../kinds/common/questions.ts";
import { type Stop, stoppable } from "../../kinds/common/stoppable.ts";
import type { Inventory } from "../../store/records/inventories.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { holdOverwrites } from "../identity/overwrites.ts";
import { compareObjects, isUnknownWrite } from "../restores/unknown-writes.ts";
import { entryKeptBy, SharedObjects } from "./keepers.ts";
import { observeObjects } from "./observe.ts";
import { begin, type DeployTurn, type Turn } from "./turn.ts";

/** A kind whose list hangs must not keep out the commit that mends it. */
const LOOK_MS = 3000;

/** One write of a unit, once its children are known. */
interface Plan {
  readonly objects: readonly Manifest[];
  readonly writing: Writing;
  readonly before: Inventory;
  /** Stores the inventory as it is about to be, with the old entries that these leave stale. */
  intend(entries: readonly Entry[]): Promise<void>;
}

interface ObjectsWritten extends ApplyResult {
  /** Those that other units render too. Only a kind that lists its objects ahead shares any. */
  readonly shared?: SharedObjects;
  /** For each of the failures that is a deletion hold, its reason. */
  readonly holds?: readonly string[];
  readonly warnings?: readonly string[];
}

function unknownFieldWarningsOf(entries: readonly Entry[]): string[] {
  return entries.flatMap(({ unknownFields = [], ...ref }) =>
    unknownFields.map((path) => `${describeObject(ref)}: ${path} is left out, since ${ref.kind} has no such field`),
  );
}

/** Looks for writes that the table does not know among all of the unit's objects, before the first is changed. */
async function recheckBeforeApply(turn: DeployTurn, before: Inventory): Promise<Waiting | undefined> {
  const { located, rechecks, rights, ports } = turn;
  if (rights.observing) return undefined;
  const cancel = new AbortController();
  const tooSlow = ports.clock.sleep(LOOK_MS, cancel.signal).then((): Discrepancy => ({ isPartial: true }));
  const looking = Promise.race([compareObjects(turn, before.entries), tooSlow]);
  return rechecks.beforeWriting(turn, await looking.finally(() => cancel.abort()), located.target);
}

/** The same for each object that is about to change, since that look passes over what is slow or fails. */
function recheckEach(turn: DeployTurn, stop: Stop): ApplyOptions["beforeChanging"] {
  return async (entry, live, wasApplied) => {
    if (await isUnknownWrite(turn.ledger, turn.id, entry, live)) {
      const waiting = await turn.rechecks.beforeWriting(turn, { unknown: describeObject(entry) }, turn.located.target);
      if (waiting) stop(waiting);
    }
    if (!wasApplied) await turn.rechecks.beforeUpdating();
  };
}

/** Deletion holds also cover what `force` would delete and create again. The reason of each is added to `holds`. */
function askBeforeRecreating(
  { id, located, deletions }: DeployTurn,
  holds: string[],
): ApplyOptions["beforeRecreating"] {
  const all: Manifest[] = [];
  return async (manifest) => {
    if (allowsDeletion(manifest)) return;
    all.push(manifest);
    const { held } = await deletions.ask(id, { target: located.target, how: "recreate", objects: all.map(refOf) });
    if (held === undefined) return;
    holds.push(held);
    throw new InputError(`it has to be recreated, and ${held}`);
  };
}

/** Such a run goes on counting as rendered, or two units that each want an object of the other would wait for ever. */
function isRetryAfterWaiting({ status, located }: DeployTurn): boolean {
  const waited = status?.state === "Progressing" && status.reached === "rendered" && status.keepers !== undefined;
  return waited && status.target === located.target;
}

/** Lists the objects, and then applies those that differ. */
async function applyListed(turn: DeployTurn, plan: Plan): Promise<ObjectsWritten | Waiting> {
  const { objects, writing, before, intend } = plan;
  const { force = false, ignore = [] } = writing;
  const waiting =
    (await recheckBeforeApply(turn, before)) ?? (await holdOverwrites(turn, objects.map(refOf), turn.located.target));
  if (waiting) return waiting;
  const known = new Map(before.entries.map((entry) => [objectIdOf(entry), entry]));
  if (before.hash !== writing.digests?.hash) {
    if (!isRetryAfterWaiting(turn)) await begin(turn);
    await intend(objects.map((manifest) => entryBeforeApply({ known, ignore }, manifest)));
  }

  const owned = turn.listCache(ownerLabelOf(turn.kind), "metadata");
  const comparison = { objects: turn.objects, clock: turn.ports.clock, owned, known, force, ignore };
  const shared = new SharedObjects(turn, ignore);
  const holds: string[] = [];
  const options = { ...comparison, keeperOf: shared.keeperOf, beforeRecreating: askBeforeRecreating(turn, holds) };
  const applied = turn.rights.observing
    ? await observeObjects(turn, comparison, objects)
    : await stoppable((stop) => applyObjects({ ...options, beforeChanging: recheckEach(turn, stop) }, objects));
  if ("for" in applied) return applied;
  if (applied.written.length > 0)
    turn.written.push(...applied.entries.filter((entry) => entry.mark !== known.get(objectIdOf(entry))?.mark));
  const warnings = [...shared.warnings.toSorted(), ...unknownFieldWarningsOf(applied.entries)];
  return { ...applied, shared, holds, warnings };
}

/** Applies the objects with no record of them. */
async function applyUnlisted(turn: DeployTurn, { objects: manifests, writing }: Plan): Promise<ObjectsWritten> {
  const { objects, ports } = turn;
  const isWanted = async (manifest: Manifest): Promise<boolean> =>
    !writing.onlyCreate || (await objects.get(refOf(manifest))) === undefined;
  const wanted = await filterEach(manifests, isWanted);
  const owned = turn.listCache(ownerLabelOf(turn.kind), "metadata");
  const applied = await applyObjects({ objects, owned, clock: ports.clock, known: new Map(), force: false }, wanted);
  if (applied.written.length > 0) turn.written.push(...applied.entries);
  return applied;
}

/** Writes a unit's objects in the way that its kind's `inventory` stands for. */
export async function writeObjects(turn: DeployTurn, plan: Plan): Promise<ObjectsWritten | Waiting> {
  if (turn.kind.inventory === "ahead") return applyListed(turn, plan);
  if (turn.kind.inventory !== "behind") return applyUnlisted(turn, plan);
  const entries = [...(plan.writing.entries ?? [])];
  if (plan.writing.manifests.length > 0) await plan.intend(entries);
  return { entries, written: [], failures: [] };
}

/** Whether no object of the inventory has changed since it was applied, and each keeper still renders what it keeps. */
export async function hasNoDrift(turn: Turn): Promise<boolean> {
  const owned = turn.listCache(ownerLabelOf(turn.kind), "metadata");
  const isAsLeft = async (entry: Entry): Promise<boolean> =>
    (entry.keeper === undefined || (await entryKeptBy(turn.ledger, entry.keeper, entry)) !== undefined) &&
    isAsApplied(owned, entry);
  const wanted = (await turn.ledger.inventories.load(turn.id)).entries.filter(({ stale }) => !stale);
  return !(await readEach(wanted, isAsLeft)).includes(false);
}
