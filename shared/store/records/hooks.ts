import { createHmac } from "node:crypto";
import { z } from "zod";
import { oidcProviderSchema, receiverTypeSchema } from "../../api/receiver.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { jsonObjectSchema } from "../../formats/json.ts";
import { seal, unseal, WEBHOOK_KEY } from "../secrets/sealing.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { Collection } from "../table/records.ts";
import { pack, unpack } from "../values/packed.ts";

/** Something that a Receiver asks to reconcile. */
const targetSchema = z.object({
  /** The id of a source or a unit. */
  id: z.string(),
  /** The remotes to check, for a source. */
  urls: z.array(z.string()).optional(),
  /** CEL expressions that must all hold, and what they see as `res`. */
  filters: z.array(z.string()),
  res: jsonObjectSchema.optional(),
});
export type HookTarget = z.output<typeof targetSchema>;

const hookSchema = z.object({
  /** The Receiver's id. */
  id: z.string(),
  type: receiverTypeSchema,
  events: z.array(z.string()),
  secret: z.object({ token: z.string(), email: z.string().optional(), audience: z.string().optional() }),
  oidcProviders: z.array(oidcProviderSchema),
  targets: z.array(targetSchema),
  /** It names something that does not exist, or that it may not reach. */
  isIncomplete: z.boolean(),
  /** Its spec or a target's holds secret text, which the error of an expression might quote. */
  holdsSecrets: z.boolean(),
});
/** All that `webhook` needs to serve one cluster's Receiver. */
export type Hook = z.output<typeof hookSchema>;

/** By cluster: its hooks at one path. There is none while its Receiver is suspended, or the cluster cannot be reached. */
export function hooksAt(address: string): Collection<{ sealed?: string | undefined }> {
  return new Collection(`hook/${address}`, "cluster", z.object({ sealed: z.string().optional() }));
}

/** By unit id: the units that a Receiver has asked to reconcile. */
export function hookCallsOn(cluster: string): Collection<{ at: number }> {
  return new Collection(`hook-calls/${cluster}`, "unit", z.object({ at: z.number() }));
}

async function keyedDigestOf(secrets: Secrets, purpose: string, path: string): Promise<string> {
  const key = (await secrets.get(WEBHOOK_KEY))?.trim();
  if (!key) throw new InputError(`the secret store has no ${WEBHOOK_KEY}; upgrade the stack, or store new random text`);
  return createHmac("sha256", key).update(`${purpose} ${path}`).digest("hex");
}

/** What a path is stored under. The path is a digest of the token, so without the key nobody may test a guess against this. */
export function addressOf(secrets: Secrets, path: string): Promise<string> {
  return keyedDigestOf(secrets, "address", path);
}

/** Each path has a key of its own, so even `webhook` can open only the hooks whose path it has been called at. */
function keyFor(secrets: Secrets, path: string): Secrets {
  return { get: () => keyedDigestOf(secrets, "key", path) };
}

export function sealHooks(secrets: Secrets, path: string, hooks: readonly Hook[]): Promise<string> {
  return seal(keyFor(secrets, path), "hooks", pack(hooks));
}

/** Empty if they are damaged. */
export async function openHooks(secrets: Secrets, path: string, sealed: string): Promise<Hook[]> {
  const text = await unseal(keyFor(secrets, path), "hooks", sealed);
  return z.array(hookSchema).safeParse(text && unpack(text)).data ?? [];
}
