import { readFile } from "node:fs/promises";
import { expect, it } from "vitest";
import { basicAuthorization } from "../../shared/sources/remote/credentials.ts";
import { cluster, configMap, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { alert, provider, startReceiver } from "../support/notifications.ts";
import { appChart, helmRelease, helmRepository, inRepository } from "../support/releases.ts";
import { chartRepository } from "../support/remotes.ts";
import { startS3 } from "../support/s3-server.ts";
import { pgpSigner } from "../support/signing.ts";
import { ageKey, encrypt, SECRET_FIELDS } from "../support/sops.ts";
import { storedTexts } from "../support/stored-texts.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const secret = (name, stringData, namespace = "flux-system") => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace },
  stringData,
});
const create = async (object) => {
  const path = `/api/v1/namespaces/${object.metadata.namespace}/secrets`;
  expect((await world.clusters.get("a").request("POST", path, object)).status).toBe(201);
};
const unitOf = (name, spec = {}, kind = "GitRepository") => kustomization(name, { sourceRef: { kind, name }, ...spec });

it("follows tokens that Git holds under SOPS, with no command, and shows them nowhere", async () => {
  const [key, signer, s3, receiver] = await Promise.all([ageKey(), pgpSigner(), startS3(), startReceiver()]);
  const tokens = { old: "ghp_5e1d0c7a9b3f", new: "ghp_b82f64d1e0c9", hook: "hook_71c3e9a5", next: "hook_0d4b8f26" };
  const login = (password) => secret("login", { username: "git", password });
  const sealed = (object) => encrypt(key, "secret.yaml", yaml(object), SECRET_FIELDS);
  const hook = (path) => sealed(secret("hook", { address: `${receiver.url}/${path}` }));
  const decryption = { provider: "sops", secretRef: { name: "age" } };
  const version = (v) => ({ "app/map.yaml": yaml(configMap("app", { v })) });

  // The repository holds the very token that it is read with.
  const app = await world.repository(
    { ...version("1"), "app/login.yaml": await sealed(login(tokens.old)), "app/hook.yaml": await hook(tokens.hook) },
    { authorization: basicAuthorization("git", tokens.old) },
  );
  const signed = await world.repository({ "signed/map.yaml": yaml(configMap("signed")) });
  await signer.commit(signed);
  await s3.put("stored/map.yaml", yaml(configMap("stored")));
  await world.kubectl("a", "create", "namespace", "flux-system");
  await create(secret("age", { "a.agekey": key.identity }));
  await create(login(tokens.old));
  await create(secret("keys", { "a.asc": signer.publicKey }));
  const charts = await chartRepository({ tls: true });
  charts.publish(appChart());
  await create(secret("ca", { "ca.crt": charts.ca }));
  const chartLogin = { secretRef: { name: "login" }, certSecretRef: { name: "ca" } };
  const bucket = { endpoint: s3.host, bucketName: "files", insecure: true, secretRef: { name: "s3" } };
  const inDefault = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "default" } });
  const pipeline = await world.pipeline({
    "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
    "root/all.yaml": yaml(
      ...[gitRepository("app", app.url, { secretRef: { name: "login" } }), unitOf("app", { decryption })],
      ...[gitRepository("signed", signed.url, { verify: { secretRef: { name: "keys" } } }), unitOf("signed")],
      ...[{ ...gitRepository("stored"), kind: "Bucket", spec: bucket }, unitOf("stored", {}, "Bucket")],
      ...[gitRepository("foreign", app.url, { secretRef: { name: "login" } }), unitOf("foreign")].map(inDefault),
      ...[
        helmRepository("charts", charts.url, chartLogin),
        helmRelease("web", { chart: inRepository("app", "charts") }),
      ],
      ...[provider("chat", { secretRef: { name: "hook" } }), alert("chat")],
    ),
  });
  await pipeline.unitIs("a", "app", { state: "Ready" });
  await pipeline.unitIs("a", "signed", { state: "Ready" });
  await pipeline.unitIs("a", "web", { state: "Ready" });
  await pipeline.unitIs("a", "foreign", { message: expect.stringContaining("default/login is not in the cluster") });
  await create(secret("s3", { accesskey: "the-access-key", secretkey: "s3_4a7e19c2f08d" }));
  await pipeline.unitIs("a", "stored", { state: "Ready" });
  expect(s3.authorizations.at(-1)).toContain("the-access-key");
  await expect.poll(() => receiver.requests.at(-1)?.path).toBe(`/${tokens.hook}`);

  const rotation = { "app/login.yaml": await sealed(login(tokens.new)), "app/hook.yaml": await hook(tokens.next) };
  await pipeline.unitIs("a", "app", { revision: `main@sha1:${await pipeline.push(rotation, app)}` });
  world.git.setAuthorization(app.name, basicAuthorization("git", tokens.new));
  const later = await pipeline.push(version("2"), app);
  await pipeline.unitIs("a", "app", { state: "Ready", revision: `main@sha1:${later}` });
  expect((await world.configMap("a", "app")).data.v).toBe("2");
  await expect.poll(() => receiver.requests.find(({ raw }) => raw.includes(later))?.path).toBe(`/${tokens.next}`);
  await expect.poll(() => charts.requests.at(-1).authorization).toBe(basicAuthorization("git", tokens.new));
  await pipeline.unitIs("a", "web", { state: "Ready" });
  expect((await world.get("a", "/api/v1/secrets?labelSelector=owner%3Dhelm")).items).toHaveLength(1);
  await expect.poll(() => pipeline.problems()).toEqual([]);

  await world.kubectl("a", "delete", "secret", "keys", "--namespace", "flux-system");
  await pipeline.unitIs("a", "signed", { message: expect.stringContaining("flux-system/keys is not in the cluster") });

  const said = [await readFile(pipeline.logFile, "utf8"), JSON.stringify(await pipeline.status())];
  const texts = [...said, ...receiver.requests.map(({ raw }) => raw), ...(await storedTexts())].join("\n");
  for (const token of [...Object.values(tokens), "s3_4a7e19c2f08d"])
    for (const form of [token, btoa(token), btoa(`git:${token}`)]) expect(texts).not.toContain(form);
});
