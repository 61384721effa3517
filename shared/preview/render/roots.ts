import { posix } from "node:path";
import { decodeAll, FLEET_API_VERSION, rootManifest } from "../../api/fleet-object.ts";
import { groupOf, type Manifest, refOf } from "../../api/manifest.ts";
import { DEFAULT_SETTINGS } from "../../api/settings.ts";
import { FLUX_SYSTEM, PATH_ROOT_ID, unitIdOf } from "../../api/unit-id.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import { assign, objectsInForce } from "../../fleet/assign.ts";
import { type FleetFiles, readFleet } from "../../fleet/read-fleet.ts";
import { stringAt, valueAt } from "../../formats/json.ts";
import { resolveInside, type Snapshot } from "../../formats/snapshot.ts";
import { KINDS } from "../../kinds/registry.ts";
import { Documents, yamlTextsOf } from "../../render/documents.ts";
import { foldersOf } from "../../render/kustomize/folder-index.ts";
import type { Assigned } from "../../resolve/sources/assigned.ts";
import { withoutIgnored } from "../../sources/composite/source-ignore.ts";
import { withoutParts } from "./cluster-folders.ts";
import { type GivenObjects, objectsGivenTo } from "./given-objects.ts";
import { CHECKOUT_URL } from "./tools.ts";

const DEFAULT_FLEET_PATH = "fleet";

const LIFTED_KINDS = KINDS.all.flatMap(({ name, group }) => (group === groupOf(FLEET_API_VERSION) ? [name] : []));
const LIFTED = new RegExp(`^ {0,2}kind: *["']?(${LIFTED_KINDS.join("|")})\\b`, "gm");

