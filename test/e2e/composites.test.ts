import { expect, it } from "vitest";
import { chartFiles, under } from "../support/charts.ts";
import { artifactGenerator, fromArtifact, helmChart } from "../support/composites.ts";
import { cluster, configMap, gitRepository, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["canary", "prod"], { controllers: false });

const release = (name, kind) => ({
  apiVersion: "helm.toolkit.fluxcd.io/v2",
  kind: "HelmRelease",
  metadata: { name, namespace: "flux-system" },
  spec: { chartRef: { kind, name }, releaseName: name, targetNamespace: "default", storageNamespace: "default" },
});
const template = yaml(configMap("NAME", { text: "{{ .Values.text }} {{ .Chart.Version }}" })).replace(
  "NAME",
  "{{ .Release.Name }}",
);
const version = (name) => ({ app: null, [`app/${name}.yaml`]: yaml(configMap(name)) });
const textOf = async (name) => (await world.configMap("prod", name)).data.text;

it("deploys sources made from others, and holds each underlying source to a fresh check and to the Rollout", async () => {
  const inner = await world.repository({ ...version("first"), "probe/map.yaml": yaml(configMap("probe")) });
  await inner.commit(version("stale"), { branch: "next" });
  const outer = await world.repository({
    ...under("web", chartFiles("web", {}, { "values.yaml": "text: default", "templates/map.yaml": template })),
    "other.yaml": "text: other",
  });
  const root = (branch) =>
    yaml(
      gitRepository("inner", inner.url, { ref: { branch } }),
      gitRepository("next", inner.url, { ref: { branch: "next" } }),
      gitRepository("outer", outer.url, { include: [{ repository: { name: "inner" }, fromPath: "app" }] }),
      gitRepository("charts", outer.url),
      artifactGenerator(
        "all",
        {
          fleet: "GitRepository/flux-system",
          outer: "GitRepository/outer",
          charts: "GitRepository/charts",
          next: "GitRepository/next",
        },
        {
          mix: ["@fleet/own/**", "@outer/inner/**"].map((from) => ({ from, to: "@artifact/" })),
          probe: [{ from: "@next/probe/**", to: "@artifact/" }],
          generated: [
            { from: "@charts/web/", to: "@artifact/" },
            { from: "@fleet/values.yaml", to: "@artifact/web/", strategy: "Merge" },
          ],
        },
      ),
      fromArtifact("mix"),
      fromArtifact("probe"),
      release("generated", "ExternalArtifact"),
      helmChart("named", {
        chart: "web",
        sourceRef: { kind: "GitRepository", name: "charts" },
        valuesFiles: ["other.yaml"],
      }),
      release("named", "HelmChart"),
    );
  const waves = world.names.map((env) => ({ clusterSelector: { matchLabels: { env } } }));
  const pipeline = await world.pipeline({
    "fleet/all.yaml": yaml(...world.names.map((env) => cluster(env, { path: "./root" }, { env })), {
      apiVersion: "fairlead.dev/v1",
      kind: "Rollout",
      metadata: { name: "default" },
      spec: { waves },
    }),
    "root/all.yaml": root("main"),
    "own/map.yaml": yaml(configMap("own")),
    "values.yaml": "text: merged",
  });
  await pipeline.ready(pipeline.repository.first);
  for (const name of ["own", "first"]) expect(await world.configMap("prod", name)).toBeDefined();
  const { revision } = await pipeline.unit("prod", "generated");
  expect(await textOf("generated")).toBe(`merged 1.0.0+${revision.replace("latest@sha256:", "").slice(0, 12)}`);
  expect(await textOf("named")).toBe("other 1.0.0+1");

  // The switch is two sources away from the unit, and the remote that it leaves alone is down.
  await inner.commit(version("fresh"), { branch: "next" });
  world.git.setDown(outer.name, true);
  await pipeline.ready(await pipeline.push({ "root/all.yaml": root("next") }));
  await expect.poll(() => world.configMap("prod", "fresh")).toBeDefined();
  for (const name of world.names) {
    expect((await world.writes(name)).filter(({ uri }) => uri.includes("/stale"))).toEqual([]);
  }
  expect(await pipeline.unit("prod", "generated")).toMatchObject({ revision });

  await pipeline.push({ ...version("unwanted"), "app/bad.yaml": yaml(configMap("Not_A_Name")) }, inner, {
    branch: "next",
  });
  await expect.poll(async () => (await pipeline.cluster("prod")).message).toMatch(/halted by canary/);
  expect(await world.configMap("prod", "unwanted")).toBeUndefined();
});
