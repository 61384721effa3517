import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { InputError } from "../../shared/diagnostics/errors.ts";
import type { FleetLocation } from "../../shared/fleet/plan-fleet.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { wakeAll } from "../../shared/scheduling/wake.ts";
import { PLAN_KEY } from "../../shared/store/values/key.ts";
import { listenOnChosenPort } from "../../shared/system/listen.ts";
import { basePorts, readingPorts } from "../../shared/wiring/base-ports.ts";
import { bundleOf, provideBundles } from "../aws/bundle.ts";
import { readableSecrets } from "../aws/policy.ts";
import { readStack, resolveEnvironment } from "../aws/stack.ts";
import { mendDueIndex } from "./due-index.ts";
import { connectEvents, workersFor } from "./event-sources.ts";
import { provideKeys } from "./folder-editor.ts";
import { FunctionPool } from "./function-pool.ts";
import { addMonitoringRoutes, type Routes, serveRoute } from "./gateway.ts";
import { accessKeyOf } from "./guard.ts";
import { keepLogLine } from "./log-file.ts";
import { createMetrics } from "./metrics.ts";
import { whyMigrated } from "./migration-mark.ts";
import { optimiseLater } from "./optimise-later.js";
import { findRuntime, writeRuntimeFile } from "./runtime-file.ts";
import { startStores } from "./stores.ts";

export interface RuntimeOptions {
  readonly fleet: FleetLocation;
  readonly data: string;
  /** The address of the port. The stores listen on 127.0.0.1 whatever it is. */
  readonly listen: string;
  readonly port: number;
  readonly tickMs: number;
  /** The most workers that one function may have, apart from those of its retry queue. */
  readonly workers: number;
  readonly kubeconfig: string | undefined;
  /** Whether the functions may sign in to AWS with the credentials that this machine's user has. */
  readonly cloudIdentity: "aws" | "none";
  readonly toolsDirectory: string;
  /** The functions' bundles, such as a package's. By default they are made from the source. */
  readonly bundles?: string;
  /** Secrets by name that count before those of the data folder. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** What a kubeconfig's `exec` plugin and TLS need of the user's environment, and where the clouds' credentials are found. */
const INHERITED =
  /^(PATH|HOME|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(HTTPS?|NO)_PROXY|(AWS|GOOGLE|CLOUDSDK|AZURE|AAD|XDG)_.*)$/i;

/** Their workers are started ahead, so that the first push does not wait for one. */
const WAY_OF_A_PUSH = ["webhook", "fetch", "plan", "apply"];
/** There is one plan. A request is answered sooner than a further worker would start. */
const MOST_WORKERS: ReadonlyMap<string, number> = new Map(Object.entries({ plan: 1, webhook: 2 }));

function localEnvironment(options: RuntimeOptions): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return {
    ...Object.fromEntries(inherited),
    POWERTOOLS_METRICS_DISABLED: "true",
    FAIRLEAD_TOOLS: options.toolsDirectory,
    FAIRLEAD_SECRETS_GIVEN: JSON.stringify(options.secrets),
  };
}

/** The queues start empty, and no worker of an earlier runtime is alive, so every key is freed and looked at once. */
async function resume(ports: Ports): Promise<void> {
  const keys = (await ports.keys.due(Number.MAX_SAFE_INTEGER)).map(({ key }) => key);
  for (const key of keys) {
    const token = (await ports.keys.get(key))?.leaseToken;
    if (token !== undefined) await ports.keys.handOver({ key, token });
  }
  await wakeAll(ports, [...new Set([PLAN_KEY, ...keys] as const)]);
}

/** Runs the bundles that Lambda would, wired from `serverless.yml`, against stores on 127.0.0.1. */
export async function startRuntime(options: RuntimeOptions): Promise<{ port: number; stop(): Promise<void> }> {
  await using onStop = new AsyncDisposableStack();
  // The folder may be one that others can enter. The table and the snapshots are not theirs to read.
  process.umask(0o077);
  const data = resolve(options.data);
  const running = await findRuntime(data);
  if (running)
    throw new InputError(
      `another runtime (process ${running.pid}) is using ${data}; stop it, or choose another --data`,
    );
  const routes: Routes = new Map();
  const gateway = createServer((request, response) => serveRoute(routes, request, response));
  onStop.defer(() => gateway.close().closeAllConnections());
  const port = await listenOnChosenPort(gateway, options.port, options.listen);
  const isRestart = existsSync(join(data, "bucket"));
  await mkdir(data, { recursive: true, mode: 0o700 });
  await provideKeys(join(data, "secrets"));

  const { url, branch, path } = options.fleet;
  const stack = readStack("local", { repo: url, branch, path });
  const stores = onStop.adopt(await startStores(stack, data), (it) => it.stop());
  const [bundles, scratch] = [options.bundles ?? join(data, "bundles"), join(data, "tmp")];
  await rm(scratch, { recursive: true, force: true });
  if (options.bundles === undefined) await provideBundles(Object.keys(stack.functions), bundles);

  const environment = {
    ...resolveEnvironment(stack.provider.environment, stores.refs),
    ...stores.environment,
    FAIRLEAD_TICK: `${options.tickMs}ms`,
    FAIRLEAD_CLOUD_IDENTITY: options.cloudIdentity,
    FAIRLEAD_SECRETS_FOLDER: join(data, "secrets"),
    ...(options.kubeconfig !== undefined && { FAIRLEAD_KUBECONFIG: resolve(options.kubeconfig) }),
  };
  Object.assign(process.env, environment);
  const ports = basePorts("runtime");
  const migrated = await whyMigrated(ports.records, data);
  if (migrated) throw new InputError(migrated);
  stores.guard.enforce(stack.policies, stores.refs, ports.log);
  await mendDueIndex(stores.refs.get("Table") ?? "");
  await resume(ports);
  onStop.defer(await writeRuntimeFile(data, { pid: process.pid, port, environment }));

  const stopping = new AbortController();
  const reading = readingPorts("runtime");
  const metrics = createMetrics(reading);
  addMonitoringRoutes(routes, reading, metrics);
  const host = { stores, ports, routes, workers: options.workers, isRestart, signal: stopping.signal };
  for (const [name, definition] of Object.entries(stack.functions)) {
    const pool = new FunctionPool({
      name,
      bundle: bundleOf(bundles, name),
      environment: {
        ...environment,
        ...resolveEnvironment(definition.environment, stores.refs),
        ...localEnvironment(options),
        FAIRLEAD_STORES_KEY: accessKeyOf(name, stores.guard.operatorKey),
        FAIRLEAD_SECRETS_READABLE: readableSecrets(stack.policies.get(name) ?? [], stack.custom.secrets),
      },
      timeoutMs: definition.timeout * 1000,
      concurrency: MOST_WORKERS.get(name) ?? workersFor(definition.events, options.workers),
      scratch,
      log: ports.log,
      onLine: (line) => keepLogLine(data, line),
      onInvoked: (outcome, durationMs) => metrics.recordInvocation(name, outcome, durationMs),
    });
    onStop.defer(() => pool.stop());
    if (WAY_OF_A_PUSH.includes(name)) pool.warm();
    connectEvents(host, pool, definition.events);
  }
  onStop.defer(() => stopping.abort());
  optimiseLater();
  const started = onStop.move();
  return { port, stop: () => started.disposeAsync() };
}
