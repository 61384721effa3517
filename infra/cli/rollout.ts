import {
  promoteWave,
  type RolloutReport,
  reportRollouts,
  selectRollouts,
  setPaused,
} from "../../shared/fleet/rollouts.ts";
import { areHandled } from "../../shared/fleet/sync.ts";
import { InputError } from "../../shared/model/errors.ts";
import { PLAN_KEY } from "../../shared/model/key.ts";
import type { Rollout } from "../../shared/model/rollout.ts";
import { shortRevision } from "../../shared/model/stream.ts";
import type { Promotion } from "../../shared/rollout/promote.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { formatTable, oneLine, printJson, progress } from "./print.ts";
import { openTarget, type TargetOptions } from "./target.ts";

export interface RolloutOptions extends TargetOptions {
  readonly rollout?: string;
}

const NO_ROLLOUT = "the fleet has no Rollout, so every cluster moves at once";
const POLL_MS = 150;
const PLAN_WAIT_MS = 30_000;

function formatRollout({ name, paused, waves }: RolloutReport): string {
  const rows = waves.flatMap((wave) => [
    ...(wave.sources.length === 0 ? [[wave.name, "", "", "", "", "no cluster is in this wave"]] : []),
    ...wave.sources.flatMap(({ source, revision, state, updated, total, message, head, waitingFor }) => [
      ...(revision ? [[wave.name, source, shortRevision(revision), state, `${updated}/${total}`, message]] : []),
      ...(waitingFor ? [[wave.name, source, shortRevision(head), "Waiting", "", waitingFor]] : []),
    ]),
  ]);
  const table = formatTable([["WAVE", "SOURCE", "REVISION", "STATE", "CLUSTERS", "MESSAGE"], ...rows]);
  return `Rollout ${name}${paused ? " (paused)" : ""}\n${table}`;
}

/** A pass of the plan that began before the command may still move clusters, so the command outlasts it. */
async function untilPlanned(ports: Ports, ticket: number): Promise<void> {
  const deadline = ports.clock.now() + PLAN_WAIT_MS;
  while (!(await areHandled(ports, new Map([[PLAN_KEY, ticket]])))) {
    if (ports.clock.now() > deadline) return progress("It is recorded, but the plan has not taken it up yet.");
    await ports.clock.sleep(POLL_MS);
  }
}

async function open(options: RolloutOptions): Promise<{ ports: Ports; rollouts: Rollout[] }> {
  const { ports } = await openTarget(options);
  return { ports, rollouts: await selectRollouts(ports, options.rollout) };
}

export async function status(options: RolloutOptions): Promise<void> {
  const { ports, rollouts } = await open(options);
  const reports = await reportRollouts(ports, rollouts);
  if (options.output === "json") printJson({ rollouts: reports });
  else console.log(reports.map(formatRollout).join("\n\n") || "No Rollout: every cluster moves at once.");
}

export async function pause(paused: boolean, options: RolloutOptions): Promise<void> {
  const { ports, rollouts } = await open(options);
  if (rollouts.length === 0) throw new InputError(NO_ROLLOUT);
  const tickets = await Promise.all(rollouts.map((rollout) => setPaused(ports, rollout, paused)));
  await untilPlanned(ports, Math.max(...tickets));
  const names = rollouts.map(({ name }) => name);
  if (options.output === "json") printJson({ [paused ? "paused" : "resumed"]: names });
  else console.log(`${paused ? "Paused" : "Resumed"} ${names.join(", ")}.`);
}

export async function promote(name: string | undefined, options: RolloutOptions & Promotion): Promise<void> {
  const { ports, rollouts } = await open(options);
  const [rollout, ...others] = rollouts;
  if (rollout === undefined) throw new InputError(NO_ROLLOUT);
  if (others.length > 0) throw new InputError("the fleet has several Rollouts; name one with --rollout");
  const { ticket, wave, promoted } = await promoteWave(ports, rollout, { ...options, wave: name });
  await untilPlanned(ports, ticket);
  if (options.output === "json") return printJson({ rollout: rollout.name, wave, promoted });
  for (const { source, revision } of promoted) {
    console.log(oneLine(`Promoted ${shortRevision(revision)} of ${source} to wave ${wave}.`));
  }
  const [report] = await reportRollouts(ports, rollouts);
  if (report) console.log(`\n${formatRollout(report)}`);
}
