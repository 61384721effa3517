import type { Ports } from "../scheduling/ports.ts";
import { deadLetters } from "../state/dead-letter-records.ts";
import { failingClusters } from "../state/failing-clusters.ts";
import { planSlot } from "../state/fleet-records.ts";

/**
 * The fleet's metrics. CloudWatch bills each name and each set of dimensions, so none is per cluster or per unit: the
 * logs have that.
 */
export interface Gauges {
  readonly FailingClusters: number;
  readonly FleetProblems: number;
  readonly DeadLetters: number;
}

/** Three reads, which grow with what is wrong and not with the fleet. */
export async function readGauges({ records }: Ports): Promise<Gauges> {
  const [failing, dead, plan] = await Promise.all([
    records.partition(failingClusters.pk),
    records.partition(deadLetters.pk),
    records.read(planSlot),
  ]);
  const { problems = [], waiting } = plan?.value ?? {};
  return {
    FailingClusters: failing.length,
    FleetProblems: problems.length + (waiting && !waiting.soon ? 1 : 0),
    DeadLetters: dead.length,
  };
}
