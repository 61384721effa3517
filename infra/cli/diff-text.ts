import { styleText } from "node:util";
import { describeObject } from "../../shared/api/manifest.ts";
import { counted } from "../../shared/diagnostics/counted.ts";
import type { Change, Remarks, UnitDiff } from "../../shared/preview/diff/compare.ts";
import {
  changesIn,
  errorCountOf,
  type Group,
  hasChanges,
  isChanging,
  type Report,
  risksOf,
} from "../../shared/preview/diff/report.ts";
import { oneLine } from "./print.ts";

export const ACTIONS = ["create", "update", "move", "delete", "orphan"] as const;
const NAMES_SHOWN = 8;

/** The lines of a change, as in a unified diff. A control character is shown, so that it cannot drive the terminal. */
function diffLinesOf({ lines }: Change): string[] {
  const visible = (character: string): string => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return lines.map(({ mark, text }) => `${mark} ${text.replace(/[^\P{Cc}\t]/gu, visible)}`);
}

function headingOf(change: Change): string {
  const from = change.from ? `, from ${describeObject(change.from)}` : "";
  const kept = change.kind === "Cluster" ? "nothing in it is deleted" : "it stays in the cluster";
  return oneLine(`${change.action} ${describeObject(change)}${from}${change.action === "orphan" ? ` (${kept})` : ""}`);
}

/** One change to several objects, such as a chart's version label, is shown once, under all their headings. */
export function blocksOf(
  changes: readonly Change[],
): { action: Change["action"]; headings: string[]; lines: string[] }[] {
  const alike = Map.groupBy(changes, (change) =>
    change.action === "update" ? diffLinesOf(change).join("\n") : change,
  );
  return [...alike.values()].flatMap((same) =>
    same[0] ? { action: same[0].action, headings: same.map(headingOf), lines: diffLinesOf(same[0]) } : [],
  );
}

export function unitTitleOf({ chart, ...unit }: UnitDiff): string {
  return oneLine(`${describeObject(unit)}${chart ? ` (chart ${chart.from} → ${chart.to})` : ""}`);
}

export function titleOf({ clusters, labels }: Group): string {
  const selector = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const more = clusters.length > NAMES_SHOWN ? ` and ${clusters.length - NAMES_SHOWN} more` : "";
  const selected = selector.length > 0 && clusters.length > 1 ? ` (${selector.join(", ")})` : "";
  return oneLine(
    `${counted(clusters.length, "cluster")}${selected}: ${clusters.slice(0, NAMES_SHOWN).join(", ")}${more}`,
  );
}

/** A line for each risk. It names the clusters unless they are all that were compared. */
export function riskLinesOf(report: Report): string[] {
  const total = report.groups.flatMap(({ clusters }) => clusters).length + report.unchanged.length;
  // Different units may render one object on different clusters.
  const alike = Map.groupBy(risksOf(report), (risk) => `${risk.type} ${describeObject(risk)} ${risk.message}`);
  return [...alike.values()].flatMap(([first, ...others]) => {
    if (first === undefined) return [];
    const { type, message, ...object } = first;
    const clusters = [...new Set([first, ...others].flatMap((risk) => risk.clusters))].sort();
    const where = clusters.length > NAMES_SHOWN ? counted(clusters.length, "cluster") : clusters.join(", ");
    return oneLine(`${type}: ${describeObject(object)}${clusters.length < total ? `, on ${where}` : ""}: ${message}`);
  });
}

export function remarksOf({ errors, warnings }: Remarks): string[] {
  return [...errors.map((text) => `error: ${text}`), ...warnings.map((text) => `warning: ${text}`)].map(oneLine);
}

export function summaryOf(report: Report): string {
  const changing = report.groups.filter(isChanging);
  const all = new Set([...report.groups.flatMap(({ clusters }) => clusters), ...report.unchanged]);
  const count = changing.flatMap(({ clusters }) => clusters).length;
  const changes = changing.flatMap((group) => group.clusters.flatMap(() => changesIn(group)));
  const totals = ACTIONS.flatMap((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length > 0 ? `${length} to ${action}` : [];
  });
  const against = report.base === null ? "Against the live clusters" : `Against ${report.base.slice(0, 10)}`;
  const quiet = `${hasChanges(report) ? "only the fleet path changes, with " : ""}no changes on ${counted(all.size, "cluster")}`;
  const busy = `${count} of ${counted(all.size, "cluster")} would change, in ${counted(changing.length, "group")}: ${totals.join(", ") || "only a chart's version"}`;
  const warnings = [report, ...report.groups.flatMap(({ units }) => units)].flatMap((one) => one.warnings);
  const remarks = Object.entries({ error: errorCountOf(report), warning: warnings.length })
    .filter(([, number]) => number > 0)
    .map(([word, number]) => ` ${counted(number, word)}.`);
  const { length } = report.inherited ?? [];
  const leftOut =
    length > 0 ? ` Left out: ${counted(length, "unit")} that the base cannot render or apply either.` : "";
  return `${against}, ${count > 0 ? busy : quiet}.${remarks.join("")}${leftOut}`;
}

const COLOURS = { create: "green", update: "yellow", move: "cyan", delete: "red", orphan: "magenta" } as const;

function paintChanges(changes: readonly Change[]): string[] {
  const paint = (line: string): string => styleText(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", line);
  return blocksOf(changes).flatMap(({ action, headings, lines }) => [
    ...headings.map((heading) => `  ${styleText(["bold", COLOURS[action]], heading)}`),
    ...lines.map((line) => `    ${paint(line)}`),
  ]);
}

export function formatText(report: Report): string {
  const title = (text: string): string => styleText(["bold", "underline"], `== ${text}`);
  const remarks = (of: Remarks): string[] =>
    remarksOf(of).map((line) => styleText(line.startsWith("error") ? "red" : "yellow", line));
  const unitBlock = (unit: UnitDiff): string[] => [
    styleText("bold", unitTitleOf(unit)),
    ...remarks(unit).map((line) => `  ${line}`),
    ...paintChanges(unit.changes),
  ];
  const risks = riskLinesOf(report).map((line) => `  ${line}`);
  const blocks = [
    ...(risks.length > 0 ? [[title("Risks"), ...risks]] : []),
    ...(report.fleet.length > 0 ? [[title("The fleet path"), ...paintChanges(report.fleet)]] : []),
    ...report.groups.flatMap((group) => [[title(titleOf(group))], ...group.units.map(unitBlock)]),
    [...remarks(report), summaryOf(report)],
  ];
  return blocks.map((lines) => lines.join("\n")).join("\n\n");
}

export function jsonOf(report: Report): unknown {
  const flat = (change: Change): unknown => {
    const { action, kind, namespace, name, from = null } = change;
    return { action, kind, namespace, name, from, diff: diffLinesOf(change).join("\n") };
  };
  const groups = report.groups.map((group) => ({
    ...group,
    units: group.units.map(({ risks: _risks, inherited: _inherited, ...unit }) => ({
      ...unit,
      changes: unit.changes.map(flat),
    })),
  }));
  return { risks: risksOf(report), ...report, fleet: report.fleet.map(flat), groups };
}
