import { expect, it } from "vitest";
import { chartFiles, under } from "../support/charts.ts";
import { cluster, yaml } from "../support/manifests.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"]);

const chart = (mark) =>
  under(
    "web",
    chartFiles("web", undefined, {
      "templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {mark: ${mark}, revision: "{{ .Release.Revision }}", id: "{{ .Values.id }}"}`,
    }),
  );

it("runs the Helm Operator's HelmRelease by its chart's content, and keeps its last good version", async () => {
  const charts = await world.repository(chart("one"));
  const root = (spec) => ({
    "root/web.yaml": yaml({
      apiVersion: "helm.fluxcd.io/v1",
      kind: "HelmRelease",
      metadata: { name: "web" },
      spec: { chart: { git: charts.url, ref: "main", path: "web" }, values: { id: "ID" }, ...spec },
    }).replace("id: ID", "id: 9007199254740993"),
  });
  const pipeline = await world.pipeline({ "fleet/a.yaml": yaml(cluster("a", { path: "./root" })), ...root() });
  const data = async () => (await world.configMap("a", "default-web"))?.data;
  await pipeline.ready(pipeline.repository.first);
  expect(await data()).toEqual({ mark: "one", revision: "1", id: "9007199254740993" });

  const unrelated = await pipeline.push({ "README.md": "" }, charts);
  await pipeline.unitIs("a", "web", { state: "Ready", revision: expect.stringContaining(unrelated) });

  await pipeline.push(root({ timeout: "soon" }));
  await pipeline.unitIs("a", "web", { state: "Invalid", message: expect.stringContaining('spec.timeout is "soon"') });
  await pipeline.push(chart("two"), charts);
  await expect.poll(data).toMatchObject({ mark: "two", revision: "2" });
});
