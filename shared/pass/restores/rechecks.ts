import { describeUnit } from "../../api/unit-id.ts";
import type { Discrepancy } from "../../kinds/common/questions.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { UnitStatus } from "../../store/records/cluster.ts";
import { waitsBriefly } from "../../store/records/unit-report.ts";
import { endsSoon, longestOf, type Waiting, waitingForUnit } from "../../store/values/waiting.ts";
import type { PassContext, PassView } from "../context/pass-context.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import type { Recheck } from "../sources/remote-sources.ts";
import { UnitSources } from "../sources/unit-sources.ts";
import { ChangeTime } from "./change-time.ts";

type Pending = NonNullable<UnitStatus["recheck"]>;

/** `behind`: the remotes have answered, and this pass is about to act on that. `leaving`: the unit is about to be pruned. */
type Obstacle = Waiting & { readonly behind?: boolean; readonly leaving?: boolean };

type Asker = PassContext & { readonly id: string };

const BEHIND: Obstacle = { for: "assignment", message: "about to take up a newer revision", behind: true };

/** Whether the cluster has shown a change that the unit's records may not know, and the unit has had no checks since. */
export function mayBeRestored({ status, statuses }: Ledger, id: string): boolean {
  return (statuses.get(id)?.knownUntil ?? 0) < (status.unknownChangeAt ?? 0);
}

/**
 * Keeps a table that was restored from a backup from rolling a cluster back. A unit whose objects show a write that the
 * table does not know, or whose cluster shows such a change, writes nothing until the fleet repository, its own sources and
 * those of the units above it have been checked anew, and it has been declared from what they hold. Where there is only a
 * suspicion, it waits for those checks while they are under way, but not for a remote that fails.
 */
export class Rechecks {
  /** The units that have had their checks in this pass, and may now write over whatever they find. */
  readonly #checked = new Set<string>();
  readonly #startedAt: number;
  readonly #changeTime: ChangeTime;
  #update: Promise<void> | undefined;

  constructor(pass: PassView) {
    this.#startedAt = pass.ports.clock.now();
    this.#changeTime = new ChangeTime(pass);
  }

  /**
   * Call it before the unit changes the cluster. `target` is what it is about to deploy, unless it only deletes.
   * If a wait is answered, the unit must end its run with that.
   */
  async beforeWriting(turn: Asker, found: Discrepancy, target?: string): Promise<Waiting | undefined> {
    const { id, ledger, ports } = turn;
    const recheck = this.#checked.has(id) ? undefined : await this.#waitOf(turn, found);
    if (recheck) {
      const obstacle = await obstacleTo(turn, recheck, target);
      await turn.writer.status(id, (status) => {
        const before = status ?? (obstacle && { state: "Waiting" as const, message: "", failures: 0 });
        const knownUntil = Math.max(ports.clock.now(), ledger.status.changedAt ?? 0);
        const caughtUp = !obstacle && recheck.object ? { knownUntil } : undefined;
        return before && { ...before, ...caughtUp, recheck: obstacle && recheck };
      });
      if (obstacle) return waitingOn(obstacle, recheck);
      if (recheck.object) this.#checked.add(id);
    }
    if (target === undefined || found.leavesNoTrace) await this.#changeTime.note();
    return undefined;
  }

  /** One note serves all updates until the next wake-up, since a backup that has the note has their revisions too. */
  beforeUpdating(): Promise<void> {
    this.#update ??= this.#changeTime.note();
    return this.#update;
  }

  refresh(): void {
    this.#update = undefined;
  }

  /** Call it at the end of a pass. Once all units have had their checks, a new one needs none. */
  async finish(ledger: Ledger): Promise<void> {
    if (ledger.status.owesChangeTime && !ledger.status.restraint) await this.#changeTime.note();
    // A source or a Provider may have a status too, but never has checks.
    if (!ledger.statuses.entries().some(([id]) => ledger.kinds.ofId(id) && mayBeRestored(ledger, id)))
      await ledger.updateStatus({ unknownChangeAt: undefined });
  }

