import { describeIntervention, type StateReport } from "../../shared/operate/status/cluster-state.ts";
import type { Currency } from "../../shared/operate/status/currency.ts";
import { type ClusterReport, resultsOf } from "../../shared/operate/status/reports.ts";
import type { Planned } from "../../shared/operate/status/status.ts";
import { troublesOf } from "../../shared/operate/status/troubles.ts";
import type { Assignment } from "../../shared/store/records/fleet.ts";
import { type Act, describeAct, type InterventionReport } from "../../shared/store/records/interventions.ts";
import { type Tally, tallyOf } from "../../shared/store/records/summaries.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";

type Facts = Tally & Currency & { name: string; interventions?: InterventionReport[] };

/** What the fleet page needs to know of a cluster. It is `Unread` until the dashboard has got to it. */
export type ClusterCounts = Facts & (StateReport | { state: "Unread"; message: string; heldFor?: undefined });
export type ClusterRow = ReturnType<typeof rowOf>;

export function countsOf({ units, ...report }: ClusterReport): ClusterCounts {
  return { ...report, ...tallyOf(resultsOf(units)) };
}

export function unreadCountsOf(name: string): ClusterCounts {
  return { name, state: "Unread", message: "", revision: "", current: true, ...tallyOf([]) };
}

/** The suspensions and pins in words, less the one that the message beside them gives. */
export function stopsOf(interventions: readonly InterventionReport[], message: string): string[] {
  return interventions.map(describeIntervention).filter((stop) => !message.includes(stop));
}

export function rowOf(counts: ClusterCounts, assignment: Assignment | undefined) {
  const { name, state, message, heldFor, behind, current, ready, total, interventions = [] } = counts;
  const [labels, revision] = [assignment?.labels ?? {}, shortRevision(counts.revision)];
  const stops = stopsOf(interventions, message);
  return { name, state, message, heldFor, labels, revision, behind, current, stops, ready, total };
}

export function fleetViewOf(
  { plan, clusters: assigned }: Planned,
  counts: ReadonlyMap<string, ClusterCounts>,
  problems: Iterable<string>,
  suspension: Act | undefined,
) {
  const clusters = [...counts.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const told = new Set(clusters.map(({ message }) => message));
  return {
    revision: shortRevision(plan?.revision ?? ""),
    clusters: clusters.map((one) => rowOf(one, assigned.get(one.name)?.given)),
    troubles: troublesOf(clusters.filter((one) => one.state !== "Unread")),
    problems: [...new Set(problems)].filter((message) => !told.has(message)),
    /** Who has suspended the whole fleet, and why. */
    suspension: suspension && describeAct(suspension),
  };
}
