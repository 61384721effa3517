import { isDeepStrictEqual } from "node:util";
import type { Unit } from "../../api/unit.ts";
import { describeUnit } from "../../api/unit-id.ts";
import { diagnosticsOf, InputError, messageOf } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { changeOf } from "../../resolve/lifting/declare.ts";
import { resolveUnit } from "../../resolve/resolve-unit.ts";
import { isBuiltIn } from "../../resolve/sources/assigned.ts";
import { compositeOf } from "../../resolve/sources/load-content.ts";
import type { Located } from "../../resolve/sources/located.ts";
import { sourceIdOf, type WantedFiles, wantedFilesOf } from "../../resolve/sources/source-spec.ts";
import { type Leaf, MissingSourceError, type SourceTree } from "../../resolve/sources/source-tree.ts";
import { type Rights, rightsDigestOf, rightsOf } from "../../resolve/tenancy/rights.ts";
import type { Ports } from "../../scheduling/ports.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Declaration } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import type { UnitVersion } from "../../store/records/history.ts";
import { NewerFormatError } from "../../store/table/records.ts";
import { identityOf, type Part, partsOf, type Recipe } from "../../store/values/composite.ts";
import type { Artifact } from "../../store/values/mirror.ts";
import { longestOf, type Waiting } from "../../store/values/waiting.ts";
import { NoSecretError } from "./cluster-secrets.ts";
import { fromAssignment, locateBase, type Recheck, remoteSourceOf, type SourceContext } from "./remote-sources.ts";
import { SourceNotes } from "./source-notes.ts";
import { routeOf, type SourceResult } from "./source-results.ts";
import { WatchedDeclarations } from "./watched-declarations.ts";

/** `checked`: a source spec has changed and awaits a fresh check. It holds the digests of those that have not. */
export type Location = Located | (Waiting & { readonly checked?: string | undefined });

export interface Subject {
  readonly id: string;
  readonly declaration: Declaration;
  readonly unit: Unit;
}

type PassParts = Pick<SourceContext, "ports" | "subscriber" | "secrets"> & {
  ledger: Ledger;
  rollout(): SourceContext["rollout"];
};

/** The locating of one unit, and what has been met on the way. */
interface Search extends Subject {
  readonly watched: WatchedDeclarations;
  /** What the unit takes from its source. */
  readonly files: WantedFiles;
  readonly results: SourceResult[];
  readonly leaves: { sourceSpec: string; checked: boolean; assigned: boolean }[];
}

function joined(leaves: Search["leaves"]): string {
  return leaves.map(({ sourceSpec }) => sourceSpec).join(" ");
}

function pinnedTo(version: UnitVersion, rights: Rights): Located {
  const { artifact, ignore, chart, sourceSpec, assigned } = version;
  return { artifact, ignore, chart, sourceSpec, assigned, target: digestOf([version, rightsDigestOf(rights)]) };
}

function waitingAfter(
  error: unknown,
  sourceId: string,
  { declarations, status }: Ledger,
  { clock, timing }: Ports,
): Waiting {
  if (!(error instanceof InputError || error instanceof NewerFormatError)) throw error;
  // The name of a source that is not declared may be secret text.
  const unit = declarations.get(sourceId) && sourceId;
  if (error instanceof MissingSourceError) {
    // A source that is declared has a message, and a line, of its own.
    const field = unit === undefined ? diagnosticsOf(error)[0]?.field : undefined;
    return { for: "change", unit, message: error.message, ...(field && { field }) };
  }
  const name = describeUnit(sourceId);
  // An operator in the cluster may be about to write a Secret. One that stays away is a mistake, and must raise alarms.
  const now = clock.now();
  const mayCome =
    error instanceof NoSecretError && now - (status.awaitedSecrets?.[error.id] ?? now) <= timing.slowRetryMs;
  const what = mayCome ? "change" : "fix";
  return { for: what, unit, message: error.message.includes(name) ? error.message : `${name}: ${messageOf(error)}` };
}

/** Finds each unit's artifact under one assignment. Make a new one after each wake-up. */
export class UnitSources {
  readonly notes = new SourceNotes();
  readonly #ledger: Ledger;
  readonly #context: SourceContext;
  readonly #assignment: Assignment;
  readonly #results = new Map<string, SourceResult[]>();
  #known = new WeakMap<Declaration, { watched: WatchedDeclarations; rights: Rights; location: Location }>();

