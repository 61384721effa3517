import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { sha256 } from "../../../shared/formats/digest.ts";
import { originOf, trustedOrigins } from "../../../shared/preview/logins/login.ts";
import { ownLogins } from "../../../shared/preview/logins/own-logins.ts";
import { storedLogins } from "../../../shared/preview/logins/stored-logins.ts";
import { packFiles } from "../../servers/archives.ts";
import { startGitServer } from "../../servers/git-server.ts";
import { fairleadHere } from "../../support/command-here.ts";
import { folderOf } from "../../support/folder.ts";
import { cluster, configMap, gitRepository, kustomization, yaml } from "../../support/manifests.ts";
import { ociRepository } from "../../support/releases.ts";
import { serve } from "../../support/remotes.ts";
import { run } from "../../support/world.ts";

const BASIC = `Basic ${btoa("me:marker")}`;
const secretRef = { name: "login" };
const CONTENT = { "app/map.yaml": yaml(configMap("private")) };

/** Renders a unit of the source, for a user whose home has these files. */
async function renderAs(files, source, ...args) {
  const home = await folderOf({ "bin/.keep": "", ...files });
  for (const file of Object.keys(files).filter((one) => one.startsWith("bin/"))) await chmod(join(home, file), 0o755);
  const env = {
    GIT_CONFIG_GLOBAL: join(home, "gitconfig"),
    GIT_CONFIG_NOSYSTEM: "1",
    DOCKER_CONFIG: home,
    PATH: `${join(home, "bin")}:${process.env.PATH}`,
  };
  const unit = kustomization("app", { sourceRef: { kind: source.kind, name: "app" } });
  const checkout = await folderOf({ "root/all.yaml": yaml(source, unit) });
  const { stdout, stderr } = await fairleadHere({ env }, "render", checkout, "--path=root", "-o", "json", ...args);
  expect(stdout + stderr).not.toContain("marker");
  const { objects, error } = JSON.parse(stdout).units.find(({ kind, name }) => kind === unit.kind && name === "app");
  return error ?? objects[0].metadata.name;
}

it("reads a repository through Git's credential helper, unless that answers for any host", async () => {
  const server = await startGitServer({ directory: await folderOf({}) });
  onTestFinished(server.stop);
  const repository = await server.createRepository("app", { authorization: BASIC });
  await repository.commit(CONTENT);
  const source = gitRepository("app", repository.url, { secretRef });
  const helper = '\thelper = "!f() { echo username=me; echo password=marker; }; f"\n';
  const [scoped, unscoped] = [` "${server.url}"`, ""].map((scope) => ({
    gitconfig: `[credential${scope}]\n${helper}`,
  }));

  expect(await renderAs({}, source)).toMatch(/answered 401.*--stage or --data/);
  expect(await renderAs(scoped, source)).toBe("private");
  // On a cluster, a source without a secretRef would fail too.
  expect(await renderAs(scoped, gitRepository("app", repository.url))).toContain("answered 401");
  const seen = [];
  const other = await serve(({ headers }, response) => {
    seen.push(headers.authorization);
    response.writeHead(401).end();
  });
  const moved = gitRepository("app", `${other}/app.git`, { secretRef });
  expect(await renderAs(scoped, moved)).toContain("answered 401");
  expect(await renderAs(unscoped, moved, "--trust", server.url)).toContain(
    `gives it for any host; to send it, add --trust ${other}`,
  );
  expect(seen).toEqual([undefined, undefined]);
  expect(await renderAs(unscoped, source, "--trust", server.url)).toBe("private");
});

it("reads a registry with Docker's config.json, or its helpers", async () => {
  const layer = packFiles(CONTENT);
  const manifest = JSON.stringify({
    layers: [{ mediaType: "application/tar+gzip", digest: `sha256:${sha256(layer)}` }],
  });
  const { host } = new URL(
    await serve(({ url, headers }, response) => {
      if (headers.authorization !== BASIC) response.writeHead(401, { "www-authenticate": 'Basic realm="r"' }).end();
      else response.end(url.includes("/blobs/") ? layer : manifest);
    }),
  );
  const source = ociRepository("app", `oci://${host}/app`, { insecure: true, secretRef });
  const withHelper = (config, pattern) => ({
    "config.json": JSON.stringify(config),
    "bin/docker-credential-test": `#!/bin/sh\ncase "$(cat)" in ${pattern}) echo '{"Username":"me","Secret":"marker"}';; *) exit 1;; esac\n`,
  });
  const entry = { auth: btoa("me:marker") };

  expect(await renderAs({ "config.json": JSON.stringify({ auths: { [host]: entry } }) }, source)).toBe("private");
  expect(await renderAs({ "config.json": JSON.stringify({ auths: { "other.invalid": entry } }) }, source)).toContain(
    "401",
  );
  expect(await renderAs(withHelper({ credsStore: "test", auths: { [host]: {} } }, host), source)).toBe("private");
  expect(await renderAs(withHelper({ credHelpers: { [host]: "test" } }, "*"), source)).toBe("private");
  expect(await renderAs(withHelper({ credsStore: "test" }, "*"), source)).toContain("gives it for any host");
});

const login = { namespace: "team", secret: "login" };

