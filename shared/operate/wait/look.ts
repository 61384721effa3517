import { unitRefOf } from "../../api/unit-id.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { clusterStatusRef, syncRequestRef, type UnitStatus } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { interventionReportsOf, interventionsRef } from "../../store/records/interventions.ts";
import { inventoriesOf } from "../../store/records/inventories.ts";
import { factsOf } from "../../store/records/kind-state.ts";
import { readStoredUnits } from "../../store/records/revisions.ts";
import { partsOf } from "../../store/values/composite.ts";
import type { Artifact } from "../../store/values/mirror.ts";

/** One reading of a cluster's records. */
export type Look = Awaited<ReturnType<typeof lookAt>>;

export async function lookAt({ records }: Ports, cluster: string, assignment: Assignment) {
  // Read first, so that the units' records are at least as new as its answer to a roll call.
  const status = await records.get(clusterStatusRef(cluster));
  const { declarations, statuses, items } = await readStoredUnits(records, cluster);
  const interventions = interventionReportsOf(undefined, await records.get(interventionsRef(cluster), items));
  return {
    ...{ cluster, assignment, status, declarations, statuses },
    units: [...declarations.keys()].filter((id) => KINDS.has(unitRefOf(id).kind)),
    asked: (await records.get(syncRequestRef(cluster), items))?.rollCall,
    isPinned: (id: string) => interventions.some(({ type, unit = id }) => type === "rollback" && unit === id),
    /** Whether the parent has stopped rendering the child, which it has yet to remove. */
    hasDropped: async (parent: string, child: string) =>
      (await records.get(inventoriesOf(cluster).ref(parent)))?.staleChildren.includes(child) === true,
  };
}

/** What the unit's last result is about, from each of its remotes. */
export function artifactsOf(id: string, status: UnitStatus | undefined): Artifact[] {
  const content = status?.attempted ?? status?.artifact;
  const own = [content, ...partsOf(content).map((part) => part.content)];
  const { bases = [] } = factsOf(KINDS.ofId(id), status);
  return [
    ...own.flatMap((one) => (one && "mirror" in one ? one : [])),
    ...bases.flatMap(({ mirror, built }) => (built ? { ...built, mirror } : [])),
  ];
}
