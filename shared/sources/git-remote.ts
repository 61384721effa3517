import { listServerRefs } from "isomorphic-git";
import { type Mirror, mirrorIdOf, type Selector } from "../model/mirror.ts";
import { authorizationOf, type Credentials } from "./credentials.ts";
import { GitTransport } from "./git-http.ts";
import { listingPrefix, resolveGitRef } from "./git-refs.ts";
import { GitStore } from "./git-store.ts";
import type { Remote } from "./remote.ts";
import { remoteHttp } from "./remote-http.ts";

/** Lists the remote's refs, once. Nothing else is asked of it until a download. */
export async function checkGitRemote(
  mirror: Mirror,
  selectors: readonly Selector[],
  credentials: Credentials,
  signal: AbortSignal,
): Promise<Remote> {
  const http = new GitTransport(mirror.url, remoteHttp(credentials, signal), authorizationOf(credentials));
  const listed = await listServerRefs({ http, url: http.url, prefix: listingPrefix(selectors), peelTags: true });
  const refs = new Map(listed.map(({ ref, oid, peeled }) => [ref, peeled ?? oid]));
  const store = new GitStore(mirrorIdOf(mirror), http);
  return {
    concurrency: 1,
    resolve: async (selector) => resolveGitRef(refs, selector),
    download: async (pin, previous) => store.snapshot(pin.value, previous?.pin.value, await previous?.load()),
  };
}
