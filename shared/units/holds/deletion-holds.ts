import pMap from "p-map";
import { OBJECT_CONCURRENCY } from "../../cluster/apply.ts";
import { DataAtRisk } from "../../cluster/data-at-risk.ts";
import { type ClusterObjects, isObjectError, uidOf } from "../../cluster/objects.ts";
import { Survey } from "../../cluster/survey.ts";
import { allowsDeletion } from "../../model/allow-deletion.ts";
import { digestOf } from "../../model/digest.ts";
import type { Entry } from "../../model/inventory.ts";
import { stringAt } from "../../model/json.ts";
import { describeObject, type ObjectRef, OWNER_NAME_LABEL, objectIdOf } from "../../model/manifest.ts";
import {
  type HeldDeletion,
  type HeldList,
  heldListIdOf,
  heldListSlot,
  updateHeldList,
} from "../../state/held-deletions.ts";
import type { Records } from "../../state/records.ts";
import type { PassContext, Proposal } from "../driver.ts";
import type { Ledger } from "../ledger.ts";
import { summarise } from "../outcome.ts";
import { shareCluster } from "../tenancy/tenancy.ts";
import { isApplied } from "../unit-view.ts";
import { readOwners, type Wanted } from "./deletion-rules.ts";
import {
  isMassDeletion,
  leavingUnits,
  MANY_OBJECTS,
  type PendingDeletion,
  pendingDeletions,
  toHold,
} from "./pending-deletions.ts";

/** `target` is set where an apply of that target would delete the object. */
type Pending = PendingDeletion & { readonly target?: string | undefined };
type Found = Pick<HeldList, "reason" | "deletions">;

/** What the records say that the cluster's units will delete. */
interface Outlook {
  readonly owners: Awaited<ReturnType<typeof readOwners>>;
  /** On the cluster that the unit deploys to. */
  wantedBeside(unit: string): Wanted;
  readonly pending: readonly Pending[];
  /** How many objects the inventories list, and how many of those are wanted. */
  readonly total: number;
  readonly staying: number;
}

const UID_LENGTH = 13;

function keyOf(deletion: HeldDeletion): string {
  return `${objectIdOf(deletion)} ${deletion.uid}`;
}

/** An approval outlives the deletions that are carried out under it. One that it does not list ends it. */
export function nextHeldList(stored: HeldList | undefined, found: Found): HeldList | undefined {
  if (found.deletions.length === 0) return undefined;
  const approved = new Set(stored?.approved ? stored.deletions.map(keyOf) : []);
  return found.deletions.every((one) => approved.has(keyOf(one))) ? stored : { ...found, approved: false };
}

function reasonOf(deletions: readonly HeldDeletion[], size: number): string {
  const risks = deletions.flatMap((one) => (one.risk === undefined ? [] : [`${describeObject(one)} (${one.risk})`]));
  const many = `${deletions.length} of the cluster's ${Math.max(size, deletions.length)} objects`;
  return `it would delete ${summarise([...(isMassDeletion(deletions.length, size) ? [many] : []), ...risks])}`;
}

/** Decides, for one pass over a cluster, which deletions wait for an approval. */
export class DeletionHolds {
  readonly #records: Records;
  readonly #ledger: Ledger;
  readonly #clusters: Pick<PassContext, "cluster" | "accessOf">;
  readonly #isOn: () => boolean;
  /** All the units that one list holds ask in turn, and the cluster need be looked at only once. */
  #lastHeld: { readonly about: string; readonly found: Found } | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #wasAsked = false;

  constructor(records: Records, on: Pick<PassContext, "ledger" | "cluster" | "accessOf">, isOn: () => boolean) {
    this.#records = records;
    this.#ledger = on.ledger;
    this.#clusters = on;
    this.#isOn = isOn;
  }

  /** Why the unit may not prune, or carry out its proposal; undefined if it may. Stores the cluster's list. */
  holdOn(id: string, proposal?: Proposal): Promise<string | undefined> {
    this.#wasAsked = true;
    const answer = this.#turn.then(() => (this.#isOn() ? this.#holdOn(id, proposal) : undefined));
    this.#turn = answer.catch(() => undefined);
    return answer;
  }

