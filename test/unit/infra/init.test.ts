import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { findClusters } from "../../../infra/cli/init.ts";
import { fairleadHere } from "../../support/command-here.ts";
import { folderOf } from "../../support/folder.ts";

const sync = (path) =>
  `apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux-system}\nspec: {path: ${path}}`;
const cluster = (name, path) =>
  `apiVersion: fairlead.dev/v1\nkind: Cluster\nmetadata: {name: ${name}}\nspec: {connection: {kubeconfig: {}}, path: ${path}}`;
const unit = (path) => sync(`${path}, suspend: true`).replace("flux-system", "apps");
const TWO = { "clusters/a/apps.yaml": "", "clusters/b/apps.yaml": "" };

it.each([
  ["the root that Flux syncs", { "k8s/Prod_1/sync.yaml": sync("./k8s/Prod_1/"), ...TWO }, { "prod-1": "k8s/Prod_1" }],
  ["an empty gotk-sync.yaml", { "envs/dev/flux-system/gotk-sync.yaml": "" }, { dev: "envs/dev" }],
  ["a FluxInstance", { "a/flux.yaml": "kind: FluxInstance\nspec: {sync: {path: a}}" }, { a: "a" }],
  ["the top of the repository", { "flux-system/gotk-sync.yaml": sync("./") }, { default: "." }],
  ["the folders of clusters", { ...TWO, "clusters/loose.yaml": "" }, { a: "clusters/a", b: "clusters/b" }],
  [
    "folders of one name",
    { "clusters/eu/prod/flux-system/gotk-sync.yaml": "", "clusters/us/prod/flux-system/gotk-sync.yaml": "" },
    { "eu-prod": "clusters/eu/prod", "us-prod": "clusters/us/prod" },
  ],
  ["no cluster in what a unit deploys", { ...TWO, "clusters/a/b.yaml": unit("./clusters/b") }, { a: "clusters/a" }],
  [
    "no cluster in what a unit further down deploys",
    { "clusters/a/x.yaml": unit("apps"), "apps/y.yaml": unit("clusters/b/old/"), "clusters/b/old/z.yaml": "" },
    { a: "clusters/a" },
  ],
  [
    "no cluster in a base",
    { "clusters/a/kustomization.yaml": "resources: [../base]", "clusters/base/x.yaml": "" },
    { a: "clusters/a" },
  ],
  [
    "a cluster that only lends a folder, or is named from outside",
    {
      ...TWO,
      "clusters/a/b.yaml": unit("clusters/b/shared"),
      "clusters/b/shared/x.yaml": "",
      "a.yaml": unit("clusters/a"),
    },
    { a: "clusters/a", b: "clusters/b" },
  ],
  ["no root that is not there", { "a.yaml": sync("../elsewhere"), "b.yaml": "name: flux-system\n: {{" }, {}],
])("finds %s", (_, files, expected) => {
  expect(Object.fromEntries(findClusters(Object.entries(files)).map(Object.values))).toEqual(expected);
});

it("writes only the Clusters that are missing, however often it runs", async () => {
  const folder = await folderOf({ ...TWO, "fleet/mine.yaml": cluster("mine", "clusters/a/") });
  const written = async (...flags) =>
    JSON.parse((await fairleadHere({}, "init", folder, "-o", "json", ...flags)).stdout).written;
  expect(await written("--observe")).toEqual([{ name: "b", path: "./clusters/b", file: join(folder, "fleet/b.yaml") }]);
  expect(await written()).toEqual([]);
  expect(await readdir(join(folder, "fleet"))).toEqual(["b.yaml", "mine.yaml"]);
  expect(await readFile(join(folder, "fleet/b.yaml"), "utf8")).toMatch(/path: "\.\/clusters\/b"\n {2}mode: Observe/);
});

it.each([
  ["a name that is taken", cluster("b", "./other"), [], "the name b is taken"],
  ["a fleet file that cannot be read", "a: [", [], "fleet/mine.yaml"],
  ["a fleet path outside the checkout", "", ["--fleet-path", "../fleet"], "expected a folder in the checkout"],
])("writes nothing for %s", async (_, text, flags, message) => {
  const folder = await folderOf({ ...TWO, "fleet/mine.yaml": text });
  expect(await fairleadHere({}, "init", folder, ...flags)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(await readdir(join(folder, "fleet"))).toEqual(["mine.yaml"]);
});
