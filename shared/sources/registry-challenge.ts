import { z } from "zod";
import { UnreachableError } from "../model/errors.ts";
import { printableUrl } from "../model/repository-url.ts";
import type { RegistryLogin } from "./registry-login.ts";
import { jsonOf, type RemoteAnswer, type RemoteHttp, type RemoteRequest, refusalOf } from "./remote-http.ts";

const MAX_TOKEN_BYTES = 2 ** 20;
const tokenSchema = z.object({ token: z.string(), access_token: z.string() }).partial();

function tokenRequest(realm: URL, fields: Record<string, string>, login: RegistryLogin): RemoteRequest {
  if (login.refreshToken === undefined) {
    const url = new URL(realm);
    for (const [name, value] of Object.entries(fields)) url.searchParams.set(name, value);
    return { url: url.href, authorization: login.basic, maxBytes: MAX_TOKEN_BYTES };
  }
  const form = { ...fields, grant_type: "refresh_token", refresh_token: login.refreshToken, client_id: "fairlead" };
  return {
    url: realm.href,
    method: "POST",
    headers: { "content-type": "application/x-www-form-urlencoded" },
    body: Buffer.from(new URLSearchParams(form).toString()),
    maxBytes: MAX_TOKEN_BYTES,
  };
}

/**
 * The `Authorization` header that meets a registry's 401, if there is one to offer. The login goes to the token
 * service that the registry names, which may be another host, but never from HTTPS to plain HTTP.
 */
export async function answerChallenge(
  http: RemoteHttp,
  refusal: RemoteAnswer,
  repository: string,
  login: RegistryLogin,
): Promise<string | undefined> {
  const [, bearer] = /(?:^|,)\s*Bearer\s+(.*)/i.exec(refusal.headers["www-authenticate"] ?? "") ?? [];
  if (bearer === undefined) return login.basic;
  const parameter = (name: string): string | undefined =>
    new RegExp(`(?:^|[,\\s])${name}="?([^",]*)`, "i").exec(bearer)?.[1];
  const realm = URL.parse(parameter("realm") ?? "");
  const registry = new URL(refusal.url);
  if (realm?.protocol !== "https:" && realm?.protocol !== registry.protocol) {
    throw new UnreachableError(`${registry.host} names a token service whose address is missing or not secure`);
  }
  const service = parameter("service");
  const fields = { ...(service && { service }), scope: `repository:${repository}:pull` };
  const answer = await http(tokenRequest(realm, fields, login));
  if (answer.status !== 200) throw refusalOf(answer);
  const { token, access_token } = jsonOf(answer, tokenSchema, "a token");
  if (!(token || access_token)) throw new UnreachableError(`${printableUrl(realm)} answered with no token`);
  return `Bearer ${token || access_token}`;
}
