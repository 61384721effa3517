// The engine loads these at its first write, which would take real time and so differ between two runs of a seed.
import "@kubernetes/client-node/dist/gen/models/all.js";
import { ApiError } from "../../shared/cluster/connection/api.ts";
import { UnreachableError } from "../../shared/diagnostics/errors.ts";
import { planFleet } from "../../shared/fleet/plan-fleet.ts";
import { applyCluster } from "../../shared/pass/apply-cluster.ts";
import { Builds } from "../../shared/render/kustomize/builds.ts";
import { withOneBuilder } from "../../shared/render/kustomize/one-builder.ts";
import { redrive } from "../../shared/scheduling/dead-letters.ts";
import { runSchedule } from "../../shared/scheduling/schedule.ts";
import { fetchMirror } from "../../shared/sources/mirror/fetch-mirror.ts";
import { Snapshots } from "../../shared/sources/mirror/snapshots.ts";
import { receiveWebhook } from "../../shared/sources/webhook/receive.ts";
import { eachDelivery, logFailure } from "../../shared/store/queues/batch.ts";
import { Records } from "../../shared/store/table/records.ts";
import { holding, receiving } from "../../shared/system/download.ts";
import { timingOf } from "../../shared/system/timing.ts";
import { queueHandler } from "../../shared/wiring/queue-handler.ts";
import { ALPHANUMERIC } from "../support/generated-values.ts";
import { helm } from "./stand-ins/helm.ts";
import { withHook } from "./stand-ins/hook.ts";
import { kustomize } from "./stand-ins/kustomize.ts";
import { timesOut } from "./stand-ins/silence.ts";
import { MINUTE } from "./virtual-clock.ts";

/** Gzip ends on another thread, at a time that no seed decides. */
const UNCOMPRESSED = { compress: async (bytes) => bytes, expand: async (bytes) => bytes };

function portsOf(world, worker, onDamage) {
  const acquire = async (claim, ...rest) => {
    const item = await world.keys.acquire(claim, ...rest);
    if (item) worker.tokens.set(claim.key, claim.token);
    return item;
  };
  const release = async (claim, outcome) => {
    const released = await world.keys.release(claim, outcome);
    if (released && !outcome.failure) world.emit("rest", claim.key);
    return released;
  };
  const log = (message, fields) => world.log(worker.name, message, fields);
  const bucket = worker.through("bucket", world.bucket, ["get"]);
  return {
    keys: worker.through("keys", { ...world.keys, acquire, release }, ["get", "due"]),
    records: new Records(worker.through("table", world.table, ["get", "list"]), worker.clock, onDamage),
    queues: worker.through("queues", world.queues, []),
    secrets: worker.through("secrets", world.secrets, ["get"]),
    bucket,
    snapshots: new Snapshots(bucket, UNCOMPRESSED),
    clock: worker.clock,
    timing: timingOf(MINUTE),
    log: { info: log, warn: log },
  };
}

async function checkRemote(world, worker, { url, secret }, signal, secrets) {
  const remote = Object.values(world.remotes).find((one) => one.url === url);
  world.emit("login", remote.name, secret);
  if (remote.passwords && !remote.passwords.includes(secret && JSON.parse(await secrets.get(secret)).password))
    throw new UnreachableError(`${url} answered 401`);
  const options = { signal, errorOf: () => new UnreachableError(`${url} hung up`) };
  if (await timesOut(remote, worker, { isFirstCall: true, idleMs: 30_000, signal })) throw options.errorOf();
  const resolve = await worker.call(`${remote.name} list`, () => remote.list(), options);
  return {
    concurrency: 1,
    resolve: async (selector) => resolve(selector),
    async download(pin) {
      holding(remote.downloadBytes ?? 0);
      if (await receiving(timesOut(remote, worker, { isFirstCall: false, idleMs: 30_000, signal })))
        throw options.errorOf();
      return worker.call(`${remote.name} download ${pin.value}`, () => remote.download(pin), options);
    },
  };
}

function connect(world, worker, cluster, signal, serverErrors) {
  const unreachable = () => new UnreachableError(`cluster ${cluster.name} does not answer`);
  const errorOf = () => (serverErrors && world.noise.chance(0.5) ? new ApiError(500, {}) : unreachable());
  const answer = (request) => {
    if (cluster.isDown) throw unreachable();
    return cluster.answer(request, worker);
  };
  return {
    async request(request) {
      const { idleMs = 65_000 } = request;
      // Only the probe has a limit of its own.
      if (await timesOut(cluster, worker, { isFirstCall: "idleMs" in request, idleMs, signal })) throw unreachable();
      const label = `${cluster.name} ${request.method} ${request.path.split("?")[0].split("/").slice(-2).join("/")}`;
      return worker.call(label, () => answer(request), { writes: request.method !== "GET", errorOf, signal });
    },
    // After a server's error, a release rests until its inputs change. So Helm only loses its connection.
    forward: (request) => connect(world, worker, cluster, request.signal, false).request(request),
    close() {},
  };
}

function applyPorts(world, worker) {
  const ports = portsOf(world, worker);
  const slowly = (signal) => ({ signal, extraMs: world.noise.between(10, 300) });
  const build = (plan, signal) => {
    world.emit("build", plan);
    return worker.call(`kustomize ${plan.root}`, () => kustomize(plan), slowly(signal));
  };
  const randomText = (length) => Array.from({ length }, () => world.noise.pick(ALPHANUMERIC)).join("");
  return {
    ...ports,
    builds: new Builds(build, withOneBuilder(ports.bucket, worker.clock)),
    connect: async ({ kubeconfig }, signal) => connect(world, worker, world.clusters[kubeconfig.context], signal, true),
    async runHelm({ api: relay, release, signal }, args, rendering) {
      await worker.call(`helm ${args[0]}`, () => undefined, slowly(signal));
      const api = { request: (request) => relay.forward({ ...request, signal }) };
      const hookSeconds = rendering?.values.hookSeconds;
      const hook = () => worker.clock.sleep(hookSeconds * 1000, signal).then(() => signal.throwIfAborted());
      return helm({ api: hookSeconds ? withHook(api, hook) : api, release }, args, rendering, {
        now: worker.clock.now,
        randomText,
      });
    },
  };
}

const passOverDamage = () => undefined;

/** For each function, what makes its handler in a new worker: the wiring of `functions/`, over the stand-ins. */
export const FUNCTIONS = {
  webhook(world, worker) {
    const ports = portsOf(world, worker, passOverDamage);
    return (request) => receiveWebhook(ports, request);
  },
  schedule(world, worker) {
    const ports = portsOf(world, worker, passOverDamage);
    return () => runSchedule(ports);
  },
  fetch(world, worker) {
    const ports = {
      ...portsOf(world, worker),
      checkRemote: (mirror, _, signal, _cache, secrets) => checkRemote(world, worker, mirror, signal, secrets),
    };
    return queueHandler(ports, "fetch", (lease) => fetchMirror(ports, lease));
  },
  plan(world, worker) {
    const ports = portsOf(world, worker);
    const fleet = { url: world.remotes.fleet.url, branch: "main", path: "./fleet" };
    return queueHandler(ports, "plan", (lease) => planFleet(ports, fleet, lease));
  },
  apply(world, worker) {
    const ports = applyPorts(world, worker);
    return queueHandler(ports, "apply", (lease) => applyCluster(ports, lease));
  },
  redrive(world, worker) {
    const ports = portsOf(world, worker);
    return (event) => eachDelivery(event, (delivery) => logFailure(ports.log, delivery, redrive(ports, delivery.body)));
  },
};
