import { describeObject } from "../../shared/api/manifest.ts";
import { counted } from "../../shared/diagnostics/counted.ts";
import { shorten } from "../../shared/diagnostics/errors.ts";
import type { Change } from "../../shared/preview/diff/compare.ts";
import { changesIn, type Group, type Report } from "../../shared/preview/diff/report.ts";
import { ACTIONS, blocksOf, remarksOf, riskLinesOf, summaryOf, titleOf, unitTitleOf } from "./diff-text.ts";
import { oneLine } from "./print.ts";

/** GitHub takes 65,536 characters in a comment. */
const MAX_LENGTH = 60_000;
/** Ever shorter forms of the report: the most lines of one object, entries of one list, and groups. */
const LIMITS = [Number.POSITIVE_INFINITY, 200, 60, 20, 8, 3, 1];
const MAX_LINE_LENGTH = 500;
const OPEN_LINES = 40;

/** Text from a repository must not become markup, or mention anyone. */
function literal(text: string): string {
  const escaped = shorten(text, MAX_LINE_LENGTH).replace(/[&<>|*_`[\]\\~$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return `<code>${escaped}</code>`;
}

function first(lines: readonly string[], limit: number, prefix: string): string[] {
  return lines.length > limit ? [...lines.slice(0, limit), `${prefix}… and ${lines.length - limit} more`] : [...lines];
}

function details(title: string, changes: readonly Change[], limit: number): string {
  const blocks = blocksOf(changes).map(({ headings, lines }) =>
    [headings.map((heading) => `@@ ${heading} @@`), lines]
      .flatMap((part) => first(part, limit, "  "))
      .map((line) => shorten(line, MAX_LINE_LENGTH))
      .join("\n"),
  );
  const text = first(blocks, limit, "  ").join("\n");
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), 3));
  const open = text.split("\n").length <= OPEN_LINES ? " open" : "";
  const summary = `<summary>${title}: ${counted(changes.length, "object")}</summary>`;
  return `<details${open}>${summary}\n\n${fence}diff\n${text}\n${fence}\n\n</details>`;
}

function list(title: string, items: readonly string[], limit: number): string[] {
  const lines = items.map((item) => `- ${literal(item)}`);
  return items.length > 0 ? [`**${title}**`, first(lines, Math.max(limit, 10), "- ").join("\n")] : [];
}

/** What a reviewer must not miss stands outside the folds. */
function sectionOf(group: Group, limit: number): string {
  const remarks = group.units.flatMap((unit) => remarksOf(unit).map((line) => `${describeObject(unit)}: ${line}`));
  const deleted = changesIn(group).filter(({ action }) => action === "delete");
  const folds = group.units
    .filter(({ changes }) => changes.length > 0)
    .map((unit) => details(literal(describeObject(unit)), unit.changes, limit));
  return [
    `### ${literal(titleOf(group))}`,
    ...list("Errors and warnings", remarks, limit),
    ...list("Charts", group.units.filter(({ chart }) => chart).map(unitTitleOf), limit),
    ...list("Deleted", deleted.map(describeObject), limit),
    ...first(folds, limit, ""),
  ].join("\n\n");
}

function tableOf(groups: readonly Group[], limit: number): string[] {
  const row = (cells: readonly (string | number)[]): string => `| ${cells.join(" | ")} |`;
  const rows = groups.map((group) =>
    row([
      literal(titleOf(group)),
      ...ACTIONS.map((wanted) => changesIn(group).filter(({ action }) => action === wanted).length || ""),
    ]),
  );
  const head = [row(["On each of", ...ACTIONS]), row(["---", ...ACTIONS.map(() => "--:")])];
  return groups.length > 1 ? [[...head, ...first(rows, Math.max(limit, 20), "")].join("\n")] : [];
}

function formatWithin(report: Report, limit: number): string {
  const sections = report.groups.map((group) => sectionOf(group, limit));
  return [
    "## Fairlead diff",
    summaryOf(report),
    ...(Number.isFinite(limit) ? ["This is shortened to fit a comment. `fairlead diff` prints all of it."] : []),
    ...list("Risks", riskLinesOf(report), limit),
    ...list("Errors", report.errors.map(oneLine), limit),
    ...tableOf(report.groups, limit),
    ...(report.fleet.length > 0 ? [details("The fleet path", report.fleet, limit)] : []),
    ...first(sections, limit, ""),
    ...list("Warnings", report.warnings.map(oneLine), limit),
  ].join("\n\n");
}

/** The fullest form of the report that fits a comment on a pull request. */
export function formatMarkdown(report: Report): string {
  const forms = LIMITS.values().map((limit) => formatWithin(report, limit));
  return forms.find(({ length }) => length <= MAX_LENGTH) ?? summaryOf(report);
}
