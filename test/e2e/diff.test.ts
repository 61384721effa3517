import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { chartFiles, under } from "../support/charts.ts";
import { cluster, configMap, placement, yaml } from "../support/manifests.ts";
import { helmRelease } from "../support/releases.ts";
import { fairlead, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });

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
  const [json, markdown, rendered, unknown] = await Promise.all([
    fairlead("diff", repository.workTree, "-o", "json", "--exit-code"),
    fairlead("diff", repository.workTree, "-o", "markdown"),
    fairlead("render", repository.workTree, "--cluster", "c49"),
    fairlead("diff", repository.workTree, "--base", "absent"),
  ]);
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
  const live = (...flags) => pipeline.cli("diff", repository.workTree, "--live", ...flags);
  expect(await live("--exit-code")).toMatchObject({
    code: 0,
    stdout: "Against the live clusters, no changes on 1 cluster.\n",
  });

  const writes = await world.writes("a");
  await edit(repository, { "root/rest.yaml": yaml(secret("second-password"), configMap("new")), ...release("v2") });
  for (const { code, stdout } of await Promise.all([
    live("-o", "json"),
    fairlead("diff", repository.workTree, "-o", "json"),
  ])) {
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
  expect(await world.writes("a")).toHaveLength(writes.length);

  await edit(repository, { "root/rest.yaml": "kind: [", "fleet/all.yaml": yaml(member("a", "prod")) });
  const broken = await fairlead("diff", repository.workTree);
  expect(broken).toMatchObject({ code: 1, stdout: expect.stringContaining("error: ") });
  expect(broken.stdout.match(/^ {2}delete .*/gm)).toEqual([
    "  delete Placement extra",
    "  delete ConfigMap default/placed",
  ]);
});
