import { createHmac, generateKeyPairSync, randomUUID } from "node:crypto";
import { expect, it } from "vitest";
import { refOf } from "../../../shared/api/manifest.ts";
import { DEFAULT_SETTINGS } from "../../../shared/api/settings.ts";
import { unitIdOf } from "../../../shared/api/unit-id.ts";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { ClusterObjects } from "../../../shared/cluster/objects/objects.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import { deliverNotices } from "../../../shared/notify/deliver.ts";
import { runAlerts } from "../../../shared/pass/alerts/alerts.ts";
import { readProviderSecrets } from "../../../shared/pass/alerts/provider-secrets.ts";
import { Ledger } from "../../../shared/store/ledger/ledger.ts";
import { MemoryCluster } from "../../simulation/stand-ins/cluster.ts";
import { kustomization } from "../../support/manifests.ts";
import { alert, provider, startReceiver } from "../../support/notifications.ts";
import { useStores } from "../../support/stores.ts";

const handle = useStores();
const [ONE, TWO] = ["1", "2"].map((digit) => digit.repeat(40));
const HOSTILE = "<!channel> <@U1> @everyone <at>Bo</at> [a](https://a.invalid) www.a.invalid ``` &lt;";

/** Clusters as their records have them, the two ends of the notifications, and a provider on loopback. */
async function fleetWith(secrets = () => ({})) {
  const receiver = await startReceiver();
  const store = { "mirror-key": "key", "sealing-key": "key", ...secrets(receiver.url) };
  const woken = new Set();
  let now = Date.now();
  const ports = {
    ...handle.ports,
    clock: { now: () => now },
    queues: { send: async (hints) => hints.map(({ key }) => woken.add(key)) },
    secrets: { get: async (name) => (typeof store[name] === "object" ? JSON.stringify(store[name]) : store[name]) },
  };
  const suffix = randomUUID().slice(0, 4);
  async function cluster(name, manifests, { mode, flags = {} } = {}) {
    const ledger = await Ledger.open(ports, `${name}-${suffix}`, KINDS);
    const declare = (manifest, more) =>
      ledger.declarations.set(unitIdOf(refOf(manifest)), { manifest, change: "", viaFleet: true, ...more });
    const api = new MemoryCluster(name, () => {});
    const objects = new ClusterObjects({ request: async (request) => api.answer(request) });
    const pass = async (through = ports) => {
      now++;
      if (!api.isDown) await readProviderSecrets(ports, ledger, objects);
      return runAlerts(through, ledger, { mode, settings: { ...DEFAULT_SETTINGS, flags } });
    };
    const set = (state, commit, message = "", id = "Kustomization/flux-system/apps") => {
      const revision = `main@sha1:${commit}`;
      const artifact = { revision, since: 0, recipe: { by: "checkout", sparse: [], include: [] }, parts: {} };
      return ledger.statuses.set(id, { state, message, failures: 0, target: commit, tried: revision, artifact });
    };
    const turn = (...status) => set(...status).then(() => pass());
    for (const manifest of [kustomization("apps"), ...manifests]) await declare(manifest);
    await pass();
    return { name: ledger.cluster, ledger, api, declare, pass, set, turn };
  }
  const run = (key) => deliverNotices(ports, { key, signal: new AbortController().signal, remainingMs: () => 1e6 });
  const errors = [];
  async function deliver() {
    now += 60_000;
    for (const key of woken) await run(key).catch((error) => errors.push(error.message));
    return receiver.requests.splice(0);
  }
  const messages = async () => (await deliver()).map(({ body }) => body.message);
  const hook = (spec) => [alert("a", spec), provider("a", { address: receiver.url })];
  return { receiver, ports, woken, errors, cluster, run, deliver, messages, hook };
}

