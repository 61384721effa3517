import pMap from "p-map";
import { type ClusterState, describeUnit, unitIdOf } from "../../api/unit-id.ts";
import { digestOf } from "../../formats/digest.ts";
import { readWaveStatuses } from "../../rollout/controls/rollouts.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { clusterStatusRef } from "../../store/records/cluster.ts";
import { deadLetters } from "../../store/records/dead-letters.ts";
import { assignments, type PlanRecord, planRef, readAssignment } from "../../store/records/fleet.ts";
import { heldListRef } from "../../store/records/held-deletions.ts";
import {
  type Act,
  fleetSuspensionRef,
  interventionReportsOf,
  interventionsRef,
} from "../../store/records/interventions.ts";
import { inventoriesOf } from "../../store/records/inventories.ts";
import { type MirrorState, mirrorStateRef, readMirrors } from "../../store/records/mirrors.ts";
import { readStoredUnits } from "../../store/records/revisions.ts";
import { isOverwriting, readSummaries } from "../../store/records/summaries.ts";
import { appliedByRoots, worstOf } from "../../store/records/unit-report.ts";
import { quarantine, type RecordRef, unlessNewer } from "../../store/table/records.ts";
import type { Item } from "../../store/table/table.ts";
import { clusterKey, PLAN_KEY } from "../../store/values/key.ts";
import { endsSoon } from "../../store/values/waiting.ts";
import { clusterStateOf, type FleetFacts } from "./cluster-state.ts";
import { currencyOf, describeUnresolved, outagesOf, type Upstream } from "./currency.ts";
import { type ClusterReport, type FleetReport, heldReportOf, resultsOf, unitReportsOf, withLags } from "./reports.ts";

/** How long a damaged record is reported after it was set aside. */
const QUARANTINE_REPORT_MS = 86_400_000;

export type Planned = Awaited<ReturnType<StatusReader["planned"]>>;

/** Reads parts of the fleet's state, and gathers the problems that it meets. */
export class StatusReader {
  readonly problems = new Set<string>();
  /** Each record that cannot be read through these is among the problems. */
  readonly ports: Ports;
  #plan: Promise<PlanRecord | undefined> | undefined;
  #planKey: ReturnType<Ports["keys"]["get"]> | undefined;
  readonly #mirrors = new Map<string, Promise<MirrorState | undefined>>();

  constructor(ports: Ports) {
    this.ports = { ...ports, records: ports.records.reportingTo((problem) => this.problems.add(problem)) };
  }

  read<T>(ref: RecordRef<T>, partition?: readonly Item[]): Promise<T | undefined> {
    return unlessNewer(this.ports.records.get(ref, partition));
  }

  plan(): Promise<PlanRecord | undefined> {
    this.#plan ??= this.read(planRef);
    return this.#plan;
  }

