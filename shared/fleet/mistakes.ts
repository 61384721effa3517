import { recordMistakes } from "../store/records/events.ts";
import type { PlanRecord } from "../store/records/fleet.ts";
import type { Records } from "../store/table/records.ts";

type Problems = PlanRecord["problems"];

/** One commit must not push all earlier ones out of the list. */
const MOST_PER_COMMIT = 10;

/** Adds to the fleet's history what a revision has broken in the fleet path, and what it has mended. */
export function recordFleetMistakes(
  records: Records,
  { before, after }: { before: Problems; after: Problems },
  { at, revision }: { at: number; revision: string },
): Promise<void> {
  const eventsFor = (type: "Invalid" | "Corrected", these: Problems, others: Problems) =>
    these
      .filter(({ inGit, message }) => inGit && !others.some((other) => other.message === message))
      .slice(0, MOST_PER_COMMIT)
      .map(({ message, cluster }) => ({
        ...{ at, type, message, revision, fleetRevision: revision },
        unit: cluster === undefined ? undefined : `Cluster/${cluster}`,
      }));
  const events = [...eventsFor("Corrected", before, after), ...eventsFor("Invalid", after, before)];
  return recordMistakes(records, undefined, events);
}
