import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import {
  DeleteCommand,
  DynamoDBDocumentClient,
  GetCommand,
  PutCommand,
  paginateQuery,
  type QueryCommandInput,
} from "@aws-sdk/lib-dynamodb";
import { storeClientOptions, unlessAwsError } from "../../system/aws-client.ts";
import { FORMAT } from "./records.ts";

export interface Address {
  readonly pk: string;
  readonly sk: string;
}

/** An item as the table holds it. Nothing but its address can be trusted. */
export type Item = Address & { readonly [attribute: string]: unknown };

/** What a write requires: the item still has this `etag` (`undefined`: it has none, or is absent), or nothing. */
type Precondition = { readonly etag: string | undefined } | "none";

/** Reads are strongly consistent. A write answers false if its precondition failed, or it met an item of a newer format. */
export interface Table {
  get(address: Address): Promise<Item | undefined>;
  list(pk: string, skPrefix?: string): Promise<Item[]>;
  put(item: Item & { etag: string }, precondition: Precondition): Promise<boolean>;
  delete(address: Address, precondition: Precondition): Promise<boolean>;
}

export function createDocumentClient(): DynamoDBDocumentClient {
  return DynamoDBDocumentClient.from(new DynamoDBClient(storeClientOptions("TABLE")), {
    // By default one number above 2^53 with a fraction would fail the whole page that holds it.
    unmarshallOptions: { wrapNumbers: Number },
  });
}

/** Every item of a query. An empty page may still be followed by more. */
export async function queryAll(client: DynamoDBDocumentClient, input: QueryCommandInput): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of paginateQuery({ client }, input))
    for (const item of page.Items ?? []) items.push({ ...item, pk: String(item.pk), sk: String(item.sk) });
  return items;
}

/** The result of a conditional write, or undefined if its condition failed. */
export function ifConditionHolds<T>(write: Promise<T>): Promise<T | undefined> {
  return unlessAwsError(["ConditionalCheckFailedException"], write);
}

export type ExpressionValues = Record<string, string | number | boolean>;

const NOT_NEWER = "NOT #format > :format";

/**
 * The condition of every write, so that none can touch what a later version wrote. If there are `cases`, one of them must
 * hold too. A case has no `OR`, so that no parentheses are needed: each level of those takes the local table many times as long to parse.
 */
export function unlessFormatIsNewer(cases: readonly string[], values: ExpressionValues) {
  return {
    ConditionExpression: cases.map((one) => `${NOT_NEWER} AND ${one}`).join(" OR ") || NOT_NEWER,
    ExpressionAttributeNames: { "#format": "format" },
    ExpressionAttributeValues: { ...values, ":format": FORMAT },
  };
}

/** The SDK resends after a dropped connection, so a write must accept its own first copy, which `alreadyDone` tells. */
function conditionOf(precondition: Precondition, alreadyDone: string, values: ExpressionValues = {}) {
  if (precondition === "none") return unlessFormatIsNewer([], {});
  const { etag } = precondition;
  const unchanged = etag === undefined ? "NOT attribute_type(etag, :expected)" : "etag = :expected";
  return unlessFormatIsNewer([unchanged, alreadyDone], { ":expected": etag ?? "S", ...values });
}

export function dynamoTable(client: DynamoDBDocumentClient, TableName: string): Table {
  return {
    async get({ pk, sk }) {
      const { Item } = await client.send(new GetCommand({ TableName, Key: { pk, sk }, ConsistentRead: true }));
      return Item && { ...Item, pk, sk };
    },
    list: (pk, skPrefix) =>
      queryAll(client, {
        TableName,
        ConsistentRead: true,
        KeyConditionExpression: skPrefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
        ExpressionAttributeValues: { ":pk": pk, ...(skPrefix ? { ":prefix": skPrefix } : {}) },
      }),
    async put(item, precondition) {
      const condition = conditionOf(precondition, "etag = :own", { ":own": item.etag });
      const write = client.send(new PutCommand({ TableName, Item: item, ...condition }));
      return (await ifConditionHolds(write)) !== undefined;
    },
    async delete({ pk, sk }, precondition) {
      const condition = conditionOf(precondition, "attribute_not_exists(pk)");
      const write = client.send(new DeleteCommand({ TableName, Key: { pk, sk }, ...condition }));
      return (await ifConditionHolds(write)) !== undefined;
    },
  };
}
