import { z } from "zod";
import type { UnitState } from "../../api/unit-id.ts";

const message = z.string();
/** The id of a unit, or of a source, on the same cluster. */
const unit = z.string().optional();
/** A mirror's id. */
const mirror = z.string().optional();

export const waitingSchema = z.discriminatedUnion("for", [
  z.object({ for: z.enum(["fetch", "remote"]), mirror, message }),
  z.object({ for: z.enum(["unit", "stuckUnit", "health"]), unit, message }),
  z.object({
    for: z.literal("change"),
    unit,
    message,
    /** The field of the unit's spec that names what is missing. */
    field: z
      .array(z.union([z.string(), z.number()]))
      .readonly()
      .optional(),
    /** A digest of what the message was made from, once it names that field's file and line. */
    cited: z.string().optional(),
  }),
  z.object({ for: z.literal("fix"), unit, mirror, message }),
  z.object({ for: z.enum(["assignment", "wave", "capacity", "nextRun", "approval", "resume", "validSpec"]), message }),
]);

/** Why something cannot go on yet. It is returned in place of a result, from which `"for" in result` tells it apart. */
export type Waiting = z.output<typeof waitingSchema>;

/** The state that each wait is shown as. `endsSoon`: nothing is wrong, and nobody has to act. */
const MEANINGS: Readonly<Record<Waiting["for"], { state: Exclude<UnitState, "Ready">; endsSoon: boolean }>> = {
  /** A fresh check of a source, or a snapshot that is being fetched again. */
  fetch: { state: "Waiting", endsSoon: true },
  /** A remote that is failing. */
  remote: { state: "Waiting", endsSoon: false },
  /** The plan, which has yet to assign the fleet repository's head. */
  assignment: { state: "Waiting", endsSoon: true },
  /** The cluster's wave of a Rollout. */
  wave: { state: "Waiting", endsSoon: true },
  /** Another unit that is under way: a parent, a dependency, or one that objects may have moved to. */
  unit: { state: "Waiting", endsSoon: true },
  /** Such a unit that is not under way. */
  stuckUnit: { state: "Waiting", endsSoon: false },
  /** A lifted unit or source, whose health is part of that of a unit that has applied. */
  health: { state: "Progressing", endsSoon: false },
  /** Room among the units that run at once. */
  capacity: { state: "Waiting", endsSoon: true },
  /** The unit's own next run, which goes on where this one has ended. */
  nextRun: { state: "Progressing", endsSoon: true },
  /** A person's approval of a deletion. */
  approval: { state: "Held", endsSoon: false },
  /** The end of a suspension. */
  resume: { state: "Suspended", endsSoon: false },
  /** A change in Git or in the cluster, such as a missing source being added. */
  change: { state: "Waiting", endsSoon: false },
  /** The correction of a mistake, such as a branch that does not exist or a cycle of dependencies. */
  fix: { state: "Failed", endsSoon: false },
  /** A version of the unit that can be run. */
  validSpec: { state: "Invalid", endsSoon: false },
};

/** The message of a wait for `resume` that no command has caused. */
export const SUSPENDED_IN_GIT = "spec.suspend is true";

export function stateOfWaiting(waiting: Waiting): Exclude<UnitState, "Ready"> {
  return MEANINGS[waiting.for].state;
}

export function endsSoon(waiting: Waiting | undefined): boolean {
  return waiting !== undefined && MEANINGS[waiting.for].endsSoon;
}

/** The one to report: the first that needs somebody to act, or else the first. */
export function longestOf<W extends Waiting>(waits: readonly W[]): W | undefined {
  return waits.find((waiting) => !endsSoon(waiting)) ?? waits[0];
}

export function waitingForUnit(id: string, isUnderWay: boolean, text: string): Waiting {
  return { for: isUnderWay ? "unit" : "stuckUnit", unit: id, message: text };
}

export const waveWaitSchema = z.object({
  /** The first of the clusters that have halted the Rollout. */
  halter: z.string().optional(),
  /** What a person can run to end the wait. */
  command: z.string().optional(),
});

/** What a state is due to, for `why` to follow. Messages are only for people. */
export interface DueTo {
  /** The id of a unit, or a source, on the same cluster. */
  readonly unit?: string;
  /** A mirror's id. */
  readonly mirror?: string;
  readonly wave?: z.output<typeof waveWaitSchema>;
}

/** The link that `why` follows. */
export function dueToOfWaiting(waiting: Waiting | undefined): DueTo | undefined {
  if (waiting === undefined) return undefined;
  if ("unit" in waiting && waiting.unit !== undefined) return { unit: waiting.unit };
  if ("mirror" in waiting && waiting.mirror !== undefined) return { mirror: waiting.mirror };
  return waiting.for === "wave" ? { wave: {} } : undefined;
}
