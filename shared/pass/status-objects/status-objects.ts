import { describeUnit } from "../../api/unit-id.ts";
import { isSourceControllerRunning } from "../../cluster/objects/flux-controllers.ts";
import { writeEach } from "../../cluster/objects/objects.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Lifted } from "../../render/flux/lift.ts";
import { isBuiltIn } from "../../resolve/sources/assigned.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { Cache } from "../../system/cache.ts";
import type { FluxObjects, PassSite } from "../context/pass-context.ts";
import type { Served } from "../receivers/receivers.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import type { SourceResult } from "../sources/source-results.ts";
import { ByHand, type Reactions } from "./by-hand.ts";
import { installDefinitions } from "./definitions.ts";
import { fluxKinds } from "./flux-kinds.ts";
import { LiveObjects } from "./live-objects.ts";
import { isSuspendedIn } from "./marks.ts";
import { ObjectWriter } from "./object-writer.ts";
import { publish } from "./publisher.ts";
import { SourceStatuses } from "./source-status.ts";
import { type Wanted, wantedFor, wantedOn } from "./wanted.ts";

const ROUND_GAP_MS = 2000;
const WAKE_POLL_MS = 500;
/** `flux reconcile` waits five minutes, which on AWS are five ticks. */
const TICKS_BETWEEN_LOOKS = 4;

/** What the objects need of the pass beside its context. */
export interface PassParts extends Reactions {
  runningSince(id: string): number | undefined;
  resultsOf(id: string): readonly SourceResult[];
  /** Undefined until the pass has published its Receivers. */
  receiverOf(id: string): Served | undefined;
}

/**
 * Keeps Flux's objects in the cluster for one pass: their specs, their status and their Events. The table stays the only
 * state. Of the objects, only `spec.suspend` and the requests to reconcile are read back.
 */
export class StatusObjects implements FluxObjects {
  readonly #context: PassSite;
  readonly #pass: PassParts;
  readonly #live: LiveObjects;
  readonly #byHand: ByHand;
  readonly #writer: ObjectWriter;
  readonly #ended = new AbortController();
  /** It keeps nothing, and only lets the units that ask at once share one request. */
  readonly #reading = new Cache<void>(1000);
  readonly #writers = new Set<string>();
  #mode: "off" | "keep" | "remove" = "off";
  #listedAt = 0;
  #round: Promise<unknown> | undefined;
  #nextRoundAt = 0;
  /** A request waits for a running unit, or one to a source was answered, which `--with-source` follows with another. */
  #expectsRequest = false;

  constructor(context: PassSite, pass: PassParts) {
    this.#context = context;
    this.#pass = pass;
    this.#live = new LiveObjects(context.cluster);
    this.#byHand = new ByHand(context, this.#live, pass);
    this.#writer = new ObjectWriter(context, this.#live, this.#byHand);
  }