it("tells a change once, for all the clusters that report it in time", async () => {
  const fleet = await fleetWith();
  const clusters = [];
  for (const env of ["a", "b"]) clusters.push(await fleet.cluster(env, fleet.hook({ eventMetadata: { env } })));
  for (const cluster of clusters) await cluster.turn("Failed", ONE, "denied");
  expect(await fleet.run([...fleet.woken][0])).toHaveProperty("dueAt");
  expect((await fleet.deliver()).map(({ body }) => body)).toMatchObject([
    {
      involvedObject: { kind: "Kustomization", namespace: "flux-system", name: "apps" },
      severity: "error",
      message: "denied",
      metadata: { env: "a, b", clusters: clusters.map(({ name }) => name).join() },
    },
  ]);
  await clusters[0].turn("Progressing", ONE);
  await clusters[0].turn("Failed", ONE, "denied again");
  expect(await fleet.deliver()).toEqual([]);
  await clusters[0].ledger.updateStatus({ fault: { state: "Unreachable", message: "no answer" } });
  await clusters[0].pass();
  expect(await fleet.messages()).toEqual(["Unreachable: no answer"]);
});

it("keeps a failing provider's notices in order, serves others, and follows a corrected address", async () => {
  const fleet = await fleetWith();
  const down = (path) => provider("down", { address: fleet.receiver.url + path, timeout: "200ms" });
  fleet.receiver.answer = ({ path }) => (path === "/private" ? undefined : [200]);
  const cluster = await fleet.cluster("a", [alert("down"), down("/private"), ...fleet.hook()]);
  await cluster.turn("Failed", ONE, "denied");
  await cluster.turn("Ready", TWO);
  const both = ["denied", `Applied revision: main@sha1:${TWO}`];
  expect(await fleet.messages()).toEqual(both);
  expect(fleet.errors).toEqual(["Provider flux-system/down: it gave no usable answer in time"]);
  await cluster.declare(down("/fixed"));
  await cluster.pass();
  expect(await fleet.messages()).toEqual(both);
  expect(fleet.errors).toHaveLength(1);
});

it("tells of a recovery although the run that told of the failure died", async () => {
  const fleet = await fleetWith();
  const cluster = await fleet.cluster("a", fleet.hook());
  await cluster.turn("Ready", ONE);
  await fleet.deliver();
  await cluster.set("Failed", ONE, "denied");
  const dying = { ...fleet.ports, queues: { send: () => Promise.reject(new Error("died")) } };
  await expect(cluster.pass(dying)).rejects.toThrow("died");
  await cluster.turn("Ready", ONE);
  expect(await fleet.messages()).toEqual(["denied", expect.stringContaining("Applied")]);
});

it.each([
  ["the fleet's Alert hears other namespaces", {}, ["platform", "tenant's"]],
  ["a tenant's Alert hears only its own", { alert: ["team/sa"] }, ["tenant's"]],
  ["so does one whose Provider is a tenant's", { provider: ["team/sa"] }, ["tenant's"]],
  ["noCrossNamespaceRefs binds every Alert", { flags: { noCrossNamespaceRefs: true } }, []],
  ["an observed cluster is silent", { mode: "Observe" }, []],
  ["an excluded message is not sent", { spec: { exclusionList: ["(?i)^PLAT"] } }, ["tenant's"]],
])("%s", async (_, options, heard) => {
  const fleet = await fleetWith();
  const cluster = await fleet.cluster("a", [], options);
  const eventSources = [{ kind: "Kustomization", name: "*", namespace: "flux-system" }];
  await cluster.declare(alert("a", { eventSources, ...options.spec }, "team"), { tenants: options.alert });
  await cluster.declare(provider("a", { address: fleet.receiver.url }, "team"), { tenants: options.provider });
  await cluster.declare(kustomization("theirs"), { tenants: ["team/sa"] });
  await cluster.set("Failed", ONE, "tenant's", "Kustomization/flux-system/theirs");
  await cluster.turn("Failed", ONE, "platform");
  expect((await fleet.messages()).sort()).toEqual(heard);
});

