import { expect, it } from "vitest";
import { cluster, configMap, kustomization, placement, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const fleet = { "fleet/a.yaml": yaml(cluster("a", { path: "./root" })) };
const root = (...objects) => ({ "root/all.yaml": yaml(...objects) });
const metadataOf = async (name) => (await world.configMap("a", name))?.metadata;
const ownedBy = (name, { uid }) => ({ uid, labels: { "kustomize.toolkit.fluxcd.io/name": name } });

it("keeps the objects of a unit or a Placement that is renamed with a mistake", async () => {
  const files = (name, spec = {}) => ({
    ...root(kustomization(`unit-${name}`, { path: "./unit", ...spec })),
    "fleet/placed.yaml": yaml(placement(`placed-${name}`, { path: "./placed", ...spec })),
  });
  const pipeline = await world.pipeline({
    ...fleet,
    ...files("old"),
    "unit/map.yaml": yaml(configMap("unit")),
    "placed/map.yaml": yaml(configMap("placed")),
  });
  await pipeline.ready(pipeline.repository.first);
  const both = () => Promise.all(["unit", "placed"].map(metadataOf));
  const [unit, placed] = await both();

  for (const mistake of [{ interval: "often" }, { path: "./misspelt" }]) {
    await pipeline.repository.commit(files("new", mistake));
    await pipeline.sync();
    expect(await both()).toEqual([unit, placed]);
  }
  expect(await pipeline.unit("a", "flux-system")).toMatchObject({
    state: "Waiting",
    message: expect.stringContaining("Kustomization flux-system/unit-new"),
  });

  await pipeline.ready(await pipeline.push(files("new")));
  expect(await both()).toMatchObject([ownedBy("unit-new", unit), ownedBy("placed-new", placed)]);
  expect((await pipeline.cluster("a")).units.map(({ name }) => name)).toEqual([
    "flux-system",
    "placed-new",
    "unit-new",
  ]);
});

it("keeps a unit that two parents render until both have dropped it", async () => {
  const shared = (v) => yaml(kustomization("shared", { postBuild: { substitute: { v } } }));
  const pipeline = await world.pipeline({
    ...fleet,
    ...root(kustomization("first"), kustomization("second", { dependsOn: [{ name: "first" }] })),
    "first/shared.yaml": shared("first"),
    "second/shared.yaml": shared("second"),
    "shared/map.yaml": yaml(configMap("shared", { v: "${v}" })),
  });
  await pipeline.unitIs("a", "second", { state: "Failed", message: expect.stringContaining("renders it differently") });
  await expect.poll(() => metadataOf("shared")).toBeDefined();
  const { uid } = await metadataOf("shared");

  await pipeline.ready(await pipeline.push({ "first/kustomization.yaml": "resources: []" }));
  await expect.poll(() => world.configMap("a", "shared")).toMatchObject({ metadata: { uid }, data: { v: "second" } });
  await pipeline.ready(await pipeline.push({ "second/kustomization.yaml": "resources: []" }));
  expect(await metadataOf("shared")).toBeUndefined();
});
