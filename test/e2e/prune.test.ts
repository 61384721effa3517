import { expect, it } from "vitest";
import { allowingDeletion, cluster, configMap, kustomization, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const root = (...units) => ({
  "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
  "root/all.yaml": yaml(...units),
});
const map = (name) => world.configMap("a", name);

it("converges with nothing orphaned after the worker is killed in the middle of an apply", async () => {
  const maps = (prefix, count) =>
    yaml(
      ...Array.from({ length: count }, (_, index) => configMap(`${prefix}-${index}`, {}, { labels: { test: "kill" } })),
    );
  const names = async () =>
    (await world.get("a", "/api/v1/configmaps?labelSelector=test%3Dkill")).items.map((item) => item.metadata.name);
  const many = allowingDeletion(kustomization("many"));
  const pipeline = await world.pipeline({ ...root(many), "many/maps.yaml": maps("first", 1) });
  await pipeline.ready(pipeline.repository.first);

  await pipeline.push({ "many/maps.yaml": maps("second", 1500) });
  await expect.poll(() => map("second-3"), { interval: 10 }).toBeDefined();
  await pipeline.killWorkers("apply");
  expect((await names()).length).toBeLessThan(1500);

  // The commit that was being applied is replaced, so only the inventory knows what the dead worker created.
  await pipeline.ready(await pipeline.push({ "many/maps.yaml": maps("third", 2) }));
  expect(await names()).toEqual(["third-0", "third-1"]);
});

it("keeps the UID of an object that moves to another unit, new or existing, and of a unit that moves", async () => {
  const moved = yaml(configMap("moved"));
  const pipeline = await world.pipeline({
    ...root(kustomization("one"), kustomization("two", { dependsOn: [{ name: "one" }] })),
    "one/moved.yaml": moved,
    "one/map.yaml": yaml(configMap("one")),
    "two/map.yaml": yaml(configMap("two")),
  });
  await pipeline.ready(pipeline.repository.first);
  const { uid } = (await map("moved")).metadata;
  const expectOwner = async (owner) =>
    expect((await map("moved")).metadata).toMatchObject({ uid, labels: { "kustomize.toolkit.fluxcd.io/name": owner } });

  await pipeline.ready(await pipeline.push({ "one/moved.yaml": null, "two/moved.yaml": moved }));
  await expectOwner("two");
  await pipeline.ready(
    await pipeline.push({
      ...root(kustomization("one"), kustomization("three")),
      two: null,
      "three/moved.yaml": moved,
    }),
  );
  await expectOwner("three");
  expect(await map("two")).toBeUndefined();
  await pipeline.ready(
    await pipeline.push({ ...root(kustomization("one")), "one/three.yaml": yaml(kustomization("three")) }),
  );
  await expectOwner("three");
});

it("removes a tree leaves first, and spares what is protected, orphaned or no longer ours", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("upper"), kustomization("unpruned", { prune: false })),
    "upper/all.yaml": yaml(kustomization("lower"), configMap("upper")),
    "lower/all.yaml": yaml(
      configMap("lower"),
      configMap("taken"),
      configMap("protected", {}, { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } }),
    ),
    "unpruned/map.yaml": yaml(configMap("unpruned")),
  });
  await pipeline.ready(pipeline.repository.first);
  await world.kubectl("a", "label", "configmap", "taken", "--overwrite", "kustomize.toolkit.fluxcd.io/name=somebody");
  const before = (await world.writes("a")).length;

  await pipeline.ready(await pipeline.push({ "root/kustomization.yaml": "resources: []\n" }));
  const writes = (await world.writes("a")).slice(before).filter(({ uri }) => !uri.includes("/default/status?"));
  expect(writes.map(({ verb, uri }) => `${verb} ${uri.split("/").pop()}`)).toEqual(["delete lower", "delete upper"]);
  expect((await pipeline.cluster("a")).units.map(({ name }) => name)).toEqual(["flux-system"]);
});

