import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { FleetFollower } from "../../infra/ui/fleet-follower.ts";
import { pinsInUse } from "../../shared/fleet/collect.ts";
import { digestOf } from "../../shared/formats/digest.ts";
import { force, resume, retry, suspend } from "../../shared/operate/actions.ts";
import { readEvents } from "../../shared/operate/events.ts";
import { readHistory } from "../../shared/operate/history.ts";
import { rollback, unpin } from "../../shared/operate/rollback.ts";
import { readTree } from "../../shared/operate/tree.ts";
import { explain } from "../../shared/operate/why.ts";
import { historiesOf } from "../../shared/store/records/history.ts";
import { under } from "../support/charts.ts";
import { fairleadHere } from "../support/command-here.ts";
import { configMap, kustomization, namespace, yaml } from "../support/manifests.ts";
import { appChart, fleetOf, helmRelease, releasesIn } from "../support/releases.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });
const releases = releasesIn(world);

const BY = { who: "ana", why: "an incident" };
const [APPS, WEB] = ["Kustomization/flux-system/apps", "HelmRelease/default/web"];
const SECRET = "text-of-a-secret";

const version = (text) => ({
  "root/all.yaml": yaml(
    kustomization("apps", { postBuild: { substituteFrom: [{ kind: "Secret", name: "vars" }] } }),
    helmRelease("web", { maxHistory: 20, values: { text, extra: [configMap("extra", {}, { namespace: "later" })] } }),
    kustomization("last", { dependsOn: [{ kind: "HelmRelease", namespace: "default", name: "web" }] }),
  ),
  "apps/all.yaml": yaml(
    configMap("apps", { text }),
    kustomization("hidden", { commonMetadata: { labels: { text: "${TEXT}" } } }),
  ),
  "last/all.yaml": yaml(configMap("last")),
  "hidden/all.yaml": yaml(configMap("hidden")),
});
const texts = async () => [(await releases.data("apps"))?.text, (await releases.data("web"))?.text];

