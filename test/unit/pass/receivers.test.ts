import { expect, it } from "vitest";
import { DEFAULT_SETTINGS } from "../../../shared/api/settings.ts";
import { sha256 } from "../../../shared/formats/digest.ts";
import { KINDS } from "../../../shared/kinds/registry.ts";
import { publishReceivers, takeHookCalls } from "../../../shared/pass/receivers/receivers.ts";
import { ClusterSecrets } from "../../../shared/pass/sources/cluster-secrets.ts";
import { serveHook } from "../../../shared/sources/webhook/serve-hook.ts";
import { Ledger } from "../../../shared/store/ledger/ledger.ts";
import { mirrorsOf } from "../../../shared/store/records/mirrors.ts";
import { Records } from "../../../shared/store/table/records.ts";
import { systemClock } from "../../../shared/system/clock.ts";
import { memoryKeys } from "../../simulation/stand-ins/keys.ts";
import { memoryTable } from "../../simulation/stand-ins/table.ts";
import { gitRepository, kustomization } from "../../support/manifests.ts";
import { receiver } from "../../support/notifications.ts";
import { helmRelease, helmRepository, inRepository } from "../../support/releases.ts";

const urlOf = (name) => `https://host.invalid/${name}`;

/** Stores in memory, with a mirror for each name. `pass` publishes a cluster that declares these objects. */
async function fleetWith(...mirrors) {
  const records = new Records(memoryTable(), systemClock);
  const secrets = { get: async (name) => (name.endsWith("-key") ? name : undefined) };
  const sent = [];
  const queues = { send: async (messages) => sent.push(...messages.map(({ key }) => key)) };
  const ports = { records, secrets, queues, keys: memoryKeys(), clock: systemClock, log: { info() {} } };
  for (const name of mirrors)
    await records.overwrite(mirrorsOf(urlOf(name)).ref(name), { kind: "git", url: urlOf(name) });
  return {
    async pass(cluster, token, objects, settings = {}) {
      const ledger = await Ledger.open(ports, cluster, KINDS);
      for (const { tenants, ...manifest } of objects)
        await ledger.declarations.set(KINDS.identify(manifest), {
          manifest,
          tenants,
          parent: "root",
          change: "",
          viaFleet: true,
        });
      const assignment = {
        artifact: { mirror: { url: urlOf("fleet") } },
        settings: { ...DEFAULT_SETTINGS, ...settings },
      };
      const own = new ClusterSecrets(secrets, cluster, { dataOf: async () => ({ token }) });
      await publishReceivers({ ports, ledger, secrets: own, assigned: () => assignment });
      return takeHookCalls(records, ledger);
    },
    async call(token, namespace = "flux-system") {
      const { status } = await serveHook(ports, sha256(`${token}hook${namespace}`), {
        headers: {},
        body: Buffer.alloc(0),
      });
      return [status, ...sent.splice(0).sort()];
    },
  };
}

it("serves every cluster that has a Receiver, and follows each through a rotation", async () => {
  const { pass, call } = await fleetWith("fleet");
  const resources = [
    { kind: "GitRepository", name: "flux-system" },
    { kind: "Kustomization", name: "apps" },
  ];
  const objects = [receiver("hook", { resources }), kustomization("apps")];
  for (const cluster of ["a", "b"]) await pass(cluster, "old", objects);
  await pass("suspended", "old", [receiver("hook", { resources, suspend: true })]);
  expect(await call("old")).toEqual([200, "cluster/a", "cluster/b", "mirror/fleet"]);
  expect(await pass("a", "new", objects)).toEqual(["Kustomization/flux-system/apps"]);
  expect(await pass("a", "new", objects)).toEqual([]);
  expect(await call("old")).toEqual([200, "cluster/b", "mirror/fleet"]);
  await pass("b", "new", objects);
  expect(await call("old")).toEqual([503]);
  await pass("suspended", "", []);
  expect(await call("old")).toEqual([404]);
  expect(await call("")).toEqual([404]);
  expect(await call("new")).toEqual([200, "cluster/a", "cluster/b", "mirror/fleet"]);
});

it("checks the repository of a release's chart, at its rewritten address, and passes over the image kinds", async () => {
  const { pass, call } = await fleetWith("proxy");
  const resources = [
    { kind: "HelmChart", name: "default-web" },
    { kind: "ImageRepository", name: "web" },
  ];
  const release = helmRelease("web", { chart: inRepository("app", "charts") });
  const objects = [receiver("hook", { resources }), helmRepository("charts", urlOf("charts")), release];
  await pass("a", "token", objects, { urlRewrites: [{ from: urlOf("charts"), to: urlOf("proxy") }] });
  expect(await call("token")).toEqual([200, "mirror/proxy"]);
});

it.each([
  ["the fleet's Receiver reaches it", undefined, {}, [200, "mirror/app"]],
  ["a tenant's does not", ["team/deployer"], {}, [500]],
  ["noCrossNamespaceRefs forbids it", undefined, { noCrossNamespaceRefs: true }, [500]],
])("for the fleet's source in another namespace, %s", async (_, tenants, flags, answer) => {
  const { pass, call } = await fleetWith("app");
  const hook = receiver("hook", { resources: [{ kind: "GitRepository", namespace: "flux-system", name: "app" }] });
  const objects = [
    { ...hook, metadata: { name: "hook", namespace: "team" }, tenants },
    gitRepository("app", urlOf("app")),
  ];
  await pass("a", "token", objects, { flags });
  expect(await call("token", "team")).toEqual(answer);
});