  /**
   * Lists the objects, and takes up what people have asked of them. A cluster that had none of the CRDs is asked again
   * only with a new assignment, or if it `isSynced`.
   */
  async open(isSynced: boolean): Promise<void> {
    const { ledger, ports } = this.#context;
    const assignment = this.#context.assigned();
    const setting = assignment.settings.statusObjects;
    const { restraint, hasFluxKinds } = ledger.status;
    if (restraint) return ledger.updateStatus({ hasFluxKinds: undefined });
    const hasChanged = isSynced || ledger.status.assignment !== digestOf(assignment);
    const asks = hasFluxKinds === undefined || (setting !== "Never" && hasChanged);
    const isServed = setting === "Always" || (asks ? await this.#live.servesFlux() : hasFluxKinds);
    if (isServed !== hasFluxKinds) await ledger.updateStatus({ hasFluxKinds: isServed });
    if (!isServed) return;
    this.#mode = setting === "Never" ? "remove" : "keep";
    if (setting === "Always")
      await this.#logFailure("CRDs not installed", installDefinitions(this.#live.cluster, ports.clock));
    // Other controllers may need the artifacts that it serves.
    if (await isSourceControllerRunning(this.#context.cluster))
      for (const [kind, { apiVersion }] of fluxKinds())
        if (apiVersion.startsWith("source.")) this.#live.leftAlone.add(kind);
    await this.look();
  }

  /** Lists the objects anew. Those of a kind that cannot be listed are still read one by one, before each write. */
  async look(): Promise<void> {
    if (this.#mode === "off") return;
    this.#listedAt = this.#context.ports.clock.now();
    await writeEach(fluxKinds().keys(), (kind) => this.#logFailure("status objects not listed", this.#live.list(kind)));
    const wanted = this.#wanted();
    const changed = [...wanted.values()].filter(({ id, spec }) => this.#byHand.hasChanged(id, spec.suspend === true));
    await writeEach(changed, ({ id, spec }) =>
      this.#logFailure("suspension not acknowledged", this.#takeUpSuspension(id, spec.suspend === true), id),
    );
    for (const id of wanted.keys().filter((one) => KINDS.ofId(one) && this.#byHand.openRequest(one))) {
      if (this.#pass.runningSince(id) === undefined) await this.#byHand.takeUpRequest(id);
      else this.#expectsRequest = true;
    }
  }

  async admit(parent: string, children: readonly Lifted[]): Promise<Map<string, string>> {
    const { ledger, cluster, accessOf } = this.#context;
    const refusals = new Map<string, string>();
    if (this.#mode !== "keep") return refusals;
    await writeEach(children, async (child) => {
      const { id } = child;
      if (!("manifest" in child) || isBuiltIn(id)) return;
      // The object of a unit that was rolled back shows the version that runs.
      const dryRun = ledger.interventions.versionOf(id) !== undefined;
      const wanted = wantedFor(id, child.manifest, parent);
      await this.#live
        .change(id, (ref) => this.#writer.writeSpec(ref, wanted, accessOf(parent).home, dryRun))
        .catch(async (error: unknown) => refusals.set(id, `${describeUnit(id)}: ${await cluster.faultOf(error)}`));
    });
    return refusals;
  }

  async beforeWriting(id: string): Promise<Waiting | undefined> {
    if (this.#mode !== "keep") return undefined;
    const { ledger } = this.#context;
    this.#writers.add(id);
    const ids = new Set([id, ...this.#pass.resultsOf(id).flatMap(({ route }) => route)]);
    const readAnew = async (one: string): Promise<void> => {
      await this.#live.read(one);
      const inGit = isSuspendedIn(ledger.factsOf(one).own ?? ledger.inForce(one)?.manifest);
      if (this.#byHand.hasChanged(one, inGit)) await this.#takeUpSuspension(one, inGit);
    };
    await writeEach(ids, (one) => this.#reading.get(one, () => readAnew(one)));
    for (const one of ids) {
      const suspension = this.#byHand.suspensionSince(one, this.#pass.runningSince(id) ?? 0);
      if (suspension === undefined) continue;
      this.#pass.makeDue(id);
      return { for: "change", message: `${describeUnit(one)} was ${suspension}` };
    }
    return undefined;
  }

  /** While units run: begins a round of writes beside them, unless one is under way. */
  async showMidway(): Promise<void> {
    const { clock, timing } = this.#context.ports;
    if (this.#mode !== "keep" || this.#round || clock.now() < this.#nextRoundAt) return;
    if (clock.now() - this.#listedAt >= timing.tickMs) await this.look();
    this.#round = this.#publish(false).then((isWhole) => {
      this.#nextRoundAt = clock.now() + (isWhole ? ROUND_GAP_MS : timing.tickMs);
      this.#round = undefined;
    });
  }

  /** Has the remotes checked that `flux reconcile source` asks for. Call it before the subscriptions are settled. */
  async checkSources(): Promise<void> {
    if (this.#mode !== "keep") return;
    const { ledger } = this.#context;
    const wanted = this.#wanted();
    const sources = new SourceStatuses(this.#context, this.#pass.resultsOf);
    for (const id of wanted.keys().filter((one) => !KINDS.ofId(one))) {
      const request = this.#byHand.openRequest(id);
      if (request === undefined) continue;
      if (!isSuspendedIn(this.#live.get(id)) && !(await sources.isCheckedFor(id, request))) continue;
      this.#byHand.noteHandled(id, request);
      this.#expectsRequest = true;
    }
    // The suspension of a source goes with the source. That of a unit keeps the unit.
    for (const id of ledger.interventions.suspended)
      if (!KINDS.ofId(id) && !wanted.has(id) && !ledger.blocked(id))
        await ledger.interventions.setSuspension(id, undefined);
  }

  /**
   * The last round, which gives way to a wake-up. Answers when to look at the objects again, since nothing tells
   * Fairlead of a `flux resume` or a `flux reconcile`.
   */
  async finish(): Promise<number | undefined> {
    if (this.#mode === "off") return undefined;
    const { ledger, lease, ports } = this.#context;
    const last = Promise.resolve(this.#round).then(() => this.#publish(true));
    let isWhole: boolean | undefined;
    while (isWhole === undefined) {
      const poll = ports.clock.sleep(WAKE_POLL_MS, this.#ended.signal).then(() => undefined);
      isWhole = await Promise.race([last, poll]);
      if (isWhole === undefined && (lease.remainingMs() < 2 * WAKE_POLL_MS || (await lease.isWoken()))) isWhole = false;
    }
    const areGone = this.#live.servesNone && this.#context.assigned().settings.statusObjects === "Auto";
    if (areGone || (isWhole && this.#mode === "remove")) await ledger.updateStatus({ hasFluxKinds: false });
    const now = ports.clock.now();
    if (this.#expectsRequest) return now + ports.timing.retryMs;
    if (!isWhole || ledger.interventions.suspended.length > 0) return now + ports.timing.tickMs;
    return ledger.status.hasFluxKinds ? now + TICKS_BETWEEN_LOOKS * ports.timing.tickMs : undefined;
  }

  /** Begins no further write. */
  close(): void {
    this.#ended.abort();
  }

  #wanted(): Map<string, Wanted> {
    return wantedOn({
      ledger: this.#context.ledger,
      assignment: this.#context.assigned(),
      liveOf: (id) => this.#live.get(id),
      hasResults: (id) => this.#pass.resultsOf(id).length > 0,
    });
  }

  #takeUpSuspension(id: string, inGit: boolean): Promise<void> {
    return this.#live.change(id, () => this.#byHand.takeUpSuspension(id, inGit));
  }

  /** It never rejects. */
  async #publish(isLast: boolean): Promise<boolean> {
    const context = this.#context;
    const round = async (): Promise<boolean> =>
      publish({
        ...{ context, isLast, live: this.#live, byHand: this.#byHand, writer: this.#writer },
        sources: new SourceStatuses(context, this.#pass.resultsOf),
        wanted: this.#mode === "keep" ? this.#wanted() : undefined,
        signal: AbortSignal.any([this.#ended.signal, context.lease.signal]),
        runningSince: this.#pass.runningSince,
        receiverOf: this.#pass.receiverOf,
        hasWritten: (id) => this.#writers.has(id),
      });
    const isWhole = await this.#logFailure("status objects not written", round());
    return isWhole === true && !this.#live.hasGaps;
  }

  /** A policy that refuses a write to the object `about` may quote its spec. */
  async #logFailure<T>(what: string, work: Promise<T>, about?: string): Promise<T | undefined> {
    const { ports, ledger } = this.#context;
    return work.catch((error: unknown) => {
      ports.log.warn(what, { cluster: ledger.cluster, error: maskAbout(ledger, about ?? [], messageOf(error)) });
      return undefined;
    });
  }
}
