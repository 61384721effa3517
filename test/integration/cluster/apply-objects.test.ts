import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { objectIdOf, refOf } from "../../../shared/api/manifest.ts";
import { applyObjects } from "../../../shared/cluster/changes/apply.ts";
import { changeSetOf } from "../../../shared/cluster/changes/change-set.ts";
import { readOnly } from "../../../shared/cluster/connection/api.ts";
import { connect } from "../../../shared/cluster/connection/connect.ts";
import { impersonate } from "../../../shared/cluster/connection/impersonate.ts";
import { changedPaths, contentOf } from "../../../shared/cluster/objects/content.ts";
import { ListCache } from "../../../shared/cluster/objects/list-cache.ts";
import { ClusterObjects } from "../../../shared/cluster/objects/objects.ts";
import { forwardUnblocked } from "../../../shared/cluster/objects/version-moves.ts";
import { describeEach } from "../../../shared/diagnostics/diagnostic.ts";
import { systemClock } from "../../../shared/system/clock.ts";
import { createLoopbackCertificate } from "../../servers/certificate.ts";
import { convertedBy, custom, definition, version } from "../../support/custom-kinds.ts";
import { claim, configMap, deployment } from "../../support/manifests.ts";
import { converting, startWebhook } from "../../support/webhook-server.ts";
import { useWorld } from "../../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const known = new Map();
let api;
let authority;

beforeAll(async () => {
  const signal = new AbortController().signal;
  api = await connect({ file: world.clusters.kubeconfig }, { kubeconfig: { context: "a" } }, signal);
  authority = btoa((await createLoopbackCertificate()).cert);
});
afterAll(() => api.close());

function comparisonOf(options) {
  const objects = new ClusterObjects(api);
  const owned = new ListCache(objects, { labelSelector: "", metadataOnly: true });
  return { objects, owned, clock: systemClock, known, force: false, ...options };
}

/** One pass of a unit that keeps its inventory between calls. */
async function apply(manifests, options = {}) {
  const applied = await applyObjects(comparisonOf(options), [manifests].flat());
  const result = { ...applied, failures: describeEach(applied.failures) };
  for (const entry of result.entries) known.set(objectIdOf(entry), entry);
  return result;
}

/** As on an observed cluster, where any write throws. */
const changeSet = (manifests, options, pruning) =>
  changeSetOf(comparisonOf({ objects: new ClusterObjects(readOnly(api)), ...options }), [manifests].flat(), pruning);

/** Expects the change set to say `action`, and the apply to leave the object as that says. */
async function foresees(action, manifest, options) {
  const [change] = await changeSet(manifest, options);
  expect(change).toMatchObject({ action });
  const { failures } = await apply(manifest, options);
  const after = await live(manifest);
  expect(failures).toHaveLength(action === "fail" ? 1 : 0);
  if (change.live) expect(after.metadata.uid !== change.live.metadata.uid).toBe(action === "recreate");
  if (action === "update") expect(changedPaths(contentOf(change.after), contentOf(after))).toEqual([]);
}

const live = (manifest) => new ClusterObjects(api).get(refOf(manifest));
const at = (object, path) => path.split("/").reduce((value, key) => value?.[key], object);
const write = (manifest, path, value, manager = "a-controller") =>
  new ClusterObjects(api).patch(refOf(manifest), [{ op: "add", path: `/${path}`, value }], { manager });
const object = (apiVersion, kind, name, fields) => ({ apiVersion, kind, metadata: { name }, ...fields });
const inDefault = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, namespace: "default" } });
const service = (name, spec) => inDefault(object("v1", "Service", name, { spec }));
const rbac = (kind, name, fields) => object("rbac.authorization.k8s.io/v1", kind, name, fields);

const webhooks = (name, clientConfig, rules = []) =>
  object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, {
    webhooks: [
      { name: "hook.example.test", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig, rules },
    ],
  });
const absent = (caBundle) => ({ service: { namespace: "default", name: "absent" }, caBundle });
const aggregated = (group, spec) =>
  object("apiregistration.k8s.io/v1", "APIService", `v1.${group}`, {
    spec: { group, version: "v1", groupPriorityMinimum: 100, versionPriority: 100, ...spec },
  });

