import { randomUUID } from "node:crypto";
import { ChangeMessageVisibilityCommand, SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import pMap from "p-map";
import { z } from "zod";
import { AWS_CLIENT_OPTIONS } from "../model/aws-client.ts";
import { type Key, keySchema, type QueueName, queueOf } from "../model/key.ts";

const messageSchema = z.object({ key: keySchema, id: z.string().min(1).max(64) });

/** A hint that a key may be due. `id` stays the same across redeliveries and in the dead-letter queue. */
export type Message = z.output<typeof messageSchema>;

/** Undefined if the body is malformed. */
export function parseMessage(body: string): Message | undefined {
  try {
    return messageSchema.safeParse(JSON.parse(body)).data;
  } catch {
    return undefined;
  }
}

export interface Hint {
  readonly key: Key;
  readonly delayMs?: number;
}

export interface Queues {
  /** Sends one message for each hint, to the queue of its key. */
  send(hints: readonly Hint[]): Promise<void>;
  /** Sets when a received message comes again. */
  redeliverAfter(queue: QueueName, receipt: string, delayMs: number): Promise<void>;
}

const BATCH_SIZE = 10;
const MAX_DELAY_SECONDS = 900;
const SEND_ATTEMPTS = 3;

function secondsOf(delayMs: number): number {
  return Math.min(MAX_DELAY_SECONDS, Math.max(0, Math.ceil(delayMs / 1000)));
}

export function sqsQueues(urls: Readonly<Record<QueueName, string>>): Queues {
  const client = new SQSClient({ ...AWS_CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });

  async function sendBatch(queue: QueueName, hints: readonly Hint[]): Promise<void> {
    let entries = hints.map(({ key, delayMs = 0 }, index) => ({
      Id: String(index),
      MessageBody: JSON.stringify({ key, id: randomUUID() } satisfies Message),
      DelaySeconds: secondsOf(delayMs),
    }));
    for (let attempt = 1; entries.length > 0; attempt++) {
      // A successful answer can still carry failed entries.
      const { Failed = [] } = await client.send(
        new SendMessageBatchCommand({ QueueUrl: urls[queue], Entries: entries }),
      );
      entries = entries.filter((entry) => Failed.some(({ Id }) => Id === entry.Id));
      if (entries.length > 0 && attempt === SEND_ATTEMPTS) {
        throw new Error(`the ${queue} queue refused ${entries.length} messages: ${Failed[0]?.Code}`);
      }
    }
  }

  return {
    async send(hints) {
      const batches: [QueueName, Hint[]][] = [];
      for (const [queue, group] of Map.groupBy(hints, ({ key }) => queueOf(key))) {
        for (let at = 0; at < group.length; at += BATCH_SIZE) batches.push([queue, group.slice(at, at + BATCH_SIZE)]);
      }
      await pMap(batches, ([queue, batch]) => sendBatch(queue, batch), { concurrency: 8 });
    },
    async redeliverAfter(queue, ReceiptHandle, delayMs) {
      const VisibilityTimeout = secondsOf(delayMs);
      await client.send(
        new ChangeMessageVisibilityCommand({ QueueUrl: urls[queue], ReceiptHandle, VisibilityTimeout }),
      );
    },
  };
}
