import { isDeepStrictEqual } from "node:util";
import { requestDriftCheck } from "../../../shared/operate/sync.ts";
import { MINUTE } from "../virtual-clock.ts";
import { addRollout } from "./rollouts.ts";

const CHANGES = ["changeObject", "changeValues", "changeChartInGit", "changeAppPath", "changeSetting"];
const REMOVALS = ["removeObject", "addObject", "moveObject", "toggleUnit"];

/**
 * Rule 1. The table goes back to a backup, perhaps while remotes are down. The clusters equal Git, so nothing in them
 * may change, also where a Rollout's waves now have to release the same commits again.
 */
export async function restoreTable(stage) {
  const { world, random, operator } = stage;
  const { table, keys, authors, remotes, clock, trace, lambda } = world;
  if (random.chance(0.3)) await addRollout(stage, "Automatic");
  // Then only the objects themselves show that the table is behind.
  const isRefused = random.chance(0.4);
  for (const cluster of Object.values(world.clusters)) cluster.refusesConditions = isRefused;
  const backup = { records: table.all(), keys: keys.all() };
  const down = random.some([remotes.fleet, remotes[authors.intent.app.repository]], 0.6);
  const isFaulty = random.chance(0.4);
  stage.commit([random.pick(REMOVALS), ...random.some(CHANGES, random.pick([0, 0.4]))]);
  if (random.chance(0.5)) authors.advance(authors.intent.app);
  await stage.converge();

  const allow = stage.forbid("Fresh", ({ before, after }) => {
    if (before && after) return !isDeepStrictEqual(before.data, after.data) && "was rolled back after a restore";
    return `was ${before ? "deleted" : "created"} after a restore`;
  });
  for (const remote of down) remote.isDown = true;
  lambda.coolDown();
  table.restore(backup.records);
  keys.restore(backup.keys);
  trace.event(
    `the table is restored, with ${down.map(({ name }) => name).join(" and ") || "nothing"} down`,
    "restores",
  );
  if (isFaulty) stage.startFaults();
  await requestDriftCheck(operator, Object.keys(world.clusters));
  await clock.sleep(random.pick([1, 25]) * MINUTE);
  for (const remote of down) world.faults.bringUp(remote);
  await stage.converge();
  for (const cluster of Object.values(world.clusters)) cluster.refusesConditions = false;
  allow();
}
