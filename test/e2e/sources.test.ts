import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ScanCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { basicAuthorization } from "../../shared/sources/remote/credentials.ts";
import { secretFile } from "../../shared/store/secrets/secrets.ts";
import { createDocumentClient } from "../../shared/store/table/table.ts";
import { cluster, configMap, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a", "b"], { controllers: false });
const fleet = { "fleet/all.yaml": yaml(...world.names.map((name) => cluster(name, { path: "./root" }))) };
const from = (name, spec = {}) => ({ sourceRef: { kind: "GitRepository", name }, ...spec });

it("never applies the stale head of a branch that a unit is switched to, and fetches no other mirror", async () => {
  // Each version has an object of its own name, so applying the stale one would leave a trace.
  const version = (name) => ({ app: null, [`app/${name}.yaml`]: yaml(configMap(name)) });
  const app = await world.repository({ ...version("on-main"), "probe/map.yaml": yaml(configMap("probe")) });
  const stale = await app.commit(version("stale"), { branch: "next" });
  const bystander = await world.repository({ "bystander/map.yaml": yaml(configMap("bystander")) });
  const root = (branch) =>
    yaml(
      gitRepository("app", app.url, { ref: { branch } }),
      gitRepository("next", app.url, { ref: { branch: "next" } }),
      gitRepository("bystander", bystander.url),
      kustomization("app", from("app")),
      kustomization("probe", from("next")),
      kustomization("bystander", from("bystander")),
    );
  const pipeline = await world.pipeline({ ...fleet, "root/all.yaml": root("main") });
  await pipeline.ready(pipeline.repository.first);
  expect((await pipeline.unit("a", "probe")).revision).toBe(`next@sha1:${stale}`);

  const fresh = await app.commit(version("fresh"), { branch: "next" });
  const bystanderRequests = world.requestsTo(bystander).length;
  await pipeline.ready(await pipeline.push({ "root/all.yaml": root("next") }));
  for (const name of world.names) {
    expect((await pipeline.unit(name, "app")).revision).toBe(`next@sha1:${fresh}`);
    expect(await world.configMap(name, "fresh")).toBeDefined();
    expect((await world.writes(name)).filter(({ uri }) => uri.includes("/stale"))).toEqual([]);
  }
  expect(world.requestsTo(bystander)).toHaveLength(bystanderRequests);

  // With the remote down, a switch back must wait although that branch's snapshot is at hand.
  world.git.setDown(app.name, true);
  const back = await pipeline.push({ "root/all.yaml": root("main") });
  await pipeline.unitIs("a", "app", {
    state: "Waiting",
    message: expect.stringMatching(/fresh check of .*answered 503/),
  });
  expect(await pipeline.unit("a", "probe")).toMatchObject({ state: "Ready" });
  expect(await world.configMap("a", "fresh")).toBeDefined();
  world.git.setDown(app.name, false);
  await pipeline.ready(back);
  expect(await world.configMap("a", "on-main")).toBeDefined();
});

it("fetches a lost snapshot at exactly its revision, and prunes nothing if that is gone", async () => {
  const app = await world.repository({ "pinned/map.yaml": yaml(configMap("pinned", { v: "1" })) });
  const root = (spec) => yaml(gitRepository("app", app.url, spec), kustomization("pinned", from("app")));
  const pipeline = await world.pipeline({ ...fleet, "root/all.yaml": root({}) });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.ready(await pipeline.push({ "root/all.yaml": root({ suspend: true }) }));
  await app.commit({ "pinned/map.yaml": yaml(configMap("pinned", { v: "2" })) });

  await pipeline.loseBucket();
  await pipeline.restart();
  await world.kubectl("a", "delete", "configmap", "pinned");
  await pipeline.sync();
  expect((await world.configMap("a", "pinned")).data).toEqual({ v: "1" });

  await pipeline.up.stop();
  await pipeline.loseBucket();
  await app.git("commit", "--amend", "--allow-empty", "-m", "Rewritten");
  await app.git("push", "--force", "origin", `${await app.git("commit-tree", "HEAD^{tree}", "-m", "Rewritten")}:main`);
  await pipeline.start();
  await world.kubectl("a", "patch", "configmap", "pinned", "-p", '{"data":{"v":"edited"}}');
  await pipeline.sync();
  await pipeline.unitIs("a", "pinned", {
    state: "Waiting",
    message: expect.stringContaining(`has no commit ${app.first}`),
  });
  expect(await world.configMap("a", "pinned")).toBeDefined();
});

it("uses credentials from the secret store and from --repo, and shows them nowhere", async () => {
  const [password, token] = ["fleet-marker-password", "app-marker-token"];
  const app = await world.repository(
    { "private/map.yaml": yaml(configMap("private")) },
    { authorization: `Bearer ${token}` },
  );
  const root = yaml(
    gitRepository("app", app.url, { secretRef: { name: "git" } }),
    kustomization("private", from("app")),
  );
  const repository = await world.repository(
    { ...fleet, "root/all.yaml": root },
    { authorization: basicAuthorization("me", password) },
  );
  const pipeline = await world.pipeline({}, { repository, url: repository.url.replace("://", `://me:${password}@`) });
  const setSecret = async (name, value) => {
    const file = secretFile(join(pipeline.data, "secrets"), name);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, JSON.stringify(value));
  };
  await setSecret("sources/another-namespace/git", { bearerToken: token });
  await pipeline.unitIs("a", "private", {
    message: expect.stringContaining("nor sources/flux-system/git"),
  });

  await setSecret("sources/flux-system/git", { bearerToken: token });
  await setSecret("sources/b/flux-system/git", { bearerToken: "wrong" });
  await pipeline.sync();
  await pipeline.ready(repository.first, ["a"]);
  await pipeline.unitIs("b", "private", { state: "Waiting", message: expect.stringContaining("answered 401") });
  expect(await world.configMap("b", "private")).toBeUndefined();

  const { Items } = await createDocumentClient().send(new ScanCommand({ TableName: "fairlead-local" }));
  const files = await Promise.all(
    [pipeline.logFile, join(pipeline.data, "runtime.json")].map((file) => readFile(file, "utf8")),
  );
  expect(JSON.stringify([Items, files, await pipeline.status()])).not.toContain("marker");
});

it("takes flux-system from Cluster.spec.source, and stops following a repository that nothing uses", async () => {
  const own = await world.repository({ "root/map.yaml": yaml(configMap("stand-in")) });
  const source = { url: own.url, ref: { branch: "main" }, interval: "1s" };
  const pipeline = await world.pipeline({ "fleet/all.yaml": yaml(cluster("a", { path: "./root", source })) });
  await pipeline.unitIs("a", "flux-system", { state: "Ready", revision: `main@sha1:${own.first}` });
  expect(await world.configMap("a", "stand-in")).toBeDefined();

  await pipeline.ready(await pipeline.push({ "fleet/all.yaml": yaml(cluster("a")) }), ["a"]);
  expect(await world.configMap("a", "stand-in")).toBeUndefined();
  await expect.poll(() => pipeline.target.ports.records.partition("mirrors")).toHaveLength(1);
});
