import { createHmac } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderEditor } from "../../infra/local/folder-editor.ts";
import { sha256 } from "../../shared/formats/digest.ts";
import { resume, suspend } from "../../shared/operate/actions.ts";
import { waitForRevision } from "../../shared/operate/wait/wait.ts";
import { packFiles } from "../servers/archives.ts";
import { fairleadHere } from "../support/command-here.ts";
import { folderOf } from "../support/folder.ts";
import { cluster, configMap, gitRepository, kustomization, namespace, settings, yaml } from "../support/manifests.ts";
import { receiver } from "../support/notifications.ts";
import { appChart, helmRelease, helmRepository, inRepository, ociRepository } from "../support/releases.ts";
import { chartRepository, serve } from "../support/remotes.ts";
import { storedTexts } from "../support/stored-texts.ts";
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
  await repository.git("push", "origin", `${fix}:refs/tags/v1`);
  expect(await until("apps", "v1")).toMatchObject({ result: "Ready" });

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

  // A tag of a registry moves on, while another release keeps the pass busy with a hook that never ends.
  let layer = packFiles(mapOf("packed", "1"));
  const digestOf = (content) => `sha256:${sha256(content)}`;
  const manifest = () => JSON.stringify({ layers: [{ mediaType: "application/tar+gzip", digest: digestOf(layer) }] });
  const registry = await serve(({ url }, response) => response.end(url.includes("/blobs/") ? layer : manifest()));
  const more = [
    kustomization("new"),
    ociRepository("packed", `${registry.replace("http", "oci")}/app`, { insecure: true }),
    kustomization("packed", { sourceRef: { kind: "OCIRepository", name: "packed" } }),
    helmRelease("slow", { chart: inRepository("app", "charts"), values: { hooks: { "pre-install": { seconds: 1 } } } }),
  ];
  const busy = await local({ "fleet/rollout.yaml": null, ...root("6", ...more) });
  await publish(busy);
  expect([(await until("web", busy)).result, await textOf("web")]).toEqual(["Ready", "6"]);
  const earlier = digestOf(manifest());
  expect(await until("packed", earlier)).toMatchObject({ result: "Ready" });
  layer = packFiles(mapOf("packed", "2"));
  await stuck("packed", digestOf(manifest()), "is known to have reached");
  await pipeline.cli("sync");
  expect([(await until("packed", `latest@${digestOf(manifest())}`)).result, await textOf("packed")]).toEqual([
    "Ready",
    "2",
  ]);
  expect(await until("packed", earlier)).toMatchObject({ result: "Ready" });
  expect(await pipeline.unit("a", "slow")).toMatchObject({ state: "Progressing" });

  // A commit cannot reach a release if the unit that declares it fails to build.
  const unreadable = await local({ "root/bad.yaml": "a: [" });
  await publish(unreadable);
  expect(await until("web", unreadable)).toMatchObject({
    result: "Failed",
    message: expect.stringContaining("bad.yaml"),
  });
  const invalid = await local({ "fleet/all.yaml": yaml(cluster("a", { paht: "./root" })) });
  await publish(invalid);
  expect(await until(undefined, invalid)).toMatchObject({ result: "Failed", message: expect.stringContaining("paht") });
});

const hookPath = (token, name) => `/hook/${sha256(`${token}${name}flux-system`)}`;
const secret = (name, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: "flux-system" },
  stringData,
});

