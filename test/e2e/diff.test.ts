import { hash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { startChartRepository } from "../servers/chart-repository.ts";
import { chartFiles, under } from "../support/charts.ts";
import { fairleadHere } from "../support/command-here.ts";
import {
  cluster,
  configMap,
  deployment,
  gitRepository,
  kustomization,
  namespace,
  placement,
  yaml,
} from "../support/manifests.ts";
import { helmRelease, helmRepository, inGit, inRepository } from "../support/releases.ts";
import { clusterResourceSet, payloadMap } from "../support/set-manifests.ts";
import { asStage } from "../support/stage.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });

const fairlead = (...args) => fairleadHere({}, ...args);

const TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {image: "{{ .Values.env }}/web:{{ .Values.tag }}", token: {{ randAlphaNum 24 | quote }}}`;
const CHART = under("app", chartFiles("app", {}, { "templates/map.yaml": TEMPLATE }));
const release = (tag) => ({ "root/web.yaml": yaml(helmRelease("web", { values: { tag, env: `\${env}` } })) });
const secret = (password) => ({ ...configMap("db"), kind: "Secret", data: undefined, stringData: { password } });
const member = (name, env) => cluster(name, { path: "./root", vars: { env } }, { env });
const edit = ({ workTree }, files) =>
  Promise.all(Object.entries(files).map(([path, text]) => writeFile(join(workTree, path), text)));
const changesOf = ({ units }) => units.flatMap(({ changes }) => changes);
const actionsOf = (group) => changesOf(group).map(({ action, kind, name }) => `${action} ${kind} ${name}`);

it("shows a one-line values change for 50 clusters in two environments as two groups", async () => {
  const members = Array.from({ length: 50 }, (_, index) => member(`c${index}`, index < 40 ? "prod" : "staging"));
  const repository = await world.repository({ "fleet/all.yaml": yaml(...members), ...CHART, ...release("v1") });
  await edit(repository, release("v2"));
  const json = await fairlead("diff", repository.workTree, "-o", "json", "--exit-code");
  const markdown = await fairlead("diff", repository.workTree, "-o", "markdown");
  const rendered = await fairlead("render", repository.workTree, "--cluster", "c49");
  const unknown = await fairlead("diff", repository.workTree, "--base", "absent");
  expect(json).toMatchObject({ code: 2 });
  const { groups } = JSON.parse(json.stdout);
  expect(groups).toMatchObject([
    { clusters: { length: 40 }, labels: { env: "prod" } },
    { clusters: { length: 10 }, labels: { env: "staging" } },
  ]);
  expect(changesOf(groups[0]).map(({ diff }) => diff)).toEqual([
    "  data:\n-   image: prod/web:v1\n+   image: prod/web:v2",
    "  spec:\n    values:\n-     tag: v1\n+     tag: v2",
  ]);
  expect(markdown).toMatchObject({ code: 0, stdout: expect.stringContaining("```diff\n@@ update ConfigMap web @@") });
  expect(rendered.stdout).toContain("image: staging/web:v2");
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("no such commit") });

  await repository.commit({ "later.txt": "" }, { branch: "ahead" });
  await repository.git("switch", "main");
  expect((await fairlead("diff", repository.workTree, "--base", "ahead", "--no-charts")).stdout).toContain(
    "warning: ahead has commits that HEAD lacks",
  );
});

