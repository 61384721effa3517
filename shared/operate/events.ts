import pMap from "p-map";
import type { Ports } from "../scheduling/ports.ts";
import { type Event, eventsOf } from "../store/records/events.ts";
import { clustersIn, type Scope } from "./scope.ts";

/** `time` is in ISO 8601. A command to the whole fleet has no `cluster`. */
export type EventReport = Omit<Event, "at"> & { readonly time: string; readonly cluster?: string | undefined };

function concerns({ unit, units, who }: Event, scope: Scope): boolean {
  if (scope.unit !== undefined)
    return unit === scope.unit || (units?.includes(scope.unit) ?? (!unit && who !== undefined));
  return scope.cluster === undefined || !unit?.startsWith("Cluster/") || unit === `Cluster/${scope.cluster}`;
}

/** What happened in the scope, and the commands given to what it is part of. Oldest first. */
export async function readEvents(ports: Ports, scope: Scope): Promise<EventReport[]> {
  const read = async (cluster: string | undefined): Promise<EventReport[]> =>
    [...(await ports.records.values(eventsOf(cluster))).values()]
      .flat()
      .filter((event) => concerns(event, scope))
      .map(({ at, ...event }) => ({ time: new Date(at).toISOString(), cluster, ...event }));
  const events = (await pMap([undefined, ...(await clustersIn(ports, scope))], read, { concurrency: 16 })).flat();
  return events.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}
