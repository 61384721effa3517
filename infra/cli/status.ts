import { matchesLabels, parseSelector } from "../../shared/api/label-selector.ts";
import { describeObject } from "../../shared/api/manifest.ts";
import { type ClusterState, describeUnit } from "../../shared/api/unit-id.ts";
import { stringifyJson } from "../../shared/formats/json.ts";
import { resolveScope } from "../../shared/operate/scope.ts";
import { describeIntervention } from "../../shared/operate/status/cluster-state.ts";
import {
  type ClusterReport,
  type FleetReport,
  type HeldReport,
  resultsOf,
} from "../../shared/operate/status/reports.ts";
import { type ClusterFilter, readClusterStatus, readStatus } from "../../shared/operate/status/status.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import type { Overwrites } from "../../shared/store/records/cluster.ts";
import { tallyOf } from "../../shared/store/records/summaries.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { systemClock } from "../../shared/system/clock.ts";
import { type BackendOptions, openView } from "./backend.ts";
import { formatList, formatSection, whileSaying } from "./print.ts";
import { watch } from "./waiting.ts";

export interface StatusOptions extends BackendOptions {
  readonly selector?: string;
  readonly state?: readonly ClusterState[];
  readonly watch?: boolean;
}

const CLEAR_SCREEN = "\u001b[H\u001b[2J";

export function formatDeletions({ deletions }: HeldReport): string[] {
  return deletions.map((one) => `${describeObject(one)}, of ${one.unit}${one.risk ? `: ${one.risk}` : ""}`);
}

export function formatOverwrites({ count, objects }: Overwrites): string[] {
  const more = count > objects.length ? [`and ${count - objects.length} more`] : [];
  return [...objects.map((object) => `overwrite ${object}`), ...more];
}

export function formatChanges({ units }: ClusterReport): string[] {
  return units.flatMap(({ observation: { count, changes } = { count: 0, changes: [] }, ...unit }) => [
    ...changes.map(
      ({ action, object, fields }) => `${action} ${object}${fields.length > 0 ? `: ${fields.join(", ")}` : ""}`,
    ),
    ...(count > changes.length ? [`and ${count - changes.length} more of ${describeObject(unit)}`] : []),
  ]);
}

function formatRevision({ revision, behind }: Pick<ClusterReport, "revision" | "behind">): string {
  const lag = behind && (behind.revisions === undefined ? " (behind)" : ` (${behind.revisions} behind)`);
  return shortRevision(revision) + (lag ?? "");
}

function formatMessage({ message, units, current }: ClusterReport): string {
  // A message that only repeats a unit's is left to that unit's row.
  const isRepeated = units.some((unit) => unit.message && message.endsWith(`: ${unit.message}`));
  return [isRepeated ? "" : message, current ? "" : "not current, see Problems"].filter(Boolean).join("; ");
}

export function formatStatus({ clusters, problems }: FleetReport, ifEmpty = "No clusters yet."): string {
  const rows = clusters.flatMap((cluster) => [
    [cluster.name, "", cluster.state, formatRevision(cluster), formatMessage(cluster)],
    ...cluster.units.map((unit) => ["", describeObject(unit), unit.state, formatRevision(unit), unit.message]),
  ]);
  const stalled = clusters.flatMap((cluster) =>
    tallyOf(resultsOf(cluster.units))
      .troubled.filter(({ state }) => state === "Waiting")
      .map(({ id, message }) => `${cluster.name}: ${describeUnit(id)}: ${message}`),
  );
  const warnings = clusters.flatMap(({ units }) =>
    units.flatMap((unit) => unit.warnings.map((text) => `${describeObject(unit)}: ${text}`)),
  );
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", formatSection(title, [...new Set(lines)])];
  const intervened = clusters.flatMap(({ name, interventions = [] }) =>
    interventions.map((one) => `${one.fleet ? "every cluster" : name}: ${describeIntervention(one)}`),
  );
  const faults = problems.map(({ message }) => message);
  return [
    formatList(["CLUSTER", "UNIT", "STATE", "REVISION", "MESSAGE"], rows, ifEmpty),
    ...clusters.flatMap(({ name, held, overwrites }) => [
      ...section(`Held on ${name} (${held?.id})`, held ? formatDeletions(held) : []),
      ...section(`Held on ${name} (${overwrites?.id})`, overwrites ? formatOverwrites(overwrites) : []),
    ]),
    ...clusters.flatMap((cluster) => section(`Would change on ${cluster.name}`, formatChanges(cluster))),
    ...section("Waiting for a person", stalled),
    ...section("Suspended or pinned", intervened),
    ...section("Problems", faults),
    ...section("Warnings", warnings),
  ].join("\n");
}

export async function status(names: readonly string[], options: StatusOptions): Promise<void> {
  const selector = options.selector === undefined ? undefined : parseSelector(options.selector);
  const view = await openView(options);
  const selects: ClusterFilter = (name, labels) =>
    (names.length === 0 || names.includes(name)) && (selector === undefined || matchesLabels(selector, labels));
  const look = async (ports: Ports, isStopped: boolean): Promise<string> => {
    const report = await readStatus(ports, selects, options.state);
    // A name that selected nothing may be misspelt.
    for (const cluster of names.filter((name) => !report.clusters.some((one) => one.name === name)))
      if (!(await readClusterStatus(ports, cluster))) await resolveScope(ports, { cluster });
    const json = isStopped ? { ...report, current: false, stopped: true } : report;
    if (options.output === "json") return stringifyJson(json, options.watch ? undefined : 2);
    const text = formatStatus(report, selector || options.state ? "No cluster matches." : undefined);
    // A watch clears the screen, and a long table scrolls the first warning away.
    return isStopped ? `${text}\n\nFairlead is stopped, so this may be out of date.` : text;
  };
  if (!options.watch) return console.log(await whileSaying("reading clusters", view(look)));
  let shown = "";
  await watch(systemClock, async () => {
    const text = await view(look);
    if (text === shown) return;
    shown = text;
    if (options.output === "json") console.log(text);
    else console.log(process.stdout.isTTY ? CLEAR_SCREEN + text : `${text}\n`);
  });
}
