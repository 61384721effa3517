import { randomUUID } from "node:crypto";
import { digestOf } from "../../formats/digest.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { wake } from "../../scheduling/wake.ts";
import { type ClusterStatus, shortIdOf, syncRequestRef } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { clusterKey } from "../../store/values/key.ts";

/** What one look at a cluster has read. The status was read before the units' records. */
interface Seen {
  readonly status: ClusterStatus | undefined;
  readonly assignment: Assignment;
  /** The roll call that the cluster was last asked for. */
  readonly asked: string | undefined;
}

/**
 * Asks a cluster's pass which units have work left. A unit's record shows its last result until the next run writes, so
 * only this tells a unit that a commit has not touched from one that has yet to start.
 */
export class RollCall {
  readonly #ports: Ports;
  readonly #cluster: string;
  /** By what had happened before they were asked for: the ids of our roll call, and of other commands' later ones. */
  readonly #ids = new Map<string, Set<string>>();

  constructor(ports: Ports, cluster: string) {
    this.#ports = ports;
    this.#cluster = cluster;
  }

  /** Whether these units have had nothing left to do at some moment after the caller first saw `event`. */
  async areIdle(units: readonly string[], event: unknown, { status, assignment, asked }: Seen): Promise<boolean> {
    const key = digestOf([event, assignment]);
    const ids = this.#ids.get(key);
    const answer = status?.rollCall;
    const isOurs = answer !== undefined && ids?.has(answer.id) === true;
    if (isOurs && answer.assignment === digestOf(assignment))
      return !units.some((id) => answer.busy.includes(shortIdOf(id)));
    // `fairlead sync` drops a request, and a pass may have answered it before it read the assignment.
    if (ids === undefined || asked === undefined || (isOurs && answer.id === asked))
      this.#ids.set(key, await this.#ask());
    else ids.add(asked);
    return false;
  }

  async #ask(): Promise<Set<string>> {
    const rollCall = randomUUID();
    await this.#ports.records.update(syncRequestRef(this.#cluster), (request) => ({ ...request, rollCall }));
    await wake(this.#ports, clusterKey(this.#cluster));
    return new Set([rollCall]);
  }
}
