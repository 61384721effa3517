import { allowsDeletion, describeObject, groupOf, objectIdOf } from "../../api/manifest.ts";
import type { Unit } from "../../api/unit.ts";
import { describeUnit } from "../../api/unit-id.ts";
import { decideDeletion } from "../../cluster/changes/prune.ts";
import { deletionPolicyOf, type Wanted, type WouldDelete } from "../../kinds/common/kind.ts";
import type { Proposal } from "../../kinds/common/questions.ts";
import { KINDS } from "../../kinds/registry.ts";
import { isProtected } from "../../render/flux/lift.ts";
import { lookupsOf } from "../../resolve/lookups.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import { shareCluster } from "../../resolve/tenancy/rights.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { hasStale, type Inventory } from "../../store/records/inventories.ts";
import { answerOr, type Facts, kindStateOf } from "../../store/records/kind-state.ts";
import { isApplied } from "../../store/records/unit-report.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { PassView } from "../context/pass-context.ts";
import { listsBehind, type UnitInfo } from "../order/unit-info.ts";

/** A unit, as far as deleting goes. */
interface Owner {
  readonly parent: string | undefined;
  readonly removed: boolean;
  /** A marker keeps it when its parent drops it. */
  readonly isProtected: boolean;
  /** An annotation allows its deletions. */
  readonly allows: boolean;
  /** Whether it deletes what it no longer renders, and all that it owns when it is removed. */
  readonly prunes: boolean;
  readonly deletesOnRemoval: boolean;
  readonly wouldDelete: WouldDelete;
  readonly inventory: Inventory;
}

/** An object that a unit is about to delete, as far as the records tell. */
export interface PendingDeletion {
  readonly unit: string;
  /** The unit whose change causes it. The deletions with one cause are held together. */
  readonly cause: string;
  readonly entry: Entry;
  /** Set where an apply of that target would delete the object. */
  readonly target?: string | undefined;
  /** What would be lost with it, if that is known already. */
  readonly risk?: string | undefined;
}

/** The objects and the children that a unit no longer wants: all of them, if it has left Git. */
export function unwantedIn(inventory: Inventory, isLeaving: boolean): { entries: Entry[]; children: string[] } {
  return {
    entries: inventory.entries.filter(({ stale }) => stale || isLeaving),
    children: [...(isLeaving ? inventory.children : []), ...inventory.staleChildren],
  };
}

/** All that decides which units leave and which of them delete. `diff` makes it from two renders. */
export type Pruner = Omit<Owner, "wouldDelete">;

export function deletesUnwanted({ prunes, deletesOnRemoval, inventory }: Pruner, isLeaving: boolean): boolean {
  return isLeaving ? deletesOnRemoval : prunes && inventory.hash !== undefined;
}

/** The units that are removed, and those that will be when the removal of a tree gets to them. */
export function leavingUnits(owners: ReadonlyMap<string, Pruner>): Set<string> {
  const leaving = new Set([...owners].filter(([, { removed }]) => removed).map(([id]) => id));
  const parentsOf = Map.groupBy(
    [...owners].flatMap(([parent, { inventory }]) => inventory.children.map((child) => ({ parent, child }))),
    ({ child }) => child,
  );
  const drop = (parent: string, children: readonly string[]): void => {
    for (const id of children) {
      const child = owners.get(id);
      if (child?.parent !== parent || child.isProtected) continue;
      const isKept = parentsOf.get(id)?.some((other) => other.parent !== parent && !leaving.has(other.parent));
      if (!isKept) leaving.add(id);
    }
  };
  for (const [id, owner] of owners)
    if (!owner.removed && deletesUnwanted(owner, false)) drop(id, owner.inventory.staleChildren);
  for (const id of leaving) {
    const owner = owners.get(id);
    if (owner?.deletesOnRemoval) drop(id, unwantedIn(owner.inventory, true).children);
  }
  return leaving;
}

/** The unit whose change causes this one's deletions. Undefined if an annotation on a unit allows them. */
export function causeOf(
  owners: ReadonlyMap<string, Pruner>,
  leaving: ReadonlySet<string>,
  unit: string,
): string | undefined {
  const causes = lineageOf(unit, (id) => (leaving.has(id) ? owners.get(id)?.parent : undefined));
  return causes.some((id) => owners.get(id)?.allows) ? undefined : (causes.at(-1) ?? unit);
}

