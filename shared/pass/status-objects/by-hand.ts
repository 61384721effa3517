import type { Manifest } from "../../api/manifest.ts";
import { managedFieldsOf } from "../../cluster/objects/managed-fields.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { type Json, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { eventsOf, recordEvent } from "../../store/records/events.ts";
import { describeAct } from "../../store/records/interventions.ts";
import type { PassSite } from "../context/pass-context.ts";
import type { LiveObjects } from "./live-objects.ts";
import {
  annotationOf,
  changeByHand,
  isSuspendedIn,
  markOf,
  REQUEST_PREFIX,
  SUSPENDED,
  suspendedAtOf,
} from "./marks.ts";

/** What the pass does about a request. */
export interface Reactions {
  makeDue(id: string): void;
  /** Has every unit look its sources up again. */
  relocate(): void;
}

/** Flux's requests, each with the field of the status that acknowledges it. */
const REQUESTS = {
  requestedAt: "lastHandledReconcileAt",
  forceAt: "lastHandledForceAt",
  resetAt: "lastHandledResetAt",
};
type Request = keyof typeof REQUESTS;

/** The first operation of a patch that must not be applied to a later version of the object. */
export function onVersionOf(live: Manifest): Json {
  return { op: "replace", path: "/metadata/resourceVersion", value: stringAt(live.metadata, "resourceVersion") };
}

/** A cluster records the program that set a field, and not the person. */
function suspenderOf(live: Manifest): string {
  const entry = managedFieldsOf(live).find((one) => valueAt(one, "fieldsV1", "f:spec", "f:suspend") !== undefined);
  return shorten(stringAt(entry, "manager") ?? "someone", 100);
}

/** Takes up what people ask for through Flux's objects: `flux suspend`, `flux resume` and `flux reconcile`. */
export class ByHand {
  readonly #context: PassSite;
  readonly #live: LiveObjects;
  readonly #reactions: Reactions;
  readonly #knownUntil: number;
  /** When each suspension was found that this pass has taken up. */
  readonly #suspendedAt = new Map<string, number>();
  /** The requests that this pass has taken up, as the status acknowledges them. */
  readonly #taken = new Map<string, Record<string, string | undefined>>();

  constructor(context: PassSite, live: LiveObjects, reactions: Reactions) {
    this.#context = context;
    this.#live = live;
    this.#reactions = reactions;
    this.#knownUntil = context.ledger.status.driftCheckedAt;
  }

