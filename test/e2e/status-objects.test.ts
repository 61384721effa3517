import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { installTools } from "../../infra/tools/install.ts";
import { resume, suspend } from "../../shared/operate/actions.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { syncInOrder } from "../../shared/operate/sync.ts";
import { under } from "../support/charts.ts";
import { cluster, configMap, gitRepository, kustomization, namespace, settings, yaml } from "../support/manifests.ts";
import { appChart, helmRelease } from "../support/releases.ts";
import { tenant, unitOf, within } from "../support/tenants.ts";
import { run, useWorld } from "../support/world.ts";

const world = useWorld(["a", "b"], { controllers: false });

const GROUPS = { kustomizations: "kustomize.toolkit.fluxcd.io/v1", helmreleases: "helm.toolkit.fluxcd.io/v2" };
const pathOf = (plural, id) =>
  `/apis/${GROUPS[plural] ?? "source.toolkit.fluxcd.io/v1"}/namespaces/${id.replace("/", `/${plural}/`)}`;
const readyOf = (object) => object?.status?.conditions?.find(({ type }) => type === "Ready");
const containing = (text) => expect.stringContaining(text);
const ANA = { who: "ana", why: "a test" };
const note = (name, text, where = "red") => configMap(name, { text }, { namespace: where });
const fleetWith = (name, statusObjects) => yaml(cluster(name, { path: "./root" }), settings({ statusObjects }));
const patch = (name, plural, id, change) => {
  const [where, object] = id.split("/");
  return world.kubectl(name, "-n", where, "patch", plural, object, "--type=merge", "-p", JSON.stringify(change));
};

async function apply(name, text) {
  const file = join(world.directory, "applied.yaml");
  await writeFile(file, text);
  await world.kubectl(name, "apply", "--server-side", "-f", file);
}

/** Runs a whole pass over everything, without the cost of a command. */
async function pass({ target: { ports } }, name) {
  expect(await syncInOrder(ports, [name], ports.clock.now() + 90_000, () => {})).toBe(true);
}

async function asAdmin(name, ...args) {
  const access = ["--kubeconfig", world.clusters.adminKubeconfig, "--context", name];
  const env = { HOME: world.directory };
  const { stdout, stderr } = await run(join(await installTools("test"), "flux"), [...access, ...args], { env });
  return stdout + stderr;
}

/** `flux` and `kubectl` as the account `red/developer`, which has rights in its own namespace alone. */
async function developerOn(name) {
  const metadata = { name: "developer", namespace: "red" };
  const groups = ["", ...["source", "kustomize", "helm"].map((one) => `${one}.toolkit.fluxcd.io`)];
  const apiVersion = "rbac.authorization.k8s.io/v1";
  const rules = [{ apiGroups: groups, resources: ["*"], verbs: ["get", "list", "watch", "patch"] }];
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "developer" };
  await apply(
    name,
    yaml(
      { apiVersion: "v1", kind: "ServiceAccount", metadata },
      { apiVersion, kind: "Role", metadata, rules },
      { apiVersion, kind: "RoleBinding", metadata, roleRef, subjects: [{ kind: "ServiceAccount", ...metadata }] },
    ),
  );
  const config = JSON.parse(await world.kubectl(name, "config", "view", "--minify", "--flatten", "-o", "json"));
  config.users[0].user = { token: (await world.kubectl(name, "-n", "red", "create", "token", "developer")).trim() };
  const home = join(world.directory, `home-${name}`);
  await mkdir(home);
  await writeFile(join(home, "config"), JSON.stringify(config));
  const tool =
    (file) =>
    async (...args) => {
      const env = { HOME: home, KUBECONFIG: join(home, "config") };
      const { code, stdout, stderr } = await run(file, ["-n", "red", ...args], { env });
      return `${stdout}${stderr}${code === 0 ? "" : `exit ${code}`}`;
    };
  return { flux: tool(join(await installTools("test"), "flux")), kubectl: tool(world.clusters.kubectl) };
}

