import pMap from "p-map";
import { digestOf } from "../../shared/formats/digest.ts";
import { clusterStatusRef, declarationsOf, unitStatusesOf } from "../../shared/store/records/cluster.ts";
import { deadLetters } from "../../shared/store/records/dead-letters.ts";
import { assignments, lastGoodObjects, planRef } from "../../shared/store/records/fleet.ts";
import { heldListRef } from "../../shared/store/records/held-deletions.ts";
import { mirrorStateRef, mirrorsOf } from "../../shared/store/records/mirrors.ts";
import { clusterProgresses, progresses } from "../../shared/store/records/rollouts.ts";
import { summaryRef, tallyOf } from "../../shared/store/records/summaries.ts";
import { appliedOf } from "../../shared/store/values/applied.ts";
import { mirrorIdOf } from "../../shared/store/values/mirror.ts";
import { streamIdOf, streamOf } from "../../shared/store/values/stream.ts";
import { kustomization } from "./manifests.ts";

const mirror = { kind: "git", url: "https://git.example.com/fleet.git" };
const selector = { by: "branch", value: "main" };
const stream = streamOf(mirror, selector);
const streamId = streamIdOf(stream);
const [old, head] = ["7c41d09e", "e52b8a13"].map((id, since) => {
  const value = id.repeat(5);
  return { revision: `main@sha1:${value}`, pin: { by: "commit", value }, since };
});
const WAVES = ["canary", "prod", "edge"];
const REGIONS = ["eu", "us", "ap"];
const UNITS = { "flux-system": [], crds: [], ingress: ["crds"], monitoring: ["crds"], checkout: ["ingress"] };
const UNREACHABLE = "the API server does not answer: connect ETIMEDOUT";
const idOf = (name) => `Kustomization/flux-system/${name}`;

export const HTML_ERROR = '<img src=x onerror="document.title=1"><b>denied</b>';

function resultOf(unit, index) {
  if (unit === "checkout" && (index % 53 === 20 || index === 21))
    return { state: "Failed", message: `Deployment shop/checkout is not ready after 5m: ${index % 3} of 3 available` };
  if (unit === "monitoring" && index === 7) return { state: "Failed", message: HTML_ERROR };
  if (unit === "monitoring" && index === 8) return { state: "Held", message: "1 deletion waits for an approval" };
  if (unit === "ingress" && index % 41 === 30) return { state: "Progressing", message: "waiting for 1 Deployment" };
  return { state: "Ready", message: "" };
}

async function storeCluster(records, index, size) {
  const wave = WAVES[[0.1, 0.8, 1].findIndex((share) => index < share * size)];
  const region = REGIONS[index % 3];
  const name = `${wave}-${region}-${String(index).padStart(3, "0")}`;
  const pin = wave === "edge" ? old : head;
  const artifact = { ...pin, mirror };
  const assignment = assignments.schema.parse({
    connection: { kubeconfig: { context: name } },
    labels: { env: wave, region },
    vars: {},
    roots: [],
    artifact,
    selector,
    membership: { rollout: "default", wave, soakMs: 0, pins: { [streamId]: pin }, movedAt: 0 },
  });
  const fault = index % 150 === 9 ? { state: "Unreachable", message: UNREACHABLE } : undefined;
  const streams = { [streamId]: { stream, freshHeads: {}, runs: pin, state: "healthy" } };
  await records.overwrite(assignments.ref(name), assignment);
  await records.overwrite(clusterProgresses.ref(name), { streams, unready: {} });
  const status = { assignment: digestOf(assignment), fault };
  const results = Object.keys(UNITS).map((unit) => ({ id: idOf(unit), ...resultOf(unit, index) }));
  await records.overwrite(clusterStatusRef(name), { ...status, driftCheckedAt: 0, mirrors: [] });
  await records.overwrite(summaryRef(name), { ...status, ...tallyOf(results), applied: appliedOf(artifact) });
  for (const [unit, before] of Object.entries(UNITS)) {
    const manifest = kustomization(unit, { dependsOn: before.map((one) => ({ name: one })) });
    const parent = unit === "flux-system" ? undefined : idOf("flux-system");
    await records.overwrite(declarationsOf(name).ref(idOf(unit)), { manifest, parent, change: "", viaFleet: true });
    await records.overwrite(unitStatusesOf(name).ref(idOf(unit)), { ...resultOf(unit, index), failures: 0, artifact });
  }
  const key = `cluster/${name}`;
  if (fault) await records.overwrite(deadLetters.ref(key), { key, reason: UNREACHABLE, deaths: 2, at: Date.now() });
  const volume = {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    namespace: "monitoring",
    name: "metrics",
    uid: "1",
  };
  const deletions = [{ ...volume, unit: idOf("monitoring"), risk: "its volume's data" }];
  if (index === 8) await records.update(heldListRef(name), () => ({ reason: "", deletions, approved: false }));
}

/** Writes the records of a fleet in mid-rollout, with a few troubles of each kind, as if the pipeline had. */
export async function storeFleet({ records }, size) {
  const waves = WAVES.map((name) => ({ name, clusterSelector: { matchLabels: { env: name } } }));
  const rollout = { apiVersion: "fairlead.dev/v1", kind: "Rollout", metadata: { name: "default" }, spec: { waves } };
  const waveProgress = { goal: head, replaced: 0, used: true, phase: "Passed" };
  const edge = {
    ...waveProgress,
    goal: old,
    offer: head,
    next: { message: "waiting for an approval", command: "fairlead rollout promote edge" },
  };
  const revisions = [head, old].map((one) => ({ ...one, tried: [], passed: [] }));
  const byWave = { canary: waveProgress, prod: waveProgress, edge };
  await records.overwrite(lastGoodObjects.ref("Rollout/default"), rollout);
  await records.overwrite(progresses.ref(`default/${streamId}`), { stream, revisions, byWave });
  await records.overwrite(planRef, { mirrors: [], revision: head.revision, problems: [], unannounced: false });
  const charts = { kind: "helm", url: "https://charts.example.com", secret: "flux-system/charts" };
  const states = new Map([
    [mirror, { heads: { main: head } }],
    [charts, { heads: {}, error: "https://charts.example.com answered 503" }],
  ]);
  for (const [one, state] of states) {
    await records.overwrite(mirrorsOf(one.url).ref(mirrorIdOf(one)), one);
    await records.overwrite(mirrorStateRef(mirrorIdOf(one)), { ...state, served: 0 });
  }
  await pMap(Array(size).keys(), (index) => storeCluster(records, index, size), { concurrency: 16 });
}
