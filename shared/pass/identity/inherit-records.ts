import pMap from "p-map";
import { digestOf } from "../../formats/digest.ts";
import type { ApplyPorts } from "../../kinds/common/ports.ts";
import { KINDS } from "../../kinds/registry.ts";
import { Ledger } from "../../store/ledger/ledger.ts";
import { eventsOf } from "../../store/records/events.ts";
import { heldOnRef } from "../../store/records/fleet.ts";
import { handoverRef } from "../../store/records/handover.ts";
import { historiesOf } from "../../store/records/history.ts";
import { type Interventions, interventionsRef, updateInterventions } from "../../store/records/interventions.ts";
import type { OpenCollection } from "../../store/table/open-collection.ts";
import { NewerFormatError, type Records } from "../../store/table/records.ts";

const CONCURRENCY = { concurrency: 16 };

function merged(former: Interventions, own: Interventions): Interventions {
  const units = Object.keys({ ...former.units, ...own.units }).map((id) => [
    id,
    { ...former.units[id], ...own.units[id] },
  ]);
  return { ...former, ...own, units: Object.fromEntries(units) };
}

/** Adds the suspensions, the pins and the ejection that were given under another name to the cluster's own. */
export async function inheritCommands(records: Records, former: string, ledger: Ledger): Promise<void> {
  const given = await records.get(interventionsRef(former));
  if (given) await updateInterventions(records, ledger.cluster, (own) => merged(given, own));
  const handover = await records.get(handoverRef(former));
  if (handover) await records.update(handoverRef(ledger.cluster), (own) => own ?? handover);
  await ledger.interventions.read();
}

/** Left under the former name, a suspension that has since been resumed would come back with that name. */
export async function forgetCommands(records: Records, former: string): Promise<void> {
  await records.delete(interventionsRef(former));
  await records.delete(handoverRef(former));
}

/** A new name no longer finds the Cluster's records by way of the cluster on which it was Held, if it was. */
export async function forgetHold(records: Records, { cluster, status }: Ledger): Promise<void> {
  if (status.formerUid === undefined) return;
  await records.update(heldOnRef(status.uid ?? ""), (held) => (held?.cluster === cluster ? undefined : held));
}

async function copyCollection<T>(from: OpenCollection<T>, to: OpenCollection<T>): Promise<void> {
  const blocked = from.anyBlocked();
  if (blocked) throw new NewerFormatError(blocked);
  const ids = new Set([...from.entries(), ...to.entries()].map(([id]) => id));
  await pMap(ids, (id) => to.update(id, () => from.get(id)), CONCURRENCY);
}

async function copyPast(records: Records, from: string, to: string): Promise<void> {
  const [histories, events] = await Promise.all([records.values(historiesOf(from)), records.values(eventsOf(from))]);
  await pMap(histories, ([id, history]) => records.overwrite(historiesOf(to).ref(id), history), CONCURRENCY);
  await pMap(
    events,
    ([id, earlier]) =>
      records.update(eventsOf(to).ref(id), (own = []) => {
        const distinct = new Map([...earlier, ...own].map((event) => [digestOf(event), event]));
        return [...distinct.values()].sort((a, b) => a.at - b.at);
      }),
    CONCURRENCY,
  );
}

/**
 * Replaces what `to` knows of its units by what a removed Cluster does, if `to` is a new name for that one. If that was
 * Held, so will `to` be. It is safe to repeat. Sealed text opens only under its own cluster's name, so the records go
 * through both ledgers.
 */
export async function inheritUnits(ports: ApplyPorts, former: string, to: Ledger): Promise<void> {
  const from = await Ledger.open(ports, former, KINDS);
  const { uid, formerUid } = to.status;
  const deployedTo = from.status.formerUid ?? from.status.uid ?? uid;
  const hasMovedOn = deployedTo !== uid && from.status.uid !== uid;
  // With units of its own on another cluster, it is no new name for the former Cluster, and must not prune that one's.
  const hasOwnUnits = formerUid !== undefined && formerUid !== deployedTo;
  if (hasMovedOn || hasOwnUnits || from.declarations.entries().length === 0) return;
  const ids = new Set(from.inventories.ids());
  const copyInventory = async (id: string): Promise<void> =>
    ids.has(id) ? to.inventories.save(id, await from.inventories.load(id)) : to.inventories.delete(id);
  await pMap(ids.union(new Set(to.inventories.ids())), copyInventory, CONCURRENCY);
  await copyCollection(from.flags, to.flags);
  await copyCollection(from.statuses, to.statuses);
  await copyCollection(from.declarations, to.declarations);
  await copyPast(ports.records, former, to.cluster);
  const { restraint, size, redeploying, changedAt, owesChangeTime, unknownChangeAt } = from.status;
  if (deployedTo === uid) await forgetHold(ports.records, from);
  const moved = deployedTo !== uid && { formerUid: deployedTo };
  const changes = { changedAt, owesChangeTime, unknownChangeAt };
  await to.updateStatus({ restraint, size, redeploying, ...changes, ...moved, driftCheckedAt: 0 });
}
