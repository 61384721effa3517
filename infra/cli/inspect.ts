import { describeObject } from "../../shared/api/manifest.ts";
import { describeUnit } from "../../shared/api/unit-id.ts";
import type { Cause, Causes } from "../../shared/operate/causes.ts";
import { waysOf } from "../../shared/operate/fixes.ts";
import { type HistoryEntry, readHistory } from "../../shared/operate/history.ts";
import { type OnCluster, resolveScope } from "../../shared/operate/scope.ts";
import { readTree, type UnitTree } from "../../shared/operate/tree.ts";
import { explain } from "../../shared/operate/why.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { type BackendOptions, flagsOf, openView } from "./backend.ts";
import { formatList, formatTable, formatTime, oneLine, printJson, printResult } from "./print.ts";

async function readScope<T>(
  given: OnCluster,
  options: BackendOptions,
  read: (ports: Ports, cluster: string, unit: string | undefined) => Promise<T>,
): Promise<[cluster: string, found: T]> {
  const view = await openView(options);
  return view(async (ports) => {
    const { cluster, unit } = await resolveScope(ports, given);
    return [cluster, await read(ports, cluster, unit)];
  });
}

/** The indent is drawn, since a table trims its cells. */
function treeRows({ units, objects }: Pick<UnitTree, "units" | "objects">, indent: string): string[][] {
  const branches = [...units, ...objects];
  return branches.flatMap((branch, index) => {
    const isLast = index === branches.length - 1;
    const label = `${indent}${isLast ? "└─" : "├─"} ${describeObject(branch)}`;
    if (!("units" in branch)) return [[label, "", "", ""]];
    const row = [label, branch.state, shortRevision(branch.revision), branch.message];
    return [row, ...treeRows(branch, indent + (isLast ? "·  " : "│  "))];
  });
}

export async function tree(given: OnCluster, options: BackendOptions): Promise<void> {
  const [cluster, units] = await readScope(given, options, readTree);
  if (options.output === "json") return printJson({ cluster, units });
  const table = formatTable([[cluster, "", "", ""], ...treeRows({ units, objects: [] }, "")]);
  console.log(table.replace(/^[·│ ]+/gm, (indent) => indent.replaceAll("·", " ")));
}

function historyRow({
  type,
  unit,
  number,
  time,
  revision,
  fleetRevision,
  state,
  pinned,
  message,
}: HistoryEntry): string[] {
  const revisions = [revision, fleetRevision].map(shortRevision);
  const text = pinned ? `(pinned) ${message}` : message;
  return [formatTime(time), describeUnit(unit), type === "deployment" ? String(number) : "", ...revisions, state, text];
}

export async function history(given: OnCluster, options: BackendOptions): Promise<void> {
  const [cluster, entries] = await readScope(given, options, readHistory);
  const header = ["TIME", "UNIT", "NUMBER", "REVISION", "FLEET REVISION", "STATE", "MESSAGE"];
  const text = formatList(header, entries.map(historyRow), "Nothing has been deployed yet.");
  printResult(options, { cluster, history: entries }, text);
}

function describeCause({ kind, cluster, name, state, message }: Cause): string {
  const subjects = {
    cluster,
    unit: `${describeUnit(name)} on ${cluster}`,
    mirror: `the remote ${name}`,
    wave: `the wave of ${cluster}`,
  };
  return oneLine(`${subjects[kind]} is ${state}${message && `: ${message}`}`);
}

function describeCauses({ chain, fix }: Causes): string {
  // A cluster's message only repeats the cause that follows it.
  const lines = chain.map((cause, index) => {
    const brief = cause.kind === "cluster" && index < chain.length - 1 ? { ...cause, message: "" } : cause;
    return `${index === 0 ? "" : `${"   ".repeat(index - 1)}└─ `}${describeCause(brief)}`;
  });
  const ways = waysOf(fix).flatMap(({ advice, command }) => [
    oneLine(advice),
    ...(command ? [`  ${oneLine(command)}`] : []),
  ]);
  return [...lines, ...(fix ? ["", ...ways] : [])].join("\n");
}

/** Exits 1 if there is anything to explain, or nothing is at work. */
export async function why({ cluster, unit }: OnCluster, options: BackendOptions): Promise<void> {
  const view = await openView(options);
  const explanation = await view(async (ports, isStopped) => ({
    ...(await explain(ports, cluster, unit, isStopped ? "stopped" : flagsOf(options))),
    ...(isStopped && { stopped: true }),
  }));
  const { failures, stopped } = explanation;
  if (failures.length > 0 || stopped) process.exitCode = 1;
  if (options.output === "json") return printJson(explanation);
  const texts = (failures.length > 0 ? failures : [explanation]).map(describeCauses);
  console.log(
    texts.map((text, at) => (texts.length > 1 ? `Cause ${at + 1} of ${texts.length}:\n${text}` : text)).join("\n\n"),
  );
}
