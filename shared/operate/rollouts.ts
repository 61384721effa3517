import type { Rollout } from "../api/rollout.ts";
import { counted } from "../diagnostics/counted.ts";
import { InputError } from "../diagnostics/errors.ts";
import { type RolloutReport, reportRollouts, selectRollouts, setPaused } from "../rollout/controls/rollouts.ts";
import type { Ports } from "../scheduling/ports.ts";
import type { Tickets } from "../scheduling/wake.ts";
import { assignments, planRef } from "../store/records/fleet.ts";
import { rolloutControls } from "../store/records/rollouts.ts";

export interface InvalidRollout {
  /** Its place in Git, if its name cannot be read. */
  readonly name: string;
  readonly error: string;
  /** The clusters that get no new revision until it is fixed or removed. */
  readonly holds: string[];
  /** What the mistake means for the fleet, in words. */
  readonly effect: string;
}

export interface RolloutsReport {
  /** Those in force, each as it last was valid. */
  readonly rollouts: RolloutReport[];
  readonly invalid: InvalidRollout[];
}

function effectOf(holds: readonly string[], isInForce: boolean): string {
  if (isInForce) return "Its last valid version stays in force.";
  if (holds.length === 0) return "It holds no cluster.";
  return `It keeps every new revision from ${counted(holds.length, "cluster")} until it is fixed or removed.`;
}

async function readInvalid({ records }: Ports, inForce: readonly Rollout[]): Promise<InvalidRollout[]> {
  const problems = ((await records.get(planRef))?.problems ?? []).filter(({ rollout }) => rollout !== undefined);
  if (problems.length === 0) return [];
  const assigned = [...(await records.values(assignments))];
  return [...Map.groupBy(problems, ({ rollout = "" }) => rollout)].map(([name, own]) => {
    const isInForce = inForce.some((rollout) => rollout.name === name);
    const members = assigned.filter(([, one]) => "roots" in one && one.membership?.rollout === name);
    const holds = isInForce ? [] : members.map(([cluster]) => cluster).sort();
    return { name, error: own.map(({ message }) => message).join("; "), holds, effect: effectOf(holds, isInForce) };
  });
}

/**
 * The named Rollout or, if none is named, all, whether valid or not.
 * @throws InputError for a name that the fleet does not have.
 */
export async function readRollouts(ports: Ports, name?: string): Promise<RolloutsReport> {
  const all = await selectRollouts(ports, undefined);
  const invalid = (await readInvalid(ports, all)).filter((one) => name === undefined || one.name === name);
  const isKnown = name === undefined || invalid.length > 0;
  const chosen = isKnown ? all.filter((one) => (name ?? one.name) === one.name) : await selectRollouts(ports, name);
  return { rollouts: await reportRollouts(ports, chosen), invalid };
}

/**
 * The Rollouts that a command can be given to: the named one or, if none is named, all.
 * @throws InputError if there is none.
 */
export async function requireRollouts(ports: Ports, name: string | undefined): Promise<[Rollout, ...Rollout[]]> {
  const all = await selectRollouts(ports, undefined);
  const [first, ...others] = all.filter((one) => (name ?? one.name) === one.name);
  if (first) return [first, ...others];
  const [invalid] = (await readRollouts(ports, name)).invalid;
  if (invalid === undefined) throw new InputError("the fleet has no Rollout, so every cluster moves at once");
  throw new InputError(`the Rollout ${invalid.name} is invalid, and takes no command: ${invalid.error}`);
}

/** Pauses or resumes, and says which it found so already. The change is in force once the plan has handled the tickets. */
export async function pauseRollouts(
  ports: Ports,
  name: string | undefined,
  paused: boolean,
): Promise<{ names: string[]; tickets: Tickets; message: string }> {
  const rollouts = await requireRollouts(ports, name);
  const [verb, state] = paused ? ["Paused", "paused already"] : ["Resumed", "not paused"];
  const sentences: string[] = [];
  const tickets: Tickets[] = [];
  for (const rollout of rollouts) {
    const wasPaused = (await ports.records.get(rolloutControls.ref(rollout.name)))?.paused ?? false;
    tickets.push(await setPaused(ports, rollout, paused));
    sentences.push(wasPaused === paused ? `${rollout.name} was ${state}.` : `${verb} ${rollout.name}.`);
  }
  return { names: rollouts.map((one) => one.name), tickets: tickets.flat(), message: sentences.join(" ") };
}
