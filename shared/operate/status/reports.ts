import type { ResourceReport } from "../../api/cluster-resource-set.ts";
import { describeUnit, PATH_SOURCE_ID, type UnitRef, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { describeEach } from "../../diagnostics/diagnostic.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Declaration, Overwrites, Report, UnitStatus } from "../../store/records/cluster.ts";
import type { Observation, Restraint } from "../../store/records/handover.ts";
import { type HeldList, heldListIdOf } from "../../store/records/held-deletions.ts";
import type { InterventionReport } from "../../store/records/interventions.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import { dueToOf, isStalled, isWell, reportOf, type UnitResult } from "../../store/records/unit-report.ts";
import { appliedOf } from "../../store/values/applied.ts";
import type { DueTo } from "../../store/values/waiting.ts";
import type { StateReport } from "./cluster-state.ts";
import { type Behind, behindOf, type Currency, type Upstream } from "./currency.ts";

/** The deletions that are held on one cluster, as commands show them. */
export function heldReportOf(list: HeldList) {
  const deletions = list.deletions.map(({ uid: _, target: _target, ...one }) => ({
    ...one,
    unit: describeUnit(one.unit),
  }));
  return { id: heldListIdOf(list), deletions };
}
export type HeldReport = ReturnType<typeof heldReportOf>;

export interface UnitReport extends UnitRef, Report {
  /** The revision last applied in full; empty before the first. */
  readonly revision: string;
  readonly behind?: Behind;
  /** It is Waiting for something that will not come by itself. */
  readonly stalled?: true;
  readonly warnings: string[];
  readonly dueTo?: DueTo;
  /** On an observed cluster: what applying it would do. */
  readonly observation?: Observation | undefined;
  /** Of a ClusterResourceSet. */
  readonly resources?: ResourceReport[] | undefined;
}

export interface ClusterReport extends StateReport, Currency {
  readonly name: string;
  readonly units: UnitReport[];
  /** Present while nothing is written to the cluster. */
  readonly restraint?: Restraint;
  /** Present while deletions wait for an approval. */
  readonly held?: HeldReport;
  /** Present while the Cluster is held because its connection leads to another cluster than before. */
  readonly overwrites?: Overwrites;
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

/** What the units that keep shared objects are told of those that render them differently, by keeper. */
function keeperWarningsOf(statuses: ReadonlyMap<string, UnitStatus>): Map<string, string[]> {
  const warnings = new Map<string, string[]>();
  for (const [id, { keepers = {} }] of statuses) {
    for (const [keeper, { differing }] of Object.entries(keepers)) {
      const told = differing.map(
        (name) => `${name}: ${describeUnit(id)} renders it differently, and does not apply it`,
      );
      warnings.set(keeper, [...(warnings.get(keeper) ?? []), ...told]);
    }
  }
  return warnings;
}

/** Sources are listed only while something is wrong with them. */
function unitReportOf(
  id: string,
  declaration: Declaration,
  status: UnitStatus | undefined,
  ofOthers: readonly string[] = [],
): UnitReport | undefined {
  const ref = unitRefOf(id);
  const ofSpec = declaration.manifest ? describeEach(KINDS.warningsOf(declaration.manifest)) : declaration.warnings;
  const warnings = [...(ofSpec ?? []), ...(status?.warnings ?? []), ...ofOthers];
  const isWellSource = !KINDS.has(ref.kind) && isWell(declaration, status);
  if (isWellSource && warnings.length === 0) return undefined;
  const { state, message } = isWellSource ? { state: "Ready" as const, message: "" } : reportOf(declaration, status);
  const dueTo = dueToOf(declaration, status);
  const { resources } = factsOf(KINDS.get(ref.kind), status);
  const { observation, artifact } = status ?? {};
  const details = { ...(dueTo && { dueTo }), ...(resources && { resources }), ...(observation && { observation }) };
  const stalled = state === "Waiting" && isStalled(declaration, status);
  return {
    ...ref,
    state,
    message,
    revision: artifact?.revision ?? "",
    warnings,
    ...details,
    ...(stalled && { stalled }),
  };
}

const UNDECLARED: Declaration = { change: "", viaFleet: true };

export function unitReportsOf(
  declarations: ReadonlyMap<string, Declaration>,
  statuses: ReadonlyMap<string, UnitStatus>,
): UnitReport[] {
  const ofOthers = keeperWarningsOf(statuses);
  // The source of a Cluster's own path needs no declaration, and may have warnings all the same.
  const all = declarations.has(PATH_SOURCE_ID)
    ? declarations
    : [...declarations, [PATH_SOURCE_ID, UNDECLARED] as const];
  return [...all].flatMap(([id, one]) => unitReportOf(id, one, statuses.get(id), ofOthers.get(id)) ?? []);
}

/** The same units, each with how far it is behind its source. */
export function withLags(
  units: readonly UnitReport[],
  statuses: ReadonlyMap<string, UnitStatus>,
  upstream: Upstream,
): UnitReport[] {
  return units.map((unit) => {
    const artifact = statuses.get(unitIdOf(unit))?.artifact;
    const behind = behindOf(artifact && appliedOf(artifact), upstream);
    return behind ? { ...unit, behind } : unit;
  });
}

export function resultsOf(units: readonly UnitReport[]): UnitResult[] {
  return units.map(({ state, message, stalled, dueTo, ...unit }) => ({
    id: unitIdOf(unit),
    state,
    message,
    stalled,
    dueTo,
  }));
}
