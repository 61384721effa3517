import { beforeAll, expect, it } from "vitest";
import { installTools } from "../../../infra/tools/install.ts";
import { resume, suspend } from "../../../shared/operate/actions.ts";
import { readClusterStatus } from "../../../shared/operate/status/status.ts";
import { Builds } from "../../../shared/render/kustomize/builds.ts";
import { wake } from "../../../shared/scheduling/wake.ts";
import { clusterKey } from "../../../shared/store/values/key.ts";
import { under } from "../../support/charts.ts";
import { engineHere } from "../../support/engine-here.ts";
import { claim, cluster, configMap, kustomization, yaml } from "../../support/manifests.ts";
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
