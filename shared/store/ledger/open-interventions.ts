import type { Declaration } from "../records/cluster.ts";
import type { Assignment } from "../records/fleet.ts";
import type { UnitVersion } from "../records/history.ts";
import {
  type Act,
  describeAct,
  fleetSuspensionRef,
  type InterventionReport,
  interventionReportsOf,
  interventionsRef,
  NO_INTERVENTIONS,
  updateInterventions,
  withUnits,
} from "../records/interventions.ts";
import type { Records } from "../table/records.ts";
import type { Item } from "../table/table.ts";

/** The interventions on one cluster, as the holder of its lease obeys them. Read them anew after each wake-up. */
export class OpenInterventions {
  readonly #records: Records;
  readonly #cluster: string;
  #fleet: Act | undefined;
  #own = NO_INTERVENTIONS;
  #restored = new WeakMap<Declaration, Declaration>();

  constructor(records: Records, cluster: string) {
    this.#records = records;
    this.#cluster = cluster;
  }

  /** `partition` is the cluster's, if that is being read anyway. */
  async read(partition?: Promise<Item[]>): Promise<void> {
    const readOwn = async () => this.#records.get(interventionsRef(this.#cluster), await partition);
    [this.#fleet, this.#own = NO_INTERVENTIONS] = await Promise.all([this.#records.get(fleetSuspensionRef), readOwn()]);
    this.#restored = new WeakMap();
  }

  /** Of the cluster's own. */
  get widest(): InterventionReport | undefined {
    return interventionReportsOf(undefined, this.#own)[0];
  }

  /** Whether anything is suspended or pinned, with the fleet or by itself. */
  get areInForce(): boolean {
    return this.#fleet !== undefined || this.widest !== undefined;
  }

  get pinsCluster(): boolean {
    return this.#own.pinned !== undefined;
  }

  get approvedOverwrites(): string | undefined {
    return this.#own.approvedOverwrites;
  }

  versionOf(id: string): UnitVersion | undefined {
    return this.#own.units[id]?.pinned?.to;
  }

  /** Why the unit is not following Git, if a rollback of it or of the cluster is the reason. */
  pinOn(id: string): string | undefined {
    const pin = this.#own.units[id]?.pinned ?? this.#own.pinned;
    return pin && `pinned ${describeAct(pin.by)}`;
  }

  pinnedAt(id: string): number | undefined {
    return (this.#own.units[id]?.pinned ?? this.#own.pinned)?.by.at;
  }

  /** Whether a person has suspended or pinned this very unit. */
  stops(id: string): boolean {
    return (this.#own.units[id]?.suspended ?? this.#own.units[id]?.pinned) !== undefined;
  }

  /** The suspension of this very unit or source. */
  suspensionOn(id: string): Act | undefined {
    return this.#own.units[id]?.suspended;
  }

  /** The ids of those that have one. */
  get suspended(): string[] {
    return Object.keys(this.#own.units).filter((id) => this.suspensionOn(id));
  }

  /** Suspends or resumes a unit or a source, unless a command has changed its suspension since that was read. */
  async setSuspension(id: string, suspended: Act | undefined): Promise<void> {
    const seen = this.suspensionOn(id);
    let inForce = suspended;
    await updateInterventions(this.#records, this.#cluster, (now) => {
      const stored = now.units[id]?.suspended;
      inForce = stored && stored.at !== seen?.at ? stored : suspended;
      return withUnits(now, [id], { suspended: inForce });
    });
    this.#own = withUnits(this.#own, [id], { suspended: inForce });
  }

  async request(id: string, request: { id: string; force: boolean }): Promise<void> {
    await updateInterventions(this.#records, this.#cluster, (now) => withUnits(now, [id], { request }));
    this.#own = withUnits(this.#own, [id], { request });
  }

  /** Why the unit must be left alone. A pin also keeps what has left Git since from being deleted. */
  suspensionOf(id: string, { removed, parent }: Declaration): string | undefined {
    const act = this.#own.units[id]?.suspended ?? this.#own.suspended ?? this.#fleet;
    if (act) return `suspended ${describeAct(act)}`;
    const isKept = removed && (this.versionOf(id) !== undefined || (parent === undefined && this.pinsCluster));
    return isKept ? `it has left Git, but is ${this.pinOn(id)}` : undefined;
  }

  /** The declaration with the spec that a rollback restored, under the limits of both of their authors. */
  restore(id: string, declaration: Declaration): Declaration {
    const version = this.versionOf(id);
    if (version === undefined) return declaration;
    const accounts = [...new Set([...(declaration.tenants ?? []), ...(version.tenants ?? [])])];
    const tenants = accounts.length > 0 ? accounts : undefined;
    // Its readers memoise on its identity.
    const restored = this.#restored.get(declaration) ?? { ...declaration, manifest: version.manifest, tenants };
    this.#restored.set(declaration, restored);
    return restored;
  }

  /** The assignment with the revision and the variables that rollbacks restored for the cluster, and for the unit. */
  assignment(given: Assignment, id?: string): Assignment {
    const version = id === undefined ? undefined : this.versionOf(id);
    return { ...given, ...this.#own.pinned?.to, ...(version && { vars: version.vars }) };
  }

  requests(): { id: string; force: boolean }[] {
    return Object.entries(this.#own.units).flatMap(([id, { request }]) =>
      request ? [{ id, force: request.force }] : [],
    );
  }

  /** Removes the units' requests, except where another has been made since they were read. */
  async settle(ids: readonly string[]): Promise<void> {
    const seen = this.#own;
    await updateInterventions(this.#records, this.#cluster, (now) => {
      const same = ids.filter((id) => now.units[id]?.request?.id === seen.units[id]?.request?.id);
      return withUnits(now, same, { request: undefined });
    });
    const settled = ids.filter((id) => this.#own.units[id]?.request?.id === seen.units[id]?.request?.id);
    this.#own = withUnits(this.#own, settled, { request: undefined });
  }
}