it("shows a developer with Flux's command line a failure, its cause and its recovery, and obeys a suspension", async () => {
  const components = "--components=source-controller,kustomize-controller,helm-controller";
  const { stdout } = await run(join(await installTools("test"), "flux"), ["install", "--export", components]);
  const definitions = stdout.split(/^---$/m).filter((text) => text.includes("\nkind: CustomResourceDefinition"));
  await apply("a", definitions.join("---"));
  await world.kubectl("a", "wait", "--for=condition=Established", "crd", "--all");
  const object = (plural, id) => world.get("a", pathOf(plural, id));
  const textOf = async (name) => (await world.configMap("a", name, "red")).data.text;

  const chart = {
    spec: { chart: "./app", sourceRef: { kind: "GitRepository", name: "red" }, reconcileStrategy: "Content" },
  };
  const main = (...more) =>
    yaml(unitOf("red", "web", { interval: "1d" }), helmRelease("chart", { chart }, { namespace: "red" }), ...more);
  const red = await world.repository({
    "main/all.yaml": main(),
    "web/all.yaml": yaml(note("web", "one")),
    ...under("app", appChart()),
  });
  // As an adoption leaves them: one that Git has, and one that it has not.
  const left = (one) => ({ ...one, metadata: { ...one.metadata, finalizers: ["finalizers.fluxcd.io"] } });
  await apply("a", yaml(namespace("red"), left(unitOf("red", "web", { path: "./old" })), unitOf("red", "stray")));
  const { uid } = (await object("kustomizations", "red/web")).metadata;
  const pipeline = await world.pipeline(
    {
      "fleet/all.yaml": fleetWith("a"),
      "root/all.yaml": yaml(...tenant("red", red.url), unitOf("red", "main", { serviceAccountName: "deployer" })),
    },
    { tick: "1s" },
  );
  await pipeline.ready(pipeline.repository.first, ["a"]);
  await pass(pipeline, "a");
  const { flux, kubectl } = await developerOn("a");
  const revision = (commit) => `main@sha1:${commit.slice(0, 8)}`;

  expect(await flux("get", "kustomizations", "-n", "flux-system")).toContain("forbidden");
  const all = await flux("get", "all");
  expect(all).toMatch(new RegExp(`gitrepository/red\\s+${revision(red.first)}\\s+False\\s+True`));
  expect(all).toMatch(new RegExp(`kustomization/web\\s+${revision(red.first)}\\s+False\\s+True\\s+Applied revision`));
  expect(all).toMatch(/helmrelease\/chart\s+1\.0\.0\S*\s+False\s+True\s+The release red\/chart\.v1/);
  expect(all).toMatch(/helmchart\/red-chart\s+1\.0\.0\S*\s+False\s+True/);
  expect(all).toMatch(/kustomization\/stray\s+False\s+False\s+Nothing runs this object/);
  const web = await object("kustomizations", "red/web");
  expect(web).toMatchObject({ metadata: { uid }, spec: { path: "./web", interval: "1440m" } });
  expect(web.metadata.finalizers).toBeUndefined();
  expect(await flux("tree", "kustomization", "main")).toMatch(
    /HelmRelease\/red\/chart\n.*ConfigMap\/red\/chart\n.*Kustomization\/red\/web\n.*ConfigMap\/red\/web|Kustomization\/red\/web\n.*ConfigMap\/red\/web\n.*HelmRelease\/red\/chart\n.*ConfigMap\/red\/chart/,
  );
  expect(await flux("trace", "configmap/web")).toMatch(
    new RegExp(`Kustomization: +web.*GitRepository: +red.*${red.first}`, "s"),
  );
  expect(await flux("trace", "configmap/chart")).toMatch(
    /HelmRelease: +chart.*HelmChart: +red-chart.*GitRepository: red/s,
  );
  expect(await asAdmin("a", "tree", "kustomization", "flux-system")).toMatch(
    /Kustomization\/red\/main.*ConfigMap\/red\/web/s,
  );
  expect(await asAdmin("a", "trace", "-n", "red", "kustomization/main")).toContain(pipeline.repository.first);

  const before = (await world.writes("a")).length;
  await pass(pipeline, "a");
  expect((await world.writes("a")).slice(before), "what an idle pass writes").toEqual([]);

  // A failure, its cause and its recovery.
  await pipeline.push({ "web/all.yaml": yaml(note("web", "two"), note("Bad_Name", "two")) }, red);
  expect(await kubectl("wait", "kustomization/web", "--for=condition=Ready=False", "--timeout=90s")).toContain(
    "condition met",
  );
  const { state, message } = await pipeline.unit("a", "web");
  expect([state, message]).toEqual(["Failed", containing("Bad_Name")]);
  expect(readyOf(await object("kustomizations", "red/web")).message).toBe(message);
  expect(await kubectl("get", "ks", "web")).toMatch(/False +web\/all\.yaml:\d+: ConfigMap red\/Bad_Name/);
  await expect
    .poll(() => flux("events", "--for", "Kustomization/web"))
    .toMatch(/Warning\s+ReconciliationFailed.*Bad_Name/);
  // With no webhook, it takes `--with-source` to find the commit.
  const fixed = await red.commit({ "web/all.yaml": yaml(note("web", "two")) });
  const recovery = await flux("reconcile", "kustomization", "web", "--with-source");
  expect(recovery).toContain(`fetched revision main@sha1:${fixed}`);
  expect(recovery).toContain(`applied revision main@sha1:${fixed}`);
  expect(await kubectl("wait", "kustomization/web", "helmrelease/chart", "--for=condition=Ready")).not.toContain(
    "exit",
  );
  expect(await flux("events")).toMatch(new RegExp(`Normal\\s+ReconciliationSucceeded\\s+Kustomization/web.*${fixed}`));

  // A hotfix outlives a commit, the parent's apply, the loss of the object and a restart.
  expect(await flux("suspend", "kustomization", "web")).toContain("suspended");
  await patch("a", "configmaps", "red/web", { data: { text: "hotfix" } });
  const changes = { "main/all.yaml": main(note("main", "new")), "web/all.yaml": yaml(note("web", "three")) };
  const third = await pipeline.push(changes, red);
  await pass(pipeline, "a");
  await pipeline.unitIs("a", "web", {
    state: "Suspended",
    message: "suspended by flux: spec.suspend was set in the cluster",
  });
  expect(await flux("get", "kustomization", "web")).toMatch(/True\s+True\s+suspended by flux/);
  await world.kubectl("a", "-n", "red", "delete", "kustomization/web", "helmrelease/chart", "gitrepository/red");
  await pipeline.restart();
  await pass(pipeline, "a");
  expect((await object("kustomizations", "red/web")).spec.suspend).toBe(true);
  expect([await textOf("web"), await textOf("main"), await textOf("chart")]).toEqual(["hotfix", "new", "default"]);
  expect(await flux("resume", "kustomization", "web")).toContain(`applied revision main@sha1:${third}`);
  expect(await textOf("web")).toBe("three");
  expect((await pipeline.cluster("a")).interventions).toBeUndefined();

  // Any other edit is undone, and `--force` upgrades once.
  await patch("a", "helmreleases", "red/chart", { spec: { values: { text: "by hand" } } });
  expect(await flux("reconcile", "helmrelease", "chart", "--force", "--with-source")).toContain(
    "applied revision 1.0.0",
  );
  await pass(pipeline, "a");
  const { spec, status } = await object("helmreleases", "red/chart");
  expect([spec.values, status.history.map(({ version }) => version)]).toEqual([undefined, [2, 1]]);
  expect(await flux("events", "--for", "HelmRelease/chart")).toContain("EditUndone");
  await patch("a", "helmreleases", "red/chart", { metadata: { labels: { added: "a" }, annotations: { added: "a" } } });
  await pass(pipeline, "a");
  const { labels, annotations } = (await object("helmreleases", "red/chart")).metadata;
  expect([labels?.added, annotations.added]).toEqual([undefined, undefined]);
});

