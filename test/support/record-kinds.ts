import { z } from "zod";
import { markRef } from "../../infra/local/migration-mark.ts";
import * as clusters from "../../shared/store/records/cluster.ts";
import { eksAddressRef } from "../../shared/store/records/cluster.ts";
import { deadLetters } from "../../shared/store/records/dead-letters.ts";
import { eventsOf } from "../../shared/store/records/events.ts";
import { failingClusters } from "../../shared/store/records/failing-clusters.ts";
import { assignments, identities, lastGoodObjects, planRef } from "../../shared/store/records/fleet.ts";
import { handoverRef } from "../../shared/store/records/handover.ts";
import { heldListRef } from "../../shared/store/records/held-deletions.ts";
import { historiesOf } from "../../shared/store/records/history.ts";
import { hookCallsOn, hooksAt } from "../../shared/store/records/hooks.ts";
import { kubeconfigsOf, listings, membersOf } from "../../shared/store/records/imports.ts";
import { fleetSuspensionRef, interventionsRef } from "../../shared/store/records/interventions.ts";
import { inventoriesOf } from "../../shared/store/records/inventories.ts";
import {
  mirrorDirectory,
  mirrorStateRef,
  questionsOf,
  requestsOf,
  subscriptionsOf,
} from "../../shared/store/records/mirrors.ts";
import { noticesFor } from "../../shared/store/records/notices.ts";
import { revisionsOn } from "../../shared/store/records/revisions.ts";
import { clusterProgresses, progresses, rolloutControls } from "../../shared/store/records/rollouts.ts";
import { summaryRef } from "../../shared/store/records/summaries.ts";
import { quarantine } from "../../shared/store/table/records.ts";

/**
 * Each kind of record, by the module that defines it and its name there: its collection or ref, or a function that gives
 * that for the second part of an item's partition, and the item's id.
 */
export const RECORD_KINDS = {
  "cluster declaration": clusters.declarationsOf,
  "cluster unit": clusters.unitStatusesOf,
  "cluster flags": clusters.foundFlagsOn,
  "cluster status": clusters.clusterStatusRef,
  "cluster sync": clusters.syncRequestRef,
  "dead-letters message": deadLetters,
  "cluster eks": eksAddressRef,
  "events of": (cluster) => eventsOf(cluster || undefined),
  "failing-clusters cluster": failingClusters,
  "fleet assignment": assignments,
  "fleet object": lastGoodObjects,
  "fleet plan": planRef,
  "fleet uid": identities,
  "handover handover": handoverRef,
  "held-deletions held": heldListRef,
  "history unit": historiesOf,
  "hooks cluster": hooksAt,
  "hooks unit": hookCallsOn,
  "imports listing": listings,
  "imports member": membersOf,
  "imports kubeconfig": kubeconfigsOf,
  "interventions interventions": interventionsRef,
  "interventions suspension": fleetSuspensionRef,
  "inventories unit": inventoriesOf,
  "inventories chunk": (unit) => ({ pk: `inventory/${unit}`, prefix: "chunk#", schema: z.string() }),
  "migration-mark migration": markRef,
  "mirrors subscriber": subscriptionsOf,
  "mirrors request": requestsOf,
  "mirrors question": questionsOf,
  "mirrors state": mirrorStateRef,
  "mirrors mirror": mirrorDirectory,
  "notices notice": noticesFor,
  "records record": quarantine,
  "revisions revision": revisionsOn,
  "rollouts standing": clusterProgresses,
  "rollouts progress": progresses,
  "rollouts controls": rolloutControls,
  "summaries cluster": (_, cluster) => summaryRef(cluster),
};

const KEY_KINDS = ["plan", "mirror", "cluster", "recipient"].map((kind) => `key ${kind}`);

/** The kind of an item and, for a record, the ref through which this release reads it. Undefined if it reads none there. */
export function kindOf({ pk, sk }) {
  const [partition, ...rest] = pk.split("/");
  if (sk === "key") return { kind: `key ${partition}` };
  for (const [kind, given] of Object.entries(RECORD_KINDS)) {
    const place = typeof given === "function" ? given(rest.join("/"), sk.replace(/^.*?#/, "")) : given;
    const holds = place.prefix === undefined ? place.sk === sk : sk.startsWith(place.prefix);
    if ([place.pk, ...(place.partitions ?? [])].includes(pk) && holds)
      return { kind, ref: { pk, sk, schema: place.schema } };
  }
  return undefined;
}

export function missingKinds(items) {
  const present = new Set(items.map((item) => kindOf(item)?.kind));
  return [...Object.keys(RECORD_KINDS), ...KEY_KINDS].filter((kind) => !present.has(kind));
}
