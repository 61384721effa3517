import { stringAt } from "../../model/json.ts";
import type { Manifest } from "../../model/manifest.ts";
import { fieldsOf } from "./fields.ts";
import { matchExactly } from "./holes.ts";
import type { Place } from "./places.ts";
import { nameOf, saysChecksum } from "./purpose.ts";
import { byPath, type Versions } from "./versions.ts";

/** Helm tells its post-renderer which template an object came from, and removes the annotation afterwards. */
const TEMPLATE_ANNOTATION = "postrenderer.helm.sh/postrender-filename";

export interface Release {
  /** Each object as it will be deployed, but for its checksums. */
  readonly deploying: ReadonlyMap<Versions, Manifest>;
  /** The objects that hold something generated. */
  readonly varying: readonly Versions[];
  readonly checksums: readonly Place[];
}

const isConfiguration = ({ manifest }: Versions): boolean => ["Secret", "ConfigMap"].includes(manifest.kind);
const templateOf = ({ manifest }: Versions): string | undefined =>
  stringAt(manifest.metadata, "annotations", TEMPLATE_ANNOTATION);

/** Metadata that only the deployed object has does not count: a post-renderer may have added it. */
function hasChanged(object: Versions, { deploying, checksums }: Release): boolean {
  const fields = byPath(fieldsOf(deploying.get(object) ?? object.manifest));
  const removed = [...object.previous.keys()].filter((path) => !path.startsWith("metadata."));
  const isOwnChecksum = (path: string): boolean => checksums.some((c) => c.object === object && c.field.path === path);
  return [...fields.keys(), ...removed].some(
    (path) =>
      fields.get(path)?.text !== object.previous.get(path)?.text &&
      !path.endsWith(TEMPLATE_ANNOTATION) &&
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

/** Whether a checksum over nothing generated has changed, which restarts the pods and accounts for changed files. */
function fixedChecksumChanged(holder: Versions, { checksums }: Release): boolean {
  return holder.fields.some(
    (field) =>
      saysChecksum(field.path) &&
      !checksums.some((checksum) => checksum.field === field) &&
      holder.others.every((other) => other.some(({ path, text }) => path === field.path && text === field.text)) &&
      holder.previous.get(field.path)?.text !== field.text,
  );
}

/**
 * Whether a checksum over generated content can stay. It cannot be computed again, because it is taken over a
 * template's text, so it stays while all that it may cover is as deployed.
 */
export function judgeChecksum(place: Place, release: Release): "keep" | "change" | "doubt" {
  const holder = place.object;
  const generated = generatedUnder(holder, release);
  const templates = new Set(generated.flatMap((object) => templateOf(object) ?? []));
  const siblings = [...release.deploying.keys()].filter(
    (object) => isConfiguration(object) && templates.has(templateOf(object) ?? ""),
  );
  if (generated.length === 0 || !matchExactly(place.parts, place.previous)) return "change";
  if ([...generated, ...siblings].some((object) => hasChanged(object, release))) return "change";
  if (fixedChecksumChanged(holder, release)) return "keep";
  const onlySecrets = /secret|password|credential|cert|tls/i.test(nameOf(place)) && !/config/i.test(nameOf(place));
  const others = usedBy(holder, release).filter(({ manifest }) => !onlySecrets || manifest.kind === "Secret");
  return others.some((object) => hasChanged(object, release)) ? "doubt" : "keep";
}
