import { z } from "zod";
import { connectionSchema } from "../../api/fleet-object.ts";
import { manifestSchema } from "../../api/manifest.ts";
import { settingsSchema } from "../../api/settings.ts";
import { digestOf } from "../../formats/digest.ts";
import { jsonObjectSchema } from "../../formats/json.ts";
import { Collection, type RecordRef, type Records } from "../table/records.ts";
import { draftSchema } from "../values/draft.ts";
import { artifactSchema, selectorSchema } from "../values/mirror.ts";
import { waitingSchema } from "../values/waiting.ts";
import { membershipSchema } from "./rollouts.ts";

export const FLEET_PARTITION = "fleet";

const assignmentSchema = z.object({
  connection: connectionSchema,
  mode: z.literal("Observe").optional(),
  labels: z.record(z.string(), z.string()),
  vars: z.record(z.string(), z.string()),
  /** The names of the variables that other Clusters define, and this one does not. */
  unsetVars: z.array(z.string()).optional(),
  settings: settingsSchema.prefault({}),
  /** The event that last changed the URL rewrites, and with them perhaps the source spec of any unit. */
  rewritesChange: z.string().optional(),
  /** Each root as a Flux Kustomization. */
  roots: z.array(manifestSchema),
  /** The invalid Placements by id, and the files that cannot be read as `file/PATH`. Each may stand for a further root. */
  drafts: z.record(z.string(), draftSchema).optional(),
  source: jsonObjectSchema.optional(),
  /** The revision of the fleet repository that this cluster is to run, and the branch that it came from. */
  artifact: artifactSchema,
  selector: selectorSchema,
  membership: membershipSchema.optional(),
});
export type Assignment = z.output<typeof assignmentSchema>;

/** A removal is stated, so that a lost record is never taken for one. */
const removalSchema = z.object({
  removed: z.literal(true),
  at: z.number().optional(),
  /** What the cluster goes on from if it comes back. */
  last: assignmentSchema.optional(),
});
export type Removal = z.output<typeof removalSchema>;
const assignmentRecordSchema = z.union([assignmentSchema, removalSchema]);
export type AssignmentRecord = z.output<typeof assignmentRecordSchema>;

/** By cluster name. */
export const assignments = new Collection(FLEET_PARTITION, "assignment", assignmentRecordSchema, { shards: 8 });

/** Undefined for a cluster that is removed, or unknown. */
export async function readAssignment(records: Records, cluster: string): Promise<Assignment | undefined> {
  const record = await records.get(assignments.ref(cluster));
  return record && "removed" in record ? undefined : record;
}

/** The last good version of each object of the fleet path, by its id. */
export const lastGoodObjects = new Collection(FLEET_PARTITION, "object", manifestSchema);

const problemSchema = z.object({
  message: z.string(),
  /** The Cluster that it makes Invalid. */
  cluster: z.string().optional(),
  /** The Rollout that it makes invalid: its name or, if that cannot be read, its place. */
  rollout: z.string().optional(),
  /** It is a mistake in a file of the fleet path. */
  inGit: z.literal(true).optional(),
});

const planSchema = z.object({
  /** The mirrors that the plan may be subscribed to. */
  mirrors: z.array(z.string()),
  /** The digest of the fleet's URL, branch and path, and the change of them that still awaits a fresh check. */
  location: z.string().optional(),
  change: z.string().optional(),
  /** The fleet repository has had keys, and nobody has said that it is to have none. */
  signed: z.boolean().optional(),
  /** Why the head of the fleet repository has not been read. */
  waiting: waitingSchema.optional(),
  revision: z.string().optional(),
  /** Short digests of the last revisions that were planned, newest first. */
  recent: z.array(z.string()).optional(),
  problems: z.array(problemSchema),
  /** There may be records of a Rollout, even if the fleet has none any more. */
  hasRollouts: z.boolean().optional(),
  /** Assignments may have changed without their clusters being woken. */
  unannounced: z.boolean(),
});
export type PlanRecord = z.output<typeof planSchema>;

export const planRef: RecordRef<PlanRecord> = { pk: FLEET_PARTITION, sk: "plan", schema: planSchema };

/** With these, the plan's record is still one write unit. */
const RECENT_REVISIONS = 40;

const shortDigestOf = (revision: string): string => digestOf(revision).slice(0, 8);

/** The plan's `recent` once it has planned the revision. */
export function recentAfter(revision: string, { recent = [] }: PlanRecord): string[] {
  return [...new Set([shortDigestOf(revision), ...recent])].slice(0, RECENT_REVISIONS);
}

/** How many revisions of the fleet repository have been planned after this one. Undefined unless it is a recent one. */
export function countRevisionsSince(revision: string, plan: PlanRecord | undefined): number | undefined {
  const at = plan?.recent?.indexOf(shortDigestOf(revision)) ?? -1;
  return at < 0 ? undefined : at;
}

/** `recordsUnder`: the name of the former holder, until its records have been copied. */
const claimSchema = z.object({ cluster: z.string(), recordsUnder: z.string().optional() });
export type Claim = z.output<typeof claimSchema>;

/** Which Cluster holds each identity. */
export const identities = new Collection("identities", "uid", claimSchema);

/** Which Cluster is Held on the cluster with this UID. It has no claim to it, and this is how a new name finds its records. */
export function heldOnRef(uid: string): RecordRef<Claim> {
  return identities.ref(`held-${uid}`);
}

/** The UID of a cluster's `kube-system` or, where that may not be read, its connection. */
export function identityOf(uid: string | undefined, { connection }: Assignment): string {
  return uid ?? `connection-${digestOf(connection)}`;
}

/** What the cluster is assigned or, if it is removed, what it last was. */
export function lastAssignmentOf(record: AssignmentRecord | undefined): Assignment | undefined {
  return record && "removed" in record ? record.last : record;
}
