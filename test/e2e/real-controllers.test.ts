import { expect, it } from "vitest";
import { under } from "../support/charts.ts";
import { convertedBy, custom, definition, version } from "../support/custom-kinds.ts";
import { cluster, configMap, deployment, gitRepository, kustomization, namespace, yaml } from "../support/manifests.ts";
import { appChart, helmRelease } from "../support/releases.ts";
import { converting, startWebhook } from "../support/webhook-server.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"]);
const fleet = (spec = {}) => ({ "fleet/a.yaml": yaml(cluster("a", { path: "./root", ...spec })) });
const root = (...units) => ({ ...fleet(), "root/all.yaml": yaml(...units) });
const valueIn = async (name) => (await world.configMap("a", name))?.data.v;
const marked = (object, marker, value) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { [`kustomize.toolkit.fluxcd.io/${marker}`]: value } },
});

it("applies the fix of a dead conversion webhook, and warns of an unknown field for as long as Git has it", async () => {
  const [dying, standby] = [await startWebhook(converting), await startWebhook(converting)];
  const operator = ({ clientConfig }, size = 1) =>
    yaml(
      definition("Gadget", [version("v1"), version("v2")], convertedBy(clientConfig)),
      custom("Gadget", "v2", { size }),
    );
  const pipeline = await world.pipeline({
    ...root(kustomization("operator", { wait: true })),
    "operator/crd.yaml": operator(dying),
    "operator/web.yaml": yaml(deployment("misplaced", "web:1", { replica: 1 })),
  });
  await pipeline.ready(pipeline.repository.first);
  dying.stop();
  await pipeline.push({ "operator/crd.yaml": operator(dying, 2) });
  await pipeline.unitIs("a", "operator", {
    state: "Failed",
    message: expect.stringMatching(/^\S+\.yaml:\d+: Gadget default\/one: /),
  });

  await pipeline.ready(await pipeline.push({ "operator/crd.yaml": operator(standby, 2) }));
  const warnings = ["Deployment default/misplaced: spec.replica is left out, since Deployment has no such field"];
  await pipeline.unitIs("a", "operator", { warnings });
  await pipeline.ready(await pipeline.push({ "operator/web.yaml": yaml(deployment("misplaced")) }));
  await pipeline.unitIs("a", "operator", { warnings: [] });
});

it("counts a Job that deletes itself as done only if it completed", async () => {
  const job = (name, image) => ({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, namespace: "default" },
    spec: {
      ttlSecondsAfterFinished: 0,
      backoffLimit: 0,
      template: { spec: { restartPolicy: "Never", containers: [{ name: "run", image }] } },
    },
  });
  const runsOf = async (name) => (await world.writes("a")).filter(({ uri }) => uri.includes(`/jobs/${name}?`)).length;
  const pipeline = await world.pipeline({
    ...root(
      kustomization("migrate", { wait: true }),
      kustomization("unwatched"),
      helmRelease("charted", { values: { extra: [job("charted", "broken:1")] } }),
      kustomization("after", { dependsOn: [{ name: "migrate" }] }),
    ),
    ...under("app", appChart()),
    "migrate/job.yaml": yaml(job("migrate", "broken:1")),
    "unwatched/job.yaml": yaml(job("unwatched", "run:1")),
    "after/map.yaml": yaml(configMap("after-migration", { v: "1" })),
  });
  await pipeline.unitIs("a", "migrate", {
    state: "Failed",
    message: expect.stringMatching(/^Job default\/migrate: .*backoff limit/),
  });
  await expect.poll(() => runsOf("migrate")).toBeGreaterThan(1);
  expect(await valueIn("after-migration")).toBeUndefined();

  await pipeline.push({ "migrate/job.yaml": yaml(job("migrate-2", "run:1")) });
  await expect.poll(() => valueIn("after-migration")).toBe("1");
  await expect.poll(async () => (await world.get("a", "/apis/batch/v1/jobs")).items).toEqual([]);
  await pipeline.sync();
  await world.kubectl("a", "delete", "events", "--all");
  await pipeline.sync();
  expect([await runsOf("migrate-2"), await runsOf("unwatched")]).toEqual([1, 1]);
  await pipeline.unitIs("a", "charted", { state: "Failed", message: expect.stringContaining("Job default/charted: ") });
});

