import { claim, configMap } from "../../support/manifests.ts";
import {
  clusterWide,
  job,
  namespaced,
  pod,
  role,
  secret,
  service,
  version,
  widget,
  widgetKind,
  withMetadata,
  workload,
} from "../objects.ts";

export const batches = { pruning: ["namespace-on-cluster-wide-object", "missing-namespace"] };

/** Fields that are unknown, the server's own, or spelt in another way than the server stores them. */
export const scenarios = {
  async *"unknown-field"(s) {
    s.render(workload("Deployment", "web", { securityContext: { fsGroup: 2000, runAsUser: 1000 } }), {
      ...configMap("settings", { a: "1" }, { label: "misplaced" }),
      spec: { a: 1 },
    });
    yield "deploy";
  },

  async *"miscased-field"(s) {
    s.render(workload("Deployment", "web", { imagepullpolicy: "Never" }, { Replicas: 3 }));
    yield "deploy";
  },

  async *"unknown-field-of-custom-resource"(s) {
    const kind = widgetKind(s, { versions: [version("v1", { size: { type: "integer" } })] });
    s.render(kind, widget(s, "a", { size: 1, colour: "red" }));
    yield "deploy";
    s.render(kind, widget(s, "a", { size: 1 }));
    yield "mend";
  },

  async *"unknown-field-of-role"(s) {
    s.render(role("reader", [{ apiGroups: [""], resources: ["secrets"], resourceName: ["one"], verbs: ["get"] }]));
    yield "deploy";
  },

  async *"wrong-type"(s) {
    s.render(workload("Deployment", "web", { env: [{ name: "PORT", value: 80 }] }));
    yield "deploy";
    s.render(workload("Deployment", "web", { env: [{ name: "PORT", value: "80" }] }));
    yield "mend";
  },

  async *quantities(s) {
    const resources = { requests: { cpu: 0.5, memory: "1024Mi" }, limits: { cpu: 2, memory: 2e9 } };
    const quota = namespaced("v1", "ResourceQuota", "quota", {
      spec: { hard: { secrets: 1000, "requests.storage": "0.5Ti" } },
    });
    s.render(workload("Deployment", "web", { resources }), quota);
    yield "deploy";
  },

  async *"ports-without-protocol"(s) {
    const objects = (...ports) => [
      service("dns", { ports }),
      workload("Deployment", "dns", { ports: ports.map(({ port, ...rest }) => ({ containerPort: port, ...rest })) }),
    ];
    s.render(...objects({ name: "tcp", port: 53 }));
    yield "deploy";
    s.render(...objects({ name: "udp", port: 53, protocol: "UDP" }, { name: "tcp", port: 53 }));
    yield "add";
    s.render(...objects({ name: "tcp", port: 5353, protocol: "" }));
    yield "move";
  },

  async *"repeated-variable"(s) {
    s.render(
      workload("Deployment", "web", {
        env: [
          { name: "A", value: "1" },
          { name: "A", value: "2" },
        ],
      }),
    );
    yield "deploy";
  },

  async *"string-data"(s) {
    s.render(secret("db", { data: { user: btoa("old"), host: btoa("db") }, stringData: { user: "app", note: "é\n" } }));
    yield "deploy";
    s.render(secret("db", { stringData: { user: "app" } }));
    yield "drop";
    s.render(secret("db", { stringData: {} }));
    yield "empty";
  },

  async *"folded-base64"(s) {
    s.render(secret("key", { data: { key: `${btoa("a".repeat(57))}\n${btoa("b")}\n` } }), {
      ...configMap("blob"),
      binaryData: { blob: "AAEC/w==\n" },
    });
    yield "deploy";
  },

  async *"secret-filled-by-controller"(s) {
    const certificate = secret("certificate", { type: "kubernetes.io/tls", data: { "tls.crt": "", "tls.key": "" } });
    const empty = secret("empty", { data: {} });
    s.render(certificate, empty);
    yield "deploy";
    for (const object of [certificate, empty]) await s.patch(object, { data: { "tls.crt": btoa("issued") } }, "issuer");
    yield "fill";
  },

  async *"status-in-git"(s) {
    const status = { acceptedNames: { kind: "", plural: "" }, conditions: [], storedVersions: [] };
    s.unit({ wait: true });
    s.render(
      { ...widgetKind(s, { versions: [version("v1", undefined, { subresources: undefined })] }), status },
      {
        ...widget(s, "a"),
        status: { conditions: [{ type: "Ready", status: "False" }] },
      },
    );
    yield "deploy";
  },

  async *"exported-metadata"(s) {
    const exported = {
      creationTimestamp: "2020-01-01T00:00:00Z",
      generation: 7,
      selfLink: "/api/v1/x",
      managedFields: [],
    };
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": '{"kind":"ConfigMap"}\n' };
    s.render(configMap("dated", { a: "1" }, exported), configMap("annotated", { a: "1" }, { annotations }));
    yield "deploy";
    s.render(configMap("dated", { a: "2" }, exported), configMap("annotated", { a: "2" }, { annotations }));
    yield "change";
  },

  async *"exported-uid"(s) {
    s.render(configMap("copy", { a: "1" }, { uid: "6f1c1a52-0000-4000-8000-000000000001", resourceVersion: "1" }));
    yield "deploy";
  },

  async *"claim-templates"(s) {
    const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claim("data").spec }];
    s.render(workload("StatefulSet", "db", {}, { replicas: 0, serviceName: "db", volumeClaimTemplates }));
    yield "deploy";
    s.render(
      workload("StatefulSet", "db", { image: "web:2" }, { replicas: 0, serviceName: "db", volumeClaimTemplates }),
    );
    yield "change";
  },

  async *"autoscaler-metrics"(s) {
    const metric = (name) => ({
      type: "Resource",
      resource: { name, target: { type: "Utilization", averageUtilization: 80 } },
    });
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
    const autoscaler = (apiVersion, spec) =>
      namespaced(apiVersion, "HorizontalPodAutoscaler", "web", { spec: { scaleTargetRef, maxReplicas: 3, ...spec } });
    s.render(autoscaler("autoscaling/v1", { targetCPUUtilizationPercentage: 50 }));
    yield "deploy";
    s.render(autoscaler("autoscaling/v2", { metrics: [metric("memory"), metric("cpu")] }));
    yield "upgrade";
    s.render(autoscaler("autoscaling/v2", { metrics: [metric("memory")] }));
    yield "drop";
  },

  async *"strategy-change"(s) {
    s.render(workload("Deployment", "web"));
    yield "deploy";
    s.render(workload("Deployment", "web", {}, { strategy: { type: "Recreate" } }));
    yield "recreate";
    s.render(workload("Deployment", "web", {}, { strategy: { type: "Recreate", rollingUpdate: null } }));
    yield "null";
  },

  async *"service-type-change"(s) {
    s.render(service("web", { type: "LoadBalancer", externalTrafficPolicy: "Local" }));
    yield "deploy";
    s.render(service("web"));
    yield "inside";
    s.render(service("web", { type: "ExternalName", externalName: "web.example.com" }));
    yield "external";
  },

  async *"empty-selectors"(s) {
    const policy = namespaced("networking.k8s.io/v1", "NetworkPolicy", "deny", {
      spec: {
        podSelector: {},
        policyTypes: ["Ingress", "Egress"],
        ingress: [],
        egress: [{}, { to: [{ namespaceSelector: {} }] }],
      },
    });
    const budget = namespaced("policy/v1", "PodDisruptionBudget", "all", { spec: { selector: {}, maxUnavailable: 0 } });
    const volumes = [{ name: "tmp", emptyDir: {} }];
    s.render(policy, budget, pod("web", { securityContext: {} }, { volumes, automountServiceAccountToken: false }));
    yield "deploy";
    await s.patch(policy, { spec: { podSelector: { matchLabels: { app: "none" } }, ingress: [{}] } });
    yield "open";
  },

  async *"namespace-on-cluster-wide-object"(s) {
    const reader = withMetadata(role(s.name, [], "ClusterRole"), { namespace: "default" });
    const thing = widget(s, s.name);
    const kind = widgetKind(s, { scope: "Cluster" });
    s.render(reader, kind, thing);
    yield "deploy";
    s.render(role(s.name, [], "ClusterRole"), kind, clusterWide(thing.apiVersion, "Widget", s.name, { spec: {} }));
    yield "mend";
    s.render(kind);
    yield "drop";
  },

  async *"missing-namespace"(s) {
    s.render(clusterWide("v1", "ConfigMap", s.name));
    yield "deploy";
    s.unit({ targetNamespace: s.name });
    yield "target";
  },

  async *"generated-name"(s) {
    s.render(withMetadata(job("once"), { name: undefined, generateName: "once-" }));
    yield "deploy";
  },
};
