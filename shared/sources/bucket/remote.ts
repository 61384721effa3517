import { posix } from "node:path";
import { Readable } from "node:stream";
import { GetObjectCommand, paginateListObjectsV2, S3Client, S3ServiceException } from "@aws-sdk/client-s3";
import pMap from "p-map";
import { InputError, messageOf, shorten, UnreachableError } from "../../diagnostics/errors.ts";
import { LIMITS, overLimit } from "../../diagnostics/limits.ts";
import { sha256 } from "../../formats/digest.ts";
import { fileOf, type Snapshot, type SnapshotFile } from "../../formats/snapshot.ts";
import { describeSecret } from "../../store/secrets/carried.ts";
import type { Selector } from "../../store/values/mirror.ts";
import { holding, receiving } from "../../system/download.ts";
import type { RemoteHttp } from "../remote/http.ts";
import { assertAnyAnswered, type Remote, type RemoteCheck, type Resolution } from "../remote/remote.ts";

const CONCURRENCY = 16;
const MAX_PAGES = 1000;

interface Listed {
  readonly key: string;
  readonly etag: string;
  readonly size: number;
}

interface SdkRequest {
  readonly method: string;
  readonly path: string;
  readonly query: Record<string, string>;
  readonly headers: Record<string, string>;
}

/** Sends the SDK's requests as any other remote's are sent, with the same limits and certificates. */
function handlerOf(http: RemoteHttp, origin: string): { handle(request: SdkRequest): Promise<unknown> } {
  return {
    async handle({ method, path, query, headers: { authorization, host: _, ...headers } }) {
      const search = new URLSearchParams(query).toString().replaceAll("+", "%20");
      const url = `${origin}${path}${search && "?"}${search}`;
      const answer = await http({ url, method, headers, authorization, maxBytes: LIMITS.archive });
      return { response: { statusCode: answer.status, headers: answer.headers, body: Readable.from([answer.body]) } };
    },
  };
}

/** The client always has keys of its own, or signs nothing. Left without, the SDK would use the function's role. */
function clientOf({ mirror, credentials, http }: RemoteCheck): S3Client {
  const { accesskey = "", secretkey = "" } = credentials;
  if (mirror.secret !== undefined && !(accesskey && secretkey)) {
    throw new InputError(`${describeSecret(mirror.secret)} needs accesskey and secretkey`);
  }
  const { origin, hostname } = new URL(mirror.url);
  return new S3Client({
    endpoint: posix.dirname(mirror.url),
    region: mirror.region ?? /\b([a-z]{2}(?:-[a-z]+)+-\d)\.amazonaws\.com/.exec(hostname)?.[1] ?? "us-east-1",
    forcePathStyle: true,
    credentials: { accessKeyId: accesskey.trim(), secretAccessKey: secretkey.trim() },
    ...(accesskey === "" && { signer: { sign: async (request) => request } }),
    requestHandler: handlerOf(http, origin),
    responseChecksumValidation: "WHEN_REQUIRED",
  });
}

/** An error's own text is left out, since it may quote the access key. */
function refusalOf(error: unknown, url: string): unknown {
  if (error instanceof InputError || error instanceof UnreachableError) return error;
  if (!(error instanceof S3ServiceException)) return new UnreachableError(`${url}: ${shorten(messageOf(error), 200)}`);
  const advice = "check bucketName, region and the credentials";
  return new UnreachableError(`${url} answered ${error.$metadata.httpStatusCode} (${error.name}); ${advice}`);
}

async function list(client: S3Client, Bucket: string, Prefix: string): Promise<Listed[]> {
  const listed: Listed[] = [];
  let pages = 0;
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
    for (const { Key = "/", ETag = "", Size = 0 } of Contents) {
      if (!Key.endsWith("/")) listed.push({ key: Key, etag: ETag, size: Size });
    }
    if (listed.length > LIMITS.sourceFiles.max || ++pages > MAX_PAGES) {
      throw new InputError(`${overLimit("the bucket", LIMITS.sourceFiles)}, by prefix`);
    }
  }
  return listed.sort((a, b) => (a.key < b.key ? -1 : 1));
}

function revisionOf(listed: readonly Listed[]): string {
  return `sha256:${sha256(listed.map(({ key, etag }) => `${key} ${etag.replaceAll('"', "")}\n`).join(""))}`;
}

async function download(client: S3Client, Bucket: string, listed: readonly Listed[]): Promise<Snapshot> {
  const tooLarge = new InputError(`${overLimit("the bucket", LIMITS.sourceBytes)}, or narrow it with prefix`);
  const listedBytes = listed.reduce((sum, { size }) => sum + size, 0);
  if (listedBytes > LIMITS.sourceBytes.max) throw tooLarge;
  holding(listedBytes);
  let bytes = 0;
  const read = async ({ key, etag }: Listed): Promise<[string, SnapshotFile]> => {
    if (key.split("/").some((name) => name === "." || name === "..")) {
      throw new InputError(`the bucket has an object with the unsafe name "${shorten(key, 200)}"`);
    }
    const { Body, ETag = etag } = await client.send(new GetObjectCommand({ Bucket, Key: key }));
    const content = Buffer.from((await Body?.transformToByteArray()) ?? []);
    if (ETag.replaceAll('"', "") !== etag.replaceAll('"', ""))
      throw new UnreachableError(`${key} changed while it was read`);
    bytes += content.length;
    if (bytes > LIMITS.sourceBytes.max) throw tooLarge;
    return [posix.join("/", key).slice(1), fileOf(content)];
  };
  return new Map(await receiving(pMap(listed, read, { concurrency: CONCURRENCY })));
}

/** Lists each prefix of a bucket, once. */
export async function checkS3Remote(check: RemoteCheck): Promise<Remote> {
  const { url } = check.mirror;
  const [client, bucket] = [clientOf(check), posix.basename(url)];
  const refuse = (error: unknown): Promise<never> => Promise.reject(refusalOf(error, url));
  const listings = new Map<string, Promise<Listed[]>>();
  function listingOf({ value: prefix }: Selector): Promise<Listed[]> {
    const listing = listings.get(prefix) ?? list(client, bucket, prefix).catch(refuse);
    listings.set(prefix, listing);
    return listing;
  }
  async function resolve(selector: Selector): Promise<Resolution> {
    const digest = revisionOf(await listingOf(selector));
    const wanted = "digest" in selector ? (selector.digest ?? digest) : digest;
    if (wanted !== digest) throw new InputError(`the bucket no longer holds the revision ${wanted}`);
    return { revision: digest, pin: { by: "prefix", value: selector.value, digest } };
  }
  await assertAnyAnswered(check, listingOf);
  return {
    concurrency: 1,
    resolve,
    download: async (pin) => download(client, bucket, await receiving(listingOf(pin))).catch(refuse),
  };
}
