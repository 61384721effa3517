import { type Hole, matchExactly, partsIn, shareOut } from "./holes.ts";
import { matchByContext } from "./match-by-context.ts";
import { fill, type Part, type Slot, slotsOf } from "./pattern.ts";
import type { Place } from "./places.ts";
import type { Value, Values } from "./values.ts";

type Matcher = (parts: readonly Part[], old: string) => [Hole, string][];

const exactly: Matcher = (parts, old) => matchExactly(parts, old) ?? [];

function* recalled(parts: readonly Part[], old: string, match: Matcher, values: Values): Generator<[Value, string]> {
  for (const [hole, text] of match(parts, old)) {
    if (!Array.isArray(hole)) yield* recalled(hole.parts, hole.codec.decode(text) ?? "", match, values);
    else for (const [slot, share] of shareOut(hole, text) ?? []) yield [values.of(slot), share];
  }
}

/**
 * Fills in each value's `previous`. Texts that are otherwise unchanged say it for certain; a changed text is searched
 * only for the values that stand in none of those.
 */
export function recallPrevious(values: Values, userStrings: ReadonlySet<string>): void {
  const recallAll = (match: Matcher): [Value, string][] =>
    values.places.flatMap(({ parts, previous }) => [...recalled(parts, previous, match, values)]);

  const certain = recallAll(exactly);
  for (const [value, text] of certain) value.previous.add(text);

  const taken = new Set(certain.map(([, text]) => text));
  const wanted = (hole: Hole): boolean => slotsOf(partsIn(hole)).some((slot) => values.of(slot).previous.size === 0);
  const likely = recallAll((parts, old) => matchExactly(parts, old) ?? matchByContext(parts, old, wanted, taken));
  for (const [value, text] of likely) value.previous.add(text);

  // A place that held a user's value, and now shares a generated one, does not contradict that one's other places.
  for (const { previous } of values.all)
    for (const text of previous) if (previous.size > 1 && userStrings.has(text)) previous.delete(text);
}

/** A place's text with its slots as `textOf` says. Where the deployed text says the same, its spelling is kept too. */
export function textIn({ parts, previous }: Place, values: Values, textOf: (slot: Slot) => string): string {
  const same = [...recalled(parts, previous, exactly, values)].filter(([value, text]) => textOf(value) === text);
  return same.length > 0 && same.length === slotsOf(parts).length ? previous : fill(parts, textOf);
}
