import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { PutCommand, ScanCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { createDocumentClient } from "../../shared/store/table/table.ts";
import { cluster, configMap, gitRepository, kustomization, placement, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a", "b"], { controllers: false });
const TableName = "fairlead-local";
const deletes = async (name) => (await world.writes(name)).filter(({ verb }) => verb === "delete");

it("reports an invalid source, an invalid Cluster and broken YAML, syncs the rest, and takes the fix after a restart", async () => {
  const other = await world.repository({ "remote/map.yaml": yaml(configMap("remote", { v: "1" })) });
  const root = (interval) =>
    yaml(
      gitRepository("other", other.url, { interval }),
      kustomization("remote", { sourceRef: { kind: "GitRepository", name: "other" } }),
      kustomization("good"),
      kustomization("fragile"),
    );
  const good = (v) => ({
    "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
    "fleet/b.yaml": yaml(cluster("b", { path: "./root" })),
    "root/all.yaml": root("1h"),
    "good/map.yaml": yaml(configMap("good", { v })),
    "fragile/one.yaml": yaml(configMap("fragile-one", { v })),
    "fragile/two.yaml": yaml(configMap("fragile-two", { v })),
  });
  const pipeline = await world.pipeline(good("1"));
  await pipeline.ready(pipeline.repository.first);

  await pipeline.push({
    ...good("2"),
    "root/all.yaml": root("often"),
    "fleet/b.yaml": yaml(cluster("b", { path: 42 })),
    "fragile/two.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fragile-two\n",
  });
  await pipeline.unitIs("a", "fragile", { state: "Failed", message: expect.stringMatching(/fragile\/two\.yaml:\d/) });
  const report = await pipeline.sync();
  expect(report.problems.map(({ message }) => message)).toEqual([
    expect.stringMatching(/^fleet\/b\.yaml:\d+: Cluster b: spec\.path is 42: expected string/),
    expect.stringMatching(
      /^GitRepository flux-system\/other: root\/all\.yaml:\d+: spec\.interval is "often": expected a/,
    ),
  ]);
  expect(report.clusters.map(({ state }) => state)).toEqual(["Failed", "Invalid"]);
  for (const name of world.names) {
    expect((await world.configMap(name, "good")).data).toEqual({ v: "2" });
    expect(await pipeline.unit(name, "remote")).toMatchObject({ state: "Ready" });
    expect(await deletes(name)).toEqual([]);
  }

  await pipeline.up.stop();
  const fix = await pipeline.repository.commit(good("3"));
  await pipeline.start();
  await pipeline.ready(fix);
  expect(await pipeline.problems()).toEqual([]);
  for (const name of world.names) expect((await world.configMap(name, "fragile-two")).data).toEqual({ v: "3" });
});

it("survives damage to each kind of record, and then to all of them at once", async () => {
  const files = (v) => ({
    "fleet/all.yaml": yaml(cluster("a", { path: "./root" }), cluster("b"), placement("placed")),
    "root/all.yaml": yaml(kustomization("child")),
    "child/map.yaml": yaml(configMap("child", { v })),
    "placed/map.yaml": yaml(configMap("placed", { v })),
  });
  const pipeline = await world.pipeline(files("0"));
  await pipeline.ready(pipeline.repository.first);
  const before = [await deletes("a"), await deletes("b")];
  const damage = async (isChosen, fields) => {
    const client = createDocumentClient();
    const { Items } = await client.send(new ScanCommand({ TableName }));
    const chosen = Items.filter((item) => item.pk !== "quarantine" && isChosen(item));
    expect(chosen.length).toBeGreaterThan(0);
    for (const item of chosen) await client.send(new PutCommand({ TableName, Item: fields(item) }));
  };
  const converges = async (v) => {
    await pipeline.ready(await pipeline.push(files(v)));
    await expect.poll(async () => (await world.configMap("a", "child")).data).toEqual({ v });
    await expect.poll(async () => (await world.configMap("b", "placed")).data).toEqual({ v });
  };

  const kinds = [
    /^unit#.*child/,
    /^declaration#.*child/,
    /^assignment#a/,
    /^object#/,
    /^subscriber#/,
    /^(state|status|plan)$/,
  ];
  for (const [index, kind] of kinds.entries()) {
    await damage(
      ({ sk }) => kind.test(sk),
      (item) => ({ ...item, data: index % 2 ? "{not json" : '{"state":7}' }),
    );
    await converges(String(index + 1));
  }
  expect(await pipeline.problems()).toContainEqual(
    expect.stringContaining("cluster/a declaration#Kustomization/flux-system/child is unreadable"),
  );

  await damage(
    () => true,
    ({ pk, sk }) => ({ pk, sk, format: "?", wakes: "many", leaseUntil: "for ever", data: 5 }),
  );
  await pipeline.restart("SIGKILL");
  await converges("last");
  expect([await deletes("a"), await deletes("b")]).toEqual(before);
});

it("leaves alone a unit whose record is from a newer release, and says so", async () => {
  const files = (v) => ({
    "fleet/all.yaml": yaml(cluster("a"), placement("newer"), placement("older")),
    "newer/map.yaml": yaml(configMap("newer", { v })),
    "older/map.yaml": yaml(configMap("older", { v })),
  });
  const pipeline = await world.pipeline(files("1"), { tick: "1h" });
  await pipeline.ready(pipeline.repository.first, ["a"]);
  const Item = { pk: "cluster/a", sk: "unit#Kustomization/flux-system/newer", format: 99, data: "future" };
  await createDocumentClient().send(new PutCommand({ TableName, Item }));

  const commit = await pipeline.push(files("2"));
  await pipeline.unitIs("a", "older", { revision: `main@sha1:${commit}` });
  expect((await world.configMap("a", "newer")).data).toEqual({ v: "1" });
  expect(await pipeline.problems()).toEqual([expect.stringContaining("flux-system/newer is from a newer Fairlead")]);
  expect(await pipeline.target.ports.records.partition("cluster/a")).toContainEqual(Item);
});

it("removes no root and no cluster while a fleet file is unreadable or the fleet path is missing", async () => {
  const fleet = { "fleet/a.yaml": yaml(cluster("a")), "fleet/kept.yaml": yaml(placement("kept")) };
  const pipeline = await world.pipeline({ ...fleet, "kept/map.yaml": yaml(configMap("kept")) });
  await pipeline.ready(pipeline.repository.first, ["a"]);

  await pipeline.ready(await pipeline.push({ "fleet/kept.yaml": null, "fleet/a.yaml": "kind: [Cluster" }), ["a"]);
  expect(await pipeline.problems()).toEqual([expect.stringMatching(/^fleet\/a\.yaml:1/)]);
  await pipeline.ready(await pipeline.push({ fleet: null }), ["a"]);
  expect(await pipeline.problems()).toEqual(["the fleet path ./fleet does not exist in the repository"]);
  expect(await world.configMap("a", "kept")).toBeDefined();

  await pipeline.ready(await pipeline.push({ "fleet/a.yaml": fleet["fleet/a.yaml"] }), ["a"]);
  expect(await world.configMap("a", "kept")).toBeUndefined();
});

it("reads the root's own fields from each revision, so that no commit locks out its fix", async () => {
  const files = (spec, source = {}) => ({
    "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
    "root/gotk-sync.yaml": yaml(
      gitRepository("flux-system", "ssh://git@elsewhere.invalid/fleet", {
        ref: { branch: "other" },
        ...source,
      }),
      kustomization("flux-system", { path: "./nowhere", ...spec }),
    ),
    "root/map.yaml": yaml(configMap("own", { v: "${v}" })),
  });
  const substitute = (v) => ({ postBuild: { substitute: { v } } });
  const pipeline = await world.pipeline(files(substitute("one")));
  await pipeline.ready(pipeline.repository.first, ["a"]);
  expect((await world.configMap("a", "own")).data).toEqual({ v: "one" });

  await pipeline.push(files({ patches: [{ patch: "not a patch" }] }));
  await pipeline.unitIs("a", "flux-system", { state: "Failed" });
  await pipeline.push(files(substitute("unverified"), { verify: { secretRef: { name: "keys" } } }));
  await pipeline.unitIs("a", "flux-system", {
    state: "Failed",
    message: expect.stringContaining("spec.verify has no force here"),
  });
  expect((await world.configMap("a", "own")).data).toEqual({ v: "one" });

  await pipeline.ready(await pipeline.push(files(substitute("two"))), ["a"]);
  expect((await world.configMap("a", "own")).data).toEqual({ v: "two" });
});

it("records and drops a malformed message, and retries dead letters on request", async () => {
  const pipeline = await world.pipeline({ "fleet/a.yaml": yaml(cluster("a")) });
  const QueueUrl = pipeline.up.environment.FAIRLEAD_APPLY_QUEUE;
  await new SQSClient({ useQueueUrlAsEndpoint: false }).send(
    new SendMessageCommand({ QueueUrl, MessageBody: "hunter2" }),
  );
  await expect.poll(() => pipeline.log("malformed message dropped")).toHaveLength(1);
  const { stdout } = await pipeline.cli("dlq", "list");
  expect(stdout).toContain("a malformed message of 7 bytes was dropped");
  expect(await pipeline.cli("dlq", "retry", "cluster/none")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no dead letter"),
  });
  expect((await pipeline.cli("dlq", "retry")).stdout).toMatch(/^Forgot malformed\//);
  expect((await pipeline.cli("dlq", "list")).stdout).toBe("No dead letters.\n");
  await pipeline.ready(pipeline.repository.first, ["a"]);
});
