import { pruneObjects } from "../../cluster/prune.ts";
import { templatesInUse } from "../../machines/retired-templates.ts";
import type { Kustomization } from "../../model/flux-object.ts";
import { objectIdOf } from "../../model/manifest.ts";
import { removeChildren } from "../declare.ts";
import type { PruneRun } from "../driver.ts";
import type { Ledger } from "../ledger.ts";
import { type PruneOutcome, summarise } from "../outcome.ts";
import { shareCluster } from "../tenancy/tenancy.ts";

export function deletesOnRemoval({ spec }: Kustomization): boolean {
  if (spec.suspend || spec.deletionPolicy === "Orphan") return false;
  return spec.deletionPolicy !== "MirrorPrune" || spec.prune;
}

/** What other units render, even if they have failed to apply it so far. */
export async function claimedByOthers(ledger: Ledger, id: string): Promise<Set<string>> {
  const { declarations, inventories } = ledger;
  const claimed = new Set<string>();
  for (const [other, { removed }] of declarations.entries()) {
    if (other === id || removed || !shareCluster(ledger, id, other)) continue;
    for (const entry of (await inventories.load(other)).entries) {
      if (!entry.stale && !entry.skipped) claimed.add(objectIdOf(entry));
    }
  }
  return claimed;
}

/** Removes lifted children first, and then objects. The inventory is trimmed last. */
export async function pruneKustomization(run: PruneRun<Kustomization>): Promise<PruneOutcome> {
  const { id, unit, removed, ledger, objects, ports } = run;
  if (removed && !deletesOnRemoval(unit)) return { kind: "done" };
  const inventory = await ledger.inventories.load(id);
  if (!removed && inventory.hash === undefined) return { kind: "done" };
  if (removed && inventory.hash !== undefined) {
    // If the unit comes back halfway through, it must be applied anew.
    await ledger.inventories.save(id, { ...inventory, hash: undefined });
  }
  const wanted = removed ? [] : inventory.entries.filter(({ stale }) => !stale);
  if (!removed && !unit.spec.prune) {
    await ledger.inventories.save(id, { ...inventory, staleChildren: [], entries: wanted });
    return { kind: "done" };
  }

  const children = removed ? [...inventory.children, ...inventory.staleChildren] : inventory.staleChildren;
  if ((await removeChildren(ledger, id, children)).length > 0) return { kind: "again" };
  const held = await run.holdOn(id);
  if (held !== undefined) return { kind: "held", message: held };

  const unwanted = inventory.entries.filter(({ stale }) => stale || removed);
  const inUse = await templatesInUse(objects, { stale: unwanted, wanted }, ports.clock.now());
  const doomed = unwanted.filter((entry) => !inUse.has(entry));
  const guards = {
    owner: unit,
    wantedUids: new Set(wanted.map(({ uid }) => uid)),
    claimed: await claimedByOthers(ledger, id),
  };
  const awaitTermination = removed && unit.spec.deletionPolicy === "WaitForTermination";
  const { kept, deleted, terminating, failures } = await pruneObjects(objects, doomed, guards, awaitTermination);
  if (deleted.length > 0) ports.log.info("pruned", { cluster: ledger.cluster, unit: id, objects: summarise(deleted) });
  const rest = { staleChildren: [], entries: [...wanted, ...kept, ...inUse.keys()] };
  await ledger.inventories.save(id, removed ? { children: [], ...rest } : { ...inventory, ...rest });

  if (failures.length > 0) return { kind: "failed", message: summarise(failures) };
  if (terminating.length > 0)
    return { kind: "terminating", message: `waiting for the end of ${summarise(terminating)}` };
  if (inUse.size > 0) return { kind: "terminating", message: summarise([...inUse.values()]) };
  return { kind: "done" };
}
