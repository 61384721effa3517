import type { Manifest } from "../../api/manifest.ts";
import type { Unit } from "../../api/unit.ts";
import type { PruneGuards } from "../../cluster/changes/prune.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import type { Lookups } from "../../resolve/lookups.ts";
import type { Renderer } from "../../resolve/renderer.ts";
import type { StatefulKind } from "../../store/records/kind-state.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { AsFlux } from "./as-flux.ts";
import type { PruneRun, UnitRun } from "./context.ts";
import type { Outcome, PruneOutcome } from "./outcome.ts";

export const USUAL_BUDGET_MS = 120_000;
export const MIN_TIMEOUT_MS = 30_000;

export interface Times {
  /** The longest delay after a failure, if it is not the unit's interval. */
  readonly retryIntervalMs: number | undefined;
  /** How long its objects may take to become ready. */
  readonly timeoutMs: number;
  /** The longest that deploying or deleting it can take. */
  readonly budgetMs: number;
}

export interface DeletionPolicy {
  /** It deletes what it no longer renders. Suspension only postpones that. */
  readonly prunes: boolean;
  /** It deletes all that it owns when it is removed. */
  readonly deletesOnRemoval: boolean;
  /** Its removal ends only when its objects are gone, and not when they have been deleted. */
  readonly awaitsTermination?: boolean;
}

/** What the units that stay still render. */
export type Wanted = Omit<PruneGuards, "owner">;

/** Foretells whether a unit deletes a live object. Without `wanted`, it would do so in the course of an apply. */
export type WouldDelete = (entry: Entry, live: JsonObject, wanted: Wanted | undefined) => boolean;

/** A kind of unit. It needs a schema and `deploy`; a kind that leaves out another member does without what that gives. */
export interface Kind<U extends Unit = Unit, S extends object = object> extends StatefulKind<U, S>, Renderer<U> {
  /**
   * How its inventory follows the manifests that it renders, if it renders any. `ahead`: it lists all of them before the
   * first is written, and the unit restores what is deleted. `behind`: it follows revisions that a tool stores, and that
   * can be rolled back. `never`: it lists none.
   */
  readonly inventory?: "ahead" | "behind" | "never";

  /** For a kind that Flux has too: its part of the object that is kept in the cluster. */
  readonly asFlux?: AsFlux<U, S>;

  timesOf?(unit: U): Partial<Times>;
  /** Whether its spec has it read secret text other than from the Secrets that `reads` names. */
  readsSecrets?(unit: U): boolean;

  /** Brings the cluster to the unit's target, and judges its health. */
  deploy(run: UnitRun<U, S>): Promise<Outcome>;
  /** Stands in for `deploy` where Fairlead may write nothing, and notes what that would change. */
  observe?(run: UnitRun<U, S>): Promise<Outcome>;
  /** Its state after `fairlead retry` or, with `force`, after `fairlead sync --force`. */
  afterRequest?(state: Partial<S>, force: boolean): Partial<S>;
  /** Its state with every text that may come from outside passed through `change`, which hides what is secret. */
  withTexts?(state: Partial<S>, change: (text: string) => string): Partial<S>;

  /**
   * Deletes what the unit no longer renders or, if it is removed, all that it owns. A kind whose inventory is `ahead` needs
   * neither this nor `wouldDelete`: the pass deletes its objects as its policy says.
   */
  prune?(run: PruneRun<U, S>): Promise<PruneOutcome>;
  deletionPolicyOf?(unit: U): DeletionPolicy;
  wouldDelete?(unit: U, of: { ask: Lookups; state: Partial<S> }): WouldDelete;
  /** Whether these files say on purpose that the unit has no objects. If not, rendering none is held as a mistake. */
  isMeantToBeEmpty?(unit: U, files: Snapshot): boolean;
  /** A removed unit keeps `what` until those of its kind and namespace that may take over from it are ready. */
  handoverOf?(unit: U): { readonly what: string; mayTakeOver(other: Unit | undefined): boolean } | undefined;
  /** In words, the revisions that this cluster has stored under the name that the state gives, if it has any. */
  findHistory?(state: Partial<S>, objects: ClusterObjects): Promise<string | undefined>;
}

export function timesOf(kind: Kind, unit: Unit): Times {
  return { retryIntervalMs: undefined, timeoutMs: MIN_TIMEOUT_MS, budgetMs: USUAL_BUDGET_MS, ...kind.timesOf?.(unit) };
}

export function deletionPolicyOf(kind: Kind, unit: Unit): DeletionPolicy {
  return kind.deletionPolicyOf?.(unit) ?? { prunes: false, deletesOnRemoval: false };
}

/** Whether its inventory lists the objects and the children that it renders. */
export function listsRendering(kind: Kind | undefined): boolean {
  return kind?.inventory === "ahead" || kind?.inventory === "behind";
}

/**
 * The kind, whose every unit has been asked all that the pass asks of a spec outside the unit's turn. A bug in an answer
 * thus makes that one unit invalid, be it lifted now or stored long ago, and does not end every pass over its cluster.
 */
export function withCheckedSpecs(kind: Kind): Kind {
  const sound = new WeakSet<Unit>();
  function check(unit: Unit): Unit {
    if (sound.has(unit)) return unit;
    kind.reads?.(unit);
    kind.timesOf?.(unit);
    kind.readsSecrets?.(unit);
    kind.deletionPolicyOf?.(unit);
    kind.handoverOf?.(unit);
    kind.historyOf?.(unit);
    sound.add(unit);
    return unit;
  }
  function read(manifest: Manifest): Unit | string {
    try {
      const unit = kind.read(manifest);
      return typeof unit === "string" ? unit : check(unit);
    } catch (error) {
      return messageOf(error);
    }
  }
  return { ...kind, read, decode: (manifest) => check(kind.decode(manifest)) };
}

/** The same for a state, at the end of the run that leaves it. A bug in an answer fails that run. */
export function checkState(kind: Kind, state: object): void {
  kind.factsOf?.(state);
  kind.withTexts?.(state, (text) => text);
  for (const force of [false, true]) kind.afterRequest?.(state, force);
}
