import { readAssignments } from "../../shared/fleet/rollouts.ts";
import type { ClusterReport } from "../../shared/fleet/status.ts";
import { shortRevision } from "../../shared/model/stream.ts";
import { type ClusterState, unitIdOf } from "../../shared/model/unit-id.ts";
import type { AssignmentRecord } from "../../shared/state/fleet-records.ts";
import { readReport } from "../cli/status.ts";
import type { Target } from "../cli/target.ts";

export interface ClusterSummary {
  readonly name: string;
  readonly state: ClusterState;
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
}

const TROUBLED: readonly ClusterState[] = ["Unreachable", "Invalid", "Failed", "Held"];

export function summarise(report: ClusterReport, record: AssignmentRecord | undefined): ClusterSummary {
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
  const isOwnFault = state === "Unreachable" || state === "Invalid" || (state === "Failed" && troubled.length === 0);
  if (isOwnFault) return [{ state, unit: undefined, message, clusters: [name] }];
  return troubled.map((unit) => ({ state: unit.state, unit: unitIdOf(unit), message: unit.message, clusters: [name] }));
}

/** Widest first. Messages that differ only in numbers or in the cluster's name count as one. */
export function troublesOf(clusters: readonly ClusterReport[]): Trouble[] {
  const groups = Map.groupBy(clusters.flatMap(troublesOn), ({ state, unit, message, clusters: [name = ""] }) =>
    [state, unit, message.replaceAll(name, "").replace(/\d+/g, "")].join("\n"),
  );
  return [...groups.values()]
    .flatMap((group) =>
      group.slice(0, 1).map((first) => ({ ...first, clusters: group.flatMap((one) => one.clusters) })),
    )
    .sort((a, b) => b.clusters.length - a.clusters.length);
}

export async function readFleetView(target: Target): Promise<FleetView> {
  const [report, assigned] = await Promise.all([readReport(target), readAssignments(target.ports.records)]);
  return {
    revision: shortRevision(report.revision),
    clusters: report.clusters.map((cluster) => summarise(cluster, assigned.get(cluster.name))),
    troubles: troublesOf(report.clusters),
    problems: report.problems.map(({ message }) => message),
  };
}
