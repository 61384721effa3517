import { differencesOf } from "../expected.ts";
import { isFlawed, UNITS } from "../intent.ts";
import { eventually } from "./eventually.ts";

/** Rule 2. While mistakes stay in Git, and clusters and remotes stay down, all that does not need them reaches its head. */
export async function checkIsolated(world) {
  const { intent } = world.authors;
  const isCutOff = (unit) =>
    intent[unit] && intent[unit].range !== "git" && world.remotes[intent[unit].repository].isDown;
  const units = UNITS.filter((unit) => !isFlawed(intent, unit) && !isCutOff(unit));
  const clusters = Object.values(world.clusters).filter(({ name, isDown }) => !isDown && !intent.flaws[name]);
  const complaints = await eventually(world, () => clusters.flatMap((one) => differencesOf(world, one, units)));
  if (complaints.length > 0) world.violate("Isolated", complaints.join("; "));
}
