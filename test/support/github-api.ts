import { createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { json } from "node:stream/consumers";
import { serve } from "./remotes.ts";

export const INSTALLATION_TOKEN = "ghs_a.token-with.dots";

export function appKey() {
  return generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs1", format: "pem" });
}

function isAppJwt(authorization, key) {
  const [head, claims, signature] = authorization.replace("Bearer ", "").split(".");
  const { iat, exp, iss } = JSON.parse(Buffer.from(claims, "base64url"));
  const now = Date.now() / 1000;
  const signed = Buffer.from(`${head}.${claims}`);
  const isSigned = verify("RSA-SHA256", signed, createPublicKey(key), Buffer.from(signature, "base64url"));
  return isSigned && iss === "12" && iat <= now - 59 && exp > now && exp <= now + 600;
}

/** GitHub's API for the app 12, which the user `me` has as installation 34. `issued` has each request for a token. */
export async function githubApi(key) {
  const issued = [];
  const url = await serve(async (request, response) => {
    const answer = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
    if (!isAppJwt(request.headers.authorization, key)) return answer(401);
    const route = `${request.method} ${request.url}`;
    if (route === "GET /api/v3/users/me/installation") return answer(200, { id: 34 });
    if (route !== "POST /api/v3/app/installations/34/access_tokens") return answer(404);
    issued.push(await json(request));
    answer(201, { token: INSTALLATION_TOKEN, expires_at: new Date(Date.now() + 3_600_000) });
  });
  return { url: `${url}/api/v3`, issued };
}