describe("a field that is not set", () => {
  const CA = Symbol("a certificate");
  const RULES = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { part: "of" } }] };
  const crd = (kind, caBundle) => definition(kind, [version("v1")], convertedBy(absent(caBundle)));
  const IN_CRD = "spec/conversion/webhook/clientConfig/caBundle";

  it.each([
    ["an empty caBundle", webhooks("empty", absent("")), "webhooks/0/clientConfig/caBundle", CA],
    ["a null caBundle", webhooks("null", absent(null)), "webhooks/0/clientConfig/caBundle", CA],
    ["a webhook's placeholder", webhooks("placeholder", absent("Cg==")), "webhooks/0/clientConfig/caBundle", CA],
    ["a CRD's placeholder", crd("Placeholder", "Cg=="), IN_CRD, CA],
    ["a CRD's placeholder that is not base64", crd("Unencoded", "\\n"), IN_CRD, CA],
    ["an APIService's caBundle", aggregated("injected.test", absent("")), "spec/caBundle", CA],
    ["a claim's volumeName", claim("bound", {}, { volumeName: "" }), "spec/volumeName", "volume-1"],
    [
      "an empty list",
      inDefault(object("v1", "ServiceAccount", "a", { imagePullSecrets: [] })),
      "imagePullSecrets",
      [{ name: "pull" }],
    ],
    ["an empty map", service("selected", { ports: [{ port: 80 }], selector: {} }), "spec/selector", { app: "web" }],
    ["a switch", deployment("paused", "web:1", { paused: false }), "spec/paused", true],
    ["an aggregated role's rules", rbac("ClusterRole", "sum", { aggregationRule, rules: [] }), "rules", RULES],
  ])("is left to a controller: %s", async (_, manifest, path, given) => {
    const value = given === CA ? authority : given;
    expect((await apply(manifest)).failures).toEqual([]);
    await write(manifest, path, value);
    expect(await apply(manifest)).toMatchObject({ failures: [], written: [] });
    const changed = { ...manifest, metadata: { ...manifest.metadata, labels: { changed: "yes" } } };
    expect((await apply(changed)).failures).toEqual([]);
    expect(at(await live(manifest), path)).toEqual(value);
  });

  it.each([
    ["a claim's class", claim("classless", {}, { storageClassName: "" }), "spec/storageClassName", ""],
    ["no replicas", deployment("none", "web:1", { replicas: 0 }), "spec/replicas", 0],
    ["a key of a map", configMap("keys", { caBundle: "" }), "data/caBundle", ""],
    [
      "a custom resource's field",
      [definition("Blank", [version("v1", { text: { type: "string" } })]), custom("Blank", "v1", { text: "" })],
      "spec/text",
      "",
    ],
    [
      "a schema's default",
      definition("Preset", [version("v1", { text: { type: "string", default: "" } })]),
      "spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/text/default",
      "",
    ],
    [
      "an empty selector",
      inDefault(object("policy/v1", "PodDisruptionBudget", "all", { spec: { selector: { matchLabels: {} } } })),
      "spec/selector",
      {},
    ],
  ])("is not taken for an empty value that has a meaning: %s", async (_, manifests, path, value) => {
    expect((await apply(manifests)).failures).toEqual([]);
    expect(at(await live([manifests].flat().at(-1)), path)).toEqual(value);
  });

  it("is not taken for a certificate that was left unencoded, which the cluster refuses", async () => {
    const { failures } = await apply(webhooks("unencoded", absent(atob(authority))));
    expect(failures).toEqual([expect.stringMatching(/^ValidatingWebhookConfiguration unencoded: .*base64/)]);
  });

  it("does not let anyone add rules to a role that has none", async () => {
    const role = rbac("ClusterRole", "powerless", { rules: [] });
    await apply(role);
    await write(role, "rules", RULES);
    await apply(role);
    expect((await live(role)).rules ?? []).toEqual([]);
  });
});

