import { deepStrictEqual, equal } from "node:assert";
import { execFile } from "node:child_process";
import { createServer } from "node:http";
import { join } from "node:path";
import { FAIRLEAD_BIN } from "../../../infra/demo/up-process.ts";
import { installTools } from "../../../infra/tools/install.ts";
import { sha256 } from "../../../shared/formats/digest.ts";
import { isPlanned, syncInOrder } from "../../../shared/operate/sync.ts";
import { listenOnLoopback } from "../../../shared/system/listen.ts";
import { startFairlead, startSite, until } from "../../bench/fleet.ts";
import { packChart } from "../../servers/archives.ts";
import { appChart } from "../../support/releases.ts";
import { Api } from "../live/api.ts";
import { CHARTS, CLUSTER, PASSWORD } from "./stories.ts";

/** Answers the output, and throws unless the program succeeds. */
function run(file, args, input = "") {
  return new Promise((resolve, reject) => {
    const end = (error, stdout) => (error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout));
    execFile(file, args, { maxBuffer: 2 ** 26 }, end).stdin.end(input);
  });
}

/** An OCI registry with one chart, `app:1.0.0`. */
async function startRegistry(site) {
  const blobs = [Buffer.from("{}"), packChart(appChart()).archive];
  const described = (blob, type) => ({
    mediaType: `application/vnd.cncf.helm.${type}`,
    digest: `sha256:${sha256(blob)}`,
    size: blob.length,
  });
  const mediaType = "application/vnd.oci.image.manifest.v1+json";
  const [config, layer] = [described(blobs[0], "config.v1+json"), described(blobs[1], "chart.content.v1.tar+gzip")];
  const manifest = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, config, layers: [layer] }));
  const server = createServer(({ url }, response) => {
    const body = blobs.find((blob) => url.endsWith(sha256(blob))) ?? manifest;
    const headers = {
      "content-type": mediaType,
      "content-length": body.length,
      "docker-content-digest": `sha256:${sha256(body)}`,
    };
    response.writeHead(200, headers).end(body);
  });
  const port = await listenOnLoopback(server);
  site.defer(() => server.close().closeAllConnections());
  return { registry: `127.0.0.1:${port}`, chartDigest: sha256(manifest) };
}

/** The servers of one story. Hold it with `await using`. */
export async function openWorld(story) {
  const site = await startSite([CLUSTER], { "README.md": "" }, { controllers: story.runsPods });
  const cluster = site.clusters.get(CLUSTER);
  const access = ["--kubeconfig", site.clusters.adminKubeconfig, "--context", CLUSTER];
  const kubectlWith = (input, ...args) =>
    run(site.clusters.kubectl, [...access, "--cache-dir", join(site.directory, "kubectl-cache"), ...args], input);
  /** What differs from one run to the next, by the names that a recording has for it. */
  const standIns = new Map();
  const noteHash = (name, hash) => standIns.set(`<${name}>`, hash).set(`<short ${name}>`, hash.slice(0, 12));
  const world = {
    ...{ site, cluster, api: new Api(cluster), standIns, kubectlWith },
    [Symbol.asyncDispose]: () => site.disposeAsync(),
    kubectl: (...args) => kubectlWith("", ...args),
    flux: async (...args) => run(join(await installTools("test"), "flux"), [...access, ...args]),
    get: (path) => world.api.request("GET", `/api/v1/namespaces/default/${path}`),

    async commit(files) {
      world.commits = (world.commits ?? 0) + 1;
      noteHash(`commit ${world.commits}`, await site.repository.commit(files));
    },

    /** Flux's CRDs and Deployments, as `flux install` applies them. The controllers are started apart. */
    async installFlux() {
      const manifests = await world.flux(
        "install",
        "--export",
        "--components=source-controller,kustomize-controller,helm-controller",
      );
      await kubectlWith(manifests, "apply", "--server-side", "--force-conflicts", "--field-manager=flux", "-f", "-");
      await world.kubectl("wait", "--for=condition=Established", "crd", "--all");
    },

    async startFairlead() {
      const { data, target } = await startFairlead(site, { tick: "12s" });
      Object.assign(world, { data, ports: target.ports });
      await until("the fleet is planned", () => isPlanned(target.ports));
      await world.sync();
    },
    cli: (...args) => run(process.execPath, [FAIRLEAD_BIN, ...args, "--data", world.data]),
    storeLogin: (text) =>
      run(process.execPath, [FAIRLEAD_BIN, "secret", "set", "sources/flux-system/login", "--data", world.data], text),
    promote: () => world.cli("rollout", "promote").then(world.sync),
    sync: async () => equal(await syncInOrder(world.ports, [], Date.now() + 300_000, () => {}), true),
    push: (files) => world.commit(files).then(world.sync),

    async eject(...flags) {
      const ejection = JSON.parse(
        await world.cli("eject", CLUSTER, "--out", join(site.directory, "out"), "-o", "json", ...flags),
      );
      deepStrictEqual(ejection.suspended.map(({ unit }) => unit).sort(), story.suspended);
      return ejection;
    },
  };
  try {
    const { registry, chartDigest } = await startRegistry(site);
    const charts = await site.git.createRepository("charts", { authorization: `Basic ${btoa(`git:${PASSWORD}`)}` });
    Object.assign(world, { registry, charts });
    noteHash("charts", await charts.commit(CHARTS));
    noteHash("chart digest", chartDigest);
    standIns.set("<git>", site.git.url).set("<registry>", `${registry}/`);
    await world.commit(story.files(world));
    return world;
  } catch (error) {
    await site.disposeAsync();
    throw error;
  }
}
