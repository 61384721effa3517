import { listServerRefs } from "isomorphic-git";
import { digestOf } from "../model/digest.ts";
import { InputError, messageOf, UnreachableError } from "../model/errors.ts";
import { assertWithin, LIMITS } from "../model/limits.ts";
import { type Mirror, mirrorIdOf, type Selector } from "../model/mirror.ts";
import type { Snapshot, SnapshotFile } from "../model/snapshot.ts";
import { rewriteAddress } from "../model/url-rewrite.ts";
import { authorizationOf, type Credentials } from "./credentials.ts";
import { HttpTransport } from "./git-http.ts";
import { type GitTarget, listingPrefix, resolveGitRef } from "./git-refs.ts";
import { verifyGit } from "./git-signature.ts";
import { type CommitFiles, GitStore } from "./git-store.ts";
import type { Previous, Remote } from "./remote.ts";
import { remoteHttp, sharesCredentials } from "./remote-http.ts";
import type { PublicKeys } from "./signers.ts";
import { submodulesOf, submoduleUrl } from "./submodules.ts";

interface Access {
  readonly mirror: Mirror;
  readonly credentials: Credentials;
  readonly signal: AbortSignal;
}

/** A password or a token goes only to the mirror's own host. An SSH key proves itself to any known host, and gives nothing away. */
async function open(
  { mirror, credentials, signal }: Access,
  url: string,
  prefix: string,
): Promise<{ store: GitStore; refs: Map<string, GitTarget> }> {
  const trusted = !mirror.url.startsWith("ssh:") && sharesCredentials(new URL(mirror.url), new URL(url));
  const http = url.startsWith("ssh:")
    ? (await import("./git-ssh.ts")).sshTransport(url, credentials, signal)
    : new HttpTransport(url, remoteHttp(credentials, signal), trusted ? authorizationOf(credentials) : undefined);
  const listed = await listServerRefs({ http, url: http.url, prefix, peelTags: true });
  const refs = new Map(listed.map(({ ref, oid, peeled }) => [ref, { commit: peeled ?? oid, tag: peeled && oid }]));
  return { refs, store: new GitStore(digestOf([mirrorIdOf(mirror), url]), http) };
}

function inSubmodule(path: string, error: unknown): Error {
  const message = `the submodule ${path}: ${messageOf(error)}`;
  return new (error instanceof InputError ? InputError : UnreachableError)(message, { cause: error });
}

async function withSubmodules(access: Access, top: CommitFiles, known: Snapshot | undefined): Promise<Snapshot> {
  const snapshot = new Map<string, SnapshotFile>();
  let [bytes, count] = [0, 0];
  async function add({ files, links }: CommitFiles, folder: string, parent: string): Promise<void> {
    for (const [path, file] of files) {
      snapshot.set(folder + path, file);
      bytes += file.content.length;
    }
    assertWithin(LIMITS.sourceBytes, bytes, "the repository");
    assertWithin(LIMITS.sourceFiles, snapshot.size, "the repository");
    assertWithin(LIMITS.submodules, count++, "the repository");
    for (const [path, given] of submodulesOf(files.get(".gitmodules")?.content.toString() ?? "")) {
      const commit = links.get(path);
      if (commit === undefined) continue;
      try {
        // A relative URL follows the repository's own, which has been rewritten already.
        const rewrites = given.startsWith(".") ? [] : (access.mirror.rewrites ?? []);
        const { url } = rewriteAddress({ url: submoduleUrl(given, parent) }, rewrites);
        const { store } = await open(access, url, "HEAD");
        await add(await store.checkOut({ commit }, undefined, known), `${folder}${path}/`, url);
      } catch (error) {
        throw inSubmodule(path, error);
      }
    }
  }
  await add(top, "", access.mirror.url);
  return snapshot;
}

/** Lists the remote's refs, once. Nothing else is asked of it until a download. */
export async function checkGitRemote(
  mirror: Mirror,
  selectors: readonly Selector[],
  credentials: Credentials,
  signal: AbortSignal,
  publicKeys: PublicKeys = {},
): Promise<Remote> {
  const access = { mirror, credentials, signal };
  const { store, refs } = await open(access, mirror.url, listingPrefix(selectors));
  async function download(pin: Selector, previous: Previous | undefined): Promise<Snapshot> {
    const target = { commit: pin.value, tag: "tag" in pin ? pin.tag : undefined };
    const known = await previous?.load();
    const checkout = await store.checkOut(target, previous?.pin.value, known);
    if (mirror.signers) await verifyGit(target, (oid) => store.bytesOf(oid), mirror.signers, publicKeys);
    return mirror.submodules ? withSubmodules(access, checkout, known) : checkout.files;
  }
  return { concurrency: 1, resolve: async (selector) => resolveGitRef(refs, selector), download };
}
