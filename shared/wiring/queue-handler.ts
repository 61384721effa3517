import type { Context, SQSBatchResponse, SQSEvent } from "aws-lambda";
import type { QueueName } from "../model/key.ts";
import { eachDelivery } from "../queues/batch.ts";
import type { Ports } from "../scheduling/ports.ts";
import { type Pass, runKey } from "../scheduling/run-key.ts";

export type QueueHandler = (event: SQSEvent, context: Context) => Promise<SQSBatchResponse>;

/** The Lambda handler that runs `pass` for each key that the queue's messages name. */
export function queueHandler(ports: Ports, queue: QueueName, pass: Pass): QueueHandler {
  return (event, context) => {
    const deadline = ports.clock.now() + context.getRemainingTimeInMillis();
    return eachDelivery(event, ports.log, (delivery) => runKey(ports, { queue, delivery, deadline }, pass));
  };
}
