import pMap from "p-map";
import { digestOf } from "../../shared/formats/digest.ts";
import { readRollouts } from "../../shared/operate/rollouts.ts";
import { clusterStateOf, type FleetFacts } from "../../shared/operate/status/cluster-state.ts";
import { currencyOf } from "../../shared/operate/status/currency.ts";
import { StatusReader } from "../../shared/operate/status/status.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { deadLetters } from "../../shared/store/records/dead-letters.ts";
import { fleetSuspensionRef, interventionReportsOf } from "../../shared/store/records/interventions.ts";
import { subscriptionsOf } from "../../shared/store/records/mirrors.ts";
import { readSummaries } from "../../shared/store/records/summaries.ts";
import { clusterKey, PLAN_KEY } from "../../shared/store/values/key.ts";
import { type ClusterCounts, countsOf, fleetViewOf, unreadCountsOf } from "./fleet-view.ts";

/** Of those without a summary, so that a round is quick at any size. */
const CLUSTERS_PER_ROUND = 40;
const MIRRORS_KEPT_MS = 10_000;
/** Bounds the effect of a lost wake-up, and of a time without a viewer. */
const KEPT_MS = 60_000;

/** Something that was read at a time, and holds while its stamp is the same. */
type Kept<T> = { readonly value: T; readonly at: number; readonly stamp: string | undefined };

/** Keeps a picture of the fleet from the clusters' summaries. It reads a cluster's own records only if it has none. */
export class FleetFollower {
  readonly #ports: Ports;
  readonly #clustersPerRound: number;
  #readDirectly = new Map<string, Kept<ClusterCounts>>();

  constructor(ports: Ports, clustersPerRound = CLUSTERS_PER_ROUND) {
    this.#ports = ports;
    this.#clustersPerRound = clustersPerRound;
  }

  readonly rollouts = this.#followingPlan(() => readRollouts(this.#ports));
  readonly #planned = this.#followingPlan(() => new StatusReader(this.#ports).planned());
  readonly #remotes = this.#keeping(MIRRORS_KEPT_MS, async () => {
    const reader = new StatusReader(this.#ports);
    const found = await reader.checkPlanAndMirrors();
    // A summary does not list its cluster's mirrors, so each failing mirror is asked for its subscribers.
    const failing = [...found.mirrors].filter(([, state]) => state?.error !== undefined);
    const readUsers = async ([id]: (typeof failing)[number]) => ({
      id,
      users: await reader.ports.records.values(subscriptionsOf(id)),
    });
    return { ...found, failing: await pMap(failing, readUsers, { concurrency: 16 }), problems: reader.problems };
  });

  async next() {
    const reader = new StatusReader(this.#ports);
    const [remotes, planned, summaries, letters, fleetSuspension] = await Promise.all([
      this.#remotes("always"),
      this.#planned(),
      readSummaries(reader.ports.records),
      reader.ports.records.values(deadLetters),
      reader.read(fleetSuspensionRef),
    ]);
    const counts = new Map<string, ClusterCounts>();
    const unsummarised = new Map<string, FleetFacts>();
    const upstream = { ...remotes, plan: planned.plan };
    for (const [name, cluster] of planned.clusters) {
      const [summary, facts] = [summaries.get(name), { ...cluster.facts, fleetSuspension }];
      if (summary === undefined) {
        unsummarised.set(name, facts);
        continue;
      }
      const failing = remotes.failing.flatMap(({ id, users }) => (users.has(clusterKey(name)) ? [id] : []));
      counts.set(name, {
        ...{ ...summary, name },
        ...clusterStateOf(name, summary, facts, letters.get(clusterKey(name))?.reason),
        ...currencyOf(summary.applied, upstream, failing, facts.waveStatus?.errors),
        interventions: interventionReportsOf(fleetSuspension, undefined).concat(summary.intervention ?? []),
      });
    }
    await this.#readWithoutSummary(unsummarised, reader);
    for (const name of unsummarised.keys())
      counts.set(name, this.#readDirectly.get(name)?.value ?? unreadCountsOf(name));
    for (const { cluster: name, message } of planned.plan?.problems ?? []) {
      if (name === undefined) continue;
      const known = counts.get(name) ?? countsOf(await reader.asInvalid(name, message, undefined, fleetSuspension));
      counts.set(name, { ...known, state: "Invalid", message, heldFor: undefined });
    }
    return fleetViewOf(
      planned,
      counts,
      [...planned.problems, ...reader.problems, ...remotes.problems],
      fleetSuspension,
    );
  }

  #isFresh<T>(kept: Kept<T> | undefined, stamp: string | undefined, keptMs: number): kept is Kept<T> {
    return stamp !== undefined && kept?.stamp === stamp && this.#ports.clock.now() < kept.at + keptMs;
  }

  /** Reads again only when the last result is old, or has another stamp, or when there is no stamp. */
  #keeping<T>(keptMs: number, read: () => Promise<T>): (stamp: string | undefined) => Promise<T> {
    let kept: Kept<T> | undefined;
    return async (stamp) => {
      if (!this.#isFresh(kept, stamp, keptMs)) kept = { value: await read(), stamp, at: this.#ports.clock.now() };
      return kept.value;
    };
  }

  /** Assignments and Rollouts change only under the plan's lease, and a cluster whose progress changes wakes the plan. */
  #followingPlan<T>(read: () => Promise<T>): () => Promise<T> {
    const readUnlessKept = this.#keeping(KEPT_MS, read);
    return async () => {
      const key = await this.#ports.keys.get(PLAN_KEY);
      return readUnlessKept(key?.leaseToken === undefined ? digestOf(key) : undefined);
    };
  }

  /** Reads those that were read longest ago. What was seen under other facts no longer counts. */
  async #readWithoutSummary(clusters: ReadonlyMap<string, FleetFacts>, reader: StatusReader): Promise<void> {
    const known = new Map(
      this.#readDirectly.entries().filter(([name, kept]) => this.#isFresh(kept, digestOf(clusters.get(name)), KEPT_MS)),
    );
    const readAt = (name: string): number => known.get(name)?.at ?? 0;
    const due = [...clusters].sort(([a], [b]) => readAt(a) - readAt(b)).slice(0, this.#clustersPerRound);
    const read = async ([name, facts]: [string, FleetFacts]): Promise<void> => {
      const value = countsOf(await reader.cluster(name, facts));
      known.set(name, { value, stamp: digestOf(facts), at: this.#ports.clock.now() });
    };
    await pMap(due, read, { concurrency: 16 });
    this.#readDirectly = known;
  }
}
