import pMap from "p-map";
import { type Manifest, refOf } from "../../api/manifest.ts";
import { isNotifier } from "../../api/notification.ts";
import { isLabelledFor, ownerLabelsOf } from "../../api/owner-labels.ts";
import { describeUnit, unitRefOf } from "../../api/unit-id.ts";
import { refusedFieldIn } from "../../cluster/changes/refused-field.ts";
import { type Diagnostic, describe, describeEach } from "../../diagnostics/diagnostic.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import type { Writing, Written } from "../../kinds/common/context.ts";
import { deletionPolicyOf, listsRendering } from "../../kinds/common/kind.ts";
import { firstFew } from "../../kinds/common/outcome.ts";
import { faultsAmong, type Lifted, lift } from "../../render/flux/lift.ts";
import { withMetadata } from "../../render/object-metadata.ts";
import { type Admission, admitChildren } from "../../resolve/lifting/admission.ts";
import { declareChildren, liftingChangeOf } from "../../resolve/lifting/declare.ts";
import { isWithin } from "../../resolve/tenancy/rights.ts";
import { staleAmong } from "../../store/records/inventories.ts";
import type { Entry } from "../../store/values/inventory-entry.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { logBugs } from "../../system/log.ts";
import { Citations } from "./citations.ts";
import { recordInvalidChildren } from "./invalid-children.ts";
import type { SharedObjects } from "./keepers.ts";
import { type DeployTurn, labelledOwner, type Turn } from "./turn.ts";
import { writeObjects } from "./write-objects.ts";

/** `children` are to be declared. `skipped` stay as they were declared before, because of a marker. */
type Children = Admission & { readonly skipped: string[] };

/** Sorts what a unit lifts as its apply sorts objects: a marker may forbid changing one, or even creating it. */
async function childrenOf(turn: Turn, lifted: readonly Lifted[]): Promise<Children> {
  const { id, ledger, rights } = turn;
  if (turn.kind.inventory !== "ahead") return { ...(await admitChildren(turn, lifted)), skipped: [] };
  const wanted: Lifted[] = [];
  const skipped: string[] = [];
  for (const child of lifted) {
    const declared = ledger.declarations.get(child.id);
    const exists = declared?.manifest !== undefined && !declared.removed;
    if (child.skip === undefined || (child.skip === "IfPresent" && !exists)) wanted.push(child);
    // One that another unit has declared is listed too, so that it is handed over when that unit drops it.
    else if (exists && declared.parent && (declared.parent === id || isWithin(declared.tenants ?? [], rights.accounts)))
      skipped.push(child.id);
  }
  for (const child of skipped)
    await turn.writer.declaration(child, (it) => (it?.parent === id ? { ...it, inherited: undefined } : it));
  return { ...(await admitChildren(turn, wanted)), skipped };
}

async function withPosition(citations: Citations, child: Lifted): Promise<Lifted> {
  if (!("invalid" in child)) return child;
  return { ...child, invalid: shorten(describe(...(await citations.of(child.diagnostics, unitRefOf(child.id))))) };
}

/** `message` names the child already. */
async function citeRefusal(citations: Citations, id: string, message: string): Promise<string> {
  const fault: Diagnostic = { code: "Failed", message, field: refusedFieldIn(message) };
  return describe(...(await citations.of([fault], unitRefOf(id))));
}

/**
 * Declares children that have been admitted. A unit with no inventory could never mend or remove an invalid one, so it
 * declares none. The answer is what is wrong with those, and with the children whose objects the cluster refuses.
 */
export async function declareAdmitted(
  turn: DeployTurn,
  admitted: readonly Lifted[],
  { isInGit, onlyCreate }: Pick<Writing, "isInGit" | "onlyCreate">,
): Promise<string[]> {
  const { id, kind, ledger, writer, declaration, located, assignment, rights, concealment, fluxObjects } = turn;
  const citations = new Citations(turn);
  const children = await pMap(admitted, (child) => withPosition(citations, child), { concurrency: 1 });
  const isListed = listsRendering(kind);
  const isTaken = (child: Lifted): boolean =>
    ledger.inventories.header(ledger.declarations.get(child.id)?.parent ?? "")?.children.includes(child.id) === true;
  const wanted = children.filter((child) => (isListed || "manifest" in child) && !(onlyCreate && isTaken(child)));
  const refusals = await fluxObjects.admit(id, wanted);
  const accepted = wanted.filter((child) => !refusals.has(child.id));
  await recordInvalidChildren(turn, wanted);
  await declareChildren({ ledger, writer }, accepted, {
    parent: id,
    tenants: [...rights.accounts],
    change: liftingChangeOf(declaration, located.artifact, assignment),
    // A tool's revision may be older than the unit's source.
    viaFleet: declaration.viaFleet && located.assigned && kind.inventory !== "behind",
    // What such a unit takes for secret is in the fleet repository in clear.
    ...(isListed && { secrets: concealment.secrets }),
    ...(isInGit && { isInGit }),
  });
  const invalid = children.flatMap((child) =>
    !isListed && "invalid" in child && !isNotifier(child.id) ? [`${describeUnit(child.id)}: ${child.invalid}`] : [],
  );
  const refused = [...refusals].sort(([a], [b]) => (a < b ? -1 : 1));
  return [...(await pMap(refused, (one) => citeRefusal(citations, ...one), { concurrency: 1 })), ...invalid];
}

