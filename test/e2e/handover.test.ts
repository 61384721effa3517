import { expect, it } from "vitest";
import { playFairlead } from "../conformance/handover/play.ts";
import { readRecording, restore, stateOf } from "../conformance/handover/states.ts";
import { STORIES } from "../conformance/handover/stories.ts";
import { openWorld } from "../conformance/handover/world.ts";

it.for(Object.keys(STORIES))("leaves the cluster %s as running Flux was seen to accept it", async (name) => {
  const [story, { left, accepted }] = [STORIES[name], await readRecording(name)];
  await using world = await openWorld(story);
  if (story.hadFlux) {
    await world.installFlux();
    await story.beforeAdoption(world);
    await restore(world, left);
  }
  const { objects } = await playFairlead(world, story);
  expect(stateOf(world, objects)).toEqual(accepted);
});
