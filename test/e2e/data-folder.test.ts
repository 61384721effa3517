import { readdirSync, readFileSync, statSync } from "node:fs";
import { cp, rename } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { folderEditor } from "../../infra/local/folder-editor.ts";
import { findRuntime } from "../../infra/local/runtime-file.ts";
import { PLAN_KEY } from "../../shared/store/values/key.ts";
import { openExchange } from "../../shared/system/http-exchange.ts";
import { listenOnLoopback } from "../../shared/system/listen.ts";
import { startMoto } from "../servers/moto.ts";
import { under } from "../support/charts.ts";
import { startCloudFormation } from "../support/cloudformation.ts";
import { fairleadHere } from "../support/command-here.ts";
import { cluster, configMap, kustomization, yaml } from "../support/manifests.ts";
import { appChart, helmRelease, releasesIn } from "../support/releases.ts";
import { asStage } from "../support/stage.ts";
import { loadTable, scanTable } from "../support/table-dumps.ts";
import { run, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const here = (...args) => fairleadHere({}, ...args);
const versionOf = async (name) => (await world.configMap("a", name))?.data.v;
const refusal = (words) => ({ code: 1, stderr: expect.stringMatching(words) });

it("loses nothing to a full disk, shows the state while stopped, and restores a backup without rolling back", async () => {
  const version = (v) => ({ "root/map.yaml": yaml(configMap("backed-up", { v })) });
  const pipeline = await world.pipeline(
    { "fleet/all.yaml": yaml(cluster("a", { path: "./root" })), ...version("1") },
    { tick: "1h" },
  );
  const { data, repository } = pipeline;
  const cli = (...args) => here(...args, "--data", data);
  await pipeline.ready(repository.first);
  await folderEditor(join(data, "secrets")).set("sources/team/login", "password: one");

  const backup = join(world.directory, "backups", "first");
  expect(await cli("backup", "--out", backup)).toMatchObject({ code: 0 });
  expect(await cli("backup", "--out", backup)).toMatchObject(refusal(/exists; give a new folder/));
  expect(statSync(backup).mode & 0o777).toBe(0o700);
  const second = await pipeline.push(version("2"));
  await pipeline.ready(second);
  expect(await cli("suspend", "a", "--reason", "the last write")).toMatchObject({ code: 0 });
  await pipeline.sync();

  // A limit on the size of files stands in for a full disk. The table's next record is cut short.
  const log = readdirSync(join(data, "table")).find((name) => name.endsWith(".log"));
  const limit = statSync(join(data, "table", log)).size + 20;
  expect(await run("prlimit", [`--pid=${pipeline.up.pid}`, `--fsize=${limit}`])).toMatchObject({ code: 0 });
  expect(await cli("resume", "a", "--reason", "never stored")).toMatchObject({ code: 1 });
  expect(await pipeline.up.stop()).toBe(1);
  const output = readFileSync(pipeline.logFile, "utf8");
  expect(output).toMatch(/fairlead: the data folder \S+ is full \(.*\)\. Nothing is lost\. Make room/);
  expect(output).not.toMatch(/^ +at /m);

  const stopped = expect.stringContaining("`fairlead up` is not running");
  const status = await cli("status", "-o", "json");
  expect(status).toMatchObject({ code: 0, stderr: stopped });
  expect(JSON.parse(status.stdout)).toMatchObject({
    stopped: true,
    current: false,
    clusters: [{ state: "Suspended", interventions: [{ why: "the last write" }] }],
  });
  expect(await cli("why", "a")).toMatchObject({ stderr: stopped, stdout: expect.stringContaining("the last write") });
  expect(await cli("history", "a")).toMatchObject({
    stderr: stopped,
    stdout: expect.stringContaining(second.slice(0, 7)),
  });
  expect(await cli("resume", "a", "--reason", "unheard")).toMatchObject(refusal(/no runtime is using/));

  let isStarting = true;
  const starting = pipeline.start().finally(() => (isStarting = false));
  while (isStarting) expect((await pipeline.cli("status")).stdout).toContain("the last write");
  await starting;
  expect(await cli("status")).toMatchObject({ stderr: "", stdout: expect.stringContaining("the last write") });

  await pipeline.up.stop();
  await rename(data, `${data}.old`);
  await rename(backup, data);
  world.git.setDown(repository.name, true);
  await world.kubectl("a", "delete", "configmap", "backed-up");
  await pipeline.start();
  expect((await pipeline.sync()).clusters[0].units).toMatchObject([{ state: "Waiting" }]);
  expect(await versionOf("backed-up")).toBeUndefined();
  world.git.setDown(repository.name, false);
  await pipeline.sync();
  await pipeline.ready(second);
  expect(await versionOf("backed-up")).toBe("2");
  for (const name of ["sealing-key", "sources/team/login"]) {
    const secretIn = (folder) => folderEditor(join(folder, "secrets")).get(name);
    expect(await secretIn(data)).toBe(await secretIn(`${data}.old`));
  }
});

/** A runtime's stores as the stage `local`, with moto for its secrets. Set `isRefusing` to make storing one fail. */
async function stageOn(pipeline) {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const stage = { isRefusing: false };
  const proxy = createServer(async (request, response) => {
    const { method, headers } = request;
    if (stage.isRefusing && /Put|Create/.test(headers["x-amz-target"]))
      return response.writeHead(400).end('{"__type":"ExpiredTokenException","message":"the token has expired"}');
    const answer = await openExchange(new URL(moto.url), { method, headers }, await buffer(request));
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
  onTestFinished(() => proxy.close().closeAllConnections());
  const aws = await startCloudFormation();
  aws.template = { Outputs: { BucketName: { Value: pipeline.up.environment.FAIRLEAD_BUCKET } } };
  const env = {
    ...asStage(pipeline.up),
    ...aws.environment,
    AWS_ENDPOINT_URL_SECRETS_MANAGER: `http://127.0.0.1:${await listenOnLoopback(proxy)}`,
    AWS_ENDPOINT_URL_STS: moto.url,
  };
  return Object.assign(stage, { cli: (...args) => fairleadHere({ env }, ...args, "--stage", "local") });
}

it("migrates a fleet to a stage and back, with its pins, and with one side at work at most", async () => {
  const version = (v) =>
    Object.fromEntries(
      ["pinned", "suspended", "free"].map((name) => [`${name}/map.yaml`, yaml(configMap(name, { v }))]),
    );
  const home = await world.pipeline(
    {
      "fleet/all.yaml": yaml(cluster("a", { path: "./root", connection: { kubeconfig: { secret: "a" } } })),
      "root/all.yaml": yaml(...["pinned", "suspended", "free"].map((name) => kustomization(name)), helmRelease("web")),
      ...under("app", appChart()),
      ...version("1"),
    },
    { tick: "1h" },
  );
  const { data, repository } = home;
  const cli = (...args) => here(...args, "--data", data);
  const kubeconfig = await world.kubectl("a", "config", "view", "--flatten", "--minify");
  await folderEditor(join(data, "secrets")).set("kubeconfigs/a", kubeconfig);
  await home.sync();
  await home.ready(repository.first);
  await home.ready(await home.push(version("2")));
  await cli("rollback", "a", "pinned", "--reason", "the pin");
  await cli("suspend", "a", "suspended", "--reason", "the suspension");
  await home.sync();
  const values = () => Promise.all(["pinned", "suspended", "free"].map(versionOf));
  expect(await values()).toEqual(["1", "2", "2"]);

  // It plans, as a new stage does, and has no credentials for the cluster.
  const standIn = await world.pipeline({}, { repository, tick: "2s" });
  const stage = await stageOn(standIn);
  await expect.poll(() => standIn.cluster("a")).toMatchObject({ state: "Invalid" });
  const migrate = (to, folder = data) => stage.cli("migrate", "--data", folder, "--to", to);
  expect(await migrate("stage")).toMatchObject(refusal(/is using \S+; stop it first/));
  await home.up.stop();
  const earlier = join(world.directory, "earlier");
  await cli("backup", "--out", earlier);
  expect(await migrate("data")).toMatchObject(refusal(/the stage local has deployed nothing/));

  stage.isRefusing = true;
  expect(await migrate("stage")).toMatchObject(refusal(/stopped halfway: the token has expired/));
  expect(await stage.cli("resume", "--fleet", "--reason", "unheard")).toMatchObject(refusal(/is not finished/));
  expect((await migrate("data")).stdout).toContain("called off");
  expect((await cli("status")).stderr).toContain("is not running");
  expect(await migrate("stage")).toMatchObject({ code: 1 });
  stage.isRefusing = false;
  expect(await migrate("stage")).toMatchObject({ code: 0, stdout: expect.stringContaining("has moved") });
  expect((await migrate("stage")).stdout).toContain("already");
  await expect(home.start()).rejects.toThrow(/the fleet has left \S+ for the stage local/);
  expect(await migrate("stage", earlier)).toMatchObject(refusal(/nothing was changed.*holds a fleet already/s));

  // The stand-in reads its secrets from a folder, and the three minutes before it may begin are skipped.
  expect((await stage.cli("secret", "list")).stdout).toMatch(/kubeconfigs\/a.*mirror-key.*sealing-key/s);
  await cp(join(data, "secrets"), join(standIn.data, "secrets"), { recursive: true });
  expect((await standIn.target.ports.keys.get(PLAN_KEY)).dueAt).toBeGreaterThan(Date.now());
  const writes = (await world.writes("a")).length;
  await loadTable((await scanTable()).map((item) => (item.sk === "key" ? { ...item, leaseUntil: 1, dueAt: 1 } : item)));
  await standIn.sync();
  expect(await world.writes("a")).toHaveLength(writes);
  await standIn.push(version("3"));
  await expect.poll(values).toEqual(["1", "2", "3"]);
  await stage.cli("resume", "a", "suspended", "--reason", "on the stage");
  await expect.poll(values).toEqual(["1", "3", "3"]);
  await stage.cli("suspend", "a", "free", "--reason", "on the stage");

  // Into a new folder, so that all that it has comes from the stage.
  await rename(data, `${data}.left`);
  expect(await migrate("data")).toMatchObject({ code: 0 });
  expect(await stage.cli("sync")).toMatchObject(refusal(/the fleet has left the stage local/));
  expect((await stage.cli("status")).stderr).toContain("the fleet has left");
  await standIn.push(version("4"));
  const keysOfStage = async () => (await scanTable()).filter(({ sk }) => sk === "key");
  expect(new Set((await keysOfStage()).map(({ leaseToken }) => leaseToken))).toEqual(new Set(["migration"]));
  expect(await findRuntime(standIn.data)).toBeDefined();
  await home.start();
  await expect.poll(values).toEqual(["1", "4", "3"]);
  expect((await standIn.status()).revision).not.toBe((await home.status()).revision);
  expect(await releasesIn(world).history("web")).toEqual(["deployed"]);
  const secretsOf = (folder) =>
    Promise.all(["sealing-key", "mirror-key", "kubeconfigs/a"].map(folderEditor(join(folder, "secrets")).get));
  expect(await secretsOf(data)).toEqual(await secretsOf(`${data}.left`));
});
