import { describeObject, type Manifest, refOf } from "../../model/manifest.ts";
import { judgeChecksum } from "./checksums.ts";
import { type Derivation, findDerivations } from "./derived.ts";
import { withText } from "./fields.ts";
import { settlePasswordHashes } from "./password-hashes.ts";
import { fill, type Slot, slotsOf } from "./pattern.ts";
import { compareRenders, type Place } from "./places.ts";
import { isChecksum, isMeantToChange } from "./purpose.ts";
import { recallPrevious, textIn } from "./recall.ts";
import { isUncertain, planRenewals, possibleSources } from "./renewals.ts";
import { collectValues, previousOf, type Renewal, type Value, type Values } from "./values.ts";
import type { Versions } from "./versions.ts";

export interface Kept {
  readonly manifests: Manifest[];
  /** They name objects and fields, never content. */
  readonly warnings: string[];
}

/** What the renders so far show. */
export interface Findings {
  readonly objects: readonly Versions[];
  readonly values: Values;
  readonly unread: readonly string[];
  readonly derivations: ReadonlyMap<Value, Derivation>;
  /** The values that are neither checksums nor computed from others. */
  readonly drawn: readonly Value[];
  readonly checksums: readonly Value[];
}

export function study(objects: readonly Versions[], userStrings: ReadonlySet<string>): Findings {
  const { places, unread } = compareRenders(objects);
  const values = collectValues(places);
  recallPrevious(values, userStrings);
  const derivations = findDerivations(values, userStrings);
  const free = values.all.filter((value) => value.form !== "bcrypt" && !derivations.has(value));
  const drawn = free.filter((value) => !isChecksum(value));
  return { objects, values, unread, derivations, drawn, checksums: free.filter(isChecksum) };
}

/** Whether an accident, which one more render would expose, could be behind the findings. */
export function needsAnotherRender(
  { objects, values, drawn, unread }: Findings,
  userStrings: ReadonlySet<string>,
): boolean {
  const varying = new Set(values.places.map(({ field }) => field));
  const mayBeEqualByAccident = ({ manifest, fields, previous }: Versions): boolean =>
    manifest.kind === "Secret" &&
    fields.some((field) => {
      const old = previous.get(field.path)?.text ?? field.text;
      const isShort = field.text.length <= 3 && old.length === field.text.length;
      return isShort && old !== field.text && !varying.has(field) && !userStrings.has(field.text);
    });
  // Short values that have swapped places look like a list in random order.
  const mayHaveSwapped = ({ samples: [fresh] }: Value): boolean =>
    fresh.length <= 3 && unread.some((text) => text.includes(fresh));
  return drawn.some(isUncertain) || drawn.some(mayHaveSwapped) || objects.some(mayBeEqualByAccident);
}

const describePlace = ({ object, field }: Place): string => `${describeObject(refOf(object.manifest))}: ${field.path}`;

function renewalWarning({ values: [first, ...rest], reason }: Renewal): string[] {
  if (!first || reason === undefined) return [];
  const company = rest.length > 0 ? ", with all that belongs to it," : "";
  return [`${describePlace(first.places[0])} was generated anew${company} because ${reason}`];
}

/** Where the release had only a digest, and the value behind it is new. */
function derivedFromNew({ derivations, values }: Findings): Renewal[] {
  const isNew = (slot: Slot): boolean => values.of(slot).places.every(({ previous }) => previous === "");
  return [...derivations]
    .filter(([value, { source }]) => value.previous.size > 0 && slotsOf(source).some(isNew))
    .map(([value]) => ({ values: [value], reason: "it is computed from a value that the deployed release lacks" }));
}

function unexplainedDigests({ drawn }: Findings, isKept: (value: Value) => boolean): string[] {
  return drawn
    .filter((value) => value.places.every(({ previous }) => previous === ""))
    .filter((value) => possibleSources(value, drawn).some(isKept))
    .map(
      ({ places }) =>
        `${describePlace(places[0])} is new and was taken for random; if it is a digest of a kept value, it does not match`,
    );
}

/** Writes the places, the checksums last, since they depend on all the rest. */
function write({ objects, values, checksums }: Findings, textOf: (slot: Slot) => string): Kept {
  const deploying = new Map(objects.map((object) => [object, object.manifest]));
  const put = ({ object, field }: Place, text: string): void => {
    deploying.set(object, withText(deploying.get(object) ?? object.manifest, field, text));
  };
  const holdsOnly = ({ parts }: Place, test: (value: Value) => boolean): boolean =>
    slotsOf(parts).length > 0 && slotsOf(parts).map(values.of).every(test);
  for (const place of values.places) put(place, textIn(place, values, textOf));

  const content = values.places.filter(
    (place) => !holdsOnly(place, (v) => checksums.includes(v) || isMeantToChange(v)),
  );
  const release = {
    deploying,
    varying: [...new Set(content.map(({ object }) => object))],
    checksums: values.places.filter((place) => holdsOnly(place, (value) => checksums.includes(value))),
  };
  const warnings: string[] = [];
  for (const place of release.checksums) {
    const verdict = judgeChecksum(place, release);
    if (verdict === "keep") put(place, place.previous);
    if (verdict === "doubt")
      warnings.push(`${describePlace(place)} changed, because it may cover a Secret or ConfigMap that changed`);
  }
  return { manifests: [...deploying.values()], warnings };
}

export async function decide(findings: Findings, userStrings: ReadonlySet<string>, now: number): Promise<Kept> {
  const { objects, values, derivations, drawn } = findings;
  const fixedTexts = (): string[] => [
    ...userStrings,
    ...objects.flatMap(({ fields }) => fields.map(({ text }) => text)),
  ];
  const renewals = planRenewals({ ...findings, fixedTexts, now });
  const renewed = new Set(renewals.flatMap((renewal) => renewal.values));
  const isKept = (value: Value): boolean => drawn.includes(value) && !renewed.has(value) && value.previous.size > 0;
  const textOf = (slot: Slot): string => {
    const value = values.of(slot);
    const derivation = derivations.get(value);
    if (derivation) return derivation.compute(fill(derivation.source, textOf));
    return (isKept(value) ? previousOf(value) : undefined) ?? value.samples[0];
  };

  const hashes = await settlePasswordHashes({ values, objects, userStrings, textOf });
  if (!hashes) {
    const warning = "all generated values are new, because the chart makes too many password hashes to check";
    return { manifests: objects.map(({ manifest }) => manifest), warnings: [warning] };
  }
  const { manifests, warnings } = write(findings, (slot) => hashes.texts.get(values.of(slot)) ?? textOf(slot));
  // A chart that uses `lookup` gives the deployed value itself.
  const changes = ({ values: members }: Renewal): boolean => members.some((v) => !v.previous.has(v.samples[0]));
  const causes = [...renewals, ...derivedFromNew(findings), ...hashes.renewals].filter(changes);
  const all = [...causes.flatMap(renewalWarning), ...unexplainedDigests(findings, isKept), ...warnings];
  return { manifests, warnings: [...new Set(all)] };
}
