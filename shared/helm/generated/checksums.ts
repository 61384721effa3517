import { sha256 } from "../../model/digest.ts";
import { isObject, type Json, stringAt, stringifyJson } from "../../model/json.ts";
import type { Manifest } from "../../model/manifest.ts";
import { stringifyYaml } from "../../model/yaml.ts";
import { FILENAME_ANNOTATION } from "../rendered.ts";
import { fieldsOf } from "./fields.ts";
import { matchExactly } from "./holes.ts";
import type { Place } from "./places.ts";
import { nameOf, saysChecksum } from "./purpose.ts";
import { byPath, type Versions } from "./versions.ts";

export interface Release {
  /** Each object as it will be deployed, but for its checksums. */
  readonly deploying: ReadonlyMap<Versions, Manifest>;
  /** The objects that hold something generated. */
  readonly varying: readonly Versions[];
  readonly checksums: readonly Place[];
}

const isConfiguration = ({ manifest }: Versions): boolean => ["Secret", "ConfigMap"].includes(manifest.kind);
const templateOf = ({ manifest }: Versions): string | undefined =>
  stringAt(manifest.metadata, "annotations", FILENAME_ANNOTATION);

/** Metadata that only the deployed object has does not count: a post-renderer may have added it. */
function hasChanged(object: Versions, { deploying, checksums }: Release, within = ""): boolean {
  const fields = byPath(fieldsOf(deploying.get(object) ?? object.manifest));
  const removed = [...object.previous.keys()].filter((path) => !path.startsWith("metadata."));
  const isOwnChecksum = (path: string): boolean => checksums.some((c) => c.object === object && c.field.path === path);
  return [...fields.keys(), ...removed].some(
    (path) =>
      path.startsWith(within) &&
      fields.get(path)?.text !== object.previous.get(path)?.text &&
      !path.endsWith(FILENAME_ANNOTATION) &&
      !isOwnChecksum(path),
  );
}

/** The Secrets and ConfigMaps that an object mounts, reads variables from, or names in its arguments. */
function usedBy(holder: Versions, { deploying }: Release): Versions[] {
  const namesAt = (path: RegExp): Set<string> =>
    new Set(holder.fields.filter((field) => path.test(field.path)).flatMap(({ text }) => text.split(/[^\w.-]+/)));
  const secrets = namesAt(/secret[^.[]*(?:\.name)?$|\.(?:args|command|value)$/i);
  const configMaps = namesAt(/configMap[^.[]*(?:\.name)?$|\.(?:args|command|value)$/i);
  return [...deploying.keys()]
    .filter(isConfiguration)
    .filter(({ manifest }) => (manifest.kind === "Secret" ? secrets : configMaps).has(manifest.metadata.name));
}

/** The generated content under a checksum: what its object uses, unless that cannot account for all its checksums. */
function generatedUnder(holder: Versions, release: Release): readonly Versions[] {
  const used = usedBy(holder, release).filter((object) => release.varying.includes(object));
  const distinct = new Set(release.checksums.filter(({ object }) => object === holder).map(({ field }) => field.text));
  if (used.length >= distinct.size) return used;
  const configuration = release.varying.filter(isConfiguration);
  return configuration.length > 0 ? configuration : release.varying;
}

/** Whether a checksum beside this one, over nothing generated, has changed and so restarts the pods anyway. */
function fixedChecksumChanged({ object: holder, field: { steps } }: Place, { checksums }: Release): boolean {
  return holder.fields.some(
    (field) =>
      saysChecksum(field.path) &&
      field.steps.slice(0, -1).join() === steps.slice(0, -1).join() &&
      !checksums.some((checksum) => checksum.field === field) &&
      holder.others.every((other) => other.some(({ path, text }) => path === field.path && text === field.text)) &&
      holder.previous.get(field.path)?.text !== field.text,
  );
}

/** The texts that Helm's `toYaml` and `toJson` make of an object's data, alone or with all else but its identity. */
function dataTexts({ manifest, fields }: Versions): string[] {
  const { apiVersion, kind, metadata, ...body } = manifest;
  const inClear = fields.filter(({ path }) => path.startsWith("data.")).map(({ steps, text }) => [steps[1], text]);
  const data = [body, { data: body.data }, body.data ?? body.stringData ?? {}, Object.fromEntries(inClear)];
  return data.map(sortKeys).flatMap((value) => [stringifyJson(value), stringifyYaml(value).replace(/\n$/, "")]);
}

function sortKeys(value: Json): Json {
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sortKeys(value[key] ?? null)]));
}

/** The Secrets and ConfigMaps from the same templates as `objects`. No template can take its own checksum. */
function siblingsOf(objects: readonly Versions[], holder: Versions, { deploying }: Release): Versions[] {
  const templates = new Set(objects.map(templateOf).filter((name) => name && name !== templateOf(holder)));
  return [...deploying.keys()].filter((object) => isConfiguration(object) && templates.has(templateOf(object)));
}

/**
 * Whether a checksum over generated content can stay. Most are taken over a template's text, which is not at hand, so
 * one stays while all that it may cover is as deployed.
 */
export function judgeChecksum(place: Place, release: Release): "keep" | "change" | "doubt" {
  const holder = place.object;
  const generated = generatedUnder(holder, release);
  if (generated.length === 0 || !matchExactly(place.parts, place.previous)) return "change";
  const known = generated.find((object) => dataTexts(object).some((text) => sha256(text) === place.field.text));
  if (known) return hasChanged(known, release, "data.") ? "change" : "keep";
  const covered = [...generated, ...siblingsOf(generated, holder, release)];
  if (covered.some((object) => hasChanged(object, release))) return "change";
  if (fixedChecksumChanged(place, release)) return "keep";
  const onlySecrets = /secret|password|credential|cert|tls/i.test(nameOf(place)) && !/config/i.test(nameOf(place));
  const others = usedBy(holder, release).filter(({ manifest }) => !onlySecrets || manifest.kind === "Secret");
  return others.some((object) => hasChanged(object, release)) ? "doubt" : "keep";
}