function labelled(turn: DeployTurn, manifests: readonly Manifest[]): readonly Manifest[] {
  if (turn.kind.inventory !== "ahead") return manifests;
  const owner = labelledOwner(turn);
  return manifests.map((one) =>
    isLabelledFor(owner, one) ? one : withMetadata(one, { labels: ownerLabelsOf(owner) }),
  );
}

/** What the unit waits for, if all that went wrong are deletion holds, or else keepers that have yet to render. */
function waitingAfter(failures: string[], holds: readonly string[], shared?: SharedObjects): Waiting | undefined {
  const held = holds.at(-1);
  if (held !== undefined && holds.length === failures.length) return { for: "approval", message: held };
  return failures.length > 0 && shared?.onlyWaits(failures)
    ? { for: "nextRun", message: firstFew(failures) }
    : undefined;
}

/**
 * The one step by which every kind writes what it has rendered: it lifts Flux's objects out, stores what the unit is about
 * to own, writes the objects, declares the children, and then stores what came of it.
 */
export async function write(turn: DeployTurn, given: Writing): Promise<Written> {
  const writing = { ...given, digests: given.digests ?? { hash: digestOf(given.manifests) } };
  turn.attempted = writing.digests.hash;
  const { id, kind, unit, ledger, declaration, ports } = turn;
  const before = await ledger.inventories.load(id);
  const { objects, lifted, ...lifting } = lift(labelled(turn, writing.manifests), ledger.kinds);
  logBugs(ports.log, faultsAmong(lifted, lifting.failures));
  const { children, skipped, ...admission } = await childrenOf(turn, lifted);
  const ids = [...new Set([...children.map((child) => child.id), ...skipped])];
  const staleChildren = [...new Set([...before.children, ...before.staleChildren]).difference(new Set(ids))];

  const intend = (entries: readonly Entry[]): Promise<void> =>
    ledger.inventories.save(id, {
      children: ids,
      staleChildren,
      entries: [...entries, ...staleAmong(before.entries, entries)],
    });
  const applied = await writeObjects(turn, { objects, writing, before, intend });
  if ("for" in applied) return { objects: [], children: [], failures: [], warnings: [], waiting: applied };
  const { shared, holds = [], warnings = [] } = applied;
  if (applied.written.length > 0) ports.log.info("applied", { objects: firstFew(applied.written) });

  const ours: Lifted[] = [];
  const citations = new Citations(turn);
  const refusals = describeEach(await citations.of([...lifting.failures, ...admission.refusals]));
  for (const child of children) {
    const refusal = await shared?.refusalOf(child);
    if (refusal === undefined) ours.push(child);
    else refusals.push(await citeRefusal(citations, child.id, refusal));
  }
  const invalid = await declareAdmitted(turn, ours, writing);
  const failures = [...refusals, ...describeEach(await citations.of(applied.failures)), ...invalid];
  if (shared) turn.notes.keepers = shared.keepers;

  if (listsRendering(kind)) {
    // With pruning off, what is no longer rendered is just forgotten.
    const forget = failures.length === 0 && !deletionPolicyOf(kind, unit).prunes && declaration.invalid === undefined;
    await ledger.inventories.save(id, {
      ...(failures.length === 0 && writing.digests),
      children: ids,
      skippedChildren: skipped.length > 0 ? skipped : undefined,
      staleChildren: forget ? [] : staleChildren,
      entries: [
        ...applied.entries,
        ...(forget ? [] : staleAmong(before.entries, [...applied.entries, ...objects.map(refOf)])),
      ],
    });
  }
  return {
    objects,
    children: ids,
    failures,
    waiting: waitingAfter(failures, holds, shared),
    warnings: [...describeEach([...lifting.warnings, ...admission.warnings]), ...warnings],
  };
}
