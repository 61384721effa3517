import { unitRefOf } from "../../api/unit-id.ts";
import { InputError, unlessThrown } from "../../diagnostics/errors.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { planRef, readAssignment } from "../../store/records/fleet.ts";
import { readMirrors } from "../../store/records/mirrors.ts";
import { shortRevision } from "../../store/values/stream.ts";
import { chooseUnit, namesUnit, type OnCluster, selectClusters, unknownClusterError } from "../scope.ts";
import { explain } from "../why.ts";
import { judgeCluster } from "./judge-cluster.ts";
import { describeState, judgeUnit, pending, type Verdict } from "./judge-unit.ts";
import { type Look, lookAt } from "./look.ts";
import { Progress } from "./progress.ts";
import { RollCall } from "./roll-call.ts";
import { parseSought } from "./sought.ts";

export interface WaitResult extends OnCluster {
  readonly result: "Ready" | "Failed" | "TimedOut";
  readonly message: string;
}

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [200, 2000];

/** One wait for a cluster, or for one of its units, to be Ready on a revision. */
class Wait {
  /** The unit's id, once it exists. */
  unit: string | undefined;
  readonly #ports: Ports;
  readonly #scope: OnCluster;
  readonly #revision: string;
  readonly #progress: Progress;
  readonly #rollCall: RollCall;

  constructor(ports: Ports, scope: OnCluster, revision: string) {
    this.#ports = ports;
    this.#scope = scope;
    this.#revision = revision;
    this.#progress = new Progress(ports, parseSought(revision), scope.unit !== undefined);
    this.#rollCall = new RollCall(ports, scope.cluster);
  }

  async judge(): Promise<Verdict> {
    const { cluster } = this.#scope;
    const assignment = await readAssignment(this.#ports.records, cluster);
    const look = assignment && (await lookAt(this.#ports, cluster, assignment));
    const verdict = look ? await this.#judgeAssigned(look) : pending(`the fleet has no cluster "${cluster}" yet`);
    if (verdict.is === "pending" || verdict.is === "unrelated") return (await this.#judgePlan(!look)) ?? verdict;
    const { unless = [] } = verdict;
    if (look === undefined || unless.length === 0) return verdict;
    const targets = unless.map((id) => [id, look.statuses.get(id)?.target]);
    const isSettled = await this.#rollCall.areIdle(unless, targets, look);
    return isSettled ? verdict : pending(`${cluster} has yet to finish with the revision`);
  }

  async #judgeAssigned(look: Look): Promise<Verdict> {
    const { cluster, unit: text } = this.#scope;
    // The units of a cluster that is not being visited show only how they were left.
    const { fault, restraint } = look.status ?? {};
    if (fault) return pending(`${cluster} is ${fault.state}: ${fault.message}`);
    if (restraint) return pending(`${cluster} is only observed, so nothing is deployed to it`);
    let verdict: Verdict;
    if (text === undefined) verdict = await judgeCluster(this.#ports, this.#progress, look);
    else {
      // While a unit replaces another of its name, the one that is leaving is not meant.
      const staying = look.units.filter((id) => !look.declarations.get(id)?.removed);
      const names = staying.map((id) => unitRefOf(id).name);
      if (!staying.some((id) => namesUnit(text, id)))
        return pending(`${cluster} has no unit "${text}" yet${suggestion(text, names)}`);
      this.unit = chooseUnit(text, staying, cluster);
      verdict = await judgeUnit(this.#progress, look, this.unit);
    }
    if (verdict.is !== "unrelated") return verdict;
    const present = this.unit === undefined ? verdict.message : describeState(look, this.unit);
    return pending(
      `${present}; nothing that it is made from is known to have reached ${shortRevision(this.#revision)}`,
    );
  }

  /** The plan may have read the revision, and found the Cluster invalid or absent. @throws InputError if it is absent. */
  async #judgePlan(isAbsent: boolean): Promise<Verdict | undefined> {
    const { records } = this.#ports;
    const { cluster } = this.#scope;
    const plan = await records.get(planRef);
    const problem = plan?.problems.findLast((one) => one.cluster === cluster);
    if (plan?.revision === undefined || plan.unannounced || !(problem || isAbsent)) return undefined;
    const [mirror] = (await readMirrors(records, plan.mirrors)).map(({ id: _, state: _state, ...one }) => one);
    const reach = mirror && (await this.#progress.git.reaches({ mirror, revision: plan.revision }));
    if (reach !== true) return undefined;
    if (problem) return { is: "failed", message: `${cluster} is Invalid: ${problem.message}` };
    if (await readAssignment(records, cluster)) return undefined;
    throw unknownClusterError(cluster, await selectClusters(this.#ports, []));
  }
}

/** The first cause that `why` finds, if the message does not give it already. */
async function withCause(ports: Ports, { cluster, unit }: OnCluster, message: string): Promise<string> {
  const cause = (await unlessThrown(InputError, explain(ports, cluster, unit)))?.chain.at(-1);
  return cause === undefined || message.includes(cause.message) ? message : `${message}; the cause: ${cause.message}`;
}

/**
 * Waits until the unit, or else the cluster, is Ready on the revision or a later one, or fails there. Neither need exist
 * yet. `say` hears what is being waited for, whenever that changes.
 * @throws InputError for a revision that cannot be one, and for a name that fits several units.
 */
export async function waitForRevision(
  ports: Ports,
  scope: OnCluster,
  { revision, deadline, say }: { revision: string; deadline: number; say(message: string): void },
): Promise<WaitResult> {
  const { clock } = ports;
  const wait = new Wait(ports, scope, revision);
  const begunAt = clock.now();
  for (let said = ""; ; ) {
    const lookedAt = clock.now();
    const { is, message } = await wait.judge();
    const subject = { cluster: scope.cluster, unit: wait.unit ?? scope.unit };
    if (is === "ready" || is === "failed") return { ...subject, result: is === "ready" ? "Ready" : "Failed", message };
    const now = clock.now();
    if (now >= deadline) return { ...subject, result: "TimedOut", message: await withCause(ports, subject, message) };
    if (message !== said) say(message);
    said = message;
    const pauseMs = Math.max(FIRST_PAUSE_MS, Math.min(LONGEST_PAUSE_MS, (now - begunAt) / 10), now - lookedAt);
    await clock.sleep(Math.min(pauseMs, deadline - now));
  }
}
