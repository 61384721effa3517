import { availableParallelism } from "node:os";
import pMap from "p-map";
import type { FoundFlags } from "../api/flags.ts";
import type { Kinds } from "../api/kinds.ts";
import { describeObject, type Manifest } from "../api/manifest.ts";
import type { Unit } from "../api/unit.ts";
import { type UnitRef, unitRefOf } from "../api/unit-id.ts";
import { caveat, type Diagnostic, stacksOf } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, errorAt, InputError } from "../diagnostics/errors.ts";
import { flagWarningsOf, foundFlagsOf } from "../render/flux/controller-flags.ts";
import { faultsAmong, lift } from "../render/flux/lift.ts";
import { compose, type SourceFiles } from "../sources/composite/compose.ts";
import { ledgerInMemory } from "../store/ledger/ledger.ts";
import type { Declaration } from "../store/records/cluster.ts";
import { admitChildren } from "./lifting/admission.ts";
import { type Declaring, declareChildren, declareRoots } from "./lifting/declare.ts";
import { lookupsOf } from "./lookups.ts";
import { RenderedData } from "./rendered-data.ts";
import type { RenderContext, Renderer, Rendering, RenderTools } from "./renderer.ts";
import { resolveUnit } from "./resolve-unit.ts";
import { type Assigned, sourceOf } from "./sources/assigned.ts";
import {
  type RemoteSelection,
  rewriteRemote,
  selectWithLogin,
  sourceIdOf,
  withAwsRole,
} from "./sources/source-spec.ts";
import { MissingSourceError, type SourceTree } from "./sources/source-tree.ts";
import { type Rights, rightsDigestOf, rightsOf } from "./tenancy/rights.ts";

export interface WalkOptions extends RenderTools {
  readonly kinds: Kinds<Renderer>;
  /** What units read at first. Without it they read only what other units render. */
  readonly data?: RenderedData;
  /** In place of the kind's own. */
  readonly render?: Renderer["render"];
}

/** A root or a lifted object, and what came of it. */
export interface Visit extends UnitRef {
  readonly id: string;
  readonly declaration: Declaration;
  /** Undefined for a source, and for a unit that is invalid. A root's has the fields that its revision gives it. */
  unit: Unit | undefined;
  rights: Rights;
  rendering?: Rendering | undefined;
  /** Why it has no rendering. */
  readonly errors: Diagnostic[];
  /** What a pass would refuse of its rendering. It would apply the rest, and then fail. */
  readonly refusals: Diagnostic[];
  readonly warnings: Diagnostic[];
  /** The secret texts that went into the rendering. */
  readonly secrets: Set<string>;
}

/** A unit that reads its own output need never settle. */
const MAX_WALKS = 4;

/** One walk from the roots down, which does to a ledger in memory what the first pass over a new cluster does. */
interface Walk extends Declaring {
  readonly options: WalkOptions;
  readonly assignment: Assigned;
  readonly data: RenderedData;
  readonly visits: Map<string, Visit>;
  readonly lateChecks: (() => void)[];
}

function lackOf({ ledger, assignment, options, data }: Walk, { unit, ...visit }: Visit): number {
  if (unit === undefined) return 0;
  try {
    if (sourceIdOf(unit) !== "") resolveUnit({ ...visit, unit, assignment, ledger });
  } catch (error) {
    if (error instanceof MissingSourceError) return Number.POSITIVE_INFINITY;
  }
  return (options.kinds.of(unit).reads?.(unit) ?? []).filter((ref) => !data.has(ref)).length;
}

/** Those that lack least go first, since they may render the sources and values that the others lack. */
function nextBatch(walk: Walk): Visit[] {
  const { ledger, assignment, visits } = walk;
  const pending = ledger.declarations.entries().flatMap(([id, declaration]): Visit[] => {
    if (visits.has(id)) return [];
    const unit = ledger.kinds.unitOf(declaration.manifest);
    const [rights, secrets] = [rightsOf(ledger, assignment.settings, id), new Set(declaration.secrets)];
    return [{ ...unitRefOf(id), id, declaration, unit, rights, secrets, errors: [], refusals: [], warnings: [] }];
  });
  const byLack = Map.groupBy(pending, (visit) => lackOf(walk, visit));
  return byLack.get(Math.min(...byLack.keys())) ?? [];
}

/** The checkout if the remote names it, as written or as rewritten, and otherwise what a fetch gives. */
async function loadRemote(
  { options, assignment }: Walk,
  subject: string,
  named: RemoteSelection,
): Promise<SourceFiles> {
  const { selector, login } = named;
  const remote = rewriteRemote(named.remote, assignment.settings.urlRewrites);
  const isCheckout = [named.remote, remote].some(({ url }) => options.checkout.isNamedBy(url, selector));
  return isCheckout ? options.checkout : options.fetch(subject, { remote, selector, login });
}

/**
 * How to get the files of a tree of sources without mirrors.
 * @throws InputError at once if a pass would not ask one of its remotes.
 */
function filesOf(walk: Walk, tree: SourceTree): RenderContext["files"] {
  const { ignore } = tree;
  if ("parts" in tree) {
    const parts = Object.entries(tree.parts).map(([name, part]) => ({ name, files: filesOf(walk, part) }));
    return async () => {
      const loaded = await pMap(parts, async ({ name, files }) => [name, await files()] as const);
      return { ...compose(tree.recipe, new Map(loaded)), ignore };
    };
  }
  const { settings } = walk.assignment;
  const source = sourceOf(tree, walk.assignment);
  const selection = selectWithLogin(source, tree.chart);
  const remote = rewriteRemote(selection.remote, settings.urlRewrites);
  withAwsRole({ ...remote, secret: source.spec.secretRef?.name }, source, settings);
  return () =>
    loadRemote(walk, `its source ${describeObject(source)}`, selection).then(
      ({ snapshot, revision }) => ({ snapshot, revision, ignore }),
      (error: unknown) => Promise.reject(errorAt(["spec", "sourceRef"], error)),
    );
}

