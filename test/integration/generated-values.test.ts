import { createPrivateKey, X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { compare } from "bcryptjs";
import { describe, expect, it } from "vitest";
import { installTools } from "../../infra/tools/install.ts";
import { earliestExpiry, expiryWarning } from "../../shared/helm/generated/expiry.ts";
import { keepGenerated } from "../../shared/helm/generated/keep-generated.ts";
import { sha256 } from "../../shared/model/digest.ts";
import { runTool, withPrivateFolder } from "../../shared/model/tool.ts";
import { parseYaml } from "../../shared/model/yaml.ts";
import { base64, secret } from "../support/generated-values.ts";

const binDirectory = await installTools("engine");
const DAY_MS = 86_400_000;

function render(chart, values) {
  const path = new URL(`../support/generating-charts/${chart}`, import.meta.url).pathname;
  return withPrivateFolder(async (directory) => {
    const args = ["template", "shop", path, "--values", "-"];
    const { signal } = new AbortController();
    const result = await runTool({
      binDirectory,
      tool: "helm",
      args,
      directory,
      signal,
      input: JSON.stringify(values),
    });
    if (result.exitCode !== 0) throw new Error(result.stderr);
    return parseYaml(result.stdout, { file: chart, dialect: "values" }).map(({ value }) => value);
  });
}

async function upgrade(chart, previous, values, now = Date.now()) {
  const again = () => render(chart, values);
  const userStrings = new Set(Object.values(values).filter((value) => typeof value === "string"));
  return keepGenerated({ rendered: await again(), previous, again, userStrings, now });
}

const named = (manifests, name) => manifests.find(({ metadata }) => metadata.name.startsWith(name));
const decode = (text) => Buffer.from(text, "base64").toString();
const dataOf = (manifests, name) =>
  Object.fromEntries(Object.entries(named(manifests, name).data).map(([key, text]) => [key, decode(text)]));
const podsOf = (manifests) => named(manifests, "web").spec.template;

describe("a chart with a password", async () => {
  const installed = await render("password", {});
  const { password } = dataOf(installed, "login");

  async function expectConsistent(manifests, user, expected) {
    const data = dataOf(manifests, "login");
    expect(data).toMatchObject({
      password: expected,
      digest: sha256(expected),
      url: `postgres://${user}:${expected}@db/shop`,
    });
    expect(data.htpasswd.slice(0, user.length + 5)).toBe(`${user}:$2a$`);
    expect(await compare(expected, data.htpasswd.slice(user.length + 1))).toBe(true);
    expect(named(manifests, "migrate-").spec.template.spec.containers[0].env[0].value).toBe(expected);
  }

  it("keeps the Secret and the pods through an unrelated change, and names a new hook", async () => {
    const { manifests, warnings } = await upgrade("password", installed, { replicas: 2 });
    expect(warnings).toEqual([]);
    expect(named(manifests, "login")).toEqual(named(installed, "login"));
    expect(podsOf(manifests)).toEqual(podsOf(installed));
    expect(named(manifests, "web").spec.replicas).toBe(2);
    expect(named(manifests, "migrate-").metadata.name).not.toBe(named(installed, "migrate-").metadata.name);
    await expectConsistent(manifests, "app", password);
  });

  it("restarts the pods once for a new user, and hashes the kept password for a new place", async () => {
    const values = { user: "owner", proxy: true };
    const first = await upgrade("password", installed, values);
    await expectConsistent(first.manifests, "owner", password);
    expect(await compare(password, dataOf(first.manifests, "proxy").hash)).toBe(true);
    expect(podsOf(first.manifests)).not.toEqual(podsOf(installed));
    const second = await upgrade("password", first.manifests, values);
    expect(podsOf(second.manifests)).toEqual(podsOf(first.manifests));
    expect([...first.warnings, ...second.warnings]).toEqual([]);
  });

  it("takes the user's password, and then keeps its hash", async () => {
    const values = { password: "ChosenByTheUser1" };
    const first = await upgrade("password", installed, values);
    await expectConsistent(first.manifests, "app", values.password);
    const second = await upgrade("password", first.manifests, values);
    expect(named(second.manifests, "login")).toEqual(named(first.manifests, "login"));
  });

  it("renews a password of another length with all that is made from it", async () => {
    const { manifests, warnings } = await upgrade("password", installed, { length: 24 });
    const renewed = dataOf(manifests, "login");
    expect(renewed.password).toHaveLength(24);
    await expectConsistent(manifests, "app", renewed.password);
    expect(renewed.session).toBe(dataOf(installed, "login").session);
    expect(warnings).toEqual([expect.stringMatching(/generated anew because no value of its shape/)]);
  });
});

describe("a chart with a CA", async () => {
  const installed = await render("certificate", {});
  const tls = dataOf(installed, "tls");

  function expectPaired(manifests) {
    const data = dataOf(manifests, "tls");
    const certificate = new X509Certificate(data["tls.crt"]);
    const bundle = named(manifests, "hook").webhooks[0].clientConfig.caBundle;
    expect(certificate.checkPrivateKey(createPrivateKey(data["tls.key"]))).toBe(true);
    expect(certificate.verify(new X509Certificate(decode(bundle)).publicKey)).toBe(true);
    return { data, bundle, certificate };
  }

  it("keeps the set, and gives its CA to new objects", async () => {
    const { manifests, warnings } = await upgrade("certificate", installed, { extras: true });
    const { data, bundle } = expectPaired(manifests);
    expect({ data, warnings }).toEqual({ data: tls, warnings: [] });
    expect(named(manifests, "v1.shop").spec.caBundle).toBe(bundle);
    expect(named(manifests, "carts.").spec.conversion.webhook.clientConfig.caBundle).toBe(bundle);
    const trust = named(manifests, "trust").data;
    expect(parseYaml(trust.yaml, { file: "yaml" })[0].value.ca.trim()).toBe(decode(bundle).trim());
    expect(JSON.parse(trust.json).ca).toBe(decode(bundle));
    expect(podsOf(manifests)).toEqual(podsOf(installed));
  });

  it.each([
    { name: "its names change", values: { host: "other.svc" }, reason: /names changed/ },
    { name: "its lifetime changes", values: { days: 730 }, reason: /lifetime/ },
    { name: "it is near expiry", values: {}, days: 340, reason: /near expiry/ },
    { name: "the CA must sign another certificate", values: { client: true }, reason: /it is new/ },
  ])("renews the whole set, and restarts the pods, when $name", async ({ values, days = 0, reason }) => {
    const { manifests, warnings } = await upgrade("certificate", installed, values, Date.now() + days * DAY_MS);
    const { data, certificate } = expectPaired(manifests);
    expect(data["tls.key"]).not.toBe(tls["tls.key"]);
    expect(certificate.checkHost(values.host ?? "web.svc")).toBeDefined();
    expect(podsOf(manifests)).not.toEqual(podsOf(installed));
    expect(warnings).toEqual([expect.stringMatching(reason)]);
  });

  it("keeps a certificate of the user's CA until that CA changes", async () => {
    const caOf = (manifests) => ({
      caCert: named(manifests, "hook").webhooks[0].clientConfig.caBundle,
      caKey: named(manifests, "signer").data.key,
    });
    const same = await upgrade("certificate", installed, caOf(installed));
    expect(expectPaired(same.manifests).data).toEqual(tls);
    const ca = caOf(await render("certificate", {}));
    const other = await upgrade("certificate", installed, ca);
    expect(expectPaired(other.manifests).bundle).toBe(ca.caCert);
    expect(other.warnings).toEqual([expect.stringMatching(/the CA or the key that it is made from changed/)]);
  });

  it("warns of the first expiry in its last 30 days, but not for the user's certificates", () => {
    const at = new X509Certificate(tls["tls.crt"]).validToDate.getTime();
    const expiry = earliestExpiry(installed, new Set());
    expect(expiry).toMatchObject({ object: "Secret tls", at });
    expect(expiryWarning(expiry, at - 31 * DAY_MS)).toBeUndefined();
    expect(expiryWarning(expiry, at - 29 * DAY_MS)).toMatch(/^Secret tls: a generated certificate expires on 20/);
    expect(expiryWarning(expiry, at + DAY_MS)).toMatch(/expired on/);
    const ca = named(installed, "hook").webhooks[0].clientConfig.caBundle;
    expect(earliestExpiry(installed, new Set([base64(tls["tls.crt"])])).at).toBeGreaterThan(at);
    expect(earliestExpiry(installed, new Set([tls["tls.crt"], ca]))).toBeUndefined();
  });
});

it("takes no public root for a generated certificate", () => {
  expect(earliestExpiry([secret("roots", { bundle: rootCertificates.join("\n") })], new Set())).toBeUndefined();
});
