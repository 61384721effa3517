import { unitIdOf } from "../api/unit-id.ts";
import { InputError, unlessThrown } from "../diagnostics/errors.ts";
import { shellWord } from "../formats/shell.ts";
import { KINDS } from "../kinds/registry.ts";
import { dependenciesOf } from "../pass/order/unit-info.ts";
import { lineageOf } from "../resolve/tenancy/lineage.ts";
import { selectRollouts } from "../rollout/controls/rollouts.ts";
import type { Ports } from "../scheduling/ports.ts";
import { clusterStatusRef } from "../store/records/cluster.ts";
import { planRef, readAssignment } from "../store/records/fleet.ts";
import { historiesOf } from "../store/records/history.ts";
import { readMirrors } from "../store/records/mirrors.ts";
import { readStoredUnits } from "../store/records/revisions.ts";
import { healthAwaitedBy } from "../store/records/unit-report.ts";
import { partsOf } from "../store/values/composite.ts";
import { mirrorIdOf } from "../store/values/mirror.ts";
import { type Causes, listFailures, type Surroundings, traceCauses } from "./causes.ts";
import { type Fix, waysOf } from "./fixes.ts";
import { chooseUnitVersion } from "./rollback.ts";
import { type OnCluster, resolveScope } from "./scope.ts";
import type { ClusterReport } from "./status/reports.ts";
import { readClusterStatus } from "./status/status.ts";

/** `chain` and `fix` are those of the state that was asked about. */
export interface Explanation extends OnCluster, Causes {
  /** Every failure that is due to no other, that one included, in the order in which to deal with them. */
  readonly failures: Causes[];
}

/** What a command needs to reach the same backend, such as `--stage prod`. `stopped`: none would be heard. */
export type BackendFlags = readonly string[] | "stopped";

/** Each costs a read of its history. */
const MAX_ROLLBACKS = 20;

/** The failed units that `fairlead rollback` would accept. */
async function readRestorable(
  { records }: Ports,
  { name, units }: ClusterReport,
  asked?: string,
): Promise<Set<string>> {
  const failed = units.filter(({ state }) => state === "Failed").map(unitIdOf);
  const ids = [...failed.filter((id) => id === asked), ...failed].slice(0, MAX_ROLLBACKS);
  const check = async (id: string): Promise<string> => {
    chooseUnitVersion((await records.get(historiesOf(name).ref(id))) ?? [], undefined);
    return id;
  };
  return new Set((await Promise.all(ids.map((id) => unlessThrown(InputError, check(id))))).flatMap((id) => id ?? []));
}

async function readSurroundings(ports: Ports, report: ClusterReport, asked?: string): Promise<Surroundings> {
  const { records } = ports;
  const users = await Promise.all([records.get(planRef), records.get(clusterStatusRef(report.name))]);
  const used = users.flatMap((one) => one?.mirrors ?? []);
  const [mirrors, restorable] = await Promise.all([readMirrors(records, used), readRestorable(ports, report, asked)]);
  const isWell = report.state === "Ready" && mirrors.every(({ state }) => state?.error === undefined);
  const { declarations, statuses } = isWell ? {} : await readStoredUnits(records, report.name);
  const children = Map.groupBy(declarations?.keys() ?? [], (id) => declarations?.get(id)?.parent);

  /** A unit that has never been applied may use any. */
  const takesFrom = (id: string, mirror: string): boolean => {
    const artifact = statuses?.get(id)?.artifact;
    const contents = [artifact, ...partsOf(artifact).map(({ content }) => content)];
    return contents.some((one) => one === undefined || ("mirror" in one && mirrorIdOf(one.mirror) === mirror));
  };
  return {
    mirrors,
    uses: (unit, mirror) =>
      users[0]?.mirrors.includes(mirror) ||
      lineageOf(unit, (id) => declarations?.get(id)?.parent).some((id) => takesFrom(id, mirror)),
    awaitedBy(id) {
      const [unit, status] = [KINDS.unitOf(declarations?.get(id)?.manifest), statuses?.get(id)];
      if (status?.waitingToRun || !healthAwaitedBy(status)) return dependenciesOf(unit);
      const own = children.get(id) ?? [];
      return (unit && KINDS.of(unit).awaits?.(unit, own, KINDS)) ?? own;
    },
    canRollBack: (id) => restorable.has(id),
  };
}

