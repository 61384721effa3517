import { claim, configMap, namespace } from "../../support/manifests.ts";

const NAMESPACE = { namespace: "flux-system" };

/**
 * The objects whose deletion must be held, by id. An intent's `data` gives the unit that renders each, by its name.
 *
 * - `first` and `second` are claims.
 * - `shop` is a Namespace, in which the root always renders `guest`.
 * - `database` owns a claim, by way of an object that an operator in the cluster made.
 */
export const HELD = {
  "persistentvolumeclaims/first": claim("first", NAMESPACE),
  "persistentvolumeclaims/second": claim("second", NAMESPACE),
  "namespaces/shop": namespace("shop"),
  "configmaps/database": { ...configMap("database", {}, NAMESPACE), data: undefined },
};
export const DATA = {
  ...HELD,
  "configmaps/guest": { ...configMap("guest", {}, { namespace: "shop" }), data: undefined },
};

export const HELD_NAMES = Object.values(HELD).map(({ metadata }) => metadata.name);

/** The manifests of the data in one unit's folder, by name. */
export function dataIn({ data = {} }, unit) {
  const rendered = Object.values(DATA).filter(({ metadata }) => data[metadata.name] === unit);
  return Object.fromEntries(rendered.map((manifest) => [manifest.metadata.name, manifest]));
}

/** What the database's operator has made. */
export function addOwned(cluster) {
  const ownedBy = (kind, name) => ({ ...NAMESPACE, ownerReferences: [{ apiVersion: "v1", kind, name }] });
  const data = { foreign: "yes" };
  cluster.create("secrets/set", { data, metadata: { name: "set", ...ownedBy("ConfigMap", "database") } });
  cluster.create("persistentvolumeclaims/owned", { data, metadata: { name: "owned", ...ownedBy("Secret", "set") } });
}
