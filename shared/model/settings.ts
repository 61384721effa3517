import { z } from "zod";
import { urlRewriteSchema } from "./url-rewrite.ts";

/**
 * The spec of the fleet's one Settings object. Each assignment stores the result and reads it through this schema
 * again, so every field needs a default, or must be optional, and none may be transformed.
 */
export const settingsSchema = z.strictObject({
  urlRewrites: z.array(urlRewriteSchema).default([]),
  /** Whether a change that would destroy data, or most of a cluster, waits for an approval. */
  deletionHolds: z.boolean().default(true),
});
export type Settings = z.output<typeof settingsSchema>;

export const DEFAULT_SETTINGS: Settings = settingsSchema.parse({});
