import { expect, it } from "vitest";
import { chartFiles, under } from "../support/charts.ts";
import { yaml } from "../support/manifests.ts";
import { appChart, fleetOf, helmRelease, inGit, releasesIn } from "../support/releases.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"]);
const releases = releasesIn(world);

it("deploys beside a release that waits on its hook, refuses a greedy chart alone, and takes the hook's fix", async () => {
  const root = (stuck, text, ...more) => ({
    "root/all.yaml": yaml(
      helmRelease("stuck", { values: stuck, timeout: "15m", upgrade: { remediation: { retries: 1 } } }),
      helmRelease("other", { values: { text }, timeout: "15m" }),
      ...more,
    ),
  });
  const pipeline = await world.pipeline({
    ...fleetOf("a"),
    ...under("app", appChart()),
    ...under("greedy", chartFiles("greedy", {}, { "templates/a.yaml": "{{ range until 1000000000 }}{{ end }}" })),
    ...root({}, "first"),
  });
  await pipeline.ready(pipeline.repository.first);

  const hooked = { text: "stuck", hooks: { "pre-upgrade": { seconds: 3600 } } };
  await pipeline.push(root(hooked, "first"));
  await expect.poll(() => releases.runningHook("stuck-pre-upgrade")).toBeDefined();
  await pipeline.push(root(hooked, "second", helmRelease("greedy", { chart: inGit("greedy") })));
  await pipeline.unitIs("a", "greedy", {
    state: "Failed",
    message: expect.stringContaining("the memory that helm needs is over the limit of 512 MiB"),
  });
  await expect.poll(async () => (await releases.data("other")).text).toBe("second");
  expect(await releases.history("stuck")).toEqual(["deployed", "pending-upgrade"]);

  await pipeline.ready(await pipeline.push(root({ text: "fixed" }, "second")));
  expect((await releases.data("stuck")).text).toBe("fixed");
  expect(await releases.history("stuck")).toEqual(["superseded", "failed", "deployed"]);
  expect(await releases.runningHook("stuck-pre-upgrade")).toBeDefined();
  expect((await pipeline.log("worker started")).filter((entry) => entry.function === "apply")).toHaveLength(1);
});
