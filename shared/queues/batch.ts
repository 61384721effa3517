import { BatchProcessor, EventType, processPartialResponse } from "@aws-lambda-powertools/batch";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { messageOf } from "../model/errors.ts";
import type { Log } from "../model/log.ts";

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
      log.warn("message failed", { receiveCount, error: messageOf(error) });
      throw error;
    }
  };
  return processPartialResponse(event, handleRecord, new BatchProcessor(EventType.SQS), {
    throwOnFullBatchFailure: false,
  });
}
