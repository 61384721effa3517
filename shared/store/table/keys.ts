import { DeleteCommand, type DynamoDBDocumentClient, GetCommand, UpdateCommand } from "@aws-sdk/lib-dynamodb";
import { z } from "zod";
import { sha256 } from "../../formats/digest.ts";
import { unlessAwsError } from "../../system/aws-client.ts";
import { type Key, keySchema } from "../values/key.ts";
import { isNewer, newerMessageOf } from "./records.ts";
import { type Address, type ExpressionValues, ifConditionHolds, queryAll, unlessFormatIsNewer } from "./table.ts";

// A field that is damaged reads as its harmless default, and the next write mends it.
const keyItemSchema = z.object({
  /** When the key next needs a run: 0 once it has been woken, and the lease's expiry while one is held. */
  dueAt: z.number().optional().catch(undefined),
  /** Rises with each wake-up. It starts at the time, so it also rises across a loss of the item. */
  wakes: z.number().catch(0),
  /** The value of `wakes` that the last finished run had seen. */
  handled: z.number().catch(0),
  leaseToken: z.string().optional().catch(undefined),
  leaseUntil: z.number().optional().catch(undefined),
  /** Why the last run failed, and the message whose redelivery counts as due. */
  failure: z.string().optional().catch(undefined),
  retryMessage: z.string().optional().catch(undefined),
  /** The last run ended well, but one of its calls hung until it timed out. */
  hung: z.boolean().optional().catch(undefined),
  /** Dead letters since the last good run. */
  deaths: z.number().catch(0),
  /** Runs that never released their lease, since the last good run, wake-up or dead letter. */
  crashes: z.number().catch(0),
  /** The ticks of the schedule that have found the key due, since a worker last took it. */
  missed: z.number().catch(0),
});
type KeyItem = z.output<typeof keyItemSchema>;

type Woken = Pick<KeyItem, "wakes" | "failure" | "hung">;

/** Whether the key's next run is likely to fail or to hang. */
export function isFailing(item: Woken | undefined): boolean {
  return item?.failure !== undefined || item?.hung === true;
}

export interface Claim {
  readonly key: Key;
  readonly token: string;
}

/** What a run leaves on its key when it gives up the lease. */
interface RunEnd {
  readonly dueAt: number;
  /** The lease is kept if the key was woken beyond this count. */
  readonly handled: number;
  readonly hung?: boolean;
  readonly failure?: { readonly reason: string; readonly messageId: string };
}

/** The small item of each key. Its fields alone decide when work runs. */
export interface Keys {
  /** `blocked` says why the key never runs, if it is of a newer format. */
  get(key: Key): Promise<(KeyItem & { blocked?: string }) | undefined>;
  /** Makes the key due, creating it if need be. Answers the new wake count, and how the last run went. */
  wake(key: Key, now: number): Promise<Woken>;
  /**
   * Takes the lease if it is free and the key is due, or if `messageId` is the retry that the key waits for.
   * Taking over an expired lease counts a crash.
   */
  acquire(claim: Claim, messageId: string, now: number, until: number): Promise<KeyItem | undefined>;
  /** Undefined if the lease is no longer this claim's. A renewal that a later one has overtaken changes nothing. */
  renew(claim: Claim, until: number): Promise<KeyItem | undefined>;
  release(claim: Claim, end: RunEnd): Promise<boolean>;
  /** Gives up the lease and leaves the key due, with the failure if one is given. Undefined if the lease is gone. */
  handOver(claim: Claim, failure?: string): Promise<KeyItem | undefined>;
  /** Deletes the key, unless it was woken beyond `handled`. */
  retire(claim: Claim, handled: number): Promise<boolean>;
  /** Counts a dead letter and sets the slow retry, unless the key has moved on from that message. */
  postpone(key: Key, messageId: string, deaths: number, dueAt: number): Promise<boolean>;
  /** Sets a count, if the key is due at `now`. */
  countWhileDue(key: Key, field: "missed" | "deaths", count: number, now: number): Promise<boolean>;
  /** From the index, which may lag. */
  due(before: number): Promise<{ key: Key; dueAt: number }[]>;
}

/** Every version so far has the same key items, so all of them respect each other's leases and wake-ups. */
const KEY_FORMAT = 1;
const SHARDS = ["0", "1", "2", "3"];
const FREE = "REMOVE leaseToken, leaseUntil";
/** IAM cannot tell a key's item from the records beside it, so some roles may read only by naming these attributes. */
const KEY_FIELDS = {
  ProjectionExpression: ["pk", "#format", ...keyItemSchema.keyof().options].join(", "),
  ExpressionAttributeNames: { "#format": "format" },
};

