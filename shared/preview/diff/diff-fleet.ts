import pMap from "p-map";
import type { Manifest } from "../../api/manifest.ts";
import { counted } from "../../diagnostics/counted.ts";
import { stacksOf } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, InputError, messageOf } from "../../diagnostics/errors.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { redact } from "../../diagnostics/masking/redact.ts";
import { readFleet } from "../../fleet/read-fleet.ts";
import { digestOf } from "../../formats/digest.ts";
import { resolveInside, type Snapshot } from "../../formats/snapshot.ts";
import { foldersOf } from "../../render/kustomize/folder-index.ts";
import { clearTextsOf } from "../../render/secret-texts.ts";
import type { Checkout, RenderTools } from "../../resolve/renderer.ts";
import type { Assigned } from "../../resolve/sources/assigned.ts";
import { remembered } from "../../system/cache.ts";
import type { Base } from "../render/checkout.ts";
import {
  clusterNamed,
  type Fleet,
  findFleetPath,
  findFluxRoots,
  fleetInCheckout,
  fleetOf,
  NO_FILES,
} from "../render/roots.ts";
import { type CheckoutOptions, type Host, toolsFor } from "../render/tools.ts";
import { type Change, changeOf, compareObjects, compareTrees, type UnitDiff } from "./compare.ts";
import { renderForDiff, secrecyOf } from "./fake-secrets.ts";
import { withoutGenerated } from "./generated.ts";
import { type ClusterDiff, groupClusters, type Report } from "./report.ts";

export interface FleetOptions extends CheckoutOptions {
  readonly cluster?: readonly string[];
  /** Roots to compare in place of the fleet's Clusters. */
  readonly path?: readonly string[];
}

/** What the working tree is compared with: a commit, or the clusters. */
export interface Baseline extends Partial<Base> {
  /** The objects of the fleet path, by id. */
  fleetObjects(fleetPath: string): Promise<ReadonlyMap<string, Manifest>>;
  compare(tools: RenderTools, name: string, before: Assigned | undefined, after: Assigned): Promise<UnitDiff[]>;
}

const CLUSTERS_AT_ONCE = 4;
const PROGRESS_MS = 3000;

export function revisionBaseline(head: Snapshot, base: Base): Baseline {
  const compared = new Map<string, Promise<UnitDiff[]>>();
  return {
    ...base,
    fleetObjects: async (fleetPath) => readFleet(base.snapshot, fleetPath).valid,
    compare: (tools, _name, old, assigned) =>
      remembered(compared, digestOf([old, assigned]), async () => {
        const renders = await Promise.all([
          renderForDiff(tools, base.snapshot, old ?? { ...assigned, roots: [] }),
          renderForDiff(tools, head, assigned),
        ]);
        const [{ tree: before }, { tree: after }] = renders;
        const trees = await Promise.all([withoutGenerated(before, after), withoutGenerated(after, before)]);
        return compareTrees(...trees, secrecyOf(renders), assigned.settings.deletionHolds);
      }),
  };
}

/** Each root that the snapshot has stands for one cluster, under the name of its path. */
function withRoots(fleet: Fleet, snapshot: Snapshot, paths: readonly string[]): Fleet {
  const present = paths.filter((path) => foldersOf(snapshot).has(resolveInside(".", path) ?? ""));
  return { ...fleet, clusters: new Map(present.map((path) => [path, fleet.clusterAt(path)])) };
}

async function readFleets(
  head: Snapshot,
  baseline: Baseline,
  host: Host,
  options: FleetOptions,
): Promise<[Fleet, Fleet]> {
  const pathIn = (snapshot?: Snapshot): string | undefined => snapshot && findFleetPath(snapshot, host.report);
  const fleetPath = options.fleetPath ?? pathIn(head) ?? pathIn(baseline.snapshot);
  const valid = new Map(fleetPath === undefined ? [] : await baseline.fleetObjects(fleetPath));
  const additions = { vars: options.var, given: host.given };
  const { problems } =
    baseline.snapshot && fleetPath !== undefined ? readFleet(baseline.snapshot, fleetPath) : NO_FILES;
  const before = fleetOf({ ...NO_FILES, valid, problems }, additions);
  const after = fleetInCheckout(fleetPath === undefined ? NO_FILES : readFleet(head, fleetPath), additions, before);
  if (fleetPath !== undefined && options.path === undefined) return [before, after];
  if (baseline.snapshot === undefined) throw new InputError("no fleet path was found; name it with --fleet-path");
  const paths = options.path ?? findFluxRoots(head);
  if (paths.length === 0) throw new InputError("no fleet path and no root was found; give --fleet-path or --path");
  const rooted = withRoots(after, head, paths);
  const missing = paths.find((path) => !rooted.clusters.has(path));
  if (missing !== undefined) throw new InputError(`--path is "${missing}": the working tree has no such folder`);
  return [withRoots(before, baseline.snapshot, paths), rooted];
}

