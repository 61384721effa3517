import { posix } from "node:path";
import {
  decodeClusterResourceSet,
  type FoundResources,
  resourceIdOf,
  SET_NAMESPACE,
} from "../api/cluster-resource-set.ts";
import { decodeFleetObject, FLEET_API_VERSION, isFleetKind } from "../api/fleet-object.ts";
import { isManifest, type Manifest } from "../api/manifest.ts";
import { nameSchema } from "../api/names.ts";
import { FLUX_SYSTEM } from "../api/unit-id.ts";
import { type Diagnostic, describe, type FieldPath, within } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, InputError, messageOf, shorten } from "../diagnostics/errors.ts";
import { LIMITS, overLimit } from "../diagnostics/limits.ts";
import { sha256 } from "../formats/digest.ts";
import { type Json, stringAt, stringifyJson } from "../formats/json.ts";
import type { Snapshot } from "../formats/snapshot.ts";
import { unseenCharacterIn } from "../formats/yaml/unseen.ts";
import { KINDS } from "../kinds/registry.ts";
import { Documents } from "../render/documents.ts";
import { unitPathsIn } from "../render/kustomize/files-in-reach.ts";
import { fleetDocumentsIn, hashOf, payloadOf, resourceKeyOf } from "../render/set-payload.ts";
import { type FaultyRollout, faultyRolloutIn, faultyRolloutOf } from "../rollout/waves/faulty-rollouts.ts";
import type { PlanRecord } from "../store/records/fleet.ts";
import { fitsRecord } from "../store/table/records.ts";
import { type Draft, draftOf } from "../store/values/draft.ts";

export interface FleetFiles {
  /** By id. */
  readonly valid: Map<string, Manifest>;
  readonly invalid: Set<string>;
  /** Something could not be read or identified, so an object that is not listed may still be meant to exist. */
  unreadable: boolean;
  /** What can be told of the mistakes that may hide a root, as an assignment has them. */
  readonly drafts: Record<string, Draft>;
  readonly diagnostics: Diagnostic[];
  /** The same in words, with one for each object. */
  readonly problems: PlanRecord["problems"];
  readonly faultyRollouts: FaultyRollout[];
}

/** A fleet has one Settings, whatever its name. */
export const SETTINGS_ID = "Settings";

const MAX_DRAFTS = 20;
const MAX_PATH = 300;

const DEFAULT_NAMESPACES = new Map([
  ["Placement", FLUX_SYSTEM],
  ["ClusterResourceSet", SET_NAMESPACE],
]);

interface Location {
  readonly file: string;
  readonly line: number;
}

/** The ConfigMaps and Secrets of the fleet path, by `resourceKeyOf`. */
type Resources = Map<string, (Location & { readonly value: Json })[]>;

/** The file and the hash of each of a set's resources. A missing one is skipped. Each leaves `unnamed`. */
function findResources(set: Manifest, documents: Resources, unnamed: Resources): [FoundResources, Diagnostic[]] {
  const { namespace, resources } = decodeClusterResourceSet(set);
  const found: FoundResources = {};
  const faults: Diagnostic[] = [];
  const missing: Diagnostic[] = [];
  for (const resource of resources) {
    const key = `${namespace}/${resourceIdOf(resource)}`;
    const name = `${resource.kind} ${namespace}/${resource.name}`;
    const [document, second] = documents.get(key) ?? [];
    unnamed.delete(key);
    if (document === undefined) {
      missing.push({ code: "LeftOut", message: `${name} is not in the fleet path, and is skipped` });
      continue;
    }
    try {
      if (second) throw new Error(`it is also defined at ${second.file}:${second.line}; remove one`);
      found[resourceIdOf(resource)] = { file: document.file, hash: hashOf(payloadOf(document.value)) };
    } catch (error) {
      faults.push({ code: "Invalid", message: `${name} at ${document.file}:${document.line}: ${messageOf(error)}` });
    }
  }
  return [found, [...faults, ...missing]];
}

/** `KIND/NAMESPACE/NAME` for what becomes a root in that namespace, and `KIND/NAME` for the rest. */
export function fleetIdOf({ kind, metadata }: Manifest): string {
  if (kind === "Settings") return SETTINGS_ID;
  if (kind === "ClusterImport") return `${kind}/${FLUX_SYSTEM}/${metadata.name}`;
  const fallback = DEFAULT_NAMESPACES.get(kind);
  const scope = fallback ? `${stringAt(metadata, "namespace") ?? fallback}/` : "";
  return `${kind}/${scope}${metadata.name}`;
}

function draftOfText(content: Buffer): Draft {
  return { digest: sha256(content), paths: unitPathsIn(content) };
}

/** They go into every assignment, so their size is bounded. */
function addDraft({ drafts }: FleetFiles, id: string, { digest, paths }: Draft): void {
  if (Object.keys(drafts).length >= MAX_DRAFTS) return;
  drafts[id.slice(0, MAX_PATH)] = { digest, paths: paths.filter(({ length }) => length <= MAX_PATH).slice(0, 10) };
}

/** `cluster` and `rollout` are what they make invalid. */
function addProblem(
  files: FleetFiles,
  diagnostics: readonly Diagnostic[],
  { cluster, rollout }: { cluster?: string | undefined; rollout?: FaultyRollout | undefined } = {},
): void {
  files.diagnostics.push(...diagnostics);
  if (rollout) files.faultyRollouts.push(rollout);
  const message = shorten(describe(...diagnostics));
  files.problems.push({ message, cluster, rollout: rollout && (rollout.name ?? rollout.location) });
}

/** Finds a field of the document that is being read. */
type LineOf = (field: FieldPath | undefined) => number;

