import { z } from "zod";
import { InputError } from "../../diagnostics/errors.ts";
import { maskError } from "../../diagnostics/masking/mask.ts";
import { digestOf } from "../../formats/digest.ts";
import { type Json, parseJson, stringifyJson } from "../../formats/json.ts";
import { printableUrl, repositoryOf } from "../../formats/repository-url.ts";
import { MIRROR_KEY, seal, unseal } from "../../store/secrets/sealing.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import type { Mirror } from "../../store/values/mirror.ts";
import type { Remote } from "../remote/remote.ts";

const URL_CONTEXT = "mirror";
const NAME_CONTEXT = "name";
const CACHE_CONTEXT = "memo";
const contentSchema = z.object({ url: z.string(), texts: z.array(z.string()) });

/** If the URL holds any of the secret texts, it is sealed, and a stand-in names the mirror in records and messages. */
export async function sealUrl<M extends Pick<Mirror, "url" | "sealed">>(
  secrets: Secrets,
  mirror: M,
  secretTexts: readonly string[],
): Promise<M> {
  const { url } = mirror;
  const texts = secretTexts.filter((text) => url.includes(text.replace(/\/+$/, "")));
  if (texts.length === 0) return mirror;
  const sealed = await seal(secrets, URL_CONTEXT, JSON.stringify({ url, texts }), MIRROR_KEY);
  // A Rollout knows a stream by its URL, so every cluster must arrive at one stand-in for one repository.
  const name = digestOf(await seal(secrets, NAME_CONTEXT, repositoryOf(url) ?? url, MIRROR_KEY));
  return { ...mirror, url: `sealed://${name.slice(0, 12)}`, sealed };
}

/** The mirror's real URL, and the secret texts in it. */
export async function openUrl(secrets: Secrets, { url, sealed }: Mirror): Promise<z.output<typeof contentSchema>> {
  if (sealed === undefined) return { url, texts: [] };
  const text = await unseal(secrets, URL_CONTEXT, sealed, MIRROR_KEY);
  if (text === undefined) throw new InputError(`${url} was sealed under another key`);
  return contentSchema.parse(JSON.parse(text));
}

/** Checks a mirror at its real URL, and keeps that out of the errors and the cache, which are stored. */
export async function checkUnsealed(
  secrets: Secrets,
  mirror: Mirror,
  cache: Json | undefined,
  check: (mirror: Mirror, cache: Json | undefined) => Promise<Remote>,
): Promise<Remote> {
  if (mirror.sealed === undefined) return check(mirror, cache);
  const { url, texts } = await openUrl(secrets, mirror);
  const parsed = URL.parse(url);
  // A parsed URL is spelt anew, and errors quote its parts.
  const parts = parsed ? [printableUrl(parsed), parsed.host, parsed.hostname, parsed.pathname.slice(1)] : [];
  const forms = [url, printableUrl(url), ...parts, ...texts.flatMap((text) => [text, text.toLowerCase()])];
  const rethrow = (error: unknown): never => {
    throw maskError(error, forms);
  };
  const opened = typeof cache === "string" ? await unseal(secrets, CACHE_CONTEXT, cache, MIRROR_KEY) : undefined;
  const remote = await check({ ...mirror, url }, opened && parseJson(opened)).catch(rethrow);
  const { search } = remote;
  return {
    ...remote,
    cache:
      remote.cache === undefined
        ? undefined
        : await seal(secrets, CACHE_CONTEXT, stringifyJson(remote.cache), MIRROR_KEY),
    resolve: (...args) => remote.resolve(...args).catch(rethrow),
    download: (...args) => remote.download(...args).catch(rethrow),
    search: search && ((...args) => search(...args).catch(rethrow)),
  };
}
