import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { watchApi } from "../../../infra/sandbox/api-client.ts";
import { freePort } from "../../../infra/sandbox/free-port.ts";
import { startServerProcess } from "../../../infra/sandbox/server-process.ts";
import { installTools } from "../../../infra/tools/install.ts";
import { parseYaml } from "../../../shared/model/yaml.ts";
import { gitRepository, kustomization, namespace } from "../../support/manifests.ts";
import { until } from "../fleet.ts";
import { CLUSTER } from "../workloads.ts";

/** As in Flux's own benchmark, which also keeps kustomize-controller's temporary files in memory. */
const CONCURRENCY = { source: 10, kustomize: 20, helm: 10 };
const SOURCES = "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories";
const UNITS = {
  Kustomization: "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations",
  HelmRelease: "/apis/helm.toolkit.fluxcd.io/v2/namespaces/default/helmreleases",
};

async function create(cluster, path, object) {
  const { status, body } = await cluster.request("POST", path, object);
  if (status !== 201) throw new Error(`POST ${path}: ${body.message}`);
}

async function installDefinitions(cluster) {
  const args = ["install", "--export", "--components=source-controller,kustomize-controller,helm-controller"];
  const { stdout } = await promisify(execFile)(join(await installTools("test"), "flux"), args, { maxBuffer: 2 ** 26 });
  for (const { value } of parseYaml(stdout, { file: "flux install" })) {
    if (value.kind === "CustomResourceDefinition")
      await create(cluster, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", value);
  }
  for (const path of [SOURCES, ...Object.values(UNITS)])
    await until(`${path} is served`, async () => (await cluster.request("GET", path)).status === 200);
}

async function startController(site, folder, name, scratch) {
  const flags = { concurrent: CONCURRENCY[name], "metrics-addr": "0", "health-addr": "0" };
  if (name === "source") {
    const [address, path] = [`127.0.0.1:${await freePort()}`, join(site.directory, "artifacts")];
    await mkdir(path);
    Object.assign(flags, { "storage-addr": address, "storage-adv-addr": address, "storage-path": path });
  }
  const env = {
    KUBECONFIG: site.clusters.kubeconfig,
    HOME: scratch,
    TMPDIR: scratch,
    RUNTIME_NAMESPACE: "flux-system",
  };
  const controller = await startServerProcess({
    command: resolve(folder, `${name}-controller`),
    flags,
    env: { ...env, AWS_EC2_METADATA_DISABLED: "true" },
    logFile: join(site.directory, `${name}-controller.log`),
    isReady: (log) => log.includes("Starting workers"),
  });
  site.defer(() => controller.stop());
}

/** The latest version of each object, from a watch, which costs the API server less than asking again would. */
async function follow(site, path) {
  const [{ value: config }] = parseYaml(await readFile(site.clusters.adminKubeconfig), { file: "kubeconfig" });
  const { server, "certificate-authority-data": authority } = config.clusters[0].cluster;
  const access = { url: server, certificateAuthority: atob(authority), token: config.users[0].user.token };
  const objects = new Map();
  const stopping = site.adopt(new AbortController(), (it) => it.abort());
  const watch = async () => {
    while (!stopping.signal.aborted)
      for await (const { object } of watchApi(access, path, stopping.signal)) objects.set(object.metadata.name, object);
  };
  watch().catch((error) => stopping.signal.aborted || Promise.reject(error));
  return objects;
}

function reports({ kind, status }, commit) {
  const ready = status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  return ready && (kind === "HelmRelease" || status.lastAppliedRevision?.endsWith(commit));
}

/** Flux's three controllers as processes, bootstrapped on the site's repository. */
export async function startFluxEngine(site, folder) {
  const cluster = site.clusters.get(CLUSTER);
  await installDefinitions(cluster);
  await create(cluster, "/api/v1/namespaces", namespace("flux-system"));
  const scratch = await mkdtemp(join(existsSync("/dev/shm") ? "/dev/shm" : site.directory, "fairlead-bench-"));
  site.defer(() => rm(scratch, { recursive: true, force: true, maxRetries: 3 }));
  for (const name of Object.keys(CONCURRENCY)) await startController(site, folder, name, scratch);
  const units = {};
  for (const [kind, path] of Object.entries(UNITS)) units[kind] = await follow(site, path);
  await create(cluster, SOURCES, gitRepository("flux-system", site.repository.url));
  await create(cluster, UNITS.Kustomization, kustomization("flux-system", { path: "./root" }));

  return {
    /** What a Receiver does once it has verified a webhook. */
    announce: () =>
      cluster.request("PATCH", `${SOURCES}/flux-system`, {
        metadata: { annotations: { "reconcile.fluxcd.io/requestedAt": new Date().toISOString() } },
      }),
    ready: ({ commit, kind, names }) =>
      until("Flux is ready", () => names.every((name) => reports(units[kind].get(name) ?? {}, commit))),
  };
}
