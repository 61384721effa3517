// What Fairlead keeps from following Git, and so what Flux must find suspended.

import { describeUnit, unitRefOf } from "../../api/unit-id.ts";
import { valueAt } from "../../formats/json.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Declaration } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { heldListRef } from "../../store/records/held-deletions.ts";
import { describeAct } from "../../store/records/interventions.ts";
import { clusterProgresses, progresses } from "../../store/records/rollouts.ts";
import type { Records } from "../../store/table/records.ts";
import { partsOf } from "../../store/values/composite.ts";
import type { Head } from "../../store/values/mirror.ts";
import { sameContent } from "../../store/values/stream.ts";
import { sourcesOf } from "./sources.ts";

interface Holds {
  /** The ids of the units whose deletions wait for an approval. */
  readonly deleters: ReadonlySet<string>;
  /** The revisions on which a Rollout keeps the cluster, although their sources have moved on. */
  readonly heldBack: readonly Head[];
  readonly membership: Assignment["membership"];
}

async function heldBackOn(records: Records, cluster: string, { membership }: Assignment): Promise<Head[]> {
  if (membership === undefined) return [];
  const streams = (await records.get(clusterProgresses.ref(cluster)))?.streams;
  const heldBack: Head[] = [];
  for (const [id, pin] of Object.entries(membership.pins)) {
    const planned = (await records.get(progresses.ref(`${membership.rollout}/${id}`)))?.revisions[0];
    if ([planned, streams?.[id]?.head].some((head) => head && !sameContent(pin, head))) heldBack.push(pin);
  }
  return heldBack;
}

function isHeldBack(ledger: Ledger, id: string, { heldBack, membership }: Holds): boolean {
  const { artifact, waiting, waitingToRun } = ledger.statuses.get(id) ?? {};
  if (membership?.withheld || [waiting, waitingToRun].some((one) => one?.for === "wave")) return true;
  // A unit that has deployed nothing yet could start on any of them.
  if (artifact === undefined) return heldBack.length > 0;
  const contents = [artifact, ...partsOf(artifact).map(({ content }) => content)];
  const bases = ledger.factsOf(id).bases ?? [];
  const heads = [...contents.filter((one) => "pin" in one), ...bases.map(({ built }) => built)];
  // One that has failed on its pin, or has yet to reach it, still shows an earlier revision.
  const { tried, state } = ledger.statuses.get(id) ?? {};
  const isBehind = state !== "Ready" && heldBack.length > 0;
  return isBehind || heldBack.some((pin) => pin.revision === tried || heads.some((head) => sameContent(pin, head)));
}

function whyStopped(ledger: Ledger, id: string, declaration: Declaration, holds: Holds): string | undefined {
  const { interventions } = ledger;
  const { state, pruning, waitingToRun } = ledger.statuses.get(id) ?? {};
  const pin = interventions.pinOn(id);
  if (declaration.removed) return "it has left Git, but not all that it deployed is deleted";
  const intervention = interventions.suspensionOf(id, declaration) ?? (pin && `rolled back and ${pin}`);
  if (intervention) return intervention;
  // Flux makes a release's HelmChart anew, and takes no notice of the suspension of an OCI HelmRepository.
  const source = sourcesOf(ledger, id).find((one) => interventions.suspensionOn(one));
  if (source) return `its source ${describeUnit(source)} is suspended`;
  if (holds.deleters.has(id)) return "its deletions wait for an approval, and Flux would make them";
  if (state === "Held") return "it waits for an approval, and Flux would go ahead";
  if (pruning) return "it has yet to delete what has left Git, and Flux would do so unchecked";
  if (isHeldBack(ledger, id, holds)) return `the Rollout ${holds.membership?.rollout} holds a revision back from it`;
  const isSuspendedInGit = valueAt(declaration.manifest, "spec", "suspend") === true;
  return waitingToRun?.for === "resume" && !isSuspendedInGit ? waitingToRun.message : undefined;
}

/** By unit id, why Fairlead does not let it follow Git. A `spec.suspend` in Git is not listed, since Flux reads that. */
export async function readStops(
  records: Records,
  ledger: Ledger,
  assignment: Assignment,
): Promise<Map<string, string>> {
  const held = await records.get(heldListRef(ledger.cluster));
  const holds = {
    deleters: new Set(held?.deletions.map(({ unit }) => unit)),
    heldBack: await heldBackOn(records, ledger.cluster, assignment),
    membership: assignment.membership,
  };
  const stops = new Map<string, string>();
  for (const [id, declaration] of ledger.declarations.entries()) {
    const why = ledger.kinds.has(unitRefOf(id).kind) && whyStopped(ledger, id, declaration, holds);
    if (why) stops.set(id, why);
  }
  // A source can be suspended too.
  for (const id of ledger.interventions.suspended) {
    const act = ledger.interventions.suspensionOn(id);
    if (act && !stops.has(id)) stops.set(id, `suspended ${describeAct(act)}`);
  }
  return stops;
}
