import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { packChart } from "../servers/archives.ts";
import { startGitea } from "../servers/gitea.ts";
import { layerOf, pushArtifact, pushChart } from "../servers/oci-push.ts";
import { cluster, configMap, gitRepository, kustomization, settings, yaml } from "../support/manifests.ts";
import { appChart, helmRelease, helmRepository, inRepository, ociRepository } from "../support/releases.ts";
import { chartRepository, tinyChart } from "../support/remotes.ts";
import { fairlead, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const fleet = (urlRewrites) => ({
  "fleet/all.yaml": yaml(cluster("a", { path: "./root" }), settings({ urlRewrites })),
});
const from = (kind, name) => kustomization(name, { sourceRef: { kind, name }, path: "./" });

async function write(file, content) {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content);
}

it("deploys and renders OCI artifacts through a rewrite, and keeps them while the registry is down", async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const push = (tag) => {
    const kustomize = yaml({ configMapGenerator: [{ name: "logo", namespace: "default", files: ["logo.png"] }] });
    const files = {
      "kustomization.yaml": `${kustomize}generatorOptions: {disableNameSuffixHash: true}`,
      "logo.png": tag,
    };
    return pushArtifact(gitea, `sandbox/app:${tag}`, [layerOf(files)]);
  };
  const first = await push("1.0.0");
  const original = await chartRepository();
  const origin = original.url.replace("http", "oci");
  const files = fleet([{ from: origin, to: `oci://${gitea.host}/sandbox`, insecure: true }]);
  // Flux's default list of ignored files would hide the logo from a layer that is extracted.
  const spec = { ref: { semver: "1.x" }, layerSelector: { operation: "copy" }, secretRef: { name: "registry" } };
  const root = yaml(ociRepository("app", `${origin}/app`, { ...spec, interval: "1s" }), from("OCIRepository", "app"));
  const pipeline = await world.pipeline(files);
  const { username, password } = gitea.credentials;
  const login = [`--docker-server=${gitea.host}`, `--docker-username=${username}`, `--docker-password=${password}`];
  await world.kubectl("a", "create", "namespace", "flux-system");
  await world.kubectl("a", "create", "secret", "docker-registry", "registry", "--namespace=flux-system", ...login);
  const digest = await pushChart(gitea, "sandbox/charts", appChart());
  const layerSelector = { mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip", operation: "copy" };
  const chartRef = { kind: "OCIRepository", namespace: "flux-system", name: "chart" };
  const charts = yaml(
    helmRepository("charts", `${origin}/charts`, { type: "oci" }),
    helmRelease("by-range", { chart: inRepository("app", "charts", { version: "1.x" }) }),
    ociRepository("chart", `${origin}/charts/app`, { ref: { tag: "1.0.0" }, layerSelector }),
    helmRelease("by-ref", { chart: undefined, chartRef }),
  );
  await pipeline.push({ "root/all.yaml": root, "root/charts.yaml": charts });
  for (const [name, version] of Object.entries({ "by-range": "1.0.0", "by-ref": `1.0.0+${digest.slice(7, 19)}` })) {
    await pipeline.unitIs("a", name, { state: "Ready" });
    expect((await world.configMap("a", name)).data.version).toBe(version);
  }
  await pipeline.unitIs("a", "app", { state: "Ready", revision: `1.0.0@${first}` });
  const second = await push("1.1.0");
  await pipeline.unitIs("a", "app", { state: "Ready", revision: `1.1.0@${second}` });
  expect((await world.configMap("a", "logo")).data).toEqual({ "logo.png": "1.1.0" });

  const checkout = join(world.directory, "checkout");
  for (const [path, text] of Object.entries({ ...files, "root/all.yaml": root }))
    await write(join(checkout, path), text);
  const rendered = await fairlead("render", checkout, "--path=root", "--fleet-path=fleet", "-o", "json");
  expect(JSON.parse(rendered.stdout).units[1]).toMatchObject({ objects: [{ data: { "logo.png": "1.1.0" } }] });
  expect(original.requests).toEqual([]);

  await gitea.stop();
  await expect.poll(() => pipeline.problems()).toEqual([expect.stringContaining("ECONNREFUSED")]);
  expect(await pipeline.unit("a", "app")).toMatchObject({ state: "Ready", revision: `1.1.0@${second}` });
});

it("checks afresh after each change of a rewrite, a revert too, and keeps the last good Settings", async () => {
  const version = (name) => ({ "map.yaml": yaml(configMap("rewritten", { name })) });
  const [one, two] = [await world.repository(version("one")), await world.repository(version("two"))];
  const url = `${world.git.url}/absent`;
  const root = yaml(
    gitRepository("moved", url),
    from("GitRepository", "moved"),
    // Keeps the first mirror, with its stale head, alive.
    gitRepository("keeper", one.url),
    kustomization("keeper", { sourceRef: { kind: "GitRepository", name: "keeper" }, path: "./", nameSuffix: "-kept" }),
  );
  const pipeline = await world.pipeline({ ...fleet([{ from: url, to: one.url }]), "root/all.yaml": root });
  await pipeline.ready(pipeline.repository.first);
  await pipeline.push(fleet([{ from: url, to: two.url }]));
  await pipeline.unitIs("a", "moved", { state: "Ready", revision: `main@sha1:${two.first}` });

  const fresh = await one.commit(version("fresh"));
  await pipeline.push(fleet([{ from: url, to: one.url }]));
  await pipeline.unitIs("a", "moved", { state: "Ready", revision: `main@sha1:${fresh}` });

  await pipeline.ready(await pipeline.push(fleet([{ from: url }])));
  expect(await pipeline.problems()).toEqual([expect.stringContaining("spec.urlRewrites[0].to is required")]);
  expect(await pipeline.unit("a", "moved")).toMatchObject({ state: "Ready", revision: `main@sha1:${fresh}` });
});

it("takes a chart once its file matches the index, and pays a 304 for that index after a restart", async () => {
  const repository = await chartRepository();
  const files = tinyChart("web", "1.0.0");
  repository.publish(files);
  repository.put("/web-1.0.0.tgz", "a stale copy");
  const chart = { spec: { chart: "web", sourceRef: { kind: "HelmRepository", name: "charts" } } };
  const release = helmRelease("web", { storageNamespace: "default", chart }, { namespace: "flux-system" });
  const root = yaml(helmRepository("charts", repository.url, { interval: "1s" }), release);
  const pipeline = await world.pipeline({ ...fleet([]), "root/all.yaml": root });
  await pipeline.unitIs("a", "web", { state: "Failed", message: expect.stringContaining("has the digest") });
  repository.put("/web-1.0.0.tgz", packChart(files).archive);
  await pipeline.unitIs("a", "web", { state: "Ready" });

  await pipeline.up.stop();
  repository.requests.length = 0;
  await pipeline.start();
  await expect.poll(() => repository.requests[0]).toMatchObject({ path: "/index.yaml", status: 304 });
});
