import { expect, it } from "vitest";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";
import { folderOf } from "../support/folder.ts";
import { cluster, configMap, gitRepository, kustomization, placement, yaml } from "../support/manifests.ts";
import { fairlead } from "../support/world.ts";

const URL = "https://git.invalid/a";
const fluxObject = (group, kind, spec) => ({
  apiVersion: `${group}.fluxcd.io/v1`,
  kind,
  metadata: { name: "a", namespace: "flux-system" },
  spec,
});

/** Each finding, with the text of the line that it points at. */
async function check(files, ...flags) {
  const { code, stdout } = await fairlead("check", await folderOf(files), ...flags, "-o", "json");
  const findings = JSON.parse(stdout).findings.map(({ severity, file, line, message }) =>
    [severity, file, file && files[file].split("\n")[line - 1].trim().replaceAll('"', ""), message].join(" | "),
  );
  return { code, findings };
}

const holding = (...texts) => texts.map((text) => expect.stringContaining(text));

it("passes the example fleet", async () => {
  expect(await fairlead("check", `${PROJECT_ROOT}/examples/fleet`)).toMatchObject({
    code: 0,
    stdout: "Checked 3 roots: 0 errors, 0 warnings, 0 notes.\n",
  });
});

it("points at the line of each fault in the fleet path and under its roots", async () => {
  const files = {
    "addon/map.yaml": yaml(configMap("addon", { a: "${region}", b: "${zone}" })),
    "apps/base.yaml": yaml(kustomization("patched")),
    "apps/kustomization.yaml": "namePrefix: x-\nresources: [base.yaml]\npatches: [{path: patch.yaml}]\n",
    "apps/patch.yaml": yaml({ ...kustomization("patched"), spec: { wiat: true } }),
    "broken/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: a\n",
    "config/all.yaml": yaml(
      cluster("one", { path: "./root", vars: { region: "eu" } }),
      cluster("two", { vars: { region: "us", zone: "a" } }),
      placement("addon"),
      placement("nowhere"),
      placement("unused", { clusterSelector: { matchLabels: { env: "none" } } }),
      placement("wrong", { prunee: true }),
      { ...cluster("two"), kind: "Clustr" },
      {
        apiVersion: "fairlead.dev/v1",
        kind: "Rollout",
        metadata: { name: "all" },
        spec: { waves: [{ clusterSelector: { matchLabels: { env: "canry" } } }, { clusterSelector: {} }] },
      },
    ),
    "missing/kustomization.yaml": "namespace: a\nresources:\n  - gone.yaml\n",
    "old/a.yaml": yaml(gitRepository("old", URL, { interval: "often" })),
    "root/flux.yaml": yaml(
      fluxObject("image.toolkit", "ImagePolicy", {}),
      fluxObject("infra.contrib", "Terraform", { sourceRef: { kind: "GitRepository", name: "other" } }),
      fluxObject("helm.toolkit", "HelmRelese", {}),
      { ...kustomization("group"), apiVersion: "kustomize.toolkit.flux.io/v1" },
      gitRepository("other", URL, { interval: "1d", gitImplementation: "libgit2" }),
      gitRepository("refused", URL, { proxySecretRef: { name: "a" }, suspnd: true }),
    ),
    "root/units.yaml": yaml(
      kustomization("apps", { dependsOn: [{ name: "brokn" }] }),
      kustomization("broken"),
      kustomization("missing", { dependsOn: [{ name: "missing" }] }),
      kustomization("remote", { sourceRef: { kind: "GitRepository", name: "other" } }),
    ),
  };
  expect(await check(files)).toEqual({
    code: 1,
    findings: holding(
      "error | addon/map.yaml | b: ${zone} | ConfigMap default/addon: the variable zone",
      "error | apps/patch.yaml | wiat: true | spec.wiat is not a known field (did you mean wait?)",
      "error | broken/a.yaml | name: a | a tab is used",
      'error | config/all.yaml | path: ./nowhere | path "./nowhere" does not exist',
      "warning | config/all.yaml | clusterSelector: | spec.clusterSelector matches no Cluster",
      "error | config/all.yaml | prunee: true | spec.prunee is not a known field (did you mean prune?)",
      "(did you mean Cluster?)",
      "warning | config/all.yaml | - clusterSelector: | spec.waves[0].clusterSelector matches no Cluster",
      'error | missing/kustomization.yaml | - gone.yaml | resources[0]: "gone.yaml" is missing',
      "warning | old/a.yaml | interval: often |",
      "warning | root/flux.yaml | apiVersion: image.toolkit.fluxcd.io/v1 | it is left out",
      "warning | root/flux.yaml | apiVersion: infra.contrib.fluxcd.io/v1 | it needs Flux in the cluster",
      'error | root/flux.yaml | kind: HelmRelese | kind is "HelmRelese": not a kind of Flux (did you mean HelmRelease?)',
      "(did you mean kustomize.toolkit.fluxcd.io?)",
      "warning | root/flux.yaml | interval: 1d |",
      "warning | root/flux.yaml | gitImplementation: libgit2 | spec.gitImplementation has no effect",
      "error | root/flux.yaml | proxySecretRef: | spec.proxySecretRef is not supported",
      "error | root/flux.yaml | suspnd: true |",
      "which no unit renders (did you mean broken?)",
      "error | root/units.yaml | dependsOn: | spec.dependsOn forms a cycle",
      "note | root/units.yaml | sourceRef: | its source GitRepository flux-system/other",
    ),
  });
});

