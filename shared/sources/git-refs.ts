import { InputError } from "../model/errors.ts";
import { gitRefsOf, type Selector } from "../model/mirror.ts";
import { highestInRange } from "../model/version-range.ts";
import type { Resolution } from "./remote.ts";

const TAGS = "refs/tags/";

export interface GitTarget {
  readonly commit: string;
  readonly tag?: string | undefined;
}

/** The narrowest listing that serves all the selectors. Hosts keep a ref for every pull request. */
export function listingPrefix(selectors: readonly Selector[]): string {
  const refs = selectors.flatMap((selector) => (selector.by === "semver" ? [TAGS] : gitRefsOf(selector)));
  let prefix = refs[0] ?? "HEAD";
  for (const ref of refs) while (!ref.startsWith(prefix)) prefix = prefix.slice(0, -1);
  return prefix;
}

/**
 * @param refs what each ref points to: a commit, and the annotated tag in between if there is one
 * @throws InputError if nothing matches.
 */
export function resolveGitRef(refs: ReadonlyMap<string, GitTarget>, selector: Selector): Resolution {
  const { by, value } = selector;
  if (by === "commit") return { revision: `sha1:${value}`, pin: selector };
  const tags = [...refs.keys()].filter((ref) => ref.startsWith(TAGS)).map((ref) => ref.slice(TAGS.length));
  const name = by === "semver" ? highestInRange(tags, value) : value;
  if (name === undefined) throw new InputError(`no tag lies in the range "${value}"`);
  const candidates = by === "semver" ? [TAGS + name] : gitRefsOf(selector);
  const { commit, tag } = candidates.map((ref) => refs.get(ref)).find(Boolean) ?? {};
  if (commit === undefined) throw new InputError(`the repository has no ${by === "name" ? "ref" : by} "${value}"`);
  if (commit.length !== 40) throw new InputError("the repository uses SHA-256 object ids, which are not supported");
  return { revision: `${name}@sha1:${commit}`, pin: { by: "commit", value: commit, tag } };
}
