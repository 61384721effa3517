import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished } from "vitest";
import { openBackend } from "../../infra/cli/backend.ts";
import { sendPushWebhook } from "../../infra/demo/push-webhook.ts";
import { FAIRLEAD_BIN, startUp } from "../../infra/demo/up-process.ts";
import { readClusterStatus, readStatus } from "../../shared/operate/status/status.ts";
import { syncInOrder } from "../../shared/operate/sync.ts";
import { planRef } from "../../shared/store/records/fleet.ts";
import { unlessNewer } from "../../shared/store/table/records.ts";
import { startSandboxClusters } from "../servers/clusters.ts";
import { startGitServer } from "../servers/git-server.ts";
import { asAccount, enterEnvironment, loopbackEnvironment } from "./stage.ts";

export const WEBHOOK_SECRET = "webhook-secret-of-the-tests";

export function run(file, args, options = {}) {
  return new Promise((resolve) => {
    execFile(file, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

export const fairlead = (...args) => run(process.execPath, [FAIRLEAD_BIN, ...args]);

/** One fleet repository with `fairlead up` running on it, through the built bundles. */
class Pipeline {
  constructor(world, repository, directory, options) {
    Object.assign(this, { world, repository, options, data: join(directory, "data"), logFile: join(directory, "log") });
  }

  async start() {
    const { tick = "2s", url = this.repository.url } = this.options;
    const args = ["--repo", url, "--branch", "main", "--path", "./fleet", ...(tick ? ["--tick", tick] : [])];
    args.push("--kubeconfig", this.world.clusters.kubeconfig, "--workers", String(this.world.names.length || 1));
    args.push(...(this.options.args ?? []));
    // A call to AWS that no test meant to make ends at the Git server.
    const environment = { ...loopbackEnvironment(this.world.git.url), ...this.options.environment };
    const { data, logFile } = this;
    this.up = await startUp({ data, args, environment, webhookSecret: WEBHOOK_SECRET, logFile });
    enterEnvironment(asAccount(this.up));
    this.target = { ports: await openBackend({ data: this.data, output: "json" }) };
  }

  async restart(signal) {
    await this.up.stop(signal);
    await this.start();
  }

  loseBucket() {
    return rm(join(this.data, "bucket"), { recursive: true });
  }

  webhook(repository = this.repository) {
    return sendPushWebhook(this.up.port, repository.url, WEBHOOK_SECRET);
  }

  /** Commits, pushes and sends the webhook. */
  async push(files, repository = this.repository, options = {}) {
    const commit = await repository.commit(files, options);
    await this.webhook(repository);
    return commit;
  }

  cli(...args) {
    return fairlead(...args, "--data", this.data);
  }

  /** Runs a whole pass over everything and waits for its end, as `fairlead sync --wait` does, but in this process. */
  async sync() {
    await syncInOrder(this.target.ports, [], Date.now() + 90_000, () => {});
    return this.status();
  }

  status() {
    return readStatus(this.target.ports);
  }

  async problems() {
    return (await this.status()).problems.map(({ message }) => message);
  }

  cluster(name) {
    return readClusterStatus(this.target.ports, name);
  }

  async unit(cluster, name) {
    return (await this.cluster(cluster))?.units.find((unit) => unit.name === name);
  }

  /** Waits until a unit's status has these fields. */
  async unitIs(cluster, name, fields) {
    await expect.poll(() => this.unit(cluster, name)).toMatchObject(fields);
  }

  /** Waits until the clusters are Ready on the fleet repository's commit. */
  async ready(commit, clusters = this.world.names) {
    // It stops at the first thing that is amiss, since each read takes the CPU from the pipeline.
    const findAmiss = async () => {
      const plan = await unlessNewer(this.target.ports.records.get(planRef));
      if (!plan?.revision?.endsWith(commit)) return { plan };
      for (const name of clusters) {
        const cluster = await this.cluster(name);
        if (cluster?.state !== "Ready") return { name, cluster };
      }
    };
    await expect.poll(findAmiss).toBeUndefined();
  }

  async log(message) {
    const lines = (await readFile(this.logFile, "utf8"))
      .split("\n")
      .filter((line) => line.startsWith("{") && line.endsWith("}"));
    return lines.map((line) => JSON.parse(line)).filter((entry) => entry.message === message);
  }

  /** Kills every worker that runs the function. */
  async killWorkers(name) {
    for (const { pid } of (await this.log("worker started")).filter((entry) => entry.function === name)) {
      const parent = (await run("ps", ["-o", "ppid=", "-p", String(pid)])).stdout.trim();
      if (parent === String(this.up.pid)) process.kill(pid, "SIGKILL");
    }
  }
}

/** Real clusters and a Git server for the tests of one file. */
export function useWorld(names, options = {}) {
  let count = 0;
  const world = {
    names,

    async repository(files, repositoryOptions) {
      const repository = await world.git.createRepository(`repository-${++count}`, repositoryOptions);
      return Object.assign(repository, { first: await repository.commit(files) });
    },

    /** Starts a pipeline that stops when the test ends. */
    async pipeline(files, pipelineOptions = {}) {
      const repository = pipelineOptions.repository ?? (await world.repository(files));
      const pipeline = new Pipeline(
        world,
        repository,
        await mkdtemp(join(world.directory, "pipeline-")),
        pipelineOptions,
      );
      await pipeline.start();
      onTestFinished(async () => {
        await pipeline.up.stop();
        expect(await pipeline.log("access denied"), "calls that infra/aws/roles.yml does not allow").toEqual([]);
      });
      onTestFailed(async () => console.error((await readFile(pipeline.logFile, "utf8")).slice(-5000)));
      return pipeline;
    },

    async get(cluster, path) {
      const { status, body } = await world.clusters.get(cluster).request("GET", path);
      if (status !== 200 && status !== 404) throw new Error(`GET ${path}: ${status}`);
      return status === 200 ? body : undefined;
    },

    configMap: (cluster, name, namespace = "default") =>
      world.get(cluster, `/api/v1/namespaces/${namespace}/configmaps/${name}`),

    /** Every request by which Fairlead changed the cluster, or tried to. */
    async writes(cluster) {
      const requests = await world.clusters.get(cluster).requests();
      return requests.filter(({ verb, dryRun }) => !dryRun && !["get", "list", "watch"].includes(verb));
    },

    async kubectl(cluster, ...args) {
      const { kubectl, adminKubeconfig } = world.clusters;
      const cache = join(world.directory, "kubectl-cache");
      const result = await run(kubectl, [
        "--kubeconfig",
        adminKubeconfig,
        "--context",
        cluster,
        "--cache-dir",
        cache,
        ...args,
      ]);
      if (result.code !== 0) throw new Error(result.stderr);
      return result.stdout;
    },

    requestsTo: (repository) => world.git.requests.filter((request) => request.repository === repository.name),
  };
  beforeAll(async () => {
    world.directory = await mkdtemp(join(tmpdir(), "fairlead-test-"));
    world.git = await startGitServer({ directory: join(world.directory, "git") });
    world.clusters = await startSandboxClusters(names, { directory: join(world.directory, "sandbox"), ...options });
  });
  afterAll(async () => {
    await Promise.all([world.git?.stop(), world.clusters?.stop()]);
    await rm(world.directory, { recursive: true, force: true, maxRetries: 3 });
  });
  return world;
}
