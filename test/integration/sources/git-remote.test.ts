import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { runGit } from "../../../infra/local/run-git.ts";
import { InputError } from "../../../shared/diagnostics/errors.ts";
import { basicAuthorization } from "../../../shared/sources/remote/credentials.ts";
import { gitSelectorOf } from "../../../shared/store/values/mirror.ts";
import { listenOnLoopback } from "../../../shared/system/listen.ts";
import { startGitServer } from "../../servers/git-server.ts";
import { check as checkMirror } from "../../support/remotes.ts";

let directory;
let server;
beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "fairlead-test-"));
  process.env.TMPDIR = directory;
  server = await startGitServer({ directory });
});
afterAll(async () => {
  await server.stop();
  await rm(directory, { recursive: true });
});

async function read(url, ref, { previous, credentials = {} } = {}) {
  const selector = gitSelectorOf(ref);
  const remote = await checkMirror({ kind: "git", url, secret: credentials }, [selector]);
  const { revision, pin } = await remote.resolve(selector);
  const snapshot = await remote.download(pin, previous && { pin: previous.pin, load: async () => previous.snapshot });
  return { revision, pin, snapshot, text: snapshot.get("file")?.content.toString() };
}

async function serve(handler) {
  const http = createServer(handler);
  onTestFinished(() => void http.close().closeAllConnections());
  return `http://127.0.0.1:${await listenOnLoopback(http)}`;
}

it("resolves branches, tags, ranges, ref names and commits", async () => {
  const repository = await server.createRepository("refs");
  const commits = {};
  for (const tag of ["v1.0.7", "v1.5.7", "2.0.0-rc.1", "latest"]) {
    commits[tag] = await repository.commit({ file: tag });
    await repository.git("tag", "--annotate", "--message", tag, tag);
  }
  await repository.git("push", "--tags", "origin", `${commits["v1.0.7"]}:refs/pull/1/head`);
  for (const [ref, name, tag] of [
    [{ commit: commits["v1.5.7"], branch: "main" }, "", "v1.5.7"],
    [{ branch: "main" }, "main@", "latest"],
    [{ tag: "v1.0.7", semver: "*" }, "v1.0.7@", "v1.0.7"],
    [{ semver: "*" }, "v1.5.7@", "v1.5.7"],
    [{ semver: "1.0.x-0" }, "v1.0.7@", "v1.0.7"],
    [{ semver: ">=1.0.0-0" }, "2.0.0-rc.1@", "2.0.0-rc.1"],
    [{ name: "refs/pull/1/head" }, "refs/pull/1/head@", "v1.0.7"],
  ]) {
    expect(await read(repository.url, ref)).toMatchObject({ revision: `${name}sha1:${commits[tag]}`, text: tag });
  }
  for (const [ref, message] of [
    [{}, 'no branch "master"'],
    [{ semver: "3.x" }, 'no tag lies in the range "3.x"'],
    [{ commit: "1".repeat(40) }, "has no commit 1111"],
  ]) {
    await expect(read(repository.url, ref)).rejects.toSatisfy(
      (error) => error instanceof InputError && error.message.includes(message),
    );
  }
});

it("takes the newest commit of those whose tags have the same version, and asks for its time once", async () => {
  const repository = await server.createRepository("ties");
  const tagAt = async (date, tag, ...flags) => {
    const env = { GIT_COMMITTER_DATE: `${date}T00:00:00Z` };
    await runGit(repository.workTree, ["commit", "--allow-empty", "--message", tag], { env });
    await repository.git("tag", ...flags, tag);
  };
  await tagAt("2026-02-01", "v1.0.0+0abc");
  await tagAt("2026-01-01", "v1.0.0+f00d", "--annotate", "--message", "tagged today");
  await tagAt("2026-06-01", "v0.9.0");
  for (let day = 10; day < 38; day++) await tagAt(`19${day + 60}-01-01`, `1.0.0+old${day}`);
  await repository.git("push", "--tags", "origin");

  const selector = gitSelectorOf({ semver: "1.x" });
  const check = async (cache) => {
    const mirror = { kind: "git", url: repository.url };
    const remote = await checkMirror(mirror, [selector], cache);
    return { remote, ...(await remote.resolve(selector)) };
  };
  const packs = () => server.requests.filter((one) => one.repository === "ties" && one.kind === "pack").length;
  const first = await check();
  expect(first.revision).toBe(`v1.0.0+0abc@sha1:${await repository.git("rev-parse", "v1.0.0+0abc")}`);
  expect((await check(first.remote.cache)).revision).toBe(first.revision);
  expect(packs()).toBe(2);

  await tagAt("2026-03-01", "1.0.0", "--annotate", "--message", "plain");
  await repository.git("push", "--tags", "origin");
  const { revision, remote, pin } = await check(first.remote.cache);
  expect(revision).toMatch(/^1\.0\.0@/);
  await remote.download(pin, undefined);
  expect(packs()).toBe(3);
});

