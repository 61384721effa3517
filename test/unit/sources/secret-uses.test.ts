import { expect, it } from "vitest";
import { entriesFor, isSameSecret, LOGIN, PUBLIC_KEYS } from "../../../shared/sources/remote/secret-uses.ts";
import { carry, withCarried } from "../../../shared/store/secrets/carried.ts";

const KEY = "-----BEGIN PUBLIC KEY-----\nMFkw\n-----END PUBLIC KEY-----\n";
const DOCKER = { ".dockerconfigjson": '{ "auths": { "r.invalid": { "auth": "YTpi" } } }' };

it.each([
  [LOGIN, "password: a\nusername: b", { username: "b", password: "a", note: "unused" }, true],
  [LOGIN, "password: a", { password: "b" }, false],
  [LOGIN, "password: a", { password: "a", "ca.crt": "b" }, false],
  [LOGIN, "githubAppID: 12", { githubAppID: "12" }, true],
  [LOGIN, "auths: { r.invalid: { auth: YTpi } }", DOCKER, true],
  [LOGIN, "[", {}, false],
  [PUBLIC_KEYS, KEY, { "cosign.pub": KEY, "cosign.password": "a" }, true],
  [PUBLIC_KEYS, KEY, { "cosign.pub": KEY.replace("MFkw", "MFkx") }, false],
])("compares an entry of the store with a Secret by what is used of them: %#", (use, stored, data, isSame) => {
  expect(isSameSecret(use, stored, data)).toBe(isSame);
});

it("leaves the private half of a signing key in the cluster", () => {
  const pair = { "cosign.pub": KEY, "cosign.key": KEY.replaceAll("PUBLIC", "PRIVATE"), "cosign.password": "a" };
  expect(entriesFor(PUBLIC_KEYS, pair)).toEqual({ "cosign.pub": KEY });
});

it("names a Secret's content under the key, and opens it only as that Secret", async () => {
  const [store, other] = ["one key", "another"].map((key) => ({ get: async () => key }));
  const ref = { namespace: "web", name: "git" };
  const { name, sealed } = await carry(store, ref, "text");
  expect(await carry(store, ref, "text")).toEqual({ name, sealed });
  expect((await carry(other, ref, "text")).name).not.toBe(name);
  expect(await withCarried(store, { [name]: sealed }).get(name)).toBe("text");
  const elsewhere = name.replace("web", "shop");
  await expect(withCarried(store, { [elsewhere]: sealed }).get(elsewhere)).rejects.toThrow("another key");
});
