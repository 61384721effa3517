import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { link, mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import type { IncomingMessage, Server } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { CreateTableCommand, DynamoDBClient, ListTablesCommand, waitUntilTableExists } from "@aws-sdk/client-dynamodb";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { CreateQueueCommand, GetQueueAttributesCommand, SQSClient } from "@aws-sdk/client-sqs";
import { buildApp } from "fauxqs";
import { codeOf } from "../../shared/diagnostics/errors.ts";
import { jsonSchema } from "../../shared/formats/json.ts";
import { LOCAL_REGION, localClientOptions } from "../../shared/system/aws-client.ts";
import { listenOnLoopback } from "../../shared/system/listen.ts";
import type { Stack, StackResource } from "../aws/stack.ts";
import { checkTable, tableIn } from "./data-folder.ts";
import "./close-iterators.ts";
import { Guard } from "./guard.ts";

const dynalite: (options: { path?: string | undefined; createTableMs: number }) => Server = createRequire(
  import.meta.url,
)("dynalite");

export interface Stores {
  /** Points the clients of the table, the queues and the bucket at the stores, with the operator's key. */
  readonly environment: Readonly<Record<string, string>>;
  /** What `Ref` gives for each logical id. */
  readonly refs: ReadonlyMap<string, string>;
  readonly sqs: SQSClient;
  readonly guard: Guard;
  stop(): Promise<void>;
}

type Answer = readonly [status: number, body?: string | Readable];
type Serve = (request: IncomingMessage, body: Buffer) => Promise<Answer>;

/**
 * The part of S3 that the functions use, with each object in a file of its own. An object gets its name only once it
 * is whole, so a runtime that is killed leaves no part of one. fauxqs can store files too, but not in that way.
 */
async function openBucketFolder(data: string): Promise<Serve> {
  const [objects, uploads] = [join(data, "bucket", "objects"), join(data, "bucket", "uploads")];
  await rm(uploads, { recursive: true, force: true });

  async function store(file: string, content: Buffer | AsyncIterable<Buffer>, isConditional = false): Promise<Answer> {
    const draft = join(uploads, randomUUID());
    try {
      await writeFile(draft, content);
      await (isConditional ? link : rename)(draft, file);
      return [200, "<Result></Result>"];
    } finally {
      await rm(draft, { force: true });
    }
  }

  async function* joinParts(upload: string): AsyncIterable<Buffer> {
    const count = (await readdir(upload)).length;
    for (let part = 1; part <= count; part++) yield* createReadStream(join(upload, String(part)));
  }

  async function storeInParts(file: string, query: URLSearchParams, body: Buffer): Promise<Answer> {
    const id = query.get("uploadId") ?? randomUUID();
    const upload = join(uploads, `parts-${encodeURIComponent(id)}`);
    if (query.has("uploads")) return mkdir(upload).then(() => [200, `<Result><UploadId>${id}</UploadId></Result>`]);
    if (query.has("partNumber")) return store(join(upload, String(Number(query.get("partNumber")))), body);
    return store(file, joinParts(upload)).finally(() => rm(upload, { recursive: true }));
  }

  async function list(prefix: string): Promise<Answer> {
    let contents = "";
    for (const name of (await readdir(objects)).filter((one) => one.startsWith(encodeURIComponent(prefix)))) {
      const modified = (await stat(join(objects, name)).catch(() => undefined))?.mtime.toISOString();
      const key = decodeURIComponent(name).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      if (modified) contents += `<Contents><Key>${key}</Key><LastModified>${modified}</LastModified></Contents>`;
    }
    return [200, `<Result>${contents}</Result>`];
  }

  async function answer({ method, url = "", headers }: IncomingMessage, body: Buffer): Promise<Answer> {
    // The bucket may be wiped at any time.
    for (const path of [objects, uploads]) await mkdir(path, { recursive: true });
    const { pathname, searchParams: query } = new URL(url, "http://127.0.0.1");
    const key = decodeURIComponent(pathname.split("/").slice(2).join("/"));
    if (key === "") return method === "GET" ? list(query.get("prefix") ?? "") : [200];
    const file = join(objects, encodeURIComponent(key));
    if (method === "GET") return [200, (await open(file)).createReadStream()];
    if (method === "DELETE") return query.has("uploadId") ? [405] : rm(file, { force: true }).then(() => [204]);
    if (query.has("uploads") || query.has("uploadId")) return storeInParts(file, query, body);
    return method === "PUT" ? store(file, body, "if-none-match" in headers) : [405];
  }

  const refusal = (status: number, code = ""): Answer => [
    status,
    `<Error><Code>${code}</Code><Message>the bucket in the data folder answers ${code}</Message></Error>`,
  ];
  return (request, body) =>
    answer(request, body).catch((error: unknown) => {
      if (codeOf(error) === "EEXIST") return refusal(412, "PreconditionFailed");
      const isMissing = request.method === "GET" && codeOf(error) === "ENOENT";
      return isMissing ? refusal(404, "NoSuchKey") : refusal(500, codeOf(error));
    });
}

async function createTable(
  client: DynamoDBClient,
  { Properties }: Extract<StackResource, { Type: "AWS::DynamoDB::Table" }>,
): Promise<string> {
  const { TableName } = Properties;
  const { TableNames = [] } = await client.send(new ListTablesCommand());
  if (!TableNames.includes(TableName)) await client.send(new CreateTableCommand(Properties));
  await waitUntilTableExists({ client, minDelay: 0.02, maxDelay: 0.1, maxWaitTime: 30 }, { TableName });
  return TableName;
}

async function queueArnOf(client: SQSClient, QueueUrl: string | undefined): Promise<string | undefined> {
  const { Attributes } = await client.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["QueueArn"] }));
  return Attributes?.QueueArn;
}

