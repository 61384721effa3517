import { deepStrictEqual } from "node:assert";
import { deployedAmong, listObjects } from "./states.ts";
import { CLUSTER } from "./stories.ts";

/** From the start of Fairlead to its ejection, which must change nothing that is deployed but a missing Secret. */
export async function playFairlead(world, story) {
  const deployed = async () => deployedAmong(await listObjects(world));
  const underFlux = await deployed();
  await world.startFairlead();
  if (story.hadFlux) {
    await world.cli("adopt", CLUSTER, "--yes");
    deepStrictEqual(await deployed(), underFlux);
  }
  await story.underFairlead(world);
  const before = await deployed();
  if (story.hadFlux) deepStrictEqual(before["Secret default/db"], underFlux["Secret default/db"]);
  const ejection = await world.eject();
  const objects = await listObjects(world);
  const after = deployedAmong(objects);
  for (const created of ejection.secrets) delete after[created];
  deepStrictEqual(after, before);
  return { ejection, objects };
}
