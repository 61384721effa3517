import type { Declaration, Report, UnitStatus } from "./cluster-records.ts";

/** A unit's state as users see it. */
export function reportOf({ invalid, removed }: Declaration, status: UnitStatus | undefined): Report {
  if (removed) return status?.hold ?? status?.pruning ?? { state: "Progressing", message: "being removed" };
  if (invalid !== undefined) return { state: "Invalid", message: invalid };
  if (status === undefined) return { state: "Progressing", message: "not started yet" };
  return status.hold ?? (status.state === "Ready" ? (status.pruning ?? status) : status);
}