describe("an unknown field", () => {
  it("is left out and named, and the object is then at rest", async () => {
    const manifest = deployment("misplaced", "web:1", { replica: 2 });
    manifest.spec.template.spec.containers[0].securityContext = { fsGroup: 1000, runAsUser: 0 };
    const unknownFields = ["spec.template.spec.containers[0].securityContext.fsGroup", "spec.replica"];
    expect(await apply(manifest)).toMatchObject({ failures: [], entries: [{ unknownFields }] });
    expect((await live(manifest)).spec.template.spec.containers[0].securityContext).toEqual({ runAsUser: 0 });
    await write(manifest, "spec/replicas", 3);
    expect(await apply(manifest)).toMatchObject({ written: [], entries: [{ unknownFields }] });
  });

  it("fails a role, which would grant more without it, and a custom resource", async () => {
    const rules = [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"], resourceName: ["one"] }];
    const strict = [definition("Strict", [version("v1")]), custom("Strict", "v1", { colour: "red" })];
    expect((await apply([rbac("ClusterRole", "misspelt", { rules }), ...strict])).failures).toEqual([
      expect.stringMatching(/^ClusterRole misspelt: .*resourceName/),
      expect.stringMatching(/^Strict default\/one: .*colour/),
    ]);
  });
});

describe("force", () => {
  const storageClass = (type) =>
    object("storage.k8s.io/v1", "StorageClass", "fast", { provisioner: "example.test/disk", parameters: { type } });
  const priority = (name, globalDefault) => (value) =>
    object("scheduling.k8s.io/v1", "PriorityClass", name, { value, globalDefault });
  const pod = (arg) =>
    inDefault(object("v1", "Pod", "once", { spec: { containers: [{ name: "a", image: "a", args: [arg] }] } }));
  const exposed = (name, nodePort) => (clusterIP) =>
    service(name, { type: "NodePort", clusterIP, ports: [{ port: 80, nodePort }] });
  const uidOf = async (manifest) => (await live(manifest)).metadata.uid;

  it.each([
    ["a StorageClass", storageClass, "gp2", "gp3"],
    ["a PriorityClass", priority("high", false), 10, 20],
    ["the default PriorityClass", priority("usual", true), 0, 5],
    ["a Pod's args", pod, "one", "two"],
    ["a Service's clusterIP beside a fixed nodePort", exposed("moved", 30080), "10.96.0.50", "10.96.0.51"],
  ])("recreates %s", async (_, make, from, to) => {
    await apply(make(from));
    const uid = await uidOf(make(from));
    await foresees("fail", make(to));
    expect(await uidOf(make(from))).toBe(uid);
    await foresees("recreate", make(to), { force: true });
    const { metadata, ...content } = make(to);
    expect(await live(make(to))).toMatchObject(
      JSON.parse(JSON.stringify(content).replace(',"globalDefault":false', "")),
    );
    expect(await uidOf(make(to))).not.toBe(uid);
  });

  it.each([
    ["is out of range", exposed("stays", 30081)("192.0.2.1")],
    ["is another Service's", exposed("stays", 30081)("10.96.0.61")],
    ["comes with another Service's nodePort", exposed("stays", 30082)("10.96.0.62")],
  ])("keeps a Service whose new address %s", async (_, changed) => {
    await apply([exposed("stays", 30081)("10.96.0.60"), exposed("neighbour", 30082)("10.96.0.61")]);
    const uid = await uidOf(changed);
    await foresees("fail", changed, { force: true });
    expect(await uidOf(changed)).toBe(uid);
  });

  it("recreates what a webhook calls immutable, and nothing that it merely refuses to update", async () => {
    let refusal = { code: 422, message: "no updates on a Friday" };
    const { clientConfig } = await startWebhook(() => ({ allowed: false, status: refusal }));
    const rules = [
      { apiGroups: ["example.test"], apiVersions: ["v1"], resources: ["sealeds"], operations: ["UPDATE"] },
    ];
    await apply([
      definition("Sealed", [version("v1")]),
      custom("Sealed", "v1"),
      webhooks("sealing", clientConfig, rules),
    ]);
    const changed = custom("Sealed", "v1", { size: 2 });
    const uid = await uidOf(changed);
    await expect.poll(() => new ClusterObjects(api).apply(changed, { dryRun: true }).catch(String)).toContain("Friday");
    expect((await apply(changed, { force: true })).failures).toEqual([expect.stringContaining("Friday")]);
    expect(await uidOf(changed)).toBe(uid);

    refusal = { code: 403, message: "spec.size is immutable" };
    expect((await apply(changed, { force: true })).failures).toEqual([]);
    expect(await live(changed)).toMatchObject({ spec: { size: 2 } });
  });

  it("tells a freeze from a field that cannot change, though both say so", async () => {
    let [message, refuses] = ["", () => true];
    const { clientConfig } = await startWebhook((request) => ({
      allowed: !refuses(request),
      status: { code: 422, message },
    }));
    const rules = [
      { apiGroups: ["example.test"], apiVersions: ["v1"], resources: ["frozens"], operations: ["UPDATE"] },
    ];
    await apply([
      definition("Frozen", [version("v1")]),
      custom("Frozen", "v1"),
      webhooks("freeze", clientConfig, rules),
    ]);
    const changed = custom("Frozen", "v1", { size: 2 });
    await expect.poll(async () => (await changeSet(changed))[0].action).toBe("fail");
    const ofSpec = ({ object, oldObject }) => object.spec?.size !== oldObject.spec?.size;
    for (const [action, ...refusal] of [
      ["fail", "objects cannot be updated during the freeze", () => true],
      ["fail", "objects cannot be updated during the freeze", ofSpec],
      ["fail", "the spec must not be changed until Monday", () => true],
      ["fail", "production is immutable until Monday", () => true],
      ["recreate", "size cannot be changed", ofSpec],
    ]) {
      [message, refuses] = refusal;
      await foresees(action, changed, { force: true });
    }
  });

  describe("under a full quota", () => {
    const inQuota = (manifest) => ({ ...manifest, metadata: { ...manifest.metadata, namespace: "full" } });
    const quota = (name) => inQuota(object("v1", "ResourceQuota", name, {}));
    const frozen = (v) => inQuota({ ...configMap("counted", { v }), immutable: true });
    const sized = (storage, mode) =>
      inQuota(claim("sized", {}, { accessModes: [mode], resources: { requests: { storage } } }));
    /** Stands in for the controller, which this cluster lacks. */
    const count = (name, hard, used) =>
      api.request({
        method: "PATCH",
        path: `/api/v1/namespaces/full/resourcequotas/${name}/status`,
        contentType: "application/merge-patch+json",
        body: { status: { hard, used } },
      });

    beforeAll(async () => {
      await apply([object("v1", "Namespace", "full", {}), frozen("1"), sized("2Gi", "ReadWriteOnce")]);
      await apply([quota("counts"), quota("sizes")]);
    });

    it("recreates an object whose deletion makes room, once the quota has learnt of that", async () => {
      await count("counts", { "count/configmaps": "1" }, { "count/configmaps": "1" });
      const create = () => new ClusterObjects(api).create(frozen("2"), { dryRun: true }).catch(String);
      await expect.poll(create).toContain("exceeded quota");
      const recreating = foresees("recreate", frozen("2"), { force: true });
      await expect.poll(() => live(frozen("2"))).toBeUndefined();
      await count("counts", {}, { "count/configmaps": "0" });
      await recreating;
    });

    it.each([
      ["recreate", "is smaller", "1536Mi", "4Gi"],
      ["fail", "is too large for another quota", "3Gi", "4Gi"],
      ["fail", "would not fit a quota that has been lowered", "1Gi", "2Gi"],
    ])("says %s of a claim that %s", async (action, _, storage, limit) => {
      await count("counts", { persistentvolumeclaims: "2" }, { persistentvolumeclaims: "2" });
      await count("sizes", { "requests.storage": limit }, { "requests.storage": "4Gi" });
      const changed = sized(storage, "ReadWriteMany");
      await expect
        .poll(() => new ClusterObjects(api).create(changed, { dryRun: true }).catch(String))
        .toContain("exceeded");
      expect(await changeSet(changed, { force: true })).toMatchObject([{ action }]);
    });
  });

  it("goes by a marker on the live object too", async () => {
    const frozen = (v) => ({ ...configMap("marked", { v }), immutable: true });
    await apply(frozen("1"));
    await write(frozen("1"), "metadata/annotations", { "kustomize.toolkit.fluxcd.io/force": "enabled" });
    await foresees("recreate", frozen("2"));
    expect((await live(frozen("2"))).data).toEqual({ v: "2" });
  });
});

describe("a move to another API version", () => {
  const listOf = (properties) => ({ items: { type: "array", items: { type: "object", properties } } });
  const old = (served) => version("v1beta1", listOf({ size: { type: "integer" } }), { served });
  const next = version("v1", listOf({ size: { type: "integer" }, mode: { type: "string", default: "auto" } }));
  const sized = (kind, name, size) => custom(kind, name, { items: [{ size }] });
  const pathOf = (kind) => `/apis/example.test/v1/namespaces/default/${kind.toLowerCase()}s/one`;

  const asUnit = (manifest) => foresees("update", manifest);
  async function asHelm(manifest) {
    const answer = await forwardUnblocked(api, {
      method: "PATCH",
      path: `${pathOf(manifest.kind)}?fieldManager=fairlead&force=true`,
      headers: { "content-type": "application/apply-patch+yaml" },
      body: Buffer.from(JSON.stringify(manifest)),
      signal: new AbortController().signal,
    });
    expect(answer.resume().statusCode).toBe(200);
  }

  it("is not suspected of a new object with a value that cannot be read", async () => {
    const { failures } = await apply(inDefault(object("v1", "Secret", "plain", { data: { key: "not encoded" } })));
    expect(failures).toEqual([expect.stringMatching(/^Secret default\/plain: .*base64/)]);
  });

  it("is foreseen before the CRD has the version or the field", async () => {
    await apply([definition("Early", [version("v1beta1")]), custom("Early", "v1beta1")]);
    expect(await changeSet(custom("Early", "v1"))).toMatchObject([{ action: "update" }]);
    const coloured = custom("Early", "v1beta1", { colour: "red" });
    expect(await changeSet(coloured)).toMatchObject([{ action: "fail" }]);
    const both = [coloured, definition("Early", [version("v1beta1", { colour: { type: "string" } })])];
    expect(await changeSet(both)).toMatchObject([{ action: "update" }, { action: "update" }]);
    await apply(deployment("old", "web:1"));
    expect(await changeSet({ ...deployment("old", "web:1"), apiVersion: "apps/v1beta1" })).toMatchObject([
      { action: "fail" },
    ]);
  });

  it.each([
    ["Served", true, asUnit],
    ["Unserved", false, asUnit],
    ["Charted", true, asHelm],
  ])("is not blocked by the old version's managedFields: %s", async (kind, served, send) => {
    await apply([definition(kind, [old(true)]), sized(kind, "v1beta1", 1)]);
    await write(sized(kind, "v1beta1", 1), "metadata/labels", { theirs: "kept" });
    await apply(definition(kind, [{ ...old(true), name: "v1" }, old(served)]));
    const moved = sized(kind, "v1", 2);
    await write(moved, "metadata/annotations", { stored: "again" }, "a-migrator");
    await apply(definition(kind, [next, old(served)]));
    await expect.poll(async () => (await live(moved)).spec.items[0].mode).toBe("auto");
    const { uid } = (await live(moved)).metadata;
    await expect(new ClusterObjects(api).apply(moved, { dryRun: true })).rejects.toThrow("not declared in schema");

    await send(moved);
    const spec = { items: [{ size: 2, mode: "auto" }] };
    expect(await live(moved)).toMatchObject({ metadata: { uid, labels: { theirs: "kept" } }, spec });
  });
});

describe("the change set", () => {
  const probed = (name, probe) => {
    const manifest = deployment(name, "web:1");
    manifest.spec.template.spec.containers[0].livenessProbe = probe;
    return manifest;
  };
  const create = (manifest, manager) => new ClusterObjects(api).create(manifest, { manager });

  it("shows what taking over from kubectl removes, and keeps defaults and what others own", async () => {
    const byHand = probed("by-hand", { tcpSocket: { port: 80 } });
    byHand.spec.template.spec.containers.push({ name: "debug", image: "debug:1" });
    await create(byHand, "kubectl-create");
    await write(byHand, "metadata/labels", { theirs: "kept" });
    await foresees("update", deployment("by-hand", "web:1"));
    await foresees("unchanged", deployment("by-hand", "web:1"));
    await create(deployment("alike", "web:1"), "kubectl-create");
    await foresees("unchanged", deployment("alike", "web:1"));
  });

  it("does not take a field that is about to go for a clash", async () => {
    await create(probed("reprobed", { tcpSocket: { port: 80 } }), "kubectl-create");
    await foresees("update", probed("reprobed", { exec: { command: ["true"] } }), { force: true });
  });

  it("keeps an ignored field that Flux has applied", async () => {
    await new ClusterObjects(api).apply(configMap("ignoring", { a: "flux" }), { manager: "kustomize-controller" });
    await foresees("unchanged", configMap("ignoring", { a: "git" }), { ignore: [{ paths: ["/data/a"] }] });
  });

  it("gives each stale entry its fate, and never reads an error as a deletion", async () => {
    const labels = { "kustomize.toolkit.fluxcd.io/name": "app", "kustomize.toolkit.fluxcd.io/namespace": "default" };
    const annotations = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };
    const stale = [
      configMap("dropped", {}, { labels }),
      configMap("spared", {}, { labels, annotations }),
      configMap("foreign"),
    ];
    const { entries } = await apply(stale);
    const options = { known: new Map(entries.map((entry) => [objectIdOf(entry), entry])) };
    const pruning = { namespace: "default", name: "app" };
    expect(await changeSet([], options, pruning)).toMatchObject([
      { action: "delete" },
      { action: "keep", reason: "protected" },
      { action: "keep", reason: "not ours" },
    ]);
    const powerless = new ClusterObjects(impersonate(api, ["default/nobody"]));
    const changes = await changeSet(
      stale[0],
      { ...options, objects: powerless, owned: new ListCache(powerless, { labelSelector: "" }) },
      pruning,
    );
    expect(changes.map(({ action }) => action)).toEqual(["unknown", "unknown", "unknown"]);
  });
});

