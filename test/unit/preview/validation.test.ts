import { expect, it } from "vitest";
import { describe } from "../../../shared/diagnostics/diagnostic.ts";
import { validatorFor } from "../../../shared/preview/validate/validator.ts";
import { configMap, deployment } from "../../support/manifests.ts";

const object = (apiVersion, kind, fields) => ({ apiVersion, kind, metadata: { name: "a" }, ...fields });
const pod = (container, spec) => object("v1", "Pod", { spec: { containers: [{ name: "a", ...container }], ...spec } });
const widget = (spec, version = "v1") => object(`example.com/${version}`, "Widget", { spec: { name: "a", ...spec } });
const text = { type: "string" };
const properties = {
  name: text,
  mode: { ...text, enum: ["Fast", "Slow"], default: "Fast" },
  size: { type: "integer", minimum: 1, maximum: 9 },
  port: { "x-kubernetes-int-or-string": true },
  values: { type: "object", "x-kubernetes-preserve-unknown-fields": true, properties: { known: text } },
  labels: { type: "object", additionalProperties: text },
  inner: { type: "object", "x-kubernetes-embedded-resource": true, properties: { data: text } },
};
const schema = { type: "object", properties: { spec: { type: "object", required: ["name", "mode"], properties } } };
const CRD = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
  spec: {
    group: "example.com",
    names: { kind: "Widget" },
    versions: [{ name: "v1", served: true, schema: { openAPIV3Schema: schema } }],
  },
});

async function faultsOf(manifest, own = {}) {
  const unit = { kind: "Kustomization", objects: [CRD], rights: {}, warnings: [] };
  const validate = await validatorFor([unit]);
  return validate(manifest, { ...unit, ...own }).map((one) => `${one.code}: ${describe(one)}`);
}

it.each([
  [deployment("a", "a", { replcas: 3 }), "Caveat: spec.replcas is not a known field (did you mean replicas?), so it"],
  [pod({}, { fromTheFuture: { a: 1 } }), "Caveat: spec.fromTheFuture is not a known field, so it is left out unless"],
  [deployment("a", "a", { replicas: "3" }), "Invalid: spec.replicas must be a whole number, and is text; write it"],
  [configMap("a", { port: 80 }), "Invalid: data.port must be text, and is a whole number; put it in quotes"],
  [pod({ env: { A: "b" } }), "Invalid: spec.containers[0].env must be a list, and is a map"],
  [object("rbac.authorization.k8s.io/v1", "Role", { rules: [{ resourceName: [] }] }), "Invalid: rules[0].resourceName"],
  [object("apps/v1", "Deploymnet"), "Caveat: kind is not a known kind (did you mean Deployment?)"],
  [widget({ sise: 1 }), "Invalid: spec.sise is not a known field (did you mean size?)"],
  [widget({ mode: "fast" }), "Invalid: spec.mode must be one of Fast, Slow (did you mean Fast?)"],
  [widget({ size: 10 }), "Invalid: spec.size must be at most 9"],
  [widget({ labels: { a: true } }), "Invalid: spec.labels.a must be text"],
  [widget({ name: undefined }), "Caveat: spec.name is required"],
  [widget({}, "v2"), "Invalid: apiVersion is not served by its CRD, which has example.com/v1"],
  [{ ...widget(), metadata: { name: "a", lables: {} } }, "Invalid: metadata.lables is not a known field"],
])("finds a fault (%#)", async (manifest, want) => {
  expect(await faultsOf(manifest)).toEqual([expect.stringContaining(want)]);
});

it.each([
  [
    "quantities",
    pod({ resources: { limits: { cpu: 0.5, memory: 2n ** 60n } } }, { volumes: [{ emptyDir: { sizeLimit: 1 } }] }),
  ],
  ["a quantity in a LimitRange", object("v1", "LimitRange", { spec: { limits: [{ max: { cpu: 2 } }] } })],
  ["a port by number or name", object("v1", "Service", { spec: { ports: [{ targetPort: 80 }, { targetPort: "a" }] } })],
  [
    "a field that the client renames",
    object("networking.k8s.io/v1", "NetworkPolicy", { spec: { ingress: [{ from: [] }] } }),
  ],
  ["nulls and a status", { ...pod({ env: null }), status: { any: 1 } }],
  ["a variable", deployment("a", "a", { replicas: "${replicas}" })],
  ["an encrypted object", { ...configMap("a", { a: 1 }), sops: { mac: "a" } }],
  ["an encrypted variable", deployment("a", "a", { replicas: "**SOPS**" })],
  ["an excluded object", configMap("a", { a: 1 }, { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "ignore" } })],
  ["a kind without a CRD", object("gateway.networking.k8s.io/v1", "Service", { any: 1 })],
  ["a version that is too old for the types", object("policy/v1beta1", "PodDisruptionBudget", { any: 1 })],
  ["a CRD", CRD],
  ["what a CRD leaves open", widget({ port: 80, values: { any: [1] }, inner: { ...configMap("a"), data: "a" } })],
])("accepts %s", async (_name, manifest) => {
  expect(await faultsOf(manifest)).toEqual([]);
});

it.each([
  ["a chart's output", { kind: "HelmRelease" }, ["Caveat"]],
  ["a unit that lacks variables", { warnings: [{ code: "MissingValues" }] }, ["Caveat"]],
  ["another cluster than the CRD's", { rights: { remote: { secret: "other" } } }, []],
])("has no error for %s", async (_name, unit, want) => {
  expect((await faultsOf(widget({ sise: 1 }), unit)).map((one) => one.split(":")[0])).toEqual(want);
});

it.each([
  [{ replcas: 3 }, {}, "error"],
  [{ Replicas: 3 }, { warnings: [{ code: "MissingValues" }] }, "error"],
  [{ replcas: 3 }, { kind: "HelmRelease" }, undefined],
  [{ fromTheFuture: 3 }, {}, undefined],
])("fails a check on a misspelt field that a pass would leave out (%#)", async (spec, own, severity) => {
  const unit = { kind: "Kustomization", objects: [], rights: {}, warnings: [], ...own };
  const faults = (await validatorFor([unit]))(deployment("a", "a", spec), unit);
  expect(faults.map((one) => [one.code, one.severity])).toEqual([["Caveat", severity]]);
});
