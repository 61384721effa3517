import { digestOf } from "../model/digest.ts";
import { InputError, messageOf } from "../model/errors.ts";
import { isUnit, type Source, type SourcedUnit, type Unit } from "../model/flux-object.ts";
import { type Artifact, gitRefsOf, type Selector } from "../model/mirror.ts";
import { repositoryOf } from "../model/repository-url.ts";
import { fleetStreamOf, streamOf } from "../model/stream.ts";
import { describeUnit, FLEET_SOURCE_ID, FLUX_SYSTEM, PATH_ROOT_ID, PATH_SOURCE_ID } from "../model/unit-id.ts";
import { specIgnoreOf } from "../render/source-ignore.ts";
import type { Absence, Subscriber, Want } from "../sources/subscriber.ts";
import type { Declaration } from "../state/cluster-records.ts";
import type { Assignment } from "../state/fleet-records.ts";
import { NewerFormatError } from "../state/records.ts";
import { changeOf } from "./declare.ts";
import type { Gate } from "./gate.ts";
import { type Ledger, readManifest } from "./ledger.ts";
import type { ApplyPorts } from "./ports.ts";
import { mirrorOf, rewriteRemote, type SourceSpec, sourceIdOf, sourceSpecOf } from "./source-spec.ts";

/** What a unit is to be made from. */
export interface Located {
  readonly artifact: Artifact;
  readonly ignore: string | undefined;
  /** The digest of the source spec, for which this artifact is fresh enough. */
  readonly sourceSpec: string;
  /** The artifact is the cluster's assignment. */
  readonly assigned: boolean;
  /** The digest of all that decides the unit's objects. */
  readonly target: string;
}

/** `unchecked`: the source spec has changed, and no fresh check has been seen for it. */
export type Location = Located | (Absence & { readonly unchecked?: boolean });

interface Subject<U extends Unit = SourcedUnit> {
  readonly id: string;
  readonly declaration: Declaration;
  readonly unit: U;
}

type Found = Pick<Located, "artifact" | "sourceSpec" | "assigned"> | Exclude<Location, Located>;

function waiting(message: string, soon = false): Absence {
  return { state: "Waiting", message, soon };
}

function sameBranch(a: Selector, b: Selector): boolean {
  const refOf = (selector: Selector): string => gitRefsOf(selector)[0] ?? `${selector.by} ${selector.value}`;
  return refOf(a) === refOf(b);
}

/** Finds each unit's artifact under one assignment. Make a new one after each wake-up. */
export class Locator {
  readonly #ports: ApplyPorts;
  readonly #ledger: Ledger;
  readonly #subscriber: Subscriber;
  readonly #assignment: Assignment;
  readonly #gate: Gate | undefined;
  readonly #known = new WeakMap<Declaration, { source: Declaration | undefined; location: Location }>();

  constructor(ports: ApplyPorts, ledger: Ledger, subscriber: Subscriber, assignment: Assignment, gate?: Gate) {
    this.#ports = ports;
    this.#ledger = ledger;
    this.#subscriber = subscriber;
    this.#assignment = assignment;
    this.#gate = gate;
  }

  /** The answer of `locate`, unless the unit or its source has been declared anew since. */
  known({ declaration, unit }: Subject<Unit>): Location | undefined {
    if (unit.kind === "MachineGroup") return this.#fromParent(declaration);
    const known = this.#known.get(declaration);
    return known?.source === this.#ledger.declarations.get(sourceIdOf(unit)) ? known?.location : undefined;
  }

