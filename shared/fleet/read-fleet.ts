import { posix } from "node:path";
import { messageOf } from "../model/errors.ts";
import { decodeFleetObject, FLEET_API_VERSION, isFleetKind } from "../model/fleet-object.ts";
import { type Json, listAt, objectAt, stringAt } from "../model/json.ts";
import { isManifest, type Manifest } from "../model/manifest.ts";
import { nameSchema } from "../model/names.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { FLUX_SYSTEM } from "../model/unit-id.ts";
import { parseYaml } from "../model/yaml.ts";
import type { PlanRecord } from "../state/fleet-records.ts";

export interface FleetFiles {
  /** By id. */
  readonly valid: Map<string, Manifest>;
  readonly invalid: Set<string>;
  /** Something could not be read or identified, so an object that is not listed may still be meant to exist. */
  unreadable: boolean;
  readonly problems: PlanRecord["problems"];
}

/** A fleet has one Settings, whatever its name. */
export const SETTINGS_ID = "Settings";

/** `KIND/NAMESPACE/NAME` for a Placement, whose root has that namespace, and `KIND/NAME` for the rest. */
export function fleetIdOf({ kind, metadata }: Manifest): string {
  if (kind === "Settings") return SETTINGS_ID;
  const scope = kind === "Placement" ? `${stringAt(metadata, "namespace") ?? FLUX_SYSTEM}/` : "";
  return `${kind}/${scope}${metadata.name}`;
}

function addDocument(files: FleetFiles, places: Map<string, string>, value: Json, place: string): void {
  const kind = stringAt(value, "kind") ?? "";
  const apiVersion = stringAt(value, "apiVersion") ?? "";
  const name = stringAt(value, "metadata", "name") ?? "";
  const report = (message: string, cluster?: string): void => {
    files.problems.push({ message: `${place}: ${message}`, cluster });
  };
  if (kind && apiVersion && !isFleetKind(kind) && !apiVersion.startsWith("fairlead")) {
    report(`${kind} ${name} is left out: the fleet path holds only objects of ${FLEET_API_VERSION}`);
    return;
  }
  if (!isManifest(value)) {
    files.unreadable = true;
    report("expected an object with apiVersion, kind and metadata.name");
    return;
  }
  const id = fleetIdOf(value);
  try {
    if (places.has(id)) throw new Error(`it is also defined at ${places.get(id)}; remove one`);
    places.set(id, place);
    decodeFleetObject(value);
    files.valid.set(id, value);
  } catch (error) {
    const identified =
      isFleetKind(kind) &&
      id
        .split("/")
        .slice(1)
        .every((part) => nameSchema.safeParse(part).success);
    files.unreadable ||= !identified;
    files.valid.delete(id);
    files.invalid.add(id);
    report(`${kind} ${name}: ${messageOf(error)}`, kind === "Cluster" ? name : undefined);
  }
}

/** Reads every YAML file under the fleet path, each on its own. */
export function readFleet(snapshot: Snapshot, fleetPath: string): FleetFiles {
  const folder = posix.join("/", fleetPath, "/").slice(1);
  const files: FleetFiles = { valid: new Map(), invalid: new Set(), unreadable: false, problems: [] };
  const inFolder = [...snapshot].filter(([path]) => path.startsWith(folder));
  if (inFolder.length === 0) {
    files.unreadable = true;
    files.problems.push({ message: `the fleet path ${fleetPath} does not exist in the repository` });
  }
  const places = new Map<string, string>();
  const isHidden = (path: string): boolean => /(^|\/)\./.test(path.slice(folder.length));
  for (const [file, { content }] of inFolder.filter(([path]) => /\.ya?ml$/i.test(path) && !isHidden(path))) {
    try {
      for (const { value, line } of parseYaml(content, { file })) {
        const items =
          stringAt(value, "kind") === "List" ? listAt(value, "items").map((item) => objectAt(item)) : [value];
        for (const item of items) addDocument(files, places, item, `${file}:${line}`);
      }
    } catch (error) {
      files.unreadable = true;
      files.problems.push({ message: messageOf(error) });
    }
  }
  return files;
}
