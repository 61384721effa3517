import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";

const FOLDER = join(import.meta.dirname, "../scenarios");
const SHARED_BATCH = "shared";

/**
 * Every scenario. A file of `scenarios/` exports `scenarios`, a generator function by name, and may export these:
 *
 * - `batch`: the cluster that its scenarios are played on, if not `shared`. `docs/checking.md` says which to choose.
 * - `batches`: by batch, the names of its scenarios that are played elsewhere.
 * - `whole`: its one scenario is compared in all namespaces, and so needs a batch of its own.
 * - `liveOnly`: it reads files from outside this repository, so it has no fixture and is played only when it is named.
 */
export async function loadScenarios() {
  const all = [];
  for (const file of (await readdir(FOLDER)).sort()) {
    const exported = await import(join(FOLDER, file));
    const { scenarios, batch: usual = SHARED_BATCH, batches = {}, whole = false, liveOnly = false } = exported;
    for (const [name, script] of Object.entries(scenarios)) {
      if (all.some((other) => other.name === name)) throw new Error(`two scenarios are named ${name}`);
      const batch = Object.keys(batches).find((other) => batches[other].includes(name)) ?? usual;
      all.push({ name, script, file: basename(file, ".ts"), batch, whole, liveOnly });
    }
  }
  return all;
}

/** The scenarios with these names, or in the files or batches with these names. No name means all that have a fixture. */
export function selectScenarios(all, names) {
  const isNamed = (scenario, name) => [scenario.name, scenario.file, `batch:${scenario.batch}`].includes(name);
  const unknown = names.find((name) => !all.some((scenario) => isNamed(scenario, name)));
  if (unknown !== undefined) throw new Error(`test/conformance/scenarios has no scenario or file "${unknown}"`);
  return all.filter((scenario) =>
    names.length > 0 ? names.some((name) => isNamed(scenario, name)) : !scenario.liveOnly,
  );
}

export const inBatches = (scenarios) => Map.groupBy(scenarios, ({ batch }) => batch);
