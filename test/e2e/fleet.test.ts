import { join } from "node:path";
import { expect, it } from "vitest";
import { sendPushWebhook } from "../../infra/demo/push-webhook.ts";
import { clusterStatusRef } from "../../shared/store/records/cluster.ts";
import { cluster, configMap, namespace, placement, yaml } from "../support/manifests.ts";
import { filesUnder, PUBLIC_DATA, skipWithoutPublicData } from "../support/public-data.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a", "b", "c"]);
const clusters = yaml(...world.names.map((name) => cluster(name)));
const writeCounts = () => Promise.all(world.names.map(async (name) => (await world.writes(name)).length));

it("makes both roots of podinfo Ready on three clusters, and a further push reaches them all", async (context) => {
  skipWithoutPublicData(context);
  const podinfo = filesUnder(join(PUBLIC_DATA, "podinfo"));
  const pipeline = await world.pipeline({
    ...podinfo,
    "namespaces/podinfo.yaml": yaml(namespace("podinfo")),
    "fleet/clusters.yaml": clusters,
    "fleet/placements.yaml": yaml(
      placement("namespaces"),
      placement("podinfo", {
        path: "./kustomize",
        targetNamespace: "podinfo",
        wait: true,
        dependsOn: [{ name: "namespaces" }],
      }),
      placement("webapp", { path: "./deploy/webapp", wait: true }),
    ),
  });
  await pipeline.ready(pipeline.repository.first);
  const deploymentOn = (name, path) => world.get(name, `/apis/apps/v1/namespaces/${path}`);
  for (const name of world.names) {
    for (const path of ["podinfo/deployments/podinfo", "webapp/deployments/frontend", "webapp/deployments/backend"]) {
      expect((await deploymentOn(name, path)).status.availableReplicas).toBeGreaterThan(0);
    }
  }

  const upgraded = podinfo["kustomize/deployment.yaml"].toString().replace(/podinfo:6[\d.]+/, "podinfo:7.0.0");
  const commit = await pipeline.push({ "kustomize/deployment.yaml": upgraded });
  await pipeline.ready(commit);
  for (const name of world.names) {
    const { spec, status, metadata } = await deploymentOn(name, "podinfo/deployments/podinfo");
    expect(spec.template.spec.containers[0].image).toMatch(/podinfo:7\.0\.0$/);
    expect(status).toMatchObject({ observedGeneration: metadata.generation, updatedReplicas: status.replicas });
  }
  const { code, stdout } = await pipeline.cli("status", "-o", "json");
  const unit = (name) => ({
    kind: "Kustomization",
    namespace: "flux-system",
    name,
    state: "Ready",
    message: "",
    revision: `main@sha1:${commit}`,
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    clusters: world.names.map((name) => ({
      name,
      state: "Ready",
      message: "",
      units: ["namespaces", "podinfo", "webapp"].map(unit),
    })),
    problems: [],
  });
});

it("writes nothing for a commit that changes no object, and once per cluster for fifty webhooks", async () => {
  const files = {
    "fleet/all.yaml": `${clusters}---\n${yaml(placement("quiet"))}`,
    "quiet/map.yaml": yaml(configMap("quiet", { v: "1" })),
  };
  const pipeline = await world.pipeline(files, { tick: "1h" });
  await pipeline.ready(pipeline.repository.first);
  const before = await writeCounts();

  const unrelated = await pipeline.push({
    "README.md": "text",
    "quiet/map.yaml": `# A comment\n${files["quiet/map.yaml"]}`,
  });
  await pipeline.ready(unrelated);
  expect((await pipeline.unit("a", "quiet")).revision).toBe(`main@sha1:${unrelated}`);
  await pipeline.sync();
  expect(await writeCounts()).toEqual(before);

  const packs = () => world.requestsTo(pipeline.repository).filter(({ kind }) => kind === "pack").length;
  const [packsBefore, appliesBefore] = [packs(), (await pipeline.log("applied")).length];
  const commit = await pipeline.repository.commit({ "quiet/map.yaml": yaml(configMap("quiet", { v: "2" })) });
  const answers = await Promise.all(Array.from({ length: 50 }, () => pipeline.webhook()));
  expect(new Set(answers)).toEqual(new Set([202]));
  await pipeline.ready(commit);
  await pipeline.sync();
  for (const [index, name] of world.names.entries()) {
    expect((await world.writes(name)).slice(before[index]).map(({ uri }) => uri.split("?")[0])).toEqual([
      "/api/v1/namespaces/default/status",
      "/api/v1/namespaces/default/configmaps/quiet",
    ]);
  }
  expect(
    (await pipeline.log("applied"))
      .slice(appliesBefore)
      .map((entry) => entry.cluster)
      .sort(),
  ).toEqual(world.names);
  expect(packs()).toBe(packsBefore + 1);
});