it("does not let a checkout turn a registry's login into plain HTTP", async () => {
  const auths = { "registry.invalid": { auth: btoa("me:marker") } };
  vi.stubEnv("DOCKER_CONFIG", await folderOf({ "config.json": JSON.stringify({ auths }) }));
  onTestFinished(() => void vi.unstubAllEnvs());
  const remote = { kind: "oci", url: "oci://registry.invalid/app" };
  const logins = ownLogins(trustedOrigins(["registry.invalid"]));
  expect(await logins({ remote, login })).toHaveProperty("credentials");
  expect(await logins({ remote: { ...remote, insecure: true }, login })).toEqual({
    withheld: expect.stringContaining("plain HTTP"),
  });
});

const store = { get: async (name) => (name === "sources/team/login" ? "password: marker" : undefined) };
const CHARTS = { kind: "helm", url: "https://charts.invalid/team" };
const uses = [
  { ...CHARTS, passCredentials: true },
  { kind: "oci", url: "oci://registry.invalid/app" },
].map((remote) => ({
  mirror: { ...remote, secret: "sources/team/login" },
}));

it.each([
  [true, "https://charts.invalid/other"],
  [true, "oci://registry.invalid/other"],
  [true, "https://trusted.invalid/team"],
  [false, "https://other.invalid/team"],
  [false, "http://charts.invalid/team"],
  [false, "http://trusted.invalid/team"],
  [false, "https://charts.invalid:8443/team"],
  [false, "https://charts.invalid.other.invalid/team"],
  [false, "https://charts.invalid@other.invalid/team"],
  [false, "oci://registry.invalid\\@other.invalid/app"],
  [false, "oci://registry.invalid/app", { insecure: true }],
  [false, "https://charts.invalid/team", {}, { namespace: "another" }],
])("a stored credential is sent (%s) to %s", async (isSent, url, fields = {}, ref = {}) => {
  const logins = storedLogins(uses, store, trustedOrigins(["trusted.invalid"]));
  const found = await logins({ remote: { kind: "helm", url, ...fields }, login: { ...login, ...ref } });
  expect(found?.credentials).toEqual(isSent ? { password: "marker" } : undefined);
});

it("passes a stored credential on only from the running fleet's index, and with its rewrites", async () => {
  const asked = { passCredentials: true, rewrites: [{ from: "https://charts.invalid", to: "https://other.invalid" }] };
  const remoteFor = async (url) =>
    (await storedLogins(uses, store, new Set())({ remote: { ...CHARTS, ...asked, url }, login })).remote;
  expect(await remoteFor(CHARTS.url)).toEqual({ ...CHARTS, passCredentials: true });
  expect((await remoteFor("https://charts.invalid/other")).passCredentials).toBeUndefined();
});

it("reads --trust as hosts", () => {
  expect(trustedOrigins(["docker.io"])).toContain(originOf({ url: "oci://index.docker.io/library/app" }));
  for (const text of ["*", "https://git.invalid/team", ""]) expect(() => trustedOrigins([text])).toThrow("give a host");
});

it("gives units the objects that something else creates, in render, check and diff", async () => {
  const substituteFrom = [
    { kind: "ConfigMap", name: "terraform" },
    { kind: "Secret", name: "terraform" },
  ];
  const metadata = { name: "terraform", namespace: "flux-system" };
  const items = [
    { apiVersion: "v1", kind: "Secret", metadata, data: { token: btoa("marker") } },
    configMap("", { zone: "north" }, metadata),
  ];
  const given = await folderOf({
    "all.yaml": yaml({ apiVersion: "v1", kind: "List", items }),
    "b.yaml": yaml(configMap("", { zone: "south" }, metadata)),
    "wrong.yaml": yaml(configMap("fine"), kustomization("app")),
  });
  const cwd = await folderOf({
    "fleet/all.yaml": yaml(...["a", "b"].map((name) => cluster(name, { path: "./root" }))),
    "root/all.yaml": yaml(kustomization("app", { postBuild: { substituteFrom } })),
    "app/map.yaml": yaml(configMap("app", { zone: "${zone}", token: "${token}" })),
  });
  const objects = ["--objects", `b=${given}/b.yaml`, "--objects", `${given}/all.yaml`];
  const fairlead = (...args) => fairleadHere({ cwd }, ...args);

  expect((await fairlead("check", ".", "--strict")).code).toBe(1);
  expect(await fairlead("check", ".", "--strict", ...objects)).toMatchObject({ code: 0 });
  expect((await fairlead("render", ".", "--cluster", "a", ...objects)).stdout).toMatch(/token: marker\s+zone: north/);
  const identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
  for (const args of [["init"], ["add", "fleet", "root"], [...identity, "commit", "-m", "First"]])
    await run("git", args, { cwd });
  const { stdout } = await fairlead("diff", ...objects);
  expect(stdout).toMatch(/zone: north.*zone: south/s);
  expect(stdout).not.toContain("marker");
  expect((await fairlead("check", ".", "--objects", `${given}/wrong.yaml`)).stderr).toMatch(
    /wrong\.yaml:\d+: --objects takes ConfigMaps/,
  );
  expect((await fairlead("check", ".", "--objects", `c=${given}/b.yaml`)).stderr).toContain('--objects names "c"');
});
