import { expect, it } from "vitest";
import { installTools } from "../../../infra/tools/install.ts";
import { describeEach } from "../../../shared/diagnostics/diagnostic.ts";
import { parseYaml } from "../../../shared/formats/yaml/read.ts";
import { renderTree } from "../../../shared/preview/render/render-tree.ts";
import { fleetOf, NO_FILES } from "../../../shared/preview/render/roots.ts";
import { Builds } from "../../../shared/render/kustomize/builds.ts";
import { writeFiles } from "../../../shared/render/kustomize/write-files.ts";
import { runTool, withPrivateFolder } from "../../../shared/system/tool.ts";
import { configMap, kustomization, yaml } from "../../support/manifests.ts";
import { renderApp } from "../../support/rendering.ts";
import { snapshotOf } from "../../support/snapshot.ts";
import { ageKey, encrypt, SECRET_FIELDS } from "../../support/sops.ts";

const { signal } = new AbortController();
const key = await ageKey();
const from = (...names) => names.map((name) => ({ kind: "ConfigMap", name }));
const secret = (name, fields) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: "flux-system" },
  ...fields,
});
const encrypted = (object) => encrypt(key, "a.yaml", yaml(object), SECRET_FIELDS);
const APP = { "app/a.yaml": yaml(configMap("a", { all: "${a} ${b} ${c} ${d}" })) };

it("ranks the cluster's variables, then substituteFrom in order, then substitute", async () => {
  const substituteFrom = [...from("first", "second"), { kind: "Secret", name: "absent", optional: true }];
  const data = { first: { b: "fir\nst", c: "first", d: "first" }, second: { c: "second", d: "second" } };
  const spec = { postBuild: { substituteFrom, substitute: { d: "inline" } } };
  const [object] = await renderApp(APP, spec, { data, vars: { a: "cluster", b: "cluster" } });
  expect(object.data.all).toBe("cluster first second inline");
});

it.each([
  [{}, "postBuild.substituteFrom: ConfigMap flux-system/vars does not exist"],
  [{ vars: { "my-var": "" } }, "ConfigMap flux-system/vars has the key my-var, which is not allowed"],
])("names the object at fault (%#)", async (data, want) => {
  await expect(renderApp(APP, { postBuild: { substituteFrom: from("vars") } }, { data })).rejects.toThrow(want);
});

it("builds with the beta versions' patches and with buildMetadata", async () => {
  const [object] = await renderApp(APP, {
    validation: "client",
    buildMetadata: ["originAnnotations"],
    patchesStrategicMerge: [configMap("a", { all: "merged" })],
    patchesJson6902: [
      { target: { kind: "ConfigMap", name: "a" }, patch: [{ op: "add", path: "/data/b", value: "added" }] },
    ],
  });
  expect(object.data).toEqual({ all: "merged", b: "added" });
  expect(object.metadata.annotations).toEqual({ "config.kubernetes.io/origin": "path: a.yaml\n" });
});

it("shows encrypted Secrets as flux build does, with no key", async () => {
  const spec = { decryption: { provider: "sops", secretRef: { name: "keys" } } };
  const files = {
    "app/kustomization.yaml": yaml({
      resources: ["a.yaml", "b.yaml", "c.yaml"],
      secretGenerator: [{ name: "d", files: ["d.env"], literals: ["plain=text"] }],
    }),
    "app/a.yaml": await encrypted(secret("a", { stringData: { a: "b" } })),
    "app/b.yaml": await encrypted(secret("b", { data: { a: "Yg==" } })),
    "app/c.yaml": await encrypted(
      secret("c", { type: "kubernetes.io/dockerconfigjson", data: { ".dockerconfigjson": "e30=" } }),
    ),
    "app/d.env": await encrypt(key, "d.env", "A=b\n"),
    unit: yaml(kustomization("app", spec)),
  };
  const { stdout } = await withPrivateFolder(async (directory) => {
    await writeFiles(directory, Object.entries(files));
    const args = "build kustomization app --dry-run --kustomization-file unit --path ./app".split(" ");
    return runTool({ binDirectory: await installTools("test"), tool: "flux", args, directory, signal });
  });
  const want = parseYaml(stdout, { file: "flux" }).map(({ value }) => value);
  const objects = await renderApp(files, spec, { warn() {} });
  expect(objects).toHaveLength(4);
  expect(objects).toEqual(expect.arrayContaining(want));
  expect(want).toHaveLength(4);
});

it("takes variables from anywhere in the rendered tree, and warns of those that it lacks", async () => {
  const substituteFrom = [...from("late", "absent"), { kind: "Secret", name: "locked" }];
  const snapshot = snapshotOf({
    ...APP,
    "root/all.yaml": yaml(kustomization("app", { postBuild: { substituteFrom } }), kustomization("parent")),
    "parent/a.yaml": yaml(kustomization("settings", { decryption: { provider: "sops" } })),
    "settings/a.yaml": yaml(configMap("late", { a: "found" }, { namespace: "flux-system" })),
    "settings/b.yaml": await encrypted(secret("locked", { stringData: { b: "hidden", c: "hidden" } })),
  });
  const builds = new Builds(await installTools("engine"));
  const checkout = { snapshot, isNamedBy: () => true };
  const units = await renderTree(
    { builds, checkout, signal },
    fleetOf(NO_FILES, { vars: { c: "given" } }).clusterAt("root").assigned,
  );
  const app = units.find(({ name }) => name === "app");
  expect({ ...app, warnings: describeEach(app.warnings) }).toMatchObject({
    errors: [],
    objects: [{ data: { all: "found ${b} given ${d}" } }],
    warnings: [
      "rendered without ConfigMap flux-system/absent, which no unit renders",
      "rendered without Secret flux-system/locked, which is encrypted",
      "these variables are left as they are; --var sets them: b, d",
    ],
  });
});
