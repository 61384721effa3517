import type { Manifest } from "../../api/manifest.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { UnitStatus } from "../../store/records/cluster.ts";

/** One of Flux's kinds whose objects are kept in a cluster. */
export interface FluxKind {
  readonly apiVersion: string;
  readonly shortName?: string;
  /** The least spec that its CRD accepts. It stands for an object that has never had a valid one. */
  readonly standIn: JsonObject;
  /** The spec without what Fairlead accepts and Flux's CRD would not. */
  specOf?(spec: JsonObject): JsonObject;
}

/** A kind's part of Flux's status. The pass adds the conditions, the generation and the inventory. */
export interface OwnStatus {
  /** What the condition Ready says while the unit is. */
  readonly success: { readonly reason: string; readonly message: string };
  readonly failureReason: string;
  readonly fields: JsonObject;
}

/** How a kind of unit that Flux has too is shown in the cluster. */
export interface AsFlux<U, S> extends FluxKind {
  statusOf(of: { unit: U; status: UnitStatus | undefined; state: Partial<S> }): OwnStatus;
  /**
   * Further fields and conditions, which take requests to find. It is asked only when the rest has changed.
   * `isObserved`: the unit has acted on the spec that `live` has.
   */
  readStatus?(of: {
    unit: U;
    state: Partial<S>;
    objects: ClusterObjects;
    live: Manifest;
    isObserved: boolean;
  }): Promise<JsonObject>;
}