  async locate({ unit, ...declared }: Subject<Unit>): Promise<void> {
    if (unit.kind === "MachineGroup") return;
    const subject = { ...declared, unit };
    this.#gate?.forget(subject.id);
    const source = this.#ledger.declarations.get(sourceIdOf(subject.unit));
    const location = await this.#locate(subject, source).catch((error: unknown): Location => {
      if (!(error instanceof InputError || error instanceof NewerFormatError)) throw error;
      return {
        state: "Failed",
        message: `${describeUnit(sourceIdOf(subject.unit))}: ${messageOf(error)}`,
        soon: false,
      };
    });
    this.#known.set(subject.declaration, { source, location });
  }

  /** A unit with no source moves with its parent, whose every revision may have changed the objects that it reads. */
  #fromParent({ manifest, parent }: Declaration): Located {
    const status = parent === undefined ? undefined : this.#ledger.statuses.get(parent);
    const artifact = status?.artifact ?? this.#assignment.artifact;
    const target = digestOf([manifest, parent, status?.target, artifact.revision]);
    return { artifact, ignore: undefined, sourceSpec: "", assigned: false, target };
  }

  async #locate(subject: Subject, given: Declaration | undefined): Promise<Location> {
    const { id, declaration, unit } = subject;
    const sourceId = sourceIdOf(unit);
    // The root reads its source's fields from each revision, so that no stored version can lock out a fix.
    const declared = id === PATH_ROOT_ID && declaration.parent === undefined ? undefined : given;
    const isBuiltIn = sourceId === PATH_SOURCE_ID || sourceId === FLEET_SOURCE_ID;
    if (sourceId !== FLEET_SOURCE_ID && declared?.refused) throw new InputError(declared.invalid);
    const found = isBuiltIn ? await this.#fromBuiltIn(subject, sourceId) : await this.#fromDeclared(subject, declared);
    if ("state" in found) return found;
    const ignore = specIgnoreOf(declared?.manifest);
    const { mirror, revision, pin } = found.artifact;
    const target = digestOf([
      declaration.manifest,
      declaration.parent,
      mirror,
      revision,
      pin,
      ignore,
      this.#assignment.vars,
    ]);
    return { ...found, ignore, target };
  }

  #fromBuiltIn(subject: Subject, sourceId: string): Promise<Found> {
    const { artifact, selector, source } = this.#assignment;
    const standIn = sourceId === PATH_SOURCE_ID ? source : undefined;
    const manifest = {
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "GitRepository",
      metadata: { namespace: FLUX_SYSTEM, name: FLUX_SYSTEM },
      spec: standIn ?? { url: artifact.mirror.url, ref: { [selector.by]: selector.value } },
    };
    return this.#fromDeclared(subject, { manifest, change: changeOf(this.#assignment), viaFleet: true });
  }

  async #fromDeclared(subject: Subject, declared: Declaration | undefined): Promise<Found> {
    const { id, declaration, unit } = subject;
    const name = describeUnit(sourceIdOf(unit));
    if (declared === undefined) return waiting(`its source ${name} does not exist`);
    const source = declared.manifest ? readManifest(declared.manifest) : (declared.invalid ?? "");
    if (typeof source === "string" || isUnit(source)) return waiting(`its source ${name} is invalid: ${source}`);

    const spec = this.#rewritten(sourceSpecOf(unit, source));
    const sourceSpec = digestOf(spec);
    const status = this.#ledger.statuses.get(id);
    const checked = status?.sourceSpec === sourceSpec;
    const change = checked
      ? undefined
      : digestOf([declaration.change, declared.change, this.#assignment.rewritesChange]);
    if (source.spec.suspend) {
      const artifact = checked ? status.artifact : undefined;
      return artifact ? { artifact, sourceSpec, assigned: false } : waiting(`its source ${name} is suspended`);
    }
    const assigned = this.#namesFleet(spec);
    const found = assigned
      ? await this.#fromAssignment(id, declaration.viaFleet && declared.viaFleet ? undefined : change)
      : await this.#fromMirror(id, source, spec, change);
    return "state" in found ? { ...found, unchecked: !checked } : { artifact: found, sourceSpec, assigned };
  }

  /** The fleet repository stays itself whatever the rewrites say, so that none can lock out its own fix. */
  #rewritten(spec: SourceSpec): SourceSpec {
    if (this.#namesFleet(spec)) return spec;
    return { ...spec, remote: rewriteRemote(spec.remote, this.#assignment.settings.urlRewrites) };
  }

  #namesFleet({ remote, selector }: SourceSpec): boolean {
    const { mirror } = this.#assignment.artifact;
    return (
      remote.kind === "git" &&
      repositoryOf(remote.url) === repositoryOf(mirror.url) &&
      sameBranch(selector, this.#assignment.selector)
    );
  }

  /** A change that the fleet repository itself carried needs no further check: the assignment is the revision that did. */
  async #fromAssignment(id: string, change: string | undefined): Promise<Artifact | Absence> {
    const { artifact, selector } = this.#assignment;
    if (change === undefined) return artifact;
    const intervalMs = this.#ports.timing.checkMs;
    const want = { mirror: artifact.mirror, selector, intervalMs };
    const deployed = this.#ledger.statuses.get(id)?.artifact;
    const entrant = { id, stream: fleetStreamOf(this.#assignment), change, deployed };
    if (this.#gate) return this.#gate.admit(entrant, this.#subscriber, async () => want);
    const head = await this.#subscriber.locate({ ...want, change });
    if ("state" in head) return head;
    return head.revision === artifact.revision ? artifact : waiting(`waiting to be assigned ${head.revision}`, true);
  }

  async #fromMirror(
    id: string,
    source: Source,
    spec: SourceSpec,
    change: string | undefined,
  ): Promise<Artifact | Absence> {
    const wantOf = (): Promise<Want> => this.#wantOf(source, spec);
    if (this.#gate === undefined) return this.#subscriber.locate({ ...(await wantOf()), change });
    const deployed = this.#ledger.statuses.get(id)?.artifact;
    const entrant = { id, stream: streamOf(spec.remote, spec.selector), change, deployed };
    return this.#gate.admit(entrant, this.#subscriber, wantOf);
  }

  async #wantOf(source: Source, { remote, selector }: SourceSpec): Promise<Want> {
    const mirror = await mirrorOf(this.#ports.secrets, this.#ledger.cluster, source, remote);
    return { mirror, selector, intervalMs: source.spec.interval };
  }
}
