import { InputError } from "../../diagnostics/errors.ts";
import type { ApplyPorts } from "../../kinds/common/ports.ts";
import { clusterStatusRef } from "../../store/records/cluster.ts";
import {
  assignments,
  type Claim,
  heldOnRef,
  identities,
  identityOf,
  lastAssignmentOf,
} from "../../store/records/fleet.ts";
import { updateInterventions } from "../../store/records/interventions.ts";
import { ConflictError, type RecordRef, type Records, type Stored } from "../../store/table/records.ts";
import { clusterKey } from "../../store/values/key.ts";
import { forgetCommands, forgetHold, inheritCommands, inheritUnits } from "./inherit-records.ts";
import { describeOverwrites, findOverwrites, type Reached } from "./overwrites.ts";

/** Nothing may be written to the cluster until a person approves. */
export class ClusterHeldError extends InputError {}

const LEASE_WAIT_MS = 10_000;
const LEASE_POLL_MS = 100;

/** Under a new UID it is another cluster, where nothing can be assumed to be in place. */
async function noteUid(records: Records, { ledger, assignment }: Reached, uid: string | undefined): Promise<void> {
  const { status } = ledger;
  if (uid === status.uid) return;
  await forgetHold(records, ledger);
  const former = status.formerUid ?? status.uid;
  const unheld = { overwrites: undefined, unitOverwrites: undefined };
  // What was changed before the assigned revision was fetched cannot show it to be out of date. What was changed since can:
  // the table may be a backup from before the first visit.
  const begun = former === undefined && { changedAt: assignment.artifact.since };
  await ledger.updateStatus({
    uid,
    formerUid: former === uid ? undefined : former,
    ...unheld,
    ...begun,
    driftCheckedAt: 0,
  });
}

/** Whether the other Cluster, which may have been removed, last reached this same cluster. */
async function hasReached(records: Records, other: string, { ledger, assignment }: Reached): Promise<boolean> {
  const last = lastAssignmentOf(await records.get(assignments.ref(other)));
  const status = await records.get(clusterStatusRef(other));
  return last !== undefined && identityOf(status?.uid, last) === identityOf(ledger.status.uid, assignment);
}

function sameClusterAs(other: string): InputError {
  return new InputError(`it is the same cluster as ${other} (their kube-system has one UID); remove one of the two`);
}

/** @throws ClusterHeldError */
async function holdIfOverwriting(
  { records, log }: ApplyPorts,
  { ledger, objects, assignment }: Reached,
): Promise<void> {
  const isWriting = assignment.mode !== "Observe" && ledger.status.restraint === undefined;
  const overwrites = isWriting ? await findOverwrites({ ledger, objects, assignment }, log) : undefined;
  if (overwrites === undefined || overwrites.id === ledger.interventions.approvedOverwrites) return;
  await records.update(heldOnRef(ledger.status.uid ?? ""), () => ({ cluster: ledger.cluster }));
  await ledger.updateStatus({ overwrites });
  const command = `fairlead approve ${ledger.cluster} --id ${overwrites.id}`;
  throw new ClusterHeldError(describeOverwrites(overwrites, command));
}

async function isRemoved(records: Records, cluster: string): Promise<boolean> {
  return "removed" in ((await records.get(assignments.ref(cluster))) ?? {});
}

/** A pass that begins later finds its Cluster removed or its claim gone, and changes no unit's records. */
async function untilIdle({ keys, clock }: ApplyPorts, cluster: string): Promise<boolean> {
  const deadline = clock.now() + LEASE_WAIT_MS;
  while ((await keys.get(clusterKey(cluster)))?.leaseToken !== undefined) {
    if (clock.now() > deadline) return false;
    await clock.sleep(LEASE_POLL_MS);
  }
  return true;
}

/**
 * Takes a claim over, with the records of the Cluster that had it. Until every record is copied, the claim says where they
 * are, so that whoever comes next, the former holder included, starts from a whole set. Answers false if the ledger has
 * new records, or cannot have them yet.
 */
