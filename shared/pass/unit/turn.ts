import type { ObjectRef } from "../../api/manifest.ts";
import type { LabelledOwner } from "../../api/owner-labels.ts";
import type { Unit } from "../../api/unit.ts";
import type { Kind } from "../../kinds/common/kind.ts";
import type { Located } from "../../resolve/sources/located.ts";
import type { Access } from "../../resolve/tenancy/access.ts";
import type { Declaration, UnitStatus } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import type { PassContext } from "../context/pass-context.ts";
import type { Concealment } from "../secrets/concealment.ts";

/** The pass's own side of one unit's run. The kind gets only what `kind-context.ts` makes of it. */
export interface Turn extends PassContext, Access {
  readonly id: string;
  readonly kind: Kind;
  readonly unit: Unit;
  /** As it was when the run began. */
  readonly status: UnitStatus | undefined;
  readonly concealment: Concealment;
  /** What the status gets when the run ends. */
  readonly notes: Partial<UnitStatus>;
  /** The objects that the run has written. */
  readonly written: ObjectRef[];
}

export interface DeployTurn extends Turn {
  readonly declaration: Declaration;
  readonly assignment: Assignment;
  readonly located: Located;
  readonly checksDrift: boolean;
  /** The hash of what the run has set out to write, whether or not the cluster has taken it. */
  attempted?: string | undefined;
}

export interface PruneTurn extends Turn {
  readonly removed: boolean;
}

export function labelledOwner({ unit: { namespace, name }, kind: { group } }: Turn): LabelledOwner {
  return { namespace, name, group };
}

export const NOT_STARTED: UnitStatus = { state: "Progressing", message: "", failures: 0 };

/** Records that the unit is about to change the cluster, with this change to its kind's state. */
export async function begin(turn: DeployTurn, change?: object): Promise<void> {
  const { id, ledger, located, notes } = turn;
  const { target, artifact } = located;
  const kindState = { ...ledger.statuses.get(id)?.kindState, ...change };
  const fields = await turn.concealment.forStatus(change ? { kindState } : {});
  await turn.writer.status(id, (before) => {
    // A retry stays Failed until it succeeds, and is due again by itself if this run dies.
    if (before?.target === target && before.state === "Failed") {
      return { ...before, ...fields, ...(change && { unhealthySince: undefined }) };
    }
    const started = { target, spec: notes.spec, reached: "started" as const, message: `applying ${artifact.revision}` };
    const cleared = { unhealthySince: undefined, waitingToRun: undefined };
    return { ...before, ...NOT_STARTED, ...started, ...fields, ...cleared };
  });
}
