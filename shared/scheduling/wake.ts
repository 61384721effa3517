import pMap from "p-map";
import type { Key } from "../model/key.ts";
import type { Hint } from "../queues/queues.ts";
import type { Ports } from "./ports.ts";

/** Makes a key due and says so. Answers the wake count, which any run that begins later will have seen. */
export async function wake({ keys, queues, clock }: Ports, key: Key): Promise<number> {
  const { wakes, failure } = await keys.wake(key, clock.now());
  await queues.send([{ key, retry: failure !== undefined }]);
  return wakes;
}

export async function wakeAll({ keys, queues, clock }: Ports, woken: readonly Key[]): Promise<void> {
  const hintFor = async (key: Key): Promise<Hint> => ({
    key,
    retry: (await keys.wake(key, clock.now())).failure !== undefined,
  });
  await queues.send(await pMap(woken, hintFor, { concurrency: 16 }));
}