it("serves Receivers, and lends a cluster's credentials to wait and to render", async () => {
  const [password, first, second] = ["password-of-the-app", "first-token", "second-token"];
  const app = await world.repository(mapOf("private", "1"), { authorization: `Basic ${btoa(`me:${password}`)}` });
  const api = (...args) => world.clusters.get("a").request(...args);
  await api("POST", "/api/v1/namespaces", namespace("flux-system"));
  for (const one of [secret("hook", { token: first }), secret("login", { username: "me", password })])
    await api("POST", "/api/v1/namespaces/flux-system/secrets", one);
  const unit = kustomization("private", { sourceRef: { kind: "GitRepository", name: "app" } });
  unit.metadata.labels = { team: "shop" };
  const sources = (url) => [gitRepository("app", url, { secretRef: { name: "login" } }), unit];
  const github = receiver("github", {
    type: "github",
    events: ["push"],
    resources: [{ kind: "GitRepository", name: "app" }],
  });
  const drift = receiver("drift", {
    resourceFilter: "req.unit == res.metadata.name",
    resources: [{ kind: "Kustomization", name: "*", matchLabels: { team: "shop" } }],
  });
  const lost = receiver("lost", { resources: [{ kind: "Bucket", name: "none" }] });
  const root = (...more) => ({ "hooks/all.yaml": yaml(...sources(app.url), ...more) });
  const fleet = { "fleet/all.yaml": yaml(cluster("a", { path: "./hooks" }), settings({ statusObjects: "Always" })) };
  const pipeline = await world.pipeline({ ...fleet, ...root(github, drift, lost) });
  const { until } = waitsOf(pipeline);
  const call = async (path, body = "{}", headers = {}) => {
    const request = { method: "POST", body, headers: { "content-type": "application/json", ...headers } };
    return (await fetch(`http://127.0.0.1:${pipeline.up.port}${path}`, request)).status;
  };
  const asGitHub = (token, event = "push", signer = token) =>
    call(hookPath(token, "github"), "{}", {
      "x-github-event": event,
      "x-hub-signature-256": `sha256=${createHmac("sha256", signer).update("{}").digest("hex")}`,
    });
  expect(await until(undefined, pipeline.repository.first)).toMatchObject({ result: "Ready" });

  const RECEIVER = "/apis/notification.toolkit.fluxcd.io/v1/namespaces/flux-system/receivers/github";
  const shown = async () => (await world.get("a", RECEIVER))?.status;
  await expect.poll(shown).toMatchObject({ webhookPath: hookPath(first, "github"), conditions: [{ status: "True" }] });

  // The source's interval is an hour, so only the hook can bring the commits.
  const skipped = await app.commit(mapOf("private", "2"));
  await app.commit(mapOf("private", "3"));
  expect([await asGitHub("other"), await asGitHub(first, "push", "other"), await asGitHub(first, "ping")]).toEqual([
    404, 400, 400,
  ]);
  expect(await asGitHub(first)).toBe(200);
  await expect.poll(() => textOf("private")).toBe("3");
  expect(await until("private", skipped)).toMatchObject({ result: "Ready" });

  await api("DELETE", "/api/v1/namespaces/default/configmaps/private");
  const ofUnit = (body) => call(hookPath(first, "drift"), body);
  expect([await ofUnit("{}"), await ofUnit('{"unit":"other"}'), await ofUnit(" ".repeat(3 * 2 ** 20 + 1))]).toEqual([
    500, 200, 413,
  ]);
  expect(await textOf("private")).toBeUndefined();
  expect(await ofUnit('{"unit":"private"}')).toBe(200);
  await expect.poll(() => textOf("private")).toBe("3");
  expect(await call(hookPath(first, "lost"))).toBe(500);
  await pipeline.unitIs("a", "lost", {
    warnings: [expect.stringContaining("Bucket flux-system/none, does not exist")],
  });

  // A checkout gets the cluster's password for the host that has it already, and for no other.
  const seen = [];
  const other = await serve(({ headers }, response) => {
    seen.push(headers.authorization);
    response.writeHead(401).end();
  });
  const render = async (url) => {
    const cwd = await folderOf({ "hooks/all.yaml": yaml(...sources(url)) });
    const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    return fairleadHere({ cwd, env }, "render", ".", "--path=hooks", "--data", pipeline.data);
  };
  expect(await render(app.url)).toMatchObject({ code: 0, stdout: expect.stringContaining('text: "3"') });
  expect(await render(`${other}/app.git`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("flux-system/login was not sent"),
  });
  expect(seen).toEqual([undefined]);

  // The token is rotated, one Receiver is suspended and one removed.
  await api("PATCH", "/api/v1/namespaces/flux-system/secrets/hook", { stringData: { token: second } });
  await pipeline.push(root(github, { ...drift, spec: { ...drift.spec, suspend: true } }));
  const answers = async (token) => [
    await asGitHub(token),
    await call(hookPath(token, "drift")),
    await call(hookPath(token, "lost")),
  ];
  await expect.poll(() => answers(second)).toEqual([200, 503, 404]);
  await expect.poll(() => answers(first)).toEqual([404, 404, 404]);
  await expect.poll(shown).toMatchObject({ webhookPath: hookPath(second, "github") });
  const events = JSON.stringify(await world.get("a", "/api/v1/events"));
  const texts = [events, ...(await storedTexts()), await readFile(pipeline.logFile, "utf8")].join("\n");
  const digests = [first, second].map((token) => hookPath(token, "github").slice("/hook/".length));
  for (const hidden of [first, second, ...digests]) expect(texts).not.toContain(hidden);

  // An entry of the store wins. A cluster that cannot be visited serves nothing, and one that has left has no path.
  await folderEditor(join(pipeline.data, "secrets")).set(
    "sources/flux-system/hook",
    JSON.stringify({ token: "stored" }),
  );
  await pipeline.push({});
  await expect.poll(() => asGitHub("stored")).toBe(200);
  for (const [suspend, answer] of [
    [true, 503],
    [false, 200],
  ]) {
    await api("PATCH", RECEIVER, { spec: { suspend } });
    await pipeline.push({});
    await expect.poll(() => asGitHub("stored")).toBe(answer);
  }
  await pipeline.push({
    "fleet/all.yaml": yaml(cluster("a", { path: "./hooks", connection: { kubeconfig: { context: "none" } } })),
  });
  await expect.poll(() => asGitHub("stored")).toBe(503);
  await pipeline.push({ "fleet/all.yaml": "" });
  await expect.poll(() => asGitHub("stored")).toBe(404);
});
