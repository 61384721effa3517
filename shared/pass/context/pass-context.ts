import type { ObjectRef } from "../../api/manifest.ts";
import type { Unit } from "../../api/unit.ts";
import type { Permission } from "../../cluster/connection/impersonate.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { diagnosticsOf, messageOf, UnreachableError } from "../../diagnostics/errors.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { ApplyPorts } from "../../kinds/common/ports.ts";
import type { Discrepancy, Proposal, Verdict } from "../../kinds/common/questions.ts";
import type { Lifted } from "../../render/flux/lift.ts";
import type { Access } from "../../resolve/tenancy/access.ts";
import type { ClusterRollout } from "../../rollout/cluster/cluster-rollout.ts";
import type { Lease } from "../../scheduling/lease.ts";
import type { Subscriber } from "../../sources/mirror/subscriber.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { ConflictError } from "../../store/table/records.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { logBugs } from "../../system/log.ts";
import type { UnitInfo } from "../order/unit-info.ts";
import type { ClusterSecrets } from "../sources/cluster-secrets.ts";
import type { SummarisingWriter } from "../status/summary.ts";

/** The part of the context that changes no cluster, and is there before the gate and the scheduler are. */
export type PassView = Pick<
  PassContext,
  "ports" | "ledger" | "cluster" | "subscriber" | "assigned" | "accessOf" | "readUnits"
>;

/** The same, with what it takes to store what is found. */
export type PassSite = PassView & Pick<PassContext, "lease" | "writer" | "rollout">;

/** The gate before every deletion. */
export interface Deletions {
  /** About the proposal or, without one, about the unit's pruning. */
  ask(id: string, proposal?: Proposal): Promise<Verdict>;
  /** Tells whether the unit's pruning would delete an object, given what other units render. It holds nothing. */
  wouldPrune(id: string): Promise<(entry: Entry, live: JsonObject) => boolean>;
}

/** Keeps a table that was restored from a backup from rolling the cluster back. */
export interface WriteCheck {
  /** `target` is what the unit is about to deploy, unless it only deletes. */
  beforeWriting(unit: PassContext & { id: string }, found: Discrepancy, target?: string): Promise<Waiting | undefined>;
  /** Call it when something that was deployed is certain to be replaced. */
  beforeUpdating(): Promise<void>;
}

/** Flux's objects in the cluster, where they are kept. */
export interface FluxObjects {
  /** Writes those of a unit's children with the unit's rights. Answers, by id, why the cluster has refused any. */
  admit(parent: string, children: readonly Lifted[]): Promise<Map<string, string>>;
  /** Reads the objects of a unit and of its sources. Answers a wait if a person has suspended one since the run began. */
  beforeWriting(id: string): Promise<Waiting | undefined>;
}

/** What the units of one pass over a cluster share. */
export interface PassContext {
  readonly ports: ApplyPorts;
  readonly lease: Lease;
  /** A write that can change a unit's state goes through `writer`. */
  readonly ledger: Ledger;
  readonly writer: SummarisingWriter;
  /** The cluster, with all of Fairlead's rights. A unit's own calls go through its access. */
  readonly cluster: ClusterObjects;
  readonly subscriber: Subscriber;
  /** What the `secretRef` of a source means here. */
  readonly secrets: ClusterSecrets;
  /** Ask before writing. */
  readonly rechecks: WriteCheck;
  readonly fluxObjects: FluxObjects;
  /** Ask before deleting. */
  readonly deletions: Deletions;
  /** As of now, since a wake-up may bring another. */
  assigned(): Assignment;
  /** As of now, since each wake-up opens a new one. Undefined for a cluster that is in no wave. */
  rollout(): ClusterRollout | undefined;
  /** `unit` stands in for the stored version. */
  accessOf(id: string, unit?: Unit): Access;
  /** The units with these ids, or all of the cluster's, as they are at this instant. */
  readUnits(now: number, ids?: readonly string[]): ReadonlyMap<string, UnitInfo>;
  /** Whether the unit may begin work that can take this long. If that outlasts the invocation, the unit must stop it. */
  hasTimeFor(id: string, longestMs: number): boolean;
  /** Whether the cluster lets a service account do something. */
  isPermitted(account: string, permission: Permission): Promise<boolean>;
  /** Makes the units that read these objects due. */
  noticeWritten(refs: readonly ObjectRef[]): void;
}

/** Throws the error again unless it is this unit's alone. A bug in Fairlead is, and is logged. */
export async function isolate({ lease, cluster, ports }: PassContext, error: unknown): Promise<string> {
  lease.signal.throwIfAborted();
  if (error instanceof ConflictError) throw error;
  logBugs(ports.log, diagnosticsOf(error));
  return error instanceof UnreachableError ? cluster.faultOf(error) : messageOf(error);
}
