import { createHmac, createPublicKey, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import ssh2 from "ssh2";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { installTools } from "../../../infra/tools/install.ts";
import { InputError } from "../../../shared/diagnostics/errors.ts";
import { parseYaml } from "../../../shared/formats/yaml/read.ts";
import { ownLogins } from "../../../shared/preview/logins/own-logins.ts";
import { download } from "../../../shared/preview/render/download.ts";
import { readableIdentity } from "../../../shared/sources/git/ssh.ts";
import { CorruptDownloadError } from "../../../shared/sources/remote/remote.ts";
import { gitSelectorOf } from "../../../shared/store/values/mirror.ts";
import { layerOf, pushArtifact, pushChart } from "../../servers/oci-push.ts";
import { folderOf } from "../../support/folder.ts";
import { chartSelector, check, pull, tinyChart } from "../../support/remotes.ts";
import { startS3 } from "../../support/s3-server.ts";
import { pgpSigner } from "../../support/signing.ts";
import { sshKey, useSshHost } from "../../support/ssh-host.ts";
import { run } from "../../support/world.ts";

const host = useSshHost();
const MAIN = { by: "branch", value: "main" };
const overSsh = ({ url }, secret = {}) => ({ kind: "git", url, secret: { ...host.secret, ...secret } });
const overHttp = (name) => ({ kind: "git", url: `${host.gitea.url}/sandbox/${name}`, secret: host.gitea.credentials });

async function tool(name, args, cwd = host.directory) {
  const env = { HOME: cwd, COSIGN_PASSWORD: "" };
  const { code, stdout, stderr } = await run(join(await installTools("test"), name), args, { cwd, env });
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

describe("Git", () => {
  it("lets a preview log in through the user's SSH agent, at a known host, and reads history over SSH", async () => {
    const repository = await host.repository("agent");
    const commits = [
      await repository.commit({ file: "1" }),
      await repository.commit({ file: "2" }),
      await repository.commit({ file: "3" }),
    ];
    await repository.publish();
    const remote = await check(overSsh(repository), [MAIN]);
    expect(await remote.search(commits[1], { by: "commit", value: commits[0] })).toBe("inHistory");

    const key = ssh2.utils.parseKey(readableIdentity(host.secret.identity));
    const agent = createServer((socket) => {
      const protocol = new ssh2.AgentProtocol(false);
      protocol.on("identities", (request) => protocol.getIdentitiesReply(request, [key]));
      protocol.on("sign", (request, _, data) => protocol.signReply(request, key.sign(data)));
      socket.pipe(protocol).pipe(socket);
    });
    const [home, empty] = [await folderOf({ ".ssh/known_hosts": host.secret.known_hosts }), await folderOf({})];
    await once(agent.listen(join(home, "agent")), "listening");
    onTestFinished(() => void agent.close());
    onTestFinished(() => void vi.unstubAllEnvs());
    const selection = {
      remote: { kind: "git", url: repository.url },
      selector: MAIN,
      login: { namespace: "a", secret: "a" },
    };
    vi.stubEnv("SSH_AUTH_SOCK", join(home, "agent")).stubEnv("HOME", home);
    expect((await download(selection, { own: ownLogins(new Set()) })).revision).toBe(`main@sha1:${commits[2]}`);
    vi.stubEnv("HOME", empty);
    await expect(download(selection, { own: ownLogins(new Set()) })).rejects.toThrow("~/.ssh/known_hosts has no key");
  });

  it("fetches over SSH with the secrets that Flux and OpenSSH write, and only from a known host", async () => {
    const repository = await host.repository("app");
    const first = await repository.commit({ a: "1", big: randomUUID().repeat(50_000) });
    await repository.git("tag", "-a", "v1.0.0", "-m", "Release");
    await repository.commit({ a: "2" });
    await repository.publish();
    const tagged = await pull(overSsh(repository), { by: "semver", value: "1.x" });
    expect([tagged.revision, tagged.files.a]).toEqual([`v1.0.0@sha1:${first}`, "1"]);

    const remote = await check(overSsh(repository), [MAIN]);
    const next = await remote.download((await remote.resolve(MAIN)).pin, {
      pin: tagged.pin,
      load: async () => undefined,
    });
    expect(`${next.get("a").content}`).toBe("2");
    await expect(remote.download({ by: "commit", value: "1".repeat(40) })).rejects.toThrow("has no commit");

    const exported = await tool("flux", ["create", "secret", "git", "deploy", `--url=${repository.url}`, "--export"]);
    const ofFlux = parseYaml(exported, { file: "secret" })[0].value.stringData;
    const locked = ssh2.utils.generateKeyPairSync("ecdsa", {
      bits: 256,
      passphrase: "word",
      cipher: "aes256-ctr",
      rounds: 1,
    });
    const rsa = sshKey("rsa", { modulusLength: 2048 });
    for (const line of [ofFlux["identity.pub"].trim(), locked.public, rsa.line]) await host.authorize(line);
    const name = `[127.0.0.1]:${host.port}`;
    const hashed = `|1|${btoa("salt")}|${createHmac("sha1", "salt").update(name).digest("base64")} ${host.keys[1].line}`;
    for (const secret of [ofFlux, { identity: locked.private, password: "word" }, { ...rsa, known_hosts: hashed }]) {
      expect((await (await check(overSsh(repository, secret), [MAIN])).resolve(MAIN)).revision).toMatch(/^main@/);
    }

    for (const [secret, message] of [
      [{ known_hosts: `${name} ${sshKey().line}` }, /key SHA256:\S{43} is not the one in known_hosts/],
      [{ known_hosts: `127.0.0.1 ${host.keys[0].line}` }, `known_hosts has no key for ${name}`],
      [{ known_hosts: undefined }, "known_hosts has no key"],
      [{ identity: locked.private, password: "wrong" }, "its password is wrong or missing"],
      [sshKey(), "does not accept the identity"],
    ]) {
      await expect(check(overSsh(repository, secret), [MAIN])).rejects.toThrow(message);
    }
    await expect(check(overSsh({ url: `${repository.url}x` }), [MAIN])).rejects.toThrow(/Cannot find repository/);
  });

  it("fetches nested submodules at their recorded commits, through a redirect", async () => {
    const [leaf, middle, top] = await Promise.all(["leaf", "middle", "top"].map(host.repository));
    async function link(repository, path, url, commit) {
      await mkdir(join(repository.workTree, path), { recursive: true });
      await repository.git("update-index", "--add", "--cacheinfo", `160000,${commit},${path}`);
      return repository.commit({ ".gitmodules": `[submodule "x"]\n\tpath = ${path}\n\turl = ${url}\n` });
    }
    const recorded = await leaf.commit({ file: "recorded" });
    await leaf.commit({ file: "later" });
    await link(top, "vendor/middle", "../middle.git", await link(middle, "leaf", "../leaf.git", recorded));
    for (const repository of [leaf, middle, top]) await repository.publish();
    expect(Object.keys((await pull(overSsh(top), MAIN)).files)).toEqual([".gitmodules"]);
    const fileOf = async (mirror) =>
      (await pull({ ...mirror, submodules: true }, MAIN)).files["vendor/middle/leaf/file"];
    expect(await fileOf(overSsh(top))).toBe("recorded");
    for (const name of ["top", "leaf"])
      await host.gitea.api("PATCH", `/repos/sandbox/${name}`, { name: `new-${name}` });
    expect(await fileOf(overHttp("top"))).toBe("recorded");
  });

  it("takes only commits and tags that a trusted PGP key signed", async () => {
    const [trusted, stranger] = [await pgpSigner(), await pgpSigner()];
    const expired = await pgpSigner({ date: new Date("2020-01-01"), keyExpirationTime: 60 });
    const repository = await host.repository("signed");
    const unsigned = await repository.commit({ a: "1" });
    const [foreign, stale] = [await stranger.commit(repository), await expired.commit(repository)];
    const altered = await trusted.commit(repository, (text) => text.replace("\r", ""));
    const good = await trusted.commit(repository);
    await trusted.tag(repository, "both", good);
    await trusted.tag(repository, "only-tag", unsigned);
    await stranger.tag(repository, "foreign", good);
    await repository.publish();
    const keys = { "a.asc": expired.publicKey + trusted.publicKey };
    for (const [signed, ref, fault] of [
      ["commit", { branch: "main" }],
      ["tagAndCommit", { tag: "both" }],
      ["tag", { tag: "only-tag" }],
      ["commit", { commit: unsigned }, /is not signed$/],
      ["commit", { commit: foreign }, /not signed by a valid key/],
      ["commit", { commit: altered }, /not signed by a valid key/],
      ["commit", { commit: stale }, /expired/],
      ["tagAndCommit", { tag: "only-tag" }, /^the commit .* is not signed$/],
      ["tagAndCommit", { tag: "foreign" }, /^the tag .* not signed by a valid key/],
      ["tag", { branch: "main" }, /gives no annotated tag/],
    ]) {
      const outcome = await pull({ ...overHttp("signed"), keys, signed }, gitSelectorOf(ref)).catch((error) => error);
      expect(outcome).toMatchObject(
        fault ? { name: "InputError", message: expect.stringMatching(fault) } : { files: { a: "1" } },
      );
    }
  });
});

it("takes only artifacts and charts that cosign signed with a trusted key, in either of its formats", async () => {
  const { gitea, directory } = host;
  await tool("cosign", ["generate-key-pair"]);
  const keys = { "cosign.pub": await readFile(join(directory, "cosign.pub"), "utf8") };
  const sign = (reference, bundled) =>
    tool("cosign", [
      ...["sign", "--key=cosign.key", "--yes", "--use-signing-config=false", "--tlog-upload=false"],
      ...[`--new-bundle-format=${bundled}`, "--allow-http-registry"],
      ...Object.entries(gitea.credentials).map(([name, value]) => `--registry-${name}=${value}`),
      `${gitea.host}/sandbox/${reference}`,
    ]);
  const mirrorOf = (path, trusted = keys) => ({
    kind: "oci",
    url: `oci://${gitea.host}/${path}`,
    insecure: true,
    keys: trusted,
  });
  const tag = (value) => ({ by: "ociTag", value });
  const others = { "other.pub": createPublicKey(host.keys[1].identity).export({ type: "spki", format: "pem" }) };

  const digest = await pushArtifact(gitea, "sandbox/art:1", [layerOf({ file: "1" })]);
  await expect(pull(mirrorOf("sandbox/art"), tag("1"))).rejects.toThrow(CorruptDownloadError);
  await Promise.all([
    sign(`art@${digest}`, false),
    sign(`web@${await pushChart(gitea, "sandbox", tinyChart("web", "1.0.0"))}`, true),
  ]);
  for (const [path, selector] of [
    ["sandbox/art", tag("1")],
    ["sandbox", chartSelector("web")],
  ]) {
    expect(Object.keys((await pull(mirrorOf(path, { ...others, ...keys }), selector)).files)).not.toEqual([]);
    await expect(pull(mirrorOf(path, others), selector)).rejects.toThrow("is not signed by a key in the secret");
  }

  // A good signature that is filed under another manifest.
  const unsigned = await pushArtifact(gitea, "sandbox/art:2", [layerOf({ file: "2" })]);
  const pathOf = (signed) => `/v2/sandbox/art/manifests/${signed.replace(":", "-")}.sig`;
  const { body, headers } = await gitea.request(pathOf(digest));
  await gitea.request(pathOf(unsigned), { method: "PUT", body, headers: { "content-type": headers["content-type"] } });
  await expect(pull(mirrorOf("sandbox/art"), tag("2"))).rejects.toThrow("is not signed by a key");
});

it("reads a bucket with its secret's keys or with none, and never with the function's own", async () => {
  for (const name of ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"]) vi.stubEnv(`AWS_${name}`, "own-role");
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  onTestFinished(() => vi.unstubAllEnvs());
  const { url, put, authorizations } = await startS3();
  const files = { "my app/a+é.yaml": "a", "my app/deep/b.yaml": "b" };
  for (const [key, text] of Object.entries({ ...files, "my app/folder/": "x", other: "x" })) await put(key, text);
  const [mirror, prefix] = [
    { kind: "s3", url },
    { by: "prefix", value: "my app/" },
  ];

  const first = await pull(mirror, prefix);
  expect([first.files, new Set(authorizations.splice(0))]).toEqual([files, new Set([undefined])]);
  await expect(pull({ ...mirror, secret: { accesskey: "" } }, prefix)).rejects.toThrow(InputError);
  await put("other", "y");
  const signed = await pull(
    { ...mirror, region: "eu-west-1", secret: { accesskey: "tenant", secretkey: "s" } },
    prefix,
  );
  expect(signed).toEqual(first);
  expect(authorizations).toEqual(Array(3).fill(expect.stringMatching(/Credential=tenant\/\d+\/eu-west-1\/s3/)));

  await put("my app/deep/b.yaml", "changed");
  expect((await pull(mirror, prefix)).revision).not.toBe(first.revision);
  await expect(pull(mirror, first.pin)).rejects.toThrow("no longer holds the revision");
  await expect(pull({ ...mirror, url: `${url}-gone` }, prefix)).rejects.toThrow("answered 404 (NoSuchBucket)");
});
