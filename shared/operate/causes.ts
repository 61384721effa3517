import { type ClusterState, unitIdOf } from "../api/unit-id.ts";
import { printableUrl } from "../formats/repository-url.ts";
import type { MirrorWithState } from "../store/records/mirrors.ts";
import { type Fix, fixOfCluster, fixOfRemote, fixOfUnit, fixOfWave } from "./fixes.ts";
import type { ClusterReport, UnitReport } from "./status/reports.ts";

export interface Cause {
  readonly kind: "cluster" | "unit" | "mirror" | "wave";
  /** The cluster that it is, or concerns. */
  readonly cluster: string;
  /** A cluster's name, a unit's id or a mirror's URL. For a wave, the cluster that it holds back. */
  readonly name: string;
  readonly state: ClusterState;
  readonly message: string;
}

export interface Causes {
  /** Each link is due to the next, and the last is the first cause. */
  readonly chain: Cause[];
  /** Absent if nothing is wrong. */
  readonly fix?: Fix | undefined;
}

/** What a cluster's report does not tell. Units are given by their ids. */
export interface Surroundings {
  /** Those that the plan and the cluster use. */
  readonly mirrors: readonly MirrorWithState[];
  /** Whether a commit to this mirror could change the unit. */
  uses(unit: string, mirror: string): boolean;
  /** All that the unit may be waiting for, of which its report names only the first. */
  awaitedBy(unit: string): readonly string[];
  canRollBack(unit: string): boolean;
}

const isDown = ({ state }: MirrorWithState): boolean => state?.error !== undefined;

/** The unit, and those that its state is due to. A link to one that is well, or has been passed, ends the chain. */
function unitsBehind(first: UnitReport | undefined, units: ReadonlyMap<string, UnitReport>): UnitReport[] {
  const chain = new Set(first ? [first] : []);
  for (const { dueTo } of chain) {
    const next = units.get(dueTo?.unit ?? "");
    if (next && next.state !== "Ready") chain.add(next);
  }
  return [...chain];
}

function unitsOf({ units }: ClusterReport): Map<string, UnitReport> {
  return new Map(units.map((unit) => [unitIdOf(unit), unit]));
}

function causeOf(cluster: string, unit: UnitReport): Cause {
  return { kind: "unit", cluster, name: unitIdOf(unit), state: unit.state, message: unit.message };
}

function remoteCauseOf(cluster: string, { url, state }: MirrorWithState): Cause {
  return { kind: "mirror", cluster, name: printableUrl(url), state: "Failed", message: state?.error ?? "" };
}

/** The units of a cluster that is not being visited show only how they were left. */
function isStopped({ state, restraint, overwrites }: ClusterReport): boolean {
  return state === "Unreachable" || state === "Invalid" || (state === "Held" && !!(restraint || overwrites));
}

/** A fix that needs a commit says first which remote that commit would not get through. */
function fixOf(report: ClusterReport, unit: UnitReport, { mirrors, uses, canRollBack }: Surroundings): Fix | undefined {
  const id = unitIdOf(unit);
  const fix = fixOfUnit(report, unit, canRollBack(id));
  const down = mirrors.filter((mirror) => isDown(mirror) && uses(id, mirror.id));
  if (fix === undefined || down.length === 0 || !["Failed", "Invalid"].includes(unit.state)) return fix;
  const urls = [...new Set(down.map(({ url }) => printableUrl(url)))].join(" and ");
  return { ...fix, advice: `First restore ${urls}, which cannot be fetched. ${fix.advice}` };
}

