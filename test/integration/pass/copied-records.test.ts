import { expect, it } from "vitest";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { rollback, unpin } from "../../../shared/operate/rollback.ts";
import { requestSync } from "../../../shared/operate/sync.ts";
import { clusterStatusRef } from "../../../shared/store/records/cluster.ts";
import { MINUTE } from "../../simulation/virtual-clock.ts";
import { cluster, configMap, kustomization } from "../../support/manifests.ts";
import { mapIn, play } from "../../support/simulated-cluster.ts";

const NAMESPACE = { namespace: "flux-system" };
const BY = { who: "ana", why: "a test" };
const WAVE = {
  "fleet/rollout.yaml": {
    apiVersion: "fairlead.dev/v1",
    kind: "Rollout",
    metadata: { name: "default" },
    spec: { waves: [{ clusterSelector: {} }] },
  },
};
const extra = (name) => ({ [`${name}/extra.yaml`]: configMap(`extra-of-${name}`, {}, NAMESPACE) });

/** Copies the table and the bucket, and answers how to put both back. */
function copyOf({ table, keys, bucket, lambda }) {
  const copy = { records: table.all(), keys: keys.all() };
  const { get, put } = bucket;
  const later = new Set();
  bucket.put = (name, content) => put(name, content, later.add(name));
  return async () => {
    lambda.coolDown();
    table.restore(copy.records);
    keys.restore(copy.keys);
    bucket.get = async (name) => (later.has(name) ? undefined : get(name));
    bucket.put = (name, content) => put(name, content, later.delete(name));
  };
}

it.each([
  ["in no wave", {}],
  ["in a wave", WAVE],
])(
  "on a cluster %s, a copy brings back nothing that was deleted, and in the end repairs drift without Git",
  (_, fleet) =>
    play(
      2,
      async ({ world, ports, push, shown }) => {
        const { objects } = world.clusters.a;
        const syncWith = async (...down) => {
          for (const name of ["fleet", "apps"]) world.remotes[name].isDown = down.includes(name);
          await requestSync(ports, []);
          await world.clock.sleep(15 * MINUTE);
        };
        await push("more", extra("app-0"));
        await push("far 2", { ...mapIn("far"), ...extra("far") }, "apps");
        await syncWith();
        expect([...objects.keys()].filter((id) => id.includes("extra"))).toHaveLength(2);
        const putBack = copyOf(world);
        await push("less", {});
        await push("far 3", mapIn("far"), "apps");
        await syncWith();

        const changes = [];
        world.on("change", ({ id }) => changes.push(id));
        await putBack();
        await syncWith("fleet", "apps");
        expect(await shown()).toMatchObject({ "app-0": "Waiting more", far: "Waiting far 2" });
        // One remote that stays down holds up its own unit, and the pruning of what may have moved there.
        await syncWith("apps");
        expect(await shown()).toMatchObject({ "app-0": "Waiting less", "app-1": "Ready less", far: "Waiting far 2" });
        await syncWith();
        expect(await shown()).toMatchObject({ "app-0": "Ready less", far: "Ready far 3" });
        expect(changes).toEqual([]);

        // This unit had nothing to write after the restore.
        objects.delete("configmaps/app-1");
        await syncWith("fleet", "apps");
        expect(changes).toEqual(["configmaps/app-1"]);
      },
      fleet,
    ),
);

it.each([
  ["the unit", "app-0"],
  ["the unit that declares it", "apps"],
  ["the cluster", undefined],
])("a restored pin on %s takes a unit back only once it is given anew", (_, unit) =>
  play(1, async ({ world, ports, push, rest }) => {
    const scope = { cluster: "a", unit };
    const value = () => world.clusters.a.objects.get("configmaps/app-0").data.value;
    const sync = () => requestSync(ports, []).then(() => world.clock.sleep(MINUTE));
    await push("second", {
      "apps/app-0.yaml": kustomization("app-0", { path: "./next" }),
      "next/map.yaml": configMap("app-0", { value: "next" }, NAMESPACE),
    });
    const revision = await rollback(ports, scope, undefined, BY);
    await sync();
    const putBack = copyOf(world);
    await unpin(ports, scope, BY);
    await sync();

    await putBack();
    await sync();
    expect(value()).toBe("next");
    await rollback(ports, scope, revision, BY);
    await rest();
    expect(value()).toBe("0");
  }),
);

it("a restored pin on the cluster does not pass for a new one because another source has moved", () =>
  play(1, async ({ world, ports, push, rest }) => {
    const sync = () => requestSync(ports, []).then(() => world.clock.sleep(MINUTE));
    const filesAt = (value) => ({ ...mapIn("far"), "next/map.yaml": configMap("far", { value }, NAMESPACE) });
    await push("far 2", filesAt("2"), "apps");
    const sourceRef = { kind: "GitRepository", name: "other" };
    await push("second", { "root/far.yaml": kustomization("far", { path: "./next", sourceRef }) });
    await rollback(ports, { cluster: "a" }, undefined, BY);
    await rest();
    const putBack = copyOf(world);
    await unpin(ports, { cluster: "a" }, BY);
    await push("far 3", filesAt("3"), "apps");

    await putBack();
    await sync();
    expect(world.clusters.a.objects.get("configmaps/far").data.value).toBe("3");
  }));

