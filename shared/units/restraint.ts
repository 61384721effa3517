import { isFluxRunning } from "../cluster/flux-controllers.ts";
import type { ClusterObjects } from "../cluster/objects.ts";
import type { Assignment } from "../state/fleet-records.ts";
import { handoverSlot, type Restraint } from "../state/handover-records.ts";
import type { Records } from "../state/records.ts";

/** Why the cluster may only be observed, if that is so. */
export async function restraintOn(
  records: Records,
  { cluster, objects }: { cluster: string; objects: ClusterObjects },
  { mode }: Assignment,
): Promise<Restraint | undefined> {
  // In this order: an adoption leaves its record before it stops Flux.
  const fluxRuns = mode !== "Observe" && (await isFluxRunning(objects));
  const stage = (await records.read(handoverSlot(cluster)))?.value.stage;
  return stage ?? (mode === "Observe" ? "mode" : fluxRuns ? "flux" : undefined);
}
