import { posix } from "node:path";
import { listServerRefs } from "isomorphic-git";
import { z } from "zod";
import { gitUrlSchema } from "../../api/git-repository.ts";
import { rewriteAddress } from "../../api/url-rewrite.ts";
import { errorAbout, InputError, UnreachableError } from "../../diagnostics/errors.ts";
import { assertWithin, LIMITS } from "../../diagnostics/limits.ts";
import { digestOf } from "../../formats/digest.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import type { Snapshot, SnapshotFile } from "../../formats/snapshot.ts";
import { mirrorIdOf, type Selector } from "../../store/values/mirror.ts";
import { authorizationOf } from "../remote/credentials.ts";
import { sharesCredentials } from "../remote/http.ts";
import type { Previous, Remote, RemoteCheck, Resolution } from "../remote/remote.ts";
import { searchHistory } from "./history.ts";
import { type GitRefs, listingPrefix, resolveGitRef, tiedTips } from "./refs.ts";
import { verifyGit } from "./signature.ts";
import { type CommitFiles, GitStore } from "./store.ts";
import { clientOf, type GitTransport, httpTransport } from "./transport.ts";

function fieldOf(section: string, name: string): string | undefined {
  const value = new RegExp(String.raw`^[ \t]*${name}[ \t]*=[ \t]*("(?:[^"\\]|\\.)*"|[^#;\n]*)`, "im").exec(
    section,
  )?.[1];
  return value?.trim().replace(/^"|"$/g, "").replace(/\\(.)/g, "$1");
}

/** The URL of each submodule in a `.gitmodules` file, by its path. */
export function submodulesOf(gitmodules: string): Map<string, string> {
  return new Map(
    gitmodules.split(/^[ \t]*\[/m).flatMap((section) => {
      const [path, url] = [fieldOf(section, "path"), fieldOf(section, "url")];
      return /^submodule/i.test(section) && path && url ? [[posix.join(path, "."), url]] : [];
    }),
  );
}

/**
 * Where a submodule is. A relative URL starts at the repository itself, and `git@host:path` means SSH.
 * @throws InputError for a local path, or a protocol other than HTTP and SSH.
 */
export function submoduleUrl(given: string, parent: string): string {
  const absolute = given.includes("://") ? given : given.replace(/^([^/:]+):\/?/, "ssh://$1/");
  const url = /^\.\.?\//.test(given) ? new URL(given, `${parent}/`).href : absolute;
  if (gitUrlSchema.safeParse(url).success) return url.replace(/\/+$/, "");
  throw new InputError(`its URL ${printableUrl(given)} is not http://, https://, ssh:// or relative`);
}

interface OpenRemote {
  readonly store: GitStore;
  readonly refs: GitRefs;
  readonly transport: GitTransport;
}

/** A password or a token goes only to the mirror's own host. An SSH key proves itself to any known host, and gives nothing away. */
async function open(check: RemoteCheck, url: string, prefix: string): Promise<OpenRemote> {
  const { mirror, credentials, signal, http } = check;
  const trusted = !mirror.url.startsWith("ssh:") && sharesCredentials(new URL(mirror.url), new URL(url));
  const transport = url.startsWith("ssh:")
    ? (await import("./ssh.ts")).sshTransport(new URL(url), credentials, signal)
    : httpTransport(url, http, trusted ? authorizationOf(credentials) : undefined);
  const listed = await listServerRefs({ ...clientOf(transport), prefix, peelTags: true });
  const refs = new Map(listed.map(({ ref, oid, peeled }) => [ref, { commit: peeled ?? oid, tag: peeled && oid }]));
  return { refs, transport, store: new GitStore(digestOf([mirrorIdOf(mirror), url]), transport) };
}

async function withSubmodules(check: RemoteCheck, top: CommitFiles, known: Snapshot | undefined): Promise<Snapshot> {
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
        const rewrites = given.startsWith(".") ? [] : (check.mirror.rewrites ?? []);
        const { url } = rewriteAddress({ url: submoduleUrl(given, parent) }, rewrites);
        const { store } = await open(check, url, "HEAD");
        await add(await store.checkOut({ commit }, undefined, known), `${folder}${path}/`, url);
      } catch (error) {
        throw errorAbout(`the submodule ${path}`, error, UnreachableError);
      }
    }
  }
  await add(top, "", check.mirror.url);
  return snapshot;
}

/** They must fit the mirror's record. */
const MAX_KEPT_TIMES = 3000;
const cacheSchema = z.record(z.string(), z.number()).catch({});

/** Lists the remote's refs, once. Until a download, it is asked only for new commits whose tags have the same version. */
export async function checkGitRemote(check: RemoteCheck): Promise<Remote> {
  const { mirror, selectors, publicKeys } = check;
  const { store, refs, transport } = await open(check, mirror.url, listingPrefix(selectors));

  // The times of the commits that tie for each selector, or why they cannot be had. Those in the cache cost no request.
  const known = cacheSchema.parse(check.cache);
  const times: Record<string, number> = {};
  const faults = new Map<string, unknown>();
  for (const selector of selectors) {
    const tied = tiedTips(refs, selector);
    try {
      Object.assign(known, await store.timesOf(tied.filter(({ commit }) => known[commit] === undefined)));
      for (const { commit } of tied) times[commit] = known[commit] ?? 0;
    } catch (error) {
      faults.set(digestOf(selector), error);
    }
  }

  async function resolve(selector: Selector): Promise<Resolution> {
    if (faults.has(digestOf(selector))) throw faults.get(digestOf(selector));
    return resolveGitRef(refs, selector, times);
  }
  async function download(pin: Selector, previous: Previous | undefined): Promise<Snapshot> {
    const tip = { commit: pin.value, tag: "tag" in pin ? pin.tag : undefined };
    const earlier = await previous?.load();
    const checkout = await store.checkOut(tip, previous?.pin.value, earlier);
    if (mirror.signers) await verifyGit(tip, (oid) => store.bytesOf(oid), mirror.signers, publicKeys);
    return mirror.submodules ? withSubmodules(check, checkout, earlier) : checkout.files;
  }
  const kept = Object.entries(times).slice(0, MAX_KEPT_TIMES);
  const cache = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  const search: Remote["search"] = (commit, sought) => searchHistory(transport, refs, selectors, commit, sought);
  return { concurrency: 1, cache, resolve, download, search };
}