  async #waitOf(
    turn: Asker,
    { unknown, missing, isPartial, leavesNoTrace }: Discrepancy,
  ): Promise<Pending | undefined> {
    const { id, ledger, ports } = turn;
    const { driftCheckedAt } = ledger.status;
    const begun = ledger.statuses.get(id)?.recheck;
    if (begun?.object && !begun.unproven) return begun;
    // Passes come far more often than this, unless the table is from a backup or the cluster was out of reach.
    const isOld = this.#startedAt - driftCheckedAt > 2 * ports.timing.checkMs;
    if (unknown) return { since: this.#startedAt, object: maskAbout(ledger, id, unknown) };
    await this.#changeTime.compare();
    // A doubt is weighed anew on each run, or one failed request would hold up a unit under a pin or in a wave for good.
    const doubt = begun?.unproven ? begun : undefined;
    const mayHaveDeleted = missing || isPartial || leavesNoTrace || doubt;
    if (mayBeRestored(ledger, id) || (mayHaveDeleted && !(await this.#changeTime.isKept())))
      return doubt ?? { since: this.#startedAt, object: "any object", unproven: true };
    if (begun) return { since: begun.since };
    return driftCheckedAt > 0 && (missing || isOld) ? { since: this.#startedAt } : undefined;
  }
}

async function obstacleTo(turn: Asker, { since, object }: Pending, target?: string): Promise<Obstacle | undefined> {
  const { id, ledger, ports } = turn;
  // A pin that no pass has dealt with yet is a person's order. An earlier one may have been lifted since.
  const pinnedAt = ledger.interventions.pinnedAt(id);
  const isChange = target !== undefined && target !== ledger.statuses.get(id)?.target;
  if (pinnedAt !== undefined && (!object || (isChange && pinnedAt >= ledger.status.driftCheckedAt))) return undefined;
  const lineage = lineageOf(id, (one) => ledger.declarations.get(one)?.parent);
  const pinned = object && lineage.find((at) => (ledger.interventions.pinnedAt(at) ?? since) < since);
  if (pinned) {
    const message = `the pin that covers ${describeUnit(pinned)} may be out of date, so unpin or roll back anew`;
    return { for: "change", message };
  }
  // In a wave, no check would change what the cluster is to run.
  if (!object && (turn.rollout() || ports.clock.now() > since + 2 * ports.timing.leaseMs)) return undefined;
  const obstacles = await checkRemotes(turn, lineage, { id, change: `recheck ${since}` }, target);
  if (object) return longestOf(obstacles);
  return obstacles.find((obstacle) => endsSoon(obstacle) || obstacle.leaving);
}

/** Asks every remote at once. */
async function checkRemotes(turn: Asker, lineage: string[], recheck: Recheck, target?: string): Promise<Obstacle[]> {
  const { id, ledger } = turn;
  const sources = new UnitSources(turn, turn.assigned(), recheck);
  const obstacles: (Obstacle | undefined)[] = [await sources.checkFleet(recheck)];
  const own = ledger.inForce(id);
  for (const at of lineage.toReversed()) {
    const declaration = ledger.inForce(at);
    const unit = ledger.kinds.unitOf(declaration?.manifest);
    if (declaration === undefined || declaration.removed || unit === undefined) continue;
    const subject = { id: at, declaration, unit };
    await sources.locate(subject);
    const location = sources.known(subject);
    if (location && "for" in location) obstacles.push(location);
    else if (at !== id || target === undefined) obstacles.push(untilRendered(ledger, at, location?.target));
    else if (location?.target !== target) obstacles.push(BEHIND);
  }
  const isDropped = (at: string, index: number): boolean =>
    ledger.declarations.get(at)?.removed === true ||
    ledger.inventories.header(lineage[index + 1] ?? "")?.staleChildren.includes(at) === true;
  if (target !== undefined && lineage.some(isDropped))
    obstacles.push({ for: "change", message: "it has left Git", leaving: true });
  if (ledger.inForce(id) !== own) obstacles.push(BEHIND);
  return obstacles.filter((obstacle) => obstacle !== undefined);
}

/** Until then, what the unit declares and what it no longer renders are as the table had them. */
function untilRendered(ledger: Ledger, id: string, target: string | undefined): Obstacle | undefined {
  const status = ledger.statuses.get(id);
  const isCurrent = status !== undefined && status.target === target;
  if (isCurrent && status.reached !== "started" && status.reached !== "attempted") return undefined;
  const isStuck =
    (status?.waitingToRun !== undefined && !endsSoon(status.waitingToRun)) ||
    (isCurrent && status.state !== "Progressing" && !waitsBriefly(status));
  const message = `waiting for ${describeUnit(id)} to be applied at its newest revision`;
  return { ...waitingForUnit(id, !isStuck, message), behind: !isStuck };
}

function waitingOn({ behind, leaving: _, ...waiting }: Obstacle, { object, unproven }: Pending): Waiting {
  const was = unproven ? "may have been" : "was";
  const cause = object ? `${object} ${was} changed later than Fairlead's records say, as after a restore: ` : "";
  const message = cause + waiting.message;
  return behind ? { for: "nextRun", message } : { ...waiting, message };
}
