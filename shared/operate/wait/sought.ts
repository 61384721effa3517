import { InputError } from "../../diagnostics/errors.ts";
import { isFullVersion, parseVersion } from "../../formats/version-range.ts";
import type { Deployment } from "../../store/records/history.ts";

/** The revision that is waited for. It has a hash, a name, or both. */
export interface Sought {
  /** The start of a commit's id or of a digest. */
  readonly hash: string | undefined;
  /** The hash's algorithm, if it was given. */
  readonly algorithm: string | undefined;
  /** A tag or a version. Beside a commit, it is a ref that does not matter. */
  readonly name: string | undefined;
}

const WITH_ALGORITHM = /^(?:(.+)@)?(sha\d+):([0-9a-f]{7,})$/i;
/** Flux once spelt a revision `main/COMMIT`. */
const BARE_HASH = /^(?:.+\/(?=[0-9a-f]{40}$))?([0-9a-f]{7,64})$/i;

/** Reads a revision as Flux spells it, or a part of one. @throws InputError */
export function parseSought(text: string): Sought {
  const [, name, algorithm, hash = BARE_HASH.exec(text)?.[1]] = WITH_ALGORITHM.exec(text) ?? [];
  if (hash !== undefined) return { name, algorithm: algorithm?.toLowerCase(), hash: hash.toLowerCase() };
  if (/^\w[\w.+/-]*$/.test(text)) return { name: text.replace(/^refs\/tags\//, ""), algorithm, hash };
  throw new InputError(
    `--revision is "${text}"; give a commit or a digest, of at least 7 digits, or else a tag or a chart's version`,
  );
}

/** The name and the hash of a revision such as `main@sha1:…`, `sha256:…` or `1.2.3`. */
export function splitRevision(revision: string): Sought {
  const [, name, algorithm, hash] = WITH_ALGORITHM.exec(revision) ?? [];
  return hash === undefined ? { name: revision, algorithm, hash } : { name, algorithm, hash };
}

/** Whether the revision is the very one. A tag of digits alone, or a commit's id as a tag, reads as a hash too. */
export function isSought({ name, algorithm, hash }: Sought, revision: string): boolean {
  const own = splitRevision(revision);
  if (hash === undefined) return own.name?.replace(/^refs\/tags\//, "") === name;
  if (algorithm === undefined && own.algorithm !== "sha1" && own.name === hash) return true;
  return (algorithm ?? own.algorithm) === own.algorithm && own.hash?.startsWith(hash) === true;
}

/** Versions that differ only in their build metadata have no order, and one digest of a version is not another. */
function isLaterVersion({ name = "", hash }: Sought, revision: string): boolean {
  const own = splitRevision(revision);
  const [from, to] = [name, own.name ?? ""].map((text) => parseVersion(text.replace("_", "+")));
  // Among tags, a date or a build number would otherwise outrank every version.
  if (
    !from ||
    !to ||
    !name.includes(".") ||
    (own.hash !== undefined && !isFullVersion(own.name?.replace("_", "+") ?? ""))
  )
    return false;
  const isSameBuild = from.build.length === 0 || from.build.join() === to.build.join();
  return to.compare(from) > 0 || (to.compare(from) === 0 && hash === undefined && isSameBuild);
}

/**
 * Whether a chart, an OCI artifact or a bucket's content is the sought one, or came after it. Versions have their own
 * order. A registry keeps no history of a tag, so digests have only the order in which the unit first deployed them.
 */
export function reachesWithoutGit(
  sought: Sought,
  revision: string,
  history: readonly Pick<Deployment, "revision" | "digest">[],
): boolean {
  if (isSought(sought, revision)) return true;
  const firstAt = history.findIndex((one) => isSought(sought, one.revision));
  const deployed = history[firstAt] && splitRevision(history[firstAt].revision);
  if (isLaterVersion(deployed ?? sought, revision)) return true;
  const own = splitRevision(revision);
  const isSameTag = deployed?.hash !== undefined && deployed.name === own.name && deployed.algorithm === own.algorithm;
  // A tag that was moved back gives a digest, or objects, that the unit has had before.
  const isPresent = (one: (typeof history)[number]) =>
    one.revision === revision || one.digest === history.at(-1)?.digest;
  return isSameTag && history.findIndex(isPresent) >= firstAt;
}
