import type { FieldPath } from "../../diagnostics/diagnostic.ts";

const PATH = String.raw`[A-Za-z](?:[\w./-]|\[[^\]]*\])*`;
/** How an API server names a field: in its validation, in an apply's check of types, and in strict decoding. */
const MENTIONS = [`is invalid: \\[?(${PATH}): `, `(?:^|\\s)\\.(${PATH}): `, `unknown field "(${PATH})"`].map(
  (source) => new RegExp(source),
);

/** The first field that a cluster's refusal of an object names. Of an item's keys, the first is kept: `name=web`. */
export function refusedFieldIn(message: string): FieldPath | undefined {
  if (/^namespaces "[^"]*" not found/.test(message)) return ["metadata", "namespace"];
  const path = MENTIONS.map((mention) => mention.exec(message)?.[1]).find(Boolean);
  if (path === undefined) return undefined;
  return [...path.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([key, inBrackets]) =>
    inBrackets === undefined ? key : inBrackets.replace(/^(\w+=)"?([^",]*).*/, "$1$2"),
  );
}
