import pMap from "p-map";
import { decodeAll, rolloutsAmong } from "../api/fleet-object.ts";
import { FLEET_KEYS, NO_FLEET_KEYS } from "../api/verify.ts";
import { shorten } from "../diagnostics/errors.ts";
import { LIMITS, overLimit } from "../diagnostics/limits.ts";
import { digestOf } from "../formats/digest.ts";
import { type FaultyRollout, standInsFor } from "../rollout/waves/faulty-rollouts.ts";
import { forgetControls, type PlannedRollouts, planRollouts } from "../rollout/waves/plan-rollouts.ts";
import type { Lease } from "../scheduling/lease.ts";
import type { NextRun } from "../scheduling/run-key.ts";
import { wakeAll } from "../scheduling/wake.ts";
import type { SourcePorts } from "../sources/mirror/ports.ts";
import { Subscriber } from "../sources/mirror/subscriber.ts";
import { FLEET_SECRET } from "../sources/remote/credentials.ts";
import { signersOf } from "../sources/remote/signers.ts";
import { failingClusters } from "../store/records/failing-clusters.ts";
import {
  type AssignmentRecord,
  assignments,
  lastAssignmentOf,
  lastGoodObjects,
  type PlanRecord,
  planRef,
  recentAfter,
} from "../store/records/fleet.ts";
import { forgetListing } from "../store/records/imports.ts";
import { readMirrorDirectory } from "../store/records/mirrors.ts";
import { OpenCollection } from "../store/table/open-collection.ts";
import { fitsRecord } from "../store/table/records.ts";
import { clusterKey, type Key, mirrorKey, PLAN_KEY, queueOf, subjectOf } from "../store/values/key.ts";
import type { Mirror, Selector } from "../store/values/mirror.ts";
import { logBugs } from "../system/log.ts";
import { type AssignInput, assign, objectsInForce } from "./assign.ts";
import { assigningEarlier, type FleetSource } from "./earlier-revisions.ts";
import { type Listings, readListings, withImported } from "./imports.ts";
import { recordFleetMistakes } from "./mistakes.ts";
import { type FleetFiles, readFleet } from "./read-fleet.ts";

export interface FleetLocation {
  readonly url: string;
  readonly branch: string;
  readonly path: string;
}

const WRITE_CONCURRENCY = 16;
const MAX_PROBLEMS = 200;
/** How long failing clusters wait for the others: about the work that each of them causes, up to the time of a small pass. */
const HEAD_START_MS = { each: 5, most: 500 };

interface Planning extends FleetSource {
  readonly ports: SourcePorts;
  readonly plan: () => PlanRecord;
  readonly updatePlan: (change: Partial<PlanRecord>) => Promise<void>;
}

type Objects = AssignInput["objects"];

/**
 * `previous`, in which each Cluster that comes back, or that has the connection of one that is gone, has the
 * assignment that it last had. It thus keeps its pins and its wave.
 */
function withReturning({ objects, previous, files }: AssignInput): AssignInput["previous"] {
  const isAssigned = (name: string): boolean => "roots" in (previous.get(name) ?? {});
  const isDeclared = (name: string): boolean => objects.has(`Cluster/${name}`) || files.invalid.has(`Cluster/${name}`);
  const removedAt = (record: AssignmentRecord | undefined): number =>
    record && "removed" in record ? (record.at ?? 0) : Number.MAX_SAFE_INTEGER;
  const gone = [...previous]
    .filter(([name]) => !isAssigned(name) || !isDeclared(name))
    .sort(([, a], [, b]) => removedAt(a) - removedAt(b))
    .flatMap(([, record]) => lastAssignmentOf(record) ?? []);
  if (gone.length === 0) return previous;
  // Of several with one connection, the last to be removed counts.
  const byConnection = new Map(gone.map((last) => [digestOf(last.connection), last]));
  const arriving = [...objects].filter(([, { kind, metadata }]) => kind === "Cluster" && !isAssigned(metadata.name));
  const result = new Map(previous);
  for (const { name, connection } of decodeAll(new Map(arriving)).filter((object) => object.kind === "Cluster")) {
    const last = byConnection.get(digestOf(connection)) ?? lastAssignmentOf(previous.get(name));
    if (last) result.set(name, last);
  }
  return result;
}

/** The record of a removal says when it was, and what the cluster was last assigned. */
function removalOf(before: AssignmentRecord | undefined, now: number): AssignmentRecord {
  return before && "removed" in before ? before : { removed: true, at: now, last: before };
}

