import pMap from "p-map";
import type { Key } from "../model/key.ts";
import type { Hint } from "../queues/queues.ts";
import { isFailing } from "../state/keys.ts";
import type { Ports } from "./ports.ts";

/** Makes a key due and says so. Answers the wake count, which any run that begins later will have seen. */
export async function wake({ keys, queues, clock }: Ports, key: Key): Promise<number> {
  const item = await keys.wake(key, clock.now());
  await queues.send([{ key, retry: isFailing(item) }]);
  return item.wakes;
}

export async function wakeAll({ keys, queues, clock }: Ports, woken: readonly Key[]): Promise<void> {
  const hintFor = async (key: Key): Promise<Hint> => ({
    key,
    retry: isFailing(await keys.wake(key, clock.now())),
  });
  await queues.send(await pMap(woken, hintFor, { concurrency: 16 }));
}
