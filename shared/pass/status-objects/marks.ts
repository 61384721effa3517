import type { Manifest } from "../../api/manifest.ts";
import { fieldsOf, managedFieldsOf } from "../../cluster/objects/managed-fields.ts";
import { digestOf } from "../../formats/digest.ts";
import { type JsonObject, listAt, numberAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import type { Act } from "../../store/records/interventions.ts";
import type { Wanted } from "./wanted.ts";

/** Says that Fairlead has written the object, and digests what it wrote. */
const WRITTEN = "fairlead.dev/written";
/** Which suspension `spec.suspend` stands for. If the two disagree, a person has changed the field. */
export const SUSPENDED = "fairlead.dev/suspended";
const IN_GIT = "in Git";
/** The annotations by which people ask Flux's controllers for something. */
export const REQUEST_PREFIX = "reconcile.fluxcd.io/";

/** An object that was copied from one of ours has another id, and so is not ours. */
const signatureOf = (id: string): string => `${digestOf(id).slice(0, 8)}-`;

export const markOf = (act: Act): string => new Date(act.at).toISOString();

export function annotationOf(object: JsonObject | undefined, name: string): string | undefined {
  return stringAt(object, "metadata", "annotations", name);
}

export function isOurs(id: string, live: Manifest): boolean {
  return annotationOf(live, WRITTEN)?.startsWith(signatureOf(id)) === true;
}

export function generationOf(live: JsonObject): number | undefined {
  return numberAt(live, "metadata", "generation");
}

export function isSuspendedIn(object: JsonObject | undefined): boolean {
  return valueAt(object, "spec", "suspend") === true;
}

/** Those that are not Flux's. With no controller to honour them, Flux's would keep a deleted object for ever. */
export function otherFinalizersOf(live: Manifest): string[] {
  return listAt(live.metadata, "finalizers")
    .map(String)
    .filter((finalizer) => !finalizer.includes("fluxcd.io"));
}

/** When the suspension began that the object stands for, unless it is Git's. */
export function suspendedAtOf(live: Manifest | undefined): number | undefined {
  return (isSuspendedIn(live) && Date.parse(annotationOf(live, SUSPENDED) ?? "")) || undefined;
}

/** What a person has done to `spec.suspend` since it was written. Git's own suspension is no person's. */
export function changeByHand(live: Manifest, act: Act | undefined, inGit: boolean): "suspend" | "resume" | undefined {
  const mark = annotationOf(live, SUSPENDED);
  if (isSuspendedIn(live)) return mark === undefined && !inGit ? "suspend" : undefined;
  return act && mark === markOf(act) ? "resume" : undefined;
}

export type Content = Pick<Wanted, "labels" | "annotations" | "spec">;

/** All that is written of an object. The requests that people have made of it are kept, until Git makes its own. */
export function contentOf(wanted: Wanted, act: Act | undefined, live: Manifest | undefined): Content {
  const { id, labels, spec } = wanted;
  const { [WRITTEN]: _written, [SUSPENDED]: _suspended, ...annotations } = wanted.annotations;
  const requests = Object.entries(objectAt(live, "metadata", "annotations")).filter(([name]) =>
    name.startsWith(REQUEST_PREFIX),
  );
  const suspension = act ? markOf(act) : spec.suspend === true ? IN_GIT : undefined;
  const marks = { [WRITTEN]: signatureOf(id) + digestOf([labels, annotations, spec]), [SUSPENDED]: suspension };
  const ofGit = annotationOf(live, WRITTEN) === marks[WRITTEN] ? {} : annotations;
  return {
    labels,
    annotations: { ...annotations, ...Object.fromEntries(requests), ...ofGit, ...marks },
    spec: act ? { ...spec, suspend: true } : spec,
  };
}

/**
 * Whether the live object was last written with this content. Only its generation tells whether its spec still is that.
 * A label or an annotation that kubectl has added counts against it. One of a controller's does not, or the two would take turns.
 */
export function wasWrittenWith({ labels, annotations, spec }: Content, live: Manifest): boolean {
  const byHand = fieldsOf(managedFieldsOf(live).filter((entry) => stringAt(entry, "manager")?.startsWith("kubectl")));
  const has = (place: string, entries: JsonObject): boolean =>
    Object.entries(entries).every(([name, value]) => valueAt(live.metadata, place, name) === value) &&
    Object.keys(objectAt(live.metadata, place)).every(
      (name) => name in entries || valueAt(byHand, "f:metadata", `f:${place}`, `f:${name}`) === undefined,
    );
  return has("labels", labels) && has("annotations", annotations) && isSuspendedIn(live) === (spec.suspend === true);
}
