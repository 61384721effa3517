import { z } from "zod";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { resume, retry, suspend } from "../../shared/operate/actions.ts";
import { approveDeletions, approveOverwrites } from "../../shared/operate/approve.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { describeScope } from "../../shared/operate/scope.ts";
import { requestSync } from "../../shared/operate/sync.ts";
import { promotionNotesOf } from "../../shared/rollout/controls/promotion-notes.ts";
import { promoteWave, selectRollouts, setPaused } from "../../shared/rollout/controls/rollouts.ts";
import { listDeadLetters, retryDeadLetter } from "../../shared/scheduling/dead-letters.ts";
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
  const letter = (await listDeadLetters(ports)).find((one) => one.id === id);
  if (letter === undefined) throw new InputError(`${id} is no longer a dead letter`);
  await retryDeadLetter(ports, letter);
  return `${letter.key ? "Retrying" : "Forgot"} ${id}.`;
}

async function promote(ports: Ports, asked: Extract<Action, { action: "promote" }>): Promise<string> {
  const notes: string[] = [];
  for (const rollout of await selectRollouts(ports, asked.rollout)) {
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
      await { suspend, resume, retry }[asked.action](ports, asked, { who, why: asked.why });
      return `${{ suspend: "Suspended", resume: "Resumed", retry: "Retrying" }[asked.action]} ${describeScope(asked)}.`;
    case "rollback": {
      const revision = await rollback(ports, asked, String(asked.number), { who, why: asked.why });
      return `Pinned ${describeScope(asked)} to ${shortRevision(revision)}, until it is unpinned.`;
    }
    case "unpin":
      await unpin(ports, asked, { who, why: asked.why });
      return `Unpinned ${describeScope(asked)}.`;
    case "approve":
      if (await approveOverwrites(ports, asked.cluster, asked.id))
        return `Approved the overwrites on ${asked.cluster}.`;
      await approveDeletions(ports, asked.cluster, asked.id);
      return `Approved the deletions on ${asked.cluster}.`;
    case "pause":
      for (const one of await selectRollouts(ports, asked.rollout)) await setPaused(ports, one, asked.paused);
      return `${asked.paused ? "Paused" : "Resumed"} ${asked.rollout}.`;
    case "promote":
      return promote(ports, asked);
    case "redrive":
      return redrive(ports, asked.id);
  }
}
