import type { JsonObject } from "../../formats/json.ts";
import type { FluxKind } from "../../kinds/common/as-flux.ts";
import { KINDS } from "../../kinds/registry.ts";

const source = (standIn: JsonObject, shortName?: string): FluxKind => ({
  apiVersion: "source.toolkit.fluxcd.io/v1",
  standIn,
  ...(shortName && { shortName }),
});

/** The kinds that are no units. */
const OTHERS: Readonly<Record<string, FluxKind>> = {
  GitRepository: source({ url: "https://source.invalid" }, "gitrepo"),
  HelmRepository: source({ url: "https://source.invalid" }, "helmrepo"),
  OCIRepository: source({ url: "oci://source.invalid" }, "ocirepo"),
  Bucket: source({ bucketName: "invalid", endpoint: "source.invalid" }),
  HelmChart: {
    ...source({ chart: "invalid", sourceRef: { kind: "HelmRepository", name: "invalid" } }, "hc"),
    specOf: (spec) => (spec.reconcileStrategy === "Content" ? { ...spec, reconcileStrategy: "Revision" } : spec),
  },
  ExternalArtifact: source({}, "ea"),
  Receiver: {
    apiVersion: "notification.toolkit.fluxcd.io/v1",
    standIn: { type: "generic", resources: [], secretRef: { name: "invalid" } },
  },
};

/** By name: the sources, Receiver, and the kinds of unit that Flux has too. */
export function fluxKinds(): Map<string, FluxKind> {
  const units = KINDS.all.flatMap(({ name, asFlux }): [string, FluxKind][] => (asFlux ? [[name, asFlux]] : []));
  return new Map([...Object.entries(OTHERS), ...units]);
}

export function fluxKindOf(name: string): FluxKind | undefined {
  return KINDS.get(name)?.asFlux ?? (Object.hasOwn(OTHERS, name) ? OTHERS[name] : undefined);
}