  /** With the fleet repository's mirrors, and these. Each is read once, however many clusters use it. */
  async #upstream(mirrorIds: readonly string[]): Promise<Upstream> {
    this.#planKey ??= this.ports.keys.get(PLAN_KEY);
    const [plan, key] = await Promise.all([this.plan(), this.#planKey]);
    const readMirror = async (id: string): Promise<[string, MirrorState | undefined]> => {
      if (!this.#mirrors.has(id)) this.#mirrors.set(id, this.read(mirrorStateRef(id)));
      return [id, await this.#mirrors.get(id)];
    };
    const mirrors = new Map(await pMap([...(plan?.mirrors ?? []), ...mirrorIds], readMirror, { concurrency: 16 }));
    return { plan, planFailure: key?.failure, mirrors };
  }

  /** What the plan has decided. It changes only while the plan's key does. */
  async planned() {
    const [plan, records] = await Promise.all([this.plan(), this.ports.records.values(assignments)]);
    for (const { message } of plan?.problems ?? []) this.problems.add(message);
    if (plan?.waiting && !endsSoon(plan.waiting)) this.problems.add(plan.waiting.message);
    const waveStatuses = await readWaveStatuses(this.ports, records);
    const unresolved = [...waveStatuses.values()].flatMap(({ errors }) => errors);
    for (const error of unresolved) this.problems.add(describeUnresolved(error));
    const clusters = [...records].flatMap(([name, given]) =>
      "removed" in given
        ? []
        : [[name, { given, facts: { assignment: digestOf(given), waveStatus: waveStatuses.get(name) } }] as const],
    );
    // `resolved`: the newest revision of every source in a Rollout is known.
    return { plan, clusters: new Map(clusters), resolved: unresolved.length === 0, problems: this.problems };
  }

  async cluster(name: string, facts: FleetFacts): Promise<ClusterReport> {
    const { records, keys } = this.ports;
    // Read first: if it says that the pass is over, the units' records are that pass's or newer.
    const status = await this.read(clusterStatusRef(name));
    const [{ declarations, statuses, items }, key] = await Promise.all([
      readStoredUnits(records, name),
      keys.get(clusterKey(name)),
      records.values(inventoriesOf(name)),
    ]);
    const mirrors = status?.mirrors ?? [];
    const upstream = await this.#upstream(mirrors);
    const units = withLags(unitReportsOf(declarations, statuses), statuses, upstream);
    const held = units.some(({ state }) => state === "Held") ? await this.read(heldListRef(name)) : undefined;
    const own = await this.read(interventionsRef(name), items);
    const interventions = interventionReportsOf(facts.fleetSuspension, own);
    const intervention = interventions.find(({ fleet }) => !fleet);
    const worst = worstOf(resultsOf(units));
    const overwriting = isOverwriting(worst, status);
    return {
      name,
      ...clusterStateOf(name, { ...status, worst, overwriting, intervention }, facts, key?.failure),
      ...currencyOf(appliedByRoots(declarations, statuses), upstream, mirrors, facts.waveStatus?.errors),
      ...(status?.restraint && { restraint: status.restraint }),
      units,
      ...(held && !held.approved && { held: heldReportOf(held) }),
      ...(status?.overwrites && { overwrites: status.overwrites }),
      ...(interventions.length > 0 && { interventions }),
    };
  }

  /** A Cluster with a mistake in Git. One that has never been valid has no `report`, and may be suspended all the same. */
  async asInvalid(
    name: string,
    message: string,
    report: ClusterReport | undefined,
    fleetSuspension: Act | undefined,
  ): Promise<ClusterReport> {
    const { revision, behind, current, outages } = report ?? currencyOf(undefined, await this.#upstream([]), []);
    const units = report?.units ?? [];
    const interventions = report
      ? (report.interventions ?? [])
      : interventionReportsOf(fleetSuspension, await this.read(interventionsRef(name)));
    return {
      ...{ name, state: "Invalid" as const, message, revision, ...(behind && { behind }), current },
      ...{ ...(outages && { outages }), units, ...(interventions.length > 0 && { interventions }) },
    };
  }

  /** Adds the problems of planning and fetching, and answers what it found of every mirror. */
  async checkPlanAndMirrors(): Promise<Omit<Upstream, "plan">> {
    const { records, keys, clock } = this.ports;
    const { failure: planFailure, blocked } = (await keys.get(PLAN_KEY)) ?? {};
    if (blocked) this.problems.add(blocked);
    const mirrors = new Map((await readMirrors(records)).map(({ id, state }) => [id, state]));
    for (const outage of outagesOf({ plan: undefined, planFailure, mirrors }, [...mirrors.keys()]))
      this.problems.add(outage);
    for (const { message, at } of (await records.values(quarantine)).values()) {
      if (clock.now() - at < QUARANTINE_REPORT_MS) this.problems.add(message);
    }
    return { planFailure, mirrors };
  }
}

/** One cluster's part of `readStatus`, at a cost that hardly grows with the fleet. Undefined if there is no such cluster. */
export async function readClusterStatus(ports: Ports, name: string): Promise<ClusterReport | undefined> {
  const reader = new StatusReader(ports);
  const [plan, assignment] = await Promise.all([reader.plan(), unlessNewer(readAssignment(ports.records, name))]);
  const waveStatuses = await readWaveStatuses(ports, new Map(assignment && [[name, assignment]]));
  const facts = { waveStatus: waveStatuses.get(name), fleetSuspension: await reader.read(fleetSuspensionRef) };
  const report = assignment && (await reader.cluster(name, { ...facts, assignment: digestOf(assignment) }));
  const problem = plan?.problems.findLast(({ cluster }) => cluster === name);
  return problem ? reader.asInvalid(name, problem.message, report, facts.fleetSuspension) : report;
}

export type ClusterFilter = (name: string, labels: Readonly<Record<string, string>>) => boolean;

/** Whether the cluster may be in one of the states. A summary is exact while every unit is well, and may lag otherwise. */
async function stateFilterOf({ records }: Ports, states: readonly ClusterState[]) {
  const [summaries, letters] = await Promise.all([readSummaries(records), records.values(deadLetters)]);
  return (name: string, facts: FleetFacts): boolean => {
    const summary = summaries.get(name);
    const isExact = summary?.assignment === facts.assignment && !summary.worst && !summary.fault && !summary.restraint;
    if (!isExact || letters.has(clusterKey(name))) return true;
    return states.includes(clusterStateOf(name, summary, facts, undefined).state);
  };
}

/** The state of the fleet, from the table alone. Clusters that `selects` turns down are not read, nor well ones outside `states`. */
export async function readStatus(
  ports: Ports,
  selects: ClusterFilter = () => true,
  states?: readonly ClusterState[],
): Promise<FleetReport> {
  const reader = new StatusReader(ports);
  const { plan, clusters: assigned, resolved } = await reader.planned();
  const fleetSuspension = await reader.read(fleetSuspensionRef);
  const mayShow = states && (await stateFilterOf(reader.ports, states));
  const invalid = new Set(plan?.problems.map(({ cluster }) => cluster));
  const chosen = [...assigned]
    .filter(([name, { given }]) => selects(name, given.labels))
    .map(([name, { facts }]) => ({ name, facts: { ...facts, fleetSuspension } }))
    .filter(({ name, facts }) => invalid.has(name) || (mayShow?.(name, facts) ?? true));
  const reports = await pMap(chosen, ({ name, facts }) => reader.cluster(name, facts), { concurrency: 16 });
  for (const unit of reports.flatMap(({ units }) => units).filter(({ state }) => state === "Invalid"))
    reader.problems.add(`${describeUnit(unitIdOf(unit))}: ${unit.message}`);
  const clusters = new Map(reports.map((report) => [report.name, report]));
  for (const { cluster: name, message } of plan?.problems ?? []) {
    if (name !== undefined && selects(name, assigned.get(name)?.given.labels ?? {}))
      clusters.set(name, await reader.asInvalid(name, message, clusters.get(name), fleetSuspension));
  }
  const { planFailure, mirrors } = await reader.checkPlanAndMirrors();
  const working = resolved && planFailure === undefined && mirrors.values().every((one) => one?.error === undefined);
  return {
    revision: plan?.revision ?? "",
    current: working && plan !== undefined && plan.waiting === undefined && plan.problems.length === 0,
    clusters: [...clusters.values()]
      .filter(({ state }) => states?.includes(state) ?? true)
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
    problems: [...reader.problems].map((message) => ({ message })),
  };
}
