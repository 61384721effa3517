import { z } from "zod";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { resume, retry, suspend } from "../../shared/operate/actions.ts";
import { approveDeletions, approveOverwrites } from "../../shared/operate/approve.ts";
import { retryDeadLetters } from "../../shared/operate/dead-letters.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { pauseRollouts, requireRollouts } from "../../shared/operate/rollouts.ts";
import { describeScope } from "../../shared/operate/scope.ts";
import { requestSync } from "../../shared/operate/sync.ts";
import { promotionNotesOf } from "../../shared/rollout/controls/promotion-notes.ts";
import { promoteWave } from "../../shared/rollout/controls/rollouts.ts";
import { listDeadLetters } from "../../shared/scheduling/dead-letters.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";

const name = z.string().min(1);

export const actionSchema = z.discriminatedUnion("action", [
  z.strictObject({ action: z.literal("sync"), cluster: name.optional() }),
  z.strictObject({
    action: z.enum(["suspend", "resume", "retry"]),
    cluster: name.optional(),
    unit: name.optional(),
    why: z.string(),
  }),
  z.strictObject({ action: z.literal("rollback"), cluster: name, unit: name, number: z.int(), why: z.string() }),
  z.strictObject({ action: z.literal("unpin"), cluster: name, unit: name.optional(), why: z.string() }),
  z.strictObject({ action: z.literal("approve"), cluster: name, id: name }),
  z.strictObject({ action: z.literal("pause"), rollout: name, paused: z.boolean() }),
  z.strictObject({
    action: z.literal("promote"),
    rollout: name,
    wave: name,
    promoted: z.array(z.object({ stream: name, revision: name })).min(1),
    endsSoakOf: z.array(name),
  }),
  z.strictObject({ action: z.literal("redrive"), id: name }),
]);
export type Action = z.output<typeof actionSchema>;

async function redrive(ports: Ports, id: string): Promise<string> {
  const letters = (await listDeadLetters(ports)).filter((one) => one.id === id);
  const [retried] = await retryDeadLetters(ports, letters);
  if (retried === undefined) throw new InputError(`${id} is no longer a dead letter`);
  if (retried.result === "failed") throw new InputError(retried.message);
  return retried.message;
}

async function approve(ports: Ports, { cluster, id }: { cluster: string; id: string }, who: string): Promise<string> {
  const one = (await approveOverwrites(ports, cluster, id, who)) ?? (await approveDeletions(ports, cluster, id, who));
  const what = `${"overwrites" in one ? "overwrites" : "deletions"} on ${cluster}`;
  return one.repeated ? `The ${what} were approved already.` : `Approved the ${what}.`;
}

async function promote(ports: Ports, asked: Extract<Action, { action: "promote" }>): Promise<string> {
  const notes: string[] = [];
  for (const rollout of await requireRollouts(ports, asked.rollout)) {
    notes.push(...promotionNotesOf((await promoteWave(ports, rollout, asked)).report));
  }
  const revisions = asked.promoted.map(({ revision }) => shortRevision(revision)).join(", ");
  return [`Promoted ${revisions} to wave ${asked.wave}.`, ...notes].join(" ");
}

/** Does what the command of that name does, and answers a sentence for the operator. */
export async function perform(ports: Ports, asked: Action, who: string): Promise<string> {
  switch (asked.action) {
    case "sync":
      await requestSync(ports, asked.cluster === undefined ? [] : [asked.cluster]);
      return `Asked for a sync of ${describeScope(asked)}.`;
    case "suspend":
    case "resume":
    case "retry":
      return { suspend, resume, retry }[asked.action](ports, asked, { who, why: asked.why });
    case "rollback": {
      const revision = await rollback(ports, asked, String(asked.number), { who, why: asked.why });
      return `Pinned ${describeScope(asked)} to ${shortRevision(revision)}, until it is unpinned.`;
    }
    case "unpin":
      await unpin(ports, asked, { who, why: asked.why });
      return `Unpinned ${describeScope(asked)}.`;
    case "approve":
      return approve(ports, asked, who);
    case "pause":
      return (await pauseRollouts(ports, asked.rollout, asked.paused)).message;
    case "promote":
      return promote(ports, asked);
    case "redrive":
      return redrive(ports, asked.id);
  }
}
