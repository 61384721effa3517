import { allowingDeletion, claim, configMap } from "../../support/manifests.ts";
import {
  clusterWide,
  installWebhook,
  job,
  marked,
  pod,
  refusal,
  role,
  roleBinding,
  secret,
  service,
  storageClass,
  version,
  widget,
  widgetKind,
  workload,
} from "../objects.ts";

/** Deploys `before` with `force`, and then changes it to `after`. */
const forced = (before, after) =>
  async function* (s) {
    s.unit({ force: true });
    s.render(...[before(s)].flat());
    yield "deploy";
    s.render(...[after(s)].flat());
    yield "change";
  };

const priorityClass = (s, value) => clusterWide("scheduling.k8s.io/v1", "PriorityClass", s.name, { value });
const withoutToken = { automountServiceAccountToken: false };
const exposed = (clusterIP) => service("web", { type: "NodePort", clusterIP, ports: [{ port: 80, nodePort: 30011 }] });
const selecting = (app) => ({ ...workload("Deployment", app), metadata: { name: "web", namespace: "default" } });
const database = (storage) => {
  const volumeClaimTemplates = [
    { metadata: { name: "data" }, spec: claim("data", {}, { resources: { requests: { storage } } }).spec },
  ];
  return workload("StatefulSet", "db", {}, { replicas: 0, volumeClaimTemplates });
};
const fixedSize = (s, message) => {
  const size = { type: "integer", "x-kubernetes-validations": [{ rule: "self == oldSelf", message }] };
  return widgetKind(s, { versions: [version("v1", { size })] });
};

/** Changes that the cluster refuses to make in place. */
export const scenarios = {
  "force-storage-class": forced(
    (s) => storageClass(s.name, { parameters: { type: "slow" } }),
    (s) => storageClass(s.name, { parameters: { type: "fast" } }),
  ),
  "force-priority-class": forced(
    (s) => priorityClass(s, 10),
    (s) => priorityClass(s, 20),
  ),
  "force-pod-args": forced(
    () => pod("web", { args: ["a"] }, withoutToken),
    () => pod("web", { args: ["b"] }, withoutToken),
  ),
  "force-cluster-ip": forced(
    () => exposed("10.96.0.11"),
    () => exposed("10.96.0.12"),
  ),
  "force-headless": forced(
    () => service("web"),
    () => service("web", { clusterIP: "None" }),
  ),
  "force-job": forced(
    () => job("migrate", "task:1"),
    () => job("migrate", "task:2"),
  ),
  "force-selector": forced(
    () => selecting("one"),
    () => selecting("two"),
  ),
  "force-claim-template": forced(
    () => database("1Gi"),
    () => database("2Gi"),
  ),
  "force-role-ref": forced(
    () => [role("a", []), role("b", []), roleBinding("app", "a", "app")],
    () => [role("a", []), role("b", []), roleBinding("app", "b", "app")],
  ),
  "force-immutable-data": forced(
    () => [{ ...configMap("a", { v: "1" }), immutable: true }, secret("typed", { stringData: { username: "a" } })],
    () => [
      { ...configMap("a", { v: "2" }), immutable: true },
      secret("typed", { type: "kubernetes.io/basic-auth", stringData: { username: "a" } }),
    ],
  ),
  "force-validation-rule": forced(
    (s) => [fixedSize(s, "cannot be changed"), widget(s, "a", { size: 1 })],
    (s) => [fixedSize(s, "cannot be changed"), widget(s, "a", { size: 2 })],
  ),
  "force-strategy": forced(
    () => workload("Deployment", "web"),
    () => workload("Deployment", "web", {}, { strategy: { type: "Recreate" } }),
  ),
  "force-invalid-object": forced(
    () => service("web"),
    () => service("web", { ports: [{ port: 70000 }] }),
  ),
  "force-claim": forced(
    () => claim("data"),
    () => claim("data", {}, { accessModes: ["ReadWriteMany"] }),
  ),
  "force-allowed-claim": forced(
    () => allowingDeletion(claim("data")),
    () => allowingDeletion(claim("data", {}, { accessModes: ["ReadWriteMany"] })),
  ),

  async *"force-webhook"(s) {
    await installWebhook(s, "Validating", ({ object, oldObject }) =>
      object && oldObject && object.data.zone !== oldObject.data.zone
        ? refusal("data.zone is immutable")
        : { allowed: true },
    );
    yield* forced(
      () => configMap("disk", { zone: "a" }),
      () => configMap("disk", { zone: "b" }),
    )(s);
  },

  async *"force-denied-by-policy"(s) {
    await installWebhook(s, "Validating", ({ object, oldObject }) =>
      object && oldObject && object.data.zone !== oldObject.data.zone
        ? refusal("a change freeze is on")
        : { allowed: true },
    );
    yield* forced(
      () => configMap("disk", { zone: "a" }),
      () => configMap("disk", { zone: "b" }),
    )(s);
  },

  async *"force-turned-on"(s) {
    s.render(job("migrate", "task:1"));
    yield "deploy";
    s.render(job("migrate", "task:2"));
    yield "change";
    s.unit({ force: true });
    yield "force";
  },

  async *"force-marker"(s) {
    s.render(job("annotated", "task:1"), job("labelled", "task:1"));
    yield "deploy";
    s.render(
      marked(job("annotated", "task:2"), "force", "Enabled"),
      marked(job("labelled", "task:2"), "force", "enabled", "labels"),
    );
    yield "change";
  },

  async *"force-marker-on-live-object"(s) {
    s.render(job("migrate", "task:1"));
    yield "deploy";
    await s.kubectl(["annotate", "job/migrate", "kustomize.toolkit.fluxcd.io/force=enabled"]);
    s.render(job("migrate", "task:2"));
    yield "change";
  },

  async *"force-on-drift"(s) {
    const settings = (v) => ({ ...configMap("settings", { v }), immutable: true });
    s.unit({ force: true });
    s.render(settings("git"));
    yield "deploy";
    await s.delete(settings());
    await s.create(settings("hand"), "kubectl-create");
    yield "replace";
  },

  async *"force-keeps-prune-marker"(s) {
    yield* forced(
      () => marked(job("migrate", "task:1"), "prune", "disabled"),
      () => marked(job("migrate", "task:2"), "prune", "disabled"),
    )(s);
  },
};
