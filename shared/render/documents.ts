import { isList } from "../api/manifest.ts";
import type { Diagnostic, FieldPath, ObjectName } from "../diagnostics/diagnostic.ts";
import { InputError } from "../diagnostics/errors.ts";
import { type Json, listAt, stringAt } from "../formats/json.ts";
import type { Snapshot } from "../formats/snapshot.ts";
import { textOf } from "../formats/text.ts";
import { findField, parseYaml } from "../formats/yaml/read.ts";
import { remembered } from "../system/cache.ts";

export interface Position {
  readonly file: string;
  readonly line: number;
}

export interface Document extends Position {
  readonly value: Json;
  /** The way to it from the start of its document, for an item of a List. */
  readonly within: readonly string[];
}

function flatten(document: Document): Document[] {
  if (!isList(document.value)) return [document];
  return listAt(document.value, "items").flatMap((value, index) =>
    flatten({ ...document, value, within: [...document.within, "items", String(index)] }),
  );
}

/** kustomize may add to a name, and substitution may fill in parts of it. */
function mayBecome(written: string, name: string): boolean {
  return written !== "" && written.split(/\$\{[^}]*\}/).every((part) => name.includes(part));
}

/** The YAML files that may be a team's own, by path. Those of hidden folders and of npm packages are not. */
export function yamlTextsOf(checkout: Snapshot): [path: string, text: string][] {
  return [...checkout]
    .filter(([path]) => /\.ya?ml$/i.test(path) && !/(^|\/)(\.|node_modules\/)/.test(path))
    .map(([path, { content }]) => [path, textOf(content)]);
}

/** The text from one `---` up to the next. A file may hold megabytes, of which a search needs to parse little. */
interface Section extends Position {
  readonly text: string;
}

function sectionsOf(file: string, content: Buffer): Section[] {
  let next = 1;
  const whole = textOf(content).replace(/\r\n?/g, "\n");
  return whole.split(/(?<=\n)(?=---\s)/).map((text) => {
    const line = next;
    next += text.split("\n").length - 1;
    return { file, line, text };
  });
}

function readFrom({ file, line }: Position, content: string | Buffer): Document[] | InputError {
  try {
    return parseYaml(content, { file }).flatMap((one) =>
      flatten({ value: one.value, file, line: line + one.line - 1, within: [] }),
    );
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

const orNone = (read: Document[] | InputError): Document[] => (read instanceof InputError ? [] : read);

/**
 * The YAML documents of a revision. A build forgets where its objects were written, so `check` and a pass both look for
 * them here.
 */
export class Documents {
  readonly #snapshot: Snapshot;
  readonly #parsed = new Map<string, Document[] | InputError>();
  readonly #sections = new Map<string, Section[]>();
  readonly #inSections = new Map<Section, Document[]>();
  #texts: ReadonlyMap<string, string> | undefined;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  get texts(): ReadonlyMap<string, string> {
    this.#texts ??= new Map(yamlTextsOf(this.#snapshot));
    return this.#texts;
  }

  /** A file's documents, or why it cannot be read. */
  read(file: string): Document[] | InputError {
    return remembered(this.#parsed, file, () => readFrom({ file, line: 1 }, this.#content(file)));
  }

  /** The documents of a file, or none if it cannot be read. */
  in(file: string): Document[] {
    return orNone(this.read(file));
  }

  /** Where a field is written, or else the nearest thing above it. */
  positionIn({ file, line, within }: Omit<Document, "value">, field: FieldPath = []): Position & { depth: number } {
    const { text = "", line: start = 1 } = this.#sectionsOf(file).findLast((one) => one.line <= line) ?? {};
    const found = findField(Buffer.from(text), line - start + 1, [...within, ...field]);
    return { file, line: found.line + start - 1, depth: found.depth - within.length };
  }

  /** The likeliest position of an object's field. `inputs` are the files of the build that yielded it, if they are known. */
  find(object: ObjectName, field: FieldPath | undefined, inputs: ReadonlySet<string>): Position | undefined {
    const files =
      inputs.size > 0
        ? [...inputs].filter((file) => /\.(ya?ml|json)$/i.test(file)).sort()
        : [...this.texts].flatMap(([file, text]) => (text.includes(object.name) ? file : []));
    const mentionsKind = new RegExp(`kind\\W+${RegExp.escape(object.kind)}\\b`);
    const sections = files.flatMap((file) => this.#sectionsOf(file)).filter(({ text }) => mentionsKind.test(text));
    const named = (among: Section[], matches: (name: string) => boolean): Document[] =>
      among
        .flatMap((one) => remembered(this.#inSections, one, () => orNone(readFrom(one, one.text))))
        .filter(({ value }) => stringAt(value, "kind") === object.kind)
        .filter(({ value }) => matches(stringAt(value, "metadata", "name") ?? ""));
    const withName = sections.filter(({ text }) => text.includes(object.name));
    const exact = named(withName, (name) => name === object.name);
    const candidates = (exact.length > 0 ? exact : named(sections, (name) => mayBecome(name, object.name))).map(
      (document) => {
        const { depth, file, line } = this.positionIn(document, field);
        const namespace = stringAt(document.value, "metadata", "namespace");
        return { position: { file, line }, fit: 10 * depth + (namespace === object.namespace ? 1 : 0) };
      },
    );
    return candidates.sort((a, b) => b.fit - a.fit)[0]?.position;
  }

  /** Where the file or the object is that a diagnostic of a build names. `inputs` are as for `find`. */
  positionOf({ file, line, object, field, written }: Diagnostic, inputs: ReadonlySet<string>): Position | undefined {
    if (file !== undefined && this.#snapshot.has(file)) {
      const [document] = line === undefined ? this.in(file) : [];
      return { file, line: document ? this.positionIn(document, field).line : (line ?? 1) };
    }
    const position = object && this.find(object, field, inputs);
    return position && written ? this.#lineWith(written, position) : position;
  }

  /** The first line from a position on that holds a text, or else that position. */
  #lineWith(text: string, { file, line }: Position): Position {
    const lines = textOf(this.#content(file)).split(/\r\n?|\n/);
    return { file, line: lines.findIndex((content, index) => index + 1 >= line && content.includes(text)) + 1 || line };
  }

  #sectionsOf(file: string): Section[] {
    return remembered(this.#sections, file, () => sectionsOf(file, this.#content(file)));
  }

  #content(file: string): Buffer {
    return this.#snapshot.get(file)?.content ?? Buffer.alloc(0);
  }
}