  /**
   * Stores a change of `spec.suspend` as the suspension that a command would have made or ended. Call it in the object's
   * turn, before every write to it. `inGit`: whether Git suspends the object.
   */
  async takeUpSuspension(id: string, inGit: boolean): Promise<void> {
    const { ledger, ports } = this.#context;
    const live = this.#live.get(id);
    const before = ledger.interventions.suspensionOn(id);
    const type = live && ((await this.#isForgotten(id)) ? "suspend" : changeByHand(live, before, inGit));
    if (live === undefined || type === undefined) return;
    const at = ports.clock.now();
    if (type === "resume") {
      const act = { at, who: "someone", message: "spec.suspend was cleared in the cluster" };
      await recordEvent(ports.records, ledger.cluster, { ...act, type, unit: id });
      await ledger.interventions.setSuspension(id, undefined);
      this.#reactions.makeDue(id);
    } else if (before === undefined) {
      const act = { at, who: suspenderOf(live), why: "spec.suspend was set in the cluster" };
      await recordEvent(ports.records, ledger.cluster, { at, who: act.who, message: act.why, type, unit: id });
      await ledger.interventions.setSuspension(id, act);
      this.#suspendedAt.set(id, ports.clock.now());
    }
    if (!KINDS.ofId(id)) this.#reactions.relocate();
    await this.#acknowledge(id, live);
  }

  hasChanged(id: string, inGit: boolean): boolean {
    const live = this.#live.get(id);
    const act = this.#context.ledger.interventions.suspensionOn(id);
    return live !== undefined && (changeByHand(live, act, inGit) ?? this.#unknownSuspensionOf(id)) !== undefined;
  }

  /** The suspension of this object, if it was found only after this time. */
  suspensionSince(id: string, time: number): string | undefined {
    const act = this.#context.ledger.interventions.suspensionOn(id);
    return act && (this.#suspendedAt.get(id) ?? -1) >= time ? `suspended ${describeAct(act)}` : undefined;
  }

  /** The value of a request that the object's status has yet to acknowledge. */
  openRequest(id: string): string | undefined {
    const live = this.#live.get(id);
    const value = annotationOf(live, `${REQUEST_PREFIX}requestedAt`);
    return value === stringAt(live, "status", REQUESTS.requestedAt) ? undefined : value;
  }

  /**
   * Makes a unit due that `flux reconcile` has annotated, and that is not running. `--force` is `sync --force`, and
   * `--reset` is `retry`.
   */
  async takeUpRequest(id: string): Promise<void> {
    const { ledger, writer, ports } = this.#context;
    const value = this.openRequest(id);
    if (value === undefined || value === this.#taken.get(id)?.[REQUESTS.requestedAt]) return;
    const asks = (name: Request): boolean =>
      annotationOf(this.#live.get(id), REQUEST_PREFIX + name) === value &&
      annotationOf(ledger.inForce(id)?.manifest, REQUEST_PREFIX + name) !== value;
    const [force, reset] = [asks("forceAt"), asks("resetAt")];
    // The table remembers it too, or a status that cannot be written would have it done in every pass.
    const isNew = ledger.statuses.get(id)?.forcedBy !== shorten(value, 100) && !isSuspendedIn(this.#live.get(id));
    if ((force || reset) && isNew) {
      const act = { at: ports.clock.now(), who: "someone", message: "it was asked for in the cluster" };
      await recordEvent(ports.records, ledger.cluster, { ...act, type: force ? "force" : "retry", unit: id });
      await ledger.interventions.request(id, { id: shorten(value, 100), force });
      await writer.status(id, (status) => status && { ...status, forcedBy: shorten(value, 100) });
    }
    this.#reactions.makeDue(id);
    this.noteHandled(id, value, {
      ...(force && { [REQUESTS.forceAt]: value }),
      ...(reset && { [REQUESTS.resetAt]: value }),
    });
  }

  noteHandled(id: string, value: string, more: Record<string, string> = {}): void {
    this.#taken.set(id, { [REQUESTS.requestedAt]: value, ...more });
  }

  /** The fields of the object's status that acknowledge requests. Until it `isDone`, they stay as they are. */
  acknowledged(id: string, isDone: boolean): Record<string, string | undefined> {
    const before = Object.values(REQUESTS).map((field) => [field, stringAt(this.#live.get(id), "status", field)]);
    return { ...Object.fromEntries(before), ...(isDone && this.#taken.get(id)) };
  }

  /** The time of a suspension that the object stands for, that is not in force, and that began after the last known pass. */
  #unknownSuspensionOf(id: string): number | undefined {
    const at = suspendedAtOf(this.#live.get(id));
    return at && at > this.#knownUntil && !this.#context.ledger.interventions.suspensionOn(id) ? at : undefined;
  }

  /** Whether the table was restored to a time before that suspension. If it was ended by a command, it is on record. */
  async #isForgotten(id: string): Promise<boolean> {
    const { ledger, ports } = this.#context;
    const at = this.#unknownSuspensionOf(id);
    if (at === undefined) return false;
    const commands = await ports.records.get(eventsOf(ledger.cluster).ref("commands"));
    return !commands?.some((one) => one.at >= at && one.unit === id);
  }

  /** At once and with Fairlead's own rights, since the next change of the field can be told only from this mark. */
  async #acknowledge(id: string, live: Manifest): Promise<void> {
    const act = this.#context.ledger.interventions.suspensionOn(id);
    const ref = await this.#live.refOf(id);
    if (ref === undefined) return;
    const annotations = { ...objectAt(live.metadata, "annotations"), [SUSPENDED]: act && markOf(act) };
    const operation = { op: "add", path: "/metadata/annotations", value: annotations };
    this.#live.note(id, await this.#live.cluster.patch(ref, [onVersionOf(live), operation]));
  }
}
