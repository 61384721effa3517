import { expect, it } from "vitest";
import { unitIdOf } from "../../../shared/api/unit-id.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import { compareTrees } from "../../../shared/preview/diff/compare.ts";
import { secrecyOf } from "../../../shared/preview/diff/fake-secrets.ts";
import { treeOf } from "../../../shared/preview/diff/unit-tree.ts";
import { allowingDeletion, configMap, deployment, kustomization, namespace } from "../../support/manifests.ts";

const SECRECY = secrecyOf([{ tree: new Map(), secrets: ["hunter-two"], clearTexts: () => [] }]);
const object = (apiVersion, kind, fields) => ({
  apiVersion,
  kind,
  metadata: { name: "a", namespace: "default" },
  ...fields,
});
const claim = (storage, spec) =>
  object("v1", "PersistentVolumeClaim", { spec: { resources: { requests: { storage } }, ...spec } });
const set = (...claims) => ({ ...deployment("a", "a:1", { volumeClaimTemplates: claims }), kind: "StatefulSet" });
const job = (image, annotations) => ({
  ...deployment("a", image),
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name: "a", annotations },
});
const [web, reselected] = [deployment("a"), deployment("a", "web:1", { selector: { matchLabels: { b: "b" } } })];
const maps = Array.from({ length: 21 }, (_, at) => configMap(`m${at}`));

function tree(objects, { manifest = kustomization("root"), ...own }) {
  const ref = { kind: "Kustomization", namespace: "flux-system", name: "root" };
  const id = unitIdOf(ref);
  const rendered = { ...ref, id, objects, unit: KINDS.unitOf(manifest), declaration: { manifest } };
  return new Map([[id, { ...treeOf([{ ...rendered, errors: [], refusals: [], warnings: [] }]).get(id), ...own }]]);
}

function risksOf(before, after, own = {}, holdsAreOn = true) {
  const units = compareTrees(tree(before, own), tree(after, own), SECRECY, holdsAreOn);
  return units.flatMap(({ risks }) => risks.map(({ type, kind, message }) => `${type} ${kind}: ${message}`));
}

const withSpec = (spec) => ({ manifest: kustomization("root", spec) });
const holding = (texts) => texts.map((text) => expect.stringContaining(text));

it.each([
  ["a selector", web, reselected, {}, ["refused Deployment: spec.selector cannot change"]],
  ["a selector under force", web, reselected, withSpec({ force: true }), ["recreated Deployment: spec.selector"]],
  ["an ignored selector", web, reselected, withSpec({ ignore: [{ paths: ["/spec/selector"] }] }), []],
  ["a selector that a dry run accepts", web, reselected, { answers: new Map() }, []],
  ["a template for claims", set(), set(claim("1Gi")), {}, ["refused StatefulSet: spec.volumeClaimTemplates"]],
  ["a template's spelling", set(claim("1Gi")), set(claim("1024Mi", { volumeMode: "Filesystem" })), {}, []],
  ["a claim that grows", claim("1Gi"), claim("2Gi", { storageClassName: "standard" }), {}, []],
  ["a claim that shrinks", claim("2Gi"), claim("1Gi"), withSpec({ force: true }), ["recreated", "held Persistent"]],
  ["a default, written out", object("v1", "Secret"), object("v1", "Secret", { type: "Opaque" }), {}, []],
  [
    "sealed data",
    ...["1", "2"].map((a) => ({ ...configMap("a", { a }), immutable: true })),
    {},
    ["refused ConfigMap: data"],
  ],
  ["a Job", job("a:1"), job("a:2"), {}, ["refused Job: spec.template", "image Job: a:1 → a:2"]],
  [
    "a hook",
    ...["a:1", "a:2"].map((image) => job(image, { "helm.sh/hook": "post-upgrade" })),
    { rendering: { chart: "a" } },
    ["image"],
  ],
  ["an image", web, deployment("a", "web:2"), {}, ["restart Deployment", "image Deployment: web:1 → web:2"]],
  ["an image with a secret", web, deployment("a", "web:hunter-two"), {}, ["restart", "web:1 → web:***"]],
  ["a paused workload", web, deployment("a", "web:2", { paused: true }), {}, ["image"]],
  ["replicas", web, deployment("a", "web:1", { replicas: 3 }), {}, []],
])("judges a change of %s", (_name, before, after, own, want) => {
  expect(risksOf([before], [after], own)).toEqual(holding(want));
});

const crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
  spec: { group: "a.io", names: { kind: "A" } },
});
const USED = "Kustomization flux-system/root still renders Deployment default/a";
it.each([
  ["a workload", [web], [], {}, []],
  [
    "a claim",
    [claim("1Gi"), web],
    [],
    {},
    ["held PersistentVolumeClaim: its deletion waits for an approval, with 1 other: it claims"],
  ],
  ["a claim that allows it", [allowingDeletion(claim("1Gi"))], [], {}, []],
  ["a claim whose unit allows it", [claim("1Gi")], [], { manifest: allowingDeletion(kustomization("root")) }, []],
  ["a claim that is not pruned", [claim("1Gi")], [], withSpec({ prune: false }), []],
  ["most of a cluster", [...maps, web], [web], {}, ["with 20 others: 21 of the cluster's 22 objects would go"]],
  ["a CRD with objects", [crd, object("a.io/v1", "A")], [], {}, ["it has 1 object"]],
  [
    "a Namespace in use",
    [namespace("default"), web],
    [web],
    {},
    [`approval: ${USED}`, `namespace Namespace: it is deleted while in use: ${USED}`],
  ],
  ["an unused Namespace", [namespace("other"), web], [web], {}, ["namespace Namespace: it is deleted with all in it"]],
])("judges the removal of %s", (_name, before, after, own, want) => {
  expect(risksOf(before, after, own)).toEqual(holding(want));
});

it("foretells no hold where holds are off", () => {
  expect(risksOf([claim("1Gi")], [], {}, false)).toEqual([]);
});
