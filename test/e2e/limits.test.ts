import { expect, it } from "vitest";
import { LIMITS, overLimit } from "../../shared/model/limits.ts";
import { configMap, kustomization, yaml } from "../support/manifests.ts";
import { fleetOf } from "../support/releases.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const mapIn = (folder, text) => ({ [`${folder}/all.yaml`]: yaml(configMap(folder, { text })) });
const textsOf = (...names) => Promise.all(names.map(async (name) => (await world.configMap("a", name))?.data.text));

it("refuses each unit that is past a limit alone, prunes nothing of it, and takes up its fix", async () => {
  const filesAt = (text) => ({
    ...mapIn("many", text),
    ...mapIn("deep", text),
    ...mapIn("parent", text),
    ...mapIn("neighbour", text),
  });
  const pipeline = await world.pipeline(
    {
      ...fleetOf("a"),
      ...filesAt("first"),
      "root/all.yaml": yaml(
        ...["many", "deep", "neighbour"].map((name) => kustomization(name)),
        kustomization("parent", { wait: true }),
      ),
    },
    { tick: "1h" },
  );
  await pipeline.ready(pipeline.repository.first);

  const url = `http://127.0.0.1:${pipeline.up.port}/webhook`;
  const answer = await fetch(url, { method: "POST", body: Buffer.alloc(LIMITS.webhook.max * 2) });
  expect([answer.status, await answer.json()]).toEqual([413, { message: overLimit("the payload", LIMITS.webhook) }]);

  const numbered = (_, at) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: map-${at}}\n`;
  await pipeline.push({
    ...mapIn("neighbour", "second"),
    "many/all.yaml": Array.from({ length: LIMITS.objectsPerUnit.max + 1 }, numbered).join("---\n"),
    "deep/all.yaml": `${numbered(0, 0)}data: ${"[".repeat(300)}${"]".repeat(300)}\n`,
    "parent/units.yaml": yaml(
      kustomization("parent"),
      kustomization("child", { path: "./neighbour", dependsOn: [{ name: "parent" }] }),
    ),
  });
  const failed = (text) => ({ state: "Failed", message: expect.stringContaining(text) });
  const [parent, child] = ["parent", "child"].map((name) => `Kustomization flux-system/${name}`);
  await pipeline.unitIs("a", "many", failed(overLimit("the unit", LIMITS.objectsPerUnit)));
  await pipeline.unitIs("a", "deep", failed(overLimit("the nesting of values", LIMITS.yamlDepth)));
  await pipeline.unitIs("a", "child", failed(`cycle with wait or healthChecks: ${child} → ${parent} → ${child}`));
  await pipeline.unitIs("a", "parent", { warnings: [expect.stringContaining(`cycle: ${parent} → ${parent}`)] });
  await expect.poll(() => textsOf("neighbour")).toEqual(["second"]);
  expect(await textsOf("many", "deep")).toEqual(["first", "first"]);

  await pipeline.ready(await pipeline.push({ ...filesAt("third"), "parent/units.yaml": null }));
  expect(await textsOf("many", "deep", "parent", "neighbour")).toEqual(Array(4).fill("third"));
});
