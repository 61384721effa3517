import { ClusterObjects } from "../cluster/objects.ts";
import { InputError, messageOf, shorten, UnreachableError } from "../model/errors.ts";
import { PLAN_KEY, subjectOf } from "../model/key.ts";
import type { Lease } from "../scheduling/lease.ts";
import type { NextRun } from "../scheduling/run-key.ts";
import { wake } from "../scheduling/wake.ts";
import { unsubscribe } from "../sources/subscriber.ts";
import { clusterStatusSlot, syncRequestSlot } from "../state/cluster-records.ts";
import { eksAddressSlot } from "../state/eks-address-records.ts";
import { failingClusters } from "../state/failing-clusters.ts";
import { type Assignment, assignments, identities } from "../state/fleet-records.ts";
import { forgetPast } from "../state/forget-past.ts";
import { handoverSlot } from "../state/handover-records.ts";
import { heldListSlot } from "../state/held-deletions.ts";
import { interventionsSlot } from "../state/intervention-records.ts";
import { ConflictError, type Records } from "../state/records.ts";
import { summarySlot } from "../state/summary-records.ts";
import { forgetAlerts, runAlerts } from "./alerts/alerts.ts";
import { ClusterPass } from "./cluster-pass.ts";
import { addressBookOf } from "./eks-address.ts";
import { noteFailing } from "./failing.ts";
import { Ledger } from "./ledger.ts";
import { Gate } from "./locating/gate.ts";
import type { ApplyPorts } from "./ports.ts";
import { restraintOn } from "./restraint.ts";
import { SummaryKeeper } from "./summary-keeper.ts";

/** Drops every record of a cluster that has left the fleet. The cluster itself is not touched. */
async function forgetCluster(ports: ApplyPorts, lease: Lease, ledger: Ledger): Promise<void> {
  const { records } = ports;
  const { cluster, status, declarations, statuses, inventories, flags } = ledger;
  await records.delete(summarySlot(cluster));
  for (const mirrorId of status.mirrors) await unsubscribe(ports, lease.key, mirrorId);
  await forgetAlerts({ ports, ledger }, () => true);
  for (const id of inventories.ids()) await inventories.delete(id);
  for (const [id] of flags.entries()) await flags.delete(id);
  for (const [id] of statuses.entries()) await statuses.delete(id);
  for (const [id] of declarations.entries()) await declarations.delete(id);
  const claim = status.uid === undefined ? undefined : await records.read(identities.slot(status.uid));
  if (claim?.value.cluster === cluster) await records.delete(identities.slot(status.uid ?? ""), claim);
  await forgetPast(records, cluster);
  await records.delete(interventionsSlot(cluster));
  await records.delete(syncRequestSlot(cluster));
  await records.delete(heldListSlot(cluster));
  await records.delete(handoverSlot(cluster));
  await records.delete(eksAddressSlot(cluster));
  await records.delete(failingClusters.slot(cluster));
  await records.delete(clusterStatusSlot(cluster));
}

/** The other Cluster of the fleet that reached this same cluster first, if there is one. */
async function findTwin(records: Records, cluster: string, uid: string): Promise<string | undefined> {
  const claim = await records.read(identities.slot(uid));
  const holder = claim?.value.cluster;
  if (holder === cluster) return undefined;
  if (holder !== undefined) {
    const [assignment, status] = await Promise.all([
      records.read(assignments.slot(holder)),
      records.read(clusterStatusSlot(holder)),
    ]);
    if (assignment && !("removed" in assignment.value) && status?.value.uid === uid) return holder;
  }
  try {
    await records.write(identities.slot(uid), { cluster }, claim);
    return undefined;
  } catch (error) {
    if (error instanceof ConflictError) return findTwin(records, cluster, uid);
    throw error;
  }
}

