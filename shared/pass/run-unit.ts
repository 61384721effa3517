import { type ObjectRef, objectIdOf } from "../api/manifest.ts";
import type { Unit } from "../api/unit.ts";
import { withoutWarning } from "../cluster/health/warnings.ts";
import { describe, isRetryable } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, InputError, shorten } from "../diagnostics/errors.ts";
import { checkState, deletionPolicyOf, listsRendering, timesOf } from "../kinds/common/kind.ts";
import { isDone, type Outcome, type PruneOutcome, READY } from "../kinds/common/outcome.ts";
import { KINDS } from "../kinds/registry.ts";
import { KubeconfigError } from "../resolve/tenancy/access.ts";
import { kubeConfigOf, rightsDigestOf } from "../resolve/tenancy/rights.ts";
import type { Ledger } from "../store/ledger/ledger.ts";
import type { UnitStatus } from "../store/records/cluster.ts";
import { hasStale } from "../store/records/inventories.ts";
import { answerOr, kindStateOf } from "../store/records/kind-state.ts";
import type { Content } from "../store/values/composite.ts";
import { type Waiting, waitingSchema } from "../store/values/waiting.ts";
import { withFields } from "../system/log.ts";
import { isolate, type PassContext } from "./context/pass-context.ts";
import { specDigestOf } from "./deletion/inputs.ts";
import { recordHistory } from "./history.ts";
import { noteRemoteUid } from "./identity/overwrites.ts";
import { asLastRead, locatedOf, timeoutOf, type UnitInfo } from "./order/unit-info.ts";
import { mayBeRestored } from "./restores/rechecks.ts";
import { recordOwnWrites } from "./restores/unknown-writes.ts";
import { maskAbout } from "./secrets/clear-inputs.ts";
import { Concealment } from "./secrets/concealment.ts";
import { type Delays, pruningAfter, statusAfter } from "./status/status-after.ts";
import { Citations } from "./unit/citations.ts";
import { citedWait } from "./unit/cited-wait.ts";
import { withPresentVersions } from "./unit/keepers.ts";
import { pruneRunOf, runOf } from "./unit/kind-context.ts";
import { pruneObserved } from "./unit/observe.ts";
import { pruneListed } from "./unit/prune.ts";
import { type DeployTurn, NOT_STARTED, type PruneTurn, type Turn } from "./unit/turn.ts";

const LETTING_GO =
  "to let go of it and leave its objects, put it back in Git with spec.suspend: true, and remove it once it is Suspended";

/** The ids of the units that have any of these objects among their inputs. */
export function readersOf(ledger: Ledger, refs: readonly ObjectRef[]): string[] {
  const ids = new Set(refs.map(objectIdOf));
  return ledger.declarations.entries().flatMap(([id]) => {
    const unit = ledger.unitOf(id);
    const kubeconfig = kubeConfigOf(unit);
    const reads = [
      ...((unit && KINDS.of(unit).reads?.(unit)) ?? []),
      ...(kubeconfig ? [{ ...kubeconfig, apiVersion: "v1", kind: "Secret" }] : []),
    ];
    return reads.some((ref) => ids.has(objectIdOf(ref))) ? [id] : [];
  });
}

function delaysOf({ kind, unit, ports: { clock, timing } }: Turn, status: UnitStatus): Delays {
  const current = asLastRead(unit, status);
  return { ...timesOf(kind, current), now: clock.now(), timing, intervalMs: current.spec.interval };
}

/** Every log line of its ports names the cluster, the unit and its revision. */
function turnOf(context: PassContext, { id, status }: UnitInfo, unit: Unit, content: Content | undefined): Turn {
  const kind = KINDS.of(unit);
  const concealment = new Concealment(context, id, unit, content);
  const log = withFields(context.ports.log, { cluster: context.ledger.cluster, unit: id, revision: content?.revision });
  const ports = { ...context.ports, log: concealment.forLog(log) };
  const access = context.accessOf(id, unit);
  return { ...context, ...access, ports, id, kind, unit, status, concealment, notes: {}, written: [] };
}

