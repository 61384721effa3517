import { stringAt } from "../model/json.ts";
import { groupOf, type Manifest } from "../model/manifest.ts";

const CONTROLLER = "(source|kustomize|helm|notification|image-reflector|image-automation)-controller|source-watcher";
const FLUX_CRD = /\.(toolkit|extensions)\.fluxcd\.io$/;

/** By `group/kind`. Flux appends its namespace to some of the names. */
const NAMES: ReadonlyMap<string, RegExp> = new Map([
  ["apps/Deployment", new RegExp(`^(${CONTROLLER})$`)],
  ["/ServiceAccount", new RegExp(`^(${CONTROLLER})$`)],
  ["/Service", new RegExp(`^(${CONTROLLER}|webhook-receiver)$`)],
  ["/ResourceQuota", /^critical-pods(-|$)/],
  ["networking.k8s.io/NetworkPolicy", /^(allow-egress|allow-scraping|allow-webhooks|deny-ingress)$/],
  ["rbac.authorization.k8s.io/ClusterRole", /^(crd-controller|flux-edit|flux-view)(-|$)/],
  ["rbac.authorization.k8s.io/ClusterRoleBinding", /^(crd-controller|cluster-reconciler)(-|$)/],
]);

/**
 * Whether `flux install` is where this object comes from, its Namespace excepted. Only `apiVersion`, `kind` and
 * `metadata` are read. Flux's label is not enough, since users put it on their own monitors and ingresses.
 */
export function isFluxInstallation({ apiVersion, kind, metadata }: Manifest): boolean {
  const type = `${groupOf(apiVersion)}/${kind}`;
  if (type === "apiextensions.k8s.io/CustomResourceDefinition") return FLUX_CRD.test(metadata.name);
  const isLabelled = stringAt(metadata, "labels", "app.kubernetes.io/part-of") === "flux";
  return isLabelled && (NAMES.get(type)?.test(metadata.name) ?? false);
}
