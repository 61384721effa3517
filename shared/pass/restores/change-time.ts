import pLimit from "p-limit";
import { APPLY_PATCH } from "../../cluster/connection/api.ts";
import { conditionOf } from "../../cluster/objects/conditions.ts";
import { objectAt, stringAt } from "../../formats/json.ts";
import type { PassView } from "../context/pass-context.ts";

/** The one Namespace that nobody can delete and that managed clusters let an administrator change. */
const PATH = "/api/v1/namespaces/default";
const CONDITION = "fairlead.dev/Changed";
const MESSAGE = "Fairlead last changed or deleted something in this cluster at ";

/**
 * A deletion leaves nothing behind that would show a restored table to be out of date, and an object that someone deletes takes
 * the signs of our writes with it. So the time of the last change is kept in the table, and as a condition in the cluster.
 */
export class ChangeTime {
  readonly #pass: PassView;
  readonly #inTurn = pLimit(1);
  #notesBegun = 0;
  #compared: Promise<boolean> | undefined;

  constructor(pass: PassView) {
    this.#pass = pass;
  }

  /** Once in a pass. A later time in the cluster than in the table becomes the cluster's `unknownChangeAt`. False if it cannot be read. */
  compare(): Promise<boolean> {
    const { cluster, ledger } = this.#pass;
    const compare = async (): Promise<boolean> => {
      const condition = conditionOf(
        objectAt(await cluster.api.request({ method: "GET", path: PATH })),
        CONDITION,
        "True",
      );
      const at = Date.parse(stringAt(condition, "message")?.replace(MESSAGE, "") ?? "");
      if (at > (ledger.status.changedAt ?? 0)) await ledger.updateStatus({ changedAt: at, unknownChangeAt: at });
      return true;
    };
    this.#compared ??= cluster.orElse(compare(), false);
    return this.#compared;
  }

  /** False for a cluster that would not have shown a change, since it refuses the condition. */
  async isKept(): Promise<boolean> {
    return (await this.compare()) && (await this.#send(this.#pass.ports.clock.now(), "&dryRun=All")) === undefined;
  }

  /** Call it before a change. One note serves all who asked before it began. */
  note(): Promise<void> {
    const asked = this.#notesBegun;
    return this.#inTurn(() => (this.#notesBegun > asked ? undefined : this.#note()));
  }

  /** A refusal stops no change, which may be the very one that removes a broken webhook. The note is then owed. */
  async #note(): Promise<void> {
    const { ledger, ports } = this.#pass;
    this.#notesBegun++;
    let fault: string | undefined = "the Namespace cannot be read";
    // A time that has not been read must not be overwritten.
    if (await this.compare()) {
      const changedAt = Math.max(ports.clock.now(), (ledger.status.changedAt ?? 0) + 1);
      // The table comes first, so that a run which dies in between does not look like a restore.
      await ledger.updateStatus({ changedAt });
      fault = await this.#send(changedAt);
    }
    if (fault) ports.log.warn("could not note the time of a change on the Namespace default", { fault });
    await ledger.updateStatus({ owesChangeTime: fault === undefined ? undefined : true });
  }

  /** Answers why the cluster refused, if it did. */
  #send(at: number, query = ""): Promise<string | undefined> {
    const { cluster } = this.#pass;
    const time = new Date(at).toISOString();
    const condition = {
      type: CONDITION,
      status: "True",
      reason: "Noted",
      message: MESSAGE + time,
      lastTransitionTime: time,
    };
    const body = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "default" },
      status: { conditions: [condition] },
    };
    const path = `${PATH}/status?force=true&fieldManager=fairlead-changes${query}`;
    return cluster.api.request({ method: "PATCH", path, body, contentType: APPLY_PATCH }).then(
      () => undefined,
      (error: unknown) => cluster.faultOf(error),
    );
  }
}
