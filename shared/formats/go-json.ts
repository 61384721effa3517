// JSON byte for byte as Go's encoding/json writes it, for digests that a Go program checks.

import { isObject, type Json, valueAt } from "./json.ts";

/** Go's order of strings. JavaScript's differs past U+FFFF. */
export function compareBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Writes a value as Go does once it has read it into some type. */
export type GoType = (value: Json | undefined) => string;

function stringText(text: string): string {
  return JSON.stringify(text.toWellFormed()).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Go's `any`: every number is a float, and the keys of a map are sorted. */
export function goAny(value: Json | undefined): string {
  if (typeof value === "string") return stringText(value);
  if (Array.isArray(value)) return `[${value.map(goAny).join(",")}]`;
  if (isObject(value)) {
    const keys = Object.keys(value).filter((key) => value[key] !== undefined);
    const fields = keys.sort(compareBytes).map((key) => `${stringText(key)}:${goAny(value[key])}`);
    return `{${fields.join(",")}}`;
  }
  return Object.is(value, -0) ? "-0" : JSON.stringify(typeof value === "bigint" ? Number(value) : (value ?? null));
}

export function goString(value: Json | undefined): string {
  return goAny(value ?? "");
}

export function goList(item: GoType): GoType {
  return (value) => (Array.isArray(value) ? `[${value.map(item).join(",")}]` : "null");
}

/**
 * A struct with these fields, in this order. A name that ends in `?` is left out where its value is empty, and one that
 * ends in `*`, which stands for a pointer, only where it has none. A name alone has the type `any`.
 */
export function goStruct(...fields: readonly (string | readonly [string, GoType])[]): GoType {
  return (value) => {
    const written = fields.flatMap((field) => {
      const [marked, type] = typeof field === "string" ? [field, goAny] : field;
      const name = marked.replace(/[?*]$/, "");
      const found = valueAt(value, name) ?? null;
      const isEmpty = typeof found === "object" ? Object.keys(found ?? {}).length === 0 : !found;
      const isLeftOut = marked.endsWith("?") ? isEmpty : marked.endsWith("*") && found === null;
      return isLeftOut ? [] : `"${name}":${type(found)}`;
    });
    return `{${written.join(",")}}`;
  };
}
