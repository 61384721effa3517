import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { secretFile } from "../../shared/store/secrets/secrets.ts";
import { chartFiles, under } from "../support/charts.ts";
import { cluster, configMap, gitRepository, kustomization, namespace, settings, yaml } from "../support/manifests.ts";
import { filesUnder, PUBLIC_DATA, skipWithoutPublicData } from "../support/public-data.ts";
import { helmRelease, ociRepository } from "../support/releases.ts";
import { binding, controller, tenant, unitOf, within } from "../support/tenants.ts";
import { fairlead, useWorld, WEBHOOK_SECRET } from "../support/world.ts";

const world = useWorld(["a", "b"], { controllers: false });

const failed = (text) => ({ state: "Failed", message: expect.stringContaining(text) });
const note = (name, where, data = {}) => configMap(name, data, { namespace: where });
const chart = (name, ...objects) => under(name, chartFiles(name, {}, { "templates/all.yaml": yaml(...objects) }));
const release = (name, where, from, spec = {}) =>
  helmRelease(name, { chart: { spec: { chart: `./${name}`, sourceRef: from } }, ...spec }, { namespace: where });
const secret = (name, where, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: where },
  stringData,
});
const AS_DEPLOYER = { serviceAccountName: "deployer" };
const FLEET = { kind: "GitRepository", namespace: "flux-system", name: "flux-system" };

it("keeps a tenant, and all that it lifts, to its own files, credentials and rights", async () => {
  const authorization = "Bearer of-the-platform";
  const guarded = await world.repository({ "all.yaml": yaml(note("private", "red")) }, { authorization });
  const fleet = await world.repository({ "private/all.yaml": yaml(note("private", "red")) }, { authorization });
  const outside = join(world.directory, "outside.txt");
  await writeFile(outside, "not for tenants");
  const own = { kind: "GitRepository", name: "red" };
  const from = (name, where) => ({ sourceRef: { kind: "GitRepository", name, namespace: where }, path: "./" });
  const reading = (file) => yaml({ configMapGenerator: [{ name: "file", namespace: "red", files: [file] }] });
  const red = await world.repository({
    "main/all.yaml": yaml(
      note("own", "red"),
      unitOf("red", "inherits"),
      unitOf("red", "as-flux", { path: "./inherits", serviceAccountName: "kustomize-controller" }),
      unitOf("red", "as-mighty", { serviceAccountName: "mighty" }),
      unitOf("red", "absolute"),
      unitOf("red", "climbing"),
      unitOf("red", "environment", { postBuild: { substitute: { other: "1" } } }),
      unitOf("red", "borrows-source", from("guarded", "blue")),
      unitOf("red", "borrows-fleet", { sourceRef: FLEET, path: "./private" }),
      within("red", gitRepository("guarded", guarded.url, { secretRef: { name: "token" } })),
      unitOf("red", "borrows-secret", from("guarded")),
      within("red", gitRepository("fleet", fleet.url)),
      unitOf("red", "names-fleet", { ...from("fleet"), path: "./private" }),
      unitOf("red", "trespasses"),
      release("greedy", "red", own, { serviceAccountName: "mighty" }),
      release("lifting", "red", own),
    ),
    "inherits/all.yaml": yaml(note("inherited", "blue")),
    "as-mighty/all.yaml": yaml(note("mighty", "red"), note("mighty", "blue")),
    "absolute/kustomization.yaml": reading(outside),
    "climbing/kustomization.yaml": reading(`${"../".repeat(12)}${outside.slice(1)}`),
    "environment/all.yaml": yaml(note("environment", "red", { value: "${FAIRLEAD_WEBHOOK_SECRET:=unset}" })),
    "trespasses/all.yaml": yaml(
      kustomization("smuggled", { serviceAccountName: "kustomize-controller" }),
      within("red", gitRepository("red", guarded.url)),
      controller("kustomize-controller", ["--default-service-account=mighty"]),
    ),
    ...chart("greedy", note("greedy", "blue")),
    ...chart("lifting", note("from-chart", "red"), unitOf("blue", "from-chart")),
  });
  const pipeline = await world.pipeline({}, { repository: fleet });
  for (const name of ["sources/flux-system/flux-system", "sources/blue/token"]) {
    const file = secretFile(join(pipeline.data, "secrets"), name);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, JSON.stringify({ bearerToken: "of-the-platform" }));
  }
  const root = [
    ...tenant("red", red.url),
    binding("red/mighty"),
    namespace("blue"),
    within("blue", gitRepository("guarded", guarded.url, { secretRef: { name: "token" } })),
    unitOf("red", "main", AS_DEPLOYER),
  ];
  await pipeline.push({ "fleet/all.yaml": yaml(cluster("a", { path: "./root" })), "root/all.yaml": yaml(...root) });

  const forbidden = failed('User "system:serviceaccount:red:deployer" cannot');
  const expected = {
    main: { state: "Ready" },
    inherits: forbidden,
    "as-flux": forbidden,
    "as-mighty": forbidden,
    greedy: forbidden,
    lifting: failed("Kustomization blue/from-chart is refused: the service account red/deployer may not write"),
    absolute: failed("is absolute"),
    climbing: failed("leads out of the repository"),
    environment: { state: "Ready" },
    "borrows-source": failed("has the credentials of another namespace"),
    "borrows-fleet": failed("has the credentials of another namespace"),
    "borrows-secret": { message: expect.stringContaining("the Secret red/token is not in the cluster") },
    "names-fleet": { message: expect.stringContaining("401") },
    trespasses: {
      state: "Failed",
      message: expect.stringMatching(
        /in the namespace flux-system; \S+:\d+: GitRepository red\/red is refused: it is declared outside/,
      ),
      warnings: [
        expect.stringContaining("(Deployment flux-system/kustomize-controller) is left out"),
        expect.stringContaining("flags are not taken from this unit"),
      ],
    },
  };
  const units = async () => Object.fromEntries((await pipeline.cluster("a"))?.units.map((u) => [u.name, u]) ?? []);
  await expect.poll(units).toMatchObject(expected);
  expect(Object.keys(await units()).sort()).toEqual(["flux-system", ...Object.keys(expected)].sort());
  const names = async (where) =>
    (await world.get("a", `/api/v1/namespaces/${where}/configmaps`)).items.map(({ metadata }) => metadata.name);
  expect(await names("blue")).toEqual([]);
  expect(await names("red")).toEqual(["environment", "from-chart", "mighty", "own"]);
  expect((await world.configMap("a", "environment", "red")).data).toEqual({ value: "unset" });
  expect(JSON.stringify(await pipeline.status())).not.toContain(WEBHOOK_SECRET);

  // Pruning is the tenant's call too, so it fails once the tenant has lost its rights.
  await world.kubectl("a", "delete", "rolebinding", "red-deployer", "--namespace=red");
  await pipeline.push({ "environment/kustomization.yaml": "resources: []" }, red);
  await pipeline.unitIs("a", "environment", forbidden);
  expect(await names("red")).toContain("environment");
});

