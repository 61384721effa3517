import { expect, it } from "vitest";
import { checkCheckout } from "../../../shared/preview/check/check-checkout.ts";
import { renderCheckout } from "../../../shared/preview/render/render-checkout.ts";
import { findFluxRoots } from "../../../shared/preview/render/roots.ts";
import { cluster, configMap, kustomization, yaml } from "../../support/manifests.ts";
import { snapshotOf } from "../../support/snapshot.ts";

const HOST = { report() {} };
const checkoutOf = (files) => ({ snapshot: snapshotOf(files), revision: "", isNamedBy: () => false });
const check = async (files) => (await checkCheckout(checkoutOf(files), HOST, {})).findings;

it.each([
  ["an empty folder", {}, "error"],
  ["manifests alone", { "apps/a.yaml": yaml(configMap("a")) }, "error"],
  ["a Cluster with no root", { "fleet/a.yaml": yaml(cluster("a", { path: undefined })) }, "error"],
  [
    "a fleet whose roots are in another repository",
    { "fleet/a.yaml": yaml(cluster("a", { path: "./a", source: { url: "https://git.example.com/a" } })) },
    "note",
  ],
])("says that it has built nothing of %s", async (_, files, severity) => {
  expect(await check(files)).toContainEqual(
    expect.objectContaining({ severity, message: expect.stringContaining("no root was found") }),
  );
});

it("takes no unit's folder for a root", () => {
  const unit = yaml(kustomization("old", { path: "./clusters/old", suspend: true }));
  const files = { "clusters/a/flux-system/gotk-sync.yaml": "", "clusters/a/old.yaml": unit, "clusters/old/x.yaml": "" };
  expect(findFluxRoots(snapshotOf(files))).toEqual(["clusters/a"]);
});

const CLUSTER =
  "apiVersion: fairlead.dev/v1\nkind: Cluster\nmetadata:\n  name: a\nspec:\n  connection: {kubeconfig: {}}\n";

it.each([
  ["after apiVersion", "fleet", CLUSTER.replace(": ", ":\u00a0"), 1, "no-break space"],
  ["everywhere", "ops", CLUSTER.replaceAll(" ", "\u00a0"), 1, "no-break space"],
  ["as an indent", "fleet", CLUSTER.replace("  name", "\u00a0\u00a0name"), 4, "no-break space"],
  ["of no width", "ops", `\u200b${CLUSTER}`, 1, "U+200B"],
  ["of another width", "fleet", CLUSTER.replace(": ", ":\u202f"), 1, "U+202F"],
  ["that is missing", "ops", CLUSTER.replace(": ", ":"), 1, ""],
])("names the only fleet file for a space %s", async (_, folder, text, line, words) => {
  const [file, files] = [`${folder}/a.yaml`, { [`${folder}/a.yaml`]: text }];
  const message = expect.stringContaining(words);
  expect(await check(files)).toContainEqual(expect.objectContaining({ severity: "error", file, line, message }));
  await expect(renderCheckout(checkoutOf(files), HOST, { cluster: "a" })).rejects.toThrow(`${file}:${line}: `);
});