async function createQueues(client: SQSClient, { resources }: Stack): Promise<Map<string, string>> {
  const queues = Object.entries(resources.Resources).flatMap(([id, resource]) =>
    resource.Type === "AWS::SQS::Queue" ? [{ id, ...resource.Properties }] : [],
  );
  const urls = new Map<string, string>();
  const deadLettersFirst = queues.sort((a, b) => Number("RedrivePolicy" in a) - Number("RedrivePolicy" in b));
  for (const { id, QueueName, VisibilityTimeout, RedrivePolicy } of deadLettersFirst) {
    const deadLetterTargetArn =
      RedrivePolicy && (await queueArnOf(client, urls.get(RedrivePolicy.deadLetterTargetArn)));
    const Attributes = {
      VisibilityTimeout: String(VisibilityTimeout),
      ...(RedrivePolicy && { RedrivePolicy: JSON.stringify({ ...RedrivePolicy, deadLetterTargetArn }) }),
    };
    urls.set(id, (await client.send(new CreateQueueCommand({ QueueName, Attributes }))).QueueUrl ?? "");
  }
  return urls;
}

/** Creates the stack's table, queues and bucket on local servers that are running. */
export async function createStores(
  stack: Stack,
  endpoint: string,
  tableEndpoint: string,
  key: string,
): Promise<Omit<Stores, "guard" | "stop">> {
  const dynamo = new DynamoDBClient(localClientOptions(tableEndpoint, key));
  const s3 = new S3Client(localClientOptions(endpoint, key));
  const sqs = new SQSClient(localClientOptions(endpoint, key));

  const refs = await createQueues(sqs, stack);
  for (const [id, resource] of Object.entries(stack.resources.Resources)) {
    if (resource.Type === "AWS::DynamoDB::Table") refs.set(id, await createTable(dynamo, resource));
    if (resource.Type === "AWS::S3::Bucket") {
      refs.set(id, id.toLowerCase());
      await s3.send(new CreateBucketCommand({ Bucket: id.toLowerCase() }));
    }
  }
  for (const client of [dynamo, s3]) client.destroy();
  const environment = {
    FAIRLEAD_TABLE_ENDPOINT: tableEndpoint,
    FAIRLEAD_QUEUES_ENDPOINT: endpoint,
    FAIRLEAD_BUCKET_ENDPOINT: endpoint,
    FAIRLEAD_STORES_KEY: key,
  };
  return { environment, refs, sqs };
}

/** Starts the stack's table, queues and bucket on 127.0.0.1. Given a data folder, it keeps the table and the bucket there. */
export async function startStores(stack: Stack, data?: string): Promise<Stores> {
  if (data !== undefined) await checkTable(data);
  const guard = new Guard();
  const table = dynalite({ path: data && tableIn(data), createTableMs: 0 });
  guard.protect(table);
  const bucket = data === undefined ? undefined : await openBucketFolder(data);
  const app = buildApp({ logger: false, defaultRegion: LOCAL_REGION });
  app.addHook("preHandler", async ({ raw, headers, body }, reply) => {
    const bytes = Buffer.isBuffer(body) ? body : undefined;
    if (guard.refuses(raw, bytes ? null : (jsonSchema.safeParse(body).data ?? null), reply.raw)) return reply.hijack();
    if (bucket === undefined || !headers.authorization?.includes("/s3/")) return undefined;
    const [status, answer] = await bucket(raw, bytes ?? Buffer.of());
    // The client wants a tag for each part of an upload, and nothing compares them.
    return reply.code(status).header("etag", '"0"').send(answer);
  });
  for (const server of [table, app.server]) guard.refuseStrangers(server);
  const endpoint = await app.listen({ host: "127.0.0.1", port: 0 });
  const tableEndpoint = `http://127.0.0.1:${await listenOnLoopback(table)}`;
  const stores = await createStores(stack, endpoint, tableEndpoint, guard.operatorKey);
  return {
    ...stores,
    guard,
    async stop() {
      stores.sqs.destroy();
      const closed = promisify(table.close.bind(table))();
      table.closeAllConnections();
      await Promise.all([app.close(), closed]);
    },
  };
}
