import { InputError } from "../../diagnostics/errors.ts";
import { routeOf } from "../../pass/sources/source-results.ts";
import { WatchedDeclarations } from "../../pass/sources/watched-declarations.ts";
import { sourceTreeOf } from "../../resolve/sources/source-tree.ts";
import { leavesOf } from "../../resolve/tenancy/source-rights.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";

/** The ids of the objects through which a unit reaches its remotes. None, if it cannot reach them and so deploys nothing. */
export function sourcesOf(ledger: Ledger, id: string): string[] {
  const unit = ledger.unitOf(id);
  if (unit === undefined) return [];
  try {
    return leavesOf(sourceTreeOf(unit, new WatchedDeclarations(ledger))).flatMap((leaf) => routeOf(unit, leaf));
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
