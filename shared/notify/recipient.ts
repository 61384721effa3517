import { z } from "zod";
import { providerTypeSchema } from "../api/notification.ts";
import { InputError } from "../diagnostics/errors.ts";
import { digestOf } from "../formats/digest.ts";
import { carriedSchema } from "../store/secrets/carried.ts";
import { MIRROR_KEY, seal, unseal } from "../store/secrets/sealing.ts";
import type { Secrets } from "../store/secrets/secrets.ts";

const SEALING_CONTEXT = "recipient";

/** A Provider with its secrets looked up. Clusters that arrive at the same one share their notifications. */
const recipientSchema = z.object({
  /** The Provider's id. */
  provider: z.string(),
  type: providerTypeSchema,
  address: z.string().optional(),
  channel: z.string().optional(),
  username: z.string().optional(),
  timeoutMs: z.number(),
  /** Names in the secret store, or in `carried`. */
  secret: z.string().optional(),
  certSecret: z.string().optional(),
  carried: carriedSchema.optional(),
});
export type Recipient = z.output<typeof recipientSchema>;

/** An address or a channel is often a credential, so a recipient is always sealed, and its id gives nothing away. */
export async function sealRecipient(secrets: Secrets, recipient: Recipient): Promise<{ id: string; sealed: string }> {
  const sealed = await seal(secrets, SEALING_CONTEXT, JSON.stringify(recipient), MIRROR_KEY);
  return { id: digestOf(sealed), sealed };
}

export async function openRecipient(secrets: Secrets, sealed: string): Promise<Recipient> {
  const text = await unseal(secrets, SEALING_CONTEXT, sealed, MIRROR_KEY);
  if (text === undefined) throw new InputError("a Provider was sealed under another key");
  return recipientSchema.parse(JSON.parse(text));
}
