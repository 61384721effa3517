import { decodeFluxObject, type Source } from "../../api/flux-object.ts";
import type { Manifest } from "../../api/manifest.ts";
import { FLEET_SOURCE_ID, FLUX_SYSTEM, PATH_SOURCE_ID } from "../../api/unit-id.ts";
import { UNVERIFIED_FLEET } from "../../api/verify.ts";
import { InputError } from "../../diagnostics/errors.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import type { Leaf } from "./source-tree.ts";

/** The part of a cluster's assignment that resolving reads. Clusters that agree in it have the same units. */
export type Assigned = Pick<
  Assignment,
  "roots" | "vars" | "unsetVars" | "settings" | "source" | "artifact" | "selector"
> & {
  /** For a preview: the ConfigMaps and Secrets that something other than Git puts on the cluster. */
  readonly given?: readonly Manifest[];
};

/** Whether the assignment, and not a declaration, says where the source is. */
export function isBuiltIn(id: string): boolean {
  return id === PATH_SOURCE_ID || id === FLEET_SOURCE_ID;
}

/**
 * The source as it is declared or, for a built-in one, as the assignment gives it.
 * @throws InputError if its declaration asks for signatures that the fleet does not check.
 */
export function sourceOf({ id, source: declared }: Leaf, { artifact, selector, source }: Assigned): Source {
  if (declared !== undefined && !isBuiltIn(id)) return declared;
  const own = id === PATH_SOURCE_ID ? source : undefined;
  const object = decodeFluxObject({
    apiVersion: "source.toolkit.fluxcd.io/v1",
    kind: "GitRepository",
    metadata: { namespace: FLUX_SYSTEM, name: FLUX_SYSTEM },
    spec: own ?? { url: artifact.mirror.url, ref: { [selector.by]: selector.value } },
  });
  if (object.kind !== "GitRepository") throw new InputError("it is not a GitRepository");
  if (declared?.kind !== "GitRepository") return object;
  const { verify, recurseSubmodules, suspend } = declared.spec;
  if (verify && !(own ? object.spec.verify : artifact.mirror.signers)) throw new InputError(UNVERIFIED_FLEET);
  return { ...object, spec: { ...object.spec, suspend, ...(recurseSubmodules && { recurseSubmodules }) } };
}
