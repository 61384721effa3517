import { judgeCertificates } from "./certificates.ts";
import { holesOf } from "./holes.ts";
import { type Part, type Slot, sharedEnd, sharedStart } from "./pattern.ts";
import { isMeantToChange } from "./purpose.ts";
import { looksLikeDigest, previousOf, type Renewal, type Value, type Values } from "./values.ts";

export interface Evidence {
  readonly values: Values;
  /** The values that are neither checksums nor computed from others. */
  readonly drawn: readonly Value[];
  readonly unread: readonly string[];
  readonly fixedTexts: () => Iterable<string>;
  readonly now: number;
}

const isLost = ({ previous, places }: Value): boolean =>
  previous.size === 0 && places.some((place) => place.previous !== "");

function renewalOf(value: Value, unread: readonly string[]): Renewal[] {
  const because = (reason: string): Renewal[] => [{ values: [value], reason }];
  if (isMeantToChange(value)) return [{ values: [value] }];
  if (value.previous.size > 1) return because("its places held different values");
  if (isLost(value)) return because("no value of its shape was found in its place in the deployed release");
  const [fresh] = value.samples;
  if (fresh.length >= 4 && unread.some((text) => text.includes(fresh)))
    return because("it also stands where the chart's output has no fixed order or keys");
  return [];
}

function touchingSlots(parts: readonly Part[]): Slot[][] {
  return holesOf(parts).flatMap((hole) =>
    typeof hole === "string" ? [] : Array.isArray(hole) ? [hole] : touchingSlots(hole.parts),
  );
}

/** The values that a digest of unknown origin may have been computed from: those in the same object. */
export function possibleSources(digest: Value, drawn: readonly Value[]): Value[] {
  const objects = new Set(digest.places.map(({ object }) => object));
  const isBeside = (value: Value): boolean => value.places.some(({ object }) => objects.has(object));
  if (!looksLikeDigest(digest)) return [];
  return drawn.filter(
    (value) => value !== digest && value.form === "text" && isBeside(value) && !isMeantToChange(value),
  );
}

/** The values that cannot be kept, each with all that belongs together with it. No value is in two renewals. */
export function planRenewals({ values, drawn, unread, fixedTexts, now }: Evidence): Renewal[] {
  const certificates = judgeCertificates(drawn, fixedTexts, now);
  const groups = [
    ...certificates.groups,
    ...values.places.flatMap(({ parts }) => touchingSlots(parts)).map((slots) => slots.map(values.of)),
    ...drawn.map((value) => [value, ...possibleSources(value, drawn)]),
  ];
  const renewed = new Set<Value>();
  const renewals: Renewal[] = [];
  for (const cause of [...certificates.renewals, ...drawn.flatMap((value) => renewalOf(value, unread))]) {
    const members = new Set(cause.values.filter((value) => !renewed.has(value)));
    for (const member of members) {
      renewed.add(member);
      for (const other of groups.filter((group) => group.includes(member)).flat()) members.add(other);
    }
    const reason = cause.reason ?? (members.size > 1 ? "a part of it changes with each upgrade" : undefined);
    if (members.size > 0) renewals.push({ values: [...members], reason });
  }
  return renewals;
}

/** Whether one more render could change what is made of a value, because an accident may have misled. */
export function isUncertain(value: Value): boolean {
  if (value.form !== "text" || isMeantToChange(value)) return false;
  if (value.previous.size > 1 || isLost(value)) return true;
  // Where all renders start or end alike and the deployed value does not, a fixed prefix or suffix may have changed.
  const old = previousOf(value) ?? value.samples[0];
  return [sharedStart, sharedEnd].some((shared) => shared([...value.samples, old]) < shared(value.samples));
}
