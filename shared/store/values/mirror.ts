import { z } from "zod";
import type { GitRef } from "../../api/git-repository.ts";
import type { OciRepositorySpec } from "../../api/remote-sources.ts";
import { urlRewriteSchema } from "../../api/url-rewrite.ts";
import { signersSchema } from "../../api/verify.ts";
import { digestOf } from "../../formats/digest.ts";

/** A remote as one credential sees it. The flags are true or absent, so that one mirror has one id. */
export const mirrorSchema = z.object({
  kind: z.enum(["git", "helm", "oci", "file", "s3"]),
  url: z.string(),
  /** The real URL, encrypted, where it holds secret text. `url` is then a stand-in. */
  sealed: z.string().optional(),
  /** Names in the secret store, or those that `store/secrets/carried.ts` gives to the content of a cluster's Secret. */
  secret: z.string().optional(),
  certSecret: z.string().optional(),
  /** The login is that of the function's own role. Only `resolve/sources/source-spec.ts` may say so. */
  awsRole: z.literal(true).optional(),
  /** Registries are spoken to in plain HTTP. */
  insecure: z.literal(true).optional(),
  /** The credentials also go to other hosts that the index names. */
  passCredentials: z.literal(true).optional(),
  /** A snapshot holds the files of the submodules too. */
  submodules: z.literal(true).optional(),
  /** A snapshot is stored only if these have signed it. */
  signers: signersSchema.optional(),
  /** Of a bucket. */
  region: z.string().optional(),
  /** For the chart URLs in the index, and for those of submodules. */
  rewrites: z.array(urlRewriteSchema).optional(),
});
export type Mirror = z.output<typeof mirrorSchema>;

export function mirrorIdOf(mirror: Mirror): string {
  return digestOf(mirror);
}

export function secretsOf({ secret, certSecret, signers }: Mirror): (string | undefined)[] {
  return [secret, certSecret, signers?.secret];
}

/** Which content of a mirror is wanted. */
export const selectorSchema = z.discriminatedUnion("by", [
  /** `tag`: in a pin, the id of the annotated tag that led to the commit. */
  z.object({
    by: z.enum(["branch", "tag", "semver", "name", "commit"]),
    value: z.string(),
    tag: z.string().optional(),
  }),
  /** The objects of a bucket whose keys start with `value`. A pin has the digest of their listing. */
  z.object({ by: z.literal("prefix"), value: z.string(), digest: z.string().optional() }),
  /**
   * `value` is a version or a range. A pin has a version, and the digest if the repository gives one. `listedDigest` is
   * what the index gives, where that is not the chart's.
   */
  z.object({
    by: z.literal("chart"),
    chart: z.string(),
    value: z.string(),
    digest: z.string().optional(),
    listedDigest: z.string().optional(),
  }),
  /** `value` is `latest`, or in a pin the digest of the content. */
  z.object({ by: z.literal("file"), value: z.string() }),
  /** `filter` narrows the tags of a range. `mediaType` chooses the layer. */
  z.object({
    by: z.enum(["ociTag", "ociSemver", "ociDigest"]),
    value: z.string(),
    filter: z.string().optional(),
    mediaType: z.string().optional(),
  }),
]);
export type Selector = z.output<typeof selectorSchema>;
export type ChartSelector = Extract<Selector, { by: "chart" }>;

/** Flux's order of precedence. */
export function gitSelectorOf(ref: GitRef): Selector {
  for (const by of ["commit", "name", "tag", "semver", "branch"] as const) {
    const value = ref[by];
    if (value) return { by, value };
  }
  return { by: "branch", value: "master" };
}

/** The refs that a Git selector may mean, best first. A name outside `refs/` is a branch, or else a tag. */
export function gitRefsOf({ by, value }: Selector): string[] {
  const [branch, tag] = [`refs/heads/${value}`, `refs/tags/${value}`];
  if (by === "name") return value === "HEAD" || value.startsWith("refs/") ? [value] : [branch, tag];
  if (by === "branch") return [branch];
  return by === "tag" ? [tag] : [];
}

/** Flux's order of precedence. The layer's operation makes no difference, since a snapshot is always extracted. */
export function ociSelectorOf({ ref, layerSelector }: OciRepositorySpec): Extract<Selector, { by: `oci${string}` }> {
  const mediaType = layerSelector.mediaType || undefined;
  if (ref.digest) return { by: "ociDigest", value: ref.digest, mediaType };
  if (ref.semver) return { by: "ociSemver", value: ref.semver, filter: ref.semverFilter || undefined, mediaType };
  return { by: "ociTag", value: ref.tag || "latest", mediaType };
}

/** What a selector resolved to. */
export const headSchema = z.object({
  /** As users see it: `main@sha1:…`, `latest@sha256:…`, or a chart's version. */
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
