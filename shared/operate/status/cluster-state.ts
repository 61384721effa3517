import { type ClusterState, describeUnit } from "../../api/unit-id.ts";
import { type WaveStatus, withWaveStatus } from "../../rollout/waves/wave-status.ts";
import type { Report } from "../../store/records/cluster.ts";
import type { Restraint } from "../../store/records/handover.ts";
import {
  type Act,
  describeAct,
  type InterventionReport,
  interventionReportsOf,
} from "../../store/records/interventions.ts";
import type { Summary } from "../../store/records/summaries.ts";
import { shortRevision } from "../../store/values/stream.ts";
import type { DueTo } from "../../store/values/waiting.ts";

/** What bears on a cluster's state from outside its own records. */
export interface FleetFacts {
  /** The digest of its assignment. */
  readonly assignment: string;
  readonly waveStatus: WaveStatus | undefined;
  readonly fleetSuspension: Act | undefined;
}

/** What a cluster that is Held waits for: an approval of deletions or of overwrites, a handover from or to Flux, or `resume` or `unpin`. */
export type HeldFor = "deletions" | "overwrites" | "handover" | "intervention";

export interface StateReport {
  readonly state: ClusterState;
  readonly message: string;
  readonly dueTo?: DueTo;
  readonly heldFor?: HeldFor | undefined;
}

type OwnFacts = Omit<Summary, "ready" | "total" | "troubled" | "applied">;
type LinkedReport = Report & Pick<StateReport, "dueTo" | "heldFor">;

/** Why a cluster is only observed against its spec, and which command would do what about it. */
const RESTRAINTS: Readonly<Record<Exclude<Restraint, "mode">, readonly [string, string, string]>> = {
  flux: ["Flux manages it", "adopt", "takes it over"],
  adopting: ["its adoption is not finished", "adopt", "resumes it"],
  ejecting: ["its ejection is not finished", "eject", "resumes it"],
  ejected: ["it was ejected", "adopt", "takes it back"],
};

/** Why the cluster is not Ready although none of its units says so, if it is not. */
function lagOf(own: OwnFacts, assignment: string, interventions: readonly InterventionReport[]): string | undefined {
  if (own.assignment !== assignment) return "taking up a new assignment";
  return own.intervened && interventions.length === 0 ? "catching up after a suspension or a rollback" : undefined;
}

function reportOfUnits({ worst, overwriting }: OwnFacts, lag: string | undefined): LinkedReport {
  if (worst === undefined) return lag ? { state: "Progressing", message: lag } : { state: "Ready", message: "" };
  const { id, state, message } = worst;
  return {
    state: state === "Invalid" ? "Failed" : state,
    message: `${describeUnit(id)}: ${message}`,
    dueTo: { unit: id },
    ...(state === "Held" && { heldFor: overwriting ? "overwrites" : "deletions" }),
  };
}

/** A cluster that is observed against its spec is Held, whatever its units say. */
function whileObserved(name: string, restraint: Restraint, units: LinkedReport): LinkedReport {
  if (restraint === "mode")
    return units.state === "Ready" ? { ...units, message: "spec.mode is Observe, so nothing is written" } : units;
  const [why, command, effect] = RESTRAINTS[restraint];
  const message = `${why}, so nothing is written; \`fairlead ${command} ${name}\` ${effect}`;
  return { state: "Held", message, heldFor: "handover" };
}

export function describeIntervention(one: InterventionReport): string {
  const what = one.revision === undefined ? "suspended" : `pinned to ${shortRevision(one.revision)}`;
  const subject = one.unit === undefined ? "" : `${describeUnit(one.unit)}: `;
  return `${subject}${what}${one.fleet ? " with the fleet," : ""} ${describeAct(one)}`;
}

/** A cluster that a command keeps from following Git is never Ready. */
function underInterventions(
  name: string,
  all: readonly InterventionReport[],
  units: LinkedReport,
): LinkedReport | undefined {
  const whole = all.findLast(({ type, unit }) => type === "suspend" && unit === undefined);
  if (whole) return { state: "Suspended", message: describeIntervention(whole) };
  const [first] = all;
  if (first === undefined || units.state !== "Ready") return first && units;
  const command = ["fairlead", first.type === "suspend" ? "resume" : "unpin", name, first.unit ?? []].flat().join(" ");
  const message = `${describeIntervention(first)}; \`${command}\` ends that`;
  return { state: "Held", message, heldFor: "intervention", ...(first.unit && { dueTo: { unit: first.unit } }) };
}

/** The one rule for a cluster's state, from its records or from their summary. `failure` is that of its last pass. */
export function clusterStateOf(
  name: string,
  own: OwnFacts,
  { assignment, waveStatus, fleetSuspension }: FleetFacts,
  failure: string | undefined,
): StateReport {
  if (own.fault) return own.fault.state === "Held" ? { ...own.fault, heldFor: "overwrites" } : own.fault;
  if (failure !== undefined) return { state: "Failed", message: failure };
  const interventions = interventionReportsOf(fleetSuspension, undefined).concat(own.intervention ?? []);
  const units = reportOfUnits(own, lagOf(own, assignment, interventions));
  if (own.restraint) return whileObserved(name, own.restraint, units);
  return underInterventions(name, interventions, units) ?? withWaveStatus(units, waveStatus);
}
