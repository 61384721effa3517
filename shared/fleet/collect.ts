import { posix } from "node:path";
import pMap from "p-map";
import { digestOf } from "../formats/digest.ts";
import { isObject, type Json, parseJson } from "../formats/json.ts";
import type { Ports } from "../scheduling/ports.ts";
import type { BucketContents } from "../store/bucket/bucket.ts";
import { assignments, planRef } from "../store/records/fleet.ts";
import { historiesOf } from "../store/records/history.ts";
import { ROLLOUT_PARTITION } from "../store/records/rollouts.ts";
import { isNewer, NewerFormatError } from "../store/table/records.ts";
import type { Item } from "../store/table/table.ts";
import { clusterKey, type Key, queueOf, subjectOf } from "../store/values/key.ts";

/**
 * The partitions whose records keep snapshots, as the assignments do. A record keeps each snapshot whose head or artifact it holds, at any
 * depth, so a new field or record in one of them needs no change here. A new partition needs a line here, and in the
 * role of `collect`.
 */
function partitionsOf(clusters: readonly Key[], mirrors: readonly Key[]): string[] {
  return [
    // The revisions that a wave runs, waits for or was granted.
    ROLLOUT_PARTITION,
    // What each unit last applied, and the chart that a release holds on to, and what a rollback has pinned.
    ...clusters,
    // What a rollback may return to.
    ...clusters.map((key) => historiesOf(subjectOf(key)).pk),
    // The heads.
    ...mirrors,
  ];
}

function* pinsIn(value: Json | undefined): Generator<string> {
  if (isObject(value) && isObject(value.pin)) yield digestOf(value.pin);
  if (typeof value === "object" && value !== null) for (const part of Object.values(value)) yield* pinsIn(part);
}

function dataOf({ pk, sk, format, data }: Item): Json {
  if (isNewer({ format })) {
    throw new NewerFormatError(`the stored record ${pk} ${sk} is from a newer Fairlead, and may use any snapshot`);
  }
  try {
    return typeof data === "string" ? parseJson(data) : null;
  } catch {
    // A damaged record is rebuilt from Git, and uses nothing until then.
    return null;
  }
}

/**
 * The digests of all pins in use, of whichever mirror: a Rollout's pins name none.
 * @throws if any part of the answer cannot be read.
 */
export async function pinsInUse({ keys, records }: Ports): Promise<Set<string>> {
  const scheduled = (await keys.due(Number.MAX_SAFE_INTEGER)).map(({ key }) => key);
  const assigned = await records.items(assignments);
  const named = assigned.map(({ sk }) => clusterKey(sk.slice(assignments.prefix.length)));
  const clusters = new Set([...named, ...scheduled.filter((key) => queueOf(key) === "apply")]);
  const mirrors = scheduled.filter((key) => queueOf(key) === "fetch");
  const pins = new Set(assigned.flatMap((item) => [...pinsIn(dataOf(item))]));
  const read = async (partition: string): Promise<void> => {
    for (const item of await records.partition(partition)) for (const pin of pinsIn(dataOf(item))) pins.add(pin);
  };
  await pMap(partitionsOf([...clusters], mirrors), read, { concurrency: 8 });
  return pins;
}

/** A snapshot is stored before any record names it. On AWS this is a day. */
const SNAPSHOT_GRACE_TICKS = 1440;
/** No record names a build, and one that is still wanted is simply made again. On AWS this is 30 days. */
const BUILD_LIFE_TICKS = 30 * 1440;

/**
 * Deletes the snapshots that no record uses, and old builds. If a snapshot comes back into use at the very moment, its
 * user finds it missing and has it fetched again.
 */
export async function collect(ports: Ports & { readonly contents: BucketContents }): Promise<void> {
  const { contents, records, clock, timing, log } = ports;
  // A table that is being restored or rebuilt does not show what is in use.
  if ((await records.get(planRef))?.revision === undefined) return;
  const builds = await contents.olderThan("builds/", clock.now() - BUILD_LIFE_TICKS * timing.tickMs);
  const old = await contents.olderThan("snapshots/", clock.now() - SNAPSHOT_GRACE_TICKS * timing.tickMs);
  const pins = await pinsInUse(ports);
  // A snapshot's name ends in the digest of its pin.
  const snapshots = old.filter((name) => !pins.has(posix.basename(name)));
  await pMap([...snapshots, ...builds], (name) => contents.delete(name), { concurrency: 16 });
  log.info("collected", { snapshots: snapshots.length, builds: builds.length });
}
