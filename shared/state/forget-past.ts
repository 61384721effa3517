import { eventsOf } from "./event-records.ts";
import { historiesOf } from "./history-records.ts";
import type { Records, Shelf } from "./records.ts";

/** Drops the history and the events of one unit or, without an id, of the whole cluster. */
export async function forgetPast(records: Records, cluster: string, id?: string): Promise<void> {
  const shelves: Shelf<unknown>[] = [historiesOf(cluster), eventsOf(cluster)];
  for (const shelf of shelves) {
    for (const address of id === undefined ? await records.partition(shelf.pk) : [shelf.slot(id)])
      await records.delete(address);
  }
}