it("shows a new version of a remote chart, a moved object and a deleted unit, for a root or offline", async () => {
  const charts = await startChartRepository();
  onTestFinished(() => charts.stop());
  const labels = { "app.kubernetes.io/version": "{{ .Chart.Version }}" };
  const web = deployment("web");
  web.spec.template.metadata.annotations = { "checksum/config": "{{ sha256sum .Chart.Version }}" };
  const templates = yaml(configMap("one", {}, { labels }), configMap("two", {}, { labels }), web);
  for (const version of ["1.0.0", "2.0.0"])
    charts.publish(chartFiles("app", { version }, { "templates/all.yaml": templates }));
  const root = (version, ...more) => ({
    "root/all.yaml": yaml(
      helmRepository("charts", charts.url),
      helmRelease("web", { chart: inRepository("app", "charts", { version }) }),
      ...more,
    ),
  });
  const repository = await world.repository({
    ...root("1.x", kustomization("old")),
    "old/all.yaml": yaml(configMap("moved"), configMap("gone")),
  });
  await edit(
    repository,
    root("2.x", configMap("moved"), helmRelease("new", { chart: inRepository("app", "charts"), suspend: true })),
  );
  const diff = (...flags) => fairlead("diff", repository.workTree, "--path", "root", ...flags);
  const offline = await diff("--offline", "--exit-code");
  expect(offline.code).toBe(2);
  expect(offline.stdout.match(/^HelmRelease .*\n {2}warning: not compared: .* --offline rules out$/gm)).toHaveLength(2);
  expect(charts.requests).toEqual([]);

  const { code, stdout } = await diff();
  expect(code).toBe(0);
  expect(stdout).toContain(`HelmRelease default/web (chart app 1.0.0 → app 2.0.0)
  update ConfigMap default/one
  update ConfigMap default/two
      metadata:
        labels:
    -     app.kubernetes.io/version: "1.0.0"
    +     app.kubernetes.io/version: "2.0.0"
`);
  expect(stdout).toMatch(/- +checksum\/config: "\(checksum\)"\n +\+ +checksum\/config: "\(new checksum\)"/);
  expect(stdout.match(/(?<=^ {2})(delete|move) .*/gm)).toEqual([
    "delete Kustomization flux-system/old",
    "move ConfigMap default/moved, from Kustomization flux-system/old",
    "delete ConfigMap default/gone",
  ]);
});

