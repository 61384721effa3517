import { describeObject } from "../../api/manifest.ts";
import type { UnitRef } from "../../api/unit-id.ts";
import { counted } from "../../diagnostics/counted.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Change, UnitDiff } from "./compare.ts";
import { RISK_TYPES, type Risk } from "./risk.ts";

export interface ClusterDiff {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly units: readonly UnitDiff[];
}

/** Clusters that would change in the same way. */
export interface Group {
  readonly clusters: readonly string[];
  /** Labels that select exactly these clusters among those compared, if there are such. */
  readonly labels: Readonly<Record<string, string>>;
  readonly units: readonly UnitDiff[];
}

export interface Report {
  /** The commit that was compared with. Null for the live clusters. */
  readonly base: string | null;
  /** The changes to the objects of the fleet path. */
  readonly fleet: readonly Change[];
  readonly groups: readonly Group[];
  readonly unchanged: readonly string[];
  /** Those of the fleet path, and clusters that could not be compared. */
  readonly errors: readonly string[];
  /** Also those that the change causes in units whose objects stay as they are. */
  readonly warnings: readonly string[];
  /** The units that the change does not touch, and that fail or are not rendered in the base too, each with why. */
  readonly inherited?: readonly string[];
}

/** A risk, with all the clusters that run it. */
export interface FleetRisk extends Risk {
  readonly unit: UnitRef;
  readonly clusters: readonly string[];
}

function identityOf(units: readonly UnitDiff[]): string {
  const essence = (change: Change): Change => ({ ...change, lines: change.lines.filter((line) => !line.incidental) });
  return digestOf(units.map((unit) => ({ ...unit, changes: unit.changes.map(essence) })));
}

function labelsSelecting(members: readonly ClusterDiff[], all: readonly ClusterDiff[]): Record<string, string> {
  const has = ({ labels }: ClusterDiff, [key, value]: [string, string]): boolean => labels[key] === value;
  const telling = Object.entries(members[0]?.labels ?? {}).filter(
    (label) => members.every((member) => has(member, label)) && !all.every((cluster) => has(cluster, label)),
  );
  const selected = all.filter((cluster) => telling.every((label) => has(cluster, label)));
  return selected.length === members.length ? Object.fromEntries(telling) : {};
}

/** The units that change, fail or have their own spec changed, and in words the warnings of the others. */
function splitUnits({ units, ...cluster }: ClusterDiff): ClusterDiff & Record<"aside" | "inherited", string[]> {
  const edited = new Set(units.flatMap(({ changes }) => changes.map(describeObject)));
  const isTouched = (unit: UnitDiff): boolean =>
    unit.chart !== undefined ||
    unit.changes.length + unit.errors.length + (unit.risks?.length ?? 0) > 0 ||
    edited.has(describeObject(unit));
  const untouched = units.filter((unit) => !isTouched(unit));
  const warningsOf = (unit: UnitDiff): string[] =>
    unit.warnings.filter((text) => !unit.inherited?.includes(text)).map((text) => `${describeObject(unit)}: ${text}`);
  return {
    ...cluster,
    units: units.filter(isTouched),
    aside: untouched.flatMap(warningsOf),
    inherited: untouched.flatMap((unit) =>
      unit.inherited?.length ? `${describeObject(unit)}: ${unit.inherited.join("; ")}` : [],
    ),
  };
}

/** Each cluster is in one group at most. The largest group comes first. A warning is told once. */
export function groupClusters(
  diffs: readonly ClusterDiff[],
): Pick<Report, "groups" | "unchanged" | "warnings" | "inherited"> {
  const all = diffs.map(splitUnits).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const aside = all.flatMap((cluster) => cluster.aside.map((text) => ({ cluster: cluster.name, text })));
  const affected = all.filter(({ units }) => units.length > 0);
  const groups = [...Map.groupBy(affected, ({ units }) => identityOf(units)).values()].map((members) => ({
    clusters: members.map(({ name }) => name),
    labels: labelsSelecting(members, all),
    units: members[0]?.units ?? [],
  }));
  return {
    groups: groups.sort((a, b) => b.clusters.length - a.clusters.length),
    unchanged: all.filter(({ units }) => units.length === 0).map(({ name }) => name),
    inherited: [...new Set(all.flatMap(({ inherited }) => inherited))],
    warnings: [...Map.groupBy(aside, ({ text }) => text)].map(
      ([text, { 0: first, length }]) => `on ${length === 1 ? first?.cluster : counted(length, "cluster")}, ${text}`,
    ),
  };
}

/** The gravest first. What several groups share is told once. */
export function risksOf({ groups }: Report): FleetRisk[] {
  const all = groups.flatMap(({ clusters, units }) =>
    units.flatMap(({ kind, namespace, name, risks = [] }) =>
      risks.map((risk) => ({ ...risk, unit: { kind, namespace, name }, clusters })),
    ),
  );
  return [...Map.groupBy(all, (risk) => digestOf({ ...risk, clusters: undefined })).values()]
    .flatMap((same) =>
      same[0] ? { ...same[0], clusters: [...new Set(same.flatMap(({ clusters }) => clusters))] } : [],
    )
    .sort((a, b) => RISK_TYPES.indexOf(a.type) - RISK_TYPES.indexOf(b.type));
}

export function changesIn({ units }: Group): Change[] {
  return units.flatMap(({ changes }) => changes);
}

/** A new version of a chart is an upgrade, even if it renders the same objects. */
export function isChanging({ units }: Group): boolean {
  return units.some(({ chart, changes }) => chart !== undefined || changes.length > 0);
}

export function hasChanges({ fleet, groups }: Report): boolean {
  return fleet.length > 0 || groups.some(isChanging);
}

export function errorCountOf({ errors, groups }: Report): number {
  return errors.length + groups.flatMap(({ units }) => units.flatMap((unit) => unit.errors)).length;
}
