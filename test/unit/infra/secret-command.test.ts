import { mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, it, vi } from "vitest";
import { checkSecretName, checkSecretValue, list, remove, set } from "../../../infra/cli/secret.ts";
import { folderEditor } from "../../../infra/local/folder-editor.ts";
import { secretFile } from "../../../shared/store/secrets/secrets.ts";

const data = await mkdtemp(join(tmpdir(), "fairlead-test-"));
const editor = folderEditor(join(data, "secrets"));
const target = { data, output: "text" };
const printed = vi.spyOn(console, "log").mockImplementation(() => undefined);
const said = vi.spyOn(console, "error").mockImplementation(() => undefined);
afterAll(() => rm(data, { recursive: true }));

it("builds a source's secret from keys, for its owner's eyes only, and lists no value", async () => {
  await list(target);
  expect(printed).toHaveBeenLastCalledWith("No secrets.");
  await writeFile(join(data, "token"), "marker\n");
  await writeFile(join(data, "ca"), "a\nb\n");
  const fromFile = [`password=${data}/token`, `ca.crt=${data}/ca`];
  await set("sources/web/git.v2", { ...target, fromLiteral: ["username=a=b"], fromFile });
  const stored = JSON.parse(await editor.get("sources/web/git.v2"));
  expect(stored).toEqual({ username: "a=b", password: "marker", "ca.crt": "a\nb\n" });
  expect((await stat(secretFile(join(data, "secrets"), "sources/web/git.v2"))).mode & 0o077).toBe(0);
  await list(target);
  expect(printed).toHaveBeenLastCalledWith(expect.stringMatching(/^NAME +CHANGED\nsources\/web\/git\.v2 +\S+Z$/));
});

it("takes no password from the command line", async () => {
  const { message } = await set("sources/web/new", { ...target, fromLiteral: ["password=marker"] }).catch((e) => e);
  expect(message).toMatch(/^--from-literal: password is secret, .* --from-file password=FILE/);
  expect(message).not.toContain("marker");
  expect(await editor.get("sources/web/new")).toBeUndefined();
});

it("says which clusters a shared secret does not reach, until their own entries are deleted", async () => {
  for (const name of ["sources/edge/shop/git", "sources/edge/other/git"]) await editor.set(name, "username: own");
  const setShared = () => set("sources/shop/git", { ...target, fromLiteral: ["username=shared"] });
  await setShared();
  expect(said).toHaveBeenLastCalledWith(expect.stringContaining(`secret delete sources/edge/shop/git --data ${data}`));
  await remove("sources/edge/shop/git", target);
  await setShared();
  expect(said).toHaveBeenLastCalledWith(expect.stringMatching(/^Stored/));
  expect(await editor.get("sources/edge/other/git")).toBe("username: own");
});

it.each([
  ["sources/shop/absent", undefined, "has no sources/shop/absent"],
  ["../outside", undefined, "nothing would read"],
  ["mirror-key", "key", "would be lost"],
  ["sources/fleet-keys", "keys", 'set it to "none"'],
])("refuses to delete %s", async (name, value, why) => {
  if (value) await editor.set(name, value);
  await expect(remove(name, target)).rejects.toThrow(why);
  expect(await editor.get(name)).toBe(value);
});

it("never replaces the sealing key", async () => {
  await editor.set("sealing-key", "key");
  await expect(set("sealing-key", target)).rejects.toThrow("is set already");
  expect(await editor.get("sealing-key")).toBe("key");
});

it.each([
  ["sources/fleet-keys", "none\n"],
  ["sources/fleet-keys", "-----BEGIN PGP PUBLIC KEY BLOCK-----\n"],
  ["sources/prod/web/cosign", "-----BEGIN PUBLIC KEY-----\n"],
  ["kubeconfigs/prod", "clusters: [{cluster: {server: s}}]\nusers: [{user: {token: t}}]"],
])("takes %s", async (name, value) => {
  checkSecretName(name);
  await expect(checkSecretValue(name, value)).resolves.toBeUndefined();
});

it.each(["webhooks", "sources/git", "sources/../webhook", "kubeconfigs/Prod", "kubeconfigs/a/b", "/webhook"])(
  "refuses the name %s",
  (name) => {
    expect(() => checkSecretName(name)).toThrow("nothing would read");
  },
);

it.each([
  ["webhook", " \n", "is empty"],
  ["webhook", "marker".repeat(11_000), "larger than 64 KiB"],
  ["sources/web/git", "marker", "must be a JSON or YAML map"],
  ["sources/web/git", "githubAppPrivateKey: marker", "needs githubAppID"],
  ["kubeconfigs/prod", "marker: [", "is not a kubeconfig"],
  ["kubeconfigs/prod", "clusters: [{cluster: {server: s, certificate-authority: marker}}]", "--flatten"],
])("refuses a value of %s without quoting it: %#", async (name, value, fault) => {
  const { message } = await checkSecretValue(name, value).catch((error) => error);
  expect(message).toContain(fault);
  expect(message).not.toContain("marker");
});
