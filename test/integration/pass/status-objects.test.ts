import { beforeAll, expect, it } from "vitest";
import { installTools } from "../../../infra/tools/install.ts";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import { resume, suspend } from "../../../shared/operate/actions.ts";
import { readStops } from "../../../shared/operate/handover/stops.ts";
import { keepSuspensions } from "../../../shared/operate/handover/suspensions.ts";
import { readClusterStatus } from "../../../shared/operate/status/status.ts";
import { Builds } from "../../../shared/render/kustomize/builds.ts";
import { wake } from "../../../shared/scheduling/wake.ts";
import { Ledger } from "../../../shared/store/ledger/ledger.ts";
import { clusterProgresses } from "../../../shared/store/records/rollouts.ts";
import { clusterKey } from "../../../shared/store/values/key.ts";
import { under } from "../../support/charts.ts";
import { engineHere } from "../../support/engine-here.ts";
import { claim, cluster, configMap, gitRepository, kustomization, yaml } from "../../support/manifests.ts";
import { appChart, helmRelease } from "../../support/releases.ts";
import { useWorld } from "../../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const binDirectory = await installTools("engine");
const builds = new Builds(binDirectory);

const ANA = { who: "ana", why: "a test" };
const HOUR_MS = 3_600_000;
/** As an old Flux serves them: at beta versions, and with few fields in their status. */
const OLD = {
  Kustomization: ["kustomize", "v1beta2", "kustomizations"],
  HelmRelease: ["helm", "v2beta1", "helmreleases"],
  GitRepository: ["source", "v1beta2", "gitrepositories"],
};
const request = (...args) => world.clusters.get("a").request(...args);
const pathOf = (kind, name) => {
  const [group, version, plural] = OLD[kind];
  return `/apis/${group}.toolkit.fluxcd.io/${version}/namespaces/flux-system/${plural}/${name}`;
};
const objectOf = (name, kind = "Kustomization") => world.get("a", pathOf(kind, name));
const readyOf = async (...args) => (await objectOf(...args)).status.conditions[0];
const textOf = async (name, namespace) => (await world.configMap("a", name, namespace))?.data.text;
const isWrite = ({ method, path }) => method !== "GET" && !path.includes("dryRun");

async function edit(path, change) {
  const object = await world.get("a", path);
  change(object);
  expect((await request("PUT", path, object)).status).toBe(200);
}
const suspendByHand = (kind, name) => edit(pathOf(kind, name), ({ spec }) => Object.assign(spec, { suspend: true }));

beforeAll(async () => {
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const [integer, string] = [{ type: "integer" }, { type: "string" }];
  const known = {
    conditions: { type: "array", items: open },
    observedGeneration: integer,
    lastHandledReconcileAt: string,
  };
  const openAPIV3Schema = { type: "object", properties: { spec: open, status: { type: "object", properties: known } } };
  for (const [kind, [name, version, plural]] of Object.entries(OLD)) {
    const group = `${name}.toolkit.fluxcd.io`;
    const versions = [
      { name: version, served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
    ];
    await request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
    });
  }
  await world.kubectl("a", "wait", "--for=condition=Established", "crd", "--all");
});

/** An engine whose root declares the unit `name`. Its `around` sees each request to the cluster. */
function engineFor(name) {
  const engine = engineHere({
    ...{ binDirectory, builds, cluster: "a", kubeconfig: world.clusters.kubeconfig },
    around: (one, send) => (engine.around ? engine.around(one, send) : send()),
  });
  engine.deploy = (text, more = {}) =>
    engine.push({
      "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
      "root/unit.yaml": yaml(kustomization(name), configMap(`${name}-root`, { text })),
      [`${name}/map.yaml`]: yaml(configMap(name, { text })),
      ...more,
    });
  /** Does something once, just before the first such request. */
  engine.before = (isMeant, act) => {
    engine.around = async (one, send) => {
      if (!isMeant(one)) return send();
      engine.around = undefined;
      await act();
      return send();
    };
  };
  engine.requestsOf = async (work) => {
    const all = [];
    engine.around = (one, send) => all.push(one) && send();
    await work();
    engine.around = undefined;
    return all;
  };
  return engine;
}

