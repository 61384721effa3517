import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { chartFiles, under } from "../support/charts.ts";
import { cluster, configMap, kustomization, placement, yaml } from "../support/manifests.ts";
import { fleetOf, helmRelease } from "../support/releases.ts";
import { clusterResourceSet } from "../support/set-manifests.ts";
import { loadTable, scanTable } from "../support/table-dumps.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const chart = chartFiles(
  "app",
  {},
  {
    "templates/map.yaml": yaml(configMap("released", { v: "{{ .Values.v }}" })),
    "templates/secret.yaml": `{{ if .Values.secret }}\n${yaml({ apiVersion: "v1", kind: "Secret", metadata: { name: "added" } })}{{ end }}`,
  },
);
const version = (v) => ({
  "root/all.yaml": yaml(
    ...["changed", "shrunk", "same"].map((name) => kustomization(name)),
    helmRelease("web", { values: { v, secret: v === "2" } }),
  ),
  "changed/map.yaml": yaml(configMap("changed", { v })),
  "shrunk/map.yaml": yaml(configMap("stays"), ...(v === "1" ? [configMap("dropped")] : [])),
});

async function copyFolderOf(pipeline) {
  await pipeline.sync();
  await pipeline.up.stop();
  const copy = `${pipeline.data}-copy`;
  await cp(pipeline.data, copy, { recursive: true });
  await pipeline.start();
  return copy;
}

it("rolls nothing back when an older table is restored while the fleet repository is down", async () => {
  const files = { ...fleetOf("a"), ...under("app", chart), "same/map.yaml": yaml(configMap("same", { v: "Git's" })) };
  const pipeline = await world.pipeline({ ...files, ...version("1") }, { tick: "1h" });
  const setDown = (down) => world.git.setDown(pipeline.repository.name, down);
  await pipeline.ready(pipeline.repository.first);
  await pipeline.sync();
  const backup = await scanTable();
  const second = await pipeline.push(version("2"));
  await pipeline.ready(second);

  // Someone else's changes are still repaired without Git.
  setDown(true);
  await world.kubectl("a", "patch", "configmap", "same", "--type", "json", "-p", '[{"op":"remove","path":"/data/v"}]');
  await world.kubectl("a", "patch", "configmap", "changed", "-p", '{"data":{"v":"edited"}}');
  await world.kubectl("a", "delete", "configmap", "stays");
  await pipeline.sync();
  const live = () => Promise.all(["same", "changed", "stays"].map((name) => world.configMap("a", name)));
  expect(await live()).toMatchObject([{ data: { v: "Git's" } }, { data: { v: "2" } }, {}]);

  const writes = (await world.writes("a")).length;
  await loadTable(backup);
  const { units } = (await pipeline.sync()).clusters[0];
  const waiting = units.filter(({ state }) => state === "Waiting");
  expect(waiting.map(({ name }) => name)).toEqual(expect.arrayContaining(["changed", "shrunk", "web"]));
  expect(waiting.find(({ name }) => name === "web").message).toMatch(/^revision 2 of the release default\/web .* 503/);
  expect(await world.writes("a")).toHaveLength(writes);

  setDown(false);
  await pipeline.sync();
  await pipeline.ready(second);
  expect(await world.get("a", "/api/v1/namespaces/default/secrets/added")).toBeDefined();
  expect(await world.get("a", "/api/v1/namespaces/default/secrets/sh.helm.release.v1.web.v3")).toBeUndefined();
  expect(await world.configMap("a", "dropped")).toBeUndefined();
  expect(await world.configMap("a", "changed")).toMatchObject({ data: { v: "2" } });
});

it("undoes neither a deletion nor a set's later content, although neither shows in the cluster", async () => {
  const fleet = (...objects) => {
    const payload = configMap("payload", { objects: yaml(...objects) });
    const set = clusterResourceSet("set", [payload], { strategy: "Reconcile" });
    return { "fleet/all.yaml": yaml(cluster("a", { path: "./root" }, { addons: "yes" }), payload, set) };
  };
  const root = (...names) => ({ "root/all.yaml": yaml(...names.map((name) => configMap(name))) });
  const refused = configMap("Not_A_Name");
  const files = { ...fleet(configMap("of-set", { v: "1" }), refused), ...root("kept", "deleted") };
  const pipeline = await world.pipeline(files, { tick: "1h" });
  await pipeline.unitIs("a", "set", { state: "Failed" });
  await pipeline.sync();
  const backup = await scanTable();
  const second = await pipeline.push({ ...fleet(configMap("of-set", { v: "2" })), ...root("kept") });
  await pipeline.ready(second);
  await pipeline.sync();

  world.git.setDown(pipeline.repository.name, true);
  const writes = (await world.writes("a")).length;
  await loadTable(backup);
  const waiting = { state: "Waiting", message: expect.stringContaining("as after a restore") };
  expect((await pipeline.sync()).clusters[0].units).toMatchObject([waiting, waiting]);
  expect(await world.writes("a")).toHaveLength(writes);

  world.git.setDown(pipeline.repository.name, false);
  await pipeline.sync();
  await pipeline.ready(second);
  expect(await world.configMap("a", "deleted")).toBeUndefined();
  expect(await world.configMap("a", "of-set")).toMatchObject({ data: { v: "2" } });
});

