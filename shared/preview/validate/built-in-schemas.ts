import type { Types } from "../../cluster/objects/built-in-types.ts";
import type { JsonObject } from "../../formats/json.ts";
import { remembered } from "../../system/cache.ts";

/** The Kubernetes client calls a quantity text, though `cpu: 1` is one. These are the fields that hold any. */
const QUANTITY = new RegExp(
  [
    "\\.(limits|requests|hard|capacity|allocatable|overhead|podFixed|sizeLimit|divisor|maximumVolumeSize)$",
    "LimitRangeItem\\.",
    "MetricTarget\\.(value|averageValue)$",
    "HPAScalingRules\\.tolerance$",
    "(Counter|DeviceCapacity)\\.value$",
    "(CapacityRequestPolicy(Range)?|NodeAllocatableResourceMapping)\\.",
  ].join("|"),
);
const NUMBER_OR_TEXT = { "x-kubernetes-int-or-string": true };
const SCALARS: Readonly<Record<string, JsonObject>> = {
  string: { type: "string" },
  Date: { type: "string" },
  number: { type: "integer" },
  boolean: { type: "boolean" },
  IntOrString: NUMBER_OR_TEXT,
};

const schemas = new Map<string, JsonObject>();

/** One of the Kubernetes client's types, such as `Array<V1Volume>`, as a schema. An unknown type allows anything. */
export function schemaOfType(types: Types, type: string, isQuantity = false): JsonObject {
  const item = /^Array<(.*)>$/.exec(type)?.[1];
  if (item) return { type: "array", items: schemaOfType(types, item, isQuantity) };
  const entry = /^\{ \[key: string\]: (.*); \}$/.exec(type)?.[1];
  if (entry) return { type: "object", additionalProperties: schemaOfType(types, entry, isQuantity) };
  const fields = types.get(type);
  if (fields === undefined) return isQuantity && type === "string" ? NUMBER_OR_TEXT : (SCALARS[type] ?? {});
  return remembered(schemas, type, () => {
    const properties = [...fields].map(([name, of]) => [
      name,
      schemaOfType(types, of, QUANTITY.test(`${type}.${name}`)),
    ]);
    return { type: "object", properties: Object.fromEntries(properties) };
  });
}
