import { describe, expect, it } from "vitest";
import { DEFAULT_FLAGS, flagsFor } from "../../../shared/api/flags.ts";
import { followsVersion, versionSuffixOf } from "../../../shared/kinds/helm-release/chart.ts";
import { underFlags } from "../../../shared/kinds/helm-release/release.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import {
  flagsOfObjects,
  flagsOfValues,
  flagWarningsOf,
  foundFlagsOf,
} from "../../../shared/render/flux/controller-flags.ts";
import { fluxChartOf, isFluxInstallation } from "../../../shared/render/flux/installation.ts";
import { admitChildren } from "../../../shared/resolve/lifting/admission.ts";
import { redeclare } from "../../../shared/resolve/lifting/declare.ts";
import { rightsAlong } from "../../../shared/resolve/tenancy/rights.ts";
import { sourceRefusalOf } from "../../../shared/resolve/tenancy/source-rights.ts";
import { deployment, gitRepository, kustomization } from "../../support/manifests.ts";
import { helmRelease, inRepository, ociRepository } from "../../support/releases.ts";
import { controller, fluxInstance, unitOf, within } from "../../support/tenants.ts";

const root = { unit: KINDS.decode(kustomization("root")) };
const link = (namespace, serviceAccountName, more = {}) => ({
  parent: "above",
  unit: KINDS.decode(unitOf(namespace, "x", { serviceAccountName })),
  ...more,
});
const fromOci = (spec = {}) =>
  helmRelease("x", { chart: undefined, chartRef: { kind: "OCIRepository", name: "flux-operator" }, ...spec });

it.each([
  ["no account is Fairlead", [link("red")], {}, []],
  ["a controller's account is Fairlead", [link("flux-system", "helm-controller")], {}, []],
  ["but only in flux-system", [link("red", "helm-controller")], {}, ["red/helm-controller"]],
  ["and not under a tenant", [link("red", "a"), link("flux-system", "helm-controller")], {}, ["red/a"]],
  ["another account is limited by the tenant's", [link("red", "a"), link("red", "b")], {}, ["red/a", "red/b"]],
  ["an orphan keeps its limits", [link("red", undefined, { tenants: ["red/a"] })], {}, ["red/a"]],
  ["the default account fills in", [link("red")], { defaultServiceAccount: "d" }, ["red/d"]],
  ["but not for a root", [], { defaultServiceAccount: "d" }, []],
])("accounts: %s", (_, links, stated, accounts) => {
  expect(rightsAlong([root, ...links], { stated, found: [] }).accounts).toEqual(accounts);
});

it("keeps a tenant's limits on its last good version when the platform's version is invalid", () => {
  const origin = { change: "1", viaFleet: true };
  const before = { ...origin, parent: "tenant", tenants: ["red/a"], manifest: unitOf("red", "x") };
  const platform = { ...origin, parent: "platform" };
  expect(redeclare(before, { id: "x", invalid: "wrong", refused: false }, platform, KINDS).tenants).toEqual(["red/a"]);
  expect(redeclare(before, { id: "x", manifest: unitOf("red", "x") }, platform, KINDS).tenants).toBeUndefined();
});

describe("sources", () => {
  const secretRef = { name: "token" };
  const tenants = ["red/a"];
  it.each([
    ["a public one elsewhere", tenants, "blue", {}, undefined, undefined],
    ["a private one elsewhere", tenants, "blue", { secretRef }, undefined, "credentials of another namespace"],
    ["the same, for the platform", [], "blue", { secretRef }, undefined, undefined],
    ["the same, if the tenant declared it", tenants, "blue", { secretRef }, tenants, undefined],
    ["the one that the unit came from", tenants, "origin", { secretRef }, undefined, undefined],
    ["a tenant's, for the platform", [], "red", {}, tenants, "fewer rights than this unit"],
    ["a tenant's with Fairlead's identity", tenants, "red", { provider: "aws" }, tenants, "Fairlead's own identity"],
  ])("%s", (_, accounts, namespace, spec, declaredBy, refusal) => {
    const id = `GitRepository/${namespace}/s`;
    const sourceRef = { kind: "GitRepository", namespace: "origin", name: "s" };
    const declarations = new Map([
      [id, { manifest: within(namespace, gitRepository("s", "https://git.test/s", spec)), tenants: declaredBy }],
      ["Kustomization/red/x", { parent: "above" }],
      ["above", { manifest: kustomization("above", { sourceRef }) }],
    ]);
    const rights = { accounts, tenants: accounts, flags: DEFAULT_FLAGS };
    const reader = { kinds: KINDS, ...link("red"), assignment: { artifact: { mirror: {} } }, rights };
    expect(sourceRefusalOf(reader, { id, route: [id] }, declarations)).toEqual(
      refusal && expect.stringContaining(refusal),
    );
  });
});

it.each([
  ["a private fleet repository that its own root reads", "token", "fairlead-fleet", undefined],
  ["a public one", undefined, "other", undefined],
  ["not a private one otherwise", "token", "other", expect.stringContaining("credentials of another namespace")],
])("lets a tenant read %s", (_, secret, name, refusal) => {
  const id = "GitRepository/flux-system/flux-system";
  const declarations = new Map([
    ["Kustomization/red/x", { parent: "above" }],
    ["above", { manifest: kustomization("above", { sourceRef: { kind: "GitRepository", name } }) }],
  ]);
  const rights = { accounts: ["red/a"], tenants: ["red/a"], flags: DEFAULT_FLAGS };
  const reader = { kinds: KINDS, ...link("red"), rights, assignment: { artifact: { mirror: { secret } } } };
  expect(sourceRefusalOf(reader, { id, route: [id] }, declarations)).toEqual(refusal);
});