  /** Call it when no unit runs. Drops from the list, and so from its approval, whatever is no longer to be deleted. */
  async settle({ midway }: { midway: boolean }): Promise<void> {
    const { cluster } = this.#ledger;
    const slot = heldListSlot(cluster);
    // Only `holdOn` makes a list.
    const mayExist = this.#wasAsked || (await this.#ledger.asOpened(slot)) !== undefined;
    const stored = mayExist ? (await this.#records.read(slot))?.value : undefined;
    const { pending, total, staying } = await this.#outlook(stored);
    // While many objects are on their way out, or may be in a moment, those that came in their place do not count.
    if (!midway && total - staying <= MANY_OBJECTS) await this.#ledger.updateStatus({ size: total });
    if (stored === undefined) return;
    const ids = new Set(this.#isOn() ? pending.map(({ entry }) => objectIdOf(entry)) : []);
    await updateHeldList(this.#records, cluster, (list) => {
      const deletions = list?.deletions.filter((one) => ids.has(objectIdOf(one))) ?? [];
      return list && deletions.length > 0 ? { ...list, deletions } : undefined;
    });
  }

  async #holdOn(id: string, proposal: Proposal | undefined): Promise<string | undefined> {
    const { cluster } = this.#ledger;
    const stored = (await this.#records.read(heldListSlot(cluster)))?.value;
    const outlook = await this.#outlook(stored, proposal && { id, ...proposal });
    const isAsked = ({ unit, target }: Pick<Pending, "unit" | "target">): boolean =>
      unit === id && target === proposal?.target;
    if (!outlook.pending.some(isAsked)) return undefined;

    const about = digestOf([outlook.pending, outlook.total]);
    const known = this.#lastHeld?.about === about && !stored?.approved ? this.#lastHeld.found : undefined;
    const found = known ?? (await this.#find(id, outlook));
    const list = await updateHeldList(this.#records, cluster, (before) => nextHeldList(before, found));
    const isHeld = list?.approved === false && list.deletions.some(isAsked);
    this.#lastHeld = isHeld ? { about, found } : undefined;
    if (!isHeld) return undefined;
    return `${list.reason}; to allow it, run \`fairlead approve ${cluster} --id ${heldListIdOf(list)}\``;
  }

  /** The list itself remembers what other units have proposed, for as long as they have not moved on. */
  async #outlook(stored: HeldList | undefined, asked?: Proposal & { id: string }): Promise<Outlook> {
    const owners = await readOwners(this.#ledger);
    const leaving = leavingUnits(owners);
    const proposed = (unit: string, target: string, { apiVersion, kind, namespace, name }: ObjectRef): Pending[] =>
      owners.get(unit)?.allows || leaving.has(unit)
        ? []
        : [{ unit, cause: unit, target, entry: { apiVersion, kind, namespace, name } }];
    const earlier = (stored?.deletions ?? []).flatMap((one) => {
      const status = this.#ledger.statuses.get(one.unit);
      const stands = one.unit !== asked?.id && status?.target === one.target && !isApplied(status);
      return stands && one.target !== undefined ? proposed(one.unit, one.target, one) : [];
    });
    const now = asked?.refs.flatMap((ref) => proposed(asked.id, asked.target, ref)) ?? [];
    const stayingOf = (id: string): Entry[] =>
      leaving.has(id) ? [] : (owners.get(id)?.inventory.entries.filter(({ stale }) => !stale) ?? []);
    const wantedBeside = (unit: string): Wanted => {
      const neighbours = [...owners.keys()].filter((other) => shareCluster(this.#ledger, unit, other));
      const rendered = neighbours.flatMap(stayingOf).filter(({ skipped }) => !skipped);
      return { claimed: new Set(rendered.map(objectIdOf)), wantedUids: new Set(rendered.map(({ uid }) => uid)) };
    };
    return {
      owners,
      wantedBeside,
      pending: [...pendingDeletions(owners, leaving), ...earlier, ...now],
      total: owners.values().reduce((sum, { inventory }) => sum + inventory.entries.length, 0),
      staying: [...owners.keys()].flatMap(stayingOf).length,
    };
  }

  /** Reads the live objects only where the records alone would call for a hold. */
  async #find(asker: string, { owners, wantedBeside, pending, total }: Outlook): Promise<Found> {
    const size = Math.min(total, this.#ledger.status.size ?? total);
    const looks = new Map<ClusterObjects, { data: DataAtRisk; survey: Survey }>();
    const lookAt = (unit: string): { data: DataAtRisk; survey: Survey } => {
      const access = this.#clusters.accessOf(unit);
      const objects = access.rights.remote ? access.objects : this.#clusters.cluster;
      const scope = { labelSelector: OWNER_NAME_LABEL, metadataOnly: true };
      const look = looks.get(objects) ?? { data: new DataAtRisk(objects), survey: new Survey(objects, scope) };
      looks.set(objects, look);
      return look;
    };
    // Another cluster that gives no answer must not stop the pruning of this one. Its own unit is stopped when it asks.
    const unlessAway = async <T>(unit: string, call: Promise<T>): Promise<T | undefined> =>
      call.catch((error: unknown) => {
        if (isObjectError(error) || unit === asker || !this.#clusters.accessOf(unit).rights.remote) throw error;
        return undefined;
      });
    const each = { concurrency: OBJECT_CONCURRENCY };
    const suspects = toHold(
      await pMap(
        pending,
        async (one) => ({ ...one, risk: await unlessAway(one.unit, lookAt(one.unit).data.of(one.entry)) }),
        each,
      ),
      size,
    );

    const wanted = new Map([...new Set(suspects.map(({ unit }) => unit))].map((unit) => [unit, wantedBeside(unit)]));
    const uidToDelete = async ({ unit, entry, target }: Pending): Promise<string | undefined> => {
      try {
        const live = await unlessAway(unit, lookAt(unit).survey.get(entry));
        if (live === undefined || allowsDeletion(live) || stringAt(live, "metadata", "deletionTimestamp"))
          return undefined;
        return owners.get(unit)?.wouldDelete(entry, live, target === undefined ? wanted.get(unit) : undefined)
          ? uidOf(live)
          : undefined;
      } catch (error) {
        if (!isObjectError(error)) throw error;
        return "";
      }
    };
    const uids = await pMap(suspects, uidToDelete, each);
    const real = suspects.flatMap((one, index) => (uids[index] === undefined ? [] : [{ ...one, uid: uids[index] }]));
    const deletions = toHold(real, size)
      .map(({ unit, target, risk, uid, entry: { apiVersion, kind, namespace, name } }) => ({
        unit,
        target,
        risk,
        uid: uid.slice(0, UID_LENGTH),
        apiVersion,
        kind,
        namespace,
        name,
      }))
      .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    return { deletions, reason: reasonOf(deletions, size) };
  }
}