async function takeOver(
  ports: ApplyPorts,
  visit: Reached,
  ref: RecordRef<Claim>,
  stored?: Stored<Claim>,
): Promise<boolean> {
  const { records } = ports;
  const { ledger } = visit;
  const { cluster } = ledger;
  const holder = stored?.value.cluster ?? cluster;
  const former = stored?.value.recordsUnder ?? holder;
  // A holder that was renamed in the middle of its own copy may still be writing records.
  const isInterrupted = holder !== former && holder !== cluster && (await isRemoved(records, holder));
  if (isInterrupted) {
    // It may also have finished the copy meanwhile.
    if (!(await untilIdle(ports, holder)) || (await records.read(ref))?.etag !== stored?.etag) return false;
    await inheritCommands(records, holder, ledger);
  }
  const copying = await records.write(ref, { cluster, ...(former !== cluster && { recordsUnder: former }) }, stored);
  if (isInterrupted) await forgetCommands(records, holder);
  if (former === cluster) return !isInterrupted;
  const hasLeft = await isRemoved(records, former);
  if (hasLeft && !(await untilIdle(ports, former))) return false;
  // The rename was undone meanwhile. The claim still says where the records are.
  if (!hasLeft && (await hasReached(records, former, visit))) throw sameClusterAs(former);
  // The last change there is that of a Cluster which has moved on, and no sign of a restore.
  if (!hasLeft && ledger.status.formerUid === undefined) await ledger.updateStatus({ changedAt: ports.clock.now() });
  await inheritCommands(records, former, ledger);
  if (hasLeft) {
    await inheritUnits(ports, former, ledger);
    await forgetCommands(records, former);
  }
  await records.write(ref, { cluster }, copying);
  return false;
}

/** Whether the Cluster that was Held here has been renamed to this one, which has yet to take all its records. */
async function succeedsHeld(records: Records, visit: Reached, { cluster, recordsUnder }: Claim): Promise<boolean> {
  if (cluster === visit.ledger.cluster) return recordsUnder !== undefined;
  return (await isRemoved(records, cluster)) && hasReached(records, cluster, visit);
}

async function claim(ports: ApplyPorts, visit: Reached): Promise<boolean> {
  const { records } = ports;
  const { ledger, assignment } = visit;
  const { uid, formerUid } = ledger.status;
  const ref = identities.ref(identityOf(uid, assignment));
  const stored = await records.read(ref);
  const holder = stored?.value.cluster;
  const isOwn = holder === ledger.cluster;
  const isDuplicate =
    holder !== undefined && !isOwn && !(await isRemoved(records, holder)) && (await hasReached(records, holder, visit));
  if (isDuplicate && uid !== undefined) throw sameClusterAs(holder);
  const heldRef = heldOnRef(uid ?? "");
  const held = uid === undefined || isOwn ? undefined : await records.read(heldRef);
  if (held && (await succeedsHeld(records, visit, held.value))) {
    await takeOver(ports, visit, heldRef, held);
    return false;
  }
  if (formerUid !== undefined) await holdIfOverwriting(ports, visit);
  // The cluster is this Cluster's from here on, so a later name must not take the records of one that was only Held on it.
  if (held || formerUid !== undefined) await records.delete(heldRef);
  return isDuplicate || takeOver(ports, visit, ref, stored);
}

/**
 * Ties the Cluster's records to the cluster that has answered with this UID of `kube-system`. Answers false if the pass
 * must start again, since it is taking over the records of a former name.
 * @throws InputError if another Cluster has that cluster, and ClusterHeldError if it is not the one that was deployed
 * to and holds objects that would be overwritten.
 */
export async function identify(ports: ApplyPorts, visit: Reached, uid: string | undefined): Promise<boolean> {
  const { ledger } = visit;
  await noteUid(ports.records, visit, uid);
  const isKnown = await claim(ports, visit).catch((error: unknown) => {
    if (error instanceof ConflictError) return false;
    throw error;
  });
  if (!isKnown) return false;
  if (ledger.status.formerUid !== undefined)
    await ledger.updateStatus({ formerUid: undefined, overwrites: undefined, redeploying: true });
  if (ledger.interventions.approvedOverwrites !== undefined && ledger.status.overwrites === undefined) {
    await updateInterventions(ports.records, ledger.cluster, (all) => ({ ...all, approvedOverwrites: undefined }));
  }
  return true;
}
