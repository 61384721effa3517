import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/diagnostics/errors.ts";
import { stringAt } from "../../shared/formats/json.ts";
import type { FleetReport } from "../../shared/operate/status/reports.ts";
import { readStatus } from "../../shared/operate/status/status.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { listenOnLoopback } from "../../shared/system/listen.ts";
import { mapToEnd } from "../../shared/system/map-to-end.ts";
import { PROJECT_ROOT } from "../aws/stack.ts";
import { openBackend, operatorOf } from "../cli/backend.ts";
import { progress } from "../cli/print.ts";
import { formatStatus } from "../cli/status.ts";
import { stopSignal } from "../cli/waiting.ts";
import { createGitServer, runBackend } from "../local/git-backend.ts";
import { runGit } from "../local/run-git.ts";
import { installTools } from "../tools/install.ts";
import { openBrowser } from "../ui/open-browser.ts";
import { startDashboard } from "../ui/server.ts";
import { type ApiAccess, requestApi, writeKubeconfig } from "./api-client.ts";
import {
  type ApiServerSpec,
  createCredentials,
  startApiServer,
  startControllerManager,
  startEtcd,
} from "./control-plane.ts";
import { startKubelet } from "./kubelet.ts";
import { sendPushWebhook } from "./push-webhook.ts";
import { freePort, retryIfPortTaken } from "./server-process.ts";
import { startUp } from "./up-process.ts";

// `npm start`: the example fleet on three real API servers, until Ctrl-C.

type Cluster = ApiAccess & { readonly name: string };

const CLUSTERS = ["staging", "prod-eu", "prod-us"];
const GREETING = "apps/hello/greeting.yaml";
const PATIENCE_MS = 180_000;

/** Serves an empty repository on 127.0.0.1, and makes a clone of it that holds the example fleet's files. Answers its URL. */
async function serveRepository(directory: string, workTree: string, onStop: AsyncDisposableStack): Promise<string> {
  const bare = join(directory, "fleet.git");
  await runGit(directory, ["init", "--bare", "--initial-branch=main", bare]);
  await runGit(directory, ["clone", bare, workTree]);
  await cp(join(PROJECT_ROOT, "examples", "fleet"), workTree, { recursive: true });
  const server = createGitServer((request) => runBackend(bare, request, request.url?.replace("/fleet.git/", "") ?? ""));
  onStop.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listenOnLoopback(server)}/fleet.git`;
}

/** Commits and pushes what has changed in the work tree. Answers the commit's SHA. */
async function push(workTree: string, message: string): Promise<string> {
  await runGit(workTree, ["add", "--all"]);
  await runGit(workTree, ["commit", "--message", message]);
  await runGit(workTree, ["push", "origin", "HEAD:main"]);
  return String(await runGit(workTree, ["rev-parse", "HEAD"])).trim();
}

/** Prints each cluster's state as it changes, until all are Ready at the commit. */
async function watchConvergence(ports: Ports, commit: string, signal: AbortSignal): Promise<FleetReport> {
  const startedAt = Date.now();
  const shown = new Map<string, string>();
  for (;;) {
    const report = await readStatus(ports);
    const states = report.clusters.map(({ name, state, units }) => {
      const behind = state === "Ready" && !units.every(({ revision }) => revision.endsWith(commit));
      return { name, state: behind ? "Progressing" : state };
    });
    for (const { name, state } of states.filter(({ name, state }) => shown.get(name) !== state)) {
      shown.set(name, state);
      console.log(`  ${((Date.now() - startedAt) / 1000).toFixed(1).padStart(5)}s  ${name.padEnd(8)} ${state}`);
    }
    if (states.length === CLUSTERS.length && states.every(({ state }) => state === "Ready")) return report;
    if (Date.now() - startedAt > PATIENCE_MS) throw new Error(`the fleet did not converge:\n${formatStatus(report)}`);
    await sleep(200, undefined, { signal });
  }
}

/** A cluster on a running etcd, with Pods that become ready. It stops with `onStop`. */
async function startCluster(spec: Omit<ApiServerSpec, "credentials">, onStop: AsyncDisposableStack): Promise<Cluster> {
  const credentials = await createCredentials(spec.directory);
  const { accessAs, stop } = await retryIfPortTaken(async () =>
    startApiServer({ ...spec, credentials }, await freePort()),
  );
  onStop.defer(stop);
  onStop.defer((await startControllerManager(spec.bin, spec.directory, accessAs("controllers"))).stop);
  onStop.defer((await startKubelet(accessAs("controllers"))).stop);
  return { name: spec.name, ...accessAs("admin") };
}

function instructions(directory: string, repositoryUrl: string, bin: string): string {
  const clone = join(directory, "my-fleet");
  return `
