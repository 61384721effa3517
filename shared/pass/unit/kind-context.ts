import { FLUX_SYSTEM, unitIdOf } from "../../api/unit-id.ts";
import { DataAtRisk } from "../../cluster/changes/data-at-risk.ts";
import { readEach } from "../../cluster/objects/objects.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Files, Notes, PruneRun, UnitContext, UnitRun } from "../../kinds/common/context.ts";
import { listsRendering } from "../../kinds/common/kind.ts";
import type { Questions } from "../../kinds/common/questions.ts";
import { KINDS } from "../../kinds/registry.ts";
import { type ControllerFlag, flagWarningsOf, foundFlagsOf } from "../../render/flux/controller-flags.ts";
import { flagsBelow } from "../../resolve/flags-below.ts";
import { admitChildren } from "../../resolve/lifting/admission.ts";
import { lookupsOf } from "../../resolve/lookups.ts";
import { loadContent } from "../../resolve/sources/load-content.ts";
import { mirrorOf, rewriteRemote, selectFrom, withAwsRole } from "../../resolve/sources/source-spec.ts";
import { wake } from "../../scheduling/wake.ts";
import { listingIdOf, storeListing } from "../../store/records/imports.ts";
import { kindStateOf } from "../../store/records/kind-state.ts";
import { isStuck } from "../../store/records/unit-report.ts";
import { PLAN_KEY } from "../../store/values/key.ts";
import { holdOverwrites } from "../identity/overwrites.ts";
import { locatedOf, worstAmong } from "../order/unit-info.ts";
import { NoSecretError } from "../sources/cluster-secrets.ts";
import { locateBase } from "../sources/remote-sources.ts";

import { keeperOf, withKeeper } from "./keepers.ts";
import { noteChanges } from "./observe.ts";
import { clearToPrune } from "./prune.ts";
import { begin, type DeployTurn, type PruneTurn, type Turn } from "./turn.ts";
import { declareAdmitted, write } from "./write.ts";
import { hasNoDrift } from "./write-objects.ts";

/** They must fit the unit's status. */
const MAX_WARNINGS = 20;

/** Whether the unit could have changed Flux's Deployments. */
async function maySetFlags({ rights, isPermitted }: DeployTurn): Promise<boolean> {
  const permission = { verb: "patch", group: "apps", resource: "deployments", namespace: FLUX_SYSTEM };
  const answers = await Promise.all(rights.accounts.map((account) => isPermitted(account, permission)));
  return rights.remote === undefined && !answers.includes(false);
}

/**
 * Puts the flags into force for the cluster, and answers what became of them. A unit that its own flags have turned
 * into a tenant leaves them as they are, or they would come and go for ever.
 */
async function recordFlags(run: DeployTurn, flags: readonly ControllerFlag[]): Promise<string[]> {
  const { id, ledger, assignment } = run;
  const found = foundFlagsOf(flags);
  if (found && !(await maySetFlags(run))) {
    return [`Flux's flags are not taken from this unit, which may not change Deployments in ${FLUX_SYSTEM}`];
  }
  await ledger.flags.update(id, () => found);
  return flagWarningsOf(flags, assignment.settings.flags);
}

function fluxFlagsOf(turn: DeployTurn): UnitRun["fluxFlags"] {
  const { id, ledger, located, assignment, ports, lease, concealment } = turn;
  const { url } = ("mirror" in located.artifact ? located.artifact : assignment.artifact).mirror;
  const tools = { kinds: KINDS, builds: ports.builds, signal: lease.signal };
  return {
    areSet: () => ledger.flags.get(id) !== undefined,
    set: (flags) => recordFlags(turn, flags),
    below: (objects, snapshot) => flagsBelow(tools, turn, { objects, snapshot, url, secrets: concealment.secrets }),
  };
}

function filesFor({ id, secrets, subscriber, assignment, rollout }: DeployTurn): Files {
  const { settings } = assignment;
  return {
    load: (content) => loadContent(subscriber, content),
    rewrite: (remote) => rewriteRemote(remote, settings.urlRewrites),
    locateBase: (base) => locateBase({ subscriber, rollout: rollout() }, id, base),
    locateChart: async (source, wanted, { revision, since }) => {
      const { remote, selector } = selectFrom(source, wanted);
      const named = await mirrorOf(secrets, source, rewriteRemote(remote, settings.urlRewrites)).catch(
        (error: unknown) => (error instanceof NoSecretError ? error : Promise.reject(error)),
      );
      if (named instanceof NoSecretError) return { for: "change", message: named.message };
      // The revision may ask for a version that was published a moment before it.
      const change = digestOf([revision, since, assignment.rewritesChange]);
      return subscriber.locate({
        mirror: withAwsRole(named, source, settings),
        selector,
        intervalMs: source.spec.interval,
        change,
        source: unitIdOf(source),
      });
    },
  };
}