async function deploy(turn: DeployTurn): Promise<Outcome> {
  const { id, kind, ledger, notes, rights } = turn;
  // A unit with nothing to write has its checks too. Or it would still owe them in a later outage, and repair no drift.
  if (mayBeRestored(ledger, id)) await turn.rechecks.beforeWriting(turn, {}, turn.located.target);
  if (kind.inventory === "ahead" && turn.checksDrift) await recordOwnWrites(turn);
  if (rights.observing && !kind.observe) {
    notes.observation = { count: 0, changes: [], uncompared: true };
    return READY;
  }
  const outcome = await (rights.observing && kind.observe ? kind.observe(runOf(turn)) : kind.deploy(runOf(turn)));
  checkState(kind, notes.kindState ?? kindStateOf(kind.state, ledger.statuses.get(id)));
  return outcome;
}

async function failedBy(turn: DeployTurn, error: unknown): Promise<Outcome> {
  const [bare, diagnostics] = [await isolate(turn, error), diagnosticsOf(error)];
  const cited = error instanceof InputError && (await new Citations(turn).of(diagnostics));
  const message = cited ? describe(...cited) : bare;
  return { kind: "failed", message, reached: "attempted", permanent: !diagnostics.some(isRetryable) };
}

async function prune(turn: PruneTurn): Promise<PruneOutcome> {
  const suspension = await turn.fluxObjects.beforeWriting(turn.id);
  if (suspension) return suspension;
  if (turn.removed && !deletionPolicyOf(turn.kind, turn.unit).deletesOnRemoval) return { kind: "done" };
  if (turn.rights.observing) return pruneObserved(turn);
  if (turn.kind.prune) return turn.kind.prune(pruneRunOf(turn));
  return turn.kind.inventory === "ahead" ? pruneListed(turn) : { kind: "done" };
}

/** Where the cluster is observed, only children are removed. */
async function hasLeftovers({ id, kind, ledger, rights }: Turn): Promise<boolean> {
  if (!listsRendering(kind)) return false;
  const inventory = await ledger.inventories.load(id);
  return rights.observing ? inventory.staleChildren.length > 0 : hasStale(inventory);
}

/** Runs a unit towards its target and records how that went. Throws only if the whole pass must stop. */
export async function reconcileUnit(context: PassContext, info: UnitInfo): Promise<void> {
  const { ledger, writer } = context;
  const { id, unit, declaration, status } = info;
  const located = locatedOf(info);
  if (unit === undefined || located === undefined) return;
  const [{ target, artifact }, assignment] = [located, context.assigned()];
  const rights = rightsDigestOf(context.accessOf(id, unit).rights);
  // Under other rights the same inputs may give another result, so nothing can be assumed to be in place.
  if (rights !== status?.rights) await ledger.inventories.invalidate(id);
  const spec = target === status?.target ? status.spec : specDigestOf(declaration.manifest);
  const turn: DeployTurn = {
    ...turnOf(context, info, unit, artifact),
    // What an earlier revision said of the root must not lock out a later one.
    ...context.accessOf(id, status?.target === target ? asLastRead(unit, status) : unit),
    declaration,
    assignment: ledger.interventions.assignment(assignment, id),
    located,
    // On a cluster that has taken the place of another, a unit that had to wait must not miss its check.
    checksDrift: info.driftCheckDue || ledger.status.redeploying === true,
    notes: {
      rights,
      spec,
      keepers: withPresentVersions(ledger, status?.keepers),
      ...(rights !== status?.rights && { observation: undefined }),
    },
  };
  const { concealment, notes, ports } = turn;
  concealment.addClear(async () => Object.entries(assignment.vars).flat());
  const outcome = await deploy(turn).catch((error: unknown) => failedBy(turn, error));
  if (turn.written.length > 0) context.noticeWritten(turn.written);
  if ("kind" in outcome && outcome.kind === "applied") await noteRemoteUid(turn);
  const noted = await concealment.forStatus({ ...NOT_STARTED, ...ledger.statuses.get(id), ...notes });
  const shown = await concealment.forOutcome(outcome);
  const after = statusAfter(noted, shown, located, delaysOf(turn, noted), await hasLeftovers(turn));
  const ended = concealment.withoutPastSecrets(after);
  // On every commit, an unchanged parent waits a moment for its children. That is not worth a write or an event.
  if (ended.state === "Progressing" && ended.waiting?.for === "health" && ledger.statuses.setUntilFlush(id, ended))
    return;
  const recorded = await recordHistory(turn, ended);
  await writer.status(id, () => recorded);
  if (after.state === "Failed" && withoutWarning(after.message) !== withoutWarning(status?.message ?? "")) {
    ports.log.warn("unit failed", { error: after.message });
  }
}

