// What `eject` adds to one of Flux's objects beyond Git. A parent's apply removes every field that kustomize-controller or
// kubectl has set and Git lacks, so these have a field manager of their own.

import { groupOf, type Manifest, refOf } from "../../api/manifest.ts";
import { appliedBy, fieldsOf, managedFieldsOf, overlaid } from "../../cluster/objects/managed-fields.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { type JsonObject, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import { isSuspendedIn } from "../../pass/status-objects/marks.ts";

const EJECT_MANAGER = "fairlead-eject";
/** That of `flux suspend`. */
const FLUX_CLI_MANAGER = "flux";
const WHY = "fairlead.dev/suspended-because";
const SINCE = "fairlead.dev/suspended-at";
const RECONCILE = "kustomize.toolkit.fluxcd.io/reconcile";

export interface Marks {
  /** Why the object is to be suspended. */
  readonly why?: string | undefined;
  /** A person has suspended it in the cluster. */
  readonly isSuspendedByHand?: boolean;
  /** The Cluster's variables, for `postBuild.substitute`. */
  readonly vars?: JsonObject | undefined;
}

/** With `suspend: false` in Git, the parent would resume the object, unless it is told to leave the object alone. */
function needsShield(manifest: Manifest): boolean {
  return valueAt(manifest, "spec", "suspend") === false;
}

function partOf({ apiVersion, kind, metadata }: Manifest, annotations: JsonObject, spec?: JsonObject): Manifest {
  const named = { namespace: metadata.namespace, name: metadata.name };
  const hasAny = Object.keys(annotations).length > 0;
  return { apiVersion, kind, metadata: { ...named, ...(hasAny && { annotations }) }, ...(spec && { spec }) };
}

/** The fields that the marks add to the manifest. */
function markedFieldsOf(manifest: Manifest, { why, isSuspendedByHand, vars }: Marks, now: number): Manifest {
  const shield = (why !== undefined || isSuspendedByHand) && needsShield(manifest);
  const annotations = {
    ...(why !== undefined && { [WHY]: why, [SINCE]: new Date(now).toISOString() }),
    ...(shield && { [RECONCILE]: "disabled" }),
  };
  const spec = { ...(why !== undefined && { suspend: true }), ...(vars && { postBuild: { substitute: vars } }) };
  return partOf(manifest, annotations, Object.keys(spec).length > 0 ? spec : undefined);
}

/** The manifest with the spec that its marks give it. */
export function withMarks(manifest: Manifest, { why, isSuspendedByHand, vars }: Marks): Manifest {
  const suspension = (why !== undefined || isSuspendedByHand) && { suspend: true };
  const added = { ...suspension, ...(vars && { postBuild: { substitute: vars } }) };
  return { ...manifest, spec: overlaid(objectAt(manifest, "spec"), added) };
}

export async function writeMarks(
  objects: ClusterObjects,
  manifest: Manifest,
  marks: Marks,
  now: number,
): Promise<void> {
  if (marks.isSuspendedByHand)
    await objects.apply(partOf(manifest, {}, { suspend: true }), { manager: FLUX_CLI_MANAGER });
  const fields = markedFieldsOf(manifest, marks, now);
  if (fields.spec || fields.metadata.annotations) await objects.apply(fields, { manager: EJECT_MANAGER });
}

export async function removeMarks(objects: ClusterObjects, live: Manifest): Promise<void> {
  if (managedFieldsOf(live).some(appliedBy(EJECT_MANAGER)))
    await objects.apply(partOf(live, {}), { manager: EJECT_MANAGER });
}

/** The suspension that `eject` gave the object, if any. It is no longer `inForce` once a person has resumed the object. */
export function suspensionIn(live: JsonObject | undefined): { why: string; at: number; inForce: boolean } | undefined {
  const [why, since] = [WHY, SINCE].map((key) => stringAt(live, "metadata", "annotations", key));
  if (live === undefined || why === undefined) return undefined;
  const ours = fieldsOf(managedFieldsOf(live).filter(appliedBy(EJECT_MANAGER)));
  const inForce = isSuspendedIn(live) && valueAt(ours, "f:spec", "f:suspend") !== undefined;
  return { why, at: Date.parse(since ?? "") || 0, inForce };
}

/** The commands that have Flux run a suspended unit again. */
export function resumeCommandsOf(manifest: Manifest): string[] {
  const { apiVersion, kind, namespace, name } = refOf(manifest);
  const unshield = `kubectl -n ${namespace} annotate ${kind}.${groupOf(apiVersion)} ${name} ${RECONCILE}-`;
  const noun = apiVersion.startsWith("source.") ? `source ${kind.replace(/Repository|Helm(?=Chart)/, "")}` : kind;
  return [...(needsShield(manifest) ? [unshield] : []), `flux -n ${namespace} resume ${noun.toLowerCase()} ${name}`];
}
