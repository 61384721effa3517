import { z } from "zod";
import { type FoundFlags, foundFlagsSchema } from "../../api/flags.ts";
import { manifestSchema } from "../../api/manifest.ts";
import { UNIT_STATES } from "../../api/unit-id.ts";
import { sha256 } from "../../formats/digest.ts";
import { Collection, type RecordRef } from "../table/records.ts";
import { contentSchema } from "../values/composite.ts";
import { draftSchema } from "../values/draft.ts";
import { clusterKey } from "../values/key.ts";
import { headSchema, mirrorSchema, selectorSchema } from "../values/mirror.ts";
import { waitingSchema } from "../values/waiting.ts";
import { observationSchema, restraintSchema } from "./handover.ts";

/** Only the holder of the cluster's lease opens them. Other readers see `sealed` in place of what it holds. */
const sealableFields = {
  /** Texts from Secrets or SOPS, which no record and no message may hold in clear. */
  secrets: z.array(z.string()).optional(),
  sealed: z.string().optional(),
};

/** A root, or a lifted unit or source, as Git declares it. */
const declarationSchema = z.object({
  /** The unit that lifted it. A root has none. */
  parent: z.string().optional(),
  /** The accounts that limited that unit, and so limit this one. */
  tenants: z.array(z.string()).optional(),
  /** The last good version. */
  manifest: manifestSchema.optional(),
  /** A manifest that holds secret texts is sealed together with them. */
  ...sealableFields,
  /** The warnings about a sealed manifest, for the readers that cannot open it. */
  warnings: z.array(z.string()).optional(),
  /** What is wrong with the version in Git. */
  invalid: z.string().optional(),
  /** What can be told of that version. */
  draft: draftSchema.optional(),
  /** That version asks for a protection that cannot be given, so the last good one must not deploy in its place. */
  refused: z.boolean().optional(),
  /** Identifies the event that last changed the manifest. It is the same on every cluster that saw that event. */
  change: z.string(),
  /** That event was a commit to the fleet repository, with no other repository in between. */
  viaFleet: z.boolean(),
  /** Git no longer declares it. The record goes when what it deployed is gone. */
  removed: z.boolean().optional(),
  /** Its parent has taken it over from another unit, and has yet to declare its own version. */
  inherited: z.boolean().optional(),
});
export type Declaration = z.output<typeof declarationSchema>;

export const reportSchema = z.object({ state: z.enum(UNIT_STATES), message: z.string() });
export type Report = z.output<typeof reportSchema>;

const attemptSchema = reportSchema.extend({
  /** Failures in a row. */
  failures: z.number(),
  /** When to look again, if sooner than the unit's interval. */
  nextAt: z.number().optional(),
  /** What the attempt ended up waiting for. */
  waiting: waitingSchema.optional(),
});
export type Attempt = z.output<typeof attemptSchema>;

/** A remote file or Git base. It has a `change` until a fresh check has been seen for it. */
export const baseSchema = z.object({
  mirror: mirrorSchema,
  selector: selectorSchema,
  intervalMs: z.number(),
  change: z.string().optional(),
  /** What the unit last built with. A Rollout that is added later starts the cluster from there. */
  built: headSchema.optional(),
});
export type Base = z.output<typeof baseSchema>;

const unitStatusSchema = attemptSchema.extend({
  /** The digest of the spec, revision and variables last tried, and how far they got. */
  target: z.string().optional(),
  reached: z.enum(["started", "attempted", "rendered", "applied", "healthy"]).optional(),
  /** The revision of that target. */
  tried: z.string().optional(),
  /** Its content, while that has not been applied in full. */
  attempted: contentSchema.optional(),
  /** The digest of its spec. */
  spec: z.string().optional(),
  /** What was last applied in full. */
  artifact: contentSchema.optional(),
  /** The digest of the source spec for which a fresh check has been seen. */
  sourceSpec: z.string().optional(),
  /** The digest of the accounts, the kubeconfig and the flags that it last ran with. */
  rights: z.string().optional(),
  unhealthySince: z.number().optional(),
  warnings: z.array(z.string()).optional(),
  /** The units to which it leaves objects: what each had applied then, and the objects that it renders differently. */
  keepers: z.record(z.string(), z.object({ version: z.string(), differing: z.array(z.string()) })).optional(),
  /** The secret texts in its objects. */
  ...sealableFields,
  /** Those of the secrets that it has read, now or earlier, which are made of ordinary words. They are sealed too. */
  passphrases: z.array(z.string()).optional(),
  /** It has read secret text, which an error may quote even in a run that reads none. */
  readSecrets: z.boolean().optional(),
  /** The target for which what was left of an invocation was too short. It then waits for a new one. */
  cutShort: z.string().optional(),
  /** The last request of `flux reconcile --force` or `--reset` that was taken up. */
  forcedBy: z.string().optional(),
  /** What only its kind can read. */
  kindState: z.record(z.string(), z.unknown()).optional(),
  observation: observationSchema.optional(),
  /** The digest of what its history and events were last told. */
  historyDigest: z.string().optional(),
  /** Why the unit is not being run. It covers the last result without replacing it. */
  waitingToRun: waitingSchema.optional(),
  /** It writes nothing before checks of its remotes that began after `since`. `object` shows a write that we had no record of, unless that is `unproven`. */
  recheck: z.object({ since: z.number(), object: z.string().optional(), unproven: z.boolean().optional() }).optional(),
  /** When it last had such checks, by which it knows of every change up to then. */
  knownUntil: z.number().optional(),
  /** Of a unit with a kubeconfig of its own: the UID of the cluster that it deploys to. */
  remoteUid: z.string().optional(),
  /** Present while something is left to delete. */
  pruning: attemptSchema
    .extend({
      /** When the uninstall that is under way began. */
      since: z.number().optional(),
    })
    .optional(),
});
export type UnitStatus = z.output<typeof unitStatusSchema>;

