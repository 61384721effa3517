import { yaml } from "../../support/manifests.ts";
import { median, startSite } from "../fleet.ts";
import { eksCluster, smallApp } from "../metered/apps.ts";
import { startStage } from "../metered/stage.ts";
import { awsCallsOf, sum } from "../metered/usage.ts";

const REAL = Array.from({ length: 10 }, (_, index) => `real-${index}`);
const WORKERS = 3;

function fleetOf(size) {
  const standIns = Array.from({ length: size - REAL.length }, (_, index) => `stand-in-${index}`);
  return { "fleet/all.yaml": yaml(...[...REAL, ...standIns].map((name) => eksCluster(name, "./small"))) };
}

async function assertDeployed({ clusters }, stage, size, version) {
  const path = "/api/v1/namespaces/default/configmaps/small";
  const real = await Promise.all(REAL.map(async (name) => (await clusters.get(name).request("GET", path)).body));
  const all = [...real, ...stage.account.standIns.values().map(({ configMaps }) => configMaps.get("small"))];
  const count = all.filter((configMap) => configMap?.data?.version === version).length;
  if (count !== size) throw new Error(`The commit reached ${count} of ${size} clusters`);
}

async function countCommit(site, stage, size) {
  // This drops the messages for drift checks, which are not the commit's doing.
  stage.skipTo(stage.now());
  const invocations = await stage.push(smallApp(`${size}`));
  await assertDeployed(site, stage, size, `${size}`);
  const passes = invocations.filter(({ name }) => name === "apply");
  const downloads = invocations.flatMap(({ log }) => log.match(/"message":"fetched"/g) ?? []);
  return {
    fetches: downloads.length,
    builds: passes.flatMap(({ tools }) => tools).length,
    inAll: sum(invocations.map((invocation) => awsCallsOf(invocation).length)) / size,
    ofPass: median(passes.map((pass) => awsCallsOf(pass).length)),
  };
}

export async function measure() {
  await using site = await startSite(REAL, { ...smallApp("first"), ...fleetOf(100) });
  await using stage = await startStage(site);
  stage.concurrency = WORKERS;
  await stage.tick();
  const few = await countCommit(site, stage, 100);
  await stage.push(fleetOf(1000));
  const { fetches, builds, inAll, ofPass } = await countCommit(site, stage, 1000);
  return [
    {
      work: `One commit to 1,000 clusters (${REAL.length} real API servers, the rest in memory), ${WORKERS} at a time`,
      measured: `fetches: ${fetches}; builds: ${builds}; AWS calls per cluster: ${ofPass} in its pass and ${inAll.toFixed(1)} in all, against ${few.ofPass} and ${few.inAll.toFixed(1)} at 100`,
      target: "one fetch, one build; AWS calls per cluster the same as at 100",
      met: fetches === 1 && builds === 1 && ofPass === few.ofPass && inAll <= few.inAll,
    },
  ];
}
