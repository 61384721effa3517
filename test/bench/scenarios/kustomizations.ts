import { s3Bucket } from "../../../shared/store/bucket/bucket.ts";
import { compared, onFairlead, onPeer } from "../contest.ts";
import { appObjects, kustomizationFiles, namesOf } from "../workloads.ts";

const units = { kind: "Kustomization", names: namesOf(500) };
const install = ({ deliver }) => deliver(kustomizationFiles(units.names, appObjects), units);
const change = ({ deliver }) =>
  deliver({ "apps/app-250/deployment.yaml": appObjects("app-250", "web:2")["deployment.yaml"] }, units);

async function countsOf({ cluster }) {
  const isWrite = ({ verb, dryRun }) => !dryRun && !/get|list|watch/.test(verb);
  const writes = (await cluster.requests()).filter((one) => isWrite(one) && !one.uri.includes("/default/status?"));
  const builds = await s3Bucket(process.env.FAIRLEAD_BUCKET).olderThan("builds/", Number.POSITIVE_INFINITY);
  return { writes: writes.length, builds: builds.filter((name) => !name.endsWith(".claim")).length };
}

export async function measure() {
  const ours = await onFairlead(async (run) => {
    const [installMs, before] = [await install(run), await countsOf(run)];
    const [changeMs, after] = [await change(run), await countsOf(run)];
    return { installMs, changeMs, writes: after.writes - before.writes, builds: after.builds - before.builds };
  });
  const peers = await onPeer(async (run) => ({ installMs: await install(run), changeMs: await change(run) }));
  return [
    compared("500 Kustomizations of four objects, from nothing to Ready", ours.installMs, peers.installMs, 2),
    compared("One file changed among those 500, until all report the commit", ours.changeMs, peers.changeMs, 10),
    {
      work: "The same change: builds, and writes to the cluster beside the note of its time",
      measured: `${ours.builds} and ${ours.writes}`,
      target: "one build; no write for the other 499",
      met: ours.builds === 1 && ours.writes === 1,
    },
  ];
}
