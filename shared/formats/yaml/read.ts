import {
  Composer,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type ParsedNode,
  Parser,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import type { FieldPath } from "../../diagnostics/diagnostic.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { assertWithin, LIMITS, overLimit } from "../../diagnostics/limits.ts";
import { isObject, type Json, type JsonObject, setField } from "../json.ts";
import { plainTextOf } from "../text.ts";
import { indentContinuationLines } from "./indent.ts";
import { type Dialect, readPlainScalar } from "./scalar.ts";
import { NO_BREAK_SPACE } from "./unseen.ts";

export interface YamlDocument {
  readonly value: Json;
  /** Where the document's content starts, counted from 1. */
  readonly line: number;
}

const TOO_DEEP = overLimit("the nesting of values", LIMITS.yamlDepth);
const TYPED_TAG = /^tag:yaml\.org,2002:(?:int|float|bool|null)$/;

/** The library's own messages quote the content. */
const CAUSES: Readonly<Partial<Record<ErrorCode, string>>> = {
  BAD_DQ_ESCAPE: "a double-quoted string holds an unknown escape; use single quotes",
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed",
  BAD_SCALAR_START: "a value starts with a reserved character; put it in quotes",
  BLOCK_AS_IMPLICIT_KEY: "a map cannot start here; check the indentation, and quote values that hold ': '",
  BLOCK_IN_FLOW: "a comma is missing, or a block is inside brackets",
  MISSING_CHAR: "a closing quote, a bracket, a comma, a colon or a space is missing",
  MULTILINE_IMPLICIT_KEY: "a key runs over several lines; check for a missing colon",
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: "a tab is used for indentation",
};

/** What copying and merging leave behind, and is hard to see or to tell from the parser's complaint. */
const LEFTOVERS: readonly [RegExp, string][] = [
  [/^```/m, "a Markdown code fence is left in the file; remove it"],
  [/^(<{7}|>{7}) /m, "a merge conflict is left in the file; resolve it"],
  [/^ *-?\u00a0|^ *[\w./-]+:\u00a0/m, NO_BREAK_SPACE],
];

interface Reading {
  readonly text: string;
  readonly dialect: Dialect;
  readonly anchors: Map<string, Json>;
  aliasBudget: number;
  errorAt(offset: number, cause: string): InputError;
}

/** An alias yields a copy, so that changing one place never changes another. */
function expand(value: Json, depth: number, offset: number, reading: Reading): Json {
  reading.aliasBudget -= typeof value === "string" ? 1 + value.length / 32 : 1;
  if (reading.aliasBudget < 0) throw reading.errorAt(offset, overLimit("what aliases expand to", LIMITS.yamlAliases));
  if (depth > LIMITS.yamlDepth.max) throw reading.errorAt(offset, TOO_DEEP);
  if (Array.isArray(value)) return value.map((item) => expand(item, depth + 1, offset, reading));
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const [key, field] of Object.entries(value)) {
    reading.aliasBudget -= key.length / 32;
    setField(copy, key, expand(field ?? null, depth + 1, offset, reading));
  }
  return copy;
}

function readScalar({ source, type, tag, range }: Scalar.Parsed, reading: Reading): Json {
  if (tag === "tag:yaml.org,2002:binary") return Buffer.from(source, "base64").toString();
  if (tag === undefined ? type === "PLAIN" : TYPED_TAG.test(tag)) {
    const value = readPlainScalar(source, reading.dialect);
    if (Number.isNaN(value)) throw reading.errorAt(range[0], "JSON cannot hold this number; put it in quotes");
    if (tag !== undefined && typeof value === "string") throw reading.errorAt(range[0], "a value does not fit its tag");
    return value;
  }
  // The library ends a block with a newline even where the file has none.
  const { text } = reading;
  const isCut = type?.startsWith("BLOCK") && range[1] === text.length && text.slice(text.lastIndexOf("\n")).trim();
  return isCut ? source.replace(/\n$/, "") : source;
}

function mergedEntries(value: Json, offset: number, reading: Reading): [string, Json | undefined][] {
  const sources = Array.isArray(value) ? value.toReversed() : [value];
  if (!sources.every(isObject)) throw reading.errorAt(offset, "'<<' needs a map or a list of maps");
  return sources.flatMap((source) => Object.entries(source));
}

function readMap(node: YAMLMap.Parsed, depth: number, reading: Reading): JsonObject {
  const object: JsonObject = {};
  // The keys that nothing may replace. For sigs.k8s.io/yaml there are none: whatever comes later wins, `<<` too.
  const settled = new Set<string>();
  for (const pair of node.items) {
    const offset = pair.key.range[0];
    const key = readNode(pair.key, depth + 1, reading);
    const value = readNode(pair.value, depth + 1, reading);
    if (key === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
      for (const [name, field] of mergedEntries(value, offset, reading))
        if (!settled.has(name)) setField(object, name, field);
      continue;
    }
    if (typeof key === "object") throw reading.errorAt(offset, "a key must be text; quote values that start with '{{'");
    const name = String(key);
    if (settled.has(name)) throw reading.errorAt(offset, "this key is already in the map");
    if (reading.dialect === "manifest") settled.add(name);
    setField(object, name, value);
  }
  return object;
}

function readNode(node: ParsedNode | null, depth: number, reading: Reading): Json {
  if (node === null) return null;
  const offset = node.range[0];
  if (depth > LIMITS.yamlDepth.max) throw reading.errorAt(offset, TOO_DEEP);
  if (isAlias(node)) {
    const anchored = reading.anchors.get(node.source);
    if (anchored === undefined) throw reading.errorAt(offset, "an alias has no complete anchor before it");
    return expand(anchored, depth, offset, reading);
  }
  let value: Json;
  if (isScalar(node)) value = readScalar(node, reading);
  else if (isSeq(node)) value = node.items.map((item) => readNode(item, depth + 1, reading));
  else value = readMap(node, depth, reading);
  if (node.anchor !== undefined) reading.anchors.set(node.anchor, value);
  return value;
}

/** Each document is parsed when it is asked for, since its syntax tree takes a hundred times its size. */
function parseSyntax(text: string): { lines: LineCounter; documents: Generator<Document.Parsed> } {
  const lines = new LineCounter();
  const options = { schema: "failsafe", resolveKnownTags: false, uniqueKeys: false } as const;
  return { lines, documents: new Composer(options).compose(new Parser(lines.addNewLine).parse(text)) };
}

function syntaxError({ pos, code }: YAMLError, { text, errorAt }: Reading): InputError {
  const start = text.lastIndexOf("\n", pos[0] - 1) + 1;
  const lines = text.slice(start, text.indexOf("\n", pos[1]) + 1 || undefined);
  for (const [pattern, cause] of LEFTOVERS) {
    const found = lines.search(pattern);
    if (found >= 0) return errorAt(start + found, cause);
  }
  return errorAt(pos[0], CAUSES[code] ?? "this is not valid YAML");
}

function assertReadable(text: string, file: string): void {
  if (text.length <= LIMITS.yamlDocument.max) return;
  assertWithin(LIMITS.yamlFile, text.length, "the YAML", file);
  for (const { length } of text.split(/^---(?=\s)/m)) assertWithin(LIMITS.yamlDocument, length, "a document", file);
}

/** `mayRepair`: at a syntax error, starts again with the indentation that Go tolerates put right. */
function readDocuments(text: string, file: string, dialect: Dialect, mayRepair: boolean): YamlDocument[] {
  const { lines, documents } = parseSyntax(text);
  const reading: Reading = {
    text,
    dialect,
    anchors: new Map(),
    aliasBudget: LIMITS.yamlAliases.max,
    errorAt: (offset, message) => new InputError({ code: "Invalid", file, line: lines.linePos(offset).line, message }),
  };
  const read: YamlDocument[] = [];
  for (const { contents, errors } of documents) {
    const [error] = errors;
    if (error && mayRepair) return readDocuments(indentContinuationLines(text), file, dialect, false);
    if (error) throw syntaxError(error, reading);
    reading.anchors.clear();
    const value = readNode(contents, 0, reading);
    if (contents !== null && value !== null) read.push({ value, line: lines.linePos(contents.range[0]).line });
  }
  return read;
}

/**
 * The documents of a YAML stream that are neither empty nor null, read as Go reads them: `0644` is 420, `12:30` and
 * dates are strings, and large integers stay exact.
 *
 * - `manifest`, the default, is how kustomize reads a resource: `yes` is a string and a repeated key is an error.
 * - `values` is how Helm reads values and rendered templates, kustomize its kustomization files, and Flux the text
 *   after substitution: `yes` is true and the last of a repeated key wins.
 *
 * @throws InputError with the file and the line, which never quotes the content.
 */
export function parseYaml(content: string | Buffer, options: { file: string; dialect?: Dialect }): YamlDocument[] {
  const { file, dialect = "manifest" } = options;
  const text = plainTextOf(typeof content === "string" ? Buffer.from(content) : content, file);
  assertReadable(text, file);
  return readDocuments(text, file, dialect, true);
}

/** The item of a list that an index names or, as in the errors of an apply, a key and its value: `name=web`. */
function itemAt(items: readonly ParsedNode[], step: string | number): ParsedNode | undefined {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(String(step)) ?? [];
  if (key === undefined) return items[Number(step)];
  return items.find((item) => isMap(item) && String(item.get(key)) === value);
}

/**
 * How far a path of keys and indexes leads into the document that starts at `documentLine`, and the line where it
 * ends. The file must be one that `parseYaml` reads.
 */
export function findField(content: Buffer, documentLine: number, path: FieldPath): { line: number; depth: number } {
  const text = plainTextOf(content, "");
  const isStrict = parseSyntax(text).documents.every(({ errors }) => errors.length === 0);
  const { lines, documents } = parseSyntax(isStrict ? text : indentContinuationLines(text));
  const lineOf = (node: ParsedNode): number => lines.linePos(node.range[0]).line;
  let node = documents.find(({ contents }) => contents && lineOf(contents) === documentLine)?.contents;
  const found = { line: documentLine, depth: 0 };
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.source === String(step)) : undefined;
    const start = isSeq(node) ? itemAt(node.items, step) : pair?.key;
    if (start === undefined) break;
    found.line = lineOf(start);
    found.depth++;
    node = pair ? pair.value : start;
  }
  return found;
}
