import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { decodeFleetObject, FLEET_API_VERSION } from "../../shared/api/fleet-object.ts";
import type { Manifest } from "../../shared/api/manifest.ts";
import { FLUX_SYSTEM } from "../../shared/api/unit-id.ts";
import { InputError } from "../../shared/diagnostics/errors.ts";
import { readFleet } from "../../shared/fleet/read-fleet.ts";
import { type Json, stringAt } from "../../shared/formats/json.ts";
import type { Snapshot } from "../../shared/formats/snapshot.ts";
import { parseYaml } from "../../shared/formats/yaml/read.ts";
import { readCheckout } from "../../shared/preview/render/checkout.ts";
import { withoutParts } from "../../shared/preview/render/cluster-folders.ts";
import { yamlTextsOf } from "../../shared/render/documents.ts";
import { writeCluster } from "./cluster-add.ts";
import { formatList, type OutputOptions, oneLine, printResult, progress } from "./print.ts";

interface FoundCluster {
  readonly name: string;
  /** The root's folder, as `folderOf` spells it. */
  readonly folder: string;
}

type YamlText = readonly [path: string, text: string];

/** One spelling of a folder of the checkout: no `./` before it, no slash after it, and `.` for the top. */
function folderOf(path: string): string {
  return posix.join(".", path).replace(/\/$/, "");
}

function syncPathOf(object: Json): string | undefined {
  if (stringAt(object, "kind") === "FluxInstance") return stringAt(object, "spec", "sync", "path");
  const isRoot =
    stringAt(object, "apiVersion")?.startsWith("kustomize.toolkit.fluxcd.io/") &&
    stringAt(object, "metadata", "name") === FLUX_SYSTEM &&
    (stringAt(object, "metadata", "namespace") ?? FLUX_SYSTEM) === FLUX_SYSTEM;
  return isRoot ? stringAt(object, "spec", "path") : undefined;
}

function declaredRoots([file, text]: YamlText): string[] {
  if (!/FluxInstance|name: *["']?flux-system/.test(text)) return [];
  try {
    return parseYaml(text, { file }).flatMap(({ value }) => syncPathOf(value) ?? []);
  } catch {
    // Such as a chart's template. `fairlead check` reports the files that matter.
    return [];
  }
}

/** `flux bootstrap` writes this file under the root, and repositories that are meant to be forked leave it empty. */
function bootstrappedRoots([file]: YamlText): string[] {
  return /(^|\/)flux-system\/gotk-sync\.yaml$/.test(file) ? [posix.join(file, "../..")] : [];
}

function rootsOf(files: readonly YamlText[]): string[] {
  const holdsYaml = (folder: string): boolean =>
    folder === "." || files.some(([path]) => path.startsWith(`${folder}/`));
  const stated = files.flatMap((file) => {
    const declared = declaredRoots(file).map(folderOf).filter(holdsYaml);
    return declared.length > 0 ? declared : bootstrappedRoots(file);
  });
  if (stated.length > 0) return stated;
  return withoutParts(
    files.flatMap(([path]) => /^clusters\/[^/]+(?=\/)/.exec(path)?.[0] ?? []),
    files,
  );
}

function nameOf(text: string): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g);
  return words?.join("-") ?? "default";
}

/**
 * The clusters of a Flux repository: the roots that Flux syncs, or where none is stated, the folders of `clusters`.
 * Each is named after its folder, or after its whole path where two folders have one name.
 */
export function findClusters(files: readonly YamlText[]): FoundCluster[] {
  const folders = [...new Set(rootsOf(files))].sort();
  const namesakes = Map.groupBy(folders, (folder) => nameOf(posix.basename(folder)));
  return [...namesakes].flatMap(([name, group]) =>
    group.map((folder) => ({ name: group.length === 1 ? name : nameOf(folder.replace(/^clusters\//, "")), folder })),
  );
}

interface InitOptions extends OutputOptions {
  readonly fleetPath: string;
  readonly observe?: boolean;
}

const pathOf = (folder: string): string => (folder === "." ? "./" : `./${folder}`);

function manifestOf({ name, folder }: FoundCluster, { observe }: InitOptions): Manifest {
  return {
    apiVersion: FLEET_API_VERSION,
    kind: "Cluster",
    metadata: { name },
    spec: { connection: { kubeconfig: { context: name } }, path: pathOf(folder), ...(observe && { mode: "Observe" }) },
  };
}

/** @throws InputError if the fleet path has a mistake, behind which a Cluster may hide. */
function describedClusters(snapshot: Snapshot, fleetFolder: string): Manifest[] {
  if (!yamlTextsOf(snapshot).some(([path]) => path.startsWith(`${fleetFolder}/`))) return [];
  const { valid, problems } = readFleet(snapshot, fleetFolder);
  if (problems[0]) throw new InputError(`${problems[0].message}. Mend that, or choose another --fleet-path`);
  return [...valid.values()].filter(({ kind }) => kind === "Cluster");
}

/** Writes a Cluster for each root of a Flux repository that has none yet. It changes no file. */
export async function init(directory: string, options: InitOptions): Promise<void> {
  const fleetFolder = folderOf(options.fleetPath);
  if (/^(\/|\.\.?(\/|$))/.test(fleetFolder) || options.fleetPath.startsWith("/"))
    throw new InputError(`--fleet-path is "${options.fleetPath}": expected a folder in the checkout, such as ./fleet`);
  const { snapshot } = await readCheckout(directory);
  const found = findClusters(yamlTextsOf(snapshot));
  if (found.length === 0) {
    throw new InputError(
      `${directory} has no gotk-sync.yaml, FluxInstance or folder under clusters/; name a cluster with \`fairlead cluster add\``,
    );
  }
  const described = describedClusters(snapshot, fleetFolder);
  const roots = new Set(described.flatMap((cluster) => stringAt(cluster, "spec", "path") ?? []).map(folderOf));
  const missing = found.filter(({ folder }) => !roots.has(folder));
  const names = described.map(({ metadata }) => metadata.name);
  for (const cluster of missing) {
    const { name, folder } = cluster;
    decodeFleetObject(manifestOf(cluster, options));
    if (names.includes(name) || existsSync(join(directory, fleetFolder, `${name}.yaml`)))
      throw new InputError(
        `the name ${name} is taken; use \`fairlead cluster add NAME --path ${pathOf(folder)}\` first`,
      );
    names.push(name);
  }

  const written = [];
  for (const cluster of missing) {
    const file = await writeCluster(manifestOf(cluster, options), join(directory, fleetFolder));
    written.push({ name: cluster.name, path: pathOf(cluster.folder), file });
  }
  const around = found.find(({ folder }) => folder === "." || `${fleetFolder}/`.startsWith(`${folder}/`));
  if (around) {
    const fix = `add /${fleetFolder}/ to .sourceignore, or its files are sent to the cluster`;
    progress(oneLine(`warning: the fleet path lies in the root ${pathOf(around.folder)}; ${fix}`));
  }
  const rows = written.map(({ name, path, file }) => [name, path, file]);
  printResult(options, { written }, formatList(["CLUSTER", "PATH", "FILE"], rows, "Each root has a Cluster already."));
  if (options.output === "json" || written.length === 0) return;
  progress("\nEach is reached by the kubeconfig context of its own name. Correct that where it differs, then commit.");
}
