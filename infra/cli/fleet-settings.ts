import { readFleet, SETTINGS_ID } from "../../shared/fleet/read-fleet.ts";
import { InputError } from "../../shared/model/errors.ts";
import { decodeFleetObject } from "../../shared/model/fleet-object.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../shared/model/settings.ts";
import type { Snapshot } from "../../shared/model/snapshot.ts";

/**
 * The Settings under a checkout's fleet path, or the defaults if there is no path or it has none.
 * @throws InputError if they are invalid, or may be in a file that cannot be read.
 */
export function readSettings(checkout: Snapshot, fleetPath: string | undefined): Settings {
  if (fleetPath === undefined) return DEFAULT_SETTINGS;
  const { valid, invalid, unreadable, problems } = readFleet(checkout, fleetPath);
  const manifest = valid.get(SETTINGS_ID);
  const object = manifest && decodeFleetObject(manifest);
  if (object?.kind === "Settings") return object.spec;
  if (unreadable || invalid.has(SETTINGS_ID)) throw new InputError(problems.map(({ message }) => message).join("\n"));
  return DEFAULT_SETTINGS;
}