it("explains, retries, suspends, rolls back and forces, also while Git is down", async () => {
  const create = (path, object) => world.clusters.get("a").request("POST", `/api/v1/${path}`, object);
  await create("namespaces", namespace("flux-system"));
  await create("namespaces/flux-system/secrets", { metadata: { name: "vars" }, stringData: { TEXT: SECRET } });
  const pipeline = await world.pipeline({ ...fleetOf("a"), ...under("app", appChart()), ...version("one") });
  const { ports } = pipeline.target;
  const json = async (...args) => JSON.parse((await pipeline.cli(...args, "-o", "json")).stdout);
  const states = async (id) => (await readHistory(ports, "a", id)).map(({ state }) => state);
  const fromSummary = async () => (await new FleetFollower(ports, 0).next()).clusters[0].state;
  const clusterIs = async (fields) => {
    await expect.poll(() => pipeline.cluster("a")).toMatchObject(fields);
    await expect.poll(fromSummary).toBe(fields.state);
  };

  // A release that has no retries left rests until it is asked.
  await pipeline.unitIs("a", "web", { state: "Failed", message: expect.stringContaining("no retries are left") });
  await pipeline.unitIs("a", "last", { state: "Waiting" });
  expect(await explain(ports, "a", "last")).toMatchObject({
    chain: [{ name: "Kustomization/flux-system/last" }, { name: WEB, state: "Failed" }],
    fix: { command: `fairlead retry a ${WEB} --reason 'the cause is gone'` },
  });
  await clusterIs({ state: "Failed" });
  await create("namespaces", namespace("later"));
  await retry(ports, { cluster: "a", unit: WEB }, BY);
  await pipeline.ready(pipeline.repository.first);

  // A suspended unit stays behind, and catches up while Git is down.
  await suspend(ports, { cluster: "a", unit: APPS }, BY);
  await pipeline.unitIs("a", "apps", { state: "Suspended", message: "suspended by ana: an incident" });
  await pipeline.push(version("two"));
  await expect.poll(() => states(WEB)).toEqual(["Ready", "Ready", "Failed"]);
  expect(await texts()).toEqual(["one", "two"]);
  world.git.setDown(pipeline.repository.name, true);
  await resume(ports, { cluster: "a", unit: APPS }, BY);
  await expect.poll(() => states(APPS)).toEqual(["Ready", "Ready"]);
  expect(await states("Kustomization/flux-system/last")).toEqual(["Ready"]);

  // A release gets back its values.
  expect(await json("rollback", "a", "web", "--reason", "too slow")).toMatchObject({ unit: WEB, why: "too slow" });
  await expect.poll(texts).toEqual(["two", "one"]);
  await clusterIs({ state: "Held", interventions: [{ type: "rollback", unit: WEB }] });
  await expect(rollback(ports, { cluster: "a", unit: "hidden" }, "1", BY)).rejects.toThrow("holds secret text");

  // A suspension of the fleet outranks a cluster's rollback, whose snapshot only the history still names.
  await suspend(ports, {}, BY);
  await pipeline.unitIs("a", "apps", { state: "Suspended" });
  await expect(resume(ports, { cluster: "a" }, BY)).rejects.toThrow("`fairlead resume --fleet`");
  const [first] = (await ports.records.read(historiesOf("a").ref(APPS))).value;
  expect(await pinsInUse(ports)).toContain(digestOf(first.fleet.artifact.pin));
  expect(await rollback(ports, { cluster: "a" }, undefined, BY)).toContain(pipeline.repository.first);
  expect(await pipeline.cluster("a")).toMatchObject({ state: "Suspended" });
  await resume(ports, {}, BY);
  await expect.poll(texts).toEqual(["one", "one"]);
  await unpin(ports, { cluster: "a", unit: WEB }, BY);
  await unpin(ports, { cluster: "a" }, BY);
  await expect.poll(texts).toEqual(["two", "two"]);
  await clusterIs({ state: "Ready" });

  // Forcing writes what is in place already, once.
  const applies = async () => (await world.writes("a")).filter(({ uri }) => uri.includes("/configmaps/apps")).length;
  const [applied, revisions] = [await applies(), (await releases.history("web")).length];
  await force(ports, { cluster: "a" }, BY);
  await expect.poll(async () => (await releases.history("web")).length).toBe(revisions + 1);
  await pipeline.sync();
  expect([await applies(), (await releases.history("web")).length]).toEqual([applied + 1, revisions + 1]);

  expect((await explain(ports, "a")).chain.map(({ kind }) => kind)).toEqual(["cluster", "mirror"]);
  expect(await readTree(ports, "a", APPS)).toMatchObject([
    { units: [{ name: "hidden" }], objects: [{ name: "apps" }] },
  ]);
  const events = await readEvents(ports, { cluster: "a" });
  expect(events.flatMap(({ who, type }) => (who ? [type] : [])).join(" ")).toBe(
    "retry suspend resume rollback suspend rollback resume unpin unpin force",
  );
  expect(JSON.stringify([events, await ports.records.partition(historiesOf("a").pk)])).not.toContain(SECRET);
  const { logs } = await json("logs", "a", "web");
  expect(logs).toContainEqual(expect.objectContaining({ function: "apply", message: "unit failed" }));
  expect(logs.filter(({ fields }) => fields.unit !== WEB)).toEqual([]);

  // Each command that `why` gives for two failures works in a shell. A unit with secret text has no rollback.
  world.git.setDown(pipeline.repository.name, false);
  await pipeline.push({ "last/all.yaml": "{", "hidden/all.yaml": "{" });
  for (const name of ["last", "hidden"]) await pipeline.unitIs("a", name, { state: "Failed" });
  const { code, stdout } = await fairleadHere({}, "why", "a", "--data", pipeline.data);
  expect([code, stdout.match(/^Cause .*/gm)]).toEqual([1, ["Cause 1 of 2:", "Cause 2 of 2:"]]);
  const answers = [];
  for (const line of stdout.match(/^ {2}fairlead .*/gm)) {
    const words = execFileSync("sh", ["-c", `fairlead() { printf '%s\\n' "$@"; }; ${line}`], { encoding: "utf8" });
    answers.push(await fairleadHere({}, ...words.trim().split("\n")));
  }
  expect(answers).toMatchObject(
    [/^Retrying \S+hidden/, /^Retrying \S+last/, /^Pinned \S+last/].map((text) => ({
      code: 0,
      stdout: expect.stringMatching(text),
    })),
  );
  await pipeline.unitIs("a", "last", { state: "Ready" });
});
