import { expect, it } from "vitest";
import { cluster, configMap, kustomization, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const root = (...units) => ({
  "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
  "root/all.yaml": yaml(...units),
});
const after = (name) => ({ dependsOn: [{ name }] });
const dataOf = async (name) => (await world.configMap("a", name))?.data;
const contested = { state: "Failed", message: expect.stringContaining("renders it differently") };

it("tells a unit at once that another has taken its object, unless it can take it back by only adding", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("early"), kustomization("late", after("early"))),
    "early/all.yaml": yaml(configMap("of-early")),
    "late/all.yaml": yaml(configMap("taken", { v: "late", more: "1" })),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push({ "early/more.yaml": yaml(configMap("taken", { v: "late" })) }));
  expect(await dataOf("taken")).toEqual({ v: "late", more: "1" });
  await pipeline.push({ "early/more.yaml": yaml(configMap("taken", { v: "early" })) });
  await pipeline.unitIs("a", "late", contested);
});

it("moves an object to the child of a unit that its keeper waits for", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("infra", { wait: true }), kustomization("apps", after("infra"))),
    "infra/all.yaml": yaml(kustomization("addons")),
    "addons/all.yaml": yaml(configMap("of-addons")),
    "apps/all.yaml": yaml(configMap("of-apps"), configMap("moving", { v: "1" })),
  });
  await pipeline.ready(pipeline.repository.first);
  const { uid } = (await world.configMap("a", "moving")).metadata;
  const move = {
    "apps/all.yaml": yaml(configMap("of-apps")),
    "addons/more.yaml": yaml(configMap("moving", { v: "2" })),
  };
  await pipeline.ready(await pipeline.push(move));
  expect(await world.configMap("a", "moving")).toMatchObject({ metadata: { uid }, data: { v: "2" } });
});

it("goes on leaving an object that has all it asks for to a keeper that waits for it", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("plain"), kustomization("full")),
    "plain/all.yaml": yaml(configMap("of-plain")),
    "full/all.yaml": yaml(configMap("left", { v: "1", more: "1" })),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push({ "plain/more.yaml": yaml(configMap("left", { v: "1" })) }));
  const ordered = root(kustomization("plain"), kustomization("full", after("plain")));
  await pipeline.ready(await pipeline.push({ ...ordered, "plain/all.yaml": yaml(configMap("of-plain", { v: "2" })) }));
  await pipeline.unitIs("a", "plain", { warnings: [expect.stringContaining("renders it differently")] });
  expect(await dataOf("left")).toEqual({ v: "1", more: "1" });
});

it("settles two units that each want an object of the other", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("left"), kustomization("right")),
    "left/all.yaml": yaml(configMap("of-left", { v: "left" })),
    "right/all.yaml": yaml(configMap("of-right", { v: "right" })),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.push({
    "left/more.yaml": yaml(configMap("of-right", { v: "left" })),
    "right/more.yaml": yaml(configMap("of-left", { v: "right" })),
  });
  for (const name of ["left", "right"]) await pipeline.unitIs("a", name, contested);
  expect([await dataOf("of-left"), await dataOf("of-right")]).toEqual([{ v: "left" }, { v: "right" }]);
});

it("keeps a lifted unit that is only ever created, when it moves to another parent", async () => {
  const once = kustomization("once");
  once.metadata.annotations = { "kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent" };
  const pipeline = await world.pipeline({
    ...root(kustomization("from"), kustomization("to")),
    "from/all.yaml": yaml(configMap("of-from"), once),
    "to/all.yaml": yaml(configMap("of-to")),
    "once/all.yaml": yaml(configMap("of-once", { v: "1" })),
  });
  await pipeline.ready(pipeline.repository.first);
  const { uid } = (await world.configMap("a", "of-once")).metadata;
  await pipeline.ready(
    await pipeline.push({ "from/all.yaml": yaml(configMap("of-from")), "to/more.yaml": yaml(once) }),
  );
  await pipeline.ready(await pipeline.push({ "once/all.yaml": yaml(configMap("of-once", { v: "2" })) }));
  expect(await world.configMap("a", "of-once")).toMatchObject({ metadata: { uid }, data: { v: "2" } });
});

it("gives an object to a later unit that only adds to it, and has both say so", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("bare"), kustomization("fuller")),
    "bare/all.yaml": yaml(configMap("added-to", { v: "1" })),
    "fuller/all.yaml": yaml(configMap("of-fuller")),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push({ "fuller/more.yaml": yaml(configMap("added-to", { v: "1", more: "1" })) }));
  await pipeline.sync();
  const warnings = [expect.stringMatching(/^ConfigMap default\/added-to: .* renders it differently/)];
  for (const name of ["bare", "fuller"]) await pipeline.unitIs("a", name, { state: "Ready", warnings });
  expect(await dataOf("added-to")).toEqual({ v: "1", more: "1" });
});
