import type { Mirror, Selector } from "../model/mirror.ts";
import type { Secrets } from "../state/secrets.ts";
import { readCredentials } from "./credentials.ts";
import { checkGitRemote } from "./git-remote.ts";
import type { Remote } from "./remote.ts";

/** Begins one check of a remote, for the given selectors. Throws if the remote as a whole cannot be used. */
export async function checkRemote(
  secrets: Secrets,
  mirror: Mirror,
  selectors: readonly Selector[],
  signal: AbortSignal,
): Promise<Remote> {
  return checkGitRemote(mirror, selectors, await readCredentials(secrets, mirror.secret), signal);
}