/** `id` names the list, and the cluster that it was found on. `objects` is cut short where `count` is large. */
const overwritesSchema = z.object({ id: z.string(), count: z.number(), objects: z.array(z.string()) });
export type Overwrites = z.output<typeof overwritesSchema>;

export const clusterStatusSchema = z.object({
  fault: z.object({ state: z.enum(["Unreachable", "Invalid", "Held"]), message: z.string() }).optional(),
  uid: z.string().optional(),
  /** The UID of the cluster that the units were deployed to, until they may go to the one that has taken its place. */
  formerUid: z.string().optional(),
  /** They are going there, and have not all been Ready yet. */
  redeploying: z.boolean().optional(),
  /** What would be overwritten on a cluster that has taken another's place. */
  overwrites: overwritesSchema.optional(),
  /** Its parts, if single units are held and not the whole cluster. */
  unitOverwrites: z.array(overwritesSchema.extend({ unit: z.string(), target: z.string().optional() })).optional(),
  /** Why the last pass only observed. */
  restraint: restraintSchema.optional(),
  /** Whether it serves Flux's kinds, and may hold objects that Fairlead keeps. Absent until that has been asked. */
  hasFluxKinds: z.boolean().optional(),
  /** The digest of the assignment that the last whole pass worked from. */
  assignment: z.string().optional(),
  /** That pass obeyed a suspension or a pin, so the cluster may be behind that assignment. */
  intervened: z.boolean().optional(),
  /** Every unit whose interval had ended by this time was checked for drift, except those in `driftUnchecked`. */
  driftCheckedAt: z.number(),
  /** Short digests of the ids of the units that were waiting, or that a pass had no time to check, in the order in which they are due. */
  driftUnchecked: z.array(z.string()).optional(),
  /** How many objects its units had before any large deletion that is under way. */
  size: z.number().optional(),
  /** Which units have changed without rendering, and what may have moved to them, packed by `moves.ts`. */
  moves: z.string().optional(),
  /** The time of the last update or deletion, which the cluster notes too. */
  changedAt: z.number().optional(),
  /** The cluster refused to note that time. */
  owesChangeTime: z.boolean().optional(),
  /** The latest such time that the cluster showed and the table did not know. */
  unknownChangeAt: z.number().optional(),
  /** The last sync request that was carried out. */
  synced: z.string().optional(),
  /** Since when each Secret of the cluster has been lacking, or a remote has failed with one. By short ids. */
  awaitedSecrets: z.record(z.string(), z.number()).optional(),
  /** The answer to a roll call: the units that were running or due under this assignment. The others' records were up to date. */
  rollCall: z.object({ id: z.string(), assignment: z.string(), busy: z.array(z.string()) }).optional(),
  /** The addresses at which the cluster may have hooks for its Receivers. */
  hooks: z.array(z.string()).optional(),
  /** The mirrors that the cluster may be subscribed to. */
  mirrors: z.array(z.string()),
});
export type ClusterStatus = z.output<typeof clusterStatusSchema>;

/** Short, so that those of all a cluster's units fit one record. What is said of one unit goes for any that shares it. */
export function shortIdOf(id: string): string {
  return sha256(id).slice(0, 8);
}

/** By unit id. */
export function declarationsOf(cluster: string): Collection<Declaration> {
  return new Collection(clusterKey(cluster), "declaration", declarationSchema);
}

/** By unit id. */
export function unitStatusesOf(cluster: string): Collection<UnitStatus> {
  return new Collection(clusterKey(cluster), "unit", unitStatusSchema);
}

/** By the id of the unit that found them in Flux's own installation. */
export function foundFlagsOn(cluster: string): Collection<FoundFlags> {
  return new Collection(clusterKey(cluster), "flags", foundFlagsSchema);
}

export function clusterStatusRef(cluster: string): RecordRef<ClusterStatus> {
  return { pk: clusterKey(cluster), sk: "status", schema: clusterStatusSchema };
}

const syncRequestSchema = z.object({ id: z.string().optional(), rollCall: z.string().optional() });
export type SyncRequest = z.output<typeof syncRequestSchema>;

/**
 * A new `id` asks for every unit to be checked now, whatever its interval or backoff. A new `rollCall` only asks which
 * units have work left.
 */
export function syncRequestRef(cluster: string): RecordRef<SyncRequest> {
  return { pk: clusterKey(cluster), sk: "sync", schema: syncRequestSchema };
}

const eksAddressSchema = z.object({
  address: z.object({ server: z.string(), caData: z.string() }),
  /** The digest of the connection that it was looked up for. */
  connection: z.string(),
  at: z.number(),
});

/** Where EKS last said that the cluster is. */
export function eksAddressRef(cluster: string): RecordRef<z.output<typeof eksAddressSchema>> {
  return { pk: clusterKey(cluster), sk: "eks", schema: eksAddressSchema };
}
