import {
  areAtRest,
  areHandled,
  isPlanned,
  refreshSources,
  replan,
  resweep,
  selectClusters,
} from "../../shared/fleet/sync.ts";
import { formatDuration } from "../../shared/model/duration.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { printJson, progress } from "./print.ts";
import { printReport, readReport } from "./status.ts";
import { openTarget, type TargetOptions } from "./target.ts";

export interface SyncOptions extends TargetOptions {
  readonly wait?: boolean;
  readonly timeout: number;
}

const POLL_MS = 150;

/** Each step begins when the one before has ended, so the clusters work from what the remotes hold now. */
export async function syncInOrder(ports: Ports, names: readonly string[], deadline: number): Promise<boolean> {
  const until = async (isDone: () => Promise<boolean>): Promise<boolean> => {
    while (!(await isDone())) {
      if (ports.clock.now() > deadline) return false;
      await ports.clock.sleep(POLL_MS);
    }
    return true;
  };
  progress("Checking sources…");
  const fetched = await refreshSources(ports, names);
  if (!(await until(() => areHandled(ports, fetched)))) return false;
  const planned = await replan(ports);
  if (!(await until(async () => (await areHandled(ports, planned)) && isPlanned(ports)))) return false;
  const clusters = await selectClusters(ports, names);
  progress("Checking clusters…");
  const swept = await resweep(ports, clusters);
  return until(async () => (await areHandled(ports, swept)) && areAtRest(ports, clusters, deadline));
}

export async function sync(names: readonly string[], options: SyncOptions): Promise<void> {
  const target = await openTarget(options);
  const { ports } = target;
  if (!options.wait) {
    const clusters = await selectClusters(ports, names);
    await Promise.all([refreshSources(ports, names), replan(ports), resweep(ports, clusters)]);
    if (options.output === "json") printJson({ requested: clusters });
    else console.log(`Asked for a sync of ${clusters.length} ${clusters.length === 1 ? "cluster" : "clusters"}.`);
    return;
  }
  const ended = await syncInOrder(ports, names, ports.clock.now() + options.timeout);
  const whole = await readReport(target);
  const report = {
    ...whole,
    clusters: whole.clusters.filter(({ name }) => names.length === 0 || names.includes(name)),
  };
  printReport(report, options);
  if (!ended) progress(`Still under way after ${formatDuration(options.timeout)}.`);
  const ready = report.clusters.every(({ state }) => state === "Ready") && whole.current;
  if (!ended || !ready) process.exitCode = 1;
}
