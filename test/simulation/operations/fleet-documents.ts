import { cluster } from "../../support/manifests.ts";
import { ROOT } from "../intent.ts";

/**
 * The documents of the fleet path that an intent's `operations` replace or add, by file name:
 *
 * - `nameOfA`: the name of the Cluster that reaches the cluster `a`. Without one, it is removed.
 * - `rollout`: the `name` and the `approval` of a Rollout, whose last wave has `a`.
 */
export function operatedDocuments({ clusters, operations }) {
  if (operations === undefined) return {};
  const { nameOfA, rollout } = operations;
  const spec = { path: `./${ROOT}`, connection: { kubeconfig: { context: "a" } } };
  const last = { name: "last", clusterSelector: { matchLabels: { wave: "last" } }, approval: rollout?.approval };
  const others = { matchExpressions: [{ key: "wave", operator: "DoesNotExist" }] };
  const canary = { name: "canary", clusterSelector: others, soak: "2m" };
  return {
    a: nameOfA && cluster(nameOfA, spec, { wave: "last" }),
    rollout: rollout && {
      apiVersion: "fairlead.dev/v1",
      kind: "Rollout",
      metadata: { name: rollout.name },
      spec: { waves: clusters.length > 1 ? [canary, last] : [last] },
    },
  };
}