  constructor(context: PassParts, assignment: Assignment, recheck?: Recheck) {
    const [{ ports, ledger, subscriber, secrets }, rollout] = [context, context.rollout()];
    this.#ledger = ledger;
    this.#assignment = ledger.interventions.assignment(assignment);
    const [notes, pinned] = [this.notes, ledger.interventions.pinsCluster];
    this.#context = { ports, secrets, notes, subscriber, assignment: this.#assignment, rollout, pinned, recheck };
  }

  /** The answer of `locate`, unless the unit or one of its sources has been declared anew since, or its rights changed. */
  known({ id, declaration, unit }: Subject): Location | undefined {
    if (sourceIdOf(unit) === "") return this.#fromParent(declaration);
    const known = this.#known.get(declaration);
    return known?.watched.isCurrent && isDeepStrictEqual(known.rights, this.#rightsOf(id, unit))
      ? known.location
      : undefined;
  }

  /** What each of the unit's remotes gave it when it was last located. */
  resultsOf(id: string): readonly SourceResult[] {
    return this.#results.get(id) ?? [];
  }

  /** Has every unit located anew, since a source was suspended or resumed. */
  forget(): void {
    this.#known = new WeakMap();
  }

  async locate({ unit, ...declared }: Subject): Promise<void> {
    if (sourceIdOf(unit) === "") return;
    const known = this.#known;
    const results: SourceResult[] = [];
    if (!this.#context.recheck) this.#context.rollout?.forget(declared.id);
    const watched = new WatchedDeclarations(this.#ledger);
    const rights = this.#rightsOf(declared.id, unit);
    const version = this.#ledger.interventions.versionOf(declared.id);
    // A pinned unit goes on asking for what Git says, so that a Rollout holds its state against that source.
    const subject = (version && this.#inGit(declared.id)) ?? { ...declared, unit };
    const found = await this.#locate({ ...subject, results }, watched, rights).catch((error: unknown) =>
      waitingAfter(error, sourceIdOf(unit), this.#ledger, this.#context.ports),
    );
    const location = version ? pinnedTo(version, rights) : found;
    known.set(declared.declaration, { watched, rights, location });
    this.#results.set(declared.id, results);
  }

  /** Why the assignment may be behind the fleet repository, as of the recheck. */
  async checkFleet(recheck: Recheck): Promise<Waiting | undefined> {
    const found = await fromAssignment(this.#context, { ...recheck, deployed: this.#assignment.artifact });
    return "for" in found ? found : undefined;
  }

  #inGit(id: string): Subject | undefined {
    const declaration = this.#ledger.declarations.get(id);
    const unit = this.#ledger.kinds.unitOf(declaration?.manifest);
    return declaration && unit ? { id, declaration, unit } : undefined;
  }

  #rightsOf(id: string, unit: Unit): Rights {
    return rightsOf(this.#ledger, this.#assignment.settings, id, unit);
  }

  /** A unit with no source moves with its parent, whose every revision may have changed the objects that it reads. */
  #fromParent({ manifest, parent }: Declaration): Located {
    const status = parent === undefined ? undefined : this.#ledger.statuses.get(parent);
    const artifact = status?.artifact ?? this.#assignment.artifact;
    const target = digestOf([manifest, parent, status?.target, artifact.revision]);
    return { artifact, ignore: undefined, sourceSpec: "", assigned: false, target };
  }

  async #locate(
    subject: Subject & Pick<Search, "results">,
    watched: WatchedDeclarations,
    rights: Rights,
  ): Promise<Location> {
    const { id, declaration, unit } = subject;
    const { manifest, parent } = declaration;
    const resolution = resolveUnit({ ...subject, rights, assignment: this.#assignment, ledger: this.#ledger }, watched);
    if ("refusal" in resolution) return { for: "fix", message: resolution.refusal };
    if ("fluxChart" in resolution) {
      const { fluxChart } = resolution;
      const { target, ...located } = this.#fromParent(declaration);
      return { ...located, fluxChart, target: digestOf([target, fluxChart, rightsDigestOf(rights)]) };
    }
    const tree = resolution.sources;
    const { ignore, chart } = tree;
    const leaves: Search["leaves"] = [];
    const found = await this.#find({ ...subject, watched, files: wantedFilesOf(unit, chart), leaves }, tree, []);
    if ("for" in found) {
      const checked = leaves.filter((leaf) => leaf.checked);
      return { ...found, checked: checked.length < leaves.length ? joined(checked) : undefined };
    }
    const artifact = found.content;
    const bases = await this.#locateBases(id);
    const { vars, unsetVars = [] } = this.#assignment;
    const inputs = [manifest, parent, identityOf(artifact), bases, ignore, chart, vars, rightsDigestOf(rights)];
    const target = digestOf(parent === undefined ? [...inputs, ...unsetVars] : inputs);
    const assigned = leaves.every((leaf) => leaf.assigned);
    return { artifact, ignore, chart, target, sourceSpec: joined(leaves), assigned };
  }

  /** Keeps the subscriptions to the remote files and bases of the unit's last build, and answers where each stands. */
  async #locateBases(id: string): Promise<unknown[]> {
    const { bases = [] } = this.#ledger.factsOf(id);
    const heads = await Promise.all(bases.map((base) => locateBase(this.#context, id, base)));
    return heads.map((head) => ("for" in head ? undefined : [head.pin, head.since]));
  }

  /** It goes on past a part that is absent, so that every remote is asked at once, and the rollout sees them all. */
  async #find(search: Search, tree: SourceTree, recipes: readonly Recipe[]): Promise<Part | Waiting> {
    if (!("parts" in tree)) {
      const part = await this.#findLeaf(search, tree, recipes).catch((error) =>
        waitingAfter(error, tree.id, this.#ledger, this.#context.ports),
      );
      search.results.push({
        leaf: tree,
        route: routeOf(search.unit, tree),
        found: "for" in part ? part : part.content,
      });
      return part;
    }
    const { recipe, ignore } = tree;
    const parts: Record<string, Part> = {};
    const waits: Waiting[] = [];
    for (const [name, branch] of Object.entries(tree.parts)) {
      const part = await this.#find(search, branch, [...recipes, recipe]);
      if ("for" in part) waits.push(part);
      else parts[name] = part;
    }
    const waiting = longestOf(waits);
    const deployed = this.#ledger.statuses.get(search.id)?.artifact;
    const content = waiting ?? (await compositeOf(this.#context.subscriber, { recipe, parts }, deployed));
    return "for" in content ? content : { content, ignore, sourceSpec: "" };
  }

  /** The recipes say which of the source's files the unit gets, as its path does, and so are part of the source spec. */
  async #findLeaf(search: Search, leaf: Leaf, recipes: readonly Recipe[]): Promise<Part | Waiting> {
    const { id, declaration, watched, files } = search;
    const remoteSource = await remoteSourceOf(this.#context, leaf, watched.get(leaf.id));
    const { remote, selector, verify, source, assigned, locate } = remoteSource;
    const wanted = { remote, selector, verify, ...files };
    const sourceSpec = digestOf({ ...wanted, recipes: recipes.length > 0 ? recipes : undefined });
    const status = this.#ledger.statuses.get(id);
    const checked = status?.sourceSpec?.includes(sourceSpec) === true;
    const deployed = this.#deployed(id, sourceSpec, checked);
    const byHand = routeOf(search.unit, leaf).find((at) => this.#ledger.interventions.suspensionOn(at));
    const suspended = source.spec.suspend ? leaf.id : (leaf.suspendedBy ?? byHand);
    search.leaves.push({ sourceSpec, checked, assigned: assigned && suspended === undefined });
    const partOf = (found: Artifact | Waiting): Part | Waiting =>
      "for" in found ? found : { content: found, ignore: leaf.ignore, sourceSpec };
    // As a pinned unit does, it goes on asking, so that a Rollout holds the suspension against that source.
    if (byHand && this.#context.rollout && !this.#context.recheck)
      await locate({ id, change: undefined, deployed, status });
    if (suspended)
      return partOf(
        (checked && deployed) || { for: "change", message: `its source ${describeUnit(suspended)} is suspended` },
      );

    const ofFleet = { change: changeOf(this.#assignment), viaFleet: true };
    const origins = [declaration, ...leaf.route.flatMap((at) => (isBuiltIn(at) ? ofFleet : (watched.get(at) ?? [])))];
    // A change that the fleet repository itself carried needs no further check: the assignment is the revision that did.
    const fresh = checked || (assigned && origins.every(({ viaFleet }) => viaFleet));
    const changes = [origins.map((origin) => origin.change), this.#assignment.rewritesChange];
    return partOf(await locate({ id, change: fresh ? undefined : digestOf(changes), deployed, status }));
  }

  /** What the unit last deployed under this source spec or, if the spec is new, from whichever source. */
  #deployed(id: string, sourceSpec: string, checked: boolean): Artifact | undefined {
    const content = this.#ledger.statuses.get(id)?.artifact;
    if (content === undefined || "mirror" in content) return content;
    const parts = partsOf(content).filter((part) => !checked || part.sourceSpec === sourceSpec);
    return parts.map((part) => part.content).find((one) => "mirror" in one);
  }
}