/** Runs the story with a way to sync while some remotes are down. */
const playOutage = (story) =>
  play(2, (run) => {
    const { world, ports } = run;
    const syncWith = async (...down) => {
      for (const name of ["fleet", "apps"]) world.remotes[name].isDown = down.includes(name);
      await requestSync(ports, []);
      await world.clock.sleep(15 * MINUTE);
    };
    return story({ ...run, syncWith, cluster: world.clusters.a });
  });

it.each([
  ["always refuses to note a change", true],
  ["refused to note a change for a while", false],
])("a cluster that %s is pruned, and a copy brings nothing back", (_, goesOn) =>
  playOutage(async ({ world, push, syncWith, cluster }) => {
    await push("more", extra("app-0"));
    const putBack = copyOf(world);
    cluster.refusesConditions = true;
    await push("less", {});
    expect(cluster.objects.has("configmaps/extra-of-app-0")).toBe(false);
    cluster.refusesConditions = goesOn;
    await syncWith();

    await putBack();
    await syncWith("fleet", "apps");
    expect(cluster.objects.has("configmaps/extra-of-app-0")).toBe(false);
  }),
);

it("one failed look at the note does not keep a pinned unit from repairing drift", () =>
  playOutage(async ({ ports, push, syncWith, cluster }) => {
    await push("second", mapIn("app-0", "bad"));
    await rollback(ports, { cluster: "a", unit: "app-0" }, undefined, BY);
    await syncWith();
    const answer = cluster.answer;
    cluster.answer = (request, ...rest) => {
      if (request.path !== "/api/v1/namespaces/default") return answer.call(cluster, request, ...rest);
      cluster.answer = answer;
      throw new ApiError(500, { message: "etcd has no leader" });
    };
    cluster.objects.delete("configmaps/app-0");
    await syncWith();
    expect(cluster.answer).toBe(answer);
    expect(cluster.objects.get("configmaps/app-0")?.data.value).toBe("0");
  }));

it("a restore is over once all units have had their checks, also where a Receiver has a status", () =>
  playOutage(async ({ world, ports, push, syncWith }) => {
    const receiver = {
      ...{
        apiVersion: "notification.toolkit.fluxcd.io/v1",
        kind: "Receiver",
        metadata: { name: "hook", ...NAMESPACE },
      },
      spec: { type: "github", secretRef: { name: "none" }, resources: [{ kind: "GitRepository", name: "other" }] },
    };
    await push("more", { ...extra("app-0"), "root/hook.yaml": receiver });
    const putBack = copyOf(world);
    await push("less", { "root/hook.yaml": receiver });
    await putBack();
    const doubt = async () => (await ports.records.get(clusterStatusRef("a"))).unknownChangeAt;
    await syncWith("fleet");
    expect(await doubt()).toBeDefined();
    await syncWith();
    await syncWith();
    expect(await doubt()).toBeUndefined();
  }));

it("a copy from before a cluster first answered brings nothing back there", () =>
  play(
    1,
    async ({ world, ports, push }) => {
      const { b } = world.clusters;
      const joined = { "fleet/b.yaml": cluster("b", { path: "./app-0" }) };
      b.isDown = true;
      // The fleet does not come to rest while a cluster is down.
      await expect(push("joins", { ...joined, ...extra("app-0") })).rejects.toThrow();
      const putBack = copyOf(world);
      b.isDown = false;
      await requestSync(ports, []);
      await world.clock.sleep(MINUTE);
      expect(b.objects.has("configmaps/extra-of-app-0")).toBe(true);
      await push("less", joined);

      await putBack();
      world.remotes.fleet.isDown = true;
      await requestSync(ports, []);
      await world.clock.sleep(15 * MINUTE);
      expect(b.objects.has("configmaps/extra-of-app-0")).toBe(false);
    },
    {},
    ["a", "b"],
  ));

it("a copy does not deploy a unit that was waiting then, and has come and gone since", () =>
  playOutage(async ({ world, push, syncWith, cluster }) => {
    const late = { "apps/late.yaml": kustomization("late", { dependsOn: [{ name: "app-0" }] }), ...mapIn("late") };
    await push("waits", { ...late, "app-0/bad.yaml": configMap("bad", { refused: "for now" }, NAMESPACE) });
    expect(cluster.objects.has("configmaps/late")).toBe(false);
    const putBack = copyOf(world);
    await push("comes", late);
    expect(cluster.objects.has("configmaps/late")).toBe(true);
    await push("goes", {});

    const changes = [];
    world.on("change", ({ id }) => changes.push(id));
    await putBack();
    await syncWith("fleet", "apps");
    await syncWith();
    expect(changes).toEqual([]);
  }));
