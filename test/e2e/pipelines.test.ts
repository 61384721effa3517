import { expect, it } from "vitest";
import { resume, suspend } from "../../shared/operate/actions.ts";
import { waitForRevision } from "../../shared/operate/wait/wait.ts";
import { cluster, configMap, gitRepository, kustomization, yaml } from "../support/manifests.ts";
import { appChart, helmRelease, helmRepository, inRepository } from "../support/releases.ts";
import { chartRepository } from "../support/remotes.ts";
import { useWorld } from "../support/world.ts";

const world = useWorld(["a"], { controllers: false });

const BY = { who: "ana", why: "an incident" };
const mapOf = (name, text) => ({ [`${name}/all.yaml`]: yaml(configMap(name, { text })) });
const textOf = async (name) => (await world.configMap("a", name))?.data.text;

/** `until` waits for an end. `stuck` answers what a wait says once it has said `text`, and fails if it ends instead. */
function waitsOf({ target: { ports } }) {
  const until = (unit, revision, say = () => {}, name = "a") =>
    waitForRevision(ports, { cluster: name, unit }, { revision, deadline: Date.now() + 90_000, say });
  const stuck = (unit, revision, text) => {
    const stop = (message) => {
      if (message.includes(text)) throw new Error("still waiting");
    };
    return expect(until(unit, revision, stop)).rejects.toThrow("still waiting");
  };
  return { until, stuck };
}

it("waits for a revision by history, whatever other units do", async () => {
  const charts = await chartRepository();
  charts.publish(appChart("one", { version: "1.9.0" }));
  const app = await world.repository(mapOf("far", "1"));
  const root = (text, ...more) => ({
    "root/all.yaml": yaml(
      kustomization("apps"),
      kustomization("broken"),
      gitRepository("app", app.url),
      kustomization("far", { sourceRef: { kind: "GitRepository", name: "app" } }),
      helmRepository("charts", charts.url),
      helmRelease("web", { chart: inRepository("app", "charts"), values: { text } }),
      ...more,
    ),
  });
  const fleet = yaml(cluster("a", { path: "./root" }));
  const pipeline = await world.pipeline({ "fleet/all.yaml": fleet, ...root("1"), ...mapOf("apps", "1") });
  const { repository, target } = pipeline;
  const { until, stuck } = waitsOf(pipeline);
  const local = (files) => repository.commit(files, { branch: "draft" });
  const publish = async (commit) => {
    await repository.git("push", "--force", "origin", `${commit}:refs/heads/main`);
    await pipeline.webhook();
  };

  // Neither the cluster nor the unit exists yet, and `broken` has no folder.
  expect(await until("apps", repository.first)).toMatchObject({
    result: "Ready",
    unit: "Kustomization/flux-system/apps",
  });
  expect(await until("web", repository.first)).toMatchObject({ result: "Ready" });
  expect(await until("broken", repository.first)).toMatchObject({ result: "Failed" });
  expect(await until(undefined, repository.first)).toMatchObject({
    result: "Failed",
    message: expect.stringContaining("broken"),
  });
  await expect(until(undefined, repository.first, undefined, "b")).rejects.toThrow('the fleet has no cluster "b"');
  await expect(until("apps", "main")).rejects.toThrow("is the branch main");

  // The first of two commits is never a head. The failure at the revision before does not end the wait.
  const fix = await local({ ...mapOf("broken", "2"), ...mapOf("new", "2"), ...root("2", kustomization("new")) });
  const head = await local({ README: "" });
  await stuck("broken", fix, "is Failed on");
  await stuck("new", fix, 'has no unit "new" yet');
  const waits = ["broken", "new", "web", "apps", "far", undefined].map(async (unit) => [
    (await until(unit, fix.slice(0, 7))).result,
    await textOf(unit ?? "web"),
  ]);
  await publish(head);
  expect(await Promise.all(waits)).toEqual(["2", "2", "2", "1", "1", "2"].map((text) => ["Ready", text]));

  // A force push puts a younger commit in the place of one that was deployed.
  await repository.git("reset", "--hard", fix);
  await repository.git("push", "--force", "origin", "draft");
  const rewritten = await local(mapOf("apps", "3"));
  await publish(rewritten);
  expect(await until("apps", `main@sha1:${rewritten}`)).toMatchObject({ result: "Ready" });
  const lost = await pipeline.cli("wait", "a", "apps", "--revision", head, "--timeout", "2s");
  expect(lost).toMatchObject({ code: 1, stdout: expect.stringContaining("Stopped waiting after 2s: ") });
  const kept = await pipeline.cli("wait", "a", "apps", "--revision", fix, "-o", "json");
  expect([kept.code, JSON.parse(kept.stdout)]).toMatchObject([0, { result: "Ready", revision: fix }]);

  // Other sources have revisions of their own.
  const skipped = await app.commit(mapOf("far", "2"));
  await app.commit(mapOf("far", "3"));
  expect([(await until(undefined, skipped)).result, await textOf("far")]).toEqual(["Ready", "3"]);
  await stuck("apps", skipped, "is known to have reached");
  await stuck("web", "1.10.0", "is Ready on 1.9.0");
  charts.publish(appChart("two", { version: "1.11.0" }));
  await pipeline.cli("sync");
  expect(await until("web", "1.10.0")).toMatchObject({ result: "Ready", message: expect.stringContaining("1.11.0") });

  // A suspended release has not got the values of a commit, although its parent is Ready on it.
  const web = { cluster: "a", unit: "HelmRelease/default/web" };
  await suspend(target.ports, web, BY);
  const values = await local(root("4", kustomization("new")));
  await publish(values);
  await stuck("web", values, "is Suspended");
  await resume(target.ports, web, BY);
  expect([(await until("web", values)).result, await textOf("web")]).toEqual(["Ready", "4"]);

  // A Rollout holds the cluster back from one commit, which takes nothing from the one before.
  const spec = { waves: [{ clusterSelector: {} }] };
  const rollout = { apiVersion: "fairlead.dev/v1", kind: "Rollout", metadata: { name: "default" }, spec };
  const inWaves = await local({ "fleet/rollout.yaml": yaml(rollout) });
  await publish(inWaves);
  expect(await until(undefined, inWaves)).toMatchObject({ result: "Ready" });
  await pipeline.cli("rollout", "pause");
  const held = await local(mapOf("apps", "5"));
  await publish(held);
  await expect.poll(() => pipeline.cluster("a")).toMatchObject({ state: "Waiting" });
  expect(await until(undefined, inWaves)).toMatchObject({ result: "Ready" });
  const late = await waitForRevision(target.ports, { cluster: "a", unit: "apps" }, { revision: held, deadline: 0 });
  expect(late).toMatchObject({ result: "TimedOut", message: expect.stringContaining("held back from") });
  await pipeline.cli("rollout", "resume");
  expect([(await until("apps", held)).result, await textOf("apps")]).toEqual(["Ready", "5"]);
});
