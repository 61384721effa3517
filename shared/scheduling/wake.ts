import pMap from "p-map";
import type { Key } from "../model/key.ts";
import type { Ports } from "./ports.ts";

/** Makes a key due and says so. Answers the wake count, which any run that begins later will have seen. */
export async function wake({ keys, queues, clock }: Ports, key: Key): Promise<number> {
  const count = await keys.wake(key, clock.now());
  await queues.send([{ key }]);
  return count;
}

export async function wakeAll({ keys, queues, clock }: Ports, woken: readonly Key[]): Promise<void> {
  await pMap(woken, (key) => keys.wake(key, clock.now()), { concurrency: 16 });
  await queues.send(woken.map((key) => ({ key })));
}