function addDocument(
  files: FleetFiles,
  locations: Map<string, Location>,
  value: Json,
  { lineOf, ...location }: Location & { lineOf: LineOf },
): void {
  const kind = stringAt(value, "kind") ?? "";
  const apiVersion = stringAt(value, "apiVersion") ?? "";
  const name = stringAt(value, "metadata", "name") ?? "";
  const report = (diagnostics: readonly Diagnostic[], cluster?: string): void => {
    const [rollout] = faultyRolloutOf(value, `${location.file}:${location.line}`);
    addProblem(files, diagnostics, { cluster, rollout });
  };
  if (kind && apiVersion && !isFleetKind(kind) && !/^(fairlead|addons\.cluster\.x-k8s\.io)/.test(apiVersion)) {
    const rule = `the fleet path holds only objects of ${FLEET_API_VERSION}, and ClusterResourceSets`;
    report([{ code: "LeftOut", ...location, message: `${kind} ${name} is left out: ${rule}` }]);
    return;
  }
  if (!isManifest(value)) {
    files.unreadable = true;
    addDraft(files, `file/${location.file}`, draftOfText(Buffer.from(stringifyJson(value))));
    report([{ code: "Invalid", ...location, message: "expected an object with apiVersion, kind and metadata.name" }]);
    return;
  }
  const id = fleetIdOf(value);
  try {
    const first = locations.get(id);
    if (first)
      throw new InputError({ message: `it is also defined at ${first.file}:${first.line}`, fix: "remove one" });
    locations.set(id, location);
    const object = decodeFleetObject(value);
    // Only the registry can tell which kinds a `dependsOn` may name.
    if (object.kind === "Placement") KINDS.decode(object.root);
    if (!fitsRecord(value)) throw new InputError(overLimit("it", LIMITS.fleetObject));
    files.valid.set(id, value);
  } catch (error) {
    const [, ...names] = id.split("/");
    const identified = isFleetKind(kind) && names.every((part) => nameSchema.safeParse(part).success);
    files.unreadable ||= !identified;
    files.valid.delete(id);
    files.invalid.add(id);
    if (kind === "Placement" || !identified) addDraft(files, id, draftOf(value));
    const object = { kind, namespace: "", name };
    const diagnostics = diagnosticsOf(error)
      .map((one) => within({ ...location, object }, one))
      .map((one) => ({ ...one, line: lineOf(one.field) }));
    report(diagnostics, kind === "Cluster" ? name : undefined);
  }
}

/** Gives each set its resources, and reports the ones that no set names. */
function joinSets(files: FleetFiles, locations: ReadonlyMap<string, Location>, resources: Resources): void {
  const isSet = (id: string): boolean => id.startsWith("ClusterResourceSet/");
  const unnamed = new Map(files.unreadable || [...files.invalid].some(isSet) ? [] : resources);
  for (const [id, set] of [...files.valid].filter(([id]) => isSet(id))) {
    const [found, diagnostics] = findResources(set, resources, unnamed);
    const object = { kind: set.kind, namespace: "", name: set.metadata.name };
    for (const one of diagnostics) addProblem(files, [{ ...one, ...locations.get(id), object }]);
    files.valid.set(id, { ...set, status: { found } });
    if (!diagnostics.some(({ code }) => code === "Invalid")) continue;
    files.valid.delete(id);
    files.invalid.add(id);
  }
  for (const { value, file, line } of [...unnamed.values()].flat()) {
    const name = `${stringAt(value, "kind")} ${stringAt(value, "metadata", "name")}`;
    const message = `${name} is left out: no ClusterResourceSet of its namespace names it`;
    addProblem(files, [{ code: "LeftOut", file, line, message }]);
  }
}

/** Reads every YAML file under the fleet path, each on its own. */
export function readFleet(snapshot: Snapshot, fleetPath: string): FleetFiles {
  const folder = posix.join("/", fleetPath, "/").slice(1);
  const files: FleetFiles = {
    valid: new Map(),
    invalid: new Set(),
    unreadable: false,
    drafts: {},
    diagnostics: [],
    problems: [],
    faultyRollouts: [],
  };
  const inFolder = [...snapshot].filter(([path]) => path.startsWith(folder));
  if (inFolder.length === 0) {
    files.unreadable = true;
    addProblem(files, [{ code: "Invalid", message: `the fleet path ${fleetPath} does not exist in the repository` }]);
  }
  const locations = new Map<string, Location>();
  const resources: Resources = new Map();
  const documents = new Documents(snapshot);
  const isHidden = (path: string): boolean => /(^|\/)\./.test(path.slice(folder.length));
  for (const [file, { content }] of inFolder.filter(([path]) => /\.ya?ml$/i.test(path) && !isHidden(path))) {
    const known = files.diagnostics.length;
    try {
      for (const { value, line, within } of fleetDocumentsIn(file, content)) {
        const key = resourceKeyOf(value);
        const lineOf: LineOf = (field) => documents.positionIn({ file, line, within }, field).line;
        if (key === undefined) addDocument(files, locations, value, { file, line, lineOf });
        else resources.set(key, [...(resources.get(key) ?? []), { value, file, line }]);
      }
    } catch (error) {
      files.unreadable = true;
      addDraft(files, `file/${file}`, draftOfText(content));
      addProblem(files, diagnosticsOf(error), { rollout: faultyRolloutIn(file, content)[0] });
    }
    const unseen = files.diagnostics.length > known ? unseenCharacterIn(file, content) : undefined;
    if (unseen && !files.diagnostics.slice(known).some(({ message }) => message === unseen.message))
      addProblem(files, [unseen]);
  }
  joinSets(files, locations, resources);
  return files;
}
