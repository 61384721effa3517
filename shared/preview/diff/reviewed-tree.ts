import type { Unit } from "../../api/unit.ts";
import { describe } from "../../diagnostics/diagnostic.ts";
import { InputError } from "../../diagnostics/errors.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { RenderedUnit } from "../render/render-tree.ts";
import { validatorFor } from "../validate/validator.ts";
import type { Concern } from "./risk.ts";
import { keyOf, type TreeUnit, treeOf, type UnitTree } from "./unit-tree.ts";

/** False for a kind that may always be empty. Files that cannot be read say nothing. */
function leavesEmptinessUnsaid(unit: Unit, files: Snapshot): boolean {
  try {
    return KINDS.of(unit).isMeantToBeEmpty?.(unit, files) === false;
  } catch (error) {
    if (error instanceof InputError) return true;
    throw error;
  }
}

/** The tree of these units, with the faults of their objects. `sources` are all the files that were read for it. */
export async function reviewedTreeOf(units: readonly RenderedUnit[], sources: readonly Snapshot[]): Promise<UnitTree> {
  const validate = await validatorFor(units);
  const reviewOf = (rendered: RenderedUnit): Pick<TreeUnit, "faults" | "isEmptyUnsaid"> => {
    const { unit, objects, rendering } = rendered;
    const faults = objects.map((object): [string, Concern[]] => [
      keyOf(object, rendering?.namespace),
      validate(object, rendered).map((one) => ({
        type: one.code === "Caveat" ? "field" : "refused",
        message: describe(one),
      })),
    ]);
    return {
      faults: new Map(faults),
      isEmptyUnsaid:
        rendering?.objects.length === 0 && !!unit && sources.every((files) => leavesEmptinessUnsaid(unit, files)),
    };
  };
  const reviews = new Map(units.map((unit) => [unit.id, reviewOf(unit)]));
  return new Map([...treeOf(units)].map(([id, unit]) => [id, { ...unit, ...reviews.get(id) }]));
}
