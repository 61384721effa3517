import { groupOf, type Manifest } from "../../api/manifest.ts";
import { unless } from "../../cluster/connection/api.ts";
import { type ClusterObjects, filterEach } from "../../cluster/objects/objects.ts";
import { poll } from "../../cluster/objects/poll.ts";
import type { FluxKind } from "../../kinds/common/as-flux.ts";
import type { Clock } from "../../system/clock.ts";
import { fluxKinds } from "./flux-kinds.ts";

const ESTABLISHING_MS = 10_000;
const ANYTHING = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const READY = '.status.conditions[?(@.type=="Ready")]';

const pluralOf = (kind: string): string => `${kind.toLowerCase().replace(/y$/, "ie")}s`;

/** It checks only `suspend`, the one field that is read back. */
function definitionOf(kind: string, { apiVersion, shortName }: FluxKind): Manifest {
  const [group, version] = apiVersion.split("/");
  const spec = { ...ANYTHING, properties: { suspend: { type: "boolean" } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${pluralOf(kind)}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural: pluralOf(kind), shortNames: shortName ? [shortName] : [], categories: ["fluxcd"] },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          schema: { openAPIV3Schema: { type: "object", properties: { spec, status: ANYTHING } } },
          additionalPrinterColumns: [
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
            { name: "Ready", type: "string", jsonPath: `${READY}.status` },
            { name: "Status", type: "string", jsonPath: `${READY}.message` },
          ],
        },
      ],
    },
  };
}

/** Adds the kinds to Kubernetes' own roles of these names. */
function roleOf(name: string, roles: readonly string[], verbs: string[]): Manifest {
  const labels = Object.fromEntries(roles.map((role) => [`rbac.authorization.k8s.io/aggregate-to-${role}`, "true"]));
  const rules = [...fluxKinds()].map(([kind, { apiVersion }]) => ({
    apiGroups: [groupOf(apiVersion)],
    resources: [pluralOf(kind)],
    verbs,
  }));
  return { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name, labels }, rules };
}

/** Creates the CRDs of the kinds that the cluster does not serve, and waits until it does. Nothing that exists is changed. */
export async function installDefinitions(objects: ClusterObjects, clock: Clock): Promise<void> {
  const kinds = await filterEach(
    [...fluxKinds()],
    async ([name, { apiVersion }]) => !(await objects.discovery.findAnyVersion(apiVersion, name)),
  );
  if (kinds.length === 0) return;
  // The roles go first, since nothing is created again once the kinds are served.
  const manifests = [
    roleOf("fairlead-flux-view", ["view", "edit", "admin"], ["get", "list", "watch"]),
    roleOf("fairlead-flux-edit", ["edit", "admin"], ["create", "update", "patch", "delete", "deletecollection"]),
    ...kinds.map(([name, kind]) => definitionOf(name, kind)),
  ];
  for (const manifest of manifests) await unless([409], objects.create(manifest, {}));
  const areServed = async (): Promise<boolean> =>
    (await Promise.all(kinds.map(([name, { apiVersion }]) => objects.discovery.find(apiVersion, name)))).every(Boolean);
  await poll(clock, areServed, ESTABLISHING_MS);
}