it("still finds an object whose API version has stopped being served since it was last read", async () => {
  const object = custom("Retired", "v1beta1");
  await apply([definition("Retired", [version("v1"), version("v1beta1")]), object]);
  const objects = new ClusterObjects(api);
  const { uid } = (await objects.get(refOf(object))).metadata;
  await apply(definition("Retired", [version("v1"), version("v1beta1", undefined, { served: false })]));
  await expect.poll(() => world.get("a", "/apis/example.test/v1beta1/namespaces/default/retireds/one")).toBeUndefined();
  await expect
    .poll(() => world.get("a", "/apis/example.test/v1beta1"))
    .not.toMatchObject({
      resources: expect.arrayContaining([expect.objectContaining({ kind: "Retired" })]),
    });
  expect(await objects.get(refOf(object))).toMatchObject({ apiVersion: "example.test/v1", metadata: { uid } });
});

describe("an object that cannot be read", () => {
  it("stops only itself when its conversion webhook dies, and is applied after the fix", async () => {
    const [dying, standby] = [await startWebhook(converting), await startWebhook(converting)];
    const crd = ({ clientConfig }) =>
      definition("Converted", [version("v1"), version("v2")], convertedBy(clientConfig));
    // The object changes too. An unchanged one is only listed, which the API server's cache can answer without the webhook.
    const unit = (webhook, v) => [
      crd(webhook),
      custom("Converted", "v2", { size: v }),
      service("beside", { ports: [{ port: v }] }),
    ];
    await expect.poll(async () => (await apply(unit(dying, 1))).failures).toEqual([]);
    dying.stop();
    expect(await apply(unit(dying, 2))).toMatchObject({
      written: ["Service default/beside"],
      failures: [expect.stringMatching(/^Converted default\/one: .*conversion webhook/)],
    });
    await expect.poll(async () => (await apply(unit(standby, 2))).failures).toEqual([]);
  });

  it("stops only itself when its aggregated API is down", async () => {
    const served = aggregated("down.test", { ...absent(), insecureSkipTLSVerify: true });
    await apply(served);
    onTestFinished(() =>
      world.clusters.get("a").request("DELETE", "/apis/apiregistration.k8s.io/v1/apiservices/v1.down.test"),
    );
    await expect
      .poll(async () => (await world.clusters.get("a").request("GET", "/apis/down.test/v1")).status)
      .toBe(503);
    const stranded = inDefault(object("down.test/v1", "Stranded", "one", {}));
    expect(await apply([stranded, webhooks("last", absent())])).toMatchObject({
      written: ["ValidatingWebhookConfiguration last"],
      failures: [expect.stringMatching(/^Stranded default\/one: /)],
    });
  });
});