it("hides what charts make of a secret in every format, also where a stand-in does not render", async () => {
  const made = ["upper", "sha256sum", "trunc 5", "urlquery"].map((form) => `{{ .Values.password | ${form} }}`);
  const template = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  tag: {{ .Values.tag }}
  pin: "{{ .Values.pin }}"
  random: {{ .Values.tag }}-{{ randAlphaNum 24 }}
  config: |
${made.map((value) => `    {{ .Values.tag }} = ${value}`).join("\n")}
{{ if and (eq .Release.Name "failing") (eq .Values.tag "v2") }}{{ fail (print "too weak: " (b64enc .Values.password)) }}{{ end }}`;
  const schema = JSON.stringify({ properties: { password: { pattern: "&" } } });
  const valuesFrom = [{ kind: "Secret", name: "db" }];
  const root = (tag, password) => ({
    "root/all.yaml": yaml(
      { ...secret(), stringData: { "values.yaml": `password: ${password}\npin: 55667788991` } },
      ...["web", "failing"].map((name) => helmRelease(name, { values: { tag }, valuesFrom })),
      helmRelease("strict", { chart: inGit("strict"), values: { tag }, valuesFrom }),
    ),
  });
  const passwords = ["xyzzy&plugh", "frobozz&plugh"];
  const repository = await world.repository({
    ...under("app", chartFiles("app", {}, { "templates/map.yaml": template })),
    ...under("strict", chartFiles("strict", {}, { "templates/map.yaml": template, "values.schema.json": schema })),
    ...root("v1", passwords[0]),
  });
  await edit(repository, root("v2", passwords[1]));
  const forms = passwords.flatMap((text) => [
    text.slice(0, 5),
    btoa(text).slice(0, 8),
    hash("sha256", text).slice(0, 8),
  ]);
  for (const format of ["text", "json", "markdown"]) {
    const { stdout, stderr } = await fairlead("diff", repository.workTree, "--path", "root", "-o", format);
    expect(stdout + stderr).not.toMatch(new RegExp([...forms, "plugh", "566778"].join("|"), "i"));
    expect(stdout).toMatch(/too weak: (\*|&#42;){3}/);
    if (format !== "json") continue;
    const lines = (line) => Array(made.length).fill(line);
    const rest = ['-   random: "v1-(generated)"', '+   random: "v2-(generated)"', "-   tag: v1", "+   tag: v2"];
    const diff = (old, fresh) => ["  data:", "    config: |", ...lines(old), ...lines(fresh), ...rest].join("\n");
    expect(changesOf(JSON.parse(stdout).groups[0]).filter(({ kind }) => kind === "ConfigMap")).toMatchObject([
      { name: "strict", diff: diff("-     ***", "+     ***") },
      { name: "web", diff: diff("-     v1 = ***", "+     v2 = ***") },
    ]);
  }
});

it("finds the same changes against the base and the live cluster, shows no secret, and writes nothing", async () => {
  const kept = configMap("kept", {}, { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } });
  const repository = await world.repository({
    "fleet/all.yaml": yaml(member("a", "prod"), placement("extra")),
    "extra/all.yaml": yaml(configMap("placed")),
    "root/rest.yaml": yaml(secret("first-password"), configMap("gone"), kept),
    ...CHART,
    ...release("v1"),
  });
  const pipeline = await world.pipeline({}, { repository });
  await pipeline.ready(repository.first);
  const live = (...flags) => fairlead("diff", repository.workTree, "--live", "--data", pipeline.data, ...flags);
  expect(await live("--exit-code")).toMatchObject({
    code: 0,
    stdout: "Against the live clusters, no changes on 1 cluster.\n",
  });

  const writes = await world.writes("a");
  await edit(repository, { "root/rest.yaml": yaml(secret("second-password"), configMap("new")), ...release("v2") });
  for (const { code, stdout } of [
    await live("-o", "json"),
    await fairlead("diff", repository.workTree, "-o", "json"),
  ]) {
    const [group] = JSON.parse(stdout).groups;
    expect(code).toBe(0);
    expect(actionsOf(group).sort()).toEqual([
      "create ConfigMap new",
      "delete ConfigMap gone",
      "orphan ConfigMap kept",
      "update ConfigMap web",
      "update HelmRelease web",
      "update Secret db",
    ]);
    expect(stdout).toContain("*** (changed)");
    expect(stdout).not.toMatch(new RegExp(`token|-password|${btoa("first-pas")}|${btoa("second-pa")}`));
  }
  await edit(repository, { "root/rest.yaml": yaml({ ...secret("first-password"), type: "example.com/other" }) });
  for (const { stdout } of [await live("-o", "json"), await fairlead("diff", repository.workTree, "-o", "json")])
    expect(JSON.parse(stdout).risks).toMatchObject([{ type: "refused", name: "db", clusters: ["a"] }]);
  expect(await world.writes("a")).toHaveLength(writes.length);

  await edit(repository, { "root/rest.yaml": "kind: [", "fleet/all.yaml": yaml(member("a", "prod")) });
  const broken = await fairlead("diff", repository.workTree);
  expect(broken).toMatchObject({ code: 1, stdout: expect.stringContaining("error: ") });
  expect(broken.stdout.match(/^ {2}delete .*/gm)).toEqual([
    "  delete Placement extra",
    "  delete ConfigMap default/placed",
  ]);
});

it("shows drift and a set's change against a stage, and no secret, rotated or transformed", async () => {
  const setSecret = async (PASSWORD) => {
    const file = join(world.directory, "vars.yaml");
    const vars = { ...secret(), metadata: { name: "vars", namespace: "flux-system" }, stringData: { PASSWORD } };
    await writeFile(file, yaml(namespace("flux-system"), vars));
    await world.kubectl("a", "apply", "--server-side", "-f", file);
  };
  const template = `apiVersion: v1
kind: ConfigMap
metadata: {name: charted}
data:
  tag: {{ .Values.tag }}
  {{ .Values.key }}: {{ printf "me:%s" .Values.password | b64enc }}`;
  const set = payloadMap("payload", configMap("of-set"));
  const files = (tag, data, ...more) => ({
    "fleet/all.yaml": yaml(
      cluster("a", {}, { addons: "yes" }),
      cluster("elsewhere", { path: "./absent" }),
      placement("units", { clusterSelector: { matchLabels: { addons: "yes" } }, interval: "720h" }),
      clusterResourceSet("set", [set], { strategy: "Reconcile" }),
      payloadMap("payload", configMap("of-set", { tag })),
    ),
    "units/all.yaml": yaml(
      configMap("drifts", { tag: "in-git" }),
      kustomization("vars", { postBuild: { substituteFrom: [{ kind: "Secret", name: "vars" }] } }),
      helmRelease(
        "charted",
        {
          values: { tag, key: `auth-${tag}` },
          valuesFrom: [{ kind: "Secret", name: "vars", valuesKey: "PASSWORD", targetPath: "password" }],
        },
        { namespace: "flux-system" },
      ),
    ),
    "vars/all.yaml": yaml(
      configMap("substituted", { tag, ...data }),
      configMap("relay", { RELAYED: `\${PASSWORD}`, tag }, { namespace: "flux-system" }),
      kustomization("relayed", { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "relay" }] } }),
      ...more,
    ),
    "relayed/all.yaml": yaml(configMap("relayed", { tag: `\${tag}`, url: `db://\${RELAYED^^}` })),
  });
  await setSecret("first.hunter");
  const pipeline = await world.pipeline({
    ...under("app", chartFiles("app", {}, { "templates/map.yaml": template })),
    ...files("v1", { removed: `\${PASSWORD}` }),
  });
  const { repository } = pipeline;
  await pipeline.ready(repository.first);
  const access = ["--cluster", "a", "--kubeconfig", world.clusters.adminKubeconfig, "--context", "a"];
  const live = () =>
    fairleadHere({ env: asStage(pipeline.up) }, "diff", repository.workTree, "--live", "--stage", "local", ...access);
  await world.kubectl("a", "patch", "configmap", "drifts", "-p", '{"data":{"tag":"by-hand"}}');
  expect((await live()).stdout).toMatch(
    /- {3}tag: by-hand\n +\+ {3}tag: in-git\n\n.* 1 of 1 cluster .*: 1 to update\.\n$/,
  );

  const sealed = helmRelease("sealed", {
    values: { key: "k", password: `\${PASSWORD}` },
    targetNamespace: "kube-public",
  });
  await pipeline.ready(await pipeline.push({ "vars/sealed.yaml": yaml(sealed) }));
  const uncompared = await live();
  expect(uncompared.stdout).toMatch(/HelmRelease \S*sealed holds secret text, and is not compared/);
  expect(uncompared.stdout).not.toMatch(/delete/);

  expect(await fairlead("suspend", "a", "--reason", "rotating", "--data", pipeline.data)).toMatchObject({ code: 0 });
  await expect.poll(() => pipeline.cluster("a")).toMatchObject({ state: "Suspended" });
  await setSecret("second.hunter");
  const source = gitRepository("private", `${world.git.url}/\${PASSWORD}.git`);
  const fetching = kustomization("fetching", { sourceRef: { kind: "GitRepository", name: "private" } });
  await edit(repository, files("v2", { added: `\${PASSWORD/./-}` }, source, fetching));
  const { stdout, stderr } = await live();
  expect(stderr).toMatch(/Fetching .*\*\*\*/);
  expect(stdout + stderr).not.toMatch(new RegExp(`hunter|${btoa("me:fir")}|${btoa("me:sec")}`, "i"));
  for (const lines of [
    ["substituted", "+   added: ***", '-   removed: "(hidden)"', "-   tag: v1", "+   tag: v2"],
    ["charted", '-   auth-v1: "(hidden)"', "+   auth-v2: ***", "-   tag: v1", "+   tag: v2"],
    ["relayed", "-   tag: v1", "+   tag: v2", '-   url: "(hidden)"', "+   url: db://***"],
    ["of-set", "-   tag: v1", "+   tag: v2"],
  ])
    expect(stdout).toContain(lines.toSpliced(1, 0, "  data:").join("\n    "));
});