it.each([
  [{ secretRef: { name: "hook" } }, "neither sources/a-"],
  [{ type: "telegram" }, 'spec.type "telegram" is not supported'],
  [{ proxy: "http://127.0.0.1" }, "spec.proxy is not supported"],
  [{ address: "file:///x" }, "needs an HTTP or HTTPS URL"],
  [{ type: "generic-hmac" }, "needs a token"],
])("reports why a Provider with %j sends nothing", async (spec, warning) => {
  const fleet = await fleetWith((address) => ({ "sources/other/hook": { address } }));
  const cluster = await fleet.cluster("a", [alert("a"), provider("a", { address: fleet.receiver.url, ...spec })]);
  await cluster.turn("Failed", ONE, "denied");
  expect(cluster.ledger.statuses.get("Alert/flux-system/a").warnings).toEqual([expect.stringContaining(warning)]);
  expect(fleet.woken.size).toBe(0);
});

/** The requests for a failure and for the recovery from it. */
async function requestsOf(type, { path = "/hook", spec, secret = () => ({ token: "t" }), answer } = {}) {
  const fleet = await fleetWith((url) => ({ "sources/flux-system/s": { address: url + path, ...secret(url) } }));
  if (answer) fleet.receiver.answer = answer;
  const through = provider("a", { type, channel: "c", secretRef: { name: "s" } });
  const cluster = await fleet.cluster("a", [alert("a", { summary: HOSTILE, ...spec }), through]);
  await cluster.turn("Failed", ONE, HOSTILE);
  await cluster.turn("Ready", TWO);
  return Object.assign(await fleet.deliver(), { errors: fleet.errors, cluster: cluster.name });
}

