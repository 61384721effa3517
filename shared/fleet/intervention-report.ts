import { shortRevision } from "../model/stream.ts";
import { describeUnit } from "../model/unit-id.ts";
import type { Report } from "../state/cluster-records.ts";
import { type Act, describeAct, type Interventions } from "../state/intervention-records.ts";

/** A suspension or a pin that is in force on a cluster. */
export interface InterventionReport {
  readonly type: "suspend" | "rollback";
  /** It is the whole fleet's. */
  readonly fleet?: true;
  /** The id of its unit, unless it covers the cluster. */
  readonly unit?: string | undefined;
  /** What a rollback has pinned. */
  readonly revision?: string;
  readonly who: string;
  readonly why: string;
  /** In ISO 8601. */
  readonly time: string;
}

function signed({ who, why, at }: Act): Pick<InterventionReport, "who" | "why" | "time"> {
  return { who, why, time: new Date(at).toISOString() };
}

/** The widest first. */
export function interventionReportsOf(fleet: Act | undefined, own: Interventions | undefined): InterventionReport[] {
  const scopes = own ? [[undefined, own] as const, ...Object.entries(own.units)] : [];
  return [
    ...(fleet ? [{ type: "suspend", fleet: true, ...signed(fleet) } as const] : []),
    ...scopes.flatMap(([unit, { suspended, pinned }]): InterventionReport[] => [
      ...(suspended ? [{ type: "suspend", unit, ...signed(suspended) } as const] : []),
      ...(pinned
        ? [{ type: "rollback", unit, revision: pinned.to.artifact.revision, ...signed(pinned.by) } as const]
        : []),
    ]),
  ];
}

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