it("keeps the objects at the versions that an old Flux serves, and then writes nothing", async () => {
  const engine = engineFor("old");
  const observed = { "fleet/a.yaml": yaml(cluster("a", { path: "./root", mode: "Observe" })) };
  const whileObserved = await engine.requestsOf(() => engine.deploy("one", observed));
  expect(whileObserved.filter((one) => isWrite(one) || one.path.includes("fluxcd.io/v"))).toEqual([]);

  await engine.deploy("one");
  expect(await readyOf("old")).toMatchObject({ status: "True", observedGeneration: 1 });
  expect(await readyOf("flux-system", "GitRepository")).toMatchObject({ status: "True" });
  const idle = await engine.requestsOf(() => engine.pass(HOUR_MS));
  expect(idle.filter(isWrite)).toEqual([]);
  expect(idle.filter(({ path }) => /fluxcd\.io\/v\w+\//.test(path))).toHaveLength(3);
});

it.each([
  ["Kustomization", "late"],
  ["GitRepository", "flux-system"],
])("writes nothing of a unit whose %s is suspended after its pass has begun", async (kind, name) => {
  const engine = engineFor("late");
  await engine.deploy("one");
  const isRootsWrite = (one) => isWrite(one) && one.path.includes("late-root");
  engine.before(isRootsWrite, () => suspendByHand(kind, name));
  await engine.deploy("two");
  expect(await textOf("late")).toBe("one");

  await edit(pathOf(kind, name), ({ spec }) => delete spec.suspend);
  await engine.pass();
  expect([await textOf("late"), (await readClusterStatus(engine.ports, "a")).state]).toEqual(["two", "Ready"]);
});

it("repairs no drift of a release that is suspended after its pass has begun", async () => {
  const engine = engineFor("beside");
  const release = helmRelease("watched", { driftDetection: { mode: "enabled" } }, { namespace: "flux-system" });
  await engine.deploy("one", { "root/release.yaml": yaml(release), ...under("app", appChart()) });
  await edit("/api/v1/namespaces/flux-system/configmaps/watched", ({ data }) =>
    Object.assign(data, { text: "hotfix" }),
  );
  engine.before(
    ({ path }) => path.includes("configmaps/watched"),
    () => suspendByHand("HelmRelease", "watched"),
  );
  await engine.pass(HOUR_MS);
  expect(await textOf("watched", "flux-system")).toBe("hotfix");
  expect(await readyOf("watched", "HelmRelease")).toMatchObject({ status: "True", reason: "Suspended" });
});

it("keeps a suspension that a restored table has forgotten, but not one that was ended", async () => {
  const engine = engineFor("kept");
  const scope = { cluster: "a", unit: "kept" };
  const isSuspended = async () => (await objectOf("kept")).spec.suspend === true;
  await engine.deploy("one");
  const backup = engine.table.all();
  await suspend(engine.ports, scope, ANA);
  await engine.pass();
  engine.table.restore(backup);
  await engine.deploy("two");
  expect([await textOf("kept"), await isSuspended()]).toEqual(["one", true]);
  await resume(engine.ports, scope, ANA);
  await engine.pass();
  expect([await textOf("kept"), await isSuspended()]).toEqual(["two", false]);
});

it("goes on to the next commit while a status is being written for ever", async () => {
  const engine = engineFor("hung");
  await engine.deploy("one");
  let hung = 0;
  engine.around = async ({ path }, send) => {
    if (!path.includes("/hung/status") || hung++ > 0) return send();
    await wake(engine.ports, clusterKey("a"));
    return new Promise(() => {});
  };
  await engine.deploy("two");
  const [{ revision }] = await engine.deploy("three");
  expect([hung > 1, await textOf("hung"), (await readyOf("hung")).message]).toEqual([
    true,
    "three",
    `Applied revision: ${revision}`,
  ]);
});

it("writes nothing of a unit whose object cannot be read, since it may be suspended", async () => {
  const engine = engineFor("unread");
  await engine.deploy("one");
  engine.around = ({ method, path }, send) =>
    method === "GET" && path.endsWith("kustomizations/unread") ? Promise.reject(new Error("it is broken")) : send();
  await engine.deploy("two");
  expect([await textOf("unread"), await textOf("unread-root")]).toEqual(["one", "two"]);
  expect(await readyOf("unread")).toMatchObject({ status: "False", message: expect.stringContaining("it is broken") });
});

it.each([
  ["flux-system", ["main"]],
  ["other", ["apps", "main"]],
])("does not vouch for a wave's revision while the source %s is suspended by hand", async (source, branches) => {
  const engine = engineFor("canary");
  const spec = { waves: [{ clusterSelector: {} }] };
  const sourceRef = { kind: "GitRepository", name: "other" };
  engine.git.push("apps", "a".repeat(40), { "far/map.yaml": yaml(configMap("far")) });
  await engine.deploy("one", {
    "fleet/rollout.yaml": yaml({ apiVersion: "fairlead.dev/v1", kind: "Rollout", metadata: { name: "default" }, spec }),
    "root/far.yaml": yaml(
      gitRepository("other", "https://git.invalid/team/apps.git", { ref: { branch: "apps" } }),
      kustomization("far", { sourceRef }),
    ),
  });
  const failing = async () =>
    Object.values((await engine.records.get(clusterProgresses.ref("a"))).streams)
      .filter(({ state, why }) => state === "failed" && why.includes(`${source} was suspended`))
      .map(({ stream }) => stream.selector.value)
      .sort();
  await suspendByHand("GitRepository", source);
  await engine.pass();
  expect(await failing()).toEqual(branches);
  await edit(pathOf("GitRepository", source), ({ spec }) => delete spec.suspend);
  await engine.pass();
  expect(await failing()).toEqual([]);
});

it("keeps the secret text that a policy quotes out of the log", async () => {
  const engine = engineFor("quoted");
  const warnings = [];
  engine.ports.log.warn = (what, { error }) => warnings.push(`${what}: ${error}`);
  const metadata = { name: "word", namespace: "flux-system" };
  const postBuild = { substituteFrom: [{ kind: "Secret", name: "word" }] };
  await engine.deploy("one", {
    "root/unit.yaml": yaml(
      { apiVersion: "v1", kind: "Secret", metadata, stringData: { word: "hidden-4711" } },
      kustomization("quoted", { postBuild }),
    ),
    "quoted/map.yaml": yaml(kustomization("inner", { postBuild: { substitute: { word: "${word}" } } })),
    "inner/map.yaml": yaml(configMap("inner")),
  });
  await suspendByHand("Kustomization", "inner");
  const refusal = new ApiError(422, { message: "hidden-4711 is not allowed" });
  engine.around = (one, send) => (isWrite(one) && one.path.includes("/inner?") ? Promise.reject(refusal) : send());
  await engine.pass();
  expect(warnings.join()).toContain("suspension not acknowledged");
  expect(warnings.join()).not.toContain("hidden-4711");
});

it("takes up `flux reconcile --reset` once, and before flux gives up", async () => {
  const engine = engineFor("reset");
  const release = helmRelease(
    "spent",
    { values: { extra: [configMap("spent", { "not a key": "" })] } },
    { namespace: "flux-system" },
  );
  await engine.deploy("one", { "root/release.yaml": yaml(release), ...under("app", appChart()) });
  const { dueAt } = await engine.ports.keys.get(clusterKey("a"));
  expect(dueAt - engine.ports.clock.now()).toBeLessThanOrEqual(4 * engine.ports.timing.tickMs);
  let runs = 0;
  const { runHelm } = engine.ports;
  engine.ports.runHelm = (...args) => ++runs && runHelm(...args);
  await engine.pass(HOUR_MS);
  expect(runs).toBe(0);

  const request = { "reconcile.fluxcd.io/requestedAt": "now", "reconcile.fluxcd.io/resetAt": "now" };
  await edit(pathOf("HelmRelease", "spent"), ({ metadata }) => Object.assign(metadata.annotations, request));
  await engine.pass();
  const once = runs;
  await engine.pass(HOUR_MS);
  expect([once > 0, runs]).toEqual([true, once]);
  expect((await objectOf("spent", "HelmRelease")).status.lastHandledReconcileAt).toBe("now");
});

it("does not deploy on adoption what a source that was suspended under Flux has kept back", async () => {
  const engine = engineFor("behind");
  await engineFor("behind").deploy("one");
  const inMode = (mode) => ({ "fleet/a.yaml": yaml(cluster("a", { path: "./root", mode })) });
  await suspendByHand("GitRepository", "flux-system");
  await engine.deploy("bad", inMode("Observe"));
  await keepSuspensions(engine.ports, "a", [await objectOf("flux-system", "GitRepository")]);
  await engine.deploy("bad", inMode("Apply"));
  expect([await textOf("behind-root"), await textOf("behind")]).toEqual(["one", "one"]);
  // The other tests have the same root.
  for (const kind of ["GitRepository", "Kustomization"])
    await edit(pathOf(kind, "flux-system"), ({ spec }) => delete spec.suspend);
});

it("has Flux find a release suspended whose chart is", async () => {
  const engine = engineFor("charted");
  const release = helmRelease("frozen", {}, { namespace: "flux-system" });
  await engine.deploy("one", { "root/release.yaml": yaml(release), ...under("app", appChart()) });
  const ledger = await Ledger.open(engine.ports, "a", KINDS);
  await ledger.interventions.setSuspension("HelmChart/flux-system/flux-system-frozen", { ...ANA, at: 1 });
  const stops = await readStops(engine.records, ledger, {});
  expect([...stops.keys()]).toEqual(["HelmRelease/flux-system/frozen", "HelmChart/flux-system/flux-system-frozen"]);
});

it("shows a unit whose removal is Held", async () => {
  const engine = engineFor("held");
  await engine.deploy("one", { "held/claim.yaml": yaml(claim("data")) });
  const units = await engine.deploy("one", { "root/unit.yaml": yaml(configMap("held-root")) });
  const { state, message } = units.find(({ name }) => name === "held");
  expect(state).toBe("Held");
  expect((await objectOf("held")).status.conditions).toMatchObject([
    { type: "Ready", status: "False", reason: "Held", message },
    { type: "Stalled", status: "True" },
  ]);
});
