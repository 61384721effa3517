import { type UnitState, unitIdOf } from "../../api/unit-id.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { clusterStatusRef, type UnitStatus } from "../../store/records/cluster.ts";
import { type Facts, factsOf } from "../../store/records/kind-state.ts";
import { readStoredUnits } from "../../store/records/revisions.ts";
import { briefly } from "../../store/records/summaries.ts";
import { partsOf } from "../../store/values/composite.ts";
import { mirrorIdOf } from "../../store/values/mirror.ts";
import { shortRevision } from "../../store/values/stream.ts";
import { BackgroundReads } from "../../system/background-reads.ts";
import { unitReportsOf } from "../status/reports.ts";

/** A cluster as the fleet's summaries show it. Whatever else the value holds also tells when the cluster has changed. */
export interface ClusterOverview {
  readonly name: string;
  readonly state: string;
  readonly message: string;
}

export interface RunningUnit {
  readonly id: string;
  readonly state: UnitState;
  readonly message: string;
  /** The revision last applied in full; empty before the first. */
  readonly revision: string;
  /** The name and the version of its chart, if it has one. */
  readonly chart: string;
  /** The ids of the mirrors that it has deployed from, or waits for. */
  readonly mirrors: readonly string[];
}

interface ClusterUnits {
  readonly units: readonly RunningUnit[];
  /** The ids of the mirrors that the cluster is subscribed to. */
  readonly mirrors: readonly string[];
}

/** The units of the clusters that have been read so far. */
export interface FleetUnits {
  readonly clusters: readonly (ClusterUnits & { readonly cluster: ClusterOverview })[];
  readonly unread: number;
  /** Why one of the unread clusters could not be read. */
  readonly error: string | undefined;
}

const AT_ONCE = 8;
const MIN_KEPT_MS = 2000;
/** So a fleet of any size is read again at 20 clusters a second. */
const KEPT_MS_PER_CLUSTER = 50;

function mirrorsOf(status: UnitStatus | undefined, { bases = [] }: Facts): string[] {
  const contents = [status?.artifact, ...partsOf(status?.artifact).map(({ content }) => content)];
  const deployed = [...contents, ...bases].flatMap((one) => (one && "mirror" in one ? mirrorIdOf(one.mirror) : []));
  const awaited = [status?.waitingToRun, status?.waiting].flatMap(
    (one) => (one && "mirror" in one && one.mirror) || [],
  );
  return [...new Set([...deployed, ...awaited])];
}

async function readClusterUnits({ records }: Ports, cluster: string): Promise<ClusterUnits> {
  const { declarations, statuses, items } = await readStoredUnits(records, cluster);
  const reports = unitReportsOf(declarations, statuses).filter(({ kind }) => KINDS.has(kind));
  const units = reports.map((report) => {
    const [id, { state, message, revision }] = [unitIdOf(report), briefly(report)];
    const facts = factsOf(KINDS.get(report.kind), statuses.get(id));
    const chart = facts.chart ? `${facts.chart.name} ${facts.chart.version}` : "";
    return {
      id,
      state,
      message,
      revision: shortRevision(revision),
      chart,
      mirrors: mirrorsOf(statuses.get(id), facts),
    };
  });
  return { units, mirrors: (await records.get(clusterStatusRef(cluster), items))?.mirrors ?? [] };
}

/** Follows every cluster's units, at one query for each cluster. No call waits for the table. */
export function followUnits(ports: Ports): (clusters: readonly ClusterOverview[]) => FleetUnits {
  const reads = new BackgroundReads<ClusterUnits>(ports.clock, AT_ONCE);
  return (overviews) => {
    const keptMs = Math.max(MIN_KEPT_MS, overviews.length * KEPT_MS_PER_CLUSTER);
    let error: string | undefined;
    const clusters = overviews.flatMap((cluster) => {
      const read = (): Promise<ClusterUnits> => readClusterUnits(ports, cluster.name);
      const reading = reads.peek(cluster.name, { keptMs, stamp: digestOf(cluster), read });
      if (reading && "error" in reading) error = reading.error;
      return reading && "value" in reading ? [{ ...reading.value, cluster }] : [];
    });
    return { clusters, unread: overviews.length - clusters.length, error };
  };
}
