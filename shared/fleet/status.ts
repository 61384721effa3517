import pMap from "p-map";
import { digestOf } from "../model/digest.ts";
import { messageOf } from "../model/errors.ts";
import { isUnitKind, warningsOf } from "../model/flux-object.ts";
import { clusterKey, PLAN_KEY } from "../model/key.ts";
import { mirrorIdOf } from "../model/mirror.ts";
import type { Binding } from "../model/resource-set.ts";
import {
  type ClusterState,
  describeUnit,
  type UnitRef,
  type UnitState,
  unitIdOf,
  unitRefOf,
} from "../model/unit-id.ts";
import { type Outlook, withOutlook } from "../rollout/outlook.ts";
import type { Ports } from "../scheduling/ports.ts";
import {
  clusterStatusSlot,
  type Declaration,
  declarationsOf,
  type Report,
  type UnitStatus,
  unitStatusesOf,
} from "../state/cluster-records.ts";
import { type Assignment, assignments, planSlot } from "../state/fleet-records.ts";
import type { Observation, Restraint } from "../state/handover-records.ts";
import { heldListSlot } from "../state/held-deletions.ts";
import { type Act, fleetSuspensionSlot, interventionsSlot } from "../state/intervention-records.ts";
import { inventoriesOf } from "../state/inventories.ts";
import { mirrorDirectory, mirrorStateSlot } from "../state/mirror-records.ts";
import { type Listing, NewerFormatError, quarantine, type Slot } from "../state/records.ts";
import type { Item } from "../state/table.ts";
import { reportOf } from "../state/unit-report.ts";
import { type HeldReport, heldReportOf } from "./held-report.ts";
import { type InterventionReport, intervenedReport, interventionReportsOf } from "./intervention-report.ts";
import { restrainedReport } from "./restrained-report.ts";
import { readOutlooks } from "./rollouts.ts";

export interface UnitReport extends UnitRef, Report {
  /** The revision last applied in full; empty before the first. */
  readonly revision: string;
  readonly warnings: string[];
  /** On an observed cluster: what applying it would do. */
  readonly observation?: Observation | undefined;
  /** Of a ClusterResourceSet. */
  readonly resources?: Omit<Binding, "lifted" | "workloads">[] | undefined;
}

export interface ClusterReport {
  readonly name: string;
  readonly state: ClusterState;
  readonly message: string;
  readonly units: UnitReport[];
  /** Present while nothing is written to the cluster. */
  readonly restraint?: Restraint;
  /** Present while deletions wait for an approval. */
  readonly held?: HeldReport;
  /** Present while the cluster, or a part of it, is suspended or pinned by a command. */
  readonly interventions?: InterventionReport[];
}

export interface FleetReport {
  /** The revision of the fleet repository that was last planned. */
  readonly revision: string;
  /** The last check of every source succeeded, and the whole fleet path could be used. */
  readonly current: boolean;
  readonly clusters: ClusterReport[];
  readonly problems: { message: string }[];
}

/** How long a damaged record is reported after it was set aside. */
const QUARANTINE_REPORT_MS = 86_400_000;
const WORST_FIRST: readonly UnitState[] = ["Invalid", "Failed", "Progressing", "Held", "Waiting"];

/** Sources are listed only while something is wrong with them. */
function unitReportOf(id: string, declaration: Declaration, status: UnitStatus | undefined): UnitReport[] {
  const ref = unitRefOf(id);
  const ofSpec = declaration.manifest ? warningsOf(declaration.manifest) : declaration.warnings;
  const warnings = [...(ofSpec ?? []), ...(status?.warnings ?? [])];
  const isWellSource = !isUnitKind(ref.kind) && declaration.invalid === undefined;
  if (isWellSource && warnings.length === 0) return [];
  const { state, message } = isWellSource ? { state: "Ready" as const, message: "" } : reportOf(declaration, status);
  const resources = status?.bound?.resources.map(({ lifted: _, workloads: _workloads, ...binding }) => binding);
  return [
    {
      ...ref,
      state,
      message,
      revision: status?.artifact?.revision ?? "",
      warnings,
      ...(resources && { resources }),
      ...(status?.observation && { observation: status.observation }),
    },
  ];
}

function summaryOf(units: readonly UnitReport[], caughtUp: boolean): Report {
  for (const state of WORST_FIRST) {
    const worst = units.find((unit) => unit.state === state);
    const message = worst && `${describeUnit(unitIdOf(worst))}: ${worst.message}`;
    if (message) return { state: state === "Invalid" ? "Failed" : state, message };
  }
  return caughtUp ? { state: "Ready", message: "" } : { state: "Progressing", message: "taking up a new assignment" };
}

function asInvalid(name: string, message: string, report: ClusterReport | undefined): ClusterReport {
  const { units = [], interventions } = report ?? {};
  return { name, state: "Invalid", message, units, ...(interventions && { interventions }) };
}

class StatusReader {
  readonly problems = new Set<string>();
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** With `items`, from a partition that has been read. */
  async read<T>(slot: Slot<T>, items?: readonly Item[]): Promise<T | undefined> {
    const { records } = this.#ports;
    try {
      return (await (items ? records.pickSlot(slot, items) : records.read(slot)))?.value;
    } catch (error) {
      if (!(error instanceof NewerFormatError)) throw error;
      this.problems.add(messageOf(error));
      return undefined;
    }
  }