/** Stores the objects in force. Rollouts that have left Git stay stored until no pause keeps them in force. */
async function keepLastGood(
  { records }: SourcePorts,
  files: FleetFiles,
): Promise<[objects: Objects, removedRollouts: Objects]> {
  const collection = await OpenCollection.open(records, lastGoodObjects);
  const lastGood = new Map(collection.entries());
  const objects = objectsInForce(files, lastGood);
  const removedRollouts = new Map([...lastGood].filter(([id, { kind }]) => kind === "Rollout" && !objects.has(id)));
  const ids = new Set([...lastGood.keys(), ...objects.keys()]).difference(removedRollouts);
  await pMap(ids, (id) => collection.update(id, () => objects.get(id)), { concurrency: WRITE_CONCURRENCY });
  return [objects, removedRollouts];
}

/** Such a cluster stays on the assignment that it has, and holds up no other. */
function dropOversized(next: Map<string, AssignmentRecord>): PlanRecord["problems"] {
  const oversized = [...next].filter(([, one]) => !("removed" in one) && !fitsRecord(one)).map(([name]) => name);
  for (const name of oversized) next.delete(name);
  return oversized.map((cluster) => ({
    cluster,
    message: `Cluster ${cluster}: ${overLimit("the sum of its variables and roots", LIMITS.fleetObject)}`,
  }));
}

/** Each cluster's assignment from the head or, in a wave, from the revision that its Rollout allows. */
async function assignInWaves(
  planning: Planning,
  input: AssignInput,
  found: { listings: Listings; faulty: readonly FaultyRollout[]; removedRollouts: Objects },
): Promise<PlannedRollouts> {
  const atHead = assign(input);
  const valid = rolloutsAmong(input.objects);
  const rollouts = [...valid, ...standInsFor(found.faulty, valid)];
  if (rollouts.length + found.removedRollouts.size === 0 && !planning.plan().hasRollouts)
    return { assignments: atHead, dueAt: Number.POSITIVE_INFINITY, inForce: [] };
  await planning.updatePlan({ hasRollouts: true });
  const assignAt = assigningEarlier(planning, found.listings, input);
  const removedRollouts = rolloutsAmong(found.removedRollouts);
  return planRollouts(planning.ports, { ...input, rollouts, removedRollouts, atHead, assignAt });
}

async function forgetRollouts(ports: SourcePorts, removed: Objects, inForce: string[]): Promise<void> {
  await forgetControls(ports, inForce);
  for (const [id, { metadata }] of removed) {
    if (!inForce.includes(metadata.name)) await ports.records.delete(lastGoodObjects.ref(id));
  }
}

/** Failing clusters come last, so that however many there are, they delay no other. Answers the keys that were woken. */
async function announce(
  ports: SourcePorts,
  collection: OpenCollection<AssignmentRecord>,
  changed: readonly [string, AssignmentRecord][],
): Promise<Set<Key>> {
  const keysOf = (group: typeof changed): Key[] => group.map(([name]) => clusterKey(name));
  const failing = changed.length > 1 ? await ports.records.values(failingClusters) : new Map();
  const { first = [], last = [] } = Object.groupBy(changed, ([name, assignment]) =>
    failing.has(name) && !("removed" in assignment) ? "last" : "first",
  );
  const headStartMs = first.length > 0 ? Math.min(HEAD_START_MS.most, last.length * HEAD_START_MS.each) : 0;
  for (const group of [first, last]) {
    // On one machine, their writes and messages take the processor from the passes that have just begun.
    if (group === last && headStartMs > 0) await ports.clock.sleep(headStartMs);
    await pMap(group, ([name, assignment]) => collection.set(name, assignment), { concurrency: WRITE_CONCURRENCY });
    await wakeAll(ports, keysOf(group));
  }
  return new Set(keysOf(changed));
}

/**
 * Stores the assignments that changed and wakes their clusters, and any key that has dropped out of the schedule.
 * Answers when a Rollout next needs a pass.
 */
