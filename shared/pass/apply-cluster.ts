import { ClusterObjects } from "../cluster/objects/objects.ts";
import { InputError, messageOf, shorten, UnreachableError } from "../diagnostics/errors.ts";
import type { ApplyPorts } from "../kinds/common/ports.ts";
import { ClusterRollout } from "../rollout/cluster/cluster-rollout.ts";
import type { Lease } from "../scheduling/lease.ts";
import type { NextRun } from "../scheduling/run-key.ts";
import { wake } from "../scheduling/wake.ts";
import { failingClusters } from "../store/records/failing-clusters.ts";
import { type Assignment, assignments } from "../store/records/fleet.ts";
import { summaryRef } from "../store/records/summaries.ts";
import { PLAN_KEY, subjectOf } from "../store/values/key.ts";
import { runAlerts } from "./alerts/alerts.ts";
import { readProviderSecrets } from "./alerts/provider-secrets.ts";
import { ClusterPass } from "./cluster-pass.ts";
import { addressBookOf } from "./eks-address.ts";
import { ClusterHeldError, identify } from "./identity/identify.ts";
import { endFinishedHolds } from "./identity/overwrites.ts";
import { passOverRemoved } from "./identity/removed-cluster.ts";
import { pauseReceivers } from "./receivers/receivers.ts";
import { restraintOn } from "./restraint.ts";
import { noteFailing } from "./status/failing.ts";
import { SummarisingWriter } from "./status/summary.ts";

/** Tells the cluster's Rollout, if it has one. A pass may have taken up a newer assignment than it began with. */
async function reportFault(ports: ApplyPorts, cluster: string, error: Error, begun: boolean): Promise<void> {
  const assignment = (await ports.records.read(assignments.ref(cluster)))?.value;
  if (assignment === undefined || "removed" in assignment) return;
  await (await ClusterRollout.open(ports, cluster, assignment))?.reportFault(messageOf(error), begun);
}

async function visit(
  ports: ApplyPorts,
  lease: Lease,
  writer: SummarisingWriter,
  assignment: Assignment,
): Promise<NextRun> {
  const { ledger } = writer;
  const api = await ports.connect(assignment.connection, lease.signal, addressBookOf(ports, ledger));
  const objects = new ClusterObjects({ ...api, request: (request) => lease.watch(api.request(request)) });
  try {
    const uid = await lease.awaitAnswer(objects.probe());
    if (!(await identify(ports, { ledger, objects, assignment }, uid))) return "unfinished";
    const restraint = await restraintOn(ports.records, { cluster: ledger.cluster, objects }, assignment);
    await writer.cluster({ fault: undefined, restraint });
    // `eject` hands over what the records say, and an observing pass would rewrite them.
    if (restraint === "ejecting") return { dueAt: ports.clock.now() + ports.timing.checkMs };
    const rollout = await ClusterRollout.open(ports, ledger.cluster, assignment);
    if (assignment.membership?.withheld) {
      await rollout?.reportIdle();
      return { dueAt: ports.clock.now() + ports.timing.checkMs };
    }
    const next = await new ClusterPass(ports, lease, { writer, objects, assignment, rollout })
      .run()
      .catch(async (error: unknown) => {
        if (rollout && error instanceof UnreachableError) await reportFault(ports, ledger.cluster, error, true);
        throw error;
      });
    const lookAt = await readProviderSecrets(ports, ledger, objects);
    return typeof next === "object" ? { dueAt: Math.min(next.dueAt, lookAt) } : next;
  } finally {
    objects.api.close();
  }
}

/** Passes the cluster's state on to the metric of failing clusters, its summary and its Alerts. */
async function announce(ports: ApplyPorts, writer: SummarisingWriter, assignment: Assignment): Promise<void> {
  if (!writer.isQuiet) await noteFailing(ports, writer.ledger);
  await writer.summarise();
  await runAlerts(ports, writer.ledger, assignment);
}

/**
 * One pass of `apply`: brings one cluster to its assignment.
 * @throws UnreachableError, having recorded it, if the cluster does not answer.
 */
export async function applyCluster(ports: ApplyPorts, lease: Lease): Promise<NextRun> {
  const { records, clock, timing } = ports;
  const cluster = subjectOf(lease.key);
  const [stored, writer] = await Promise.all([
    records.read(assignments.ref(cluster)),
    SummarisingWriter.open(ports, cluster),
  ]);
  const { ledger } = writer;
  if (stored === undefined) {
    if (ledger.declarations.entries().length === 0) {
      await records.delete(failingClusters.ref(cluster));
      await records.delete(summaryRef(cluster));
      return "never";
    }
    // The assignment was lost, which says nothing about the cluster. The plan writes it again.
    await wake(ports, PLAN_KEY);
    return { dueAt: clock.now() + timing.checkMs };
  }
  if ("removed" in stored.value) return passOverRemoved(ports, lease, ledger, { ...stored, value: stored.value });
  try {
    const next = await visit(ports, lease, writer, stored.value);
    if (next !== "unfinished") await endFinishedHolds(ledger);
    await announce(ports, writer, stored.value);
    return next;
  } catch (error) {
    if (!(error instanceof InputError || error instanceof UnreachableError)) throw error;
    const state = error instanceof ClusterHeldError ? "Held" : error instanceof InputError ? "Invalid" : "Unreachable";
    await writer.cluster({ fault: { state, message: shorten(messageOf(error)) } });
    await pauseReceivers(records, ledger);
    await announce(ports, writer, stored.value);
    if (stored.value.membership) await reportFault(ports, cluster, error, false);
    if (state === "Unreachable") throw error;
    return { dueAt: clock.now() + timing.tickMs };
  }
}
