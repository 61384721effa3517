import type { Manifest, ObjectRef } from "../../api/manifest.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import { ApiError } from "../../cluster/connection/api.ts";
import { writeEach } from "../../cluster/objects/objects.ts";
import { messageOf, UnreachableError } from "../../diagnostics/errors.ts";
import { objectAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { reportOf } from "../../store/records/unit-report.ts";
import { endsSoon } from "../../store/values/waiting.ts";
import type { PassSite } from "../context/pass-context.ts";
import { isCurrent, isSuspended, locatedOf } from "../order/unit-info.ts";
import type { Served } from "../receivers/receivers.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { chartIdOf } from "../sources/source-results.ts";
import type { ByHand } from "./by-hand.ts";
import { NOT_MANAGED, readyConditionOf, type Shown, shows, statusOf, withFurther } from "./conditions.ts";
import type { LiveObjects } from "./live-objects.ts";
import { isOurs } from "./marks.ts";
import type { ObjectWriter } from "./object-writer.ts";
import { shownOfReceiver } from "./receiver-status.ts";
import type { SourceStatuses } from "./source-status.ts";
import { readFurther, shownOfUnit } from "./unit-status.ts";
import type { Wanted } from "./wanted.ts";

/** A unit that ends sooner goes from one result straight to the next. */
const LONG_RUN_MS = 3000;
/** Each costs seconds. */
const MOST_SILENCES = 16;

/** One round over all of a cluster's objects. */
export interface Round {
  readonly context: PassSite;
  readonly live: LiveObjects;
  readonly byHand: ByHand;
  readonly writer: ObjectWriter;
  readonly sources: SourceStatuses;
  /** Undefined where the objects are to be removed. */
  readonly wanted: ReadonlyMap<string, Wanted> | undefined;
  /** No unit runs, or is about to. */
  readonly isLast: boolean;
  /** Ends the round before its next object. */
  readonly signal: AbortSignal;
  runningSince(id: string): number | undefined;
  receiverOf(id: string): Served | undefined;
  /** Whether the unit has set out to change the cluster in this pass. */
  hasWritten(id: string): boolean;
}

/** In the middle of a pass: whether the unit's status is a result, is worth showing until there is one, or is neither. */
function stageOf({ context, isLast, live, runningSince }: Round, id: string): "done" | "underWay" | undefined {
  const now = context.ports.clock.now();
  const info = isLast ? undefined : context.readUnits(now, [id]).get(id);
  if (info === undefined) return "done";
  const { declaration, status } = info;
  const { state } = reportOf(declaration, status);
  if (info.running)
    return state === "Progressing" && now - (runningSince(id) ?? now) >= LONG_RUN_MS ? "underWay" : undefined;
  if (isSuspended(info) !== (state === "Suspended") && state !== "Invalid") return undefined;
  if (status?.waitingToRun)
    return endsSoon(status.waitingToRun) && !readyConditionOf(live.get(id)).status ? undefined : "done";
  const isPending = info.location !== undefined && (!locatedOf(info) || !isCurrent(info) || info.driftCheckDue);
  return isPending ? undefined : "done";
}

/** An Event for each new state and each deployment, but not for a commit that leaves a unit as it was. */
async function announce(round: Round, ref: ObjectRef, id: string, before: Manifest, { ready }: Shown): Promise<void> {
  const { status, reason, message } = readyConditionOf(before);
  const isSameState = status === ready.status && reason === ready.reason;
  const isIdle = ready.status === "True" && KINDS.has(ref.kind) && !round.hasWritten(id);
  if (isSameState && (message === ready.message || isIdle || ready.also === "Reconciling")) return;
  const isBad = ready.status === "False" && !["DependencyNotReady", "Waiting", "Suspended"].includes(ready.reason);
  await round.writer.emit(ref, before, isBad ? "Warning" : "Normal", ready.reason, ready.message);
}

async function show(round: Round, ref: ObjectRef, id: string, live: Manifest, shown: Shown): Promise<void> {
  const status = statusOf(shown, live, round.context.ports.clock.now());
  if (shows(live, status)) return;
  const { ledger, accessOf } = round.context;
  // What cannot be read stays as it was.
  const further =
    ledger.unitOf(id) &&
    (await readFurther(ledger, id, live, accessOf(id).objects).catch(() => objectAt(live, "status")));
  await round.writer.writeStatus(ref, id, live, withFurther(status, further ?? {}));
  await announce(round, ref, id, live, shown);
}

function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && [400, 403, 422].includes(error.status);
}

