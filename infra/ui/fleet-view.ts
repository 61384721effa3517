import type { ClusterReport, FleetReport } from "../../shared/fleet/status.ts";
import { shortRevision } from "../../shared/model/stream.ts";
import { type ClusterState, describeUnit, unitIdOf } from "../../shared/model/unit-id.ts";
import type { Assignment, AssignmentRecord } from "../../shared/state/fleet-records.ts";
import { type Act, describeAct } from "../../shared/state/intervention-records.ts";

export interface ClusterSummary {
  readonly name: string;
  /** `Unread` until the dashboard has got to it. */
  readonly state: ClusterState | "Unread";
  readonly message: string;
  readonly labels: Readonly<Record<string, string>>;
  /** Of the fleet repository, as assigned. */
  readonly revision: string;
  readonly ready: number;
  readonly total: number;
}

/** One thing that needs a person, with every cluster that it affects. */
export interface Trouble {
  readonly state: ClusterState;
  /** Absent where the cluster itself is at fault. */
  readonly unit: string | undefined;
  /** That of the first cluster. */
  readonly message: string;
  readonly clusters: string[];
}

export interface FleetView {
  readonly revision: string;
  readonly clusters: readonly ClusterSummary[];
  readonly troubles: readonly Trouble[];
  readonly problems: readonly string[];
  /** Who has suspended the whole fleet, and why. */
  readonly suspension: string | undefined;
}

const TROUBLED: readonly ClusterState[] = ["Unreachable", "Invalid", "Failed", "Held"];

type Known = Pick<ClusterSummary, "name" | "state" | "message"> & Pick<ClusterReport, "units">;

export function summarise(report: Known, record: AssignmentRecord | undefined): ClusterSummary {
  const { name, state, message, units } = report;
  const assignment = record && "roots" in record ? record : undefined;
  return {
    name,
    state,
    message,
    labels: assignment?.labels ?? {},
    revision: shortRevision(assignment?.artifact.revision ?? ""),
    ready: units.filter((unit) => unit.state === "Ready").length,
    total: units.length,
  };
}

function troublesOn({ name, state, message, units }: ClusterReport): Trouble[] {
  const troubled = units.filter((unit) => TROUBLED.includes(unit.state));
  const isOwnFault =
    state === "Unreachable" || state === "Invalid" || (TROUBLED.includes(state) && troubled.length === 0);
  if (isOwnFault) return [{ state, unit: undefined, message, clusters: [name] }];
  return troubled.map((unit) => ({ state: unit.state, unit: unitIdOf(unit), message: unit.message, clusters: [name] }));
}

/** Widest first. Messages that differ only in numbers or in the cluster's name count as one. */
function troublesOf(clusters: readonly ClusterReport[]): Trouble[] {
  const groups = Map.groupBy(clusters.flatMap(troublesOn), ({ state, unit, message, clusters: [name = ""] }) =>
    [state, unit, message.replaceAll(name, "").replace(/\d+/g, "")].join("\n"),
  );
  return [...groups.values()]
    .flatMap((group) =>
      group.slice(0, 1).map((first) => ({ ...first, clusters: group.flatMap((one) => one.clusters) })),
    )
    .sort((a, b) => b.clusters.length - a.clusters.length);
}

export function fleetViewOf(
  report: FleetReport,
  assigned: ReadonlyMap<string, Assignment>,
  suspension: Act | undefined,
): FleetView {
  const byName = (a: Known, b: Known): number => (a.name < b.name ? -1 : 1);
  const read = new Set(report.clusters.map(({ name }) => name));
  const unread = [...assigned.keys()]
    .filter((name) => !read.has(name))
    .map((name): Known => ({ name, state: "Unread", message: "", units: [] }));
  const told = new Set(
    report.clusters.flatMap(({ message, units }) => [
      message,
      ...units.map((unit) => `${describeUnit(unitIdOf(unit))}: ${unit.message}`),
    ]),
  );
  return {
    revision: shortRevision(report.revision),
    clusters: [...report.clusters, ...unread].sort(byName).map((one) => summarise(one, assigned.get(one.name))),
    troubles: troublesOf(report.clusters.toSorted(byName)),
    problems: report.problems.map(({ message }) => message).filter((message) => !told.has(message)),
    suspension: suspension && describeAct(suspension),
  };
}
