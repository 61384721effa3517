import { aboutField, type Diagnostic, type FieldPath } from "../../diagnostics/diagnostic.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import { isObject, type Json, type JsonObject, listAt, numberAt, objectAt, valueAt } from "../../formats/json.ts";

/**
 * A field that the schema lacks, which is `misspelt` if it has one of nearly that name; a value that it rules out; or a
 * field that it requires. None quotes a value.
 */
export interface SchemaFault extends Diagnostic {
  readonly fault: "unknown" | "misspelt" | "wrong" | "missing";
}

const WORDS: Readonly<Record<string, string>> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
};
/** A variable, or an encrypted value. Either may turn out to be of any type. */
const UNRESOLVED = /\$\{|\*\*SOPS\*\*|ENC\[AES256_GCM,/;
const OF_EVERY_OBJECT = ["apiVersion", "kind", "metadata"];

function typeOf(value: Json): string {
  if (typeof value === "bigint" || Number.isInteger(value)) return "integer";
  return Array.isArray(value) ? "array" : typeof value;
}

/** Empty if any will do. */
function typesAllowedBy(schema: JsonObject): string[] {
  // A quantity has this mark too, and may be a fraction.
  if (schema["x-kubernetes-int-or-string"] === true) return ["number", "string"];
  return typeof schema.type === "string" && Object.hasOwn(WORDS, schema.type) ? [schema.type] : [];
}

function wrong(path: FieldPath, rest: string, fix?: string): SchemaFault[] {
  return [{ ...aboutField("Invalid", path, rest, fix), fault: "wrong" }];
}

function faultsOfScalar(value: Json, schema: JsonObject, path: FieldPath): SchemaFault[] {
  const choices = listAt(schema, "enum").map(String);
  // A webhook often puts its default in place of an empty text.
  if (choices.length > 0 && value !== "" && !choices.includes(String(value)))
    return wrong(path, ` must be one of ${choices.join(", ")}${suggestion(String(value), choices)}`);
  if (typeof value !== "number" || value === 0) return [];
  const [minimum = value, maximum = value] = [numberAt(schema, "minimum"), numberAt(schema, "maximum")];
  if (value < minimum) return wrong(path, ` must be at least ${minimum}`);
  return value > maximum ? wrong(path, ` must be at most ${maximum}`) : [];
}

function faultsOfMap(value: JsonObject, schema: JsonObject, path: FieldPath, isOpen: boolean): SchemaFault[] {
  const properties = objectAt(schema, "properties");
  const names = Object.keys(properties);
  const isWhole = schema["x-kubernetes-embedded-resource"] === true;
  const present = Object.entries(value).flatMap(([key, field]): SchemaFault[] => {
    if (field === undefined || (isWhole && OF_EVERY_OBJECT.includes(key))) return [];
    const own = valueAt(properties, key) ?? schema.additionalProperties;
    if (isObject(own)) return schemaFaultsOf(field, own, [...path, key], isOpen);
    if (own === true || isOpen || names.length === 0 || UNRESOLVED.test(key)) return [];
    const hint = suggestion(key, names);
    return [
      {
        ...aboutField("Invalid", [...path, key], ` is not a known field${hint}`),
        fault: hint ? "misspelt" : "unknown",
      },
    ];
  });
  const missing = listAt(schema, "required")
    .map(String)
    .filter((key) => valueAt(value, key) === undefined && valueAt(properties, key, "default") === undefined)
    .map((key): SchemaFault => ({ ...aboutField("Incomplete", [...path, key], " is required"), fault: "missing" }));
  return [...present, ...missing];
}

/**
 * Where a value departs from a structural OpenAPI schema, such as a CRD's. Patterns, formats and CEL rules are not tried.
 * `isInOpen`: it lies in a part that keeps unknown fields.
 */
export function schemaFaultsOf(value: Json, schema: JsonObject, path: FieldPath = [], isInOpen = false): SchemaFault[] {
  if (value === null || (typeof value === "string" && UNRESOLVED.test(value))) return [];
  const [type, allowed] = [typeOf(value), typesAllowedBy(schema)];
  if (allowed.length > 0 && !allowed.includes(type) && !(type === "integer" && allowed.includes("number"))) {
    const rest = ` must be ${allowed.map((one) => WORDS[one]).join(" or ")}, and is ${WORDS[type]}`;
    if (typeof value !== "object" && allowed.includes("string")) return wrong(path, rest, "put it in quotes");
    const isQuoted = typeof value === "string" && /^(-?[\d.]+|true|false)$/.test(value);
    return wrong(path, rest, isQuoted ? "write it without quotes" : undefined);
  }
  const isOpen = isInOpen || schema["x-kubernetes-preserve-unknown-fields"] === true;
  if (Array.isArray(value))
    return value.flatMap((item, at) => schemaFaultsOf(item, objectAt(schema, "items"), [...path, at], isOpen));
  return isObject(value) ? faultsOfMap(value, schema, path, isOpen) : faultsOfScalar(value, schema, path);
}