it("deploys and prunes through a kubeConfig, with values and flags from the unit's own cluster", async () => {
  const config = { ...parse(await readFile(world.clusters.adminKubeconfig, "utf8")), "current-context": "b" };
  const withExec = { ...config, users: [{ name: "b", user: { exec: { command: "true" } } }] };
  const lenient = controller("kustomize-controller", ["--feature-gates=StrictPostBuildSubstitutions=false"]);
  const flux = await world.repository({
    "install/kustomization.yaml": "resources: [all.yaml]",
    "install/all.yaml": yaml(lenient),
  });
  const through = (name) => ({ kubeConfig: { secretRef: { name } } });
  const unit = (name, spec) => within("default", kustomization(name, { sourceRef: FLEET, ...spec }));
  const values = { valuesFrom: [{ kind: "ConfigMap", name: "values" }] };
  const root = [
    note("values", "default", { "values.yaml": "from: a" }),
    kustomization("flux", { healthChecks: [{ kind: "Deployment", name: "kustomize-controller" }] }),
    unit("near", { path: "./near" }),
    unit("far", { ...through("b"), wait: true }),
    unit("variables", { ...through("b"), postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "variables" }] } }),
    note("variables", "default", { from: "a" }),
    unit("limited", { ...through("b"), ...AS_DEPLOYER, path: "./near" }),
    unit("exec", { ...through("exec"), path: "./near" }),
    unit("absent", { ...through("absent"), path: "./near" }),
    unit("lifts", through("b")),
    release("remote", "default", FLEET, { ...through("b"), ...values }),
  ];
  for (const [name, value] of Object.entries({ b: config, exec: withExec })) {
    const body = secret(name, "default", { value: JSON.stringify(value) });
    await world.clusters.get("a").request("POST", "/api/v1/namespaces/default/secrets", body);
  }
  const pipeline = await world.pipeline({
    "fleet/all.yaml": yaml(cluster("a", { path: "./root" })),
    "root/all.yaml": yaml(...root),
    "flux/kustomization.yaml": yaml({ resources: [`${flux.url}//install?ref=main`] }),
    "near/all.yaml": yaml(note("both", "default")),
    "far/all.yaml": yaml(note("both", "default"), note("far", "default")),
    "variables/all.yaml": yaml(note("substituted", "default", { from: "${from}${unset}" })),
    "lifts/all.yaml": yaml(unit("child", {})),
    ...chart("remote", note("remote", "default", { from: "{{ .Values.from }}" })),
  });
  for (const name of ["near", "far", "variables", "remote"]) await pipeline.unitIs("a", name, { state: "Ready" });
  await pipeline.unitIs("a", "flux", {
    state: "Ready",
    warnings: [expect.stringContaining("is left out"), expect.stringContaining("honoured")],
  });
  await pipeline.unitIs("a", "limited", failed('User "system:serviceaccount:default:deployer" cannot'));
  await pipeline.unitIs("a", "exec", failed("Secret default/exec is refused"));
  await pipeline.unitIs("a", "absent", failed("Secret default/absent does not exist"));
  await pipeline.unitIs("a", "lifts", failed("cannot be sent through spec.kubeConfig"));
  for (const name of ["remote", "substituted"]) {
    expect((await world.configMap("b", name)).data).toEqual({ from: "a" });
    expect(await world.configMap("a", name)).toBeUndefined();
  }

  const staying = root.filter(({ metadata }) => !["remote", "absent", "limited"].includes(metadata.name));
  await pipeline.push({ "root/all.yaml": yaml(...staying), "far/all.yaml": yaml(note("far", "default")) });
  for (const name of ["both", "remote"]) await expect.poll(() => world.configMap("b", name)).toBeUndefined();
  await expect.poll(() => pipeline.unit("a", "absent")).toBeUndefined();
  expect(await world.configMap("a", "both")).toBeDefined();
});

