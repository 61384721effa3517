import { fill, type Slot, slotsOf } from "./pattern.ts";
import type { Place } from "./places.ts";
import { previousOf, type Renewal, type Value, type Values } from "./values.ts";
import type { Versions } from "./versions.ts";

/** A check takes a tenth of a second at Helm's cost of 10, so their number is bounded. */
const MOST_CHECKS = 200;
const MOST_FIXED_PASSWORDS = 16;
const AFFORDABLE = /^\$2[aby]\$(?:0[4-9]|10)\$/;
const LONGEST_PASSWORD = 72;

export interface PasswordHashes {
  /** The hash to deploy, for each hash whose password was found. */
  readonly texts: ReadonlyMap<Value, string>;
  readonly renewals: readonly Renewal[];
}

/** Passwords that are not generated: what Secrets hold, and the user's strings that no other object shows. */
function fixedPasswords(hash: Value, objects: readonly Versions[], userStrings: ReadonlySet<string>): string[] {
  const secrets = [hash.places[0].object, ...objects].filter(({ manifest }) => manifest.kind === "Secret");
  const held = secrets.flatMap(({ fields }) => fields.filter(({ path }) => path.startsWith("data.")));
  const shown = objects.flatMap(({ manifest, fields }) => (manifest.kind === "Secret" ? [] : fields));
  const shownText = shown.map(({ text }) => text).join("\n");
  const named = held.filter(({ path }) => /pass/i.test(path)).map(({ text }) => text);
  const hidden = [...userStrings].filter((text) => !shownText.includes(text));
  return [...new Set([...named, ...hidden, ...held.map(({ text }) => text), ...userStrings])];
}

export interface Choices {
  readonly values: Values;
  readonly objects: readonly Versions[];
  readonly userStrings: ReadonlySet<string>;
  /** What will be deployed for a generated value. */
  readonly textOf: (slot: Slot) => string;
}

/** What a hash may be made from, the likeliest first: from each text as rendered to that text as it will be deployed. */
function passwordsFor(hash: Value, { values, objects, userStrings, textOf }: Choices): Map<string, string> {
  const likelihood = ({ object, field }: Place): number =>
    2 * Number(/pass/i.test(field.path)) + Number(object === hash.places[0].object);
  const generated = values.places
    .toSorted((a, b) => likelihood(b) - likelihood(a))
    .flatMap(({ parts }) => [parts, ...slotsOf(parts).map((slot) => [slot])])
    .filter((parts) => slotsOf(parts).every(({ form }) => form === "text"))
    .map((parts): [string, string] => [fill(parts), fill(parts, textOf)]);
  const varying = new Set(values.places.map(({ field }) => field.text));
  const fixed = fixedPasswords(hash, objects, userStrings)
    .filter((text) => text !== "" && text.length <= LONGEST_PASSWORD && !varying.has(text))
    .slice(0, MOST_FIXED_PASSWORDS)
    .map((text): [string, string] => [text, text]);
  return new Map([...generated.filter(([text]) => text.length <= LONGEST_PASSWORD), ...fixed]);
}

/**
 * Makes each bcrypt hash (`htpasswd`, `bcrypt`) fit the password that will be deployed. A hash has a random salt, so
 * only checking it against a password shows what it was made from. Undefined if that takes too many checks.
 */
export async function settlePasswordHashes(choices: Choices): Promise<PasswordHashes | undefined> {
  const texts = new Map<Value, string>();
  const renewals: Renewal[] = [];
  let checks = 0;
  for (const hash of choices.values.all.filter(({ form }) => form === "bcrypt")) {
    const { compare, hash: makeHash, getRounds } = await import("bcryptjs");
    const fits = async (password: string, text: string): Promise<boolean> =>
      AFFORDABLE.test(text) && ++checks <= MOST_CHECKS && (await compare(password, text));
    const [fresh, old] = [hash.samples[0], previousOf(hash)];
    for (const [rendered, deployed] of passwordsFor(hash, choices)) {
      if (!(await fits(rendered, fresh))) continue;
      if (old !== undefined && (await fits(deployed, old))) texts.set(hash, old);
      else if (rendered === deployed) texts.set(hash, fresh);
      // The library marks its hashes `$2b$`. Up to 72 bytes they equal Helm's `$2a$`, which the reader expects.
      else texts.set(hash, fresh.slice(0, 4) + (await makeHash(deployed, getRounds(fresh))).slice(4));
      break;
    }
    if (checks > MOST_CHECKS) return undefined;
    if (!texts.has(hash) && old !== undefined)
      renewals.push({ values: [hash], reason: "the password of this hash was not found" });
  }
  return { texts, renewals };
}