/** A key of a newer format is never changed, and so never runs. `onNewer` hears of each that is read or woken. */
export function dynamoKeys(
  client: DynamoDBDocumentClient,
  TableName: string,
  onNewer: (address: Address) => Promise<void>,
): Keys {
  const addressOf = (key: Key): Address => ({ pk: key, sk: "key" });
  const itemOf = (key: Key) => ({ TableName, Key: addressOf(key) });

  async function update(
    key: Key,
    UpdateExpression: string,
    cases: readonly string[],
    values: ExpressionValues,
    ReturnValues: "ALL_NEW" | "ALL_OLD" = "ALL_NEW",
  ): Promise<KeyItem | undefined> {
    const change = { UpdateExpression, ...unlessFormatIsNewer(cases, values), ReturnValues };
    const result = await ifConditionHolds(client.send(new UpdateCommand({ ...itemOf(key), ...change })));
    return result && keyItemSchema.parse(result.Attributes ?? {});
  }

  async function get(key: Key): ReturnType<Keys["get"]> {
    const { Item } = await client.send(new GetCommand({ ...itemOf(key), ...KEY_FIELDS, ConsistentRead: true }));
    if (Item === undefined || !isNewer(Item)) return Item && keyItemSchema.parse(Item);
    await onNewer(addressOf(key));
    return { ...keyItemSchema.parse(Item), blocked: newerMessageOf(addressOf(key)) };
  }

  /**
   * A write by one who holds no lease. It answers only what it has set. It cannot test `format`, since IAM lets a role
   * set any attribute that it may test, so the caller must first have read that the key is not blocked.
   */
  async function nudge(
    key: Key,
    UpdateExpression: string,
    ConditionExpression: string | undefined,
    ExpressionAttributeValues: ExpressionValues,
  ): Promise<KeyItem | undefined> {
    const change = { UpdateExpression, ConditionExpression, ExpressionAttributeValues };
    const command = new UpdateCommand({ ...itemOf(key), ...change, ReturnValues: "UPDATED_NEW" });
    const result = await ifConditionHolds(client.send(command));
    return result && keyItemSchema.parse(result.Attributes ?? {});
  }

  async function wake(key: Key, now: number): Promise<Woken> {
    const before = await get(key);
    if (before?.blocked) return { wakes: now };
    const shard = String(Number.parseInt(sha256(key).slice(0, 4), 16) % SHARDS.length);
    const values = { ":now": now, ":one": 1, ":zero": 0, ":shard": shard };
    const raise = (count: string): Promise<KeyItem | undefined> =>
      nudge(
        key,
        `SET wakes = ${count} + :one, dueAt = :zero, dueShard = :shard REMOVE retryMessage, crashes`,
        undefined,
        values,
      );
    // The second attempt replaces a counter that is damaged.
    const after =
      (await unlessAwsError(["ValidationException"], raise("if_not_exists(wakes, :now)"))) ?? (await raise(":now"));
    return { ...before, wakes: after?.wakes ?? now };
  }

  // The second case lets a run end although its counter is damaged.
  const unwoken = [
    "leaseToken = :token AND wakes = :handled",
    "leaseToken = :token AND NOT attribute_type(wakes, :number)",
  ];

  return {
    get,
    wake,
    async acquire({ key, token }, messageId, now, until) {
      const before = await update(
        key,
        "SET leaseToken = :token, leaseUntil = :until, dueAt = :until, #format = :own REMOVE retryMessage, missed",
        [
          "leaseToken = :token AND leaseUntil = :until",
          "NOT leaseUntil > :now AND dueAt <= :now",
          "NOT leaseUntil > :now AND retryMessage = :message",
        ],
        { ":token": token, ":until": until, ":now": now, ":message": messageId, ":own": KEY_FORMAT },
        "ALL_OLD",
      );
      if (before?.leaseToken === undefined || before.leaseToken === token) return before;
      return update(key, "SET crashes = :count", ["leaseToken = :token"], {
        ":count": before.crashes + 1,
        ":token": token,
      });
    },
    async renew({ key, token }, until) {
      const extending = ["leaseToken = :token AND NOT leaseUntil > :until"];
      const values = { ":token": token, ":until": until };
      return (
        (await update(key, "SET leaseUntil = :until, dueAt = :until", extending, values)) ??
        update(key, "SET leaseToken = :token", ["leaseToken = :token"], { ":token": token })
      );
    },
    async release({ key, token }, { dueAt, handled, failure, hung = false }) {
      const outcome = failure
        ? `, failure = :reason, retryMessage = :message ${FREE}`
        : ` ${FREE}, failure, retryMessage, deaths, crashes`;
      const item = await update(key, `SET dueAt = :due, handled = :handled, hung = :hung${outcome}`, unwoken, {
        ":token": token,
        ":due": dueAt,
        ":handled": handled,
        ":hung": hung,
        ":number": "N",
        ...(failure && { ":reason": failure.reason, ":message": failure.messageId }),
      });
      return item !== undefined;
    },
    handOver: ({ key, token }, failure) =>
      update(key, `SET dueAt = :zero${failure ? ", failure = :reason" : ""} ${FREE}`, ["leaseToken = :token"], {
        ":token": token,
        ":zero": 0,
        ...(failure && { ":reason": failure }),
      }),
    async retire({ key, token }, handled) {
      const condition = unlessFormatIsNewer(unwoken, { ":token": token, ":handled": handled, ":number": "N" });
      return (await ifConditionHolds(client.send(new DeleteCommand({ ...itemOf(key), ...condition })))) !== undefined;
    },
    async postpone(key, messageId, deaths, dueAt) {
      const values = { ":due": dueAt, ":deaths": deaths, ":message": messageId };
      const change = "SET dueAt = :due, deaths = :deaths REMOVE crashes";
      return (await nudge(key, change, "retryMessage = :message", values)) !== undefined;
    },
    countWhileDue: async (key, field, count, now) =>
      (await nudge(key, `SET ${field} = :count`, "dueAt <= :now", { ":count": count, ":now": now })) !== undefined,
    async due(before) {
      const dueIn = (shard: string) =>
        queryAll(client, {
          TableName,
          IndexName: "due",
          KeyConditionExpression: "dueShard = :shard AND dueAt <= :before",
          ExpressionAttributeValues: { ":shard": shard, ":before": before },
        });
      return (await Promise.all(SHARDS.map(dueIn))).flat().flatMap((item) => {
        const key = keySchema.safeParse(item.pk).data;
        return key === undefined ? [] : [{ key, dueAt: Number(item.dueAt) }];
      });
    },
  };
}
