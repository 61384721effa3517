import type { HeldReport } from "../../shared/fleet/held-report.ts";
import { type ClusterReport, type FleetReport, readStatus } from "../../shared/fleet/status.ts";
import { describeObject } from "../../shared/model/manifest.ts";
import { shortRevision } from "../../shared/model/stream.ts";
import { formatTable, oneLine, printJson } from "./print.ts";
import { openTarget, type Target, type TargetOptions } from "./target.ts";

export function formatDeletions({ deletions }: HeldReport): string[] {
  return deletions.map((one) => `${describeObject(one)}, of ${one.unit}${one.risk ? `: ${one.risk}` : ""}`);
}

export function formatChanges({ units }: ClusterReport): string[] {
  return units.flatMap(({ observation: { count, changes } = { count: 0, changes: [] }, ...unit }) => [
    ...changes.map(
      ({ action, object, fields }) => `${action} ${object}${fields.length > 0 ? `: ${fields.join(", ")}` : ""}`,
    ),
    ...(count > changes.length ? [`and ${count - changes.length} more of ${describeObject(unit)}`] : []),
  ]);
}

export function formatStatus({ clusters, problems }: FleetReport): string {
  const rows = clusters.flatMap(({ name, state, message, units }) => [
    // A message that only repeats a unit's is left to that unit's row.
    [name, "", state, "", units.some((unit) => unit.message && message.endsWith(`: ${unit.message}`)) ? "" : message],
    ...units.map((unit) => ["", describeObject(unit), unit.state, shortRevision(unit.revision), unit.message]),
  ]);
  const warnings = clusters.flatMap(({ units }) =>
    units.flatMap((unit) => unit.warnings.map((text) => `${describeObject(unit)}: ${text}`)),
  );
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", `${title}:`, ...[...new Set(lines)].map((line) => `  ${oneLine(line)}`)];
  return [
    rows.length === 0
      ? "No clusters yet."
      : formatTable([["CLUSTER", "UNIT", "STATE", "REVISION", "MESSAGE"], ...rows]),
    ...clusters.flatMap(({ name, held }) =>
      held ? section(`Held on ${name} (${held.id})`, formatDeletions(held)) : [],
    ),
    ...clusters.flatMap((cluster) => section(`Would change on ${cluster.name}`, formatChanges(cluster))),
    ...section(
      "Problems",
      problems.map(({ message }) => message),
    ),
    ...section("Warnings", warnings),
  ].join("\n");
}

export async function readReport({ ports, damage }: Target): Promise<FleetReport> {
  damage.clear();
  const report = await readStatus(ports);
  return { ...report, problems: [...report.problems, ...[...damage].map((message) => ({ message }))] };
}

export function printReport(report: FleetReport, { output }: TargetOptions): void {
  if (output === "json") printJson(report);
  else console.log(formatStatus(report));
}

export async function status(options: TargetOptions): Promise<void> {
  printReport(await readReport(await openTarget(options)), options);
}
