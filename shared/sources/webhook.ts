import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import { type Key, mirrorKey } from "../model/key.ts";
import type { Ports } from "../scheduling/ports.ts";
import { wakeAll } from "../scheduling/wake.ts";
import { mirrorsOf } from "../state/mirror-records.ts";
import type { Secrets } from "../state/secrets.ts";

export const WEBHOOK_SECRET = "webhook";

export interface WebhookRequest {
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
}

export interface WebhookAnswer {
  readonly status: number;
  readonly message: string;
}

const pushSchema = z.object({
  repository: z.object({ clone_url: z.string(), ssh_url: z.string(), html_url: z.string() }).partial(),
});

function isSigned({ headers, body }: WebhookRequest, secret: string): boolean {
  const expected = Buffer.from(`sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
  const given = Buffer.from(headers["x-hub-signature-256"] ?? "");
  return given.length === expected.length && timingSafeEqual(given, expected);
}

function repositoryUrlsOf({ body }: WebhookRequest): string[] {
  const text = body.toString();
  try {
    // GitHub's default content type is a form with one field.
    const json = text.startsWith("payload=") ? new URLSearchParams(text).get("payload") : text;
    return Object.values(pushSchema.parse(JSON.parse(json ?? "")).repository);
  } catch {
    return [];
  }
}

/** Wakes the mirrors of the repository that a signed push names. Nothing else in the payload is believed. */
export async function receiveWebhook(
  ports: Ports & { readonly secrets: Secrets },
  request: WebhookRequest,
): Promise<WebhookAnswer> {
  const secret = (await ports.secrets.get(WEBHOOK_SECRET))?.trim();
  if (!secret) ports.log.warn("webhook refused: no webhook secret is set", {});
  if (!secret || !isSigned(request, secret)) return { status: 401, message: "the signature is missing or wrong" };
  const event = request.headers["x-github-event"] ?? "push";
  if (!["push", "create", "delete"].includes(event)) return { status: 200, message: "not a push; nothing to do" };
  const urls = repositoryUrlsOf(request);
  if (urls.length === 0) return { status: 400, message: "expected a JSON push event with repository.clone_url" };

  const shelves = new Map(urls.map(mirrorsOf).map((shelf) => [shelf.prefix, shelf]));
  const mirrors: Key[] = [];
  for (const shelf of shelves.values()) mirrors.push(...(await ports.records.list(shelf)).found.keys().map(mirrorKey));
  await wakeAll(ports, mirrors);
  return mirrors.length === 0
    ? { status: 200, message: "no source uses this repository" }
    : { status: 202, message: `mirrors woken: ${mirrors.length}` };
}
