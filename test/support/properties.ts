import * as fc from "fast-check";

const numRuns = Number(process.env.FAIRLEAD_PROPERTY_RUNS ?? 100);

/** Checks a property, with the arbitraries first. The seed is fixed, so that a failure can be repeated. */
export const holds = (...parts) => {
  const predicate = parts.pop();
  return fc.assert(
    fc.asyncProperty(...parts, async (...values) => void (await predicate(...values))),
    { seed: 1, numRuns },
  );
};

/** Text made of these characters, or of these pieces. */
export const textOf = (pieces, constraints = {}) => fc.string({ unit: fc.constantFrom(...pieces), ...constraints });
export const wordOf = (pieces = "abc", maxLength = 4) => textOf(pieces, { minLength: 1, maxLength });

/** The sample, cut in a few places, with something from `insertions` put in at each. */
export const damaged = (sample, insertions) =>
  fc
    .array(fc.tuple(fc.nat(sample.length), fc.nat(6), insertions), { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), sample));
