import pMap from "p-map";
import { isPermitted } from "../cluster/connection/impersonate.ts";
import { digestOf } from "../formats/digest.ts";
import type { ApplyPorts } from "../kinds/common/ports.ts";
import { declareRoots } from "../resolve/lifting/declare.ts";
import { Accesses } from "../resolve/tenancy/access.ts";
import { rightsOf } from "../resolve/tenancy/rights.ts";
import { ClusterRollout } from "../rollout/cluster/cluster-rollout.ts";
import type { Lease } from "../scheduling/lease.ts";
import type { NextRun } from "../scheduling/run-key.ts";
import { Subscriber } from "../sources/mirror/subscriber.ts";
import { type SyncRequest, shortIdOf, syncRequestRef } from "../store/records/cluster.ts";
import { type Assignment, assignments } from "../store/records/fleet.ts";
import { endsSoon, stateOfWaiting } from "../store/values/waiting.ts";
import type { PassContext, PassView } from "./context/pass-context.ts";
import { dateEarlierRecords } from "./deletion/earlier-records.ts";
import { DeletionGate } from "./deletion/gate.ts";
import type { Reached } from "./identity/overwrites.ts";
import { type Decisions, Scheduler } from "./order/scheduler.ts";
import { intervalOf, isCurrent, NOT_LOCATED } from "./order/unit-info.ts";
import { readUnits, subscribeToSources } from "./read-units.ts";
import { publishReceivers, type Served, takeHookCalls } from "./receivers/receivers.ts";
import { answerRollCall, takeUpRequests } from "./requests.ts";
import { Rechecks } from "./restores/rechecks.ts";
import { restraintOn } from "./restraint.ts";
import { healthForRollout } from "./rollout-health.ts";
import { pruneUnit, readersOf, reconcileUnit, recordWait } from "./run-unit.ts";
import { awaitedSince, ClusterSecrets, nextLookAtSecrets } from "./sources/cluster-secrets.ts";
import { UnitSources } from "./sources/unit-sources.ts";
import type { SummarisingWriter } from "./status/summary.ts";
import { StatusObjects } from "./status-objects/status-objects.ts";

const WAKE_POLL_MS = 500;
/** Longer than a parent takes to build and apply, since all of its children wait for that. */
const UNRECORDED_WAIT_MS = 3000;

interface Start extends Omit<Reached, "ledger"> {
  readonly writer: SummarisingWriter;
  readonly rollout: ClusterRollout | undefined;
}

/** Runs the due units of one reachable cluster, several at a time, until none is left. */
export class ClusterPass {
  readonly #context: PassContext;
  readonly #deletions: DeletionGate;
  readonly #rechecks: Rechecks;
  readonly #scheduler: Scheduler;
  readonly #accesses: Accesses;
  readonly #statusObjects: StatusObjects;
  #assignment: Assignment;
  #sources: UnitSources;
  #rollout: ClusterRollout | undefined;
  #synced: string | undefined;
  #rollCall: string | undefined;
  #receivers: ReadonlyMap<string, Served> = new Map();

