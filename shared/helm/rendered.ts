import { digestOf } from "../model/digest.ts";
import { InputError } from "../model/errors.ts";
import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from "../model/json.ts";
import { isManifest, type Manifest } from "../model/manifest.ts";
import { parseYaml, stringifyYaml } from "../model/yaml.ts";
import { isList } from "../render/list.ts";

/** Helm marks what it hands to a post-renderer with the template's name, and takes the mark off afterwards. */
export const FILENAME_ANNOTATION = "postrenderer.helm.sh/postrender-filename";
/** Kubernetes cuts a `generateName` to this length. */
const MAX_NAME_PREFIX = 58;

/** Adds annotations that the object does not have yet. */
export function withAnnotations<T extends JsonObject>(object: T, added: JsonObject): T {
  if (Object.keys(added).length === 0) return object;
  const annotations = { ...added, ...objectAt(object, "metadata", "annotations") };
  return { ...object, metadata: { ...objectAt(object, "metadata"), annotations } };
}

/** An item takes over what Helm reads from its list, and in a list such as `RoleList` its kind. */
function flatten(value: Json): Json[] {
  if (!isList(value)) return [value];
  const annotations = Object.entries(objectAt(value, "metadata", "annotations"));
  const forHelm = Object.fromEntries(annotations.filter(([key]) => /(^|\.)helm\.sh\//.test(key)));
  const type = { apiVersion: stringAt(value, "apiVersion"), kind: stringAt(value, "kind")?.replace(/List$/, "") };
  return listAt(value, "items")
    .filter((item) => item !== null)
    .flatMap((item) => flatten(isObject(item) ? withAnnotations({ ...type, ...item }, forHelm) : item));
}

/** The documents of a stream as Kubernetes' clients read them, with lists replaced by their items. */
export function documentsOf(content: string | Buffer, file: string): Json[] {
  return parseYaml(content, { file, dialect: "values" }).flatMap(({ value }) => flatten(value));
}

function withoutMarks(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutMarks);
  if (!isObject(value)) return value;
  const fields = Object.entries(value).filter(([key]) => key !== FILENAME_ANNOTATION);
  return Object.fromEntries(fields.map(([key, field]) => [key, withoutMarks(field ?? null)]));
}

/** Where annotations have a YAML anchor, Helm's mark also turns up at each alias, from which Helm never takes it off. */
function markedOnce(value: Json): Json {
  const file = stringAt(value, "metadata", "annotations", FILENAME_ANNOTATION);
  if (file === undefined) return value;
  return withAnnotations(objectAt(withoutMarks(value)), { [FILENAME_ANNOTATION]: file });
}

/** Server-side apply, kustomize and Helm's own clean-up of hooks all need a name. */
function named(value: Json, earlier: Map<string, number>): Json {
  const prefix = stringAt(value, "metadata", "generateName");
  if (!isObject(value) || !prefix || stringAt(value, "metadata", "name")) return value;
  const count = earlier.get(prefix) ?? 0;
  earlier.set(prefix, count + 1);
  const name = prefix.slice(0, MAX_NAME_PREFIX) + digestOf([value, count]).slice(0, 5);
  return { ...value, metadata: { ...objectAt(value, "metadata"), name } };
}

/**
 * Reads what Helm hands to a post-renderer, prints or stores: `yes` is true, the last of a repeated key wins, and empty
 * documents vanish. An object with only a `generateName` gets a name that follows from its content.
 * @throws InputError, which quotes no content, for a document that is no Kubernetes object.
 */
export function parseRendered(text: string): Manifest[] {
  const generated = new Map<string, number>();
  return documentsOf(text, "the rendered chart").map((document) => {
    const value = named(markedOnce(document), generated);
    if (isManifest(value)) return value;
    const template = stringAt(value, "metadata", "annotations", FILENAME_ANNOTATION) ?? "the chart";
    const what = stringAt(value, "kind") ? `a ${stringAt(value, "kind")}` : "a document";
    throw new InputError(`${template} renders ${what} that lacks apiVersion, kind or metadata.name as text`);
  });
}

/** Never empty, since Helm takes a post-renderer without output for a broken one. */
export function stringifyRendered(manifests: readonly Manifest[]): string {
  return manifests.map((manifest) => `---\n${stringifyYaml(manifest)}`).join("") || "# no objects\n";
}
