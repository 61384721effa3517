import { expect, it } from "vitest";
import { cluster, configMap, deployment, kustomization, namespace, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"]);
const fleet = { "fleet/a.yaml": yaml(cluster("a", { path: "./root" })) };
const root = (...units) => ({ ...fleet, "root/all.yaml": yaml(...units) });
const get = (path) => world.get("a", path);

it("repairs a hand edit and a hand deletion, prunes a removed file, and keeps every field", async () => {
  const ingress = [
    { from: [{ podSelector: { matchLabels: { role: "client" } } }], ports: [{ port: 80, protocol: "TCP" }] },
  ];
  const metadata = { name: "guard", namespace: "default" };
  const pipeline = await world.pipeline({
    ...root(kustomization("drift", { interval: "2s" })),
    "drift/maps.yaml": yaml(configMap("edited", { v: "git" }), configMap("deleted", { v: "git" })),
    "drift/removed.yaml": yaml(configMap("removed")),
    "drift/web.yaml": yaml(deployment("drift")),
    "drift/policy.yaml": yaml({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata,
      spec: { podSelector: {}, ingress },
    }),
  });
  await pipeline.ready(pipeline.repository.first);
  expect((await get("/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/guard")).spec.ingress).toEqual(
    ingress,
  );

  await world.kubectl("a", "patch", "configmap", "edited", "-p", '{"data":{"v":"hand","extra":"hand"}}');
  await world.kubectl("a", "delete", "configmap", "deleted");
  await world.kubectl("a", "set", "image", "deployment/drift", "web=hand:1");
  await expect.poll(async () => (await world.configMap("a", "edited")).data).toEqual({ v: "git" });
  await expect.poll(async () => (await world.configMap("a", "deleted"))?.data).toEqual({ v: "git" });
  await expect
    .poll(
      async () =>
        (await get("/apis/apps/v1/namespaces/default/deployments/drift")).spec.template.spec.containers[0].image,
    )
    .toBe("web:1");

  await pipeline.ready(await pipeline.push({ "drift/removed.yaml": null }));
  expect(await world.configMap("a", "removed")).toBeUndefined();
});

it("looks for drift with one list per kind, and sees none in an empty status or stringData", async () => {
  const maps = Array.from({ length: 30 }, (_, index) => configMap(`idle-${index}`));
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "idle", namespace: "default" },
    stringData: { k: "v" },
  };
  const files = {
    ...root(kustomization("idle", { wait: true }), kustomization("idle-too")),
    "idle-too/map.yaml": yaml(configMap("idle-too")),
  };
  const pipeline = await world.pipeline(
    { ...files, "idle/all.yaml": `${yaml(...maps, secret, deployment("idle"))}status:\n` },
    { tick: "1h" },
  );
  await pipeline.ready(pipeline.repository.first);
  await pipeline.sync();

  const before = (await world.clusters.get("a").requests()).length;
  await pipeline.sync();
  const requests = (await world.clusters.get("a").requests())
    .slice(before)
    .filter(({ uri }) => /configmaps|secrets|deployments/.test(uri) && !uri.includes("part-of%3Dflux"));
  expect(requests.map(({ verb, uri }) => `${verb} ${uri.split("?")[0]}`).sort()).toEqual([
    "list /api/v1/configmaps",
    "list /api/v1/secrets",
    "list /apis/apps/v1/deployments",
    "list /apis/apps/v1/deployments",
  ]);
});

it("applies a CRD beside its objects in one pass, with patches, a target namespace, variables and exact numbers", async () => {
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "widgets.example.test" },
    spec: {
      group: "example.test",
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [
        {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
        },
      ],
    },
  };
  const spec = {
    targetNamespace: "widgets",
    patches: [{ target: { kind: "Widget" }, patch: "{kind: Widget, metadata: {name: any}, spec: {patched: true}}" }],
    postBuild: { substitute: { colour: "red" } },
  };
  const pipeline = await world.pipeline({
    ...root(kustomization("widgets", spec)),
    "widgets/a.yaml":
      "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: one}\nspec:\n  colour: ${colour}\n  mode: 0644\n  big: 9007199254740993\n",
    "widgets/b.yaml": yaml(crd, namespace("widgets")),
  });
  await pipeline.ready(pipeline.repository.first);
  expect(await pipeline.log("unit failed")).toEqual([]);
  expect((await get("/apis/example.test/v1/namespaces/widgets/widgets/one")).spec).toMatchObject({
    colour: "red",
    mode: 420,
    patched: true,
  });
  expect(await world.kubectl("a", "get", "--raw", "/apis/example.test/v1/namespaces/widgets/widgets/one")).toContain(
    "9007199254740993",
  );
});

it("holds a dependent unit until its dependency is healthy, and fails a health check at its timeout", async () => {
  const healthChecks = [{ apiVersion: "apps/v1", kind: "Deployment", name: "base", namespace: "default" }];
  const pipeline = await world.pipeline({
    ...root(kustomization("parent", { wait: true })),
    "parent/units.yaml": yaml(
      kustomization("base", { healthChecks, timeout: "3s" }),
      kustomization("top", { dependsOn: [{ name: "base" }] }),
    ),
    "base/web.yaml": yaml(deployment("base", "broken:1")),
    "top/map.yaml": yaml(configMap("top")),
  });
  await pipeline.unitIs("a", "base", {
    state: "Failed",
    message: "not ready after 3s: Deployment default/base: container web keeps crashing (CrashLoopBackOff)",
  });
  await pipeline.unitIs("a", "top", {
    state: "Waiting",
    message: "waiting for its dependency Kustomization flux-system/base",
  });
  await pipeline.unitIs("a", "parent", { state: "Failed", message: "Kustomization flux-system/base has failed" });
  expect((await pipeline.cli("sync", "--wait")).code).toBe(1);
  expect(await world.configMap("a", "top")).toBeUndefined();

  await pipeline.ready(await pipeline.push({ "base/web.yaml": yaml(deployment("base", "web:2")) }));
  expect(await world.configMap("a", "top")).toBeDefined();
});

it("leaves a suspended unit alone until it is resumed", async () => {
  const files = (v, suspend) => ({
    ...root(kustomization("paused", { suspend })),
    "paused/map.yaml": yaml(configMap("paused", { v })),
  });
  const pipeline = await world.pipeline(files("1", false));
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push(files("2", true)));
  await pipeline.sync();
  expect(await pipeline.unit("a", "paused")).toMatchObject({
    state: "Suspended",
    revision: `main@sha1:${pipeline.repository.first}`,
  });
  expect((await world.configMap("a", "paused")).data).toEqual({ v: "1" });
  await pipeline.ready(await pipeline.push(files("2", false)));
  expect((await world.configMap("a", "paused")).data).toEqual({ v: "2" });
});

it("recreates under force only for an immutable field, and never for an object that could not be created", async () => {
  const files = (data) => ({
    ...root(kustomization("forced", { force: true })),
    "forced/map.yaml": yaml({ ...configMap("forced", data), immutable: true }),
  });
  const pipeline = await world.pipeline(files({ v: "1" }));
  await pipeline.ready(pipeline.repository.first);
  const { uid } = (await world.configMap("a", "forced")).metadata;

  await pipeline.push(files({ "not a key": "2" }));
  await pipeline.unitIs("a", "forced", { state: "Failed", message: expect.stringContaining("not a key") });
  expect((await world.configMap("a", "forced")).metadata.uid).toBe(uid);
  await pipeline.ready(await pipeline.push(files({ v: "2" })));
  expect((await world.configMap("a", "forced")).data).toEqual({ v: "2" });
});