/** Tells the cluster's Rollout, if it has one. A pass may have taken up a newer assignment than it began with. */
async function reportFault(ports: ApplyPorts, cluster: string, error: Error, begun: boolean): Promise<void> {
  const assignment = (await ports.records.read(assignments.slot(cluster)))?.value;
  if (assignment === undefined || "removed" in assignment) return;
  await (await Gate.open(ports, cluster, assignment))?.reportFault(messageOf(error), begun);
}

async function visit(
  ports: ApplyPorts,
  lease: Lease,
  on: { ledger: Ledger; summary: SummaryKeeper; assignment: Assignment },
): Promise<NextRun> {
  const { ledger, summary, assignment } = on;
  const objects = new ClusterObjects(
    await ports.connect(assignment.connection, lease.signal, addressBookOf(ports, ledger)),
  );
  try {
    const uid = await lease.awaitAnswer(objects.probe());
    // Under a new UID it is another cluster, where nothing can be assumed to be in place.
    if (uid !== ledger.status.uid) await ledger.updateStatus({ uid, sweptAt: 0 });
    const [twin, restraint] = await Promise.all([
      uid && findTwin(ports.records, ledger.cluster, uid),
      restraintOn(ports.records, { cluster: ledger.cluster, objects }, assignment),
    ]);
    if (twin)
      throw new InputError(`it is the same cluster as ${twin} (their kube-system has one UID); remove one of the two`);
    await summary.updateStatus(ledger, { fault: undefined, restraint });
    const gate = await Gate.open(ports, ledger.cluster, assignment);
    if (assignment.seat?.withheld) {
      await gate?.reportIdle();
      return { dueAt: ports.clock.now() + ports.timing.checkMs };
    }
    return await new ClusterPass(ports, lease, { ledger, objects, assignment, gate })
      .run()
      .catch(async (error: unknown) => {
        if (gate && error instanceof UnreachableError) await reportFault(ports, ledger.cluster, error, true);
        throw error;
      });
  } finally {
    objects.api.close();
  }
}

/**
 * One pass of `apply`: brings one cluster to its assignment.
 * @throws UnreachableError, having recorded it, if the cluster does not answer.
 */
export async function applyCluster(ports: ApplyPorts, lease: Lease): Promise<NextRun> {
  const { records, clock, timing } = ports;
  const cluster = subjectOf(lease.key);
  const summary = await SummaryKeeper.open(records, cluster);
  const [stored, ledger] = await Promise.all([records.read(assignments.slot(cluster)), Ledger.open(ports, cluster)]);
  if (stored === undefined) {
    if (ledger.declarations.entries().length === 0) {
      await records.delete(failingClusters.slot(cluster));
      await records.delete(summarySlot(cluster));
      return "never";
    }
    // The assignment was lost, which says nothing about the cluster. The plan writes it again.
    await wake(ports, PLAN_KEY);
    return { dueAt: clock.now() + timing.checkMs };
  }
  if ("removed" in stored.value) {
    await forgetCluster(ports, lease, ledger);
    await records.delete(assignments.slot(cluster), stored);
    return "never";
  }
  summary.follow(ledger);
  try {
    const next = await visit(ports, lease, { ledger, summary, assignment: stored.value });
    if (!summary.isQuiet(ledger)) await noteFailing(ports, ledger);
    await summary.settle(ledger);
    await runAlerts(ports, ledger, stored.value);
    return next;
  } catch (error) {
    if (!(error instanceof InputError || error instanceof UnreachableError)) throw error;
    const state = error instanceof InputError ? "Invalid" : "Unreachable";
    await summary.updateStatus(ledger, { fault: { state, message: shorten(messageOf(error)) } });
    await noteFailing(ports, ledger);
    await summary.settle(ledger);
    await runAlerts(ports, ledger, stored.value);
    if (stored.value.seat) await reportFault(ports, cluster, error, false);
    if (state === "Unreachable") throw error;
    return { dueAt: clock.now() + timing.tickMs };
  }
}
