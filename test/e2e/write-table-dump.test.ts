import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { describe, expect, it } from "vitest";
import { operatorOf } from "../../infra/cli/backend.ts";
import { markRef } from "../../infra/local/migration-mark.ts";
import { eksAddressRef } from "../../shared/store/records/cluster.ts";
import { hookCallsOn } from "../../shared/store/records/hooks.ts";
import { fleetSuspensionRef } from "../../shared/store/records/interventions.ts";
import { secretFile } from "../../shared/store/secrets/secrets.ts";
import { createDocumentClient } from "../../shared/store/table/table.ts";
import { under } from "../support/charts.ts";
import { claim, cluster, configMap, gitRepository, kustomization, placement, yaml } from "../support/manifests.ts";
import { alert, provider, receiver } from "../support/notifications.ts";
import { missingKinds } from "../support/record-kinds.ts";
import { appChart, helmRelease } from "../support/releases.ts";
import { serve } from "../support/remotes.ts";
import { clusterImport, clusterResourceSet, payloadMap } from "../support/set-manifests.ts";
import { DUMPS_FOLDER, scanTable, statesOf, TEST_KEYS } from "../support/table-dumps.ts";
import { controller } from "../support/tenants.ts";
import { useWorld } from "../support/world.ts";

const NAME = process.env.FAIRLEAD_WRITE_DUMP;