  async values<T>(listing: Promise<Listing<T>>): Promise<Map<string, T>> {
    const { found, blocked } = await listing;
    for (const message of blocked.values()) this.problems.add(message);
    return new Map([...found].map(([id, { value }]) => [id, value]));
  }

  async cluster(
    name: string,
    assignment: Assignment,
    outlook: Outlook | undefined,
    fleetSuspension: Act | undefined,
  ): Promise<ClusterReport> {
    const { records, keys } = this.#ports;
    // Read first: if it says that the pass is over, the units' records are that pass's or newer.
    const status = await this.read(clusterStatusSlot(name));
    const [items, key] = await Promise.all([
      records.partition(clusterKey(name)),
      keys.get(clusterKey(name)),
      this.values(records.list(inventoriesOf(name))),
    ]);
    const statuses = await this.values(records.pick(unitStatusesOf(name), items));
    const declarations = await this.values(records.pick(declarationsOf(name), items));
    const units = [...declarations].flatMap(([id, declaration]) => unitReportOf(id, declaration, statuses.get(id)));
    for (const unit of units.filter(({ state }) => state === "Invalid")) {
      this.problems.add(`${describeUnit(unitIdOf(unit))}: ${unit.message}`);
    }
    const held = units.some(({ state }) => state === "Held") ? await this.read(heldListSlot(name)) : undefined;
    const summary = summaryOf(units, status?.assignment === digestOf(assignment));
    const failure = key?.failure === undefined ? undefined : { state: "Failed" as const, message: key.failure };
    const interventions = interventionReportsOf(fleetSuspension, await this.read(interventionsSlot(name), items));
    return {
      name,
      ...(status?.fault ??
        failure ??
        restrainedReport(name, status?.restraint, summary) ??
        intervenedReport(interventions, summary) ??
        withOutlook(summary, outlook)),
      ...(status?.restraint && { restraint: status.restraint }),
      units,
      ...(held && !held.approved && { held: heldReportOf(held) }),
      ...(interventions.length > 0 && { interventions }),
    };
  }

  /** Answers whether planning and fetching work. */
  async surroundings(): Promise<boolean> {
    const { records, keys, clock } = this.#ports;
    const planFailure = (await keys.get(PLAN_KEY))?.failure;
    if (planFailure !== undefined) this.problems.add(`planning failed: ${planFailure}`);
    const mirrors = await this.values(records.list(mirrorDirectory));
    const states = await pMap(mirrors.values(), (mirror) => this.read(mirrorStateSlot(mirrorIdOf(mirror))), {
      concurrency: 16,
    });
    for (const state of states) if (state?.error) this.problems.add(`a source cannot be fetched: ${state.error}`);
    for (const { message, at } of (await this.values(records.list(quarantine))).values()) {
      if (clock.now() - at < QUARANTINE_REPORT_MS) this.problems.add(message);
    }
    return planFailure === undefined && states.every((state) => state?.error === undefined);
  }
}

/** One cluster's part of `readStatus`, at a cost that hardly grows with the fleet. Undefined if there is no such cluster. */
export async function readClusterStatus(ports: Ports, name: string): Promise<ClusterReport | undefined> {
  const reader = new StatusReader(ports);
  const [plan, record] = await Promise.all([reader.read(planSlot), reader.read(assignments.slot(name))]);
  const assignment = record && "roots" in record ? record : undefined;
  const outlooks = await readOutlooks(ports, new Map(assignment && [[name, assignment]]));
  const suspension = await reader.read(fleetSuspensionSlot);
  const report = assignment && (await reader.cluster(name, assignment, outlooks.get(name), suspension));
  const problem = plan?.problems.findLast(({ cluster }) => cluster === name);
  return problem ? asInvalid(name, problem.message, report) : report;
}

export type ClusterFilter = (name: string, labels: Readonly<Record<string, string>>) => boolean;

/** The state of the fleet, from the table alone. Clusters that `selects` turns down are not read. */
export async function readStatus(ports: Ports, selects: ClusterFilter = () => true): Promise<FleetReport> {
  const reader = new StatusReader(ports);
  const plan = await reader.read(planSlot);
  for (const { message } of plan?.problems ?? []) reader.problems.add(message);
  if (plan?.waiting && !plan.waiting.soon) reader.problems.add(plan.waiting.message);

  const records = await reader.values(ports.records.list(assignments));
  const outlooks = await readOutlooks(ports, records);
  const unresolved = [...outlooks.values()].flatMap(({ errors }) => errors);
  for (const error of unresolved) reader.problems.add(`a source's newest revision cannot be had: ${error}`);
  const assigned = [...records].flatMap(([name, assignment]) =>
    "removed" in assignment || !selects(name, assignment.labels) ? [] : [{ name, assignment }],
  );
  const suspension = await reader.read(fleetSuspensionSlot);
  const reports = await pMap(
    assigned,
    ({ name, assignment }) => reader.cluster(name, assignment, outlooks.get(name), suspension),
    {
      concurrency: 16,
    },
  );
  const clusters = new Map(reports.map((report) => [report.name, report]));
  for (const { cluster: name, message } of plan?.problems ?? []) {
    if (name !== undefined && (clusters.has(name) || selects(name, {})))
      clusters.set(name, asInvalid(name, message, clusters.get(name)));
  }
  const working = (await reader.surroundings()) && unresolved.length === 0;
  return {
    revision: plan?.revision ?? "",
    current: working && plan !== undefined && plan.waiting === undefined && plan.problems.length === 0,
    clusters: [...clusters.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    problems: [...reader.problems].map((message) => ({ message })),
  };
}
