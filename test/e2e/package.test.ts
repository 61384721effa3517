import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { glob, mkdir, readFile, rename, stat } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, it, onTestFailed, onTestFinished } from "vitest";
import { addParameters, PLACEHOLDER_ARGS } from "../../infra/aws/parameters.ts";
import { PROJECT_ROOT, policyOf, readStack } from "../../infra/aws/stack.ts";
import { openBackend } from "../../infra/cli/backend.ts";
import { accessKeyOf } from "../../infra/local/guard.ts";
import { findRuntime } from "../../infra/local/runtime-file.ts";
import { installTools } from "../../infra/tools/install.ts";
import { sha256 } from "../../shared/formats/digest.ts";
import { readStatus } from "../../shared/operate/status/status.ts";
import { historiesOf } from "../../shared/store/records/history.ts";
import { cfnLint } from "../support/cfn-lint.ts";
import { under } from "../support/charts.ts";
import { fairleadHere } from "../support/command-here.ts";
import { startLambdaStage } from "../support/lambda-stage.ts";
import { cluster, configMap, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { receiver } from "../support/notifications.ts";
import { appChart, fleetOf, helmRelease } from "../support/releases.ts";
import { asAccount } from "../support/stage.ts";
import { resourcesWith } from "../support/template.ts";
import { run, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const stack = readStack("dev");
const names = Object.keys(stack.functions);
const MB = 2 ** 20;
const at = (...path) => join(world.directory, ...path);
const templateFile = () => at("package", "cloudformation-template-update-stack.json");
let template;
let resources;
const ofType = (type, among = resources) =>
  Object.values(among).flatMap(({ Type, Properties }) => (Type === `AWS::${type}` ? [Properties] : []));

beforeAll(async () => {
  const packaged = await run(process.execPath, [
    join(PROJECT_ROOT, "infra/aws/package.ts"),
    "--package",
    at("package"),
    ...PLACEHOLDER_ARGS,
  ]);
  if (packaged.code !== 0) throw new Error(packaged.stderr);
  await addParameters(at("package"), { stage: "dev" });
  template = JSON.parse(await readFile(templateFile(), "utf8"));
  resources = resourcesWith(template, {});
  // cfn-lint's Python is at hand wherever the tests run, and `unzip` may not be. This keeps each file's mode.
  const unzip = `import os, sys, zipfile
archive = zipfile.ZipFile(sys.argv[1])
for entry in archive.infolist(): os.chmod(archive.extract(entry, sys.argv[2]), entry.external_attr >> 16)`;
  const python = join(await installTools("lint"), "python");
  for (const name of [...names, "tools"]) {
    await run(python, ["-c", unzip, at("package", `${name}.zip`), at(name === "tools" ? "opt" : "task")]);
  }
});

it("makes a template in which cfn-lint finds nothing", async () => {
  expect(await cfnLint(templateFile())).toEqual([]);
});

it("takes each setting from a parameter", async () => {
  expect(JSON.stringify(template)).not.toMatch(/"the-|any-stage|us-east-1|ServerlessDeploymentBucket/);
  const given = {
    Stage: "eu",
    Repo: "r",
    Branch: "b",
    Path: "p",
    Concurrency: 7,
    RetryConcurrency: 3,
    LogRetention: 5,
  };
  const made = resourcesWith(template, {
    ...given,
    CodeBucket: "code",
    Subnets: "s",
    SecurityGroups: "g",
  });
  expect(made.PlanLambdaFunction.Properties).toMatchObject({
    FunctionName: "fairlead-eu-plan",
    Code: { S3Bucket: "code", S3Key: `${template.Metadata.Fairlead.CodeFolder}/plan.zip` },
    Environment: { Variables: { FAIRLEAD_REPO: "r", FAIRLEAD_BRANCH: "b", FAIRLEAD_PATH: "p" } },
  });
  const caps = ofType("Lambda::EventSourceMapping", made).map(({ ScalingConfig }) => ScalingConfig.MaximumConcurrency);
  expect(caps).toEqual(expect.arrayContaining([7, 3]));
  expect(ofType("Logs::LogGroup", made).map(({ RetentionInDays }) => RetentionInDays)).toEqual(names.map(() => 5));
  const inVpc = (among) => ofType("Lambda::Function", among).flatMap(({ VpcConfig }) => VpcConfig?.SubnetIds ?? []);
  expect(inVpc(made)).toEqual(Array(3).fill({ "Fn::Split": [",", "s"] }));
  expect(inVpc(resources)).toEqual([]);

  const example = await readFile(join(PROJECT_ROOT, "examples/terraform/main.tf"), "utf8");
  const passed = /parameters = \{(.*?)\}/s.exec(example)[1].match(/\w+(?= +=)/g);
  expect(passed.sort()).toEqual(Object.keys(template.Parameters).sort());
});

it.each([
  ["Repo", "https://git.example.com/fleet.git", true],
  ["Repo", "ssh://git@git.example.com:22/fleet.git", true],
  ["Repo", "https://token@git.example.com/fleet.git", false],
  ["Repo", "ssh://git:password@git.example.com/fleet.git", false],
  ["Subnets", "subnet-0123abcd,subnet-4567abcd", true],
  ["Subnets", "subnet-0123abcd, subnet-4567abcd", false],
  ["Subnets", "", false],
  ["SecurityGroups", "none", true],
  ["SecurityGroups", "default", false],
])("takes as the parameter %s the value %j: %s", (name, value, isTaken) => {
  expect(new RegExp(`^(${template.Parameters[name].AllowedPattern})$`).test(value)).toBe(isTaken);
});

it("gives each function the role and the timeout that the local runtime enforces", () => {
  const functions = ofType("Lambda::Function").map(({ FunctionName, Role, Timeout }) => {
    return [FunctionName, Timeout, policyOf(resources[Role["Fn::GetAtt"][0]])];
  });
  expect(functions).toEqual(
    names.map((name) => [`fairlead-dev-${name}`, stack.functions[name].timeout, stack.policies.get(name)]),
  );
  expect(ofType("IAM::Role").flatMap(({ ManagedPolicyArns = [] }) => ManagedPolicyArns)).toEqual([]);
});

it("keeps what cannot be made again, and sets what Lambda and SQS need", () => {
  const retained = Object.keys(resources).filter((id) => resources[id].DeletionPolicy?.startsWith("Retain"));
  expect(retained.sort()).toEqual(["ApplyRole", "MirrorKey", "SealingKey", "Table", "WebhookKey"]);
  expect(ofType("ApiGatewayV2::Route").map(({ RouteKey }) => RouteKey)).toEqual([
    "POST /webhook",
    "ANY /hook/{digest}",
  ]);
  expect(resources.HttpApiStage.Properties.DefaultRouteSettings.ThrottlingRateLimit).toBe(50);
  for (const name of ["fetch", "plan", "apply", "notify"]) {
    expect(ofType("Lambda::Function")).toContainEqual(
      expect.objectContaining({ FunctionName: `fairlead-dev-${name}`, RecursiveLoop: "Allow" }),
    );
  }
  for (const { EventSourceArn, FunctionName, FunctionResponseTypes } of ofType("Lambda::EventSourceMapping")) {
    const [queue, consumer] = [EventSourceArn, FunctionName].map((arn) => resources[arn["Fn::GetAtt"][0]].Properties);
    expect(FunctionResponseTypes).toEqual(["ReportBatchItemFailures"]);
    expect(queue.VisibilityTimeout).toBeGreaterThan(consumer.Timeout);
    expect(queue.SqsManagedSseEnabled).toBe(true);
  }
});

it("fits Lambda's limits", async () => {
  const sizeOf = async (pattern) => {
    const files = await Array.fromAsync(glob(pattern));
    expect(files).not.toEqual([]);
    return (await Promise.all(files.map((file) => stat(file)))).reduce((sum, { size }) => sum + size, 0);
  };
  const layer = await sizeOf(at("opt", "bin", "*"));
  for (const { Handler, Layers } of ofType("Lambda::Function")) {
    const code = await sizeOf(at("task", Handler.replace(/index\.handler$/, "*.mjs")));
    expect(code + (Layers ? layer : 0)).toBeLessThan(250 * MB);
  }
  for (const { Policies } of ofType("IAM::Role")) expect(JSON.stringify(Policies).length).toBeLessThan(10_240);
});

/** In a mount namespace of its own, where only `$1` can be written to, runs the rest of the arguments. */
const READ_ONLY = `set -e; mount --bind "$1" "$1"; shift
for point in / /tmp /dev/shm; do if mountpoint -q $point; then mount -o remount,bind,ro $point; fi; done
exec env -i "$@"`;
const NAMESPACE = ["--map-root-user", "--mount", "--propagation", "private"];
const canRunArtifacts = process.arch === "x64" && spawnSync("unshare", [...NAMESPACE, "true"]).status === 0;

function startArtifacts(url) {
  const options = {
    fleet: { url, branch: "main", path: "./fleet" },
    data: at("writable", "data"),
    listen: "127.0.0.1",
    port: 0,
    tickMs: 2000,
    workers: 2,
    cloudIdentity: "none",
    kubeconfig: world.clusters.kubeconfig,
    toolsDirectory: at("opt", "bin"),
    bundles: at("task", ".build", "functions"),
    secrets: {},
  };
  const script = join(PROJECT_ROOT, "test/support/run-artifacts.ts");
  const command = [`PATH=${options.toolsDirectory}`, process.execPath, script, JSON.stringify(options)];
  const child = spawn("unshare", [...NAMESPACE, "sh", "-c", READ_ONLY, "sh", at("writable"), ...command]);
  const exited = once(child, "exit");
  const runtime = { ...options, log: "" };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (runtime.log += text));
  onTestFailed(() => console.error(runtime.log.slice(-5000)));
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  return runtime;
}

/** Invokes one artifact as its function, with the environment that it would have on AWS. Answers its JSON lines. */
async function invoke({ bundles, data }, name, variables) {
  const { environment } = await findRuntime(data);
  const env = {
    ...asAccount({ environment }),
    ...Object.fromEntries(Object.entries(environment).filter(([name]) => !name.endsWith("_ENDPOINT"))),
    ...stack.functions[name].environment,
    AWS_ACCESS_KEY_ID: accessKeyOf(name, environment.FAIRLEAD_STORES_KEY),
    ...variables,
  };
  const call = `await (await import(${JSON.stringify(join(bundles, name, "index.mjs"))})).handler({})`;
  const { code, stdout, stderr } = await run(process.execPath, ["--input-type=module", "-e", call], { env });
  if (code !== 0) throw new Error(stderr);
  return stdout.trim().split("\n").map(JSON.parse);
}

it.runIf(canRunArtifacts)("runs the artifacts with only the layer on PATH and one writable folder", async () => {
  const repository = await world.repository({
    ...fleetOf("a"),
    ...under("app", appChart()),
    "root/all.yaml": yaml(configMap("plain", { v: "1" }), helmRelease("web"), kustomization("missing")),
  });
  await mkdir(at("writable"));
  const runtime = startArtifacts(repository.url);
  await expect.poll(() => findRuntime(runtime.data)).toBeDefined();
  const ports = await openBackend({ data: runtime.data, output: "json" });
  const states = async () =>
    Object.fromEntries((await readStatus(ports)).clusters[0]?.units.map(({ name, state }) => [name, state]) ?? []);
  await expect.poll(states).toEqual({ "flux-system": "Ready", web: "Ready", missing: "Failed" });
  expect((await world.configMap("a", "plain")).data).toEqual({ v: "1" });
  expect((await world.configMap("a", "web")).data).toMatchObject({ text: "default" });

  const lines = () => runtime.log.match(/^\{.*\}$/gm).map(JSON.parse);
  const logged = (fields) => expect.poll(lines).toContainEqual(expect.objectContaining(fields));
  const revision = `main@sha1:${repository.first}`;
  await logged({ message: "running helm", cluster: "a", unit: "HelmRelease/default/web", revision });
  await logged({ message: "cluster failing", cluster: "a" });

  const [published] = await invoke(runtime, "schedule");
  expect(published).toMatchObject({ service: "fairlead-dev", FailingClusters: 1, DeadLetters: 0, FleetProblems: 0 });
  const [{ Namespace, Dimensions, Metrics }] = published._aws.CloudWatchMetrics;
  expect(Dimensions).toEqual([["service"]]);
  const watched = ofType("CloudWatch::Alarm");
  expect(new Set(watched.map(({ MetricName }) => MetricName))).toEqual(new Set(Metrics.map(({ Name }) => Name)));
  for (const alarm of watched) {
    expect(alarm).toMatchObject({ Namespace, Dimensions: [{ Name: "service", Value: published.service }] });
  }
  expect(JSON.parse(ofType("CloudWatch::Dashboard")[0].DashboardBody["Fn::Sub"]).widgets).not.toEqual([]);

  // With so short a tick, every snapshot is old. The first commit's then goes as soon as no unit and no history has it.
  const collected = async () => (await invoke(runtime, "collect", { FAIRLEAD_TICK: "1ms" }))[0].snapshots;
  expect(await collected()).toBe(0);
  await repository.commit({ "root/all.yaml": yaml(configMap("plain", { v: "2" })) });
  await expect.poll(states).toEqual({ "flux-system": "Ready" });
  await logged({ message: "cluster recovered", cluster: "a" });
  expect(await collected()).toBe(0);
  const { records } = ports;
  for (const item of await records.partition(historiesOf("a").pk)) await records.delete(item);
  expect(await collected()).toBe(1);
  expect(lines().filter(({ message }) => message === "access denied")).toEqual([]);
});

it.runIf(process.arch === "x64")(
  "works under AWS's runtime client, where `doctor --deep` names what is missing",
  async () => {
    const kubeconfig = await readFile(world.clusters.kubeconfig, "utf8");
    const app = await world.repository(
      { "app/all.yaml": yaml(configMap("private")) },
      { authorization: "Bearer word" },
    );
    const repository = await world.repository({
      "fleet/a.yaml": yaml(cluster("a", { connection: { kubeconfig: { secret: "a" } }, path: "./root" })),
      "root/all.yaml": yaml(configMap("frozen", { v: "1" })),
      "root/app.yaml": yaml(
        gitRepository("app", app.url, { secretRef: { name: "app" } }),
        kustomization("app", { sourceRef: { kind: "GitRepository", name: "app" } }),
        receiver("app", { secretRef: { name: "app" }, resources: [{ kind: "GitRepository", name: "app" }] }),
      ),
    });
    const functions = ofType("Lambda::Function", resourcesWith(template, { Repo: repository.url }));
    const stage = await startLambdaStage(stack, functions, world.directory, {
      "kubeconfigs/a": kubeconfig,
      "sources/flux-system/app": JSON.stringify({ bearerToken: "word", token: "token" }),
      "webhook-key": "key",
    });
    onTestFailed(() => console.error(Object.values(stage.sandboxes).map(({ output }) => output.slice(-1500))));
    // The test before has opened a local runtime in this process.
    const env = { ...process.env, ...stage.environment, FAIRLEAD_SECRETS_FOLDER: undefined };
    const fairlead = (line) => fairleadHere({ cwd: world.directory, env }, ...line.split(" "));
    expect(await stage.sandboxes.schedule.invoke({})).toBeNull();
    await expect.poll(() => world.configMap("a", "frozen")).toMatchObject({ data: { v: "1" } });

    // The pooled connections die while the processes are frozen.
    await stage.sandboxes.schedule.invoke({});
    stage.nat.forget();
    expect(await stage.sandboxes.schedule.invoke({})).toBeNull();
    expect(stage.nat.resets).toBeGreaterThan(0);
    expect(await stage.sandboxes.collect.invoke({})).toBeNull();
    expect(await stage.sandboxes.webhook.invoke({ headers: {}, body: "{}" })).toMatchObject({ statusCode: 401 });
    await repository.commit({ "root/all.yaml": yaml(configMap("frozen", { v: "2" })) });
    expect(await fairlead("sync --wait --stage dev")).toMatchObject({ code: 0 });
    expect((await world.configMap("a", "frozen")).data).toEqual({ v: "2" });

    const commit = await app.commit({ "app/all.yaml": yaml(configMap("hooked")) });
    const call = { headers: {}, pathParameters: { digest: sha256("tokenappflux-system") } };
    expect(await stage.sandboxes.webhook.invoke(call)).toMatchObject({ statusCode: 200 });
    await expect.poll(() => world.configMap("a", "hooked")).toBeDefined();
    expect(await fairlead(`wait a app --revision ${commit} --stage dev`)).toMatchObject({ code: 0 });
    const rendered = await fairlead(`render ${repository.workTree} --cluster a --stage dev`);
    expect(rendered.stdout, rendered.stderr).toContain("name: hooked");

    async function doctor(flags) {
      const { code, stdout } = await fairlead(`doctor --stage dev --deep -o json${flags}`);
      const { checks } = JSON.parse(stdout);
      const faults = checks.flatMap(({ name, state, message }) =>
        state === "Passed" ? [] : `${state} ${name} ${message}`,
      );
      return { code, faults, count: (kind) => checks.filter(({ name }) => name.startsWith(kind)).length };
    }
    const healthy = await doctor("");
    expect(healthy).toMatchObject({ code: 0, faults: [] });
    expect(["function/", "queue/", "logs"].map(healthy.count)).toEqual([names.length, ofType("SQS::Queue").length, 1]);

    const withoutPut = stack.policies.get("fetch").filter(({ Action }) => !Action.includes("s3:PutObject"));
    stage.enforce(new Map([...stack.policies, ["fetch", withoutPut]]));
    stage.lacksRouteTo = "eks";
    stage.stoppedQueues.add("PlanDeadLetters");
    await rename(at("opt/bin/helm"), at("opt/helm"));
    onTestFinished(() => rename(at("opt/helm"), at("opt/bin/helm")));
    stage.sandboxes.collect.invoke = async () => ({ errorMessage: "Cannot find module" });
    const broken = await doctor(" --timeout 10s");
    expect(broken.code).toBe(1);
    expect(broken.faults.map((fault) => fault.replace(/: .*/s, ""))).toEqual([
      "Failed function/fetch is refused s3:GetObject on the bucket's snapshots/*",
      "Failed function/fetch is refused s3:PutObject on the bucket's snapshots/*",
      "Warning function/apply has no route to EKS",
      "Failed function/apply failed at running helm",
      "Failed function/collect did not answer",
      "Failed queue/plan-dead a message did not reach redrive in time",
    ]);
  },
);
