import { readAssignments } from "../../shared/fleet/rollouts.ts";
import type { ClusterReport } from "../../shared/fleet/status.ts";
import { digestOf } from "../../shared/model/digest.ts";
import { fleetSuspensionSlot } from "../../shared/state/intervention-records.ts";
import { readReport } from "../cli/status.ts";
import type { Target } from "../cli/target.ts";
import { type FleetView, fleetViewOf } from "./fleet-view.ts";

interface Sighting {
  readonly report: ClusterReport;
  readonly turn: number;
  /** The digest of the assignment and of the fleet's suspension at the time. */
  readonly orders: string;
}

const CLUSTERS_PER_TURN = 150;
/** How many times as often a cluster that is not at rest is read. */
const RESTLESS_WEIGHT = 4;
/** After so long without a viewer, what is known is too old to show. */
const MAX_PAUSE_MS = 60_000;

/** Keeps a picture of the fleet, and renews a bounded part of it at each turn, so a turn is quick at any size. */
export class FleetFollower {
  readonly #target: Target;
  readonly #clustersPerTurn: number;
  readonly #sightings = new Map<string, Sighting>();
  #turn = 0;
  #endedAt = 0;

  constructor(target: Target, clustersPerTurn = CLUSTERS_PER_TURN) {
    this.#target = target;
    this.#clustersPerTurn = clustersPerTurn;
  }

  async next(): Promise<FleetView> {
    const { records, clock } = this.#target.ports;
    if (clock.now() - this.#endedAt > MAX_PAUSE_MS) this.#sightings.clear();
    const turn = ++this.#turn;
    const [all, suspension] = await Promise.all([readAssignments(records), records.read(fleetSuspensionSlot)]);
    const assigned = new Map([...all].flatMap(([name, one]) => ("roots" in one ? [[name, one] as const] : [])));
    const orders = new Map(assigned.entries().map(([name, one]) => [name, digestOf([one, suspension?.value])]));
    const due = this.#mostDue(orders);
    // A Cluster that has never been valid has no assignment, and costs nothing to read.
    const report = await readReport(this.#target, (name) => due.has(name) || !assigned.has(name));
    for (const name of this.#sightings.keys()) if (!assigned.has(name)) this.#sightings.delete(name);
    for (const one of report.clusters)
      this.#sightings.set(one.name, { report: one, turn, orders: orders.get(one.name) ?? "" });
    this.#endedAt = clock.now();
    const clusters = [...this.#sightings.values()].map((sighting) => sighting.report);
    return fleetViewOf({ ...report, clusters }, assigned, suspension?.value);
  }

  #mostDue(orders: ReadonlyMap<string, string>): Set<string> {
    const ranked = [...orders].map(([name, now]) => {
      const last = this.#sightings.get(name);
      if (last?.orders !== now) return { name, urgency: Number.MAX_SAFE_INTEGER };
      const rests = ["Ready", "Waiting", "Suspended"].includes(last.report.state);
      return { name, urgency: (this.#turn - last.turn) * (rests ? 1 : RESTLESS_WEIGHT) };
    });
    ranked.sort((a, b) => b.urgency - a.urgency);
    return new Set(ranked.slice(0, this.#clustersPerTurn).map(({ name }) => name));
  }
}
