import { z } from "zod";
import type { Signers } from "../../api/verify.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { describeSecret } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import { parseSecret } from "./credentials.ts";

/** The public keys that a mirror trusts, by their names in the secret. */
export type PublicKeys = Readonly<Record<string, string>>;

/** Undefined if there is no such secret. */
export async function signersOf(
  secrets: Secrets,
  secret: string,
  signed: Signers["signed"],
): Promise<Signers | undefined> {
  const text = await secrets.get(secret);
  return text === undefined ? undefined : { secret, keys: digestOf(text), signed };
}

/** A secret may be a public key by itself, in place of a map of them. */
export function bareKeyIn(text: string): PublicKeys | undefined {
  return text.trimStart().startsWith("-----BEGIN ") ? { "key.pub": text } : undefined;
}

/** Exactly the keys for which the subscribers asked, and never those that have taken their place since. */
export async function readPublicKeys(secrets: Secrets, { secret, keys }: Signers): Promise<PublicKeys> {
  const text = await secrets.get(secret);
  if (text === undefined || digestOf(text) !== keys) {
    throw new InputError(`the keys in ${describeSecret(secret)} have changed; the next pass takes up the new ones`);
  }
  const refusal = `${describeSecret(secret)} must be a public key, or a JSON or YAML map of names to public keys`;
  return bareKeyIn(text) ?? parseSecret(z.record(z.string(), z.string()), text, refusal);
}
