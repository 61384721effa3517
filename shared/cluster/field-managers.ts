import { isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from "../model/json.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

function mergeFields(into: JsonObject, from: JsonObject): JsonObject {
  const merged = { ...into };
  for (const [key, value] of Object.entries(from)) {
    merged[key] = isObject(value) ? mergeFields(objectAt(into, key), value) : value;
  }
  return merged;
}

function isByHand(entry: Json): boolean {
  const manager = stringAt(entry, "manager") ?? "";
  return !stringAt(entry, "subresource") && (manager.startsWith("kubectl") || manager === "before-first-apply");
}

/**
 * The JSON patch that hands the fields set with kubectl to `manager`, whose next apply then removes those that Git does
 * not have. Empty if there are none.
 */
export function takeOverHandEdits(live: JsonObject, manager: string): Json[] {
  const entries = listAt(live, "metadata", "managedFields");
  const isOurs = (entry: Json): boolean =>
    stringAt(entry, "manager") === manager &&
    stringAt(entry, "operation") === "Apply" &&
    !stringAt(entry, "subresource");
  if (!entries.some(isByHand)) return [];
  const folded = entries.filter((entry) => isOurs(entry) || isByHand(entry));
  const ours = {
    ...objectAt(entries.find(isOurs) ?? folded[0]),
    manager,
    operation: "Apply",
    fieldsV1: folded.map((entry) => objectAt(entry, "fieldsV1")).reduce(mergeFields),
  };
  const operations: Json[] = [
    { op: "replace", path: "/metadata/resourceVersion", value: stringAt(live, "metadata", "resourceVersion") },
    { op: "replace", path: "/metadata/managedFields", value: [ours, ...entries.filter((e) => !folded.includes(e))] },
  ];
  if (stringAt(live, "metadata", "annotations", LAST_APPLIED) !== undefined) {
    operations.push({ op: "remove", path: `/metadata/annotations/${LAST_APPLIED.replace("/", "~1")}` });
  }
  return operations;
}
