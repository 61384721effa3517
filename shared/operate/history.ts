import type { Ports } from "../scheduling/ports.ts";
import { type Event, eventsOf, readMistakes } from "../store/records/events.ts";
import { type Deployment, historiesOf, resultsOf } from "../store/records/history.ts";

/**
 * A result of a deployment, a mistake in Git or its correction, or an approval. A revision that changes nothing for a
 * unit, and fails nothing, makes none.
 */
export interface HistoryEntry {
  readonly type: "deployment" | "spec" | "approval";
  /** A unit's or a source's id. Otherwise `Cluster/NAME`, or `fleet` for another object of the fleet path. */
  readonly unit: string;
  /** That of the deployment, or else of the unit's last one before it. Zero if there is none. */
  readonly number: number;
  readonly time: string;
  readonly revision: string;
  /** The revision of the fleet repository that the cluster was on. */
  readonly fleetRevision: string;
  readonly state: string;
  readonly message: string;
  /** Who approved. */
  readonly who?: string;
  readonly pinned: boolean;
  /** Whether the unit alone can be rolled back to it. */
  readonly restorable: boolean;
}

function entriesOf(unit: string, deployment: Deployment): HistoryEntry[] {
  const { number, pinned, version } = deployment;
  return resultsOf(deployment).map(({ at, revision, fleetRevision, state, message }) => ({
    ...{ type: "deployment" as const, unit, number, time: new Date(at).toISOString() },
    ...{ revision, fleetRevision, state, message, pinned },
    restorable: version !== undefined && revision === deployment.revision,
  }));
}

function entryOf(event: Event, unit: string, history: readonly Deployment[] = []): HistoryEntry {
  const { at, type, message, who, revision = "", fleetRevision = "" } = event;
  const number = history.findLast((one) => one.at <= at)?.number ?? 0;
  const common = { unit, number, time: new Date(at).toISOString(), revision, fleetRevision };
  const said =
    who === undefined
      ? { type: "spec" as const, state: type, message: type === "Corrected" ? `was: ${message}` : message }
      : { type: "approval" as const, state: "Approved", message: `by ${who}: ${message}`, who };
  return { ...common, ...said, pinned: false, restorable: false };
}

/** Of one unit or, without an id, of all and of the cluster itself. Newest first. */
export async function readHistory({ records }: Ports, cluster: string, unitId?: string): Promise<HistoryEntry[]> {
  const readOne = async (id: string) => new Map([[id, (await records.get(historiesOf(cluster).ref(id))) ?? []]]);
  const [histories, mistakes, ofFleet, commands = []] = await Promise.all([
    unitId === undefined ? records.values(historiesOf(cluster)) : readOne(unitId),
    readMistakes(records, cluster),
    unitId === undefined ? readMistakes(records, undefined) : [],
    records.get(eventsOf(cluster).ref("commands")),
  ]);
  const own = `Cluster/${cluster}`;
  const entries = [
    ...ofFleet.filter(({ unit = own }) => unit === own).map((event) => entryOf(event, event.unit ?? "fleet")),
    ...mistakes.map(({ unit = own, ...event }) => entryOf(event, unit, histories.get(unit))),
    ...commands
      .filter(({ type }) => type === "approve")
      .flatMap((event) => (event.units ?? [unitId ?? own]).map((unit) => entryOf(event, unit, histories.get(unit)))),
    ...[...histories].flatMap(([unit, history]) => history.flatMap((one) => entriesOf(unit, one))),
  ];
  return entries
    .filter(({ unit }) => unitId === undefined || unit === unitId)
    .reverse()
    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
}
