import { createRemoteJWKSet, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { OidcProvider } from "../../api/receiver.ts";
import { InputError, UnreachableError } from "../../diagnostics/errors.ts";
import { evaluate, holds } from "../../formats/cel.ts";
import { type JsonObject, jsonObjectSchema } from "../../formats/json.ts";
import { printableUrl } from "../../formats/repository-url.ts";

/** The public keys of an OpenID Connect issuer. */
export type IssuerKeys = (issuer: string) => Promise<JWTVerifyGetKey>;

/** Two requests must fit the function's ten seconds. */
const TIMEOUT_MS = 4000;
const DEFAULT_AUDIENCE = "notification-controller";
const GOOGLE = "https://accounts.google.com";

async function discover(issuer: string): Promise<JWTVerifyGetKey> {
  const url = `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const answer = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const protocol = issuer.startsWith("https:") ? /^https$/ : /^https?$/;
  const { jwks_uri } = z
    .object({ issuer: z.literal(issuer), jwks_uri: z.url({ protocol }) })
    .parse(await answer.json());
  return createRemoteJWKSet(new URL(jwks_uri), { timeoutDuration: TIMEOUT_MS });
}

const discovered = new LRUCache<string, JWTVerifyGetKey>({ max: 100, ttl: 3_600_000, fetchMethod: discover });

export const discoverKeys: IssuerKeys = (issuer) => discovered.forceFetch(issuer);

function bearerIn(authorization: string | undefined): string {
  return /^Bearer (\S+)$/i.exec(authorization ?? "")?.[1] ?? "";
}

/** @throws InputError if the token is not good, and UnreachableError if the issuer's keys cannot be had. */
async function verify(
  keysOf: IssuerKeys,
  token: string,
  issuers: [string, ...string[]],
  audience: string,
): Promise<JsonObject> {
  try {
    const keys: JWTVerifyGetKey = async (...args) => (await keysOf(issuers[0]))(...args);
    const { payload } = await jwtVerify(token, keys, { issuer: issuers, audience, requiredClaims: ["exp"] });
    return jsonObjectSchema.parse(payload);
  } catch (error) {
    const isOfIssuer = [errors.JWKSTimeout, errors.JWKSInvalid].some((kind) => error instanceof kind);
    if (error instanceof errors.JOSEError && error.code !== errors.JOSEError.code && !isOfIssuer)
      throw new InputError(`the token is not valid (${error.code})`);
    throw new UnreachableError(`the keys of ${printableUrl(issuers[0])} cannot be read`);
  }
}

function issuerIn(token: string): string | undefined {
  try {
    return decodeJwt(token).iss;
  } catch {
    return undefined;
  }
}

/** The claims of a token that one of the providers has issued, and that passes its validations. @throws InputError */
export async function claimsFor(
  keysOf: IssuerKeys,
  authorization: string | undefined,
  providers: readonly OidcProvider[],
): Promise<JsonObject> {
  const token = bearerIn(authorization);
  const provider = providers.find(({ issuerURL }) => issuerURL === issuerIn(token));
  if (provider === undefined) throw new InputError("there is no bearer token of one of the Receiver's oidcProviders");
  const claims = await verify(keysOf, token, [provider.issuerURL], provider.audience || DEFAULT_AUDIENCE);
  let vars: JsonObject = {};
  for (const { name, expression } of provider.variables)
    vars = { ...vars, [name]: evaluate(expression, { claims, vars }) };
  const failed = provider.validations.find(({ expression }) => !holds(expression, { claims, vars }));
  if (failed) throw new InputError(failed.message);
  return claims;
}

/** Checks the token that Pub/Sub sends with a push. @throws InputError */
export async function assertFromGoogle(
  keysOf: IssuerKeys,
  authorization: string | undefined,
  { email, audience = "" }: { readonly email?: string | undefined; readonly audience?: string | undefined },
): Promise<void> {
  const claims = await verify(keysOf, bearerIn(authorization), [GOOGLE, new URL(GOOGLE).host], audience);
  if (claims.email !== email || claims.email_verified !== true) throw new InputError("the token is another account's");
}