describe("flags", () => {
  const locked = { noCrossNamespaceRefs: true, defaultServiceAccount: "default" };
  const gates =
    "- op: add\n  path: /spec/template/spec/containers/0/args/-\n  value: --feature-gates=OOMWatch=true,UseHelm3Defaults=true\n# value: --no-cross-namespace-refs";

  it.each([
    [
      "a Deployment, where the last one counts",
      flagsOfObjects([
        controller("kustomize-controller", [
          "--no-remote-bases",
          "--no-remote-bases=false",
          "--default-service-account",
          "x",
        ]),
      ]),
      { Kustomization: { noRemoteBases: false, defaultServiceAccount: "x" }, HelmRelease: {} },
    ],
    [
      "another controller",
      flagsOfObjects([controller("notification-controller", ["--no-cross-namespace-refs"])]),
      undefined,
    ],
    [
      "a multitenant FluxInstance",
      flagsOfObjects([fluxInstance({ cluster: { multitenant: true } })]),
      { Kustomization: { ...locked, noRemoteBases: true }, HelmRelease: locked },
    ],
    [
      "a patch in the flux-instance chart",
      flagsOfValues({
        instance: { kustomize: { patches: [{ patch: gates, target: { name: "(source|helm)-controller" } }] } },
      }),
      { Kustomization: {}, HelmRelease: { useHelm3Defaults: true } },
    ],
    [
      "the flux2 chart",
      flagsOfValues({
        multitenancy: { enabled: true },
        kustomizeController: { container: { additionalArgs: ["--feature-gates=StrictPostBuildSubstitutions=false"] } },
      }),
      { Kustomization: { ...locked, strictSubstitution: false }, HelmRelease: locked },
    ],
  ])("are read from %s", (_, flags, found) => {
    expect(foundFlagsOf(flags)).toEqual(found);
  });

  it("lets the fleet path win, and says what became of each", () => {
    const args = ["--log-level=info", "--watch-all-namespaces=false", "--no-remote-bases", "--no-cross-namespace-refs"];
    const flags = flagsOfObjects([controller("kustomize-controller", args)]);
    const stated = { noRemoteBases: false };
    expect(flagsFor("Kustomization", stated, [foundFlagsOf(flags)])).toEqual({
      ...DEFAULT_FLAGS,
      noCrossNamespaceRefs: true,
    });
    expect(flagWarningsOf(flags, stated)).toEqual([
      "Flux's flags that are ignored: --watch-all-namespaces",
      "Flux's flags that are overridden by Settings or the Cluster: --no-remote-bases",
      "Flux's flags that are honoured: --no-cross-namespace-refs",
    ]);
  });

  it("gives a release Helm 3's defaults where it sets nothing, and a version without the digest", () => {
    const flags = { ...DEFAULT_FLAGS, useHelm3Defaults: true, disableChartDigestTracking: true };
    const under = (manifest) => underFlags(KINDS.decode(manifest), manifest, flags);
    const unit = under(fromOci());
    expect(unit.spec).toMatchObject({
      install: { serverSideApply: false },
      postRenderStrategy: "nohooks",
      waitStrategy: { name: "legacy" },
    });
    const stated = { install: { serverSideApply: true }, postRenderStrategy: "combined" };
    expect(under(fromOci(stated)).spec).toMatchObject(stated);
    expect([versionSuffixOf(unit, "1.0.0@sha256:0123456789abcdef"), followsVersion(unit)]).toEqual([undefined, true]);
  });
});

it.each([
  [helmRelease("x", { chart: inRepository("flux2", "community") }), undefined, "flux2"],
  [helmRelease("x", { chart: inRepository("flux2-sync", "community") }), undefined, undefined],
  [fromOci(), ociRepository("flux-operator", "oci://registry.test/charts/flux-instance"), "flux-instance"],
  [fromOci(), ociRepository("flux-operator", "oci://registry.test/charts/flux-operator-mcp"), undefined],
  [fromOci(), undefined, "flux-operator"],
])("tells the charts that install Flux (%#)", (release, source, chart) => {
  expect(fluxChartOf(KINDS.decode(release), source)).toBe(chart);
});

it.each([
  [fluxInstance({}), true],
  [deployment("shard-1", "registry.test/fluxcd/helm-controller:v1.4.0"), true],
  [deployment("helm-controller", "registry.test/other/helm-controller:v1"), false],
])("tells Flux's installation (%#)", (manifest, expected) => {
  expect(isFluxInstallation(manifest)).toBe(expected);
});

it.each([
  [["create configmaps"], ["open"]],
  [
    ["create configmaps", "get secrets"],
    ["open", "login", "certificate"],
  ],
  [["create ocirepositories"], ["open", "login", "certificate"]],
])("a tenant that may %j declares the sources %j", async (granted, admitted) => {
  const secret = { name: "database" };
  const lifted = Object.entries({ open: {}, login: { secretRef: secret }, certificate: { certSecretRef: secret } }).map(
    ([name, spec]) => ({ id: `OCIRepository/red/${name}`, manifest: { spec } }),
  );
  const parent = {
    id: "Kustomization/red/main",
    ledger: { kinds: KINDS, declarations: { get: () => undefined, entries: () => [] } },
    rights: { accounts: ["red/deployer"] },
    isPermitted: async (_, { verb, resource }) => granted.includes(`${verb} ${resource}`),
  };
  const { children } = await admitChildren(parent, lifted);
  expect(children.map(({ id }) => id.split("/")[2])).toEqual(admitted);
});
