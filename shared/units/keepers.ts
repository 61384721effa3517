import type { Entry } from "../model/inventory.ts";
import { objectIdOf } from "../model/manifest.ts";
import type { UnitStatus } from "../state/cluster-records.ts";
import type { Inventory } from "../state/inventories.ts";
import { lineageOf } from "./declare.ts";
import { DeploySteps } from "./deploy-steps.ts";
import type { Ledger } from "./ledger.ts";
import { isCurrent, type UnitView } from "./unit-view.ts";

// Of the units that render one object, the one whose owner labels it has is its keeper. The others leave it alone.

const indexes = new WeakMap<Inventory, Map<string, Entry>>();

/** Whether Git has stopped declaring the unit, even if its removal has not begun. */
export function isLeaving({ declarations, inventories }: Ledger, id: string): boolean {
  return lineageOf(id, (at) => declarations.get(at)?.parent).some((at) => {
    const { parent, removed } = declarations.get(at) ?? { removed: true };
    return removed || (parent !== undefined && inventories.summary(parent)?.staleChildren.includes(at));
  });
}

/** The unit's entry for an object that it still renders, and does not leave to another. */
export async function entryKeptBy(ledger: Ledger, id: string, object: Entry): Promise<Entry | undefined> {
  if (isLeaving(ledger, id)) return undefined;
  const inventory = await ledger.inventories.load(id);
  // The UID finds an object without a namespace, to which each unit's targetNamespace has given a different one.
  const keysOf = (entry: Entry): string[] => [objectIdOf(entry), ...(entry.uid ? [entry.uid] : [])];
  const index =
    indexes.get(inventory) ??
    new Map(
      inventory.entries
        .filter(({ stale, skipped, keeper }) => !stale && !skipped && keeper === undefined)
        .flatMap((entry) => keysOf(entry).map((key) => [key, entry])),
    );
  indexes.set(inventory, index);
  return keysOf(object).flatMap((key) => index.get(key) ?? [])[0];
}

/** Changes when a keeper applies something else, or goes. */
export function versionOfKeeper(ledger: Ledger, id: string): string {
  return isLeaving(ledger, id) ? "" : (ledger.inventories.summary(id)?.hash ?? "unapplied");
}

/** Whether a unit should look again at the objects that it leaves to others. */
export function haveKeepersChanged(ledger: Ledger, status: UnitStatus | undefined): boolean {
  return Object.entries(status?.keepers ?? {}).some(([id, { version }]) => version !== versionOfKeeper(ledger, id));
}

/**
 * What a unit does with an object that its keeper has rendered differently. The keeper may be about to drop it, as in a
 * move, so only one that has rendered its present inputs is sure to keep it. Nobody waits for a keeper that waits for
 * them, or whose turn may never come.
 */
export function contest(
  views: ReadonlyMap<string, UnitView>,
  { keeper, rival, now }: { keeper: string; rival: string; now: number },
): "leave" | "wait" | "take" {
  const view = views.get(keeper);
  if (view === undefined) return "take";
  const steps = new DeploySteps(new Map([...views].filter(([id]) => id !== rival)), now);
  if (steps.isAboutToChange(view)) return "wait";
  if (isCurrent(view) && view.status?.reached !== "attempted") return "leave";
  const step = steps.stepOf(view);
  const isWaiting = step.do === "hold" && step.state === "Waiting";
  // An object does not change hands merely because its keeper is suspended, or broken for a while.
  return !isWaiting && views.get(rival)?.status?.keepers?.[keeper]?.differing.length ? "leave" : "take";
}