function questionsOf(turn: Turn, target: string | undefined): Questions {
  const { id, ledger } = turn;
  return {
    ...lookupsOf(turn),
    async toWrite(found) {
      const waiting = await turn.rechecks.beforeWriting(turn, found, target);
      if (!waiting && target !== undefined && !found.leavesNoTrace) await turn.rechecks.beforeUpdating();
      return waiting;
    },
    isSuspended: async () => (await turn.fluxObjects.beforeWriting(id)) !== undefined,
    toOverwrite: (refs, options) => holdOverwrites(turn, refs, target, options),
    toDelete: (proposal) => turn.deletions.ask(id, proposal),
    risksOf: (refs, before) => {
      const data = new DataAtRisk(turn.rights.remote ? turn.objects : turn.cluster, before);
      return readEach(refs, (ref) => data.of(ref));
    },
    worstOf: async (ids) => worstAmong(ledger, ids, turn.readUnits(turn.ports.clock.now(), ids)),
    keeperOf: async (ref, live) => {
      for (const kind of KINDS.all.filter(listsRendering)) {
        const found = await keeperOf({ ...turn, kind }, ref, live);
        if (found) return found.keeper;
      }
      return undefined;
    },
    isDeclared: (other) => ledger.declarations.get(other) !== undefined || ledger.blocked(other) !== undefined,
  };
}

function takeNotes(turn: Turn, target: string | undefined, given: Notes): void {
  const { changes, leaves, progressed, cutShort, written = [], ...fields } = given;
  const { notes, ledger } = turn;
  Object.assign(notes, fields, fields.warnings && { warnings: fields.warnings.slice(0, MAX_WARNINGS) });
  turn.written.push(...written);
  if (changes) noteChanges(turn, changes);
  if (progressed) notes.unhealthySince = undefined;
  if (cutShort) notes.cutShort = target;
  if (leaves) {
    notes.keepers = undefined;
    for (const { keeper, object } of leaves) notes.keepers = withKeeper(ledger, notes.keepers, keeper, object);
  }
}

/** `target` is what the unit deploys, unless it only deletes. */
function contextOf(turn: Turn, target: string | undefined): UnitContext {
  const { id, unit, kind, status, notes, rights, objects, home, listCache, lease } = turn;
  const { clock, timing, log, builds, runHelm } = turn.ports;
  const state = kindStateOf(kind.state, status);
  return {
    ...{ id, unit, state, rights, objects, home, listCache },
    kinds: KINDS,
    ports: { clock, timing, log, builds, runHelm },
    signal: lease.signal,
    time: { leftMs: () => lease.remainingMs(), allows: (longestMs) => turn.hasTimeFor(id, longestMs) },
    inventory: { ...turn.ledger.inventories.of(id), isIntact: () => turn.ledger.isIntact(id) },
    ask: questionsOf(turn, target),
    keep: (change) => {
      notes.kindState = { ...(notes.kindState ?? state), ...change };
    },
    showProgress: (message) =>
      turn.writer.status(id, (now) => (now?.state === "Progressing" ? { ...now, message } : now)),
    note: (given) => takeNotes(turn, target ?? status?.target, given),
  };
}

function upcomingOf({ id, ports, readUnits }: Turn): ReturnType<UnitRun["upcoming"]> {
  const next = readUnits(ports.clock.now(), [id]).get(id);
  if (next?.declaration.removed) return "removed";
  const located = next && !next.suspension ? locatedOf(next) : undefined;
  return located && next?.unit && { unit: next.unit, declaration: next.declaration, located };
}

/** What a kind is given to deploy a unit. */
export function runOf(turn: DeployTurn): UnitRun {
  const { id, unit, ledger, ports, declaration, assignment, located, status, checksDrift, concealment } = turn;
  const context = contextOf(turn, located.target);
  return {
    ...context,
    ...{ declaration, located, checksDrift, concealment },
    // Without its state, a unit cannot go on from where it was.
    status: turn.kind.state?.safeParse(status?.kindState ?? {}).error ? undefined : status,
    assignment: { vars: assignment.vars, unsetVars: assignment.unsetVars },
    clusterUid: ledger.status.uid,
    files: filesFor(turn),
    fluxFlags: fluxFlagsOf(turn),
    begin: (change) => {
      if (change) context.keep(change);
      return begin(turn, change);
    },
    write: (writing) => write(turn, writing),
    declare: async (children) => {
      await declareAdmitted(turn, (await admitChildren(turn, children)).children, {});
    },
    isInPlace: () => hasNoDrift(turn),
    upcoming: () => upcomingOf(turn),
    redefinedAs: (own) =>
      runOf(declaration.parent === undefined ? { ...turn, ...turn.accessOf(id, own), unit: own } : turn),
    offerClusters: async (clusters, read) => {
      // If this run dies before the wake-up, the plan's own next pass takes the change up.
      if (await storeListing(ports, listingIdOf(ledger.cluster, unit.name), clusters, read))
        await wake(ports, PLAN_KEY);
    },
  };
}

/** What a kind is given to prune or remove a unit. */
export function pruneRunOf(turn: PruneTurn): PruneRun {
  const begin = (message: string): Promise<void> => {
    const pruning = { state: "Progressing" as const, failures: 0, message, since: turn.ports.clock.now() };
    return turn.writer.status(turn.id, (before) => (before && !isStuck(before) ? { ...before, pruning } : before));
  };
  return { ...contextOf(turn, undefined), removed: turn.removed, begin, clear: () => clearToPrune(turn) };
}
