import { allowingDeletion, claim, configMap } from "../../support/manifests.ts";
import {
  admission,
  namespaced,
  role,
  secret,
  service,
  version,
  widget,
  widgetKind,
  withMetadata,
  workload,
} from "../objects.ts";

const NOWHERE = { service: { namespace: "nowhere", name: "webhook" } };

/** Fields that Git leaves empty, and that a controller may fill in. */
export const scenarios = {
  async *"empty-ca-bundle"(s) {
    const configuration = (failurePolicy) =>
      admission(s, "Validating", { ...NOWHERE, caBundle: "" }, { failurePolicy });
    s.render(configuration("Ignore"));
    yield "deploy";
    const injection = [{ op: "add", path: "/webhooks/0/clientConfig/caBundle", value: s.caBundle }];
    await s.patch(configuration(), injection, "cainjector");
    yield "inject";
    s.render(configuration("Fail"));
    yield "change";
  },

  async *"placeholder-ca-bundle"(s) {
    const webhook = { conversionReviewVersions: ["v1"], clientConfig: { ...NOWHERE, caBundle: "Cg==" } };
    const kind = widgetKind(s, { conversion: { strategy: "Webhook", webhook } });
    s.render(kind, widget(s, "a"));
    yield "deploy";
    await s.patch(
      kind,
      { spec: { conversion: { webhook: { clientConfig: { caBundle: s.caBundle } } } } },
      "cainjector",
    );
    yield "inject";
    s.render(withMetadata(kind, { labels: { release: "two" } }), widget(s, "a"));
    yield "change";
  },

  async *"empty-ca-bundle-of-crd"(s) {
    const webhook = { conversionReviewVersions: ["v1"], clientConfig: { ...NOWHERE, caBundle: "" } };
    const kind = widgetKind(s, { conversion: { strategy: "Webhook", webhook } });
    s.render(kind);
    yield "deploy";
    await s.patch(
      kind,
      { spec: { conversion: { webhook: { clientConfig: { caBundle: s.caBundle } } } } },
      "cainjector",
    );
    yield "inject";
  },

  async *"empty-volume-name"(s) {
    const data = claim("data", {}, { volumeName: "", storageClassName: "" });
    s.render(data);
    yield "deploy";
    await s.patch(data, { spec: { volumeName: "volume-1" } }, "kube-controller-manager");
    await s.status(data, { phase: "Bound" });
    yield "bind";
    s.render(withMetadata(allowingDeletion(data), { labels: { tier: "db" } }));
    yield "change";
  },

  async *"empty-service-fields"(s) {
    const web = (port) =>
      service("web", {
        type: "NodePort",
        clusterIP: "",
        externalIPs: [],
        loadBalancerIP: "",
        ports: [{ port: 80, nodePort: 0, targetPort: port }],
      });
    s.render(web(8080));
    yield "deploy";
    await s.patch(web(), { spec: { externalIPs: ["192.0.2.1"] } }, "balancer");
    yield "fill";
    s.render(web(9090));
    yield "change";
  },

  async *"empty-lists"(s) {
    const account = namespaced("v1", "ServiceAccount", "app", { imagePullSecrets: [], secrets: [] });
    const web = workload("Deployment", "web", { args: [], env: [] }, {}, { tolerations: [], nodeSelector: {} });
    s.render(account, web);
    yield "deploy";
    await s.patch(account, { imagePullSecrets: [{ name: "registry" }] }, "registry-operator");
    const spec = { tolerations: [{ key: "spot", operator: "Exists" }], nodeSelector: { pool: "spot" } };
    await s.patch(web, { spec: { template: { spec } } }, "placer");
    yield "fill";
  },

  async *"false-and-zero"(s) {
    const pods = { hostNetwork: false, automountServiceAccountToken: false, terminationGracePeriodSeconds: 0 };
    const web = workload("Deployment", "web", { tty: false }, { replicas: 0, paused: false, minReadySeconds: 0 }, pods);
    s.render(web);
    yield "deploy";
    const template = { spec: { automountServiceAccountToken: true, terminationGracePeriodSeconds: 9 } };
    await s.patch(web, { spec: { replicas: 1, paused: true, minReadySeconds: 5, template } }, "operator");
    yield "set";
  },

  async *"null-fields"(s) {
    const container = { env: null, resources: null, ports: null, volumeMounts: null };
    const web = workload("Deployment", "web", container, { replicas: null, strategy: null }, { volumes: null });
    const values = configMap("values", { empty: "", nothing: null }, { annotations: null, creationTimestamp: null });
    s.render(web, values, secret("token", { data: { key: null }, stringData: { other: null } }));
    yield "deploy";
    await s.patch(web, { spec: { replicas: 2 } }, "autoscaler");
    yield "scale";
  },

  async *"null-in-custom-resource"(s) {
    const properties = {
      plain: { type: "string" },
      nullable: { type: "string", nullable: true },
      defaulted: { type: "string", default: "x" },
    };
    s.render(
      widgetKind(s, { versions: [version("v1", properties)] }),
      widget(s, "a", { plain: "", nullable: null, defaulted: "" }),
    );
    yield "deploy";
    await s.patch(widget(s, "a"), { spec: { plain: "filled", nullable: "filled" } }, "operator");
    yield "fill";
  },

  async *"aggregated-cluster-role"(s) {
    const labels = { [`${s.group}/aggregate`]: "true" };
    const whole = {
      ...role(s.named("whole"), [], "ClusterRole"),
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: labels }] },
    };
    const part = withMetadata(
      role(s.named("part"), [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }], "ClusterRole"),
      { labels },
    );
    s.render(whole, part);
    yield "deploy";
    s.render(withMetadata(whole, { labels: { release: "two" } }), part);
    yield "change";
  },

  async *"emptied-role"(s) {
    s.render(role("reader", []));
    yield "deploy";
    await s.patch(role("reader"), { rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }] }, "operator");
    yield "grant";
  },
};
