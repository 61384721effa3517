import { expect, it } from "vitest";
import { formatMarkdown } from "../../../infra/cli/diff-markdown.ts";
import { formatText, jsonOf } from "../../../infra/cli/diff-text.ts";
import { installTools } from "../../../infra/tools/install.ts";
import { checkCheckout } from "../../../shared/preview/check/check-checkout.ts";
import { diffFleet, revisionBaseline } from "../../../shared/preview/diff/diff-fleet.ts";
import { Builds } from "../../../shared/render/kustomize/builds.ts";
import { cluster, configMap, deployment, kustomization, yaml } from "../../support/manifests.ts";
import { snapshotOf } from "../../support/snapshot.ts";

const binDirectory = await installTools("engine");
const host = { binDirectory, builds: new Builds(binDirectory), report() {} };
const OPTIONS = { charts: false, offline: true };
const BASE = {
  "fleet/all.yaml": yaml(cluster("a", { path: "./root" }), cluster("b", { path: "./web" }), cluster("c")),
  "root/all.yaml": yaml(
    kustomization("web"),
    kustomization("broken"),
    kustomization("maps"),
    deployment("old", "a", { pased: true }),
  ),
  "broken/all.yaml": "kind: [",
  "maps/kustomization.yaml": "resources: [all.yaml]\n",
  "maps/all.yaml": yaml(configMap("a")),
  "web/all.yaml": yaml(deployment("web")),
};
const WEB = yaml(deployment("web", "web:2", { replcas: 3, selector: { matchLabels: { tier: "web" } } }));
const checkoutOf = (files) => ({
  snapshot: snapshotOf({ ...BASE, ...files }),
  revision: "sha1:0",
  isNamedBy: () => false,
});

function diff(files) {
  const [base, head] = [{}, files].map(checkoutOf);
  return diffFleet(
    head,
    revisionBaseline(head.snapshot, { commit: "0", snapshot: base.snapshot, warnings: [] }),
    host,
    OPTIONS,
  );
}

it("points at the line of a misspelt field and of a wrong type, and allows for a patch", async () => {
  const patch = yaml({ ...deployment("web"), spec: { $patch: "replace", replicas: "{{ count }}" } });
  const files = {
    "web/all.yaml": WEB,
    "maps/all.yaml": yaml(configMap("a", { port: 80 })),
    "unused/patch.yaml": patch,
    "unused/web.yaml": yaml(deployment("unused", "a", { replcas: 4 })),
  };
  const { findings } = await checkCheckout(checkoutOf(files), host, OPTIONS);
  const found = findings.filter(({ file }) => file in files);
  expect(found.map(({ severity, file, line }) => [severity, files[file].split("\n")[line - 1].trim()])).toEqual([
    ["error", "port: 80"],
    ["warning", expect.stringContaining("replicas:")],
    ["warning", "replcas: 4"],
    ["error", "replcas: 3"],
  ]);
});

it("leads with the risks in each format, and leaves out what the base has too", async () => {
  const report = await diff({ "web/all.yaml": WEB });
  const text = formatText(report);
  expect(text).toMatch(/^\S*== Risks\S*\n {2}refused: Deployment default\/web, on a, b: spec.selector cannot change/);
  expect(text).toMatch(/field: .*did you mean replicas.*\n {2}image: .* web:1 → web:2\n/);
  expect(text).toMatch(/Left out: 1 unit that/);
  expect(text).not.toMatch(/warning|broken|pased/);
  expect(formatMarkdown(report)).toMatch(/^## Fairlead diff\n\n.*\n\n\*\*Risks\*\*\n\n- <code>refused: /);
  expect(jsonOf(report)).toMatchObject({
    risks: expect.arrayContaining([
      expect.objectContaining({
        type: "image",
        name: "web",
        unit: expect.objectContaining({ name: "web" }),
        clusters: ["a"],
      }),
    ]),
    warnings: [],
    inherited: [expect.stringContaining("Kustomization flux-system/broken: not compared")],
  });
});

it.each([
  [{ "maps/all.yaml": "" }, ["held"]],
  [{ "maps/kustomization.yaml": "resources: []\n" }, []],
])("foretells the hold of an emptied Kustomization (%#)", async (files, want) => {
  expect(jsonOf(await diff(files)).risks.map(({ type }) => type)).toEqual(want);
});
