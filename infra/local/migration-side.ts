import { DeleteCommand, PutCommand, paginateScan, UpdateCommand } from "@aws-sdk/lib-dynamodb";
import pMap from "p-map";
import { digestOf } from "../../shared/formats/digest.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { type Bucket, type BucketContents, s3Bucket } from "../../shared/store/bucket/bucket.ts";
import { GENERATED_KEYS } from "../../shared/store/secrets/sealing.ts";
import {
  createDocumentClient,
  type ExpressionValues,
  type Item,
  ifConditionHolds,
} from "../../shared/store/table/table.ts";
import { PLAN_KEY } from "../../shared/store/values/key.ts";
import { readingPorts } from "../../shared/wiring/base-ports.ts";
import type { SecretEditor } from "../aws/secret-editor.ts";
import { type Mark, markRef } from "./migration-mark.ts";

/** What differs between a data folder and a stage. */
export interface Host {
  /** In words, such as `the stage prod`. */
  readonly name: string;
  readonly secrets: SecretEditor;
  /** Functions run there during the migration. */
  readonly isStage: boolean;
  /** Called after each change of its mark. */
  afterMark?(): Promise<void>;
}

/** A migration stops a table's work by holding the lease of every key, under this token and for ever. */
const TOKEN = "migration";
const FOR_EVER = 8e15;
const POLL_MS = 1000;
const EACH = { concurrency: 16 };

const isKey = ({ sk }: Item): boolean => sk === "key";
const addressOf = ({ pk, sk }: Pick<Item, "pk" | "sk">): string => JSON.stringify([pk, sk]);

/** One side of a migration, on the stores that the environment names when it is made. */
export class Side {
  readonly host: Host;
  readonly ports: Ports = readingPorts("cli");
  readonly #client = createDocumentClient();
  readonly #table = { TableName: process.env.FAIRLEAD_TABLE };
  readonly #bucket: Bucket & BucketContents = s3Bucket(process.env.FAIRLEAD_BUCKET ?? "");

  constructor(host: Host) {
    this.host = host;
  }

  async mark(mark: Mark): Promise<void> {
    await this.ports.records.overwrite(markRef, mark);
    await this.host.afterMark?.();
  }

  /** All but the mark. */
  async items(): Promise<Item[]> {
    const pages = await Array.fromAsync(
      paginateScan({ client: this.#client }, { ...this.#table, ConsistentRead: true }),
    );
    return pages
      .flatMap(({ Items = [] }) => Items.map((item) => ({ ...item, pk: String(item.pk), sk: String(item.sk) })))
      .filter((item) => addressOf(item) !== addressOf(markRef));
  }

  /** By name. The keys are asked for in any case, since a stage's list may lag. */
  async secrets(): Promise<Map<string, string>> {
    const { secrets } = this.host;
    const found = new Map<string, string>();
    for (const name of new Set([...GENERATED_KEYS, ...(await secrets.list()).map((one) => one.name)])) {
      const value = await secrets.get(name);
      if (value !== undefined) found.set(name, value);
    }
    return found;
  }

  /** Returns once nothing runs, and nothing can begin to. No run is cut short: a Helm upgrade that is would be repeated. */
  async stop(onWait: (keys: string[]) => void): Promise<void> {
    const { keys, clock } = this.ports;
    // A new table has no key yet, and the schedule would make this one.
    if ((await keys.get(PLAN_KEY)) === undefined) await keys.wake(PLAN_KEY, clock.now());
    for (;;) {
      // A run may make further keys before it ends.
      const free = (await this.items()).filter((item) => isKey(item) && item.leaseUntil !== FOR_EVER);
      if (free.length === 0) return;
      const now = this.host.isStage ? clock.now() : FOR_EVER;
      const condition = "attribute_exists(pk) AND (leaseToken = :token OR NOT leaseUntil > :now)";
      const taken = await pMap(free, (item) => this.#lease(item, FOR_EVER, condition, { ":now": now }), EACH);
      if (taken.every(Boolean)) continue;
      onWait(free.filter((_, index) => !taken[index]).map(({ pk }) => pk));
      await clock.sleep(POLL_MS);
    }
  }

  /** Lets the leases of `stop` run out, at which time every key is due. */
  async startAt(time: number): Promise<void> {
    await pMap((await this.items()).filter(isKey), (item) => this.#lease(item, time, "leaseToken = :token"), EACH);
  }

  /** A pin needs its snapshot if the revision has left its remote. Builds are simply made again. */
  async takeSnapshots(source: Side): Promise<void> {
    const list = async (side: Side) => new Set(await side.#bucket.olderThan("snapshots/", Number.POSITIVE_INFINITY));
    const copy = async (name: string): Promise<void> => {
      const content = await source.#bucket.get(name);
      if (content) await this.#bucket.put(name, content);
    };
    await pMap((await list(source)).difference(await list(this)), copy, { concurrency: 4 });
  }

  /**
   * Makes this table hold what the source's does. Both must be stopped. A webhook makes the key of any mirror or cluster that a
   * record names, so keys are written first and deleted last, or it could make one that is free to run.
   */
  async takeItems(source: Side): Promise<void> {
    const client = this.#client;
    const put = (Item: Item) => client.send(new PutCommand({ ...this.#table, Item }));
    const remove = ({ pk, sk }: Item) => client.send(new DeleteCommand({ ...this.#table, Key: { pk, sk } }));
    // A command that began before the source was marked may still write to it, so this goes on until nothing differs.
    for (let held = await this.items(); ; ) {
      const wanted = await source.items();
      const [same, kept] = [new Set(held.map((item) => digestOf(item))), new Set(wanted.map(addressOf))];
      const changed = wanted.filter((item) => !same.has(digestOf(item)));
      const extra = held.filter((item) => !kept.has(addressOf(item)));
      const records = (items: Item[]): Item[] => items.filter((item) => !isKey(item));
      await pMap(changed.filter(isKey), put, EACH);
      await pMap(records(changed), put, EACH);
      await pMap(records(extra), remove, EACH);
      await pMap(extra.filter(isKey), remove, EACH);
      if (records([...changed, ...extra]).length === 0) return;
      held = wanted;
    }
  }

  async #lease({ pk, sk }: Item, until: number, condition: string, values: ExpressionValues = {}): Promise<boolean> {
    const update = new UpdateCommand({
      ...this.#table,
      Key: { pk, sk },
      UpdateExpression: "SET leaseToken = :token, leaseUntil = :until, dueAt = :until",
      ConditionExpression: condition,
      ExpressionAttributeValues: { ":token": TOKEN, ":until": until, ...values },
    });
    return (await ifConditionHolds(this.#client.send(update))) !== undefined;
  }
}
