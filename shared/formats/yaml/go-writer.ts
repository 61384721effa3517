// YAML byte for byte as Go's yaml.v2 writes it, for digests that a Go program checks. `write.ts` is for all else.

import { compareBytes } from "../go-json.ts";
import { isObject, type Json } from "../json.ts";
import { readPlainScalar } from "./scalar.ts";

/** A line is folded at the first space past this column. */
const WIDTH = 80;
const MAX_KEY_BYTES = 128;

const BREAK = /[\r\n\x85\u2028\u2029]/;
const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const SPACE_THEN_BREAK = / [\n\u2028\u2029]/;
const BREAK_THEN_SPACE = /[\n\u2028\u2029] /;
const NOT_PLAIN = /^(?:---|\.\.\.|[ #,[\]{}&*!|>'"%@`]|[-?](?: |$))|:(?: |$)| #| $/;
const BASE_60 = /^[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?$/;
const TIME = String.raw`(?:[01]?\d|2[0-3])(?::[0-5]?\d){2}(?:[.,]\d+)?`;
const TIMESTAMP = new RegExp(String.raw`^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]${TIME}(?:Z|[-+]\d\d:\d\d)| +${TIME})?$`);
const ESCAPES = new Map(
  [...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029'].map((one, at) => [one, '0abtnvfre"\\N_LP'[at]]),
);

function isTimestamp(text: string): boolean {
  const [year, month = 0, day = 0] = TIMESTAMP.exec(text)?.slice(1).map(Number) ?? [];
  // The calendar repeats every 400 years, and `Date` misreads the years under 100.
  return year !== undefined && new Date(Date.UTC(2000 + (year % 400), month - 1, day)).getUTCMonth() === month - 1;
}

function styleOf(text: string): "plain" | "'" | '"' | "|" {
  if (UNPRINTABLE.test(text) || SPACE_THEN_BREAK.test(text)) return '"';
  if (text.includes("\n")) return text.endsWith(" ") ? '"' : "|";
  const isOtherType = readPlainScalar(text, "values") !== text || BASE_60.test(text) || isTimestamp(text);
  if (isOtherType || BREAK_THEN_SPACE.test(text)) return '"';
  return NOT_PLAIN.test(text) || BREAK.test(text) ? "'" : "plain";
}

function escaped(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const [letter, digits] = code > 0xffff ? ["U", 8] : code > 0xff ? ["u", 4] : ["x", 2];
  return `\\${ESCAPES.get(character) ?? letter + code.toString(16).toUpperCase().padStart(digits, "0")}`;
}

/** A whole number that fits 64 bits is written as an integer, and any other in Go's format `g`. */
function numberText(value: number): string {
  if (Number.isInteger(value) && value >= -(2 ** 63) && value < 2 ** 64) return String(BigInt(value));
  const exponential = value.toExponential();
  const exponent = Number(exponential.split("e")[1]);
  return exponent < -4 || exponent >= 6 ? exponential.replace(/(?<=e.)\d$/, "0$&") : String(value);
}

class Writer {
  text = "";
  #column = 0;
  /** The line holds only indentation and the marks of lists and long keys. */
  #isIndenting = true;

  #put(text: string): void {
    this.text += text;
    this.#column += [...text].length;
    this.#isIndenting = false;
  }

  #break(character: string): void {
    this.text += character;
    this.#column = 0;
    this.#isIndenting = true;
  }

  indent(columns: number): void {
    if (!this.#isIndenting || this.#column > columns) this.#break("\n");
    this.#put(" ".repeat(columns - this.#column));
    this.#isIndenting = true;
  }

  #mark(mark: string, indent: number): void {
    this.indent(indent);
    this.#put(mark);
    this.#isIndenting = true;
  }

  #literal(text: string, indent: number): void {
    const ending = [...text.slice(-2)].map((one) => BREAK.test(one));
    const chomping = ending.at(-1) ? (ending[0] ? "+" : "") : "-";
    this.#put(`|${/^[ \n\u2028\u2029]/.test(text) ? "2" : ""}${chomping}`);
    this.#break("\n");
    for (const part of text.split(/([\n\u2028\u2029])/).filter(Boolean)) {
      if (BREAK.test(part)) this.#break(part);
      else this.#put(" ".repeat(indent) + part);
    }
  }

  #mayFoldAt(characters: readonly string[], at: number): boolean {
    const isInside = at > 0 && at < characters.length - 1;
    return this.#column > WIDTH && isInside && characters[at] === " " && characters[at - 1] !== " ";
  }

  #doubleQuoted(characters: readonly string[], indent: number, mayFold: boolean): void {
    const escapesAll = characters[0] === "\ufeff";
    this.#put('"');
    for (const [at, one] of characters.entries()) {
      if (escapesAll || UNPRINTABLE.test(one) || BREAK.test(one) || '"\\'.includes(one)) {
        this.#put(escaped(one));
      } else if (mayFold && this.#mayFoldAt(characters, at)) {
        this.indent(indent);
        this.#put(characters[at + 1] === " " ? "\\" : "");
      } else {
        this.#put(one);
      }
    }
    this.#put('"');
  }

  #unescaped(characters: readonly string[], quote: string, indent: number, mayFold: boolean): void {
    this.#put(quote);
    for (const [at, one] of characters.entries()) {
      if (mayFold && this.#mayFoldAt(characters, at) && characters[at + 1] !== " ") {
        this.indent(indent);
      } else if (BREAK.test(one)) {
        this.#break(one);
      } else {
        if (this.#column === 0 && at > 0) this.indent(indent);
        this.#put(one === quote ? one + one : one);
      }
    }
    this.#put(quote);
  }

  #string(text: string, indent: number, mayFold: boolean): void {
    const style = styleOf(text);
    if (style === "|") this.#literal(text, indent);
    else if (style === '"') this.#doubleQuoted([...text], indent, mayFold);
    else this.#unescaped([...text], style === "plain" ? "" : style, indent, mayFold);
  }

  #entry(key: string, value: Json, indent: number): void {
    if (BREAK.test(key) || Buffer.byteLength(key) > MAX_KEY_BYTES) {
      this.#mark("?", indent);
      this.write(key, indent + 2);
      this.#mark(":", indent);
      this.write(value, indent + 2);
    } else {
      this.indent(indent);
      this.#string(key, indent, false);
      this.#put(":");
      this.write(value, Array.isArray(value) ? indent : indent + 2);
    }
  }

  write(value: Json, indent: number): void {
    const keys = isObject(value) ? Object.keys(value).filter((key) => value[key] !== undefined) : [];
    if (isObject(value) && keys.length > 0) {
      for (const key of keys.sort(compareBytes)) this.#entry(key, value[key] ?? null, indent);
    } else if (Array.isArray(value) && value.length > 0) {
      for (const item of value) {
        this.#mark("-", indent);
        this.write(item, indent + 2);
      }
    } else {
      this.#put(" ");
      if (typeof value === "string") this.#string(value, indent, true);
      else if (typeof value === "object") this.#put(JSON.stringify(value));
      else this.#put(typeof value === "number" ? numberText(value) : String(value));
    }
  }
}

/** A map that is not empty, with the keys of every map in the order of their bytes. */
export function stringifyGoYaml(value: Json): string {
  const writer = new Writer();
  writer.write(value, 0);
  writer.indent(0);
  return writer.text;
}
