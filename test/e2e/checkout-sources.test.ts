import { expect, it } from "vitest";
import { under } from "../support/charts.ts";
import { folderOf } from "../support/folder.ts";
import { configMap, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { appChart, fleetOf, helmRelease, inGit, releasesIn } from "../support/releases.ts";
import { fairlead, useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });

async function render(files) {
  const { stdout } = await fairlead("render", await folderOf(files), "--path=root", "-o", "json");
  return Object.fromEntries(JSON.parse(stdout).units.map((unit) => [unit.name, unit]));
}

it("hides ignored files from a chart in Git, on a cluster and in render", async () => {
  const broken = '{{ fail "this file is ignored" }}';
  const charts = await world.repository({
    ".sourceignore": "by-file.yaml\n",
    ...under("app", appChart("seen", {}, { "templates/by-file.yaml": broken, "templates/by-spec.yaml": broken })),
  });
  const files = {
    ...fleetOf("a"),
    "root/all.yaml": yaml(
      gitRepository("charts", `${charts.url}/`, { ignore: "by-spec.yaml" }),
      helmRelease("web", { chart: inGit("app", "charts") }),
    ),
  };
  expect((await render(files)).web).toMatchObject({ error: null, objects: [{ data: { mark: "seen" } }] });
  const pipeline = await world.pipeline(files);
  await pipeline.ready(pipeline.repository.first);
  expect((await releasesIn(world).data("web")).mark).toBe("seen");
});

it("renders with the URL rewrites of Settings that it finds in the checkout, however a URL is spelt", async () => {
  const mirror = await world.repository({ "map/map.yaml": yaml(configMap("map")) });
  const from = "https://git.invalid/team/app";
  const spellings = { plain: from, suffixed: `${from}.git`, slashed: `${from}/`, both: `${from}.git/` };
  const units = await render({
    "config/settings.yaml": yaml({
      apiVersion: "fairlead.dev/v1",
      kind: "Settings",
      metadata: { name: "default" },
      spec: { urlRewrites: [{ from, to: mirror.url }] },
    }),
    "root/all.yaml": yaml(
      ...Object.entries(spellings).flatMap(([name, url]) => [
        gitRepository(name, url),
        kustomization(name, { path: "./map", sourceRef: { kind: "GitRepository", name } }),
      ]),
    ),
  });
  for (const name of Object.keys(spellings)) {
    expect(units[name], name).toMatchObject({ error: null, objects: [{ metadata: { name: "map" } }] });
  }
});