/** What pruning will delete on the whole cluster, but for what an annotation on a unit allows. */
export function pendingDeletions(owners: ReadonlyMap<string, Owner>, leaving: ReadonlySet<string>): PendingDeletion[] {
  return [...owners].flatMap(([unit, owner]) => {
    const isLeaving = leaving.has(unit);
    if (!deletesUnwanted(owner, isLeaving)) return [];
    const cause = causeOf(owners, leaving, unit);
    if (cause === undefined) return [];
    return unwantedIn(owner.inventory, isLeaving).entries.map((entry) => ({ unit, cause, entry }));
  });
}

/** Stands for every namespace and kind. */
const ANY_NEED = "*";

/** What the units that stay render on one cluster. */
interface Rendered {
  /** Any unit that deploys there. */
  readonly sample: string;
  /** The units that render each object, by its id. */
  readonly units: Map<string, string[]>;
  readonly uids: Set<string | undefined>;
  /** In words, something that needs a namespace or a kind, by the namespace's name or by `GROUP/KIND`. */
  readonly needs: Map<string, string>;
}

/** If a bug keeps the kind from telling, the object counts as deleted, so that a hold covers it. */
function wouldDeleteOf({ ledger, ports }: PassView, id: string, unit: Unit): WouldDelete {
  const kind = KINDS.of(unit);
  const ask = lookupsOf({ ledger, id, rights: { accounts: [], tenants: [] } });
  const owner = { ...unit, group: kind.group };
  const byPass: WouldDelete = (entry, live, wanted) =>
    kind.inventory === "ahead" && (!wanted || decideDeletion(entry, live, { ...wanted, owner }).action === "delete");
  const state = kindStateOf(kind.state, ledger.statuses.get(id));
  const own = answerOr<WouldDelete>(
    () => true,
    () => kind.wouldDelete?.(unit, { ask, state }) ?? byPass,
    ports.log,
  );
  return (...about) => answerOr(true, () => own(...about), ports.log);
}

async function readOwners(context: PassView): Promise<Map<string, Owner>> {
  const { ledger } = context;
  const owners = new Map<string, Owner>();
  for (const [id, { parent, manifest, removed = false, refused }] of ledger.allInForce()) {
    if (!KINDS.ofId(id)) continue;
    // A unit without a spec that can be run deletes nothing, and leaves Git like any other.
    const unit = refused ? undefined : ledger.unitOf(id);
    const policy = unit && deletionPolicyOf(KINDS.of(unit), unit);
    owners.set(id, {
      parent,
      removed,
      prunes: policy?.prunes === true && !unit?.spec.suspend,
      deletesOnRemoval: policy?.deletesOnRemoval === true,
      wouldDelete: unit ? wouldDeleteOf(context, id, unit) : () => false,
      isProtected: isProtected(manifest),
      allows: allowsDeletion(manifest),
      inventory: await ledger.inventories.load(id),
    });
  }
  return owners;
}

/** What the records say that a cluster's units will delete and keep. It costs no request to the cluster. */
export class Ownership {
  readonly owners: ReadonlyMap<string, Owner>;
  readonly leaving: ReadonlySet<string>;
  readonly pending: readonly PendingDeletion[];
  /** How many objects the inventories list. */
  readonly total: number;
  readonly dropsAnything: boolean;
  readonly #ledger: Ledger;
  #rendered: Rendered[] | undefined;

  private constructor(ledger: Ledger, owners: Ownership["owners"]) {
    this.#ledger = ledger;
    this.owners = owners;
    this.leaving = leavingUnits(owners);
    this.pending = pendingDeletions(owners, this.leaving);
    this.total = owners.values().reduce((sum, { inventory }) => sum + inventory.entries.length, 0);
    this.dropsAnything = this.leaving.size > 0 || owners.values().some(({ inventory }) => hasStale(inventory));
  }

  static async read(context: PassView): Promise<Ownership> {
    return new Ownership(context.ledger, await readOwners(context));
  }

  /** Whether Git still has the unit. */
  stays({ id, declaration }: UnitInfo): boolean {
    return !declaration.removed && !this.leaving.has(id);
  }

  /** The objects that have left Git with their unit or without it, whether or not they will be deleted. */
  get dropped(): { unit: string; entry: Entry }[] {
    return [...this.owners].flatMap(([unit, { inventory }]) =>
      unwantedIn(inventory, this.leaving.has(unit)).entries.map((entry) => ({ unit, entry })),
    );
  }

