import { yaml } from "../../support/manifests.ts";
import { startSite } from "../fleet.ts";
import {
  converge,
  DRIFT_MS,
  eksCluster,
  finishRollouts,
  helmApp,
  idlePass,
  oneClusterFleet,
  plainApp,
  smallApp,
} from "../metered/apps.ts";
import { Bill } from "../metered/bill.ts";
import { FLUX_PER_CLUSTER } from "../metered/prices.ts";
import { startStage } from "../metered/stage.ts";

// docs/cost.md explains each of these.
const CLUSTERS = 100;
const DAYS = 30;
const COMMITS = 20 * DAYS;
const CHECKS = (DAYS * 86_400_000) / DRIFT_MS;
const ROLLOUT_MS = 30_000;
const COLD_SHARE = 0.01;
const BUCKET_GB = 1;
const TARGET = 22;

const WARM_UPS = 10;
const SAMPLES = 20;

const ofApply = (invocations) => invocations.filter(({ name }) => name === "apply");

/** Every function starts cold, and the changed Deployment takes its time. */
async function commit(stage, apiServer, files) {
  await stage.coolDown();
  const invocations = await stage.push(files, ROLLOUT_MS);
  await finishRollouts(apiServer);
  return [...invocations, ...(await stage.deliver(ROLLOUT_MS))];
}

/** `apply` does the same for each cluster, so it is measured on one real API server with all the apps. */
async function billOneCluster(bill, stage, apiServer) {
  await converge(stage, apiServer);
  await stage.coolDown();
  const passes = [];
  for (let count = 0; count < WARM_UPS + SAMPLES; count++) passes.push(await idlePass(stage, "real"));
  bill.add("Drift checks", passes.slice(WARM_UPS), (CLUSTERS * CHECKS * (1 - COLD_SHARE)) / SAMPLES);
  bill.add("Drift checks that start cold", passes.slice(0, 1), CLUSTERS * CHECKS * COLD_SHARE);

  const changes = { Kustomization: plainApp("plain-0", "web:2"), HelmRelease: helmApp("helm-0", "web:2") };
  for (const [kind, files] of Object.entries(changes)) {
    const [first, ...rest] = ofApply(await commit(stage, apiServer, files));
    await stage.assertReady(1);
    bill.add(`Commits to a ${kind}: applying`, [first], (CLUSTERS * COMMITS) / 2);
    bill.add(`Commits to a ${kind}: awaiting health`, rest, (CLUSTERS * COMMITS) / 2);
  }
}

/** The other functions serve the whole fleet, so they are measured with all of its clusters. */
async function billFleet(bill, stage, apiServer) {
  const others = Array.from({ length: CLUSTERS - 1 }, (_, index) => eksCluster(`stand-in-${index}`, "./small"));
  await stage.push({ ...smallApp("1"), "fleet/others.yaml": yaml(...others) });
  await stage.tick(60_000);
  const quiet = [];
  for (let minute = 0; minute < DRIFT_MS / 60_000; minute++) quiet.push(...(await stage.tick(60_000)));
  for (const name of ["schedule", "fetch", "plan"]) {
    const invocations = quiet.filter((invocation) => invocation.name === name);
    bill.add(`\`${name}\` between commits`, invocations, CHECKS);
  }
  // A message can find its key not yet due, or run already.
  const spare = ofApply(quiet).filter(({ calls }) => calls.every(({ service }) => service !== "cluster"));
  bill.add("Messages with nothing to do", spare, CHECKS);

  const pushed = await commit(stage, apiServer, smallApp("2"));
  await stage.assertReady(CLUSTERS);
  const shared = pushed.filter(({ name }) => name !== "apply");
  bill.add("Commits: `webhook`, `fetch`, `plan`", shared, COMMITS);
  bill.add("`collect`", [await stage.invoke("collect")], DAYS);
  bill.addItem("The bucket", "S3 GB-months", BUCKET_GB);
  bill.addStanding(JSON.parse(quiet[0].log)._aws.CloudWatchMetrics[0].Metrics.length);
}

export async function measure() {
  await using site = await startSite(["real"], oneClusterFleet());
  await using stage = await startStage(site);
  const bill = new Bill();
  await billOneCluster(bill, stage, site.clusters.get("real"));
  await billFleet(bill, stage, site.clusters.get("real"));
  console.log(`${bill}\n`);
  return [
    {
      work: "A month of 100 clusters with 20 apps each",
      measured: `$${bill.dollars.toFixed(2)}`,
      peer: `$${Math.round(CLUSTERS * FLUX_PER_CLUSTER).toLocaleString("en-US")} for the capacity that Flux reserves`,
      target: `at most $${TARGET}`,
      met: bill.dollars <= TARGET,
    },
  ];
}
