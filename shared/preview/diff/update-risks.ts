import { isKustomization } from "../../api/kustomization.ts";
import { groupOf, hasMarker, isExcluded, type Manifest } from "../../api/manifest.ts";
import { ignoredPathsOf } from "../../cluster/changes/ignored-fields.ts";
import { deletesItself } from "../../cluster/changes/jobs.ts";
import { isForced } from "../../cluster/changes/recreate.ts";
import { digestOf } from "../../formats/digest.ts";
import { isObject, type Json, type JsonObject, stringAt, valueAt } from "../../formats/json.ts";
import { isHook } from "../../kinds/helm-release/helm/rendered.ts";
import { KINDS } from "../../kinds/registry.ts";
import { immutableChanges, withoutEmpty } from "./immutable-fields.ts";
import type { Concern } from "./risk.ts";
import type { TreeUnit } from "./unit-tree.ts";

/** One object before and after the change. */
export interface Update {
  readonly unit: TreeUnit;
  /** Under which the unit has it. */
  readonly key: string;
  readonly before: Manifest;
  readonly after: Manifest;
  /** The two, without what a diff hides. */
  readonly shown: readonly [JsonObject, JsonObject];
}

/** What becomes of an update that the cluster does not take. A dry run knows better than our list of fields. */
function refusalOf({ unit, key, before, after }: Update, ignored: readonly string[]): Concern | undefined {
  if (unit.answers) return unit.answers.get(key);
  // Helm replaces a hook, and an object of another name is a new one.
  if ((unit.rendering?.chart !== undefined && isHook(after)) || before.metadata.name !== after.metadata.name)
    return undefined;
  const isIgnored = (path: string): boolean =>
    ignored.some((pointer) => `/${path.replaceAll(".", "/")}/`.startsWith(`${pointer}/`));
  const fields = immutableChanges(before, after).filter((path) => !isIgnored(path));
  if (fields.length === 0) return undefined;
  const cause = `${fields.join(" and ")} cannot change${deletesItself(before) ? " while the Job exists" : ""}`;
  if (!isKustomization(unit.declared))
    return { type: "refused", message: `${cause}; give the object a new name, or delete it first` };
  return isForced(unit.declared.spec.force, [before, after])
    ? { type: "recreated", message: `${cause}, so force deletes the object and creates it again` }
    : { type: "refused", message: `${cause}; give the object a new name, or have it recreated with force` };
}

function restartsPods({ before, after }: Update): boolean {
  if (groupOf(after.apiVersion) !== "apps" || after.kind === "ReplicaSet") return false;
  const isIdle = valueAt(after, "spec", "paused") === true || valueAt(after, "spec", "replicas") === 0;
  if (isIdle || stringAt(after, "spec", "updateStrategy", "type") === "OnDelete") return false;
  const templateOf = (object: Manifest): string => digestOf(withoutEmpty(valueAt(object, "spec", "template")));
  return templateOf(before) !== templateOf(after);
}

/** Each `image` at any depth, by its place. An item of a list goes by its name, so that its order does not count. */
function imagesIn(value: Json | undefined, place = ""): [string, string][] {
  if (Array.isArray(value))
    return value.flatMap((item, at) => imagesIn(item, `${place}/${stringAt(item, "name") ?? at}`));
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, field]): [string, string][] =>
    key === "image" && typeof field === "string" ? [[place, field]] : imagesIn(field, `${place}/${key}`),
  );
}

function imageChanges({ shown }: Update): Concern[] {
  const old = new Map(imagesIn(shown[0].spec));
  const messages = imagesIn(shown[1].spec)
    .filter(([place, image]) => old.get(place) !== image)
    .map(([place, image]) => `${old.get(place) ?? "none"} → ${image}`);
  return [...new Set(messages)].map((message) => ({ type: "image", message }));
}

/** Whether the cluster refuses the update or the object is recreated, whether Pods restart, and which images change. */
export function concernsOf(update: Update): Concern[] {
  const { unit, after } = update;
  if (KINDS.isLifted(after)) return [];
  const spec = isKustomization(unit.declared) ? unit.declared.spec : undefined;
  const ignored = ignoredPathsOf(spec?.ignore ?? [], after);
  if (spec && (isExcluded(after) || hasMarker(after, "ssa", "ifnotpresent") || ignored.includes(""))) return [];
  const refusal = refusalOf(update, ignored);
  const restart: Concern[] = restartsPods(update) ? [{ type: "restart", message: "its Pods are replaced" }] : [];
  return [...(refusal ? [refusal] : restart), ...imageChanges(update)];
}
