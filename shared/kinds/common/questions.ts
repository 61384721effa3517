import type { ObjectRef } from "../../api/manifest.ts";
import type { PruneGuards } from "../../cluster/changes/prune.ts";
import type { Health } from "../../cluster/health/rules.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { Lookups } from "../../resolve/lookups.ts";
import type { Waiting } from "../../store/values/waiting.ts";

/** Objects that applying a unit's target would delete. */
export interface Proposal {
  readonly target: string;
  /** The target `drop`s them, makes the whole release anew after an `uninstall`, or has to `recreate` each. */
  readonly how: "drop" | "uninstall" | "recreate";
  /** One with a `risk`, which says what would be lost, need not be the unit's, and cannot be kept from being deleted. */
  readonly objects: readonly (ObjectRef & { readonly risk?: string | undefined })[];
}

export interface Decision {
  /** The ids of the objects and children that must stay for now, and what the first of them waits for. */
  readonly kept: ReadonlySet<string>;
  readonly wait: Waiting | undefined;
  /** The ids of the objects that other units render. Those stay for good, and nobody waits for them. */
  readonly claimed: PruneGuards["claimed"];
}

export interface Verdict extends Decision {
  /** Why nothing may be deleted without an approval, if that is so. */
  readonly held: string | undefined;
}

/** What a unit may go on to delete, once its children have gone. */
export interface Clearance extends Omit<Verdict, "held"> {
  /** Those that are still there, and must stay in the inventory. */
  readonly children: string[];
}

/** How a cluster differs from the table's record of one unit. */
export interface Discrepancy {
  /** An object that shows a write of ours which the table does not know. */
  readonly unknown?: string | undefined;
  /** Something that was deployed is gone. The cluster does not tell our own deletion from someone else's. */
  readonly missing?: boolean;
  /** Not every object could be looked at. */
  readonly isPartial?: boolean;
  /** The unit could not tell its own later changes from what the cluster shows. */
  readonly leavesNoTrace?: boolean;
}

export interface OverwriteOptions {
  /** Only the objects count for which this holds. */
  readonly wouldChange?: (ref: ObjectRef) => Promise<boolean>;
  /** The unit will ask again, about the rest of what it writes. */
  readonly moreFollow?: boolean;
}

export interface LiftedHealth {
  readonly health: Health;
  /** The lifted unit or source that the health is that of. */
  readonly awaits?: string | undefined;
}

/** All that a unit can learn of the rest of its cluster. */
export interface Questions extends Lookups {
  /** Ask before writing. After a restore of the table, the unit may have to wait for a check of its remotes. */
  toWrite(found: Discrepancy): Promise<Waiting | undefined>;
  /** Whether a person has suspended the unit since its run began. `toWrite` asks that too. */
  isSuspended(): Promise<boolean>;
  /** Ask before writing these other than by `write`. On a cluster that has taken the place of another, they may be held. */
  toOverwrite(refs: readonly ObjectRef[], options?: OverwriteOptions): Promise<Waiting | undefined>;
  /** The gate. Ask before deleting: about the proposal or, without one, about the unit's pruning. */
  toDelete(proposal?: Proposal): Promise<Verdict>;
  /** For each object, the data from before this time that deleting it would lose, if there is any. */
  risksOf(refs: readonly ObjectRef[], before: string | undefined): Promise<(string | undefined)[]>;
  /** The first of these lifted objects that has failed, or else the first that is not ready. */
  worstOf(ids: readonly string[]): Promise<LiftedHealth | undefined>;
  /** The other unit whose labels the live object has, if that still renders it. */
  keeperOf(ref: ObjectRef, live: JsonObject): Promise<string | undefined>;
  /** Whether there is a record of this root or lifted object. */
  isDeclared(id: string): boolean;
}
