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

const TRANSFORMS: readonly Transform[] = [
  ...DIGESTS,
  ...DIGESTS.map((digest) => (text: string) => digest(BASE64.encode(text))),
  ...DIGESTS.map((digest) => (text: string) => digest(`${text}\n`)),
  (text) => text,
  (text) => text.toLowerCase(),
  (text) => text.toUpperCase(),
  (text) => Buffer.from(text).toString("hex"),
  urlQuery,
];

/** Each salt is tried with each source, so both are bounded. */
const MOST_SALTS = 100;
const MOST_SALTED_SOURCES = 10;
const LONGEST_SALTED = 128;
const GLUES = ["", ":"];
const SHORTEST_DERIVED = 6;

/** Digests of a text joined with another, such as a user name. */
function saltedDigests(salts: readonly string[]): Transform[] {
  const joins = salts.flatMap((salt) =>
    GLUES.flatMap((glue): Transform[] => [(text) => salt + glue + text, (text) => text + glue + salt]),
  );
  return joins.flatMap((join) => DIGESTS.map((digest) => (text: string) => digest(join(text))));
}

/** A transform of a source, with its result in the first render. */
interface Candidate {
  readonly source: Source;
  readonly transform: Transform;
  readonly result: string;
}

function candidatesOf(sources: readonly Source[], transforms: readonly Transform[]): Candidate[] {
  return transforms.flatMap((transform) =>
    sources.map((source) => ({ source, transform, result: transform(source.samples[0]) })),
  );
}

/** The candidates that give a value, or start with it, in every render. */
function derivationsOf({ samples }: Value, candidates: readonly Candidate[]): Derivation[] {
  return candidates
    .filter(({ result }) => result.startsWith(samples[0]))
    .flatMap(({ source, transform, result }) => {
      const compute: Transform = (text) =>
        transform(text).slice(0, result === samples[0] ? undefined : samples[0].length);
      const holds = source.samples.every((sample, render) => compute(sample) === samples[render]);
      return holds ? [{ source: source.parts, compute }] : [];
    });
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
  const candidates = candidatesOf(sources, TRANSFORMS);
  const generatedTexts = new Set(values.places.map(({ field }) => field.text));
  const fixedStrings: FixedStrings = ({ fields }) =>
    [...new Set([...fields.map(({ text }) => text), ...userStrings])]
      .filter((text) => text.length <= LONGEST_SALTED && !generatedTexts.has(text))
      .slice(0, MOST_SALTS);
  for (const value of values.all) {
    if (value.form !== "text" || value.samples[0].length < SHORTEST_DERIVED) continue;
    const isUsable = ({ source }: Derivation): boolean => !needs(source, value);
    const derivation =
      derivationsOf(value, candidates).find(isUsable) ??
      derivationsOf(value, saltedCandidates(value, sources, fixedStrings)).find(isUsable);
    if (derivation) derivations.set(value, derivation);
  }
  return derivations;
}

/** Digests of each generated value near `digest`, joined with a fixed text or with another generated value. */
function saltedCandidates(digest: Value, all: readonly Source[], fixedStrings: FixedStrings): Candidate[] {
  if (!looksLikeDigest(digest)) return [];
  const { object } = digest.places[0];
  const beside = new Set(object.fields.map(({ text }) => text));
  const sources = all
    .filter((source) => source.samples[0].length <= LONGEST_SALTED && !looksLikeDigest(source))
    .sort((a, b) => Number(beside.has(b.samples[0])) - Number(beside.has(a.samples[0])))
    .slice(0, MOST_SALTED_SOURCES);
  const pairs = sources.flatMap((a) => sources.flatMap((b) => GLUES.map((glue) => joined(a, glue, b))));
  return [...candidatesOf(sources, saltedDigests(fixedStrings(object))), ...candidatesOf(pairs, DIGESTS)];
}

function joined(a: Source, glue: string, b: Source): Source {
  const [first = "", ...rest] = a.samples.map((sample, render) => sample + glue + b.samples[render]);
  return { parts: [...a.parts, glue, ...b.parts], samples: [first, ...rest] };
}
