import { mask } from "../model/mask.ts";
import type { Ledger } from "./ledger.ts";
import type { Outcome } from "./outcome.ts";

/** The secret texts that are known of a unit between its runs: those in its spec, and those in its objects. */
export function secretsOf({ declarations, statuses }: Ledger, id: string): string[] {
  return [...(declarations.get(id)?.secrets ?? []), ...(statuses.get(id)?.secrets ?? [])];
}

export function maskOutcome(outcome: Outcome, secrets: ReadonlySet<string>): Outcome {
  if (outcome.kind === "waiting") {
    return { ...outcome, absence: { ...outcome.absence, message: mask(outcome.absence.message, secrets) } };
  }
  if (outcome.kind !== "applied") return { ...outcome, message: mask(outcome.message, secrets) };
  const { health } = outcome;
  return health.state === "Ready" ? outcome : { ...outcome, health: { ...health, why: mask(health.why, secrets) } };
}
