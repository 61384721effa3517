import { InputError } from "../../shared/diagnostics/errors.ts";
import { type InvalidRollout, pauseRollouts, readRollouts, requireRollouts } from "../../shared/operate/rollouts.ts";
import { areHandled } from "../../shared/operate/sync.ts";
import type { Promotion, PromotionReport } from "../../shared/rollout/controls/promote.ts";
import { promotionNotesOf } from "../../shared/rollout/controls/promotion-notes.ts";
import {
  previewPromotion,
  promoteWave,
  type RolloutReport,
  reportRollouts,
} from "../../shared/rollout/controls/rollouts.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import type { Tickets } from "../../shared/scheduling/wake.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { pollUntil } from "../../shared/system/clock.ts";
import { type BackendOptions, openBackend } from "./backend.ts";
import { confirm, formatTable, oneLine, printJson, printResult, progress } from "./print.ts";

export interface RolloutOptions extends BackendOptions {
  readonly rollout?: string;
}

const PLAN_WAIT_MS = 30_000;

function formatPromotion(verb: string, report: PromotionReport): string[] {
  const lines = report.promoted.map(
    ({ source, revision }) => `${verb} ${shortRevision(revision)} of ${source} to wave ${report.wave}.`,
  );
  return [...lines, ...promotionNotesOf(report)].map(oneLine);
}

/** With the command that releases exactly these revisions, even if newer ones arrive first. */
function formatOffer(rollout: string, offer: PromotionReport): string {
  // Without the name of a branch or a tag, which a shell might read as something else.
  const idOf = (revision: string): string => shortRevision(revision).replace(/^.*:/, "");
  const revisions = new Set(offer.promoted.map(({ revision }) => `--revision ${idOf(revision)}`));
  const command = `fairlead rollout promote ${offer.wave} --rollout ${rollout} ${[...revisions].join(" ")}`;
  return [...formatPromotion("You can promote", offer), `  ${oneLine(command)}`].join("\n");
}

function formatRollout({ name, paused, waves }: RolloutReport): string {
  const rows = waves.flatMap((wave) => [
    ...(wave.sources.length === 0 ? [[wave.name, "", "", "", "", "no cluster is in this wave"]] : []),
    ...wave.sources.flatMap(({ source, revision, state, updated, total, message, head, waitingFor }) => [
      ...(revision ? [[wave.name, source, shortRevision(revision), state, `${updated}/${total}`, message]] : []),
      ...(waitingFor ? [[wave.name, source, shortRevision(head), "Waiting", "", waitingFor]] : []),
    ]),
  ]);
  const table = formatTable([["WAVE", "SOURCE", "REVISION", "STATE", "CLUSTERS", "MESSAGE"], ...rows]);
  const offers = waves.flatMap(({ promotable }) => (promotable ? formatOffer(name, promotable) : []));
  return [`Rollout ${name}${paused ? " (paused)" : ""}\n${table}`, ...offers].join("\n\n");
}

/** A pass of the plan that began before the command may still move clusters, so the command outlasts it. */
async function untilPlanned(ports: Ports, tickets: Tickets): Promise<void> {
  if (await pollUntil(ports.clock, ports.clock.now() + PLAN_WAIT_MS, () => areHandled(ports, tickets))) return;
  progress("It is recorded, but the plan has not taken it up yet.");
}

function formatInvalid({ name, error, effect, holds }: InvalidRollout): string {
  const held = holds.length > 0 ? [`It holds ${holds.join(", ")}.`] : [];
  return [`Rollout ${name} is Invalid: ${error}`, effect, ...held].map(oneLine).join("\n");
}

export async function status(options: RolloutOptions): Promise<void> {
  const report = await readRollouts(await openBackend(options), options.rollout);
  const parts = [...report.invalid.map(formatInvalid), ...report.rollouts.map(formatRollout)];
  printResult(options, report, parts.join("\n\n") || "No Rollout: every cluster moves at once.");
}

export async function pause(paused: boolean, options: RolloutOptions): Promise<void> {
  const ports = await openBackend(options);
  const { names, tickets, message } = await pauseRollouts(ports, options.rollout, paused);
  await untilPlanned(ports, tickets);
  printResult(options, { [paused ? "paused" : "resumed"]: names }, message);
}

export async function promote(name: string | undefined, options: RolloutOptions & Promotion): Promise<void> {
  const ports = await openBackend(options);
  const [rollout, ...others] = await requireRollouts(ports, options.rollout);
  if (others.length > 0) throw new InputError("the fleet has several Rollouts; name one with --rollout");
  const preview = await previewPromotion(ports, rollout, { ...options, wave: name });
  if (options.revision === undefined && process.stdin.isTTY && process.stderr.isTTY && options.output !== "json") {
    for (const line of formatPromotion("This promotes", preview)) progress(line);
    if (!(await confirm("Go on?"))) throw new InputError("nothing was promoted");
  }
  const { tickets, report } = await promoteWave(ports, rollout, preview, options.force);
  await untilPlanned(ports, tickets);
  if (options.output === "json") return printJson({ rollout: rollout.name, ...report });
  console.log(formatPromotion("Promoted", report).join("\n"));
  const [after] = await reportRollouts(ports, [rollout]);
  if (after) console.log(`\n${formatRollout(after)}`);
}
