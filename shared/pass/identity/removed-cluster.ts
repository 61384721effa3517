import type { ApplyPorts } from "../../kinds/common/ports.ts";
import type { Lease } from "../../scheduling/lease.ts";
import type { NextRun } from "../../scheduling/run-key.ts";
import { unsubscribe } from "../../sources/mirror/subscriber.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { clusterStatusRef, eksAddressRef, syncRequestRef } from "../../store/records/cluster.ts";
import { failingClusters } from "../../store/records/failing-clusters.ts";
import { assignments, identities, identityOf, type Removal } from "../../store/records/fleet.ts";
import { heldListRef } from "../../store/records/held-deletions.ts";
import { forgetPast } from "../../store/records/history.ts";
import { summaryRef } from "../../store/records/summaries.ts";
import type { Records, Stored } from "../../store/table/records.ts";
import { forgetAlerts } from "../alerts/alerts.ts";
import { withdrawReceivers } from "../receivers/receivers.ts";
import { forgetCommands, forgetHold } from "./inherit-records.ts";

/** Long enough for a removal by mistake to be noticed and reverted. */
const KEPT_MS = 7 * 86_400_000;

async function forgetCluster(records: Records, ledger: Ledger, { last }: Removal): Promise<void> {
  const { cluster, status, declarations, statuses, inventories, flags } = ledger;
  for (const id of inventories.ids()) await inventories.delete(id);
  for (const [id] of flags.entries()) await flags.delete(id);
  for (const [id] of statuses.entries()) await statuses.delete(id);
  await statuses.flush();
  for (const [id] of declarations.entries()) await declarations.delete(id);
  const identity = last ? identityOf(status.uid, last) : status.uid;
  const claim = identity === undefined ? undefined : await records.read(identities.ref(identity));
  if (claim?.value.cluster === cluster) await records.delete(identities.ref(identity ?? ""), claim);
  await forgetHold(records, ledger);
  await forgetPast(records, cluster);
  await forgetCommands(records, cluster);
  await records.delete(syncRequestRef(cluster));
  await records.delete(heldListRef(cluster));
  await records.delete(eksAddressRef(cluster));
  await records.delete(clusterStatusRef(cluster));
}

/**
 * The pass over a cluster that has left the fleet. Nothing is fetched or reported for it any more, and after a week its
 * records go. The cluster itself is not touched.
 */
export async function passOverRemoved(
  ports: ApplyPorts,
  lease: Lease,
  ledger: Ledger,
  removal: Stored<Removal>,
): Promise<NextRun> {
  const { records, clock } = ports;
  const { cluster } = ledger;
  await records.delete(summaryRef(cluster));
  await records.delete(failingClusters.ref(cluster));
  for (const mirrorId of ledger.status.mirrors) await unsubscribe(ports, lease.key, mirrorId);
  await forgetAlerts({ ports, ledger }, () => true);
  await withdrawReceivers(records, ledger);
  const keptUntil = (removal.value.at ?? 0) + KEPT_MS;
  if (clock.now() < keptUntil) {
    await ledger.updateStatus({ mirrors: [], assignment: undefined, fault: undefined, driftCheckedAt: 0 });
    return { dueAt: keptUntil };
  }
  await forgetCluster(records, ledger, removal.value);
  await records.delete(assignments.ref(cluster), removal);
  return "never";
}
