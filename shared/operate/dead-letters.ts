import pMap from "p-map";
import { type ListedDeadLetter, retryDeadLetter } from "../scheduling/dead-letters.ts";
import type { Ports } from "../scheduling/ports.ts";
import type { Tickets } from "../scheduling/wake.ts";
import { deadLetters } from "../store/records/dead-letters.ts";
import { pollUntil } from "../system/clock.ts";
import { areHandled } from "./sync.ts";

export interface RetryResult {
  readonly key: string;
  readonly result: "recovered" | "failed" | "pending" | "forgotten";
  readonly message: string;
}

/** A refusal comes within this time. A host that is silent takes longer. */
const PATIENCE_MS = 5000;
const CONCURRENCY = { concurrency: 16 };

async function resultOf({ keys, records }: Ports, id: string, [ticket]: Tickets): Promise<RetryResult> {
  if (ticket === undefined) return { key: id, result: "forgotten", message: `Forgot ${id}.` };
  const { handled = ticket.wakes, failure } = (await keys.get(ticket.key)) ?? {};
  if (handled < ticket.wakes)
    return { key: id, result: "pending", message: `The retry of ${id} has not ended. It is listed until it succeeds.` };
  if (failure !== undefined) return { key: id, result: "failed", message: `${id} has failed again: ${failure}` };
  await records.delete(deadLetters.ref(id));
  return { key: id, result: "recovered", message: `${id} has run, and is no longer a dead letter.` };
}

/** Runs the letters' keys now, waits a moment, and answers what has come of each. */
export async function retryDeadLetters(ports: Ports, letters: readonly ListedDeadLetter[]): Promise<RetryResult[]> {
  const retry = async (letter: ListedDeadLetter) => ({ id: letter.id, tickets: await retryDeadLetter(ports, letter) });
  const retried = await pMap(letters, retry, CONCURRENCY);
  const all = retried.flatMap(({ tickets }) => tickets);
  await pollUntil(ports.clock, ports.clock.now() + PATIENCE_MS, () => areHandled(ports, all));
  return pMap(retried, ({ id, tickets }) => resultOf(ports, id, tickets), CONCURRENCY);
}