/** Deletes what the unit no longer renders or, if it is removed, all that it owns and then its records. */
export async function pruneUnit(context: PassContext, info: UnitInfo): Promise<void> {
  const { id, unit, declaration, status } = info;
  const { ledger, writer } = context;
  const removed = declaration.removed === true;
  // Without a readable spec, or the protection that it asks for, nothing says that deleting is allowed.
  if (unit === undefined || declaration.refused) return ledger.forget(id);
  const turn: PruneTurn = { ...turnOf(context, info, asLastRead(unit, status), status?.artifact), removed };
  const outcome = await prune(turn).catch(async (error: unknown): Promise<PruneOutcome> => {
    // A kubeconfig goes with its cluster. Without it, what the unit deployed is out of reach for good.
    if (removed && error instanceof KubeconfigError && error.isMissing) return { kind: "done" };
    return { kind: "failed", message: await isolate(turn, error) };
  });
  if (removed && isDone(outcome)) return ledger.forget(id);
  const fields = await turn.concealment.forStatus(turn.notes);
  const shown = await turn.concealment.forPruneOutcome(outcome);
  const now = context.ports.clock.now();
  // While it waits for its objects or another unit to end, its parent must not wait for ever.
  const awaitsEnd = "for" in shown && shown.for === "nextRun" && deletionPolicyOf(turn.kind, unit).awaitsTermination;
  const lingers = removed && "for" in shown && (awaitsEnd || shown.for === "unit");
  const since = lingers ? (status?.pruning?.since ?? now) : undefined;
  const isOverdue = awaitsEnd && now - (since ?? now) > timeoutOf(unit, status);
  const advised: PruneOutcome =
    removed && "message" in shown && (isOverdue || "kind" in shown)
      ? { kind: "failed", message: `${shorten(shown.message, 1200)}; ${LETTING_GO}` }
      : shown;
  await writer.status(id, (before = NOT_STARTED) => {
    const after = pruningAfter(before.pruning, advised, delaysOf(turn, before));
    const waitingToRun = after?.state === "Waiting" ? before.waitingToRun : undefined;
    return { ...before, waitingToRun, pruning: after && { ...after, since }, ...fields };
  });
}

/** Records why a unit is not being run, or that it waits for nothing any more. */
export async function recordWait(context: PassContext, info: UnitInfo, given?: Waiting): Promise<void> {
  const { ledger, writer, ports } = context;
  const waiting = given && (await citedWait(context, info, given));
  const { manifest } = info.declaration;
  // No turn will log the bug that makes a stored spec unreadable, if one does.
  if (manifest && !info.unit) answerOr(undefined, () => KINDS.decode(manifest), ports.log);
  const checked = info.location && "for" in info.location ? info.location.checked : undefined;
  const waitingToRun =
    waiting && waitingSchema.parse({ ...waiting, message: maskAbout(ledger, info.id, waiting.message) });
  return writer.status(info.id, (before) => {
    if (before === undefined && waiting === undefined) return undefined;
    // Even a return to the old source spec must then wait for a fresh check.
    return { ...NOT_STARTED, ...before, waitingToRun, ...(checked !== undefined && { sourceSpec: checked }) };
  });
}
