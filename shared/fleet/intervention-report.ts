import { shortRevision } from "../model/stream.ts";
import { describeUnit } from "../model/unit-id.ts";
import type { Report } from "../state/cluster-records.ts";
import { describeAct, type InterventionReport } from "../state/intervention-records.ts";

export function describeIntervention(one: InterventionReport): string {
  const what = one.revision === undefined ? "suspended" : `pinned to ${shortRevision(one.revision)}`;
  const subject = one.unit === undefined ? "" : `${describeUnit(one.unit)}: `;
  return `${subject}${what}${one.fleet ? " with the fleet," : ""} ${describeAct(one)}`;
}

/** A cluster that a command keeps from following Git is never Ready. */
export function intervenedReport(all: readonly InterventionReport[], summary: Report): Report | undefined {
  const whole = all.findLast(({ type, unit }) => type === "suspend" && unit === undefined);
  if (whole) return { state: "Suspended", message: describeIntervention(whole) };
  const [first] = all;
  return first && (summary.state === "Ready" ? { state: "Held", message: describeIntervention(first) } : summary);
}
