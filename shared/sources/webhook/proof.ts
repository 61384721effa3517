import { createHmac, hash, timingSafeEqual } from "node:crypto";

export interface WebhookRequest {
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
}

const SIGNING_TOKEN_PREFIX = "whsec_";
const MAX_CLOCK_DIFFERENCE_MS = 300_000;

/** Compares digests, so that the time taken tells neither the content nor the length. */
export function matches(given: string | undefined, expected: string): boolean {
  return given !== undefined && timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", expected, "buffer"));
}

/** GitHub and Bitbucket name the algorithm. Gitea and Forgejo do not. */
function hasBodySignature({ headers, body }: WebhookRequest, secret: string): boolean {
  const hex = createHmac("sha256", secret).update(body).digest("hex");
  return (
    ["x-hub-signature-256", "x-hub-signature"].some((name) => matches(headers[name], `sha256=${hex}`)) ||
    ["x-gitea-signature", "x-forgejo-signature"].some((name) => matches(headers[name], hex))
  );
}

/** GitLab's signing tokens, which follow the Standard Webhooks specification. */
function hasTimedSignature({ headers, body }: WebhookRequest, secret: string, now: number): boolean {
  const { "webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": signatures = "" } = headers;
  const key = Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), "base64");
  const isRecent = Math.abs(now - Number(seconds) * 1000) <= MAX_CLOCK_DIFFERENCE_MS;
  if (!secret.startsWith(SIGNING_TOKEN_PREFIX) || key.length === 0 || !isRecent) return false;
  const expected = `v1,${createHmac("sha256", key).update(`${id}.${seconds}.`).update(body).digest("base64")}`;
  return signatures.split(" ").some((signature) => matches(signature, expected));
}

/** GitLab's secret token, or the password of Azure DevOps under any user name. */
function hasSecretItself({ headers }: WebhookRequest, secret: string): boolean {
  const login = Buffer.from(/^Basic +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? "", "base64").toString();
  return matches(headers["x-gitlab-token"], secret) || matches(/:(.*)/s.exec(login)?.[1], secret);
}

/** Each line of the stored text is a valid secret, so that hosts can move to a new one at their own pace. */
export function webhookSecretsOf(text: string | undefined): string[] {
  return (text ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

/** Whether the sender shows that it knows one of the secrets, in the way of any supported host. */
export function isProven(request: WebhookRequest, secrets: readonly string[], now: number): boolean {
  return secrets.some(
    (secret) =>
      hasBodySignature(request, secret) || hasTimedSignature(request, secret, now) || hasSecretItself(request, secret),
  );
}