/** A spec that the cluster refuses fails the unit that lifts it, by having that unit write it in its own next run. */
async function restoreSpec(round: Round, ref: ObjectRef, wanted: Wanted): Promise<void> {
  const { ledger, accessOf } = round.context;
  const { id, parent } = wanted;
  try {
    await round.writer.writeSpec(ref, wanted, parent === undefined ? round.live.cluster : accessOf(parent).home);
  } catch (error) {
    const isLifted =
      parent !== undefined && !wanted.isStandIn && ledger.inventories.header(parent)?.children.includes(id);
    if (isRefusal(error) && isLifted && round.isLast) await ledger.inventories.invalidate(parent);
    throw error;
  }
}

async function shownOfOther({ context, sources, receiverOf }: Round, id: string, live: Manifest): Promise<Shown> {
  if (unitRefOf(id).kind !== "Receiver") return sources.shownOf(id, live);
  return shownOfReceiver(context.ledger.declarations.get(id), receiverOf(id));
}

async function showStatus(round: Round, ref: ObjectRef, id: string, isAstray: boolean): Promise<void> {
  const { ledger } = round.context;
  const isUnit = KINDS.has(ref.kind);
  const [live, declaration] = [round.live.get(id), ledger.declarations.get(id)];
  const stage = isUnit ? stageOf(round, id) : "done";
  if (live === undefined || stage === undefined) return;
  const shown =
    isUnit && declaration ? await shownOfUnit(ledger, id, declaration) : await shownOfOther(round, id, live);
  if (!isUnit && !round.isLast && shown.ready.status === "Unknown") return;
  const unit = ledger.unitOf(id);
  const chart = unit && chartIdOf(unit);
  const helmChart = chart && round.live.get(chart) && `${unitRefOf(chart).namespace}/${unitRefOf(chart).name}`;
  const fields = { ...shown.fields, helmChart, ...round.byHand.acknowledged(id, stage === "done") };
  await show(round, ref, id, live, { ...shown, fields, isAstray });
}

async function keep(round: Round, ref: ObjectRef, wanted: Wanted): Promise<void> {
  const { id } = wanted;
  // Its namespace may be going with it.
  if (round.context.ledger.declarations.get(id)?.removed && !round.live.get(id)) return;
  try {
    await restoreSpec(round, ref, wanted);
  } catch (error) {
    if (isRefusal(error)) await showStatus(round, ref, id, true);
    throw error;
  }
  await showStatus(round, ref, id, false);
}

/** An object of ours has left Git. Any other was made by hand, or by Flux from something that Git no longer has. */
async function dismiss(round: Round, ref: ObjectRef, id: string): Promise<void> {
  const { ledger } = round.context;
  const live = round.live.get(id);
  if (live === undefined || ledger.blocked(id)) return;
  if (isOurs(id, live)) return round.writer.remove(ref, id, live);
  if (round.wanted) await show(round, ref, id, live, { ready: NOT_MANAGED, fields: objectAt(live, "status") });
}

/**
 * Brings every object and its status up to date. A failure is logged and holds up nothing. After a write that hangs, as
 * behind a webhook, that kind is passed over in that namespace. Answers whether all was written.
 */
export async function publish(round: Round): Promise<boolean> {
  const { context, live, wanted, isLast, signal } = round;
  const declared = new Map(context.ledger.declarations.entries());
  const silent = new Set<string>();
  const faults: string[] = [];
  async function one(id: string): Promise<void> {
    const place = id.slice(0, id.lastIndexOf("/"));
    if (signal.aborted || silent.has(place) || silent.size >= MOST_SILENCES || !live.knows(id)) return;
    const object = wanted?.get(id);
    // Its parent may be writing a later version than the round has, which the round would undo.
    const isOutdated = (): boolean =>
      !isLast &&
      object?.parent !== undefined &&
      (round.runningSince(object.parent) !== undefined || context.ledger.declarations.get(id) !== declared.get(id));
    const work = async (ref: ObjectRef): Promise<void> => {
      if (!signal.aborted && !isOutdated()) await (object ? keep(round, ref, object) : dismiss(round, ref, id));
    };
    await live.change(id, work).catch((error: unknown) => {
      if (error instanceof UnreachableError) silent.add(place);
      faults.push(`${id}: ${maskAbout(context.ledger, id, messageOf(error))}`);
    });
  }
  // Sources first, so that a unit's status never names an object that is not there yet.
  const ids = new Set([...(wanted?.keys() ?? []), ...(isLast ? live.ids() : [])]);
  const { sources = [], units = [] } = Object.groupBy(ids, (id) => (KINDS.ofId(id) ? "units" : "sources"));
  for (const group of [sources, units]) await writeEach(group, one);
  if (faults.length > 0 && !signal.aborted)
    context.ports.log.warn("status objects not written", {
      cluster: context.ledger.cluster,
      count: faults.length,
      error: faults[0],
    });
  return faults.length === 0 && !signal.aborted;
}