/** In a fleet with several Rollouts, the command of a wave must name its own. */
async function withRollout(ports: Ports, report: ClusterReport): Promise<ClusterReport> {
  const wave = report.dueTo?.wave;
  if (wave?.command === undefined || (await selectRollouts(ports, undefined)).length < 2) return report;
  const rollout = (await readAssignment(ports.records, report.name))?.membership?.rollout;
  const command = rollout === undefined ? wave.command : `${wave.command} --rollout ${shellWord(rollout)}`;
  return { ...report, dueTo: { ...report.dueTo, wave: { ...wave, command } } };
}

type Traced = Omit<Explanation, keyof OnCluster>;

async function trace(ports: Ports, given: ClusterReport, unit: string | undefined, seen: string[]): Promise<Traced> {
  const [report, around] = await Promise.all([withRollout(ports, given), readSurroundings(ports, given, unit)]);
  const main = traceCauses(report, unit, around);
  const failures = listFailures(report, unit, around, main);
  const halter = main.chain.at(-1)?.kind === "wave" ? report.dueTo?.wave?.halter : undefined;
  const other = halter === undefined || seen.includes(halter) ? undefined : await readClusterStatus(ports, halter);
  if (other === undefined) return { ...main, failures };
  const further = await trace(ports, other, undefined, [...seen, other.name]);
  const whole = { chain: [...main.chain, ...further.chain], fix: further.fix };
  const there = further.failures.map((one) => (one.chain === further.chain ? whole : one));
  const all = [...there, ...failures.filter((one) => one !== main)];
  const isRemote = ({ chain }: Causes): boolean => chain.length === 1 && chain[0]?.kind === "mirror";
  const remotes = new Map(all.filter(isRemote).map((one) => [one.chain[0]?.name, one]));
  return { ...whole, failures: [...remotes.values(), ...all.filter((one) => !isRemote(one))] };
}

function withFlags({ advice, command, otherwise }: Fix, flags: BackendFlags): Fix {
  if (flags === "stopped") return { advice: command ? `Start Fairlead again. ${advice}` : advice };
  return {
    advice,
    command: command && [command, ...flags.map(shellWord)].join(" "),
    ...(otherwise && { otherwise: withFlags(otherwise, flags) }),
  };
}

/** A stored message knows no backend, so where it names one of the fix's commands, it gets the whole of that. */
function completed({ chain, fix: bare }: Causes, flags: BackendFlags): Causes {
  const fix = bare && withFlags(bare, flags);
  const commands = waysOf(fix).flatMap(({ command }) => command ?? []);
  const inFull = (whole: string, start: string): string => {
    const command = commands.find((one) => `${one} `.startsWith(`${start} `));
    return command === undefined ? whole : `\`${command}\``;
  };
  return { chain: chain.map((one) => ({ ...one, message: one.message.replace(/`(fairlead [^`]+)`/g, inFull) })), fix };
}

/**
 * Follows dependencies, mirrors and waves from a cluster, or one of its units, to the causes of its state.
 * @throws InputError for a cluster or a unit that does not exist.
 */
export async function explain(
  ports: Ports,
  cluster: string,
  unitText?: string,
  flags: BackendFlags = [],
): Promise<Explanation> {
  const report = await readClusterStatus(ports, cluster);
  // A Cluster that has never been valid has a report, and no assignment.
  const { unit } = report && unitText === undefined ? {} : await resolveScope(ports, { cluster, unit: unitText });
  const traced = report ? await trace(ports, report, unit, [cluster]) : { chain: [], failures: [] };
  return { cluster, unit, ...completed(traced, flags), failures: traced.failures.map((one) => completed(one, flags)) };
}