it("fetches only what changed, follows a force-push, and only lists an unchanged remote", async () => {
  const repository = await server.createRepository("incremental");
  const requests = () => server.requests.filter((request) => request.repository === "incremental");
  const base = await repository.commit({ file: "1", large: randomBytes(500_000) });
  const first = await read(repository.url, { branch: "main" });
  await repository.commit({ file: "2" });
  const second = await read(repository.url, { branch: "main" }, { previous: first });
  expect(second.text).toBe("2");
  expect(second.snapshot.get("large")).toBe(first.snapshot.get("large"));

  await repository.git("reset", "--hard", base);
  await repository.git("push", "--force");
  await repository.commit({ file: "3" });
  const third = await read(repository.url, { branch: "main" }, { previous: second });
  await read(repository.url, { branch: "main" }, { previous: third });
  expect(third.text).toBe("3");
  expect(requests().map(({ kind }) => kind)).toEqual(["list", "pack", "list", "pack", "list", "pack", "list"]);
  expect(requests().filter(({ responseBytes }) => responseBytes > 10_000)).toHaveLength(1);
});

it("reads a repository whose HEAD is unborn, without its symbolic links", async () => {
  const repository = await server.createRepository("unborn");
  await symlink("file", join(repository.workTree, "link"));
  await repository.commit({ file: "x", "ä b/c.yaml": "" }, { branch: "trunk" });
  expect([...(await read(repository.url, { branch: "trunk" })).snapshot.keys()].sort()).toEqual(["file", "ä b/c.yaml"]);
});

it("authenticates with a password or a token, and sends neither to where a redirect leads", async () => {
  const basic = await server.createRepository("basic", { authorization: basicAuthorization("me", "pw") });
  const bearer = await server.createRepository("bearer", { authorization: "Bearer t" });
  const open = await server.createRepository("open");
  for (const repository of [basic, bearer, open]) await repository.commit({ file: repository.name });
  const main = { branch: "main" };
  expect((await read(basic.url, main, { credentials: { username: "me", password: "pw" } })).text).toBe("basic");
  expect((await read(bearer.url, main, { credentials: { bearerToken: "t" } })).text).toBe("bearer");
  await expect(read(basic.url, main)).rejects.toThrow("answered 401; check the credentials");

  const moved = await serve((request, response) =>
    response.writeHead(301, { location: server.url + request.url }).end(),
  );
  expect((await read(`${moved}/open.git`, main)).text).toBe("open");
  await expect(read(`${moved}/bearer.git`, main, { credentials: { bearerToken: "t" } })).rejects.toThrow(
    "answered 401",
  );
});

it("says so when the URL is a web page", async () => {
  const url = await serve((_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<html>"));
  await expect(read(`${url}/x`, {})).rejects.toThrow(`${url}/x is not a Git repository: it answered with text/html`);
});

it.each([true, false])("finds a commit in another's history, on a host where filter is %s", async (filters) => {
  const repository = await server.createRepository(`history-${filters}`);
  const bare = await repository.git("remote", "get-url", "origin");
  await runGit(bare, ["config", "uploadpack.allowFilter", String(filters)]);
  // The messages are alike, so that the host sends most commits as deltas. Every commit has the same time.
  const message = "The same long message. ".repeat(20);
  const commit = (mark, branch, ...parents) =>
    [
      `commit refs/heads/${branch}\nmark :${mark}\ncommitter A <a@example.com> 1 +0000\ndata <<E\n${message}${mark}\nE`,
      ...parents.map((parent, index) => `${index === 0 ? "from" : "merge"} :${parent}`),
      `M 644 inline file\ndata <<E\n${mark}\nE\n`,
    ].join("\n");
  const line = Array.from({ length: 70 }, (_, at) => commit(at + 1, "main", ...(at > 0 ? [at] : [])));
  const input = [...line, commit(80, "merged", 60), commit(81, "main", 70, 80), commit(90, "side", 69)].join("");
  execFileSync("git", ["-C", bare, "fast-import", "--quiet"], { input });
  const id = async (name) => (await runGit(bare, ["rev-parse", name])).toString().trim();
  await runGit(bare, ["tag", "--annotate", "--message", "old", "old", "main~5"]);
  const search = async (within, sought) => {
    const remote = await checkMirror({ kind: "git", url: repository.url }, [{ by: "name", value: "main" }, sought]);
    return remote.search(await id(within), sought);
  };
  const ofCommit = async (name, length) => ({ by: "commit", value: (await id(name)).slice(0, length) });

  expect(await search("main", await ofCommit("main~2", 7))).toBe("inHistory");
  expect(await search("main", await ofCommit("main~69"))).toBe("inHistory");
  expect(await search("main", await ofCommit("merged"))).toBe("inHistory");
  expect(await search("main~1", await ofCommit("merged"))).toBe("elsewhere");
  expect(await search("main~3", await ofCommit("main~2"))).toBe("elsewhere");
  expect(await search("main", await ofCommit("side"))).toBe("notFound");
  expect(await search("side", await ofCommit("main~1"))).toBe("elsewhere");
  expect(await search("side", await ofCommit("main~2"))).toBe("inHistory");
  expect(await search("main", { by: "tag", value: "old" })).toBe("inHistory");
  expect(await search("main~6", { by: "tag", value: "old" })).toBe("elsewhere");
  expect(await search("main", { by: "tag", value: "none" })).toBe("notFound");
});
