import { hasFixedLength, isSlot, mapSamples, type Part, type Slot, slotsOf, textPart, tidy } from "./pattern.ts";
import type { Place } from "./places.ts";

/** One generated value. Slots hold the same value only if they agree in every render. */
export interface Value extends Slot {
  readonly places: [Place, ...Place[]];
  /** What the deployed release has in its places. More than one text is a conflict. */
  readonly previous: Set<string>;
}

export interface Values {
  readonly places: readonly Place[];
  readonly all: readonly Value[];
  of(slot: Slot): Value;
}

/** Values that get their new texts together, and why. A value that is meant to change needs no reason. */
export interface Renewal {
  readonly values: readonly Value[];
  readonly reason?: string;
}

const keyOf = ({ samples }: Slot): string => JSON.stringify(samples);
export const previousOf = ({ previous }: Value): string | undefined => [...previous][0];
export const looksLikeDigest = ({ samples }: Pick<Slot, "samples">): boolean =>
  samples.every((sample) => /^(?:[\da-f]{40}|[\da-f]{64}|[\da-f]{128})$/.test(sample));

const SHORTEST_PIECE = 3;

function offsetIn({ samples }: Slot, piece: Slot): number {
  const [text] = samples;
  if (piece.samples[0].length >= text.length) return -1;
  for (let at = text.indexOf(piece.samples[0]); at >= 0; at = text.indexOf(piece.samples[0], at + 1))
    if (samples.every((sample, render) => sample.startsWith(piece.samples[render] ?? "", at))) return at;
  return -1;
}

/** Cuts out of each slot the values that also stand alone somewhere, so that both places get the same text. */
function split(parts: readonly Part[], pieces: readonly Slot[]): Part[] {
  const cut = (part: Part): Part[] => {
    if (typeof part === "string") return [part];
    if (!isSlot(part)) return [{ ...part, parts: split(part.parts, pieces) }];
    if (part.form !== "text" || looksLikeDigest(part)) return [part];
    const piece = pieces.find((candidate) => offsetIn(part, candidate) >= 0);
    if (!piece) return [part];
    const at = offsetIn(part, piece);
    const before = textPart(mapSamples(part.samples, (sample) => sample.slice(0, at)));
    const after = textPart(mapSamples(part.samples, (sample) => sample.slice(at + piece.samples[0].length)));
    return [before, piece, after].flatMap(cut);
  };
  return tidy(parts.flatMap(cut));
}

export function collectValues(found: readonly Place[]): Values {
  const slots = new Map(found.flatMap(({ parts }) => slotsOf(parts)).map((slot) => [keyOf(slot), slot]));
  const pieces = [...slots.values()]
    .filter(({ form, samples }) => form === "text" && hasFixedLength(samples) && samples[0].length >= SHORTEST_PIECE)
    .sort((a, b) => b.samples[0].length - a.samples[0].length);
  const places = found.map((place) => ({ ...place, parts: split(place.parts, pieces) }));
  const values = new Map<string, Value>();
  for (const place of places) {
    for (const slot of slotsOf(place.parts)) {
      const known = values.get(keyOf(slot));
      if (known) known.places.push(place);
      else values.set(keyOf(slot), { ...slot, places: [place], previous: new Set() });
    }
  }
  const of = (slot: Slot): Value => {
    const value = values.get(keyOf(slot));
    if (!value) throw new Error("a slot belongs to none of the compared places");
    return value;
  };
  return { places, all: [...values.values()], of };
}
