import { digestOf } from "../model/digest.ts";
import { InputError, messageOf } from "../model/errors.ts";
import { rootManifest } from "../model/fleet-object.ts";
import {
  decodeFluxObject,
  isUnit,
  isUnitKind,
  type Source,
  type SourcedUnit,
  warningsOf,
} from "../model/flux-object.ts";
import type { Manifest } from "../model/manifest.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { describeUnit, FLUX_SYSTEM, PATH_ROOT_ID, PATH_SOURCE_ID, type UnitRef, unitRefOf } from "../model/unit-id.ts";
import type { Builds } from "../render/builds.ts";
import { type Lifted, lift } from "../render/lift.ts";
import { renderKustomization } from "../render/render-kustomization.ts";
import { summarise } from "./outcome.ts";
import { type SourceSpec, sourceIdOf, sourceSpecOf } from "./source-spec.ts";

export interface RenderedUnit extends UnitRef {
  readonly objects: Manifest[];
  readonly error: string | null;
  readonly warnings: string[];
}

export interface TreeOptions {
  readonly builds: Builds;
  /** What `flux-system` stands for. */
  readonly checkout: Snapshot;
  readonly path: string;
  readonly vars: Readonly<Record<string, string>>;
  /** Gets the files of any other source. */
  readonly load: (source: Source, spec: SourceSpec) => Promise<Snapshot>;
  readonly signal: AbortSignal;
}

class Tree {
  readonly declared = new Map<string, Lifted>();
  readonly #options: TreeOptions;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();

  constructor(options: TreeOptions) {
    this.#options = options;
  }

  /** Whether rendering the object needs nothing that is still to be declared. */
  isReady(lifted: Lifted): boolean {
    const object = "manifest" in lifted ? decodeFluxObject(lifted.manifest) : undefined;
    if (object === undefined || !isUnit(object) || object.kind === "MachineGroup") return true;
    return sourceIdOf(object) === PATH_SOURCE_ID || this.declared.has(sourceIdOf(object));
  }

  async render(lifted: Lifted): Promise<RenderedUnit & { lifted: Lifted[] }> {
    const empty = { ...unitRefOf(lifted.id), objects: [], error: null, warnings: [], lifted: [] };
    if ("invalid" in lifted) return { ...empty, error: lifted.invalid };
    const unit = decodeFluxObject(lifted.manifest);
    const warnings = warningsOf(lifted.manifest);
    if (!isUnit(unit) || unit.kind === "MachineGroup") return { ...empty, warnings };
    try {
      const objects = await this.#objectsOf(unit, lifted.id === PATH_ROOT_ID);
      const lifting = lift(objects);
      const error = lifting.failures.length > 0 ? summarise(lifting.failures) : null;
      return { ...empty, objects, error, warnings: [...warnings, ...lifting.warnings], lifted: lifting.lifted };
    } catch (error) {
      return { ...empty, warnings, error: messageOf(error) };
    }
  }

  async #objectsOf(unit: SourcedUnit, isRoot: boolean): Promise<Manifest[]> {
    if (unit.kind !== "Kustomization") throw new InputError(`the kind ${unit.kind} is not supported`);
    const { builds, vars, signal } = this.#options;
    const { snapshot, ignore } = await this.#filesOf(unit);
    return (await renderKustomization(builds, { unit, snapshot, ignore, vars, isRoot, signal })).manifests;
  }

  async #filesOf(unit: SourcedUnit): Promise<{ snapshot: Snapshot; ignore: string | undefined }> {
    const id = sourceIdOf(unit);
    const lifted = this.declared.get(id);
    if (lifted && "invalid" in lifted && (id !== PATH_SOURCE_ID || lifted.refused)) {
      throw new InputError(`its source ${describeUnit(id)} is invalid: ${lifted.invalid}`);
    }
    const object = lifted && "manifest" in lifted ? decodeFluxObject(lifted.manifest) : undefined;
    const source = object && !isUnit(object) ? object : undefined;
    const ignore = source && "ignore" in source.spec ? source.spec.ignore : undefined;
    if (id === PATH_SOURCE_ID) return { snapshot: this.#options.checkout, ignore };
    if (source === undefined) throw new InputError(`its source ${describeUnit(id)} does not exist`);
    const spec = sourceSpecOf(unit, source);
    const key = digestOf([id, spec.selector]);
    const snapshot = this.#snapshots.get(key) ?? this.#options.load(source, spec);
    this.#snapshots.set(key, snapshot);
    return { snapshot: await snapshot, ignore };
  }
}

/** Renders a root and every unit under it, with no cluster. A source is listed only if something is wrong with it. */
export async function renderTree(options: TreeOptions): Promise<RenderedUnit[]> {
  const tree = new Tree(options);
  const root = {
    id: PATH_ROOT_ID,
    manifest: rootManifest(FLUX_SYSTEM, FLUX_SYSTEM, FLUX_SYSTEM, { path: options.path }),
  };
  tree.declared.set(root.id, root);
  const rendered: RenderedUnit[] = [];
  let pending: Lifted[] = [root];
  while (pending.length > 0) {
    // A unit's source may come from a unit that has not been rendered yet.
    const ready = pending.filter((lifted) => tree.isReady(lifted));
    const batch = new Set(ready.length > 0 ? ready : pending);
    pending = pending.filter((lifted) => !batch.has(lifted));
    for (const { lifted, ...unit } of await Promise.all([...batch].map((item) => tree.render(item)))) {
      if (isUnitKind(unit.kind) || unit.error !== null || unit.warnings.length > 0) rendered.push(unit);
      for (const child of lifted.filter(({ id }) => !tree.declared.has(id))) {
        tree.declared.set(child.id, child);
        pending.push(child);
      }
    }
  }
  return rendered;
}