it("honours markers on lifted objects, and a suspension in gotk-sync.yaml until a commit lifts it", async () => {
  const unit = (name, v) => kustomization(name, { postBuild: { substitute: { v: `v${v}` } } });
  const sync = ({ ofRoot, ofSource }) =>
    yaml(
      gitRepository("flux-system", "ssh://git@example.test/fleet", { suspend: ofSource }),
      kustomization("flux-system", { path: "./root", suspend: ofRoot, wait: true }),
    );
  const folders = ["never", "frozen", "once"].map((name) => [`${name}/map.yaml`, yaml(configMap(name, { v: "${v}" }))]);
  const units = (v, ...others) =>
    root(marked(unit("never", v), "reconcile", "disabled"), marked(unit("once", v), "ssa", "IfNotPresent"), ...others);
  const maps = (v) => ({
    "root/map.yaml": yaml(configMap("of-root", { v })),
    "frozen/more.yaml": yaml(configMap("of-child", { v })),
  });
  const values = (...names) => Promise.all(names.map(valueIn));
  const pipeline = await world.pipeline({
    ...units(1, unit("frozen", 1)),
    ...Object.fromEntries(folders),
    ...maps("1"),
    "root/gotk-sync.yaml": sync({}),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push(units(2, marked(unit("frozen", 2), "reconcile", "disabled"))));
  expect(await values("never", "frozen", "once")).toEqual([undefined, "v1", "v1"]);

  await pipeline.ready(await pipeline.push({ ...maps("2"), "root/gotk-sync.yaml": sync({ ofRoot: true }) }));
  await pipeline.sync();
  await pipeline.unitIs("a", "flux-system", { state: "Suspended", message: "spec.suspend is true" });
  expect(await values("of-root", "of-child")).toEqual(["1", "2"]);

  await pipeline.ready(await pipeline.push({ ...maps("3"), "root/gotk-sync.yaml": sync({ ofSource: true }) }));
  await pipeline.sync();
  await pipeline.unitIs("a", "flux-system", { state: "Suspended", message: expect.stringContaining("its source") });
  expect(await values("of-root", "of-child")).toEqual(["1", "2"]);

  await pipeline.ready(await pipeline.push({ ...units(2, unit("frozen", 2)), "root/gotk-sync.yaml": sync({}) }));
  expect(await values("of-root", "of-child", "frozen")).toEqual(["3", "3", "v2"]);
});

it("leaves an object that two units render to one of them, and has both say so", async () => {
  const shared = (labels) => ({ ...namespace("shared"), metadata: { name: "shared", labels } });
  const child = (v) => kustomization("child", { postBuild: { substitute: { v } } });
  const pipeline = await world.pipeline({
    ...root(...["first", "second", "alike"].map((name) => kustomization(name))),
    "first/all.yaml": yaml(configMap("contested", { v: "first" }), shared({ team: "a" }), child("first")),
    "second/all.yaml": yaml(configMap("of-second")),
    "alike/all.yaml": yaml(shared({ team: "a" })),
    "child/map.yaml": yaml(configMap("of-lifted", { v: "${v}" })),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.push({ "second/all.yaml": yaml(configMap("contested", { v: "second" }), shared(), child("second")) });
  await pipeline.unitIs("a", "second", {
    state: "Failed",
    message: expect.stringMatching(
      /child: Kustomization flux-system\/first renders it differently.*default\/contested: /,
    ),
    warnings: [expect.stringMatching(/^Namespace shared: .* renders it differently/)],
  });
  await pipeline.unitIs("a", "first", {
    state: "Ready",
    warnings: expect.arrayContaining([
      "ConfigMap default/contested: Kustomization flux-system/second renders it differently, and does not apply it",
    ]),
  });
  await pipeline.sync();
  const { length } = await world.writes("a");
  await pipeline.push({ "README.md": "Nothing that is deployed changes." });
  await pipeline.sync();
  expect((await world.writes("a")).slice(length)).toEqual([]);
  expect([await valueIn("contested"), await valueIn("of-lifted")]).toEqual(["first", "first"]);

  const { uid } = (await world.configMap("a", "contested")).metadata;
  await pipeline.ready(await pipeline.push({ "first/all.yaml": yaml(configMap("of-first")) }));
  expect(await world.configMap("a", "contested")).toMatchObject({ metadata: { uid }, data: { v: "second" } });
  await expect.poll(() => valueIn("of-lifted")).toBe("second");
  await pipeline.unitIs("a", "first", { warnings: [] });

  const release = helmRelease("of-first", { driftDetection: { mode: "enabled" } });
  await pipeline.ready(await pipeline.push({ ...under("app", appChart()), "root/release.yaml": yaml(release) }));
  await pipeline.push({ "first/all.yaml": yaml(configMap("of-first", { text: "of the Kustomization" })) });
  await expect.poll(async () => (await world.configMap("a", "of-first")).data.text).toBe("of the Kustomization");
  await pipeline.sync();
  await pipeline.unitIs("a", "of-first", {
    state: "Failed",
    message: expect.stringMatching(/of-first: .*first renders/),
  });
  await pipeline.unitIs("a", "first", {
    state: "Ready",
    warnings: [expect.stringContaining("HelmRelease default/of-first")],
  });
  expect((await world.configMap("a", "of-first")).data.text).toBe("of the Kustomization");
});

it("replaces only the fleet's variables in a root without postBuild", async () => {
  const script = "echo $$ ${HOME:-/tmp} ${region:=none} $${region} ${tier:=basic}";
  const other = cluster("b", { connection: { kubeconfig: { secret: "absent" } }, vars: { tier: "gold" } });
  const pipeline = await world.pipeline({ ...fleet(), "root/map.yaml": yaml(configMap("script", { v: script })) });
  await pipeline.ready(pipeline.repository.first);
  expect(await valueIn("script")).toBe(script);
  await pipeline.ready(await pipeline.push({ ...fleet({ vars: { region: "eu" } }), "fleet/b.yaml": yaml(other) }));
  expect(await valueIn("script")).toBe("echo $$ ${HOME:-/tmp} eu ${region} basic");
});

it("names the line that the cluster refuses, and the container that keeps a release from being ready", async () => {
  const withContainer = (name, fields) => {
    const object = deployment(name);
    Object.assign(object.spec.template.spec.containers[0], fields);
    return yaml(configMap(name), object);
  };
  const files = {
    "typed/all.yaml": withContainer("typed", {
      env: [
        { name: "A", value: "a" },
        { name: "PORT", value: 8080 },
      ],
    }),
    "invalid/all.yaml": withContainer("invalid", { imagePullPolicy: "Sometimes" }),
  };
  // Helm itself waits for the workloads of a chart with this hook.
  const hook = configMap("after-install", {}, { annotations: { "helm.sh/hook": "post-install" } });
  const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
  const pipeline = await world.pipeline({
    ...root(
      kustomization("typed"),
      kustomization("invalid"),
      helmRelease("awaited", { timeout: "8s", values: { extra: [deployment("awaited", "broken:1"), hook] } }),
      helmRelease("lost", { chart: { spec: { chart: "./nowhere", sourceRef } } }),
    ),
    ...under("app", appChart()),
    ...files,
  });
  const fails = (unit, pattern) =>
    pipeline.unitIs("a", unit, { state: "Failed", message: expect.stringMatching(pattern) });
  const at = (file, part) => `^${file}:${files[file].split("\n").findIndex((line) => line.includes(part)) + 1}: `;
  await fails("typed", `${at("typed/all.yaml", "8080")}Deployment default/typed: .*got 8080; put it in quotes$`);
  await fails("invalid", `${at("invalid/all.yaml", "Sometimes")}Deployment default/invalid: .*Unsupported value`);
  await fails("lost", /^root\/all\.yaml:\d+: .*nowhere/);
  await fails("awaited", /Deployment default\/awaited: container web keeps crashing \(CrashLoopBackOff\)/);
});