it("takes flags from Flux's installation before the first tenant runs, and lets a Cluster override them", async (context) => {
  skipWithoutPublicData(context);
  const team = await world.repository({});
  const stray = within("apps", kustomization("stray", { sourceRef: FLEET }));
  await team.commit({ "staging/all.yaml": yaml(note("hello", "apps"), stray) }, { branch: "dev-team" });
  // The example's Kyverno comes from a public registry, with a keyless signature.
  const example = Object.entries(filesUnder(join(PUBLIC_DATA, "flux-multi-tenancy"))).filter(
    ([path]) => !path.startsWith("infrastructure/"),
  );
  const urlRewrites = [{ from: "https://github.com/fluxcd/flux2-multi-tenancy", to: team.url }];
  const fleet = (flags) => ({
    "fleet/all.yaml": yaml(
      cluster("a", { path: "./root", flags }),
      cluster("b", { path: "./clusters/staging" }),
      settings({ urlRewrites }),
    ),
  });
  const patch = "- {op: add, path: /spec/template/spec/containers/0/args/-, value: --concurrent=10}";
  const instance = { cluster: { multitenant: true }, kustomize: { patches: [{ patch }] } };
  const asFlux = { serviceAccountName: "kustomize-controller" };
  const chartRef = { kind: "OCIRepository", name: "instance" };
  const pipeline = await world.pipeline({
    ...Object.fromEntries(example),
    "infrastructure/kyverno/all.yaml": yaml(note("kyverno", "default")),
    "infrastructure/kyverno-policies/all.yaml": yaml(note("policies", "default")),
    ...fleet(undefined),
    "root/all.yaml": yaml(
      kustomization("early"),
      kustomization("based", asFlux),
      kustomization("first", asFlux),
      kustomization("flux", { ...asFlux, dependsOn: [{ name: "first" }], wait: true }),
    ),
    "based/kustomization.yaml": yaml({ resources: [`${team.url}//staging?ref=dev-team`] }),
    "early/all.yaml": yaml(note("early", "default")),
    "first/all.yaml": yaml(note("first", "default")),
    "flux/all.yaml": yaml(
      ociRepository("instance", "oci://127.0.0.1:1/charts/flux-instance"),
      helmRelease(
        "instance",
        { ...asFlux, chart: undefined, chartRef, values: { instance } },
        { namespace: "flux-system" },
      ),
    ),
  });

  await pipeline.unitIs("b", "dev-team", { state: "Ready" });
  await pipeline.unitIs("b", "stray", failed("noCrossNamespaceRefs forbids"));
  expect(await world.configMap("b", "hello", "apps")).toBeDefined();
  expect((await pipeline.unit("b", "flux-system")).warnings).toEqual([
    "Flux's flags that are honoured: --no-cross-namespace-refs, --no-remote-bases, --default-service-account",
  ]);

  await pipeline.unitIs("a", "flux", { state: "Ready" });
  await pipeline.unitIs("a", "based", failed("noRemoteBases forbids"));
  await pipeline.unitIs("a", "early", failed('User "system:serviceaccount:flux-system:default" cannot'));
  expect(await world.configMap("a", "early")).toBeUndefined();
  const warnings = [
    "Flux's own installation (the chart flux-instance) is left out: Fairlead takes its place",
    "Flux's flags that are honoured: --no-cross-namespace-refs, --default-service-account, --no-remote-bases",
    "Flux's flags that are ignored: --concurrent",
  ];
  expect((await pipeline.unit("a", "instance")).warnings).toEqual(warnings);
  const rendered = await fairlead(
    "render",
    pipeline.repository.workTree,
    "--path",
    "./root",
    "--offline",
    "-o",
    "json",
  );
  expect(JSON.parse(rendered.stdout).units.find(({ name }) => name === "instance")).toMatchObject({
    objects: [],
    warnings,
  });
  await pipeline.push(fleet({ defaultServiceAccount: "" }));
  await pipeline.unitIs("a", "early", { state: "Ready" });
});
