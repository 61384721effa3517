import type { Entry } from "../../model/inventory.ts";
import type { Inventory } from "../../state/inventories.ts";
import { lineageOf } from "../declare.ts";

/** A unit, as far as deleting goes. */
export interface Owner {
  readonly parent: string | undefined;
  readonly removed: boolean;
  /** A marker keeps it when its parent drops it. */
  readonly isProtected: boolean;
  /** An annotation allows its deletions. */
  readonly allows: boolean;
  /** Whether it deletes what it no longer renders, and all that it owns when it is removed. */
  readonly prunes: boolean;
  readonly deletesOnRemoval: boolean;
  readonly inventory: Inventory;
}

/** An object that a unit is about to delete, as far as the records tell. */
export interface PendingDeletion {
  readonly unit: string;
  /** The unit whose change causes it. The deletions with one cause are held together. */
  readonly cause: string;
  readonly entry: Entry;
}

/** A change is held if it deletes more than this many objects, and more than half of the cluster's. */
export const MANY_OBJECTS = 20;

export function isMassDeletion(count: number, size: number): boolean {
  return count > MANY_OBJECTS && count > size / 2;
}

function dropsStale({ prunes, inventory }: Owner): boolean {
  return prunes && inventory.hash !== undefined;
}

/** The units that are removed, and those that will be when the removal of a tree gets to them. */
export function leavingUnits(owners: ReadonlyMap<string, Owner>): Set<string> {
  const leaving = new Set([...owners].filter(([, { removed }]) => removed).map(([id]) => id));
  const drop = (parent: string, children: readonly string[]): void => {
    for (const id of children) {
      const child = owners.get(id);
      if (child?.parent !== parent || child.isProtected) continue;
      const keeps = ([other, { inventory }]: [string, Owner]): boolean =>
        other !== parent && !leaving.has(other) && inventory.children.includes(id);
      if (![...owners].some(keeps)) leaving.add(id);
    }
  };
  for (const [id, owner] of owners) if (!owner.removed && dropsStale(owner)) drop(id, owner.inventory.staleChildren);
  for (const id of leaving) {
    const owner = owners.get(id);
    if (owner?.deletesOnRemoval) drop(id, [...owner.inventory.children, ...owner.inventory.staleChildren]);
  }
  return leaving;
}

/** What pruning will delete on the whole cluster, but for what an annotation on a unit allows. */
export function pendingDeletions(owners: ReadonlyMap<string, Owner>, leaving: ReadonlySet<string>): PendingDeletion[] {
  return [...owners].flatMap(([unit, owner]) => {
    const isLeaving = leaving.has(unit);
    if (!(isLeaving ? owner.deletesOnRemoval : dropsStale(owner))) return [];
    const causes = lineageOf(unit, (id) => (leaving.has(id) ? owners.get(id)?.parent : undefined));
    if (causes.some((id) => owners.get(id)?.allows)) return [];
    const entries = owner.inventory.entries.filter(({ stale }) => stale || isLeaving);
    return entries.map((entry) => ({ unit, cause: causes.at(-1) ?? unit, entry }));
  });
}

/** Those of the deletions that need an approval: all if they are many, or else those that share a cause with a risk. */
export function toHold<T extends { readonly cause: string; readonly risk: string | undefined }>(
  deletions: readonly T[],
  size: number,
): readonly T[] {
  if (isMassDeletion(deletions.length, size)) return deletions;
  const causes = new Set(deletions.filter(({ risk }) => risk !== undefined).map(({ cause }) => cause));
  return deletions.filter(({ cause }) => causes.has(cause));
}