it("checks each file on its own where there is no root, and allows for patches, variables and templates", async () => {
  const files = {
    "a/UNIT.YAML": yaml(kustomization("a")),
    "a/kustomization.yaml": "patches: [{path: patch.yaml}]\n",
    "a/patch.yaml": yaml({ ...kustomization("a"), spec: { interval: "${interval}" } }),
    "a/unit.yaml": yaml({ apiVersion: "v1", kind: "List", items: [configMap("a"), kustomization("a", { paht: "." })] }),
    "chart/Chart.yaml": "apiVersion: v2\nname: chart\n",
    "chart/templates/a.yaml": "apiVersion: v1\nkind: {{ .Values.kind }}\n",
  };
  const { code, findings } = await check(files);
  expect(code).toBe(1);
  expect(findings.sort()).toEqual(
    holding("error | a/unit.yaml | paht: . |", "no root was found", "warning | a/UNIT.YAML"),
  );
});

it("finds a bootstrapped root, lists the flags of Flux's controllers, and fails on warnings only if strict", async () => {
  const container = { name: "manager", args: ["--concurrent=20", "--no-remote-bases"] };
  const controller = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: {
      name: "kustomize-controller",
      namespace: "flux-system",
      labels: { "app.kubernetes.io/part-of": "flux" },
    },
    spec: { template: { spec: { containers: [container] } } },
  };
  const files = {
    "live/flux-system/gotk-components.yaml": yaml(controller),
    "live/flux-system/gotk-sync.yaml": yaml(kustomization("flux-system", { path: "./live" })),
  };
  const { code, findings } = await check(files);
  expect(code).toBe(0);
  expect(findings.join("\n")).toMatch(/ignored: --concurrent/);
  expect((await check(files, "--strict")).code).toBe(1);
});

it("finds the root of a FluxInstance, and does not call missing what a remote may declare", async () => {
  const sourceRef = (name) => ({ sourceRef: { kind: "GitRepository", name } });
  const instance = {
    ...fluxObject("", "FluxInstance", { sync: { path: "./live" } }),
    apiVersion: "fluxcd.controlplane.io/v1",
  };
  const files = {
    "instance.yaml": yaml(instance),
    "live/all.yaml": yaml(
      gitRepository("far", URL),
      kustomization("far", sourceRef("far")),
      kustomization("b", sourceRef("b")),
    ),
  };
  expect(await check(files)).toEqual({
    code: 0,
    findings: holding(
      "note | live/all.yaml",
      "warning | live/all.yaml | sourceRef: | its source GitRepository flux-system/b does not",
    ),
  });
});
