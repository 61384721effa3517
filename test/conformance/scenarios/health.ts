import { claim, configMap } from "../../support/manifests.ts";
import { condition, job, marked, namespaced, pod, service, widget, widgetKind, workload } from "../objects.ts";

const BROKEN = { image: "broken:1" };
const withoutToken = { automountServiceAccountToken: false };
const LONG_RUN = { annotations: { "sandbox.fairlead.dev/run-seconds": "3600" } };

/** One child unit with these fields for each object, so that each is judged by itself. */
function judgeEach(s, objects, spec = { wait: true }, beside = []) {
  const nameOf = ({ metadata }) => metadata.name;
  s.render(...beside, ...objects.map((object) => s.kustomization(nameOf(object), spec)));
  for (const object of objects) s.renderIn(nameOf(object), object);
}

/** Deploys a Widget for each status, and then has its controller report that status. */
async function* judgeStatuses(s, statuses, spec) {
  judgeEach(
    s,
    Object.keys(statuses).map((name) => widget(s, name)),
    spec,
    [widgetKind(s)],
  );
  yield "deploy";
  for (const [name, status] of Object.entries(statuses)) await s.status(widget(s, name), status);
  yield "report";
}

/** When a unit is ready. */
export const scenarios = {
  async *"wait-for-workloads"(s) {
    const all = (container) => [
      workload("Deployment", "deployment", container),
      workload("StatefulSet", "stateful", container),
      workload("DaemonSet", "daemon", container),
      pod("pod", container, withoutToken),
    ];
    judgeEach(s, all({}));
    yield "deploy";
    judgeEach(s, all(BROKEN));
    yield "break";
  },

  async *"wait-for-odd-workloads"(s) {
    judgeEach(s, [
      workload("Deployment", "none", BROKEN, { replicas: 0 }),
      workload("Deployment", "paused", {}, { paused: true }),
      workload("StatefulSet", "on-delete", BROKEN, { updateStrategy: { type: "OnDelete" } }),
      workload("DaemonSet", "nowhere", BROKEN, {}, { nodeSelector: { pool: "none" } }),
      service("balancer", { type: "LoadBalancer" }),
      claim("unbound"),
      namespaced("policy/v1", "PodDisruptionBudget", "budget", {
        spec: { selector: { matchLabels: { a: "b" } }, minAvailable: 1 },
      }),
    ]);
    yield "deploy";
  },

  async *"wait-for-jobs"(s) {
    judgeEach(s, [
      job("complete"),
      job("failed", "broken:1"),
      job("running", "task:1", {}, LONG_RUN),
      job("suspended", "task:1", { suspend: true }),
    ]);
    yield "deploy";
  },

  async *"wait-for-failed-pod"(s) {
    s.unit({ wait: true });
    s.render(pod("task", BROKEN, { ...withoutToken, restartPolicy: "Never" }));
    yield "deploy";
  },

  async *"failed-job-with-ttl"(s) {
    const migrate = (image) => job("migrate", image, { ttlSecondsAfterFinished: 3600 });
    s.render(s.kustomization("migrate", { wait: true }), s.kustomization("app", { dependsOn: [{ name: "migrate" }] }));
    s.renderIn("migrate", migrate("broken:1"));
    s.renderIn("app", configMap("app"));
    yield "deploy";
    await s.delete(migrate());
    yield "expire";
    s.renderIn("migrate", marked(migrate("task:1"), "force", "enabled"));
    yield "mend";
  },

  async *"completed-job-with-ttl"(s) {
    const migrate = job("migrate", "task:1", { ttlSecondsAfterFinished: 3600 });
    s.unit({ wait: true });
    s.render(migrate, job("without-ttl"));
    yield "deploy";
    await s.delete(migrate);
    await s.delete(job("without-ttl"));
    yield "expire";
  },

  "wait-for-conditions": (s) =>
    judgeStatuses(s, {
      unready: { conditions: [condition("Ready", "False")] },
      stale: { observedGeneration: 0, conditions: [condition("Ready", "True")] },
      reconciling: { conditions: [condition("Ready", "True"), condition("Reconciling", "True")] },
      other: { phase: "Failed", conditions: [condition("Available", "False")] },
      "text-generation": { observedGeneration: "5f7c", conditions: [condition("Ready", "True")] },
      "stale-condition": { conditions: [{ ...condition("Ready", "True"), observedGeneration: 0 }] },
    }),

  "health-expressions": (s) =>
    judgeStatuses(
      s,
      {
        current: { phase: "Up" },
        failed: { phase: "Down" },
        stale: { phase: "Up", observedGeneration: 0 },
        "text-generation": { phase: "Up", observedGeneration: "5f7c" },
        unready: { phase: "Up", conditions: [condition("Ready", "False")] },
      },
      {
        wait: true,
        healthCheckExprs: [
          {
            apiVersion: `${s.group}/v1`,
            kind: "Widget",
            failed: "status.phase == 'Down'",
            current: "status.phase == 'Up'",
          },
        ],
      },
    ),

  async *"health-expression-for-group"(s) {
    s.unit({ wait: true, healthCheckExprs: [{ apiVersion: `${s.group}/v9`, current: "spec.size > 1" }] });
    s.render(widgetKind(s), widget(s, "a", { size: 1 }));
    yield "deploy";
    s.render(widgetKind(s), widget(s, "a", { size: 2 }));
    yield "grow";
  },

  async *"health-expression-for-built-in"(s) {
    const healthCheckExprs = [
      { apiVersion: "v1", kind: "ConfigMap", current: "data.done == 'yes'" },
      { apiVersion: "batch/v1", kind: "Job", current: "true" },
    ];
    s.unit({ wait: true, healthCheckExprs });
    s.render(configMap("flag", { done: "no" }));
    yield "deploy";
    s.render(configMap("flag", { done: "yes" }));
    yield "done";
    s.render(configMap("flag", { done: "yes" }), job("failing", "broken:1"));
    yield "job";
  },

  async *"invalid-health-expression"(s) {
    const child = (current) =>
      s.kustomization("child", { wait: true, healthCheckExprs: [{ apiVersion: "v1", kind: "ConfigMap", current }] });
    s.render(child("data.("));
    s.renderIn("child", configMap("a"));
    yield "deploy";
    s.render(child("true"));
    yield "mend";
  },

  async *"health-checks"(s) {
    const check = (name) => ({ apiVersion: "apps/v1", kind: "Deployment", name, namespace: s.name });
    s.unit({ healthChecks: [check("web"), check("theirs")] });
    s.render(workload("Deployment", "web"), workload("Deployment", "unchecked", BROKEN));
    yield "deploy";
    await s.create(workload("Deployment", "theirs"));
    yield "appear";
    await s.delete(workload("Deployment", "theirs"));
    yield "vanish";
  },

  async *"health-check-defaults"(s) {
    const checking = (name, check, spec) =>
      s.kustomization(name, { path: s.folder("empty"), healthChecks: [check], ...spec });
    const web = { kind: "Deployment", name: "web" };
    s.write({ [`${s.folder("empty")}/.keep`]: "" });
    s.render(
      workload("Deployment", "web"),
      checking("no-version", { ...web, namespace: s.name }),
      checking("no-namespace", { ...web, apiVersion: "apps/v1" }),
      checking("old-version", { ...web, apiVersion: "apps/v1beta1", namespace: s.name }),
      checking("cluster-wide", { apiVersion: "v1", kind: "Namespace", name: s.name }),
      checking("unknown-kind", { apiVersion: `${s.group}/v1`, kind: "Widget", name: "a", namespace: s.name }),
      checking("overridden", { kind: "Deployment", name: "absent", namespace: s.name }, { wait: true }),
    );
    yield "deploy";
  },

  async *"wait-for-skipped-objects"(s) {
    s.unit({ wait: true });
    await s.create(workload("Deployment", "found", BROKEN));
    s.render(
      marked(workload("Deployment", "found"), "ssa", "IfNotPresent"),
      marked(workload("Deployment", "never"), "ssa", "Ignore"),
    );
    yield "deploy";
  },

  async *"wait-for-children"(s) {
    s.unit({ wait: true });
    s.render(s.kustomization("child", { wait: true }));
    s.renderIn("child", workload("Deployment", "web", BROKEN));
    yield "deploy";
    s.renderIn("child", workload("Deployment", "web"));
    yield "mend";
    s.render(s.kustomization("child", { wait: true, suspend: true }));
    yield "suspend";
  },

  async *"wait-for-broken-source"(s) {
    const { url } = await s.repository("empty");
    s.unit({ wait: true });
    s.render(
      namespaced("source.toolkit.fluxcd.io/v1", "GitRepository", "unused", {
        spec: { url, ref: { branch: "absent" }, interval: "1h" },
      }),
    );
    yield "deploy";
  },
};
