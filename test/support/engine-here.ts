import { connect, connectTo } from "../../shared/cluster/connection/connect.ts";
import { planFleet } from "../../shared/fleet/plan-fleet.ts";
import { sha256 } from "../../shared/formats/digest.ts";
import { runHelm } from "../../shared/kinds/helm-release/helm/run-helm.ts";
import { readClusterStatus } from "../../shared/operate/status/status.ts";
import { applyCluster } from "../../shared/pass/apply-cluster.ts";
import { runKey } from "../../shared/scheduling/run-key.ts";
import { wake } from "../../shared/scheduling/wake.ts";
import { fetchMirror } from "../../shared/sources/mirror/fetch-mirror.ts";
import { Snapshots } from "../../shared/sources/mirror/snapshots.ts";
import { mirrorDirectory } from "../../shared/store/records/mirrors.ts";
import { Records } from "../../shared/store/table/records.ts";
import { clusterKey, mirrorKey, PLAN_KEY, queueOf } from "../../shared/store/values/key.ts";
import { mirrorIdOf } from "../../shared/store/values/mirror.ts";
import { systemClock } from "../../shared/system/clock.ts";
import { timingOf } from "../../shared/system/timing.ts";
import { memoryBucket } from "../simulation/stand-ins/bucket.ts";
import { memoryKeys } from "../simulation/stand-ins/keys.ts";
import { MemoryGit } from "../simulation/stand-ins/remotes.ts";
import { memoryTable } from "../simulation/stand-ins/table.ts";

export const FLEET_URL = "https://git.invalid/team/fleet.git";
const MAX_PASSES = 8;

/**
 * `plan`, `fetch` and `apply` in this process, with the real tools and one real cluster. The stores and the fleet
 * repository are in memory, so a new one costs nothing. `around` sees each request to the cluster, and may send it.
 */
export function engineHere({ cluster, kubeconfig, binDirectory, builds, around = (_request, send) => send() }) {
  const git = new MemoryGit("fleet");
  const table = memoryTable();
  const bucket = memoryBucket();
  const hints = [];
  let [skippedMs, count] = [0, 0];
  const clock = { ...systemClock, now: () => Date.now() + skippedMs };
  const secrets = { get: async (name) => (name.endsWith("-key") ? name : undefined) };
  const records = new Records(table, clock);
  const ports = {
    ...{ records, bucket, clock, secrets, builds, connectTo },
    keys: memoryKeys(),
    queues: {
      send: async (sent) => hints.push(...sent.filter(({ delayMs = 0 }) => delayMs <= 0)),
      redeliverAfter: async () => {},
    },
    snapshots: new Snapshots(bucket),
    timing: timingOf(60_000),
    log: { info() {}, warn() {} },
    runHelm: (site, ...rest) => runHelm({ ...site, binDirectory }, ...rest),
    connect: async (...args) => {
      const api = await connect({ secrets, records, file: kubeconfig }, ...args);
      return { ...api, request: (request) => around(request, () => api.request(request)) };
    },
    checkRemote: async () => {
      const resolve = git.list();
      return {
        concurrency: 1,
        resolve: async (selector) => resolve(selector),
        download: async (pin) => git.download(pin),
      };
    },
  };
  const functions = {
    fetch: (lease) => fetchMirror(ports, lease),
    plan: (lease) => planFleet(ports, { url: FLEET_URL, branch: "main", path: "./fleet" }, lease),
    apply: (lease) => applyCluster(ports, lease),
  };

  async function run(key) {
    await wake(ports, key);
    for (let hint = hints.shift(); hint; hint = hints.shift()) {
      const queue = queueOf(hint.key);
      const delivery = { body: JSON.stringify({ ...hint, id: String(++count) }), receipt: "", receiveCount: 1 };
      await runKey(ports, { queue, delivery, deadline: clock.now() + 900_000 }, functions[queue]);
    }
  }

  /** Answers the cluster's units once a further pass, with the retries that are due, changes none of their states. */
  async function settle() {
    for (let [passes, before] = [0, ""]; passes < MAX_PASSES; passes++) {
      const { units } = await readClusterStatus(ports, cluster);
      const states = JSON.stringify(units.map(({ name, state }) => [name, state]));
      if (states === before && !states.includes("Progressing")) return units;
      before = states;
      skippedMs += 20_000;
      await run(clusterKey(cluster));
    }
    throw new Error(`the cluster does not settle: ${JSON.stringify(await readClusterStatus(ports, cluster))}`);
  }

  return {
    ports,
    records,
    table,
    /** One pass, this much later. */
    pass(laterMs = 0) {
      skippedMs += laterMs;
      return run(clusterKey(cluster));
    },
    git,
    async push(files) {
      git.push("main", sha256(JSON.stringify(files)).slice(0, 40), files);
      for (const { value } of (await records.list(mirrorDirectory)).found.values())
        await run(mirrorKey(mirrorIdOf(value)));
      await run(PLAN_KEY);
      return settle();
    },
  };
}