async function publish(planning: Planning, files: FleetFiles, revision: AssignInput["revision"]): Promise<number> {
  const { ports, plan, updatePlan } = planning;
  // Stored in the present format, the plan's record stops an earlier version from planning without the assignments.
  await ports.records.migrate(assignments, () => updatePlan({ unannounced: true }));
  const [[objects, removedRollouts], collection, scheduled, mirrors, listings] = await Promise.all([
    keepLastGood(ports, files),
    OpenCollection.open(ports.records, assignments),
    ports.keys.due(Number.MAX_SAFE_INTEGER).then((all) => new Set(all.map(({ key }) => key))),
    readMirrorDirectory(ports.records),
    readListings(ports.records),
  ]);
  const clusters = [...scheduled].filter((key) => queueOf(key) === "apply").map(subjectOf);
  const previous = new Map<string, AssignmentRecord | undefined>(clusters.map((name) => [name, undefined]));
  for (const [name, assignment] of collection.entries()) previous.set(name, assignment);
  const imported = withImported({ files, objects, previous, revision }, listings);
  const input = { ...imported.input, previous: withReturning(imported.input) };
  const found = { listings, faulty: files.faultyRollouts, removedRollouts };
  const { assignments: next, dueAt, inForce } = await assignInWaves(planning, input, found);
  const oversized = dropOversized(next);
  for (const [name, one] of next)
    if ("removed" in one) next.set(name, removalOf(collection.get(name), ports.clock.now()));
  const changed = [...next].filter(
    ([name, value]) => !collection.blocked(name) && digestOf(value) !== digestOf(collection.get(name)),
  );

  const missed = plan().unannounced ? [...next.keys()].map(clusterKey) : [];
  if (changed.length > 0) await updatePlan({ unannounced: true });
  const woken = await announce(ports, collection, changed);
  const expected: Key[] = [...next.keys().map(clusterKey), ...mirrors.keys().map(mirrorKey)];
  const lost = expected.filter((key) => !scheduled.has(key));
  await wakeAll(ports, [...new Set([...missed, ...lost]).difference(woken)]);
  if (plan().hasRollouts) await forgetRollouts(ports, removedRollouts, inForce);
  for (const id of imported.unused) await forgetListing(ports.records, id);

  const problems = [
    ...files.problems.map((one) => ({ ...one, inGit: true as const })),
    ...imported.problems,
    ...oversized,
  ]
    .slice(0, MAX_PROBLEMS)
    .map((problem) => ({ ...problem, message: shorten(problem.message, 1000) }));
  const hasRollouts = inForce.length > 0 || undefined;
  const when = { at: ports.clock.now(), revision: revision.artifact.revision };
  await recordFleetMistakes(ports.records, { before: plan().problems, after: problems }, when);
  await updatePlan({
    revision: revision.artifact.revision,
    recent: recentAfter(revision.artifact.revision, plan()),
    problems,
    hasRollouts,
    unannounced: false,
    waiting: undefined,
  });
  if (changed.length > 0) ports.log.info("planned", { revision: revision.artifact.revision, clusters: changed.length });
  return dueAt;
}

/** One pass of `plan`: reads the fleet path at the branch's head, and gives each cluster its assignment. */
export async function planFleet(ports: SourcePorts, fleet: FleetLocation, lease: Lease): Promise<NextRun> {
  const { records, secrets, clock, timing } = ports;
  let stored = await records.read(planRef);
  // Without a record, nothing shows that the clusters have heard of their assignments.
  const plan = (): PlanRecord => stored?.value ?? { mirrors: [], problems: [], unannounced: true };
  const updatePlan = async (change: Partial<PlanRecord>): Promise<void> => {
    stored = await records.write(planRef, { ...plan(), ...change }, stored);
  };
  const secret = (await secrets.get(FLEET_SECRET)) === undefined ? undefined : FLEET_SECRET;
  const isWaived = (await secrets.get(FLEET_KEYS))?.trim() === NO_FLEET_KEYS;
  const signers = isWaived ? undefined : await signersOf(secrets, FLEET_KEYS, "commit");
  if (plan().signed && !signers && !isWaived) {
    const message = `the fleet repository: the secret ${FLEET_KEYS} is gone; store its keys again or, to end the checks of signatures, the word ${NO_FLEET_KEYS}`;
    await updatePlan({ waiting: { for: "fix", message } });
    return { dueAt: clock.now() + timing.tickMs };
  }
  if (Boolean(plan().signed) !== Boolean(signers)) await updatePlan({ signed: signers && true });
  const mirror: Mirror = { kind: "git", url: fleet.url.replace(/\/+$/, ""), secret, signers };
  const selector: Selector = { by: "branch", value: fleet.branch };
  const location = digestOf(fleet);
  if (plan().location !== location) await updatePlan({ location, change: digestOf([location, lease.wakes]) });

  const subscriber = new Subscriber(ports, PLAN_KEY, (id) =>
    updatePlan({ mirrors: [...new Set([...plan().mirrors, id])] }),
  );
  const artifact = await subscriber.locate({ mirror, selector, intervalMs: timing.tickMs, change: plan().change });
  const snapshot = "for" in artifact ? artifact : await subscriber.load(artifact);
  let dueAt = Number.POSITIVE_INFINITY;
  if ("for" in snapshot) {
    await updatePlan({ waiting: { ...snapshot, message: `the fleet repository: ${snapshot.message}` } });
  } else if (!("for" in artifact)) {
    const planning = { ports, plan, updatePlan, subscriber, fleetPath: fleet.path };
    const files = readFleet(snapshot, fleet.path);
    logBugs(ports.log, files.diagnostics);
    dueAt = await publish(planning, files, { artifact, selector });
    await updatePlan({ change: undefined });
  }
  await updatePlan({ mirrors: await subscriber.settle(plan().mirrors) });
  return { dueAt: Math.min(dueAt, clock.now() + ("for" in snapshot ? timing.tickMs : timing.checkMs)) };
}
