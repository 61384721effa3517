import { digestOf } from "../formats/digest.ts";
import type { Kind } from "../kinds/common/kind.ts";
import { KINDS } from "../kinds/registry.ts";
import type { Ledger } from "../store/ledger/ledger.ts";
import { shortIdOf, type UnitStatus } from "../store/records/cluster.ts";
import { answerOr, kindStateOf } from "../store/records/kind-state.ts";
import type { PassContext } from "./context/pass-context.ts";
import type { Decisions, Scheduler } from "./order/scheduler.ts";

/** The status of a unit that is due now, and whose failures no longer count against it. */
function afterRequest(kind: Kind | undefined, status: UnitStatus, force: boolean, now: number): UnitStatus {
  const { pruning } = status;
  const state = answerOr(undefined, () => kind?.afterRequest?.(kindStateOf(kind.state, status), force));
  return {
    ...status,
    failures: 0,
    nextAt: now,
    pruning: pruning && { ...pruning, failures: 0, nextAt: undefined },
    ...(state && { kindState: { ...state } }),
  };
}

async function forgetApplied({ inventories }: Ledger, id: string): Promise<void> {
  if (inventories.header(id) === undefined) return;
  const inventory = await inventories.load(id);
  const entries = inventory.entries.map((entry) => (entry.stale ? entry : { ...entry, digest: undefined }));
  await inventories.save(id, { ...inventory, entries, hash: undefined, inputs: undefined });
}

/**
 * Moves what `retry` and `sync --force` ask for into the units' own records. A running unit would overwrite those, so its
 * request waits.
 */
export async function takeUpRequests({ ledger, writer, ports }: PassContext, scheduler: Scheduler): Promise<void> {
  const requests = ledger.interventions.requests().filter(({ id }) => !scheduler.running.has(id));
  for (const { id, force } of requests) {
    const kind = KINDS.ofId(id);
    if (force && kind?.inventory === "ahead") await forgetApplied(ledger, id);
    await writer.status(id, (status) => status && afterRequest(kind, status, force, ports.clock.now()));
    scheduler.driftChecks.makeDue(id);
  }
  if (requests.length > 0) await ledger.interventions.settle(requests.map(({ id }) => id));
}

/**
 * Tells `fairlead wait` which units have work left, until none has. A unit's own record cannot say that: it shows the last
 * result until the next run has something to write. Call it once the other units' waits are stored.
 */
export async function answerRollCall(pass: PassContext, id: string, steps: Decisions["steps"]): Promise<void> {
  const last = pass.ledger.status.rollCall;
  if (last?.id === id && last.busy.length === 0) return;
  const busy = steps.flatMap(({ info, step }) =>
    step.do === "nothing" || step.do === "wait" ? [] : shortIdOf(info.id),
  );
  await pass.ledger.updateStatus({ rollCall: { id, assignment: digestOf(pass.assigned()), busy } });
}