const secret = (name, stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name }, stringData });
const BY_OIDC = {
  type: "generic-oidc",
  secretRef: undefined,
  oidcProviders: [{ issuerURL: "https://issuer.invalid", validations: [{ expression: "true", message: "never" }] }],
};
const CLUSTER_DEFINITION = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "clusters.cluster.x-k8s.io" },
  spec: {
    group: "cluster.x-k8s.io",
    scope: "Namespaced",
    names: { kind: "Cluster", plural: "clusters" },
    versions: [{ name: "v1beta2", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
};

/** What cluster `a` has beforehand: a Cluster API cluster that does not answer, and a secret URL. */
function objectsOnA({ downUrl, hiddenUrl }) {
  const server = downUrl.replace("http", "https");
  const kubeconfig = { contexts: [{ context: { cluster: "c" } }], clusters: [{ name: "c", cluster: { server } }] };
  return [
    { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Cluster", metadata: { name: "down", labels: { enrol: "yes" } } },
    secret("down-kubeconfig", { value: JSON.stringify(kubeconfig) }),
    secret("hidden", { url: hiddenUrl }),
  ];
}

function filesOf({ downUrl }, version) {
  const payload = payloadMap("addon", configMap("addon"));
  const rollout = { apiVersion: "fairlead.dev/v1", kind: "Rollout", metadata: { name: "default" } };
  const inDefault = { metadata: { name: "hiding", namespace: "default" } };
  const sourceRef = { kind: "GitRepository", namespace: "flux-system", name: "flux-system" };
  return {
    ...under("app", appChart()),
    "fleet/all.yaml": yaml(
      cluster("a", { path: "./root", vars: { region: "north" } }, { addons: "yes" }),
      cluster("b"),
      placement("common"),
      clusterImport("capi"),
      clusterResourceSet("addons", [payload]),
      payload,
      { ...rollout, spec: { waves: [{ clusterSelector: { matchLabels: { addons: "yes" } } }] } },
    ),
    "common/all.yaml": yaml(configMap("common", { version })),
    "root/all.yaml": yaml(
      controller("kustomize-controller", ["--no-remote-bases"]),
      kustomization("large"),
      kustomization("data"),
      {
        ...kustomization("hiding", { sourceRef, postBuild: { substituteFrom: [{ kind: "Secret", name: "hidden" }] } }),
        ...inDefault,
      },
      helmRelease("release", { values: { text: version } }),
      receiver("hook", { ...BY_OIDC, resources: [{ kind: "Kustomization", name: "data" }] }),
      provider("chat", { address: downUrl }),
      alert("chat", { eventSources: [{ kind: "Kustomization", name: "data" }] }),
    ),
    "large/all.yaml": yaml(...Array.from({ length: 330 }, (_, at) => configMap(`map-${at}`))),
    "data/all.yaml": yaml(configMap("data"), claim("data")),
    "hiding/all.yaml": yaml(
      gitRepository("hidden", "${url}"),
      kustomization("hidden", { sourceRef: { kind: "GitRepository", name: "hidden" } }),
    ),
  };
}

describe.runIf(NAME)("with FAIRLEAD_WRITE_DUMP=NAME", () => {
  const world = useWorld(["a", "b"]);

  it("writes a dump that has every kind of record", { timeout: 500_000 }, async () => {
    const hidden = await world.repository({ "hidden/all.yaml": yaml(configMap("hidden")) });
    const urls = { downUrl: await serve((_, response) => response.writeHead(503).end()), hiddenUrl: hidden.url };
    for (const objects of [[CLUSTER_DEFINITION], objectsOnA(urls)]) {
      const file = join(world.directory, "objects.yaml");
      await writeFile(file, yaml(...objects));
      await expect.poll(() => world.kubectl("a", "apply", "--server-side", "-f", file)).toBeTruthy();
    }
    const pipeline = await world.pipeline({ "fleet/all.yaml": "" });
    for (const [name, key] of Object.entries(TEST_KEYS))
      await writeFile(secretFile(join(pipeline.data, "secrets"), name), key);
    await pipeline.restart();
    const first = `main@sha1:${await pipeline.push(filesOf(urls, "1"))}`;
    await pipeline.ready(first);
    const second = `main@sha1:${await pipeline.push(filesOf(urls, "2"))}`;
    await expect.poll(() => world.configMap("a", "release")).toMatchObject({ data: { text: "2" } });
    await pipeline.unitIs("a", "release", { state: "Ready" });
    for (const name of ["large", "common"]) await pipeline.unitIs("a", name, { state: "Ready", revision: second });

    const waited = await pipeline.cli("wait", "a", "release", "--revision", first);
    expect(waited.code, waited.stdout).toBe(0);

    const Item = { pk: "cluster/a", sk: "sync", format: 1, data: "damaged" };
    await createDocumentClient().send(new PutCommand({ TableName: process.env.FAIRLEAD_TABLE, Item }));
    const why = ["--reason", "an example"];
    const command = async (...args) => {
      const { code, stderr } = await pipeline.cli(...args);
      expect(code, stderr).toBe(0);
    };
    await command("rollback", "a", "common", ...why);
    await expect.poll(() => pipeline.problems()).toContainEqual(expect.stringContaining("set aside"));
    await pipeline.unitIs("a", "common", { state: "Ready", revision: first });
    await command("suspend", "a", "large", ...why);
    await pipeline.unitIs("a", "large", { state: "Suspended" });
    // In a commit of its own, or the claim might have moved to the pinned unit, and would wait for that.
    await pipeline.push({ "data/all.yaml": yaml(configMap("data")) });
    await pipeline.unitIs("a", "data", { state: "Held" });
    await command("sync");
    await command("rollout", "pause");
    await command(
      "eject",
      "b",
      "--kubeconfig",
      world.clusters.kubeconfig,
      "--context",
      "b",
      "--out",
      join(world.directory, "ejected"),
    );

    // A local runtime cannot reach EKS, and has no stage to come from, so these two records are not the pipeline's.
    const lookedUp = { address: { server: "https://eks.invalid", caData: "" }, connection: "digest", at: Date.now() };
    await pipeline.target.ports.records.overwrite(eksAddressRef("b"), lookedUp);
    await pipeline.target.ports.records.overwrite(markRef, { id: "example", state: "arrived", other: "stage prod" });

    // A pass takes a call at once, so this one is for a cluster that has no Receiver.
    await pipeline.target.ports.records.overwrite(hookCallsOn("b").ref("HelmRelease/default/release"), {
      at: Date.now(),
    });

    await expect.poll(async () => missingKinds(await scanTable())).toEqual(["interventions suspension"]);
    // No cluster is woken: a pass would write every unit's own record, and so end the shared revisions.
    await pipeline.target.ports.records.overwrite(fleetSuspensionRef, {
      who: "operator@example",
      why: why[1],
      at: Date.now(),
    });
    const dump = { states: statesOf(await pipeline.status()), items: await scanTable() };
    expect(missingKinds(dump.items)).toEqual([]);
    const text = JSON.stringify(dump, undefined, 2).replaceAll(await operatorOf({}), "operator@example");
    await writeFile(join(DUMPS_FOLDER, `${NAME}.json`), `${text}\n`, { flag: "wx" });
  });
});