  constructor(ports: ApplyPorts, lease: Lease, { writer, objects, assignment, rollout }: Start) {
    const { ledger } = writer;
    const secrets = new ClusterSecrets(ports.secrets, ledger.cluster, objects);
    const noteMirror = (mirrorId: string): Promise<void> =>
      ledger.updateStatus({ mirrors: [...new Set([...ledger.status.mirrors, mirrorId])].sort() });
    const subscriber = new Subscriber(ports, lease.key, noteMirror, secrets);
    this.#accesses = new Accesses(ports, objects, lease.signal);
    const view: PassView = {
      ...{ ports, ledger, cluster: objects, subscriber },
      assigned: () => this.#assignment,
      accessOf: (id, unit) => this.#accesses.of(rightsOf(ledger, this.#assignment.settings, id, unit)),
      readUnits: (now, ids) => readUnits({ ledger, sources: this.#sources, scheduler: this.#scheduler }, now, ids),
    };
    this.#deletions = new DeletionGate(view);
    this.#rechecks = new Rechecks(view);
    this.#scheduler = new Scheduler({
      ...{ ...view, clock: ports.clock, lease },
      run: (info, prunes) => (prunes ? pruneUnit : reconcileUnit)(this.#context, info),
    });
    const site = { ...view, lease, writer, rollout: () => this.#rollout };
    this.#statusObjects = new StatusObjects(site, {
      makeDue: (id) => this.#scheduler.driftChecks.makeDue(id),
      runningSince: (id) => this.#scheduler.running.get(id)?.since,
      relocate: () => this.#sources.forget(),
      resultsOf: (id) => this.#sources.resultsOf(id),
      receiverOf: (id) => this.#receivers.get(id),
    });
    this.#context = {
      ...{ ...site, secrets, deletions: this.#deletions, fluxObjects: this.#statusObjects },
      rechecks: {
        beforeWriting: async (turn, ...rest) =>
          (await this.#statusObjects.beforeWriting(turn.id)) ?? this.#rechecks.beforeWriting(turn, ...rest),
        beforeUpdating: () => this.#rechecks.beforeUpdating(),
      },
      hasTimeFor: (id, longestMs) => this.#scheduler.hasTimeFor(id, longestMs),
      isPermitted: (account, permission) => isPermitted(objects.api, account, permission),
      noticeWritten: (refs) => {
        this.#accesses.noticeWritten(refs);
        secrets.noticeWritten(refs);
        for (const id of readersOf(ledger, refs)) this.#scheduler.driftChecks.makeDue(id);
      },
    };
    this.#assignment = assignment;
    this.#rollout = rollout;
    this.#sources = new UnitSources(this.#context, assignment);
    this.#synced = ledger.status.synced;
  }

  async run(): Promise<NextRun> {
    const { ports, ledger } = this.#context;
    const { clock } = ports;
    try {
      this.#requestChecks((await ledger.asOpened(syncRequestRef(ledger.cluster)))?.value);
      await this.#takeUpHookCalls();
      await dateEarlierRecords(this.#context);
      await declareRoots(this.#context, this.#assignment);
      await this.#statusObjects.open(this.#synced !== ledger.status.synced);
      const startedAt = clock.now();
      let pollAt = startedAt + WAKE_POLL_MS;
      for (;;) {
        if (this.#context.secrets.isOutdated && !this.#scheduler.isStopped) await this.#takeUpWakeUp();
        await takeUpRequests(this.#context, this.#scheduler);
        const now = clock.now();
        const units = this.#context.readUnits(now);
        if (units.values().some(({ location }) => location === NOT_LOCATED)) {
          await subscribeToSources(ledger, this.#sources);
          // Running units may have declared more meanwhile, and a decision must rest on one instant.
          continue;
        }
        const decisions = this.#scheduler.startDue(units, now);
        if (this.#scheduler.running.size === 0) return await this.#finish(decisions);
        await this.#scheduler.workThrough(decisions.queue, pollAt);
        if (clock.now() < pollAt) continue;
        pollAt = clock.now() + WAKE_POLL_MS;
        if (clock.now() - startedAt >= UNRECORDED_WAIT_MS) {
          await this.#recordWaits(decisions);
          await this.#statusObjects.showMidway();
        }
        await this.#rollout?.reportMidway();
        if (await this.#context.lease.takeWakeUps()) await this.#takeUpWakeUp();
      }
    } finally {
      // The lease must outlast every unit that it covers.
      await this.#scheduler.untilAllEnd();
      this.#statusObjects.close();
      this.#accesses.close();
    }
  }

  /** Makes due what a `sync`, the end of a suspension, or deletion holds being switched off asks to have checked. */
  #requestChecks({ id: syncRequest, rollCall }: SyncRequest = {}): void {
    if (syncRequest !== this.#synced) this.#scheduler.driftChecks.makeAllDue();
    this.#synced = syncRequest;
    this.#rollCall = rollCall;
    for (const [id, { state, waitingToRun }] of this.#context.ledger.statuses.entries()) {
      const isHoldOver = state === "Held" && !this.#assignment.settings.deletionHolds;
      if (isHoldOver || waitingToRun?.for === "resume") this.#scheduler.driftChecks.makeDue(id);
    }
  }

  async #takeUpHookCalls(): Promise<void> {
    const { ports, ledger } = this.#context;
    for (const id of await takeHookCalls(ports.records, ledger)) this.#scheduler.driftChecks.makeDue(id);
  }

  /** Only a new pass may go on if the cluster's connection, restraint or `statusObjects` has changed, or it has left the fleet. */
  async #nextAssignment(): Promise<Assignment | undefined> {
    const { ports, ledger, cluster } = this.#context;
    const next = await ports.records.get(assignments.ref(ledger.cluster));
    if (!next || "removed" in next || next.membership?.withheld) return undefined;
    if (digestOf(next.connection) !== digestOf(this.#assignment.connection)) return undefined;
    if (next.settings.statusObjects !== this.#assignment.settings.statusObjects) return undefined;
    const restraint = await restraintOn(ports.records, { cluster: ledger.cluster, objects: cluster }, next);
    return restraint === ledger.status.restraint ? next : undefined;
  }

  async #takeUpWakeUp(): Promise<void> {
    const { ports, ledger, subscriber } = this.#context;
    await subscribeToSources(ledger, this.#sources);
    await this.#deletions.noteBrokenUnits();
    const assignment = await this.#nextAssignment();
    if (assignment === undefined) {
      this.#scheduler.isStopped = true;
      return;
    }
    this.#rollout = await ClusterRollout.open(ports, ledger.cluster, assignment);
    await subscriber.refresh();
    this.#context.secrets.refresh();
    await ledger.interventions.read();
    await declareRoots(this.#context, assignment);
    // The units that are running go on seeing the others as they were, until all have been located anew.
    const sources = new UnitSources(this.#context, assignment);
    await subscribeToSources(ledger, sources);
    [this.#assignment, this.#sources] = [assignment, sources];
    this.#scheduler.noteWakeUp();
    this.#accesses.refresh();
    this.#deletions.refresh();
    this.#rechecks.refresh();
    this.#requestChecks(await ports.records.get(syncRequestRef(ledger.cluster)));
    await this.#takeUpHookCalls();
    await this.#statusObjects.look();
  }

  /** Most waits end within moments, so they are written only when the pass ends or has waited a while. */
  async #recordWaits({ steps }: Decisions): Promise<void> {
    const record = async ({ info, step }: Decisions["steps"][number]): Promise<void> => {
      if (step.do === "wait") return recordWait(this.#context, info, step.waiting);
      // A unit that has yet to start on its change must not go on showing the result of the one before.
      const waiting = step.do === "reconcile" && !isCurrent(info) ? this.#scheduler.waitOf(info) : undefined;
      if (waiting || (step.do === "nothing" && info.status?.waitingToRun))
        await recordWait(this.#context, info, waiting);
    };
    await pMap(steps, record, { concurrency: 16 });
    await this.#context.writer.flush();
    if (this.#rollCall !== undefined) await answerRollCall(this.#context, this.#rollCall, steps);
  }

  /** A revision that a cluster only observes has proved nothing there. */
  async #reportToRollout({ steps }: Decisions): Promise<number | undefined> {
    this.#accesses.forgetLists();
    if (!this.#context.ledger.status.restraint)
      return this.#rollout?.reportHealth(await healthForRollout(this.#context, this.#sources, steps));
    await this.#rollout?.reportFault("Fairlead writes nothing to it", false);
    return undefined;
  }

  async #finish(decisions: Decisions): Promise<NextRun> {
    const { ports, ledger, writer, subscriber, secrets } = this.#context;
    if (this.#scheduler.isStopped || decisions.outOfTime) {
      const driftUnchecked = this.#scheduler.driftChecks.toResume(decisions.steps.map(({ info }) => info));
      await writer.cluster({ driftCheckedAt: decisions.at, driftUnchecked, synced: this.#synced });
      return "unfinished";
    }
    await this.#recordWaits(decisions);
    const lookAt = await this.#reportToRollout(decisions);
    const midway = decisions.steps.some(({ step }) => step.do === "wait" && endsSoon(step.waiting));
    await this.#deletions.finish({ midway });
    await this.#rechecks.finish(ledger);
    // A unit that is resumed is checked in any case.
    const waiting = decisions.steps.filter(({ step }) => step.do === "wait" && step.waiting.for !== "resume");
    this.#receivers = await publishReceivers(this.#context);
    await this.#statusObjects.checkSources();
    const mirrors = await subscriber.settle(ledger.status.mirrors);
    await this.#sources.notes.store(writer);
    const awaited = [...secrets.lacking, ...subscriber.failingWithCarried.map(shortIdOf)];
    const awaitedSecrets = awaitedSince(ledger.status.awaitedSecrets, awaited, decisions.at);
    await writer.cluster({
      mirrors,
      awaitedSecrets,
      driftCheckedAt: decisions.at,
      driftUnchecked: this.#scheduler.driftChecks.toResume(waiting.map(({ info }) => info)),
      synced: this.#synced,
      assignment: digestOf(this.#assignment),
      intervened: ledger.interventions.areInForce || undefined,
    });
    const sooner = [lookAt, await this.#statusObjects.finish()].filter((time) => time !== undefined);
    const looks = Object.values(awaitedSecrets ?? {}).map((since) => nextLookAtSecrets(ports, since));
    return { dueAt: Math.min(this.#nextDueTime(decisions), ...looks, ...sooner) };
  }

  #nextDueTime({ at, steps }: Decisions): number {
    const dueTimes = steps.flatMap(({ info: { unit, status, declaration }, step }) => {
      if (step.do === "wait" && stateOfWaiting(step.waiting) !== "Waiting") return [];
      const check =
        unit && !declaration.removed ? this.#scheduler.driftChecks.endAfter(at, intervalOf(unit, status)) : undefined;
      return [status?.nextAt, status?.pruning?.nextAt, check].flatMap((time) => (time && time > at ? [time] : []));
    });
    return Math.min(...dueTimes, this.#scheduler.driftChecks.endAfter(at, this.#context.ports.timing.checkMs));
  }
}