function contextOf(walk: Walk, visit: Visit, unit: Unit): RenderContext {
  const { options: tools, assignment, ledger, data } = walk;
  const given = { id: visit.id, unit, declaration: visit.declaration, rights: visit.rights, assignment };
  const resolution = sourceIdOf(unit) === "" ? undefined : resolveUnit({ ...given, ledger });
  if (resolution && "refusal" in resolution)
    throw new InputError({ field: ["spec", "sourceRef"], message: resolution.refusal });
  return {
    ...given,
    kinds: ledger.kinds,
    ask: lookupsOf({ ...given, ledger }),
    tools,
    resolution,
    data,
    files:
      resolution && "sources" in resolution
        ? filesOf(walk, resolution.sources)
        : async () => ({ snapshot: new Map(), revision: "", ignore: undefined }),
    load: (subject, selection) => loadRemote(walk, subject, selection),
    warn: (warning) => visit.warnings.push(typeof warning === "string" ? caveat(warning) : warning),
    conceal: (text) => {
      visit.secrets.add(text);
      tools.onSecret?.(text);
    },
    refuseIf: (refusalOf) =>
      walk.lateChecks.push(() => {
        const message = refusalOf();
        if (message) visit.refusals.push({ code: "Contested", message });
      }),
  };
}

async function render(walk: Walk, visit: Visit): Promise<void> {
  const { unit, declaration } = visit;
  try {
    if (declaration.invalid !== undefined) throw new InputError(declaration.invalid);
    if (unit === undefined) return;
    const context = contextOf(walk, visit, unit);
    visit.rendering = await (walk.options.render ?? walk.options.kinds.of(unit).render)?.(context);
  } catch (error) {
    visit.errors.push(...diagnosticsOf(error));
  }
}

/** Stores what the units after it depend on: its data, its state and the flags that it sets. */
async function record({ ledger, assignment, data }: Walk, visit: Visit, rendering: Rendering): Promise<void> {
  const { id } = visit;
  const { objects, namespace, state, flags = [] } = rendering;
  data.add(objects, namespace);
  if (state) {
    await ledger.statuses.set(id, { state: "Ready", message: "", failures: 0, kindState: state });
    visit.unit = ledger.unitOf(id);
    visit.rights = rightsOf(ledger, assignment.settings, id);
  }
  // What a unit applies to another cluster says nothing of this one's Flux.
  const found = visit.rights.remote ? undefined : foundFlagsOf(flags);
  if (found) await ledger.flags.set(id, found);
  visit.warnings.push(...flagWarningsOf(flags, assignment.settings.flags).map(caveat));
}

async function liftFrom(walk: Walk, visit: Visit, objects: readonly Manifest[]): Promise<void> {
  const { ledger } = walk;
  const { id, rights, secrets } = visit;
  const { lifted, failures, warnings } = lift(objects, ledger.kinds);
  for (const stack of stacksOf(faultsAmong(lifted, failures))) walk.options.onBug?.(stack);
  // Only a cluster can tell what a service account may do.
  const admitted = await admitChildren({ ledger, id, rights, isPermitted: async () => true }, lifted);
  visit.refusals.push(...failures, ...admitted.refusals);
  visit.warnings.push(...warnings, ...admitted.warnings);
  const origin = { parent: id, tenants: [...rights.accounts], secrets, change: "", viaFleet: true };
  // One at a time, so that they keep their order. The first unit to lift an object keeps it.
  for (const child of admitted.children) {
    if (!ledger.declarations.get(child.id)) await declareChildren(walk, [child], origin);
  }
}

async function visitAll(walk: Walk): Promise<Visit[]> {
  await declareRoots(walk, walk.assignment);
  for (let batch = nextBatch(walk); batch.length > 0; batch = nextBatch(walk)) {
    await pMap(batch, (visit) => render(walk, visit), { concurrency: 2 * availableParallelism() });
    // In order and between batches, so that timing decides nothing.
    for (const visit of batch) {
      walk.visits.set(visit.id, visit);
      for (const stack of stacksOf(visit.errors)) walk.options.onBug?.(stack);
      if (visit.rendering === undefined) continue;
      await record(walk, visit, visit.rendering);
      await liftFrom(walk, visit, visit.rendering.objects);
    }
  }
  for (const check of walk.lateChecks) check();
  return [...walk.visits.values()];
}

/**
 * Resolves, renders and lifts a cluster's roots and all under them, with no cluster. A pass runs a unit again when its
 * rights or the objects that it reads change, so the walk is repeated if it has come upon those too late.
 */
export async function walkUnits(options: WalkOptions, assignment: Assigned): Promise<Visit[]> {
  const { kinds, data = new RenderedData(assignment.given) } = options;
  let flags: [string, FoundFlags][] = [];
  for (let count = 1; ; count++) {
    const ledger = await ledgerInMemory(kinds);
    for (const [id, found] of flags) await ledger.flags.set(id, found);
    const writer: Walk["writer"] = { declaration: (id, change) => ledger.declarations.update(id, change) };
    const visits = await visitAll({ options, assignment, data, ledger, writer, visits: new Map(), lateChecks: [] });
    const hasStaleRights = ({ id, unit, rights }: Visit): boolean =>
      unit !== undefined && rightsDigestOf(rights) !== rightsDigestOf(rightsOf(ledger, assignment.settings, id));
    if (count === MAX_WALKS || !(data.endWalk() || visits.some(hasStaleRights))) return visits;
    flags = ledger.flags.entries();
  }
}
