import { z } from "zod";
import { ecrGrantSchema } from "./ecr.ts";
import { statedFlagsSchema } from "./flags.ts";
import { urlRewriteSchema } from "./url-rewrite.ts";

/**
 * The spec of the fleet's one Settings object. Each assignment stores the result and reads it through this schema
 * again, so every field needs a default, or must be optional, and none may be transformed.
 */
export const settingsSchema = z.strictObject({
  urlRewrites: z.array(urlRewriteSchema).default([]),
  /** Which sources outside `flux-system` may use `provider: aws`. */
  ecrAccess: z.array(ecrGrantSchema).default([]),
  /** Whether a change that would destroy data, or most of a cluster, waits for an approval. */
  deletionHolds: z.boolean().default(true),
  /** Whether Flux's objects are kept in a cluster, with their status: where it serves their CRDs, always, or never. */
  statusObjects: z.enum(["Auto", "Always", "Never"]).default("Auto"),
  /** Flux's controller flags. In an assignment, those of its Cluster lie over them. */
  flags: statedFlagsSchema.default({}),
});
export type Settings = z.output<typeof settingsSchema>;

export const DEFAULT_SETTINGS: Settings = settingsSchema.parse({});
