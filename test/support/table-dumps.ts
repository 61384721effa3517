import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BatchWriteCommand, paginateScan } from "@aws-sdk/lib-dynamodb";
import { MIRROR_KEY, SEALING_KEY, WEBHOOK_KEY } from "../../shared/store/secrets/sealing.ts";
import { createDocumentClient } from "../../shared/store/table/table.ts";

export const DUMPS_FOLDER = join(import.meta.dirname, "table-dumps");

/** What every dump is sealed under. */
export const TEST_KEYS = {
  [SEALING_KEY]: "the sealing key of the tests",
  [MIRROR_KEY]: "the mirror key of the tests",
  [WEBHOOK_KEY]: "the webhook key of the tests",
};
export const TEST_SECRETS = { get: async (name) => TEST_KEYS[name] };

/** Each has the `items` of a table, and the `states` that `status` gave for them then. */
export const readDumps = () =>
  readdirSync(DUMPS_FOLDER).map((name) => ({ name, ...JSON.parse(readFileSync(join(DUMPS_FOLDER, name), "utf8")) }));

export const statesOf = ({ clusters }) =>
  clusters.flatMap(({ name, state, units }) => [
    `${name}: ${state}`,
    ...units.map((unit) => `${name} ${unit.kind} ${unit.namespace}/${unit.name}: ${unit.state} ${unit.revision}`),
  ]);

export const addressOf = ({ pk, sk }) => `${pk} ${sk}`;

/** In the order of their addresses. */
export async function scanTable() {
  const items = [];
  const pages = paginateScan({ client: createDocumentClient() }, { TableName: process.env.FAIRLEAD_TABLE });
  for await (const { Items } of pages) items.push(...Items);
  return items.sort((a, b) => (addressOf(a) < addressOf(b) ? -1 : 1));
}

/** Makes the table hold exactly these items. */
export async function loadTable(items) {
  const present = new Map((await scanTable()).map((item) => [addressOf(item), item]));
  const isSame = (item) => item.etag && present.get(addressOf(item))?.etag === item.etag;
  const wanted = new Set(items.map(addressOf));
  const unwanted = [...present.values()].filter((item) => !wanted.has(addressOf(item)));
  const requests = [
    ...items.filter((item) => !isSame(item)).map((Item) => ({ PutRequest: { Item } })),
    ...unwanted.map(({ pk, sk }) => ({ DeleteRequest: { Key: { pk, sk } } })),
  ];
  const client = createDocumentClient();
  while (requests.length > 0)
    await client.send(
      new BatchWriteCommand({ RequestItems: { [process.env.FAIRLEAD_TABLE]: requests.splice(0, 25) } }),
    );
}