Your turn. In another terminal, push a change:

  git clone ${repositoryUrl} ${clone}
  echo '  mine: it works' >> ${join(clone, GREETING)}
  git -C ${clone} commit -am "My change" && git -C ${clone} push

Look with kubectl (contexts: ${CLUSTERS.join(", ")}) and with Fairlead, from this checkout:

  ${join(bin, "kubectl")} --kubeconfig ${join(directory, "kubeconfig")} --context prod-eu -n hello get configmap greeting -o yaml
  npx fairlead status --data ${join(directory, "data")}

The pipeline's log is ${join(directory, "fairlead.log")}. Ctrl-C stops everything and removes ${directory}.`;
}

async function demo(bin: string, signal: AbortSignal): Promise<void> {
  await using onStop = new AsyncDisposableStack();
  const directory = await mkdtemp(join(tmpdir(), "fairlead-demo-"));
  onStop.defer(() => rm(directory, { recursive: true, force: true, maxRetries: 3 }));

  console.log("Starting a Git server and three Kubernetes API servers…");
  const workTree = join(directory, "fleet");
  const url = await serveRepository(directory, workTree, onStop);
  const first = await push(workTree, "Describe the fleet");
  const etcd = await startEtcd(bin, join(directory, "etcd"));
  onStop.defer(etcd.stop);
  const clusters = await mapToEnd(
    CLUSTERS,
    (name) =>
      startCluster({ name, bin, directory: join(directory, name), etcdUrl: etcd.url, controllers: true }, onStop),
    { concurrency: CLUSTERS.length },
  );
  const kubeconfig = join(directory, "kubeconfig");
  await writeKubeconfig(kubeconfig, clusters);
  signal.throwIfAborted();

  console.log(`Starting the pipeline on ${url}…`);
  const [data, webhookSecret] = [join(directory, "data"), randomUUID()];
  const args = ["--repo", url, "--kubeconfig", kubeconfig, "--tick", "2s"];
  const up = await startUp({ data, args, webhookSecret, logFile: join(directory, "fairlead.log") });
  onStop.defer(async () => void (await up.stop()));
  const ports = await openBackend({ data, output: "text" });
  const dashboard = await startDashboard(ports, { title: "demo", who: await operatorOf({}), flags: ["--data", data] });
  onStop.defer(dashboard.stop);
  console.log(`The dashboard is at ${dashboard.url}`);
  openBrowser(dashboard.url);
  await watchConvergence(ports, first, signal);

  const greeting = join(workTree, GREETING);
  await writeFile(greeting, (await readFile(greeting, "utf8")).replace("Hello", "Ahoy"));
  const second = await push(workTree, "Change the greeting");
  console.log(`\nPushed ${second.slice(0, 8)}, which changes ${GREETING}:`);
  await sendPushWebhook(up.port, url, webhookSecret);
  const report = await watchConvergence(ports, second, signal);
  for (const cluster of clusters) {
    const { body } = await requestApi(cluster, "GET", "/api/v1/namespaces/hello/configmaps/greeting");
    console.log(`  ${cluster.name.padEnd(8)} now says: ${stringAt(body, "data", "text")}`);
  }
  console.log(`\n${formatStatus(report)}\n${instructions(directory, url, bin)}`);
  console.log(`\nWatch it in the dashboard: ${dashboard.url}`);
  if (!signal.aborted) await once(signal, "abort");
  console.log("\nCleaning up…");
}

await installTools("engine", { progress });
const bin = await installTools("sandbox", { progress });
const stop = stopSignal();
await demo(bin, stop).catch((error: unknown) => {
  if (stop.aborted) return;
  console.error(`The demo failed: ${messageOf(error)}`);
  process.exitCode = 1;
});
