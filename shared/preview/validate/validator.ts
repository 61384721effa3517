import { groupOf, isExcluded, type Manifest } from "../../api/manifest.ts";
import { kindDefinedBy, versionsServedBy } from "../../cluster/changes/definitions.ts";
import { loadTypes, type Types, typeNameOf } from "../../cluster/objects/built-in-types.ts";
import { aboutField, type Diagnostic } from "../../diagnostics/diagnostic.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import { digestOf } from "../../formats/digest.ts";
import { listAt, objectAt, stringAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { CIPHER_DIGESTS, isEncrypted } from "../../render/sops/objects.ts";
import { appliesItself, type RenderedUnit } from "../render/render-tree.ts";
import { schemaOfType } from "./built-in-schemas.ts";
import { type SchemaFault, schemaFaultsOf } from "./schema-faults.ts";

/** A caveat that is surely a mistake has the severity of an error. */
type FieldFault = Diagnostic & { readonly severity?: "error" };

/** What is wrong with an object's fields. The code is `Invalid` only where a pass is sure to fail, and else `Caveat`. */
export type Validator = (object: Manifest, unit?: RenderedUnit) => FieldFault[];

function asCaveat({ severity: _, ...fault }: FieldFault, rest = ""): Diagnostic {
  return { ...fault, code: "Caveat", message: fault.message + rest };
}

function faultsOfBuiltIn(types: Types, type: string, object: Manifest, isDropped: boolean): FieldFault[] {
  if (!types.has(type)) {
    const kinds = [...types].flatMap(([name, fields]) =>
      fields.has("kind") && fields.has("metadata") ? name.replace(/^.*?V\d+((alpha|beta)\d+)?/, "") : [],
    );
    const hint = kinds.includes(object.kind) ? "" : suggestion(object.kind, kinds);
    return hint ? [aboutField("Caveat", "kind", ` is not a known kind${hint}`)] : [];
  }
  return schemaFaultsOf(object, schemaOfType(types, type)).map((one): FieldFault => {
    if (object.kind.endsWith("Role")) return one;
    // A pass leaves it out and is Ready, so a review is the only place at which anybody is stopped.
    if (one.fault === "misspelt")
      return { ...asCaveat(one, isDropped ? ", so it is left out" : ""), severity: "error" };
    const rest = isDropped ? ", so it is left out unless the cluster is newer and has it" : "";
    return one.fault === "unknown" ? asCaveat(one, rest) : one;
  });
}

function faultsOfCustom(types: Types, crd: Manifest, object: Manifest): Diagnostic[] {
  const served = versionsServedBy(crd);
  if (!served.includes(object.apiVersion))
    return [aboutField("Invalid", "apiVersion", ` is not served by its CRD, which has ${served.join(", ") || "none"}`)];
  const version = listAt(crd, "spec", "versions").find((one) =>
    object.apiVersion.endsWith(`/${stringAt(one, "name")}`),
  );
  const schema = { ...objectAt(version, "schema", "openAPIV3Schema"), "x-kubernetes-embedded-resource": true };
  const judged = (one: SchemaFault): Diagnostic =>
    one.fault === "missing" ? asCaveat(one, ", so the object is refused unless a webhook fills that in") : one;
  return [
    ...schemaFaultsOf(object.metadata, schemaOfType(types, "V1ObjectMeta"), ["metadata"]),
    ...schemaFaultsOf(object, schema).filter(({ field }) => field?.[0] !== "status"),
  ].map(judged);
}

function typeOn(unit: RenderedUnit, groupAndKind: string): string {
  const { remote } = unit.rights;
  return `${remote ? digestOf({ ...remote, accounts: undefined }) : ""} ${groupAndKind}`;
}

/** Judges objects by the built-in types, and by the CRDs that these units render for the same cluster. */
export async function validatorFor(units: readonly RenderedUnit[]): Promise<Validator> {
  const types = await loadTypes();
  const definitions = Map.groupBy(
    units.flatMap((unit) =>
      unit.objects
        .filter(
          ({ apiVersion, kind }) => apiVersion === "apiextensions.k8s.io/v1" && kind === "CustomResourceDefinition",
        )
        .filter((crd) => !isExcluded(crd) && !isEncrypted(crd))
        .map((crd) => ({ crd, type: typeOn(unit, kindDefinedBy(crd)) })),
    ),
    ({ type }) => type,
  );
  return (given, unit) => {
    if (KINDS.isLifted(given) || isExcluded(given) || isEncrypted(given)) return [];
    const object = { ...given, status: undefined, [CIPHER_DIGESTS]: undefined };
    const isApplied = unit !== undefined && appliesItself(unit);
    const crds = unit && definitions.get(typeOn(unit, `${groupOf(object.apiVersion)}/${object.kind}`));
    // Of two units that render one CRD, either may be its keeper.
    const [custom] =
      crds?.map(({ crd }) => faultsOfCustom(types, crd, object)).sort((a, b) => a.length - b.length) ?? [];
    const type = typeNameOf(types, object);
    const faults: FieldFault[] = custom ?? (type === undefined ? [] : faultsOfBuiltIn(types, type, object, isApplied));
    // A cluster may get other fields than these: from a chart, with variables that only it has, or once a file is built.
    const isGuess = !isApplied || unit.warnings.some(({ code }) => code === "MissingValues");
    // No variable mends a field's name.
    return faults.map((fault) => (isGuess && !(isApplied && fault.severity) ? asCaveat(fault) : fault));
  };
}
