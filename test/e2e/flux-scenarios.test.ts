import { readdir } from "node:fs/promises";
import { beforeAll, describe, expect, it } from "vitest";
import { compareBatch } from "../conformance/live/compare.ts";
import { readListed } from "../conformance/live/differences.ts";
import { FIXTURES } from "../conformance/live/fixtures.ts";
import { inBatches, loadScenarios, selectScenarios } from "../conformance/live/scenarios.ts";

const all = await loadScenarios();
const recorded = selectScenarios(all, []);

describe.for([...inBatches(recorded)].map(([batch, scenarios]) => ({ batch, scenarios })))(
  "the batch $batch",
  ({ scenarios }) => {
    let results;
    beforeAll(async () => {
      results = await compareBatch(scenarios);
    }, 1_200_000);

    it.for(scenarios.map(({ name }) => name))("ends each step of %s as Flux did, or as is listed", (name) => {
      expect(results.find((result) => result.name === name).faults).toEqual([]);
    });
  },
);

it("has a scenario for each fixture and for each listed difference", async () => {
  expect((await readdir(FIXTURES)).sort()).toEqual(recorded.map(({ name }) => `${name}.yaml`).sort());
  expect(readListed().filter(({ scenario }) => !all.some(({ name }) => name === scenario))).toEqual([]);
});
