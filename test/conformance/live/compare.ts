import { faultsOf, readListed } from "./differences.ts";
import { startFairlead } from "./fairlead-engine.ts";
import { readFixture, writeFixture } from "./fixtures.ts";
import { startFlux } from "./flux-engine.ts";
import { play } from "./play.ts";

async function playFlux(scenarios, { controllers, record, progress }) {
  const results = await play(
    scenarios,
    (world) => startFlux(world, controllers),
    (line) => progress(`Flux: ${line}`),
  );
  for (const { name, liveOnly } of record ? scenarios : []) {
    const { steps, error } = results.get(name);
    if (!liveOnly && !error) await writeFixture(name, steps);
  }
  return results;
}

const readFixtures = async (scenarios) =>
  new Map(await Promise.all(scenarios.map(async ({ name }) => [name, await readFixture(name)])));

/**
 * Plays one batch against Fairlead and against the controllers in the folder `controllers` or, without it, takes Flux's
 * results from the fixtures. Answers both results and the faults, by scenario.
 */
export async function compareBatch(scenarios, { controllers, record = false, progress = () => {} } = {}) {
  const ofFlux = controllers ? playFlux(scenarios, { controllers, record, progress }) : await readFixtures(scenarios);
  const ofFairlead = play(scenarios, startFairlead, (line) => progress(`Fairlead: ${line}`));
  // Both must have stopped their servers before an error of either ends the process.
  await Promise.allSettled([ofFlux, ofFairlead]);
  const [flux, fairlead] = await Promise.all([ofFlux, ofFairlead]);
  const listed = readListed();
  return scenarios.map(({ name }) => ({
    name,
    flux: flux.get(name),
    fairlead: fairlead.get(name),
    faults: faultsOf(name, flux.get(name), fairlead.get(name), listed),
  }));
}
