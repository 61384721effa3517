import { z } from "zod";
import { chartSpecSchema } from "../../api/helm-release.ts";
import { manifestSchema } from "../../api/manifest.ts";
import { Collection, fitsRecord, type Records } from "../table/records.ts";
import { contentSchema } from "../values/composite.ts";
import { artifactSchema } from "../values/mirror.ts";
import { eventsOf } from "./events.ts";

export const HISTORY_LENGTH = 10;
/** Of one deployment, which keeps its first and its latest. */
const RESULTS = { first: 2, latest: 4 };

const varsSchema = z.record(z.string(), z.string());

/** The part of an assignment that a cluster's rollback restores. */
export const fleetVersionSchema = z.object({ artifact: artifactSchema, vars: varsSchema });
export type FleetVersion = z.output<typeof fleetVersionSchema>;

/** All that is needed to deploy a unit again as it was, with no remote. */
export const unitVersionSchema = z.object({
  manifest: manifestSchema,
  tenants: z.array(z.string()).optional(),
  artifact: contentSchema,
  sourceSpec: z.string(),
  assigned: z.boolean(),
  ignore: z.string().optional(),
  chart: chartSpecSchema.omit({ interval: true, verify: true }).optional(),
  vars: varsSchema,
});
export type UnitVersion = z.output<typeof unitVersionSchema>;

const stateSchema = z.enum(["Progressing", "Ready", "Failed"]);

const resultSchema = z.object({
  at: z.number(),
  revision: z.string(),
  fleetRevision: z.string(),
  state: stateSchema,
  message: z.string(),
});
type Result = z.output<typeof resultSchema>;

const deploymentSchema = z.object({
  number: z.number(),
  at: z.number(),
  revision: z.string(),
  /** What a rollback goes by. */
  state: stateSchema,
  message: z.string(),
  /** Each time that it became Ready or failed, oldest first. Absent while the fields above tell it all. */
  results: z.array(resultSchema).optional(),
  /** A run with the same target, or the same digest of what it deployed, is the same deployment. */
  target: z.string(),
  digest: z.string(),
  /** A rollback made it. */
  pinned: z.boolean(),
  fleet: fleetVersionSchema,
  /** Absent if it would hold secret text or be too large, and for kinds that have no source. */
  version: unitVersionSchema.optional(),
});
export type Deployment = z.output<typeof deploymentSchema>;

/** By unit id, oldest first. It is a partition of its own, which an idle pass never reads. */
export function historiesOf(cluster: string): Collection<Deployment[]> {
  return new Collection(`history/${cluster}`, "unit", z.array(deploymentSchema));
}

/** The oldest go first, but no run of failures pushes out the last that was Ready. */
function trimmed(history: readonly Deployment[]): Deployment[] {
  if (history.length <= HISTORY_LENGTH && fitsRecord(history)) return [...history];
  const good = history.findLast(({ state }) => state === "Ready");
  const spare = history.slice(0, -1).find((one) => one !== good);
  if (spare) return trimmed(history.filter((one) => one !== spare));
  const bare = history.map((one) => (one === good ? one : { ...one, version: undefined }));
  return fitsRecord(bare) ? bare : history.map((one) => ({ ...one, version: undefined }));
}

function resultOf({ at, revision, fleet, state, message }: Omit<Deployment, "number">): Result {
  return { at, revision, fleetRevision: fleet.artifact.revision, state, message };
}

/** All that has come of a deployment, oldest first. */
export function resultsOf(deployment: Deployment): Result[] {
  const { results = [], state } = deployment;
  const [own, last] = [resultOf(deployment), results.at(-1)];
  if (last === undefined) return [own];
  return state === "Progressing" ? [...results, { ...own, at: Math.max(own.at, last.at) }] : results;
}

/** No result replaces another, so a failure that passes by itself stays on record. */
function resultsAfter(last: Deployment, next: Omit<Deployment, "number">): Deployment["results"] {
  const ended = last.results ?? (last.state === "Progressing" ? [] : [resultOf(last)]);
  const latest = ended.at(-1);
  if (latest === undefined) return undefined;
  if (next.state === "Progressing") return ended;
  if (latest.state === next.state && latest.message === next.message) return last.results;
  return [...ended, resultOf(next)].filter((_, at, all) => at < RESULTS.first || at >= all.length - RESULTS.latest);
}

/** Adds a deployment, or brings the latest up to date if it is the same one. */
export function withDeployment(history: readonly Deployment[], next: Omit<Deployment, "number">): Deployment[] {
  const last = history.at(-1);
  if (last === undefined || (last.target !== next.target && last.digest !== next.digest)) {
    return trimmed([...history, { ...next, number: (last?.number ?? 0) + 1 }]);
  }
  const { state, message, target, digest } = next;
  // What was Ready, and fails unchanged under a later revision, is no evidence against its own, which a rollback needs.
  const isLater = last.revision !== next.revision || last.fleet.artifact.revision !== next.fleet.artifact.revision;
  const staysReady = last.state === "Ready" && state !== "Ready" && isLater && last.digest === digest;
  if (staysReady && state === "Progressing") return [...history];
  const isSuperseded = last.state !== "Ready" && last.target !== target;
  const change = isSuperseded ? next : { state, message, target, digest };
  return trimmed([...history.slice(0, -1), { ...last, ...(!staysReady && change), results: resultsAfter(last, next) }]);
}

/** Drops the history and the events of one unit or, without an id, of the whole cluster. */
export async function forgetPast(records: Records, cluster: string, id?: string): Promise<void> {
  const collections: Collection<unknown>[] = [historiesOf(cluster), eventsOf(cluster)];
  for (const collection of collections) {
    for (const address of id === undefined ? await records.partition(collection.pk) : [collection.ref(id)])
      await records.delete(address);
  }
}
