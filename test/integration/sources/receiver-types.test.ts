import { createHmac } from "node:crypto";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { expect, it } from "vitest";
import { receiverTypeSchema } from "../../../shared/api/receiver.ts";
import { InputError, UnreachableError } from "../../../shared/diagnostics/errors.ts";
import { discoverKeys } from "../../../shared/sources/webhook/identity-token.ts";
import { admit } from "../../../shared/sources/webhook/receiver-types.ts";
import { serve } from "../../support/remotes.ts";

const TOKEN = "a token\n";
const hmac = (algorithm, token = TOKEN) => createHmac(algorithm, token).update("{}").digest("hex");
const send = (hook, headers, body = "{}", keysOf = discoverKeys) =>
  admit({ headers, body: Buffer.from(body) }, { events: [], secret: { token: TOKEN }, ...hook }, keysOf);

const PROOFS = [
  ["github", (token) => ({ "x-hub-signature-256": `sha256=${hmac("sha256", token)}` }), "x-github-event"],
  ["github", (token) => ({ "x-hub-signature": `sha1=${hmac("sha1", token)}` }), "x-github-event"],
  ["bitbucket", (token) => ({ "x-hub-signature": `sha256=${hmac("sha256", token)}` }), "x-event-key"],
  ["gitlab", (token) => ({ "x-gitlab-token": token }), "x-gitlab-event"],
  ["generic-hmac", (token) => ({ "x-signature": `sha512=${hmac("sha512", token)}` })],
  ["harbor", (token) => ({ authorization: token })],
  ["nexus", (token) => ({ "x-nexus-webhook-signature": hmac("sha1", token) })],
];

it.each(PROOFS)("takes the proof of %s, and only listed events", async (type, proofOf, eventHeader) => {
  expect(await send({ type }, proofOf(TOKEN))).toEqual({});
  for (const headers of [{}, proofOf(TOKEN.trim())])
    await expect(send({ type }, headers)).rejects.toThrow("missing or wrong");
  const withEvent = (event) => send({ type, events: ["Push"] }, { ...proofOf(TOKEN), [eventHeader]: event });
  expect(await withEvent("pUSH")).toEqual({});
  if (eventHeader) await expect(withEvent("ping")).rejects.toThrow("does not list this event");
});

const CD_TYPE = "dev.cdevents.change.merged.0.2.0";
const context = { version: "0.4.1", id: "1", source: "/git", type: CD_TYPE, timestamp: "2026-01-01T00:00:00Z" };
const BODIES = [
  ...["quay", "dockerhub", "acr"].map((type) => [type, "{}", "text"]),
  ["cdevents", JSON.stringify({ context, subject: { id: "1" } }), "{}"],
];

it.each(BODIES)("takes the body of %s", async (type, good, bad) => {
  expect(await send({ type, events: [CD_TYPE] }, { "ce-type": CD_TYPE }, good)).toEqual({});
  await expect(send({ type }, {}, bad)).rejects.toThrow("the body is not");
});

it("takes anything for generic, and leaves no type untried", async () => {
  expect(await send({ type: "generic" }, {}, "")).toEqual({});
  const tried = [...[...PROOFS, ...BODIES].map(([type]) => type), "generic", "generic-oidc", "gcr"];
  expect(new Set(tried)).toEqual(new Set(receiverTypeSchema.options));
});

const [own, foreign] = await Promise.all([generateKeyPair("RS256"), generateKeyPair("RS256")]);

async function bearer(claims, { privateKey } = own) {
  const token = new SignJWT({ exp: 4_000_000_000, ...claims }).setProtectedHeader({ alg: "RS256" });
  return { authorization: `Bearer ${await token.sign(privateKey)}` };
}

async function startIssuer() {
  const keys = [await exportJWK(own.publicKey)];
  const issuer = await serve(({ url }, response) =>
    response.end(JSON.stringify(url === "/keys" ? { keys } : { issuer, jwks_uri: `${issuer}/keys` })),
  );
  return issuer;
}

it("takes a token of an OIDC provider that passes its validations", async () => {
  const iss = await startIssuer();
  const down = await serve((_, response) => response.writeHead(503).end());
  const provider = {
    variables: [
      { name: "owner", expression: "claims.owner" },
      { name: "allowed", expression: "[vars.owner + '/app']" },
    ],
    validations: [{ expression: "vars.owner == 'us' && claims.repository in vars.allowed", message: "not ours" }],
  };
  const hook = { type: "generic-oidc", oidcProviders: [iss, down].map((issuerURL) => ({ ...provider, issuerURL })) };
  const claims = { iss, aud: "notification-controller", owner: "us", repository: "us/app" };
  expect(await send(hook, await bearer(claims))).toMatchObject({ claims });
  await expect(send(hook, await bearer({ ...claims, repository: "us/other" }))).rejects.toThrow("not ours");
  const changes = [{ aud: "other" }, { exp: 1 }, { exp: undefined }, { iss: `${iss}/other` }, { owner: undefined }];
  for (const headers of [{}, bearer(claims, foreign), ...changes.map((change) => bearer({ ...claims, ...change }))])
    await expect(send(hook, await headers)).rejects.toThrow(InputError);
  await expect(send(hook, await bearer({ ...claims, iss: down }))).rejects.toThrow(UnreachableError);
});

it("takes Google's token for gcr, and unwraps the event", async () => {
  const standIn = await startIssuer();
  const keysOf = (issuer) => (issuer === "https://accounts.google.com" ? discoverKeys(standIn) : undefined);
  const hook = { type: "gcr", secret: { token: TOKEN, email: "push@example.com", audience: "fleet" } };
  const body = JSON.stringify({ message: { data: btoa('{"action":"INSERT","tag":"app:1","other":1}') } });
  const claims = { iss: "accounts.google.com", aud: "fleet", email: "push@example.com", email_verified: true };
  expect(await send(hook, await bearer(claims), body, keysOf)).toEqual({
    req: { action: "INSERT", digest: "", tag: "app:1" },
  });
  for (const change of [{ iss: standIn }, { aud: "other" }, { email: "other@example.com" }, { email_verified: false }])
    await expect(send(hook, await bearer({ ...claims, ...change }), body, keysOf)).rejects.toThrow(InputError);
});
