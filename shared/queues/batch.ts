import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { messageOf } from "../model/errors.ts";
import { queueOf, subjectOf } from "../model/key.ts";
import type { Log } from "../model/log.ts";
import { parseMessage } from "./queues.ts";

export interface Delivery {
  readonly body: string;
  readonly receipt: string;
  /** 1 on the first delivery. */
  readonly receiveCount: number;
}

/** Handles each message of a batch on its own, and reports only those that failed. */
export function eachDelivery(
  event: SQSEvent,
  log: Log,
  handle: (delivery: Delivery) => Promise<void>,
): Promise<SQSBatchResponse> {
  const handleRecord = async ({ body, receiptHandle, attributes }: SQSRecord): Promise<void> => {
    const receiveCount = Number(attributes.ApproximateReceiveCount) || 1;
    try {
      await handle({ body, receipt: receiptHandle, receiveCount });
    } catch (error) {
      const key = parseMessage(body)?.key;
      const cluster = key && queueOf(key) === "apply" ? subjectOf(key) : undefined;
      log.warn("message failed", { key, cluster, receiveCount, error: messageOf(error) });
      throw error;
    }
  };
  return processPartialResponse(event, handleRecord, new BatchProcessor(EventType.SQS), {
    throwOnFullBatchFailure: false,
  });
}