it("repairs drift and rolls back after a kill while Git is down, and rolls nothing back from a copy of the data folder", async () => {
  const filesAt = (v, ...more) => {
    const payload = configMap("copied-payload", { objects: yaml(configMap("copied-of-set", { v }), ...more) });
    const set = clusterResourceSet("copied-set", [payload], { strategy: "Reconcile" });
    const placements = ["edited", "thinned"].map((name) => placement(name));
    return {
      "fleet/all.yaml": yaml(cluster("a", {}, { addons: "yes" }), ...placements, payload, set),
      "edited/map.yaml": yaml(configMap("edited", { v })),
      "thinned/all.yaml": yaml(configMap("remains"), ...(v === "1" ? [configMap("left")] : [])),
    };
  };
  const pipeline = await world.pipeline(filesAt("1", configMap("Not_A_Name")), { tick: "1h" });
  await pipeline.unitIs("a", "copied-set", { state: "Failed" });
  const copy = await copyFolderOf(pipeline);
  await pipeline.ready(await pipeline.push(filesAt("2")));
  await pipeline.sync();

  world.git.setDown(pipeline.repository.name, true);
  await pipeline.restart("SIGKILL");
  await world.kubectl("a", "delete", "configmap", "remains");
  await pipeline.sync();
  await expect.poll(() => world.configMap("a", "remains")).toBeDefined();
  for (const [command, v] of [
    ["rollback", "1"],
    ["unpin", "2"],
  ]) {
    expect(await pipeline.cli(command, "a", "edited", "--reason", "a test")).toMatchObject({ code: 0 });
    await expect.poll(() => world.configMap("a", "edited")).toMatchObject({ data: { v } });
    await pipeline.unitIs("a", "edited", { state: "Ready" });
  }

  const writes = (await world.writes("a")).length;
  const waiting = { state: "Waiting", message: expect.stringContaining("as after a restore") };
  for (const part of ["table", "."]) {
    await pipeline.up.stop();
    await rm(join(pipeline.data, part), { recursive: true });
    await cp(join(copy, part), join(pipeline.data, part), { recursive: true });
    await pipeline.start();
    await pipeline.sync();
    for (const unit of ["edited", "thinned", "copied-set"]) await pipeline.unitIs("a", unit, waiting);
    expect(await world.writes("a")).toHaveLength(writes);
  }
});

it("undoes no deletion and no set's change on returning to a folder whose copy has run, although no unit shows a later write", async () => {
  const filesAt = (v, ...more) => {
    const payload = configMap("whole-payload", { objects: yaml(configMap("whole-of-set", { v }), ...more) });
    const set = clusterResourceSet("whole-set", [payload], { strategy: "Reconcile" });
    return {
      "fleet/all.yaml": yaml(cluster("a", {}, { addons: "yes" }), placement("whole"), payload, set),
      "whole/all.yaml": yaml(configMap("whole-kept"), ...(v === "1" ? [configMap("whole-deleted")] : [])),
    };
  };
  const pipeline = await world.pipeline(filesAt("1", configMap("Not_A_Name")), { tick: "1h" });
  await pipeline.unitIs("a", "whole-set", { state: "Failed" });
  const copy = await copyFolderOf(pipeline);
  // The folder that returns is the original itself, as after a disk snapshot is put back.
  const original = `${pipeline.data}-original`;
  await pipeline.up.stop();
  await rename(pipeline.data, original);
  await rename(copy, pipeline.data);
  await pipeline.start();
  const second = await pipeline.push(filesAt("2"));
  await pipeline.ready(second);
  await pipeline.sync();

  world.git.setDown(pipeline.repository.name, true);
  await pipeline.up.stop();
  const writes = (await world.writes("a")).length;
  await rm(pipeline.data, { recursive: true });
  await rename(original, pipeline.data);
  await pipeline.start();
  await pipeline.restart("SIGKILL");
  await pipeline.sync();
  const waiting = { state: "Waiting", message: expect.stringContaining("as after a restore") };
  for (const unit of ["whole", "whole-set"]) await pipeline.unitIs("a", unit, waiting);
  expect(await world.writes("a")).toHaveLength(writes);

  world.git.setDown(pipeline.repository.name, false);
  await pipeline.sync();
  await pipeline.ready(second);
  expect(await world.configMap("a", "whole-deleted")).toBeUndefined();
  expect(await world.configMap("a", "whole-of-set")).toMatchObject({ data: { v: "2" } });
});
