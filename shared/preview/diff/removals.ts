import type { Manifest } from "../../api/manifest.ts";
import { isExemptFromPruning } from "../../cluster/changes/prune.ts";
import { deletionPolicyOf } from "../../kinds/common/kind.ts";
import { KINDS } from "../../kinds/registry.ts";
import { causeOf, deletesUnwanted, leavingUnits, type Pruner } from "../../pass/deletion/ownership.ts";
import { isProtected } from "../../render/flux/lift.ts";
import type { UnitTree } from "./unit-tree.ts";

/** `orphan`: it stays in the cluster, and is no longer looked after. */
export type Removal = "delete" | "orphan";

export interface Removals {
  readonly leaving: ReadonlySet<string>;
  /** What becomes of an object that its unit no longer renders. Nothing does if that unit runs on as it was. */
  of(unit: string, object: Manifest): Removal | undefined;
  /** The unit with whose other deletions those of this one are held. Undefined if an annotation allows them. */
  causeOf(unit: string): string | undefined;
}

/** A unit whose spec cannot be read is taken to delete, which is the worse case. */
const UNKNOWN_POLICY = { prunes: true, deletesOnRemoval: true };
/** Which of two units loses a contest, and what the cluster will refuse by then, is not certain. */
const UNCERTAIN = ["Contested", "Failed"];

/** Asks the gate's own rules, about the records that a pass would have once it had applied the later tree. */
export function removalsBetween(before: UnitTree, after: UnitTree): Removals {
  const children = Map.groupBy(before.keys(), (id) => before.get(id)?.parent);
  const pruners = new Map<string, Pruner>();
  for (const [id, old] of before) {
    const unit = after.get(id);
    const { declared, allowsDeletion = false } = unit ?? old;
    const isApplied = unit && !unit.error && unit.refusals.every(({ code }) => UNCERTAIN.includes(code));
    const staleChildren = (children.get(id) ?? []).filter((child) => !after.has(child) && !unit?.objects.has(child));
    pruners.set(id, {
      ...(declared ? deletionPolicyOf(KINDS.of(declared), declared) : UNKNOWN_POLICY),
      parent: old.parent,
      allows: allowsDeletion,
      removed: old.parent === undefined && unit === undefined,
      isProtected: isProtected(before.get(old.parent ?? "")?.objects.get(id)),
      inventory: { hash: isApplied ? "applied" : undefined, entries: [], children: [], staleChildren },
    });
  }
  const leaving = leavingUnits(pruners);
  const of: Removals["of"] = (id, object) => {
    const pruner = pruners.get(id);
    if (pruner === undefined || !(leaving.has(id) || pruner.inventory.hash)) return undefined;
    const keeps = KINDS.isLifted(object) ? isProtected : (before.get(id)?.rendering?.keeps ?? isExemptFromPruning);
    return deletesUnwanted(pruner, leaving.has(id)) && !keeps(object) ? "delete" : "orphan";
  };
  return { leaving, of, causeOf: (id) => causeOf(pruners, leaving, id) };
}
