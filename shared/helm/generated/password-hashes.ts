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

/**
 * Makes each bcrypt hash (`htpasswd`, `bcrypt`) fit the password that will be deployed, which `textOf` gives for a
 * generated one. A hash has a random salt, so only checking it against a password shows what it was made from.
 * Undefined if that takes too many checks.
 */
export async function settlePasswordHashes(input: {
  values: Values;
  objects: readonly Versions[];
  userStrings: ReadonlySet<string>;
  textOf: (value: Value) => string;
  /** The deployed text of a field, for passwords that are only partly generated. */
  fieldTexts: ReadonlyMap<string, string>;
}): Promise<PasswordHashes | undefined> {
  const { values, objects, userStrings, textOf, fieldTexts } = input;
  const texts = new Map<Value, string>();
  const renewals: Renewal[] = [];
  let checks = 0;
  for (const hash of values.all.filter(({ form }) => form === "bcrypt")) {
    const { compare, hash: makeHash, getRounds } = await import("bcryptjs");
    const fits = async (password: string, text = ""): Promise<boolean> =>
      AFFORDABLE.test(text) && ++checks <= MOST_CHECKS && (await compare(password, text));
    const isBeside = ({ places }: Value): number => Number(places.some((p) => p.object === hash.places[0].object));
    const generated = values.all.filter(({ form }) => form === "text").sort((a, b) => isBeside(b) - isBeside(a));
    const usable = (text: string): boolean => text !== "" && text.length <= LONGEST_PASSWORD && !text.includes("$2");
    const fixed = fixedPasswords(hash, objects, userStrings).filter((text) => usable(text) && !fieldTexts.has(text));
    // From each password as rendered to the same password as it will be deployed.
    const passwords = new Map<string, string>([
      ...generated.map((value): [string, string] => [value.samples[0], textOf(value)]),
      ...[...fieldTexts].filter(([text]) => usable(text)),
      ...fixed.slice(0, MOST_FIXED_PASSWORDS).map((text): [string, string] => [text, text]),
    ]);
    const [fresh, old] = [hash.samples[0], previousOf(hash)];
    for (const [rendered, deployed] of passwords) {
      if (!(await fits(rendered, fresh))) continue;
      if (old !== undefined && (await fits(deployed, old))) texts.set(hash, old);
      else if (rendered === deployed) texts.set(hash, fresh);
      // The three versions of bcrypt differ only in their mark, and Helm's is the one that the reader expects.
      else texts.set(hash, fresh.slice(0, 4) + (await makeHash(deployed, getRounds(fresh))).slice(4));
      break;
    }
    if (checks > MOST_CHECKS) return undefined;
    if (!texts.has(hash) && old !== undefined)
      renewals.push({ values: [hash], reason: "the password of this hash was not found" });
  }
  return { texts, renewals };
}
