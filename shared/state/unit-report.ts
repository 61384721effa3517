import type { Declaration, Report, UnitStatus } from "./cluster-records.ts";
import type { Observation } from "./handover-records.ts";

function observedReport({ count, uncompared }: Observation): Report {
  const found = count === 0 ? "nothing would change" : `${count} ${count === 1 ? "change" : "changes"} would be made`;
  return { state: "Ready", message: `observed: ${uncompared ? "this kind is not compared" : found}` };
}

/** A unit's state as users see it. */
export function reportOf({ invalid, removed }: Declaration, status: UnitStatus | undefined): Report {
  if (removed) return status?.hold ?? status?.pruning ?? { state: "Progressing", message: "being removed" };
  if (invalid !== undefined) return { state: "Invalid", message: invalid };
  if (status === undefined) return { state: "Progressing", message: "not started yet" };
  if (status.hold || status.state !== "Ready") return status.hold ?? status;
  return status.pruning ?? (status.observation ? observedReport(status.observation) : status);
}