it("installs the CRDs where it is told to, agrees with the commands, and leaves policies in force", async () => {
  const object = (plural, name) => world.get("b", pathOf(plural, `flux-system/${name}`));
  const ready = async (name, plural = "kustomizations") => readyOf(await object(plural, name));
  const textOf = async (name) => (await world.configMap("b", name, "default"))?.data.text;
  const map = (name, text) => ({ [`${name}/all.yaml`]: yaml(note(name, text, "default")) });
  const other = await world.repository(map("far", "one"));
  const lasting = [
    kustomization("web"),
    gitRepository("other", other.url),
    kustomization("far", { sourceRef: { kind: "GitRepository", name: "other" } }),
  ];
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "vars", namespace: "flux-system" } };
  const troubled = [
    { ...secret, stringData: { word: "Hidden_Word_4711!" } },
    kustomization("leaky", { postBuild: { substituteFrom: [{ kind: "Secret", name: "vars" }] } }),
    {
      apiVersion: "source.extensions.fluxcd.io/v1beta1",
      kind: "ArtifactGenerator",
      metadata: { name: "made", namespace: "flux-system" },
      spec: {
        sources: [{ alias: "fleet", kind: "GitRepository", name: "flux-system" }],
        artifacts: [{ name: "made", copy: [{ from: "@fleet/made/**", to: "@artifact/made/" }] }],
      },
    },
    kustomization("made", { sourceRef: { kind: "ExternalArtifact", name: "made" } }),
    kustomization("after", { dependsOn: [{ name: "leaky" }] }),
    kustomization("invalid", { prune: "perhaps" }),
    gitRepository("lost", `${other.url}-lost`),
    kustomization("lost", { sourceRef: { kind: "GitRepository", name: "lost" } }),
  ];
  const pipeline = await world.pipeline({
    "fleet/all.yaml": fleetWith("b", "Always"),
    "root/all.yaml": yaml(namespace("flux-system"), ...lasting, ...troubled),
    "leaky/all.yaml": yaml(configMap("leaky", {}, { labels: { word: "${word}" } })),
    ...map("web", "one"),
    ...map("made", "one"),
  });
  const { ports } = pipeline.target;
  const scope = (unit) => ({ cluster: "b", unit });
  await pipeline.unitIs("b", "far", { state: "Ready" });
  await pipeline.unitIs("b", "lost", { message: containing("failing") });
  await pass(pipeline, "b");

  for (const [name, reason] of Object.entries({
    leaky: "ReconciliationFailed",
    after: "DependencyNotReady",
    invalid: "Invalid",
    lost: "Waiting",
  }))
    expect(await ready(name)).toMatchObject({
      status: "False",
      reason,
      message: (await pipeline.unit("b", name)).message,
    });
  expect(await ready("lost", "gitrepositories")).toMatchObject({ status: "False", reason: "FetchFailed" });
  expect(await world.kubectl("b", "get", "ks", "-A")).toMatch(/web +\S+ +True +Applied revision/);
  expect(await world.kubectl("b", "get", "fluxcd,events", "-A", "-o", "yaml")).not.toContain("Hidden_Word");

  expect(await asAdmin("b", "get", "all")).toMatch(/kustomization\/invalid\s+True\s+False/);
  expect(await asAdmin("b", "trace", "-n", "default", "configmap/made")).toMatch(
    /ExternalArtifact:made.*Fetched revision/s,
  );

  // What leaves Git leaves the cluster.
  await pipeline.push({ "root/all.yaml": yaml(namespace("flux-system"), ...lasting), ...map("web", "two") });
  await pass(pipeline, "b");
  expect(await world.kubectl("b", "get", "ks,gitrepo", "-A", "-o", "name")).not.toMatch(/leaky|after|invalid|lost/);

  // Either side ends the suspension that the other began.
  await rollback(ports, scope("web"), undefined, ANA);
  await suspend(ports, scope("far"), ANA);
  await pass(pipeline, "b");
  expect(await ready("web")).toMatchObject({
    status: "True",
    reason: "RolledBack",
    message: containing(pipeline.repository.first),
  });
  expect((await object("kustomizations", "far")).spec.suspend).toBe(true);
  await unpin(ports, scope("web"), ANA);
  await patch("b", "kustomizations", "flux-system/far", { spec: { suspend: null } });
  await patch("b", "gitrepositories", "flux-system/other", { spec: { suspend: true } });
  await pipeline.push(map("far", "two"), other);
  await pass(pipeline, "b");
  expect((await pipeline.cluster("b")).interventions).toMatchObject([{ unit: "GitRepository/flux-system/other" }]);
  expect([(await pipeline.unit("b", "far")).state, await textOf("far")]).toEqual(["Ready", "one"]);
  await resume(ports, scope("other"), ANA);
  await pass(pipeline, "b");
  expect([(await object("gitrepositories", "other")).spec.suspend, await textOf("far")]).toEqual([undefined, "two"]);

  // A policy that refuses an object refuses its unit. One that refuses a status holds up nothing.
  const policy = (name, resource, expression) => {
    const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name } };
    const resourceRules = [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [resource] }];
    return [
      {
        ...common,
        kind: "ValidatingAdmissionPolicy",
        spec: { matchConstraints: { resourceRules }, validations: [{ expression }] },
      },
      { ...common, kind: "ValidatingAdmissionPolicyBinding", spec: { policyName: name, validationActions: ["Deny"] } },
    ];
  };
  await apply(
    "b",
    yaml(
      ...policy("no-status", "kustomizations/status", "false"),
      ...policy("no-force", "kustomizations", "request.operation == 'DELETE' || !has(object.spec.force)"),
    ),
  );
  const forcing = within("flux-system", kustomization("forcing", { force: true }));
  const tryIt = () =>
    world.clusters
      .get("b")
      .request("POST", `${pathOf("kustomizations", "flux-system/").slice(0, -1)}?dryRun=All`, forcing);
  await expect.poll(async () => (await tryIt()).status).toBe(422);
  await pipeline.push({
    "root/all.yaml": yaml(namespace("flux-system"), ...lasting, forcing),
    ...map("web", "three"),
    ...map("forcing", "one"),
  });
  await pipeline.unitIs("b", "flux-system", {
    state: "Failed",
    message: expect.stringMatching(/flux-system\/forcing: .*no-force/),
  });
  await expect.poll(() => textOf("web")).toBe("three");
  expect([await textOf("forcing"), await pipeline.unit("b", "forcing")]).toEqual([undefined, undefined]);

  await pipeline.push({ "fleet/all.yaml": fleetWith("b", "Never") });
  await expect.poll(() => world.kubectl("b", "get", "fluxcd", "-A", "-o", "name")).toBe("");
  await expect.poll(() => textOf("forcing")).toBe("one");
  expect(await textOf("web")).toBe("three");
});