/** From a cluster, or one of its units, to the first cause of its state. A chain that ends in a wave may go on in another cluster. */
export function traceCauses(report: ClusterReport, unit: string | undefined, around: Surroundings): Causes {
  const { name: cluster, state, message, dueTo } = report;
  const own: Cause = { kind: "cluster", cluster, name: cluster, state, message };
  const units = unitsOf(report);
  const asked = units.get(unit ?? "");
  if (isStopped(report))
    return { chain: [...(asked ? [causeOf(cluster, asked)] : []), own], fix: fixOfCluster(report) };
  const behind = unitsBehind(asked ?? units.get(dueTo?.unit ?? ""), units);
  const chain = [...(asked ? [] : [own]), ...behind.map((one) => causeOf(cluster, one))];
  const first = behind.at(-1);
  const fix = first ? fixOf(report, first, around) : fixOfCluster(report);

  if (dueTo?.wave && (first === undefined || first.state === "Ready" || first.dueTo?.wave)) {
    const wave: Cause = { ...own, kind: "wave" };
    return {
      chain: [...chain.map((one) => (one === own ? { ...own, message: "" } : one)), wave],
      fix: fixOfWave(dueTo.wave),
    };
  }
  // What is Ready may still be behind a remote that does not answer.
  const isBehind = (id: string): boolean =>
    fix === undefined && (first === undefined || around.uses(unitIdOf(first), id));
  const mirror = around.mirrors.find((one) => isDown(one) && (isBehind(one.id) || one.id === first?.dueTo?.mirror));
  return mirror ? { chain: [...chain, remoteCauseOf(cluster, mirror)], fix: fixOfRemote(cluster) } : { chain, fix };
}

/** The asked unit with all that it waits for, at any depth, or else all units. None is Ready, but for the asked one. */
function unitsInQuestion(
  units: ReadonlyMap<string, UnitReport>,
  asked: string | undefined,
  around: Surroundings,
): UnitReport[] {
  const ids = new Set(asked === undefined ? units.keys() : [asked]);
  for (const id of asked === undefined ? [] : ids) {
    const link = units.get(id)?.dueTo?.unit;
    for (const other of link === undefined ? [] : [link, ...around.awaitedBy(id)]) ids.add(other);
  }
  return [...ids]
    .flatMap((id) => units.get(id) ?? [])
    .filter((one) => one.state !== "Ready" || unitIdOf(one) === asked);
}

/** Whether the chain ends in something that needs a person, and that is no remote or wave. */
function endsInFailure(chain: readonly UnitReport[], around: Surroundings): boolean {
  const { state, dueTo } = chain.at(-1) ?? {};
  if (around.mirrors.some((mirror) => isDown(mirror) && mirror.id === dueTo?.mirror)) return false;
  if (state === "Waiting") return dueTo?.mirror === undefined && dueTo?.wave === undefined;
  // A suspension is somebody's wish, until something waits for its end.
  return state === "Suspended" ? chain.length > 1 : state === "Failed" || state === "Invalid" || state === "Held";
}

/**
 * Every failure that is due to no other, each once. `main` is what `traceCauses` has answered, and is among them. Remotes
 * that are down come first, since no fix arrives through them.
 */
export function listFailures(
  report: ClusterReport,
  unit: string | undefined,
  around: Surroundings,
  main: Causes,
): Causes[] {
  const { name: cluster } = report;
  const units = unitsOf(report);
  const inQuestion = unitsInQuestion(units, unit, around);
  const told = new Set(
    main.chain.filter((one) => one.cluster === cluster && one.kind === "unit").map(({ name }) => name),
  );
  const others: Causes[] = [];
  for (const one of isStopped(report) ? [] : inQuestion) {
    const behind = unitsBehind(one, units);
    const first = behind.at(-1);
    if (first === undefined || told.has(unitIdOf(first)) || !endsInFailure(behind, around)) continue;
    for (const link of behind) told.add(unitIdOf(link));
    others.push({ chain: [causeOf(cluster, first)], fix: fixOf(report, first, around) });
  }
  const concerns = ({ id }: MirrorWithState): boolean =>
    unit === undefined || inQuestion.some((one) => one.dueTo?.mirror === id || around.uses(unitIdOf(one), id));
  const last = main.chain.at(-1);
  const isMain = ({ kind, name, message }: Cause): boolean =>
    last?.kind === kind && last.name === name && last.message === message;
  const remotes = around.mirrors
    .filter((mirror) => isDown(mirror) && concerns(mirror))
    .map((mirror) => remoteCauseOf(cluster, mirror))
    .filter((cause) => !isMain(cause))
    .map((cause): Causes => ({ chain: [cause], fix: fixOfRemote(cluster) }));
  const own = main.fix ? [main] : [];
  return last?.kind === "mirror" ? [...own, ...remotes, ...others] : [...remotes, ...own, ...others];
}
