import { mask } from "../../diagnostics/masking/mask.ts";
import type { Lifted } from "../../render/flux/lift.ts";
import { recordMistakes } from "../../store/records/events.ts";
import type { DeployTurn } from "./turn.ts";

/** Adds to the history the children that this revision makes invalid, or corrects. Call it before they are declared. */
export function recordInvalidChildren(turn: DeployTurn, children: readonly Lifted[]): Promise<void> {
  const { ports, ledger, located, assignment, concealment } = turn;
  const when = {
    at: ports.clock.now(),
    revision: located.artifact.revision,
    fleetRevision: assignment.artifact.revision,
  };
  const events = children.flatMap((child) => {
    const before = ledger.declarations.get(child.id)?.invalid;
    const after = "invalid" in child ? mask(child.invalid, concealment.secrets) : undefined;
    const message = after ?? before;
    if (before === after || message === undefined) return [];
    return [{ ...when, unit: child.id, type: after === undefined ? "Corrected" : "Invalid", message }];
  });
  return recordMistakes(ports.records, ledger.cluster, events);
}
