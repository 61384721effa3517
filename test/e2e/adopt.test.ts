import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { FAIRLEAD_BIN } from "../../infra/demo/up-process.ts";
import { installTools } from "../../infra/tools/install.ts";
import { writeChart } from "../../shared/kinds/helm-release/helm/chart.ts";
import { under } from "../support/charts.ts";
import { cluster, configMap, deployment, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { appChart, helmRelease, releasesIn } from "../support/releases.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { run, useWorld } from "../support/world.ts";

const world = useWorld(["a"]);
const releases = releasesIn(world);
const inWorld = (name) => join(world.directory, name);

const ownedBy = (name, { metadata, ...object }) => {
  const labels = { "kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "flux-system" };
  return { ...object, metadata: { ...metadata, labels } };
};

async function applyAsFlux(text, ...flags) {
  await writeFile(inWorld("flux.yaml"), text);
  const asFlux = ["--server-side", "--force-conflicts", "--field-manager=kustomize-controller"];
  await world.kubectl("a", "apply", ...asFlux, ...flags, "-f", inWorld("flux.yaml"));
}

/** Flux's real CRDs and Deployments. Helm names its field manager after its own file. */
async function installFlux() {
  const components = "--components=source-controller,kustomize-controller,helm-controller";
  await applyAsFlux((await run(join(await installTools("test"), "flux"), ["install", "--export", components])).stdout);
  await world.kubectl("a", "wait", "--for=condition=Established", "crd", "--all");
  await symlink(join(await installTools("engine"), "helm"), inWorld("helm-controller"));
  await writeChart({ files: snapshotOf(appChart()) }, inWorld("app"));
}

const withInventory = (object, ...ids) => ({
  ...object,
  status: { inventory: { entries: ids.map((id) => ({ id, v: "v1" })) } },
});

it("takes a cluster over from Flux with nothing restarted, gives it back, and takes it again", async () => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "login", namespace: "flux-system" } };
  const objects = (data) => [deployment("web"), configMap("settings", data)];
  const files = (data) => ({ "apps/all.yaml": yaml(...objects(data)) });
  const apps = await world.repository(files({ a: "1", b: "2", c: "3" }), {
    authorization: `Basic ${btoa("git:s3cret")}`,
  });
  const valuesWith = (data) => ({ image: "web", extra: [configMap("of-chart", data)] });
  const declared = (data) => [
    gitRepository("apps", apps.url, { secretRef: { name: "login" } }),
    kustomization("apps", { sourceRef: { kind: "GitRepository", name: "apps" } }),
    helmRelease("chart", { values: valuesWith(data) }),
  ];
  const [source, unit, release] = declared({ a: "1", b: "2", c: "3" });

  await installFlux();
  const live = [...objects({ a: "1", b: "2", c: "3" }), configMap("left-git")].map((object) => ownedBy("apps", object));
  const finalized = { ...unit, metadata: { ...unit.metadata, finalizers: ["finalizers.fluxcd.io"] } };
  const root = kustomization("flux-system", { path: "./root" });
  await applyAsFlux(yaml(...live, { ...secret, stringData: { password: "s3cret" } }, source, finalized, release, root));
  await world.kubectl(
    "a",
    "-n",
    "flux-system",
    "label",
    "deployment/helm-controller",
    "kustomize.toolkit.fluxcd.io/name=flux-system",
    "kustomize.toolkit.fluxcd.io/namespace=flux-system",
  );
  await applyAsFlux(
    yaml(
      withInventory(unit, "default_web_apps_Deployment", "default_settings__ConfigMap", "default_left-git__ConfigMap"),
      withInventory(
        root,
        "flux-system_helm-controller_apps_Deployment",
        "flux-system_apps_kustomize.toolkit.fluxcd.io_Kustomization",
      ),
    ),
    "--subresource=status",
  );
  const install = [
    "install",
    "chart",
    inWorld("app"),
    "--set-json",
    JSON.stringify(release.spec.values),
    "--kube-context=a",
  ];
  const installed = await run(inWorld("helm-controller"), install, {
    env: { HOME: world.directory, KUBECONFIG: world.clusters.adminKubeconfig },
  });
  expect(installed.code, installed.stderr).toBe(0);
  const workloads = () =>
    Promise.all(
      ["web", "chart"].map((name) =>
        releases.deployment(name).then(({ metadata, spec }) => [metadata.uid, spec.template]),
      ),
    );
  const before = await workloads();

  const fleet = (mode) => ({ "fleet/a.yaml": yaml(cluster("a", { path: "./root", mode })) });
  const pipeline = await world.pipeline({
    ...fleet("Observe"),
    ...under("app", appChart()),
    "root/all.yaml": yaml(source, unit, release),
  });
  await pipeline.unitIs("a", "chart", { state: "Ready", message: "observed: nothing would change" });
  const observed = await pipeline.cli("adopt", "a", "--yes");
  expect(observed).toMatchObject({ code: 1, stderr: expect.stringContaining("its spec.mode is Observe") });
  const early = await pipeline.cli("eject", "a", "--out", inWorld("out"));
  expect(early).toMatchObject({ code: 1, stderr: expect.stringContaining("Flux runs in a already") });
  await pipeline.push(fleet("Apply"));
  await expect
    .poll(() => pipeline.cluster("a"))
    .toMatchObject({ state: "Held", message: expect.stringContaining("fairlead adopt a") });
  const asked = await pipeline.cli("adopt", "a", "-o", "json");
  expect(JSON.parse(asked.stdout)).toMatchObject({
    adopted: false,
    changes: ["delete ConfigMap default/left-git"],
    faults: [],
  });
  const frozen = (v) => ({
    ...configMap("frozen", { v }, { labels: { "kustomize.toolkit.fluxcd.io/force": "enabled" } }),
    immutable: true,
  });
  await applyAsFlux(yaml(frozen("1")));
  await pipeline.push({ "apps/frozen.yaml": yaml(frozen("2")) }, apps);
  expect(JSON.parse((await pipeline.cli("adopt", "a", "-o", "json")).stdout)).toMatchObject({
    changes: expect.arrayContaining([expect.stringMatching(/^recreate ConfigMap default\/frozen: data\.v/)]),
    faults: [],
  });
  await pipeline.push({ "apps/frozen.yaml": null }, apps);
  expect(await world.writes("a")).toEqual([]);

  const cutOffAt = (step, ...args) => {
    const command = spawn(process.execPath, [FAIRLEAD_BIN, ...args, "--data", pipeline.data]);
    command.stderr.on("data", (text) => String(text).includes(step) && command.kill("SIGKILL"));
    return once(command, "exit");
  };
  const adoptAndDrop = async (data, history) => {
    const adopted = await pipeline.cli("adopt", "a", "--yes");
    expect(adopted.code, adopted.stdout + adopted.stderr).toBe(0);
    expect(await workloads()).toEqual(before);
    expect(await releases.history("chart")).toEqual(history);
    await pipeline.push(files(data), apps);
    await pipeline.push({ "root/all.yaml": yaml(...declared(data)) });
    for (const name of ["settings", "of-chart"]) await expect.poll(() => releases.data(name)).toEqual(data);
    await pipeline.sync();
  };
  await adoptAndDrop({ a: "1", b: "2" }, ["deployed"]);
  expect(await world.configMap("a", "left-git")).toBeUndefined();
  const inFlux = (path) => world.get("a", `/apis/${path.replace("~", "namespaces/flux-system")}`);
  expect((await inFlux("apps/v1/~/deployments/helm-controller")).spec.replicas).toBe(0);
  expect((await inFlux("kustomize.toolkit.fluxcd.io/v1/~/kustomizations/apps")).metadata.finalizers).toBeUndefined();

  await applyAsFlux(yaml({ ...finalized, metadata: { ...finalized.metadata, name: "by-hand" } }));
  const eject = async (...flags) =>
    JSON.parse((await pipeline.cli("eject", "a", "--out", inWorld("out"), "-o", "json", ...flags)).stdout);
  const preview = { changes: [], suspended: [{ unit: "Kustomization flux-system/by-hand" }], secrets: [] };
  expect(await eject("--dry-run")).toMatchObject({ ...preview, ejected: false });
  expect(await pipeline.cluster("a")).toMatchObject({ state: "Ready" });
  await cutOffAt("Handing the objects", "eject", "a", "--out", inWorld("out"));
  expect(await pipeline.cluster("a")).toMatchObject({ state: "Held", restraint: "ejecting" });
  const { steps, ...ejection } = await eject();
  expect(ejection).toMatchObject({ ...preview, ejected: true });
  const byHand = () => inFlux("kustomize.toolkit.fluxcd.io/v1/~/kustomizations/by-hand");
  for (const step of steps) await world.kubectl("a", ...step.split(" ").slice(1));
  expect((await byHand()).spec.suspend).toBe(true);
  expect(await readFile(inWorld("out/objects.yaml"), "utf8")).toContain("kind: HelmRelease");
  expect((await pipeline.cli("secret", "list")).stdout).not.toContain("login");
  expect((await inFlux("kustomize.toolkit.fluxcd.io/v1/~/kustomizations/apps")).status.inventory.entries).toEqual([
    { id: "default_settings__ConfigMap", v: "v1" },
    { id: "default_web_apps_Deployment", v: "v1" },
  ]);
  const managersOf = async (name) =>
    (await world.configMap("a", name)).metadata.managedFields.map(({ manager }) => manager);
  expect([await managersOf("settings"), await managersOf("of-chart")]).toEqual([
    ["kustomize-controller"],
    ["helm-controller"],
  ]);
  expect((await inFlux("apps/v1/~/deployments/helm-controller")).spec.replicas).toBe(1);

  // An adoption that is cut off once Flux has been told to stop writes nothing, and is resumed.
  await cutOffAt("Stopping Flux", "adopt", "a", "--yes");
  await pipeline.sync();
  expect(await pipeline.cluster("a")).toMatchObject({ state: "Held", restraint: "adopting" });
  expect(await managersOf("settings")).toEqual(["kustomize-controller"]);
  await adoptAndDrop({ a: "1" }, ["superseded", "deployed"]);
});