/** Some kinds have the fleet's API version, but belong in rendered output. */
function holdsFleetObject(text: string): boolean {
  // A file with a slip in this very line must be found too, so that its fault is reported.
  const visible = text.replace(/[\p{Cf}\0]/gu, "").replace(/\p{Zs}/gu, " ");
  const count = (pattern: RegExp): number => visible.match(pattern)?.length ?? 0;
  return count(/^[ \t{-]*["']?apiVersion[ \t"':=]*fairlead\b/gim) > count(LIFTED);
}

/**
 * The folder that holds a checkout's fleet objects: `fleet` if it has any, and otherwise the one that holds them all.
 * Undefined if there are none, or only the whole checkout holds them all, which is reported.
 */
export function findFleetPath(checkout: Snapshot, report: (line: string) => void): string | undefined {
  const files = yamlTextsOf(checkout).filter(([, text]) => holdsFleetObject(text));
  const folders = [...new Set(files.map(([path]) => posix.dirname(path)))];
  const isIn = (parent: string) => (folder: string) => `${folder}/`.startsWith(`${parent}/`);
  if (folders.some(isIn(DEFAULT_FLEET_PATH))) return DEFAULT_FLEET_PATH;
  if (folders.length <= 1) return folders[0];
  for (let parent = folders[0] ?? "."; parent !== "."; parent = posix.dirname(parent)) {
    if (folders.every(isIn(parent))) return parent;
  }
  report(`warning: fleet objects are in ${folders.join(", ")}; choose a folder with --fleet-path`);
  return undefined;
}

/** The paths that a FluxInstance, or the values of its chart, would sync. */
function syncedPathsIn(checkout: Snapshot): string[] {
  const documents = new Documents(checkout);
  return [...documents.texts]
    .flatMap(([file, text]) => (/FluxInstance|flux-instance/.test(text) ? documents.in(file) : []))
    .map(({ value }) => valueAt(value, "spec", "sync") ?? valueAt(value, "spec", "values", "instance", "sync"))
    .flatMap((sync) => stringAt(sync, "path") ?? [])
    .flatMap((path) => resolveInside(".", path) ?? []);
}

/** The folders that `flux bootstrap` has written to, those that follow its convention, and the Flux Operator's. */
export function findFluxRoots(checkout: Snapshot): string[] {
  const source = withoutIgnored(checkout);
  const root = /^(?:(.*)\/)?flux-system\/gotk-sync\.yaml$|^(clusters\/[^/]+)\/[^/]+\.ya?ml$/;
  const matches = [...source.keys()].map((file) => root.exec(file)).filter((match) => match !== null);
  const folders = matches.flatMap(([, bootstrapped = ".", conventional]) => (conventional ? [] : bootstrapped));
  const synced = syncedPathsIn(checkout).filter((path) => foldersOf(source).has(path));
  const conventional = matches.flatMap((match) => match[2] ?? []);
  const stated = [...folders, ...synced];
  return [...new Set([...stated, ...withoutParts(conventional, yamlTextsOf(source), stated)])].sort();
}

/** For a command that needs a Cluster where no fleet object was found: the folder whose faults may tell why. */
export function likelyFleetPath(checkout: Snapshot): string | undefined {
  return foldersOf(checkout).has(DEFAULT_FLEET_PATH) ? DEFAULT_FLEET_PATH : undefined;
}

export interface FleetCluster {
  readonly labels: Readonly<Record<string, string>>;
  readonly assigned: Assigned;
  /** Its `spec.path` is in another repository, and is not among the roots. */
  readonly hasOwnSource: boolean;
}

/** The fleet as one revision has it. */
export interface Fleet {
  readonly files: FleetFiles;
  /** The objects of the fleet path that are in force, by id. */
  readonly objects: ReadonlyMap<string, Manifest>;
  readonly clusters: ReadonlyMap<string, FleetCluster>;
  /** A cluster that has nothing but this `spec.path`. */
  clusterAt(path: string): FleetCluster;
}

export const NO_FILES: FleetFiles = { ...readFleet(new Map(), "."), unreadable: false, problems: [] };

const HEAD = { by: "name", value: "HEAD" } as const;
/** Only a running fleet knows the repository's credentials and keys, so the checkout passes for public and signed. */
const CHECKOUT: Pick<Assigned, "artifact" | "selector"> = {
  selector: HEAD,
  artifact: {
    mirror: { kind: "git", url: CHECKOUT_URL, signers: { secret: "", keys: "", signed: "commit" } },
    pin: HEAD,
    revision: "",
    since: 0,
  },
};

/** What a command line adds to the clusters. */
export interface Additions {
  /** They win over a cluster's. */
  readonly vars?: Assigned["vars"] | undefined;
  readonly given?: readonly GivenObjects[] | undefined;
}

/** Assigns the roots as `plan` does. */
export function fleetOf(files: FleetFiles, { vars: added = {}, given = [] }: Additions = {}, lastGood?: Fleet): Fleet {
  const objects = objectsInForce(files, lastGood?.objects ?? new Map());
  const clusters = new Map<string, FleetCluster>();
  for (const [name, assignment] of assign({ files, objects, previous: new Map(), revision: CHECKOUT })) {
    if ("removed" in assignment) continue;
    const { labels, vars, unsetVars, settings, source } = assignment;
    const roots = assignment.roots.filter((root) => !source || unitIdOf(refOf(root)) !== PATH_ROOT_ID);
    const own = { vars: { ...vars, ...added }, given: objectsGivenTo(name, given) };
    const assigned = { ...CHECKOUT, ...own, roots, unsetVars, settings, source };
    clusters.set(name, { labels, assigned, hasOwnSource: roots.length < assignment.roots.length });
  }
  const settings = decodeAll(objects).find((object) => object.kind === "Settings")?.spec ?? DEFAULT_SETTINGS;
  const clusterAt = (path: string): FleetCluster => {
    const roots = [rootManifest(FLUX_SYSTEM, FLUX_SYSTEM, FLUX_SYSTEM, { path })];
    const assigned = { ...CHECKOUT, roots, vars: added, given: objectsGivenTo(undefined, given), settings };
    return { labels: {}, assigned, hasOwnSource: false };
  };
  return { files, objects, clusters, clusterAt };
}

/** @throws InputError if the fleet has no such Cluster. */
export function clusterNamed({ clusters, files }: Fleet, name: string, flag = "--cluster is"): FleetCluster {
  const cluster = clusters.get(name);
  if (cluster) return cluster;
  const hint = suggestion(name, [...clusters.keys()]);
  const problems = files.problems.map(({ message }) => `\n${message}`).join("");
  throw new InputError(`${flag} "${name}": the fleet has no valid Cluster of that name${hint}${problems}`);
}

/** The fleet of a working tree. @throws InputError if objects are given to a Cluster that it does not have. */
export function fleetInCheckout(files: FleetFiles, additions: Additions, lastGood?: Fleet): Fleet {
  const fleet = fleetOf(files, additions, lastGood);
  for (const { cluster } of additions.given ?? []) if (cluster) clusterNamed(fleet, cluster, "--objects names");
  return fleet;
}