it("answers a bad signature with 401 and enqueues nothing", async () => {
  const pipeline = await world.pipeline({ "fleet/all.yaml": yaml(cluster("a")) }, { tick: "1h" });
  await pipeline.ready(pipeline.repository.first, ["a"]);
  const { keys } = pipeline.target.ports;
  const wakes = async () =>
    Promise.all((await keys.due(Number.MAX_SAFE_INTEGER)).map(async ({ key }) => [key, (await keys.get(key)).wakes]));
  await pipeline.sync();
  const [before, requests] = [await wakes(), world.requestsTo(pipeline.repository).length];

  const url = `http://127.0.0.1:${pipeline.up.port}`;
  expect(await sendPushWebhook(pipeline.up.port, pipeline.repository.url, "another secret")).toBe(401);
  expect((await fetch(`${url}/webhook`, { method: "POST", body: "{}" })).status).toBe(401);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(new Map(await wakes())).toEqual(new Map(before));
  expect(world.requestsTo(pipeline.repository)).toHaveLength(requests);
});

it("converges two clusters while the third is down, and the third by itself once it is back", async () => {
  const pipeline = await world.pipeline({
    "fleet/all.yaml": `${clusters}---\n${yaml(placement("outage"))}`,
    "outage/map.yaml": yaml(configMap("outage", { v: "1" })),
  });
  await pipeline.ready(pipeline.repository.first);
  await world.clusters.get("a").stop();

  // No webhook: the schedule finds the commit.
  const commit = await pipeline.repository.commit({ "outage/map.yaml": yaml(configMap("outage", { v: "2" })) });
  await pipeline.ready(commit, ["b", "c"]);
  for (const name of ["b", "c"]) expect((await world.configMap(name, "outage")).data).toEqual({ v: "2" });
  await expect
    .poll(() => pipeline.cluster("a"))
    .toMatchObject({ state: "Unreachable", message: expect.stringContaining("ECONNREFUSED") });

  await expect
    .poll(() => pipeline.log("dead letter"))
    .toContainEqual(expect.objectContaining({ key: "cluster/a", deaths: 1 }));
  const attempts = (await pipeline.log("message failed")).map(({ receiveCount }) => receiveCount);
  expect(attempts.join()).toContain("1,2,3,4");
  const deadLetters = async () => JSON.parse((await pipeline.cli("dlq", "list", "-o", "json")).stdout).deadLetters;
  expect(await deadLetters()).toMatchObject([{ key: "cluster/a", reason: expect.stringContaining("ECONNREFUSED") }]);
  expect((await pipeline.cli("sync", "--wait", "b")).code).toBe(0);

  await world.clusters.get("a").start();
  await pipeline.ready(commit);
  expect((await world.configMap("a", "outage")).data).toEqual({ v: "2" });
  await expect.poll(deadLetters).toEqual([]);
});

it("places by label with each cluster's variables, and drops a removed cluster without touching it", async () => {
  const fleet = (...members) =>
    yaml(...members, placement("placed", { clusterSelector: { matchLabels: { env: "prod" } } }));
  const member = (name, env) => cluster(name, { vars: { me: name } }, { env });
  const pipeline = await world.pipeline({
    "fleet/all.yaml": fleet(member("a", "prod"), member("b", "prod"), member("c", "test")),
    "placed/map.yaml": yaml(configMap("placed", { me: "${me}" })),
  });
  await pipeline.ready(pipeline.repository.first);
  const placed = () => Promise.all(world.names.map(async (name) => (await world.configMap(name, "placed"))?.data.me));
  expect(await placed()).toEqual(["a", "b", undefined]);

  const twin = cluster("twin", { connection: { kubeconfig: { context: "c" } } });
  const commit = await pipeline.push({ "fleet/all.yaml": fleet(member("b", "test"), member("c", "prod"), twin) });
  await pipeline.ready(commit, ["b", "c"]);
  expect(await placed()).toEqual(["a", undefined, "c"]);
  await expect
    .poll(() => pipeline.cluster("twin"))
    .toMatchObject({ state: "Invalid", message: expect.stringContaining("same cluster as c") });
  expect(await pipeline.cluster("a")).toBeUndefined();
  const statusOfRemoved = async () => (await pipeline.target.ports.records.read(clusterStatusRef("a"))).value;
  await expect.poll(statusOfRemoved).toMatchObject({ mirrors: [], driftCheckedAt: 0 });
});
