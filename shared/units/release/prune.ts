import { OBJECT_CONCURRENCY } from "../../cluster/apply.ts";
import { inStages } from "../../cluster/apply-order.ts";
import { uidOf } from "../../cluster/objects.ts";
import { uninstallArgs } from "../../helm/commands.ts";
import { goesWithRelease } from "../../helm/release-objects.ts";
import { ReleaseStorage } from "../../helm/storage.ts";
import { ownerOf } from "../../helm/witness.ts";
import { digestOf } from "../../model/digest.ts";
import type { HelmRelease } from "../../model/flux-object.ts";
import { isSameHistory, type ReleaseRef, releaseOf } from "../../model/helm-release.ts";
import type { Entry } from "../../model/inventory.ts";
import { stringAt } from "../../model/json.ts";
import { OWNER_NAME_LABEL } from "../../model/manifest.ts";
import { mapToEnd } from "../../model/map-to-end.ts";
import { declaredBy } from "../../model/stored-manifest.ts";
import { removeChildren } from "../declare.ts";
import type { PruneRun, UnitContext } from "../driver.ts";
import type { Ledger } from "../ledger.ts";
import type { PruneOutcome } from "../outcome.ts";
import { shareCluster } from "../tenancy/tenancy.ts";
import { command, ensureTimeFor } from "./command.ts";

type Context = UnitContext & { readonly id: string; readonly unit: HelmRelease };

/** The other units that Git declares for the same release. */
export function rivalsOf(ledger: Ledger, id: string, ref: ReleaseRef): string[] {
  const { inventories } = ledger;
  return ledger.allInForce().flatMap(([other, { manifest, removed, parent }]) => {
    const unit = other !== id && !removed ? declaredBy(manifest) : undefined;
    const isRival =
      unit?.kind === "HelmRelease" && isSameHistory(releaseOf(unit), ref) && shareCluster(ledger, id, other);
    return isRival && !inventories.summary(parent ?? "")?.staleChildren.includes(other) ? [other] : [];
  });
}

/**
 * Uninstalls the release only if its history names this unit and no other unit wants it. Answers whether it is gone.
 * @throws HelmError
 */
export async function uninstallRelease(
  context: Context,
  ref: ReleaseRef,
  begin: () => Promise<void>,
): Promise<boolean> {
  const { id, unit, ledger, objects } = context;
  const storage = new ReleaseStorage(objects, ref);
  const history = await storage.history();
  const latest = history.at(-1)?.status === "uninstalled" ? undefined : await storage.readLast(history);
  if (latest === undefined) return true;
  const isOurs = ownerOf(latest) === digestOf(id) || latest.status === "uninstalling";
  if (!isOurs || rivalsOf(ledger, id, ref).length > 0) return false;
  ensureTimeFor(context, "uninstall");
  await begin();
  await command(context, { ...ref, namespace: latest.namespace }, uninstallArgs(unit.spec, ref));
  return true;
}

/** What Helm has lost track of, and would have deleted. An object that a Kustomization has taken over stays. */
async function deleteLeftovers({ objects }: Context, ref: ReleaseRef, entries: readonly Entry[]): Promise<void> {
  const remove = async (entry: Entry): Promise<void> => {
    const live = await objects.get(entry);
    if (live === undefined || !goesWithRelease(live, ref) || stringAt(live, "metadata", "labels", OWNER_NAME_LABEL))
      return;
    await objects.delete(entry, uidOf(live) ?? "");
  };
  for (const stage of inStages(entries).reverse()) await mapToEnd(stage, remove, { concurrency: OBJECT_CONCURRENCY });
}

/** Removes lifted children first, then the release if the unit is removed, and then what Helm left behind. */
export async function pruneRelease(run: PruneRun<HelmRelease>): Promise<PruneOutcome> {
  const { id, unit, removed, ledger } = run;
  if (removed && unit.spec.suspend) return { kind: "done" };
  const ref = ledger.statuses.get(id)?.release?.ref ?? releaseOf(unit);
  const inventory = await ledger.inventories.load(id);
  const children = removed ? [...inventory.children, ...inventory.staleChildren] : inventory.staleChildren;
  if ((await removeChildren(ledger, id, children)).length > 0) return { kind: "again" };
  const held = await run.holdOn(id);
  if (held !== undefined) return { kind: "held", message: held };
  if (removed) {
    // If the unit comes back halfway through, its release must be looked at anew.
    const begin = (): Promise<void> => ledger.inventories.save(id, { ...inventory, hash: undefined });
    if (await uninstallRelease(run, ref, begin)) await deleteLeftovers(run, ref, inventory.entries);
    return { kind: "done" };
  }
  const { stale = [], wanted = [] } = Object.groupBy(inventory.entries, (entry) => (entry.stale ? "stale" : "wanted"));
  await deleteLeftovers(run, ref, stale);
  await ledger.inventories.save(id, { ...inventory, staleChildren: [], entries: wanted });
  return { kind: "done" };
}
