import { gitRepository, kustomization, namespace } from "./manifests.ts";

export const within = (name, object) => ({ ...object, metadata: { ...object.metadata, namespace: name } });

/** Makes the account `NAMESPACE/NAME` an administrator of one namespace or, without one, of the cluster. */
export function binding(account, of) {
  const [home, name] = account.split("/");
  return {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: of ? "RoleBinding" : "ClusterRoleBinding",
    metadata: { name: `${home}-${name}`, namespace: of },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", name, namespace: home }],
  };
}

/** A Kustomization in the tenant's namespace, from the source that has the namespace's name. */
export const unitOf = (tenant, name, spec = {}) =>
  within(tenant, kustomization(name, { sourceRef: { kind: "GitRepository", name: tenant }, ...spec }));

/** What a platform declares for a tenant: its namespace, the rights of its account `deployer`, and its repository. */
export const tenant = (name, url) => [
  namespace(name),
  binding(`${name}/deployer`, name),
  within(name, gitRepository(name, url)),
];

export const controller = (name, args) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace: "flux-system", labels: { "app.kubernetes.io/part-of": "flux" } },
  spec: { template: { spec: { containers: [{ name: "manager", image: "controller:1", args }] } } },
});

export const fluxInstance = (spec) => ({
  apiVersion: "fluxcd.controlplane.io/v1",
  kind: "FluxInstance",
  metadata: { name: "flux", namespace: "flux-system" },
  spec,
});
