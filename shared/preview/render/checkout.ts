import { execFile } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { currentBranch, listRemotes, resolveRef } from "isomorphic-git";
import { codeOf, InputError } from "../../diagnostics/errors.ts";
import { sha256 } from "../../formats/digest.ts";
import { repositoryOf } from "../../formats/repository-url.ts";
import { fileOf, type Snapshot, type SnapshotFile } from "../../formats/snapshot.ts";
import type { Checkout } from "../../resolve/renderer.ts";
import { gitRefsOf } from "../../store/values/mirror.ts";

/** A file is read only if a build asks for it: a working tree may hold much that Git does not. */
function lazyFile(path: string): SnapshotFile {
  let content: Buffer | undefined;
  let digest: string | undefined;
  return {
    get content() {
      content ??= fs.readFileSync(path);
      return content;
    },
    get digest() {
      digest ??= sha256(this.content);
      return digest;
    },
  };
}

function listFiles(root: string, folder: string, files: Map<string, SnapshotFile>): void {
  for (const entry of fs.readdirSync(join(root, folder), { withFileTypes: true })) {
    const path = folder + entry.name;
    if (entry.isDirectory() && entry.name !== ".git") listFiles(root, `${path}/`, files);
    else if (entry.isFile()) files.set(path, lazyFile(join(root, path)));
  }
}

/** A source names a checkout if it follows one of these branches, given as refs, at one of these URLs. */
function namedBy(branches: readonly string[], urls: readonly string[]): Checkout["isNamedBy"] {
  return (url, selector) =>
    branches.includes(gitRefsOf(selector)[0] ?? "") && urls.some((own) => repositoryOf(own) === repositoryOf(url));
}

/** A working tree as a snapshot. As in a fetched one, symbolic links are left out. Its revision is that of `HEAD`. */
export async function readCheckout(dir: string): Promise<Checkout> {
  if (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new InputError(`there is no folder ${dir}`);
  const snapshot = new Map<string, SnapshotFile>();
  listFiles(dir, "", snapshot);
  const remotes = await listRemotes({ fs, dir }).catch(() => []);
  const branch = await currentBranch({ fs, dir }).catch(() => undefined);
  const commit = await resolveRef({ fs, dir, ref: "HEAD" }).catch(() => "0".repeat(40));
  const urls = remotes.map(({ url }) => url);
  return { snapshot, revision: `sha1:${commit}`, isNamedBy: namedBy([`refs/heads/${branch}`], urls) };
}

export interface Base {
  readonly commit: string;
  readonly snapshot: Snapshot;
  readonly warnings: readonly string[];
}

/** The real Git, which knows every way to name a revision, linked work trees and partial clones. */
async function git(directory: string, args: readonly string[], input = ""): Promise<Buffer> {
  const running = promisify(execFile)("git", ["-C", directory, ...args], { encoding: "buffer", maxBuffer: 2 ** 31 });
  // Git may end without reading its input; its exit code then tells why.
  running.child.stdin?.on("error", () => undefined).end(input);
  return (await running).stdout;
}

/** The lines of the answer, or none where Git has none. */
async function ask(directory: string, ...args: string[]): Promise<string[]> {
  try {
    return (await git(directory, args)).toString().split("\n").filter(Boolean);
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new InputError("git is not on the PATH; install it");
    return [];
  }
}

/** The branches that the working tree stands for: its own, that of the base, and the remote's default. */
async function branchesOf(directory: string, base: string): Promise<string[]> {
  const names = ["HEAD", base, "origin/HEAD"].map((name) =>
    ask(directory, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name),
  );
  return (await Promise.all(names)).flat().map((ref) => ref.replace(/^refs\/remotes\/[^/]+\//, "refs/heads/"));
}

/** The working tree as it would be committed, so without what Git ignores. */
export async function readWorkingTree(directory: string, base: string): Promise<Checkout> {
  const checkout = await readCheckout(directory);
  if ((await ask(directory, "rev-parse", "--git-dir")).length === 0) return checkout;
  const listing = await git(directory, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  const listed = new Set(listing.toString().split("\0"));
  const snapshot = new Map([...checkout.snapshot].filter(([path]) => listed.has(path)));
  const urls = (await ask(directory, "remote", "-v")).map((line) => line.split(/\s/)[1] ?? "");
  return { ...checkout, snapshot, isNamedBy: namedBy(await branchesOf(directory, base), urls) };
}

/** The folder's regular files as they were at a commit. */
export async function readCommit(directory: string, commit: string): Promise<Snapshot> {
  const listing = (await git(directory, ["ls-tree", "-r", "-z", "--end-of-options", commit])).toString();
  const blobs = [...listing.matchAll(/(?<=^|\0)100\d+ blob (\w+)\t([^\0]+)/g)];
  const ids = blobs.map(([, id]) => `${id}\n`).join("");
  const contents = await git(directory, ["cat-file", "--batch=%(objectsize)"], ids);
  const snapshot = new Map<string, SnapshotFile>();
  let at = 0;
  for (const [, , path = ""] of blobs) {
    const start = contents.indexOf("\n", at) + 1;
    const size = Number(contents.toString("latin1", at, start));
    if (Number.isNaN(size)) throw new InputError(`the repository lacks ${path} of ${commit}; fetch it first`);
    snapshot.set(path, fileOf(contents.subarray(start, start + size)));
    at = start + size + 1;
  }
  return snapshot;
}

/** With `atFork`, the last commit that the revision shares with `HEAD`, so that only a branch's own changes show. */
export async function readBase(directory: string, name: string, atFork: boolean): Promise<Base> {
  if ((await ask(directory, "rev-parse", "--git-dir")).length === 0)
    throw new InputError(`${directory} is not in a Git repository that can be read, so it has no base; use --live`);
  const [named] = await ask(directory, "rev-parse", "--verify", "--end-of-options", `${name}^{commit}`);
  if (named === undefined)
    throw new InputError(`--base is "${name}": the repository has no such commit; check the name, or fetch it first`);
  const [fork] = await ask(directory, "merge-base", named, "HEAD");
  const commit = atFork ? fork : named;
  if (commit === undefined)
    throw new InputError(`--merge-base: ${name} and HEAD share no commit; fetch the whole history`);
  const warning = `${name} has commits that HEAD lacks, which show as undone; --merge-base leaves them out`;
  return { commit, snapshot: await readCommit(directory, commit), warnings: fork && fork !== commit ? [warning] : [] };
}
