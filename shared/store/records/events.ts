import { z } from "zod";
import { shorten } from "../../diagnostics/errors.ts";
import { Collection, type RecordRef, type Records, unlessNewer } from "../table/records.ts";

export const UNIT_EVENTS = 20;
const ACT_EVENTS = 100;
const MISTAKE_EVENTS = 100;
const MESSAGE_LENGTH = 500;

const eventSchema = z.object({
  at: z.number(),
  /** The state that was entered, or the command that was given. */
  type: z.string(),
  message: z.string(),
  unit: z.string().optional(),
  revision: z.string().optional(),
  fleetRevision: z.string().optional(),
  /** Of an approval: the ids of the units that it concerns, unless they are many. */
  units: z.array(z.string()).optional(),
  /** Of a command, whose `message` is its reason. */
  who: z.string().optional(),
});
export type Event = z.output<typeof eventSchema>;

/** Without a cluster, those of the whole fleet. Each record is a short list, oldest first. */
export function eventsOf(cluster: string | undefined): Collection<Event[]> {
  return new Collection(cluster === undefined ? "events" : `events/${cluster}`, "of", z.array(eventSchema));
}

/** Commands have a list of their own, so that no flapping unit can push them out. */
function recordRefOf(cluster: string | undefined, { who, unit }: Event): RecordRef<Event[]> {
  return eventsOf(cluster).ref(who === undefined ? (unit ?? "cluster") : "commands");
}

export async function recordEvent(records: Records, cluster: string | undefined, event: Event): Promise<void> {
  const added = { ...event, message: shorten(event.message, MESSAGE_LENGTH) };
  const length = event.who === undefined ? UNIT_EVENTS : ACT_EVENTS;
  await unlessNewer(records.update(recordRefOf(cluster, event), (before = []) => [...before, added].slice(-length)));
}

/** The specs in Git that became invalid, and those that were corrected. Oldest first. */
export async function readMistakes(records: Records, cluster: string | undefined): Promise<Event[]> {
  return (await records.get(eventsOf(cluster).ref("mistakes"))) ?? [];
}

/** Call it before the change is stored. A run that dies in between says the same again, which adds nothing. */
export async function recordMistakes(
  records: Records,
  cluster: string | undefined,
  events: readonly Event[],
): Promise<void> {
  if (events.length === 0) return;
  const given = events.map((event) => ({ ...event, message: shorten(event.message, MESSAGE_LENGTH) }));
  const isRepeated = (event: Event, before: readonly Event[]): boolean =>
    before.findLast(({ unit, message }) => unit === event.unit && message === event.message)?.type === event.type;
  const add = (before: Event[] = []): Event[] =>
    [...before, ...given.filter((event) => !isRepeated(event, before))].slice(-MISTAKE_EVENTS);
  await unlessNewer(records.update(eventsOf(cluster).ref("mistakes"), add));
}
