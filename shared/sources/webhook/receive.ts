import pMap from "p-map";
import { LIMITS, overLimit } from "../../diagnostics/limits.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { wakeAll } from "../../scheduling/wake.ts";
import { mirrorsOf } from "../../store/records/mirrors.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import { type Key, mirrorKey } from "../../store/values/key.ts";
import { pushedUrlsOf } from "./event.ts";
import { isProven, type WebhookRequest, webhookSecretsOf } from "./proof.ts";

export const WEBHOOK_SECRET = "webhook";

export interface WebhookAnswer {
  readonly status: number;
  readonly message: string;
}

/** The mirrors of the repositories that the URLs name, whatever their credentials. */
export async function mirrorKeysOf({ records }: Ports, urls: readonly string[]): Promise<Key[]> {
  const collections = new Map(urls.map(mirrorsOf).map((collection) => [collection.prefix, collection]));
  const listings = await pMap(collections.values(), (collection) => records.list(collection), { concurrency: 16 });
  return listings.flatMap(({ found }) => [...found.keys()].map(mirrorKey));
}

/** Wakes the mirrors of the repository that a signed push names. Nothing else in the payload is believed. */
export async function receiveWebhook(
  ports: Ports & { readonly secrets: Secrets },
  request: WebhookRequest,
): Promise<WebhookAnswer> {
  if (request.body.length > LIMITS.webhook.max)
    return { status: 413, message: overLimit("the payload", LIMITS.webhook) };
  const secrets = webhookSecretsOf(await ports.secrets.get(WEBHOOK_SECRET));
  if (secrets.length === 0) ports.log.warn("webhook refused: no webhook secret is set", {});
  if (!isProven(request, secrets, ports.clock.now())) {
    return { status: 401, message: "the signature is missing or wrong" };
  }
  const urls = pushedUrlsOf(request);
  if (urls === undefined) return { status: 200, message: "not a push; nothing to do" };
  if (urls.length === 0) return { status: 400, message: "expected a JSON push event that names its repository's URL" };

  const mirrors = await mirrorKeysOf(ports, urls);
  await wakeAll(ports, mirrors);
  return mirrors.length === 0
    ? { status: 200, message: "no source uses this repository" }
    : { status: 202, message: `mirrors woken: ${mirrors.length}` };
}
