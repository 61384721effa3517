import pMap from "p-map";
import { z } from "zod";
import { digestOf } from "../../formats/digest.ts";
import { jsonSchema } from "../../formats/json.ts";
import { repositoryOf } from "../../formats/repository-url.ts";
import { carriedSchema } from "../secrets/carried.ts";
import { Collection, type RecordRef, type Records, unlessNewer } from "../table/records.ts";
import { mirrorKey } from "../values/key.ts";
import { headSchema, type Mirror, mirrorIdOf, mirrorSchema, selectorSchema } from "../values/mirror.ts";

export const NAMED_SOURCES = 3;

const subscriptionSchema = z.object({
  mirror: mirrorSchema,
  /** The cluster's Secrets that the mirror names. They are stored nowhere else, and so go with its last subscriber. */
  carried: carriedSchema.optional(),
  /** The first few of the sources that log in with the mirror's secrets, for its errors to name. */
  sources: z.array(z.string()).optional(),
  /** By the selector's digest. */
  wants: z.record(z.string(), z.object({ selector: selectorSchema, intervalMs: z.number() })),
  /** The digests of the wanted selectors whose snapshots the subscriber found missing. */
  missing: z.array(z.string()),
  /** The subscriber wants to hear of the next check even if nothing moves. */
  waiting: z.boolean(),
});
export type Subscription = z.output<typeof subscriptionSchema>;

/** By the subscriber's key. */
export function subscriptionsOf(mirrorId: string): Collection<Subscription> {
  return new Collection(mirrorKey(mirrorId), "subscriber", subscriptionSchema);
}

const requestSchema = z.object({ ticket: z.number(), at: z.number() });

/** By the change that asked for a check, so that all the clusters that see one change share one check. */
export function requestsOf(mirrorId: string): Collection<z.output<typeof requestSchema>> {
  return new Collection(mirrorKey(mirrorId), "request", requestSchema);
}

/** Where a commit or a tag is: in the history of the commit in question, only elsewhere in the repository, or not seen. */
const findingSchema = z.enum(["inHistory", "elsewhere", "notFound"]);
export type Finding = z.output<typeof findingSchema>;

const questionSchema = z.object({
  mirror: mirrorSchema,
  commit: z.string(),
  /** The ref at which the commit was found. */
  ref: z.string().optional(),
  /** A commit, which may be abbreviated, or a tag. */
  sought: selectorSchema,
  at: z.number(),
  answer: z.union([findingSchema, z.object({ error: z.string() })]).optional(),
});
export type Question = z.output<typeof questionSchema>;

/** What `fairlead wait` has asked about a repository's history, which only `fetch` has the credentials and the route to read. */
export function questionsOf(mirrorId: string): Collection<Question> {
  return new Collection(mirrorKey(mirrorId), "question", questionSchema);
}

const missSchema = z.object({
  error: z.string(),
  /** Trying again soon may help. */
  passing: z.boolean(),
  /** The digest of the pin whose content could not be stored. */
  unusable: z.string().optional(),
});
export type Miss = z.output<typeof missSchema>;

const mirrorStateSchema = z.object({
  /** By the selector's digest: what the last good check found, or why it found nothing. */
  heads: z.record(z.string(), z.union([headSchema, missSchema])),
  /** The mirror's wake count as it was before the last good check began. */
  served: z.number(),
  /** What the last good check has cached for the next. */
  memo: jsonSchema.optional(),
  /** Why the latest check failed. */
  error: z.string().optional(),
  /** Present until every subscriber that it concerns has been woken. */
  unannounced: z.object({ selectors: z.array(z.string()), failed: z.literal(true).optional() }).optional(),
});
export type MirrorState = z.output<typeof mirrorStateSchema>;

export function mirrorStateRef(mirrorId: string): RecordRef<MirrorState> {
  return { pk: mirrorKey(mirrorId), sk: "state", schema: mirrorStateSchema };
}

/** Every mirror, by `REPOSITORY#ID`. */
export const mirrorDirectory = new Collection("mirrors", "mirror", mirrorSchema);

/** By mirror id. */
export async function readMirrorDirectory(records: Records): Promise<Map<string, Mirror>> {
  return new Map((await records.values(mirrorDirectory)).values().map((mirror) => [mirrorIdOf(mirror), mirror]));
}

export type MirrorWithState = Mirror & { readonly id: string; readonly state: MirrorState | undefined };

/** The mirrors with these ids or, by default, all. */
export async function readMirrors(records: Records, ids?: readonly string[]): Promise<MirrorWithState[]> {
  const mirrors = [...(await readMirrorDirectory(records))].filter(([id]) => ids?.includes(id) ?? true);
  const stateOf = (id: string): Promise<MirrorState | undefined> => unlessNewer(records.get(mirrorStateRef(id)));
  return pMap(mirrors, async ([id, mirror]) => ({ ...mirror, id, state: await stateOf(id) }), { concurrency: 16 });
}

/** The part of the directory for the repository that a URL names, by mirror id. */
export function mirrorsOf(url: string): Collection<Mirror> {
  return new Collection(mirrorDirectory.pk, mirrorDirectory.prefix + digestOf(repositoryOf(url)), mirrorSchema);
}
