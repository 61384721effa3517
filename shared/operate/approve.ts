import { describeObject } from "../api/manifest.ts";
import { counted } from "../diagnostics/counted.ts";
import { InputError } from "../diagnostics/errors.ts";
import { firstFew } from "../kinds/common/outcome.ts";
import type { Ports } from "../scheduling/ports.ts";
import { clusterStatusRef, type Overwrites } from "../store/records/cluster.ts";
import { recordEvent } from "../store/records/events.ts";
import { type HeldList, heldListIdOf, heldListRef } from "../store/records/held-deletions.ts";
import { interventionsRef, updateInterventions } from "../store/records/interventions.ts";
import { requestDriftCheck } from "./sync.ts";

function otherListError(cluster: string, present: string, given: string): InputError {
  return new InputError(`the list on ${cluster} is ${present} now, not ${given}; look at \`fairlead status\` again`);
}

/** With more, an approval is recorded for the whole cluster, so that the list of commands keeps its size. */
const MOST_UNITS = 20;

/** Call it before the approval takes effect, so that nothing is done off the record. */
function recordApproval(
  { records, clock }: Ports,
  cluster: string,
  who: string,
  message: string,
  ids: string[],
): Promise<void> {
  const units = [...new Set(ids)];
  const isFew = units.length > 0 && units.length <= MOST_UNITS;
  return recordEvent(records, cluster, { at: clock.now(), type: "approve", who, message, ...(isFew && { units }) });
}

/** @throws InputError unless there is a list, with that id if one is given. */
function requireList(cluster: string, held: HeldList | undefined, id: string | undefined): HeldList {
  if (held === undefined) throw new InputError(`no deletion is held on ${cluster}`);
  if (id === undefined || heldListIdOf(held) === id) return held;
  throw otherListError(cluster, heldListIdOf(held), id);
}

/** `repeated`: it had been approved already. */
type Approved<T> = T & { readonly repeated: boolean };

/**
 * Approves the deletions that are held on a cluster now, and answers them.
 * @throws InputError if there are none, or if `id` is given and names another list.
 */
export async function approveDeletions(
  ports: Ports,
  cluster: string,
  id: string | undefined,
  who: string,
): Promise<Approved<HeldList>> {
  const list = requireList(cluster, await ports.records.get(heldListRef(cluster)), id);
  if (!list.approved) {
    const { deletions } = list;
    const message = `the deletion of ${firstFew(deletions.map(describeObject))}`;
    await recordApproval(
      ports,
      cluster,
      who,
      message,
      deletions.map(({ unit }) => unit),
    );
    const approve = (held?: HeldList): HeldList => ({
      ...requireList(cluster, held, heldListIdOf(list)),
      approved: true,
    });
    await ports.records.update(heldListRef(cluster), approve);
  }
  await requestDriftCheck(ports, [cluster]);
  return { ...list, approved: true, repeated: list.approved };
}

/**
 * Lets a Cluster whose connection now leads to another cluster overwrite the objects that were found there, and answers
 * them. Undefined if it is not held for that.
 * @throws InputError if `id` is given and names another list.
 */
export async function approveOverwrites(
  ports: Ports,
  cluster: string,
  id: string | undefined,
  who: string,
): Promise<Approved<{ overwrites: Overwrites }> | undefined> {
  const { overwrites, unitOverwrites = [] } = (await ports.records.get(clusterStatusRef(cluster))) ?? {};
  if (overwrites === undefined) return undefined;
  if (id !== undefined && id !== overwrites.id) {
    const deletions = await ports.records.get(heldListRef(cluster));
    if (deletions && heldListIdOf(deletions) === id) return undefined;
    throw otherListError(cluster, overwrites.id, id);
  }
  const repeated = (await ports.records.get(interventionsRef(cluster)))?.approvedOverwrites === overwrites.id;
  const message = `overwriting ${counted(overwrites.count, "object")}: ${firstFew(overwrites.objects)}`;
  if (!repeated)
    await recordApproval(
      ports,
      cluster,
      who,
      message,
      unitOverwrites.map(({ unit }) => unit),
    );
  await updateInterventions(ports.records, cluster, (all) => ({ ...all, approvedOverwrites: overwrites.id }));
  await requestDriftCheck(ports, [cluster]);
  return { overwrites, repeated };
}
