import { readFileSync } from "node:fs";
import { describeObject, isList, isManifest, type Manifest, refOf } from "../../api/manifest.ts";
import { codeOf, InputError } from "../../diagnostics/errors.ts";
import { type Json, listAt } from "../../formats/json.ts";
import { parseYaml } from "../../formats/yaml/read.ts";

/** ConfigMaps and Secrets that something other than Git puts on one cluster or, without a name, on all. */
export interface GivenObjects {
  readonly cluster: string | undefined;
  readonly objects: readonly Manifest[];
}

function objectsIn(value: Json, place: string): Manifest[] {
  if (value === null) return [];
  if (isList(value)) return listAt(value, "items").flatMap((item) => objectsIn(item, place));
  if (!isManifest(value) || value.apiVersion !== "v1" || !["ConfigMap", "Secret"].includes(value.kind))
    throw new InputError(
      `${place}: --objects takes ConfigMaps and Secrets, which are all that units read; remove the rest`,
    );
  if (refOf(value).namespace === "")
    throw new InputError(`${place}: ${describeObject(refOf(value))} has no metadata.namespace; add it`);
  return [value];
}

/** Reads an argument of `--objects`: `FILE` or `CLUSTER=FILE`. @throws InputError */
export function readGivenObjects(argument: string): GivenObjects {
  const [, cluster, file = argument] = /^([a-z0-9][a-z0-9.-]*)=(.+)$/s.exec(argument) ?? [];
  let content: Buffer;
  try {
    content = readFileSync(file);
  } catch (error) {
    throw new InputError(`--objects: ${file} cannot be read (${codeOf(error)})`, { cause: error });
  }
  return {
    cluster,
    objects: parseYaml(content, { file }).flatMap(({ value, line }) => objectsIn(value, `${file}:${line}`)),
  };
}

/** Those for the cluster alone come last, and so win. */
export function objectsGivenTo(cluster: string | undefined, given: readonly GivenObjects[]): Manifest[] {
  return [undefined, cluster].flatMap((name) => given.flatMap((one) => (one.cluster === name ? one.objects : [])));
}