it("applies the rest beside a refused object, and prunes that half when its files go", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("half")),
    "half/old.yaml": yaml(configMap("half-old")),
    "half/stays.yaml": yaml(configMap("half-stays")),
  });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.push({
    "half/old.yaml": null,
    "half/new.yaml": yaml(configMap("half-applied"), configMap("half-refused", { "not a key": "" })),
  });
  await pipeline.unitIs("a", "half", {
    state: "Failed",
    message: expect.stringMatching(/^\S+\.yaml:\d+: ConfigMap default\/half-refused: .*not a key/),
  });
  expect(await map("half-applied")).toBeDefined();
  expect(await map("half-old")).toBeDefined();

  await pipeline.ready(await pipeline.push({ "half/new.yaml": null }));
  expect([await map("half-applied"), await map("half-old")]).toEqual([undefined, undefined]);
});

it("deletes nothing when a file turns malformed, a path disappears, or a unit turns invalid or unrecognisable", async () => {
  const unit = kustomization("careful");
  const pipeline = await world.pipeline({ ...root(unit), "careful/map.yaml": yaml(configMap("careful")) });
  await pipeline.ready(pipeline.repository.first);

  // The folder has no kustomization file, so skipping the file would leave a valid, empty build.
  await pipeline.push({ "careful/map.yaml": "data: [" });
  await pipeline.unitIs("a", "careful", { state: "Failed", message: expect.stringContaining("careful/map.yaml") });
  expect(await map("careful")).toBeDefined();
  await pipeline.push({ careful: null });
  await pipeline.unitIs("a", "careful", { state: "Failed", message: expect.not.stringContaining("map.yaml") });
  await pipeline.push({
    ...root(kustomization("careful", { prune: "maybe" })),
    "careful/other.yaml": yaml(configMap("careful-other")),
  });
  await pipeline.unitIs("a", "careful", {
    state: "Invalid",
    message: expect.stringContaining('spec.prune is "maybe"'),
  });
  await pipeline.sync();
  await pipeline.push(root({ ...unit, kind: "Kustomisation" }));
  await pipeline.unitIs("a", "flux-system", {
    state: "Failed",
    message: expect.stringContaining('kind is "Kustomisation"'),
  });
  await pipeline.sync();
  expect(await map("careful")).toBeDefined();

  await pipeline.ready(await pipeline.push(root(unit)));
  expect(await map("careful")).toBeUndefined();
});

it("keeps an object whose deletion is denied in the inventory, and tries again", async () => {
  const pipeline = await world.pipeline({
    ...root(kustomization("denied")),
    "denied/map.yaml": yaml(configMap("denied")),
    "denied/stays.yaml": yaml(configMap("denied-stays")),
  });
  await pipeline.ready(pipeline.repository.first);
  const api = "/apis/admissionregistration.k8s.io/v1";
  const create = (kind, plural, spec) =>
    world.clusters
      .get("a")
      .request("POST", `${api}/${plural}`, { apiVersion: api.slice(6), kind, metadata: { name: "deny" }, spec });
  await create("ValidatingAdmissionPolicy", "validatingadmissionpolicies", {
    matchConstraints: {
      resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["DELETE"], resources: ["configmaps"] }],
    },
    validations: [{ expression: "false", message: "not today" }],
  });
  await create("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", {
    policyName: "deny",
    validationActions: ["Deny"],
  });
  const tryDelete = () =>
    world.clusters.get("a").request("DELETE", "/api/v1/namespaces/default/configmaps/denied?dryRun=All");
  await expect.poll(tryDelete).toMatchObject({ status: 422 });

  const commit = await pipeline.push({ "denied/map.yaml": null });
  await pipeline.unitIs("a", "denied", {
    state: "Failed",
    message: expect.stringMatching(/denied was not pruned: .*not today/),
  });
  await world.clusters.get("a").request("DELETE", `${api}/validatingadmissionpolicybindings/deny`);
  await pipeline.ready(commit);
  expect(await map("denied")).toBeUndefined();
});
