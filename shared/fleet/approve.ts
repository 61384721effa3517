import { InputError } from "../model/errors.ts";
import type { Ports } from "../scheduling/ports.ts";
import { type HeldList, heldListIdOf, updateHeldList } from "../state/held-deletions.ts";
import { resweep } from "./sync.ts";

/**
 * Approves the deletions that are held on a cluster now, and answers them.
 * @throws InputError if there are none, or if `id` is given and names another list.
 */
export async function approveDeletions(ports: Ports, cluster: string, id: string | undefined): Promise<HeldList> {
  const list = await updateHeldList(ports.records, cluster, (held) => {
    if (held === undefined || id === undefined || heldListIdOf(held) === id) return held && { ...held, approved: true };
    throw new InputError(
      `the list on ${cluster} is ${heldListIdOf(held)} now, not ${id}; look at \`fairlead status\` again`,
    );
  });
  if (list === undefined) throw new InputError(`no deletion is held on ${cluster}`);
  await resweep(ports, [cluster]);
  return list;
}