  /** What an apply would delete. A unit that its parent has dropped goes on applying until it is removed, so it counts too. */
  proposedBy(unit: string, { target, objects }: Omit<Proposal, "how">): PendingDeletion[] {
    if (this.owners.get(unit)?.allows) return [];
    return objects.map(({ apiVersion, kind, namespace, name, risk }) => {
      return { unit, cause: unit, target, risk, entry: { apiVersion, kind, namespace, name } };
    });
  }

  /** What the unit renders, and is not known to have applied. */
  unappliedOf(id: string): Entry[] {
    return this.owners.get(id)?.inventory.entries.filter(({ stale, digest }) => !stale && !digest) ?? [];
  }

  lineageOf(id: string): string[] {
    return lineageOf(id, (at) => this.owners.get(at)?.parent);
  }

  /** What other units render on the cluster that this one deploys to, even if they have failed to apply it so far. */
  wantedBeside(unit: string): Wanted {
    const rendered = this.#renderedWith(unit);
    const has = (id: string): boolean => rendered?.units.get(id)?.some((other) => other !== unit) === true;
    return { claimed: { has }, wantedUids: rendered?.uids ?? new Set() };
  }

  /** What Git still has in a namespace, or of a `GROUP/KIND`, on the cluster that the unit deploys to. */
  needOf(unit: string, namespaceOrKind: string): string | undefined {
    const needs = this.#renderedWith(unit)?.needs;
    return needs?.get(namespaceOrKind) ?? needs?.get(ANY_NEED);
  }

  /** Whether a unit that stays has gone from some objects to none. */
  isEmptied(id: string): boolean {
    const inventory = this.owners.get(id)?.inventory;
    if (!KINDS.ofId(id)?.isMeantToBeEmpty || inventory === undefined || this.leaving.has(id)) return false;
    return inventory.children.length === 0 && inventory.entries.every(({ stale }) => stale);
  }

  #renderedWith(unit: string): Rendered | undefined {
    this.#rendered ??= this.#index();
    return this.#rendered.find(({ sample }) => shareCluster(this.#ledger, unit, sample));
  }

  #index(): Rendered[] {
    const all: Rendered[] = [];
    // A unit that a person has stopped keeps its objects after it has left Git, and so needs what they lie in.
    const isStopped = (id: string): boolean => this.leaving.has(id) && this.#ledger.interventions.stops(id);
    for (const [id, { inventory }] of this.owners) {
      const isLeaving = this.leaving.has(id);
      if (isLeaving && !this.lineageOf(id).some(isStopped)) continue;
      let rendered = all.find(({ sample }) => shareCluster(this.#ledger, id, sample));
      if (rendered === undefined) {
        rendered = { sample: id, units: new Map(), uids: new Set(), needs: new Map() };
        all.push(rendered);
      }
      const unit = KINDS.unitOf(this.#ledger.inForce(id)?.manifest);
      const history = unit && KINDS.of(unit).historyOf?.(unit).namespace;
      if (history && inventory.entries.length > 0)
        rendered.needs.set(history, `it has the history of ${describeUnit(id)}`);
      // A release that was rolled back still means to have what its failed revision had.
      const keepsStale = listsBehind(unit) && !isApplied(this.#ledger.statuses.get(id));
      for (const entry of inventory.entries.filter(({ stale }) => keepsStale || !stale))
        add(rendered, id, entry, !isLeaving);
      addUnlisted(rendered, id, this.#ledger.factsOf(id));
    }
    return all;
  }
}

/** The name of its namespace, and its `GROUP/KIND`. */
export function containersOf({ apiVersion, kind, namespace }: Entry): string[] {
  return [namespace, `${groupOf(apiVersion)}/${kind}`];
}

function add({ units, uids, needs }: Rendered, unit: string, entry: Entry, claims: boolean): void {
  for (const key of containersOf(entry)) {
    if (!needs.has(key)) needs.set(key, `${describeUnit(unit)} still renders ${describeObject(entry)}`);
  }
  if (entry.skipped || !claims) return;
  units.set(objectIdOf(entry), [...(units.get(objectIdOf(entry)) ?? []), unit]);
  if (!entry.stale) uids.add(entry.uid);
}

/** What a unit needs although no inventory lists it. */
function addUnlisted(rendered: Rendered, unit: string, { samples = [], areUnknown }: Facts): void {
  for (const entry of samples) add(rendered, unit, entry, false);
  if (areUnknown) rendered.needs.set(ANY_NEED, `a bug in Fairlead hides whether ${describeUnit(unit)} needs it`);
}
