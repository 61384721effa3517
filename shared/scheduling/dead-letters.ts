import { digestOf } from "../formats/digest.ts";
import { parseMessage } from "../store/queues/queues.ts";
import { type DeadLetter, deadLetters } from "../store/records/dead-letters.ts";
import { unlessNewer } from "../store/table/records.ts";
import { queueOf } from "../store/values/key.ts";
import { backoffMs } from "../system/timing.ts";
import type { Ports } from "./ports.ts";
import { type Tickets, wakeAll } from "./wake.ts";

/** Records a message from a dead-letter queue, and sets its key's slow retry unless a newer wake-up came first. */
export async function redrive({ keys, records, clock, timing, log }: Ports, body: string): Promise<void> {
  const at = clock.now();
  const record = (id: string, letter: DeadLetter): Promise<void> =>
    unlessNewer(records.overwrite(deadLetters.ref(id), letter));
  const message = parseMessage(body);
  if (message === undefined) {
    // The body is from an unknown sender and could hold anything, so it is not kept.
    const reason = `a malformed message of ${Buffer.byteLength(body)} bytes was dropped`;
    await record(`malformed/${digestOf(body).slice(0, 12)}`, { reason, deaths: 1, at });
    return log.warn("malformed message dropped", { bytes: Buffer.byteLength(body) });
  }
  const { key, id } = message;
  const item = await keys.get(key);
  const failure = item?.retryMessage === id ? item.failure : undefined;
  // A worker that crashes at its start, or cannot reach the table, leaves no failure on the key.
  if (!item || item.blocked || (failure === undefined && item.missed < 2)) {
    return log.info("dead letter superseded", { key });
  }
  const untaken = `no worker has taken it up; the ${queueOf(key)} function cannot start, is throttled or cannot reach the table`;
  const reason = failure ?? untaken;
  const deaths = item.deaths + 1;
  const retryAt = failure === undefined ? undefined : at + backoffMs(timing.slowRetryMs, deaths, timing.slowestRetryMs);
  await record(key, { key, reason, deaths, at, retryAt });
  log.warn("dead letter", { key, deaths, error: reason });
  const counting =
    retryAt === undefined ? keys.countWhileDue(key, "deaths", deaths, at) : keys.postpone(key, id, deaths, retryAt);
  if (await counting) return;
  if ((await keys.get(key))?.failure === undefined) await records.delete(deadLetters.ref(key));
}

export type ListedDeadLetter = DeadLetter & { readonly id: string };

export async function listDeadLetters({ records }: Ports): Promise<ListedDeadLetter[]> {
  return Array.from(await records.values(deadLetters), ([id, letter]) => ({ id, ...letter }));
}

/** Runs the key at once. Its letter stays until it succeeds. A malformed message has nothing to run, and is forgotten. */
export async function retryDeadLetter(ports: Ports, { id, key }: ListedDeadLetter): Promise<Tickets> {
  await ports.records.update(deadLetters.ref(id), (letter) => key && letter && { ...letter, retryAt: undefined });
  return key === undefined ? [] : wakeAll(ports, [key]);
}
