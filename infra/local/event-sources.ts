import { DeleteMessageCommand, type Message, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { z } from "zod";
import { messageOf } from "../../shared/diagnostics/errors.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import type { Stack } from "../aws/stack.ts";
import type { FunctionPool } from "./function-pool.ts";
import { askFunction, type Routes } from "./gateway.ts";
import type { Stores } from "./stores.ts";

type Events = Stack["functions"][string]["events"];
type Queue = Extract<Events[number], { sqs: unknown }>["sqs"];

interface Host {
  readonly stores: Stores;
  readonly ports: Ports;
  readonly routes: Routes;
  readonly workers: number;
  /** The data folder was in use before. */
  readonly isRestart: boolean;
  readonly signal: AbortSignal;
}

/** As on AWS, a retry queue has a quarter as many workers again. */
const workersOf = ({ arn }: Queue, workers: number): number =>
  arn.endsWith("RetryQueue") ? Math.ceil(workers / 4) : workers;

export function workersFor(events: Events, workers: number): number {
  return events.reduce((sum, event) => sum + ("sqs" in event ? workersOf(event.sqs, workers) : 0), 0) || workers;
}

const answerSchema = z.object({ batchItemFailures: z.array(z.object({ itemIdentifier: z.string() })) });

async function deliver({ sqs }: Stores, queueUrl: string, pool: FunctionPool, messages: Message[]): Promise<void> {
  const Records = messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
    messageId: MessageId,
    receiptHandle: ReceiptHandle,
    body: Body,
    attributes: Attributes,
    eventSource: "aws:sqs",
  }));
  const { batchItemFailures } = answerSchema.parse(await pool.invoke({ Records }));
  for (const { messageId, receiptHandle } of Records) {
    if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId)) continue;
    await sqs.send(new DeleteMessageCommand({ QueueUrl: queueUrl, ReceiptHandle: receiptHandle }));
  }
}

/** Lambda's event source mapping: feeds a queue to a function, and deletes what succeeded. */
async function pollQueue({ stores, ports, workers, signal }: Host, pool: FunctionPool, queue: Queue): Promise<void> {
  const queueUrl = stores.refs.get(queue.arn) ?? "";
  const concurrency = Math.min(workersOf(queue, workers), queue.maximumConcurrency);
  const deliveries = new Set<Promise<void>>();
  const report = (error: unknown): void => {
    if (!signal.aborted) ports.log.warn("delivery failed", { queue: queueUrl, error: messageOf(error) });
  };
  const receive = new ReceiveMessageCommand({
    QueueUrl: queueUrl,
    MaxNumberOfMessages: queue.batchSize,
    WaitTimeSeconds: 20,
    MessageSystemAttributeNames: ["All"],
  });
  while (!signal.aborted) {
    try {
      const { Messages = [] } = await stores.sqs.send(receive, { abortSignal: signal });
      if (Messages.length === 0) continue;
      const delivery: Promise<void> = deliver(stores, queueUrl, pool, Messages)
        .catch(report)
        .finally(() => deliveries.delete(delivery));
      deliveries.add(delivery);
      if (deliveries.size >= concurrency) await Promise.race(deliveries);
    } catch (error) {
      report(error);
      await ports.clock.sleep(1000, signal);
    }
  }
}

/** EventBridge's part. A runtime may never be up for a whole period, so after a restart the period counts as over. */
async function runEvery({ ports, isRestart, signal }: Host, pool: FunctionPool, ticks: number): Promise<void> {
  const { clock, timing, log } = ports;
  for (let tick = isRestart ? 0 : 1; !signal.aborted; tick++) {
    const startedAt = clock.now();
    if (tick % ticks === 0) {
      await pool
        .invoke({})
        .catch((error: unknown) => signal.aborted || log.warn("schedule failed", { error: messageOf(error) }));
    }
    await clock.sleep(startedAt + timing.tickMs - clock.now(), signal);
  }
}

/** Invokes a function for each of the events that `serverless.yml` gives it, until the host's signal aborts. */
export function connectEvents(host: Host, pool: FunctionPool, events: Events): void {
  for (const event of events) {
    if ("httpApi" in event)
      host.routes.set(`${event.httpApi.method} ${event.httpApi.path}`, (...call) => askFunction(pool, ...call));
    else if ("schedule" in event) void runEvery(host, pool, event.schedule.ticks);
    else void pollQueue(host, pool, event.sqs);
  }
}
