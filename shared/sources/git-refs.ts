import { InputError } from "../model/errors.ts";
import type { Selector } from "../model/mirror.ts";
import { highestInRange } from "../model/version-range.ts";
import type { Resolution } from "./remote.ts";

const TAGS = "refs/tags/";

/** The ref that a selector names, or the prefix of those that it chooses from. */
function refOf({ by, value }: Selector): string {
  if (by === "branch") return `refs/heads/${value}`;
  if (by === "tag") return TAGS + value;
  return by === "semver" ? TAGS : value;
}

/** The narrowest listing that serves all the selectors. Hosts keep a ref for every pull request. */
export function listingPrefix(selectors: readonly Selector[]): string {
  const refs = selectors.filter(({ by }) => by !== "commit").map(refOf);
  let prefix = refs[0] ?? "HEAD";
  for (const ref of refs) while (!ref.startsWith(prefix)) prefix = prefix.slice(0, -1);
  return prefix;
}

/**
 * @param refs the commit of each ref, with annotated tags peeled
 * @throws InputError if nothing matches.
 */
export function resolveGitRef(refs: ReadonlyMap<string, string>, selector: Selector): Resolution {
  const { by, value } = selector;
  if (by === "commit") return { revision: `sha1:${value}`, pin: selector };
  const tags = [...refs.keys()].filter((ref) => ref.startsWith(TAGS)).map((ref) => ref.slice(TAGS.length));
  const name = by === "semver" ? highestInRange(tags, value) : value;
  if (name === undefined) throw new InputError(`no tag lies in the range "${value}"`);
  const commit = refs.get(by === "semver" ? TAGS + name : refOf(selector));
  if (commit === undefined) throw new InputError(`the repository has no ${by === "name" ? "ref" : by} "${value}"`);
  if (commit.length !== 40) throw new InputError("the repository uses SHA-256 object ids, which are not supported");
  return { revision: `${name}@sha1:${commit}`, pin: { by: "commit", value: commit } };
}
