import { createCipheriv, createDecipheriv, createHmac, hkdfSync } from "node:crypto";
import { InputError, unlessThrown } from "../../diagnostics/errors.ts";
import type { Codec } from "../table/open-collection.ts";
import type { Collection } from "../table/records.ts";
import { pack, unpack } from "../values/packed.ts";
import type { Secrets } from "./secrets.ts";

/** Random text in the secret store. The stack generates it, and retains it with the table. */
export const SEALING_KEY = "sealing-key";

/** A second such key, for all that `fetch` and `notify` have to open. */
export const MIRROR_KEY = "mirror-key";

/** A third, for the Receivers, so that `webhook` can open nothing else. */
export const WEBHOOK_KEY = "webhook-key";

/** What they have sealed opens under no other value. */
export const GENERATED_KEYS: readonly string[] = [SEALING_KEY, MIRROR_KEY, WEBHOOK_KEY];

const VERSION = "v1.";
const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

async function keysOf(secrets: Secrets, name: string): Promise<{ cipherKey: Buffer; nonceKey: Buffer }> {
  const material = (await secrets.get(name))?.trim();
  if (!material) throw new InputError(`the secret store has no ${name}; restore it, or store new random text`);
  const derived = Buffer.from(hkdfSync("sha256", material, "", `fairlead sealing ${VERSION}`, 64));
  return { cipherKey: derived.subarray(0, 32), nonceKey: derived.subarray(32) };
}

/**
 * Encrypts text for a record. `context` says where it belongs, and it opens nowhere else. The same text in the same context
 * seals to the same result, so an unchanged value costs no write, and a digest of the result gives nothing away.
 * @throws InputError if there is no key.
 */
export async function seal(secrets: Secrets, context: string, text: string, key = SEALING_KEY): Promise<string> {
  const { cipherKey, nonceKey } = await keysOf(secrets, key);
  const nonce = createHmac("sha256", nonceKey)
    .update(JSON.stringify(context))
    .update(text)
    .digest()
    .subarray(0, NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, cipherKey, nonce).setAAD(Buffer.from(context));
  const encrypted = Buffer.concat([cipher.update(text), cipher.final()]);
  return VERSION + Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString("base64");
}

/**
 * Undefined if the text is damaged, or was sealed for another context or under another key.
 * @throws InputError if there is no key.
 */
export async function unseal(
  secrets: Secrets,
  context: string,
  sealed: string,
  key = SEALING_KEY,
): Promise<string | undefined> {
  const { cipherKey } = await keysOf(secrets, key);
  if (!sealed.startsWith(VERSION)) return undefined;
  const bytes = Buffer.from(sealed.slice(VERSION.length), "base64");
  try {
    const decipher = createDecipheriv(CIPHER, cipherKey, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
      .setAAD(Buffer.from(context))
      .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

interface Sealable {
  readonly secrets?: readonly string[] | undefined;
  readonly passphrases?: readonly string[] | undefined;
  readonly sealed?: string | undefined;
}

/**
 * Stores `fields` encrypted in every record of the collection that has secret texts. `lost` is added to a record whose fields
 * cannot be opened, as after a change of the key.
 */
export function sealingFields<T extends Sealable>(
  secrets: Secrets,
  collection: Collection<T>,
  { fields, lost }: { fields: readonly (keyof T)[]; lost: Partial<T> },
): Codec<T> {
  const contextOf = (id: string): string => `${collection.pk} ${collection.prefix}${id}`;
  return {
    async store(id, value) {
      if (value.secrets === undefined && value.passphrases === undefined) return value;
      const hidden = Object.fromEntries(fields.map((field) => [field, value[field]]));
      // Compressed, so that base64 does not take a large manifest over the size of an item.
      const sealed = await seal(secrets, contextOf(id), pack(hidden));
      return { ...value, ...Object.fromEntries(fields.map((field) => [field, undefined])), sealed };
    },

    async open(id, stored) {
      if (stored.sealed === undefined) return stored;
      const text = await unlessThrown(InputError, unseal(secrets, contextOf(id), stored.sealed));
      const opened = text && Object.assign({}, stored, unpack(text), { sealed: undefined });
      return collection.schema.safeParse(opened).data ?? { ...stored, ...lost };
    },
  };
}
