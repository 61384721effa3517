import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { freePort, startServerProcess } from "../../infra/demo/server-process.ts";
import { installTools } from "../../infra/tools/install.ts";
import { parseYaml } from "../../shared/formats/yaml/read.ts";
import { until } from "../bench/fleet.ts";
import { gitRepository, kustomization, namespace } from "./manifests.ts";

/** As in Flux's own benchmark, which also keeps kustomize-controller's temporary files in memory. */
const CONCURRENCY = { source: 10, kustomize: 20, helm: 10 };
export const GIT_REPOSITORIES = "/apis/source.toolkit.fluxcd.io/v1/namespaces/flux-system/gitrepositories";
export const KUSTOMIZATIONS = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations";

async function create(cluster, path, object) {
  const { status, body } = await cluster.request("POST", path, object);
  if (status !== 201) throw new Error(`POST ${path}: ${body.message}`);
}

/** The YAML files beside the controllers or, if there are none, what the `flux` command would install. */
async function readInstallation(folder) {
  const files = (await readdir(folder)).filter((file) => file.endsWith(".yaml"));
  if (files.length > 0) return Promise.all(files.map((file) => readFile(join(folder, file))));
  const args = ["install", "--export", "--components=source-controller,kustomize-controller,helm-controller"];
  return [(await promisify(execFile)(join(await installTools("test"), "flux"), args, { maxBuffer: 2 ** 26 })).stdout];
}

async function installDefinitions(cluster, folder) {
  const definitions = (await readInstallation(folder))
    .flatMap((text) => parseYaml(text, { file: "Flux's CRDs" }).map(({ value }) => value))
    .filter(({ kind }) => kind === "CustomResourceDefinition");
  for (const crd of definitions) await create(cluster, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
  for (const { spec } of definitions) {
    const path = `/apis/${spec.group}/${spec.versions.find(({ storage }) => storage).name}/${spec.names.plural}`;
    await until(`${path} is served`, async () => (await cluster.request("GET", path)).status === 200);
  }
}

async function startController(site, { folder, name, scratch, flags: given }) {
  const flags = { concurrent: CONCURRENCY[name], "metrics-addr": "0", "health-addr": "0", ...given };
  if (name === "source") {
    site.artifactAddress ??= `127.0.0.1:${await freePort()}`;
    const [address, path] = [site.artifactAddress, join(site.directory, "artifacts")];
    await mkdir(path, { recursive: true });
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
  return controller;
}

/** Only the processes, for a cluster that has the CRDs. Answers how to stop them. Started again, they find their artifacts. */
export async function runFluxControllers(site, folder, flags = {}) {
  const scratch = await mkdtemp(join(existsSync("/dev/shm") ? "/dev/shm" : site.directory, "fairlead-flux-"));
  site.defer(() => rm(scratch, { recursive: true, force: true, maxRetries: 3 }));
  const running = [];
  for (const name of Object.keys(CONCURRENCY))
    running.push(await startController(site, { folder, name, scratch, flags }));
  return () => Promise.all(running.map((controller) => controller.stop()));
}

/** Runs the three controllers in `folder` as processes, on the site's only cluster. They stop with the site. */
export async function startFluxControllers(site, cluster, folder, flags = {}) {
  await installDefinitions(cluster, folder);
  await create(cluster, "/api/v1/namespaces", namespace("flux-system"));
  await runFluxControllers(site, folder, flags);
}

/** Has Flux follow the folder `root` of the repository, as `flux bootstrap` would. */
export async function bootstrapFlux(cluster, url) {
  await create(cluster, GIT_REPOSITORIES, gitRepository("flux-system", url));
  await create(cluster, KUSTOMIZATIONS, kustomization("flux-system", { path: "./root" }));
}
