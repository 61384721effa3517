import { SET_NAMESPACE } from "../api/cluster-resource-set.ts";
import { isList, isManifest, type Manifest } from "../api/manifest.ts";
import { aboutField } from "../diagnostics/diagnostic.ts";
import { InputError } from "../diagnostics/errors.ts";
import { sha256 } from "../formats/digest.ts";
import { type Json, listAt, objectAt, stringAt, valueAt } from "../formats/json.ts";
import { parseYaml, type YamlDocument } from "../formats/yaml/read.ts";
import { isFluxInstallation } from "./flux/installation.ts";

const SECRET_TYPE = "addons.cluster.x-k8s.io/resource-set";
const BASE64 = /^[A-Za-z0-9+/\s]*=?=?\s*$/;

/** The values of a set's ConfigMap or Secret, in the order of their keys. */
export type Payload = readonly { readonly key: string; readonly content: Buffer }[];

/** `within` leads to an item of a List. */
type FleetDocument = YamlDocument & { readonly within: string[] };

/** The documents of a file of the fleet path, with a List's items in its place. @throws InputError */
export function fleetDocumentsIn(file: string, content: Buffer): FleetDocument[] {
  return parseYaml(content, { file }).flatMap(({ value, line }): FleetDocument[] =>
    stringAt(value, "kind") === "List"
      ? listAt(value, "items").map((item, at) => ({ value: objectAt(item), line, within: ["items", String(at)] }))
      : [{ value, line, within: [] }],
  );
}

/** `NAMESPACE/KIND/NAME` of a ConfigMap or a Secret, and undefined for anything else. */
export function resourceKeyOf(value: Json): string | undefined {
  if (!isManifest(value) || value.apiVersion !== "v1" || !["ConfigMap", "Secret"].includes(value.kind))
    return undefined;
  return `${stringAt(value.metadata, "namespace") ?? SET_NAMESPACE}/${value.kind}/${value.metadata.name}`;
}

function valuesIn(resource: Json, field: string, encoding: "utf8" | "base64"): [string, Buffer][] {
  return Object.entries(objectAt(resource, field)).map(([key, value]) => {
    const text = value ?? "";
    if (typeof text !== "string")
      throw new InputError(aboutField("Invalid", [field, key], " is not text", 'start it with "|"'));
    if (encoding === "base64" && !BASE64.test(text)) {
      throw new InputError(
        aboutField("Invalid", [field, key], " is not base64", "encode it, or move it to stringData"),
      );
    }
    return [key, Buffer.from(text, encoding)];
  });
}

/** @throws InputError, which quotes no value. */
export function payloadOf(resource: Json): Payload {
  if (valueAt(resource, "sops") !== undefined) {
    throw new InputError("it is encrypted with SOPS, which the fleet path does not support");
  }
  const isSecret = stringAt(resource, "kind") === "Secret";
  if (isSecret && stringAt(resource, "type") !== SECRET_TYPE) throw new InputError(`its type must be ${SECRET_TYPE}`);
  const values = isSecret
    ? [...valuesIn(resource, "data", "base64"), ...valuesIn(resource, "stringData", "utf8")]
    : valuesIn(resource, "data", "utf8");
  return [...new Map(values)].sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, content]) => ({ key, content }));
}

/** The hash that Cluster API records for the same resource. */
export function hashOf(payload: Payload): string {
  return `sha256:${sha256(Buffer.concat(payload.map(({ content }) => content)))}`;
}

function manifestsIn(value: Json, position: { file: string; line: number }): Manifest[] {
  if (Array.isArray(value)) return value.flatMap((item) => manifestsIn(item, position));
  if (isList(value)) return manifestsIn(listAt(value, "items"), position);
  if (isManifest(value)) return isFluxInstallation(value) ? [] : [value];
  throw new InputError({ ...position, message: "expected an object with apiVersion, kind and metadata.name" });
}

/**
 * Each value holds YAML documents, JSON or a JSON array. Flux's installation is left out.
 * @throws InputError that names the key and the line.
 */
export function manifestsOf(payload: Payload): Manifest[] {
  return payload.flatMap(({ key, content }) =>
    parseYaml(content, { file: key, dialect: "values" }).flatMap(({ value, line }) =>
      manifestsIn(value, { file: key, line }),
    ),
  );
}
