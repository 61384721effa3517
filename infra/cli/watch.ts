import type { Clock } from "../../shared/model/clock.ts";
import { stopSignal } from "./stop-signal.ts";

const POLL_MS = 2000;

/** Looks until the process is asked to stop. A slow look is repeated less often, which bounds the load on the table. */
export async function watch(clock: Clock, look: () => Promise<void>): Promise<void> {
  const stop = stopSignal();
  while (!stop.aborted) {
    const startedAt = clock.now();
    await look();
    await clock.sleep(Math.max(POLL_MS, 2 * (clock.now() - startedAt)), stop);
  }
}
