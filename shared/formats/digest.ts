import { hash } from "node:crypto";

function canonical(value: unknown): string {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  let fields = "";
  for (const key of Object.keys(value).sort()) {
    const field: unknown = Reflect.get(value, key);
    if (field !== undefined) fields += `${fields && ","}${JSON.stringify(key)}:${canonical(field)}`;
  }
  return `{${fields}}`;
}

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** 128 bits that identify plain data, whatever the order of its keys. Digests are stored: the form must not change. */
export function digestOf(value: unknown): string {
  return sha256(canonical(value)).slice(0, 32);
}