/** An object that leaves the fleet path is deleted. A Cluster is only forgotten. */
function compareFleets({ objects: before }: Fleet, { objects: after }: Fleet): Change[] {
  const removals = [...before].flatMap(([id, object]): Change[] =>
    after.has(id) ? [] : [changeOf({ object, key: id }, object.kind === "Cluster" ? "orphan" : "delete")],
  );
  return [...removals, ...[...after].flatMap(([id, object]) => compareObjects(before.get(id), object) ?? [])];
}

function warningsOf({ objects }: Fleet, clusters: Fleet["clusters"]): string[] {
  const elsewhere = [...clusters].filter(([, { hasOwnSource }]) => hasOwnSource).map(([name]) => name);
  const imports = [...objects.values()].filter(({ kind }) => kind === "ClusterImport");
  return [
    ...(elsewhere.length > 0 ? [`spec.path is in another repository, and not compared: ${elsewhere.join(", ")}`] : []),
    ...imports.map(({ metadata }) => `the clusters of ClusterImport ${metadata.name} are not compared`),
  ];
}

/** What the working tree would change on each cluster. A cluster that cannot be compared stops no other. */
export async function diffFleet(
  head: Checkout,
  baseline: Baseline,
  host: Host,
  options: FleetOptions,
): Promise<Report> {
  const [before, after] = await readFleets(head.snapshot, baseline, host, options);
  const names = options.cluster ?? [...after.clusters.keys()];
  const clusters = new Map(names.map((name) => [name, clusterNamed(after, name)]));
  // Progress is told at once, and a source's URL in it may hold secret text.
  const secrets = new Set<string>();
  const clear = new ClearText(clearTextsOf(head.snapshot));
  const hide = (text: string): string => (secrets.size === 0 ? text : redact(text, { secrets, clear }));
  const tools = {
    ...toolsFor(head, { ...host, report: (line) => host.report(hide(line)) }, options),
    onBug: host.report,
    onSecret: (text: string) => secrets.add(text),
  };
  const diffs: ClusterDiff[] = [];
  const failures: string[] = [];
  const compare = async (name: string): Promise<void> => {
    const { labels, assigned } = clusterNamed(after, name);
    try {
      const units = await baseline.compare(tools, name, before.clusters.get(name)?.assigned, assigned);
      diffs.push({ name, labels, units });
    } catch (error) {
      for (const stack of stacksOf(diagnosticsOf(error))) host.report(stack);
      failures.push(`${name} was not compared: ${hide(messageOf(error))}`);
    }
  };
  const progress = (): void => host.report(`Compared ${diffs.length} of ${counted(clusters.size, "cluster")}…`);
  const timer = setInterval(progress, PROGRESS_MS);
  await pMap(clusters.keys(), compare, { concurrency: CLUSTERS_AT_ONCE }).finally(() => clearInterval(timer));

  const problems = after.files.problems.map(({ message }) => message);
  const { warnings, ...grouped } = groupClusters(diffs);
  const isBroken = after.files.unreadable || after.files.invalid.size > 0;
  const isCompared = ({ kind, name }: Change): boolean => !options.cluster || kind !== "Cluster" || clusters.has(name);
  return {
    base: baseline.commit ?? null,
    fleet: compareFleets(before, after).filter(isCompared),
    ...grouped,
    errors: [...(isBroken ? problems : []), ...failures.sort()],
    warnings: [
      ...(baseline.warnings ?? []),
      ...(isBroken ? [] : problems.filter((text) => !before.files.problems.some(({ message }) => message === text))),
      ...warningsOf(after, clusters),
      ...warnings,
    ],
  };
}
