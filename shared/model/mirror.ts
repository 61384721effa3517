import { z } from "zod";
import { digestOf } from "./digest.ts";
import type { GitRef } from "./git-repository.ts";

/** A remote as one credential sees it. `secret` is a name in the secret store. */
export const mirrorSchema = z.object({ kind: z.enum(["git"]), url: z.string(), secret: z.string().optional() });
export type Mirror = z.output<typeof mirrorSchema>;

export function mirrorIdOf(mirror: Mirror): string {
  return digestOf(mirror);
}

/** Which content of a mirror is wanted. */
export const selectorSchema = z.discriminatedUnion("by", [
  z.object({ by: z.enum(["branch", "tag", "semver", "name", "commit"]), value: z.string() }),
]);
export type Selector = z.output<typeof selectorSchema>;

/** Flux's order of precedence. */
export function gitSelectorOf(ref: GitRef): Selector {
  for (const by of ["commit", "name", "tag", "semver", "branch"] as const) {
    const value = ref[by];
    if (value) return { by, value };
  }
  return { by: "branch", value: "master" };
}

/** What a selector resolved to. */
export const headSchema = z.object({
  /** As users see it: `main@sha1:…`. */
  revision: z.string(),
  /** The selector that yields exactly this content, for ever. It also names the snapshot. */
  pin: selectorSchema,
  /** The check that first saw the selector at this revision. It tells a revert from the original. */
  since: z.number(),
});
export type Head = z.output<typeof headSchema>;

/** A head together with its mirror: all that is needed to load the snapshot, or to fetch it again. */
export const artifactSchema = headSchema.extend({ mirror: mirrorSchema });
export type Artifact = z.output<typeof artifactSchema>;