it.each([
  ["slack", { channel: "c", attachments: [{ blocks: [{}, { text: { type: "plain_text" } }] }] }],
  ["discord", { allowed_mentions: { parse: [] }, embeds: [{ description: expect.stringMatching(/^```[^`]*```$/) }] }],
  ["msteams", { attachments: [{ content: { type: "AdaptiveCard" } }] }],
  ["pagerduty", { routing_key: "c", event_action: "trigger", payload: { severity: "error" } }],
  ["alertmanager", [{ labels: { alertname: "FluxKustomizationReconciliationfailed", name: "apps" } }]],
])("keeps text as text for %s", async (type, payload) => {
  const [{ body, raw }] = await requestsOf(type);
  expect(body).toMatchObject(payload);
  expect(raw).toContain("everyone");
  expect(raw).not.toMatch(/[<>]|@everyone|\]\(|:\/\/|www\.|&lt;|"TextBlock"|mrkdwn/);
});

it("ends an incident and an alert, although the Alert asks only for errors", async () => {
  const spec = { eventSeverity: "error" };
  const [trigger, resolve] = await requestsOf("pagerduty", { spec });
  expect(resolve).toMatchObject({
    path: "/v2/enqueue",
    body: { event_action: "resolve", dedup_key: trigger.body.dedup_key },
  });
  const [firing, ended] = (await requestsOf("alertmanager", { spec })).map(({ body }) => body[0]);
  expect(ended).toMatchObject({ labels: firing.labels, endsAt: ended.startsAt });
  expect(firing.endsAt > ended.endsAt).toBe(true);
  expect(await requestsOf("slack", { spec })).toHaveLength(1);
});

it("ends Alertmanager's alert, although the commit that mends a unit changes its annotations", async () => {
  const fleet = await fleetWith();
  const notifiers = [
    alert("a", { eventMetadata: { team: "web" } }),
    provider("a", { type: "alertmanager", address: fleet.receiver.url }),
  ];
  const cluster = await fleet.cluster("a", notifiers);
  const tell = async (image, ...status) => {
    const unit = kustomization("apps");
    const annotations = { "event.toolkit.fluxcd.io/image": image };
    await cluster.declare({ ...unit, metadata: { ...unit.metadata, annotations } });
    await cluster.turn(...status);
    return (await fleet.deliver())[0].body[0];
  };
  const firing = await tell("v1", "Failed", ONE, "denied");
  expect((await tell("v2", "Ready", TWO)).labels).toEqual(firing.labels);
  expect(firing).toMatchObject({ labels: { team: "web" }, annotations: { image: "v1" } });
});

it("signs the body, and adds the secret's headers", async () => {
  const [{ raw, headers }] = await requestsOf("generic-hmac", { secret: () => ({ token: "t", headers: "X-Team: a" }) });
  const signature = `sha256=${createHmac("sha256", "t").update(raw).digest("hex")}`;
  expect(headers).toMatchObject({ "x-signature": signature, "x-team": "a" });
});

it("takes a refusal inside Slack's 200 for a failure", async () => {
  const { errors } = await requestsOf("slack", { answer: () => [200, '{"ok":false}'] });
  expect(errors).toEqual([expect.stringContaining("Slack did not take the message")]);
});

it.each([
  ["github", "/api/v3/repos/org/repo", "failure", "context"],
  ["gitlab", "/api/v4/projects/org%2Frepo", "failed", "name"],
])("sets the status of each commit on %s", async (type, base, failed, field) => {
  const requests = await requestsOf(type, { path: "/org/repo.git" });
  const named = { [field]: `kustomization/flux-system/apps/${requests.cluster}` };
  expect([...requests]).toMatchObject([
    { path: `${base}/statuses/${ONE}`, headers: { authorization: "Bearer t" }, body: { state: failed, ...named } },
    { path: `${base}/statuses/${TWO}`, body: { state: "success", ...named } },
  ]);
});

it("logs in as a GitHub App, and passes over a commit that the repository lacks", async () => {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const githubAppPrivateKey = privateKey.export({ type: "pkcs8", format: "pem" });
  const token = JSON.stringify({ token: "issued", expires_at: new Date(Date.now() + 3_600_000) });
  const requests = await requestsOf("github", {
    secret: (url) => ({ githubAppID: 1, githubAppInstallationID: 2, githubAppPrivateKey, githubAppBaseURL: url }),
    answer: ({ path }) => [path.endsWith(ONE) ? 422 : 201, token],
  });
  expect([...requests]).toMatchObject([
    { body: { permissions: { statuses: "write" } } },
    { headers: { authorization: "Bearer issued" }, body: { state: "success" } },
  ]);
  expect(requests.errors).toEqual([]);
});

it("sends with the cluster's Secret as it was last read, and unsent notices follow its rotation", async () => {
  const fleet = await fleetWith();
  const one = await fleet.cluster("a", [alert("a"), provider("a", { secretRef: { name: "hook" } })]);
  const give = (path) =>
    one.api.create("secrets/hook", {
      kind: "Secret",
      metadata: {},
      data: { address: btoa(fleet.receiver.url + path) },
    });
  const paths = async () => (await fleet.deliver()).map(({ path }) => path);
  give("/old");
  await one.turn("Failed", ONE, "first");
  give("/new");
  await one.pass();
  expect(await paths()).toEqual(["/new"]);

  one.api.isDown = true;
  await one.turn("Failed", TWO, "the cluster is down");
  expect(await paths()).toEqual(["/new"]);

  one.api.isDown = false;
  one.api.answer = () => Promise.reject(new ApiError(403, { message: "forbidden" }));
  await one.turn("Failed", ONE, "the Secret cannot be read");
  expect(await paths()).toEqual(["/new"]);

  delete one.api.answer;
  one.api.objects.delete("secrets/hook");
  await one.turn("Failed", TWO, "the Secret is gone");
  expect(await paths()).toEqual([]);
  expect(JSON.stringify(one.ledger.statuses.entries())).not.toContain("carried");
});
