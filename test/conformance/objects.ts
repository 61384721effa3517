/** Manifests that scenarios share, beyond those of `support/manifests.ts`. */

export const MARKER = "kustomize.toolkit.fluxcd.io";

export const namespaced = (apiVersion, kind, name, fields = {}) => ({
  apiVersion,
  kind,
  metadata: { name, namespace: "default" },
  ...fields,
});

export const clusterWide = (apiVersion, kind, name, fields = {}) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...fields,
});

export const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

/** With one of Flux's markers, such as `prune: disabled`. */
export const marked = (object, marker, value, place = "annotations") =>
  withMetadata(object, { [place]: { ...object.metadata[place], [`${MARKER}/${marker}`]: value } });

export const secret = (name, fields) => namespaced("v1", "Secret", name, fields);

export const service = (name, spec = {}) =>
  namespaced("v1", "Service", name, { spec: { ports: [{ port: 80 }], ...spec } });

export const podSpec = (container = {}, spec = {}) => ({
  containers: [{ name: "main", image: "web:1", ...container }],
  ...spec,
});

export const pod = (name, container, spec) => namespaced("v1", "Pod", name, { spec: podSpec(container, spec) });

export const workload = (kind, name, container, spec = {}, podFields = {}) =>
  namespaced("apps/v1", kind, name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: podSpec(container, podFields) },
      ...spec,
    },
  });

export const job = (name, image = "task:1", spec = {}, metadata = undefined) =>
  namespaced("batch/v1", "Job", name, {
    spec: { backoffLimit: 0, template: { metadata, spec: podSpec({ image }, { restartPolicy: "Never" }) }, ...spec },
  });

export const role = (name, rules, kind = "Role") =>
  (kind === "Role" ? namespaced : clusterWide)("rbac.authorization.k8s.io/v1", kind, name, { rules });

export const roleBinding = (name, roleName, account, kind = "Role") =>
  namespaced("rbac.authorization.k8s.io/v1", "RoleBinding", name, {
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: roleName },
    subjects: [{ kind: "ServiceAccount", name: account }],
  });

export const storageClass = (name, fields = {}) =>
  clusterWide("storage.k8s.io/v1", "StorageClass", name, { provisioner: "example.com/disk", ...fields });

const ANYTHING = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

/** A version of `widgetKind`, whose `spec` has these properties or, without them, any. */
export const version = (name, properties = undefined, fields = {}) => ({
  name,
  served: true,
  storage: true,
  subresources: { status: {} },
  schema: {
    openAPIV3Schema: {
      type: "object",
      properties: { spec: properties ? { type: "object", properties } : ANYTHING, status: ANYTHING },
    },
  },
  ...fields,
});

/** The CRD of the scenario's own kind, Widget. */
export const widgetKind = (s, spec = {}) =>
  clusterWide("apiextensions.k8s.io/v1", "CustomResourceDefinition", `widgets.${s.group}`, {
    spec: {
      group: s.group,
      names: { kind: "Widget", plural: "widgets" },
      scope: "Namespaced",
      versions: [version("v1")],
      ...spec,
    },
  });

export const widget = (s, name, spec = {}, apiVersion = "v1") =>
  namespaced(`${s.group}/${apiVersion}`, "Widget", name, { spec });

/** A `Validating` or `Mutating` webhook for the ConfigMaps of the scenario's namespace. */
export const admission = (s, type, clientConfig, fields = {}) =>
  clusterWide("admissionregistration.k8s.io/v1", `${type}WebhookConfiguration`, s.name, {
    webhooks: [
      {
        name: s.group,
        clientConfig,
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": s.name } },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["*"] }],
        ...fields,
      },
    ],
  });

/** Installs a webhook as an operator would, and waits until the API server calls it. Answers its configuration. */
export async function installWebhook(s, type, answer) {
  let called = false;
  const clientConfig = await s.webhook((request) => {
    called = true;
    return request.name === "probe" ? { allowed: true } : answer(request);
  });
  const configuration = admission(s, type, clientConfig);
  await s.create(configuration);
  await s.until("the webhook is called", async () => {
    await s.create(namespaced("v1", "ConfigMap", "probe"));
    await s.delete(namespaced("v1", "ConfigMap", "probe"));
    return called;
  });
  return configuration;
}

export const refusal = (message) => ({ allowed: false, status: { code: 403, message } });

export const condition = (type, status, reason = "Reported") => ({ type, status, reason });
