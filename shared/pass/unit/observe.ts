import { describeObject, type Manifest, objectIdOf, refOf } from "../../api/manifest.ts";
import { labelledOwnerOf } from "../../api/owner-labels.ts";
import type { ApplyResult } from "../../cluster/changes/apply.ts";
import { type Comparison, changeSetOf, type ObjectChange, refusalsAmong } from "../../cluster/changes/change-set.ts";
import { entryBeforeApply } from "../../cluster/changes/entries.ts";
import { changedPaths, contentOf } from "../../cluster/objects/content.ts";
import { deletionPolicyOf } from "../../kinds/common/kind.ts";
import type { PruneOutcome } from "../../kinds/common/outcome.ts";
import { removeChildren } from "../../resolve/lifting/declare.ts";
import type { Change } from "../../store/records/handover.ts";
import { hasStale } from "../../store/records/inventories.ts";
import { unwantedIn } from "../deletion/ownership.ts";
import { type DeployTurn, labelledOwner, type PruneTurn, type Turn } from "./turn.ts";

const MAX_CHANGES = 100;
const MAX_FIELDS = 10;

export function noteChanges({ notes }: Turn, all: readonly Change[]): void {
  const changes = all
    .slice(0, MAX_CHANGES)
    .map((change) => ({ ...change, fields: change.fields.slice(0, MAX_FIELDS) }));
  notes.observation = { count: all.length, changes };
}

function shownOf(change: ObjectChange): Change[] {
  const object = describeObject(change.ref);
  switch (change.action) {
    case "create":
    case "delete":
      return [{ object, action: change.action, fields: [] }];
    case "update":
    case "recreate": {
      const untried = change.action === "update" && change.reason ? ["its CRD has to change first"] : [];
      const fields = [...untried, ...changedPaths(contentOf(change.live), contentOf(change.after))];
      return [{ object, action: change.action, fields }];
    }
    default:
      return [];
  }
}

/** A unit that has dropped an object shows it as deleted until it learns that this one now renders it. */
async function tellFormerOwners(run: DeployTurn, changes: readonly ObjectChange[]): Promise<void> {
  const owners = changes.flatMap((change) =>
    change.action === "update" ? labelledOwnerOf(run.kind, change.live) : [],
  );
  for (const owner of new Set(owners)) {
    if (owner !== run.id && run.ledger.statuses.get(owner) && hasStale(await run.ledger.inventories.load(owner)))
      await run.ledger.inventories.invalidate(owner);
  }
}

/** Stands in for an apply, and notes its change set. */
export async function observeObjects(
  run: DeployTurn,
  comparison: Comparison,
  manifests: readonly Manifest[],
): Promise<ApplyResult> {
  const pruning = deletionPolicyOf(run.kind, run.unit).prunes ? labelledOwner(run) : undefined;
  const changes = await changeSetOf(comparison, manifests, pruning);
  await tellFormerOwners(
    run,
    changes.filter(({ ref }) => !comparison.known.has(objectIdOf(ref))),
  );
  // Asked last, since the unit that takes an object over may be running beside this one.
  const wouldPrune = changes.some(({ action }) => action === "delete")
    ? await run.deletions.wouldPrune(run.id)
    : undefined;
  const due = changes.filter((change) => change.action !== "delete" || wouldPrune?.(change.ref, change.live));
  noteChanges(run, due.flatMap(shownOf));
  // Without a mark, an object is compared again at the next checksDrift. A Job that has completed is not to run again,
  // and an object that is left to a keeper stays so.
  const entries = manifests.map((manifest) => {
    const entry = entryBeforeApply(comparison, manifest);
    return entry.mayVanish || entry.keeper ? entry : refOf(manifest);
  });
  return { entries, written: [], failures: refusalsAmong(changes) };
}

/** Lifted children go. A unit that has left Git stays for as long as any object that it would delete does. */
export async function pruneObserved(run: PruneTurn): Promise<PruneOutcome> {
  const { id, ledger, removed, objects } = run;
  const inventory = await ledger.inventories.load(id);
  if ((await removeChildren(run, id, unwantedIn(inventory, removed).children)).length > 0) return { kind: "again" };
  const wouldPrune = removed ? await run.deletions.wouldPrune(id) : undefined;
  for (const entry of removed ? inventory.entries : []) {
    const live = await objects.get(entry);
    if (live && wouldPrune?.(entry, live))
      return { for: "approval", message: "it has left Git, and nothing is deleted while the cluster is observed" };
  }
  if (!removed) await ledger.inventories.save(id, { ...inventory, staleChildren: [] });
  return { kind: "done" };
}
