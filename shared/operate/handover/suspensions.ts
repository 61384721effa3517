// What is suspended under Flux stays so under Fairlead, and what was resumed there runs.

import type { Manifest } from "../../api/manifest.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import { fluxKindOf } from "../../pass/status-objects/flux-kinds.ts";
import { isSuspendedIn } from "../../pass/status-objects/marks.ts";
import { lineageOf } from "../../resolve/tenancy/lineage.ts";
import type { Ports } from "../../scheduling/ports.ts";
import { Ledger, type LedgerPorts } from "../../store/ledger/ledger.ts";
import { type Act, type Interventions, withUnits } from "../../store/records/interventions.ts";
import { intervene, readInterventions } from "../actions.ts";
import { byId } from "./flux-objects.ts";
import { suspensionIn } from "./marks.ts";
import { sourcesOf } from "./sources.ts";

const ADOPT = "fairlead adopt";
const UNDER_FLUX = "it was suspended under Flux";
const WITH_PARENT = "a unit above it was suspended under Flux, and kept a change from it";
const WITH_SOURCE = "a source was suspended under Flux, and kept a change from it";

interface Found {
  /** Flux's objects in the cluster, by id. */
  readonly live: ReadonlyMap<string, Manifest>;
  /** The ids of the units and sources that Git declares. */
  readonly ids: readonly string[];
  readonly isSuspendedInGit: (id: string) => boolean;
  readonly ancestorsOf: (id: string) => string[];
  readonly sourcesOf: (id: string) => string[];
  /** Whether observing has found something to change. */
  readonly wouldChange: (id: string) => boolean;
  readonly now: number;
}

/** Ends the suspensions and pins that `eject` handed to Flux, where a person has since resumed the unit there. */
function withoutResumed(before: Interventions, { live, ids, now }: Found): Interventions {
  const handed = ids.flatMap((id) => {
    const suspension = suspensionIn(live.get(id));
    return suspension ? { id, ...suspension } : [];
  });
  const endsWith = (at: number, act: Act | undefined): boolean => act !== undefined && act.at <= at;
  let after = before;
  for (const { id, at } of handed.filter(({ inForce }) => !inForce)) {
    const { suspended, pinned } = after.units[id] ?? {};
    if (endsWith(at, suspended)) after = withUnits(after, [id], { suspended: undefined });
    if (endsWith(at, pinned?.by)) after = withUnits(after, [id], { pinned: undefined });
    // What covered the whole cluster goes on for each unit that was not resumed.
    for (const [field, act] of [["suspended", after.suspended] as const, ["pinned", after.pinned?.by] as const]) {
      if (!endsWith(at, act)) continue;
      after = { ...after, [field]: undefined };
      for (const other of handed.filter((one) => one.inForce && !after.units[one.id]?.suspended))
        after = withUnits(after, [other.id], { suspended: { who: act?.who ?? ADOPT, why: other.why, at: now } });
    }
  }
  return after;
}

/** The cluster's interventions, with the suspensions that Flux has now. Applying it again changes nothing. */
export function withFluxSuspensions(before: Interventions, found: Found): Interventions {
  const isByHand = (id: string): boolean => {
    const live = found.live.get(id);
    return isSuspendedIn(live) && !found.isSuspendedInGit(id) && !suspensionIn(live)?.inForce;
  };
  let after = withoutResumed(before, found);
  for (const id of found.ids) {
    const present = after.units[id]?.suspended;
    // Under Flux it still has the spec that its parent last applied, and here it would get that of Git.
    const isKeptBack = found.wouldChange(id) && found.ancestorsOf(id).some(isByHand);
    // Flux's source stayed on a revision that Fairlead has never had, since observing takes the newest.
    const isBehind = found.wouldChange(id) && [id, ...found.ancestorsOf(id)].flatMap(found.sourcesOf).some(isByHand);
    const why = isByHand(id) ? UNDER_FLUX : isKeptBack ? WITH_PARENT : isBehind ? WITH_SOURCE : undefined;
    if (why && present === undefined) after = withUnits(after, [id], { suspended: { who: ADOPT, why, at: found.now } });
    // An earlier run has found it suspended, and it was resumed before the takeover.
    if (
      !why &&
      found.live.has(id) &&
      !isSuspendedIn(found.live.get(id)) &&
      [UNDER_FLUX, WITH_PARENT, WITH_SOURCE].includes(present?.why ?? "")
    )
      after = withUnits(after, [id], { suspended: undefined });
  }
  return after;
}

/** Stores them. The manifests of Git are read from the ledger, since some are sealed. */
export async function keepSuspensions(
  ports: LedgerPorts & Ports,
  cluster: string,
  fluxObjects: readonly Manifest[],
): Promise<void> {
  const ledger = await Ledger.open(ports, cluster, KINDS);
  const found = {
    live: byId(fluxObjects),
    ids: ledger.declarations.entries().flatMap(([id]) => (fluxKindOf(unitRefOf(id).kind) ? id : [])),
    isSuspendedInGit: (id: string) => isSuspendedIn(ledger.factsOf(id).own ?? ledger.declarations.get(id)?.manifest),
    ancestorsOf: (id: string) => lineageOf(id, (at) => ledger.declarations.get(at)?.parent).slice(1),
    sourcesOf: (id: string) => sourcesOf(ledger, id),
    wouldChange: (id: string) => Boolean(ledger.statuses.get(id)?.observation?.count),
    now: ports.clock.now(),
  };
  const before = await readInterventions(ports, cluster);
  if (digestOf(withFluxSuspensions(before, found)) === digestOf(before)) return;
  const command = { type: "adopt", who: ADOPT, why: "the suspensions were taken over from Flux", at: found.now };
  await intervene(ports, { cluster }, command, (now) => withFluxSuspensions(now, found));
}
