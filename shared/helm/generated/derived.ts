import { hash } from "node:crypto";
import { BASE64 } from "./codecs.ts";
import { type Part, type Samples, slotsOf } from "./pattern.ts";
import { looksLikeDigest, type Value, type Values } from "./values.ts";
import type { Versions } from "./versions.ts";

/** How the chart computes a value from a text that holds other generated values. */
export interface Derivation {
  readonly source: readonly Part[];
  compute(text: string): string;
}

type Transform = (text: string) => string;
type FixedStrings = (object: Versions) => string[];
interface Source {
  readonly parts: readonly Part[];
  readonly samples: Samples;
}

const DIGESTS: readonly Transform[] = ["sha256", "sha1", "sha512"].map((name) => (text) => hash(name, text));

/** As Go's `url.QueryEscape`. */
const urlQuery: Transform = (text) =>
  encodeURIComponent(text.toWellFormed())
    .replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%20", "+");

const quoted: Transform = (text) => JSON.stringify(text).slice(1, -1);

const TRANSFORMS: readonly Transform[] = [
  ...DIGESTS,
  ...DIGESTS.map((digest) => (text: string) => digest(BASE64.encode(text))),
  ...DIGESTS.map((digest) => (text: string) => digest(`${text}\n`)),
  (text) => text,
  (text) => text.toLowerCase(),
  (text) => text.toUpperCase(),
  (text) => Buffer.from(text).toString("hex"),
  urlQuery,
  quoted,
  (text) => quoted(text).replace(/[<>&]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`),
];

/** Each salt is tried with each source, so both are bounded. */
const MOST_SALTS = 100;
const MOST_SALTED_SOURCES = 10;
const LONGEST_SALTED = 128;
const SHORTEST_DERIVED = 6;

/** Digests of a text joined with another, such as a user name. */
function saltedDigests(salts: readonly string[]): Transform[] {
  const joins = salts.flatMap((salt) =>
    ["", ":"].flatMap((glue): Transform[] => [(text) => salt + glue + text, (text) => text + glue + salt]),
  );
  return joins.flatMap((join) => DIGESTS.map((digest) => (text: string) => digest(join(text))));
}

function derive(value: Value, source: Source, transform: Transform): Derivation | undefined {
  const whole = transform(source.samples[0]);
  if (!whole.startsWith(value.samples[0])) return undefined;
  const end = whole === value.samples[0] ? undefined : value.samples[0].length;
  const compute: Transform = (text) => transform(text).slice(0, end);
  const holds = source.samples.every((sample, render) => compute(sample) === value.samples[render]);
  return holds ? { source: source.parts, compute } : undefined;
}

function firstDerivation(value: Value, sources: Source[], transforms: readonly Transform[]): Derivation | undefined {
  for (const transform of transforms) {
    for (const source of sources) {
      const derivation = derive(value, source, transform);
      if (derivation) return derivation;
    }
  }
  return undefined;
}

/** The values that are a digest, another spelling or the start of another value or of a whole field, in every render. */
export function findDerivations(values: Values, userStrings: ReadonlySet<string>): Map<Value, Derivation> {
  const derivations = new Map<Value, Derivation>();
  const inputsOf = (parts: readonly Part[]): Value[] => slotsOf(parts).map(values.of);
  const needs = (parts: readonly Part[], value: Value): boolean =>
    inputsOf(parts).some((input) => input === value || needs(derivations.get(input)?.source ?? [], value));
  const sources: Source[] = [
    ...values.all.map((value) => ({ parts: [value], samples: value.samples })),
    ...values.places.filter(({ parts }) => parts.length > 1),
  ];
  const generatedTexts = new Set(values.places.map(({ field }) => field.text));
  const fixedStrings: FixedStrings = ({ fields }) =>
    [...new Set([...fields.map(({ text }) => text), ...userStrings])]
      .filter((text) => text.length <= LONGEST_SALTED && !generatedTexts.has(text))
      .slice(0, MOST_SALTS);
  for (const value of values.all) {
    if (value.form !== "text" || value.samples[0].length < SHORTEST_DERIVED) continue;
    const usable = sources.filter(({ parts }) => !needs(parts, value));
    const derivation = firstDerivation(value, usable, TRANSFORMS) ?? saltedDerivation(value, usable, fixedStrings);
    if (derivation) derivations.set(value, derivation);
  }
  return derivations;
}

/** A digest of a generated value that is joined with a fixed text or with another generated value. */
function saltedDerivation(value: Value, usable: Source[], fixedStrings: FixedStrings): Derivation | undefined {
  if (!looksLikeDigest(value)) return undefined;
  const { object } = value.places[0];
  const isBeside = ({ samples }: Source): number => Number(object.fields.some(({ text }) => text === samples[0]));
  const sources = usable
    .filter((source) => source.samples[0].length <= LONGEST_SALTED && !looksLikeDigest(source))
    .sort((a, b) => isBeside(b) - isBeside(a))
    .slice(0, MOST_SALTED_SOURCES);
  return firstDerivation(value, sources, saltedDigests(fixedStrings(object))) ?? ofTwo(value, sources);
}

/** A digest of two generated values, such as a salt and a password. */
function ofTwo(value: Value, sources: readonly Source[]): Derivation | undefined {
  const pairs = sources.flatMap((a) =>
    sources.flatMap((b) =>
      ["", ":"].map((glue): Source => {
        const joined = (render: number): string => `${a.samples[render]}${glue}${b.samples[render]}`;
        const others = a.samples.slice(1).map((_, index) => joined(index + 1));
        return { parts: [...a.parts, glue, ...b.parts], samples: [joined(0), ...others] };
      }),
    ),
  );
  return firstDerivation(value, pairs, DIGESTS);
}
