import { remembered } from "../../system/cache.ts";
import type { ClusterOverview, FleetUnits, RunningUnit } from "./fleet-units.ts";

/** In these states of a cluster, what its units last said no longer tells. */
const OUTRANKING = ["Unreachable", "Invalid", "Suspended"];

function instanceOf(cluster: ClusterOverview, unit: RunningUnit) {
  const { state, message } = OUTRANKING.includes(cluster.state) ? cluster : unit;
  return { cluster: cluster.name, state, message, revision: unit.revision, chart: unit.chart };
}
/** An app on one cluster. An app is the units that have one id, on whichever clusters. */
export type Instance = ReturnType<typeof instanceOf>;

/** What the cluster runs of the app, in a few words. */
export function versionOf({ revision, chart }: Instance): string {
  if (chart.endsWith(` ${revision}`)) return chart;
  return [chart, revision].filter(Boolean).join(" at ") || "not applied yet";
}

/** How often each text occurs, most frequent first. */
export function frequenciesOf(texts: readonly string[]): [text: string, count: number][] {
  return [...Map.groupBy(texts, String)]
    .map(([text, { length }]): [string, number] => [text, length])
    .sort((a, b) => b[1] - a[1]);
}

export function instancesOf({ clusters }: FleetUnits, app: string): Instance[] {
  return clusters.flatMap(({ cluster, units }) =>
    units.filter(({ id }) => id === app).map((unit) => instanceOf(cluster, unit)),
  );
}

export function appsOf({ clusters }: FleetUnits) {
  const all = clusters.flatMap(({ cluster, units }) => units.map((unit) => ({ cluster, unit })));
  return [...Map.groupBy(all, ({ unit }) => unit.id)]
    .map(([id, group]) => {
      const instances = group.map(({ cluster, unit }) => instanceOf(cluster, unit));
      const states = frequenciesOf(instances.map(({ state }) => state));
      return { id, clusters: instances.length, states, versions: frequenciesOf(instances.map(versionOf)) };
    })
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

export interface MirrorUser {
  readonly cluster: string;
  /** Empty if the cluster is subscribed for a unit that has yet to run. */
  readonly units: string[];
}

/** By mirror id. */
export function mirrorUsersOf({ clusters }: FleetUnits): Map<string, MirrorUser[]> {
  const users = new Map<string, MirrorUser[]>();
  for (const { cluster, units, mirrors } of clusters) {
    for (const mirror of new Set([...mirrors, ...units.flatMap((unit) => unit.mirrors)])) {
      const own = units.filter((unit) => unit.mirrors.includes(mirror)).map(({ id }) => id);
      remembered(users, mirror, () => []).push({ cluster: cluster.name, units: own });
    }
  }
  return users;
}
