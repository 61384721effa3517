import { digestOf } from "../model/digest.ts";
import { InputError, messageOf } from "../model/errors.ts";
import { rootManifest } from "../model/fleet-object.ts";
import { decodeFluxObject, isFluxGroup, type Kustomization, RefusedError } from "../model/flux-object.ts";
import { objectAt, stringAt } from "../model/json.ts";
import { type Manifest, refOf } from "../model/manifest.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { describeUnit, FLUX_SYSTEM, PATH_ROOT_ID, PATH_SOURCE_ID, unitIdOf } from "../model/unit-id.ts";
import { planBuild } from "./build-plan.ts";
import type { Builds } from "./builds.ts";
import { finishBuild } from "./finish-build.ts";
import { withoutIgnored } from "./source-ignore.ts";

export interface RenderInput {
  readonly unit: Kustomization;
  readonly snapshot: Snapshot;
  /** The source's `spec.ignore`. */
  readonly ignore: string | undefined;
  /** The cluster's variables. */
  readonly vars: Readonly<Record<string, string>>;
  readonly isRoot: boolean;
  readonly signal: AbortSignal;
}

export interface Rendering {
  /** The final objects, the ones to be lifted among them. */
  readonly manifests: Manifest[];
  /** The root `flux-system` as its own revision defines it. */
  readonly own?: Manifest | undefined;
}

function variablesOf({ unit, vars, isRoot }: RenderInput): Record<string, string> | undefined {
  const { postBuild } = unit.spec;
  if (postBuild === undefined && !isRoot) return undefined;
  const variables = { ...vars, ...postBuild?.substitute };
  return Object.keys(variables).length > 0 || postBuild?.substituteStrategy === "Always" ? variables : undefined;
}

function definesItself({ unit, isRoot }: RenderInput): boolean {
  return isRoot && unitIdOf(unit) === PATH_ROOT_ID;
}

/** Equal digests mean equal renderings. Undefined where only rendering can tell. */
export function inputsOf(input: RenderInput): string | undefined {
  if (definesItself(input)) return undefined;
  const { unit, snapshot, ignore } = input;
  const { key } = planBuild(withoutIgnored(snapshot, ignore), unit.spec);
  return digestOf([key, unit.spec.commonMetadata, variablesOf(input)]);
}

/** The source `flux-system` without the fields that a repository cannot change. */
export function withoutLocation(source: Manifest): Manifest {
  const {
    ref: _ref,
    secretRef: _secretRef,
    suspend: _suspend,
    provider: _provider,
    ...spec
  } = objectAt(source, "spec");
  return { ...source, spec: { ...spec, url: "https://fleet.invalid" } };
}

function decodeOwn<T>(id: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw new InputError(`${describeUnit(id)}: ${messageOf(error)}`, { cause: error });
  }
}

/** Stops the root at a security field of its source. Other faults of the source are reported when it is lifted. */
function assertNotRefused(source: Manifest): void {
  try {
    decodeFluxObject(withoutLocation(source));
  } catch (error) {
    if (error instanceof RefusedError) throw error;
  }
}

/** A first build, with no field from any earlier revision, finds what `gotk-sync.yaml` says of the root. */
async function withOwnFields(builds: Builds, input: RenderInput): Promise<RenderInput & Pick<Rendering, "own">> {
  const { path } = input.unit.spec;
  const built = await builds.build(planBuild(withoutIgnored(input.snapshot), input.unit.spec), input.signal);
  const find = (id: string): Manifest | undefined =>
    built.find(({ manifest }) => isFluxGroup(manifest.apiVersion) && unitIdOf(refOf(manifest)) === id)?.manifest;
  const source = find(PATH_SOURCE_ID);
  if (source) decodeOwn(PATH_SOURCE_ID, () => assertNotRefused(source));
  const ignore = stringAt(source, "spec", "ignore");
  const declared = find(PATH_ROOT_ID);
  if (declared === undefined) return { ...input, ignore };
  const { sourceRef: _source, suspend: _suspend, dependsOn: _dependsOn, ...fields } = objectAt(declared, "spec");
  const own = rootManifest(FLUX_SYSTEM, FLUX_SYSTEM, FLUX_SYSTEM, { ...fields, path });
  const unit = decodeOwn(PATH_ROOT_ID, () => decodeFluxObject(own));
  return unit.kind === "Kustomization" ? { ...input, ignore, unit, own } : input;
}

/** @throws InputError that names the file or the object at fault. */
export async function renderKustomization(builds: Builds, given: RenderInput): Promise<Rendering> {
  const input: RenderInput & Pick<Rendering, "own"> = definesItself(given) ? await withOwnFields(builds, given) : given;
  const { unit, snapshot, ignore, signal, own } = input;
  const built = await builds.build(planBuild(withoutIgnored(snapshot, ignore), unit.spec), signal);
  const { commonMetadata } = unit.spec;
  return { manifests: finishBuild(built, { owner: unit, variables: variablesOf(input), commonMetadata }), own };
}
