import { expect, it } from "vitest";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { readEvents } from "../../../shared/operate/events.ts";
import { rollback } from "../../../shared/operate/rollback.ts";
import { readClusterStatus } from "../../../shared/operate/status/status.ts";
import { explain } from "../../../shared/operate/why.ts";
import { cluster, configMap, deployment, kustomization, placement } from "../../support/manifests.ts";
import { play } from "../../support/simulated-cluster.ts";

const NAMESPACE = { namespace: "flux-system" };
/** The simulation builds only JSON, which has lines all the same. */
const spread = (object) => JSON.stringify(object, undefined, 2);
const lineOf = (text, part) => text.split("\n").findIndex((line) => line.includes(part)) + 1;
const messagesOf = async (ports) =>
  Object.fromEntries((await readClusterStatus(ports, "a")).units.map(({ name, message }) => [name, message]));

it("names the file and the line of a refused object, a missing path and an invalid field", () =>
  play(2, async ({ world, ports, push }) => {
    const server = world.clusters.a;
    const answer = server.answer.bind(server);
    server.answer = (request, caller) => {
      if (request.body?.data?.port !== 80) return answer(request, caller);
      const message = `failed to create typed patch object (a; /v1, Kind=ConfigMap): .data.port: expected string, got &value.valueUnstructured{Value:80}`;
      throw new ApiError(500, { message });
    };
    const files = {
      "app-0/port.yaml": spread(configMap("port", { port: 80 }, NAMESPACE)),
      "apps/app-1.yaml": spread(kustomization("app-1", { path: "./nowhere" })),
      "root/odd.yaml": spread(kustomization("odd", { wiat: true })),
      "fleet/lost.yaml": spread(placement("lost", { path: "./gone" })),
    };
    const at = (file, part) => `${file}:${lineOf(files[file], part)}: `;
    await push("broken", files);
    expect(await messagesOf(ports)).toMatchObject({
      "app-0": `${at("app-0/port.yaml", '"port": 80')}ConfigMap flux-system/port: .data.port: expected string, got 80; put it in quotes`,
      "app-1": `${at("apps/app-1.yaml", "nowhere")}path "./nowhere" does not exist in the source, or is ignored`,
      odd: `${at("root/odd.yaml", "wiat")}spec.wiat is not a known field (did you mean wait?)`,
      lost: expect.stringContaining(at("fleet/lost.yaml", "gone")),
    });

    files["root/odd.yaml"] = `\n\n${files["root/odd.yaml"]}`;
    await push("moved", files);
    expect((await messagesOf(ports)).odd).toContain(at("root/odd.yaml", "wiat"));

    for (const path of ["./absent", 42]) {
      files["fleet/a.yaml"] = spread(cluster("a", { path }));
      await push(`path ${path}`, files);
      const { message } =
        path === 42 ? await readClusterStatus(ports, "a") : { message: (await messagesOf(ports))["flux-system"] };
      expect(message).toContain(at("fleet/a.yaml", '"path"'));
    }
  }));

it("names the line of a dependency or a source that does not exist, also after it has moved", () =>
  play(0, async ({ ports, push }) => {
    const files = {
      "root/late.yaml": spread(kustomization("late", { dependsOn: [{ name: "far" }, { name: "fra" }] })),
      "root/lost.yaml": spread(kustomization("lost", { sourceRef: { kind: "GitRepository", name: "ohter" } })),
    };
    for (const name of ["misspelt", "moved"]) {
      await push(name, files);
      const at = (file, part, above = 0) => `${file}:${lineOf(files[file], part) - above}: `;
      expect(await messagesOf(ports)).toMatchObject({
        late: `${at("root/late.yaml", '"fra"', 1)}its dependency Kustomization flux-system/fra does not exist`,
        lost: `${at("root/lost.yaml", "sourceRef")}its source GitRepository flux-system/ohter does not exist`,
      });
      for (const file of Object.keys(files)) files[file] = `\n\n${files[file]}`;
    }
  }));

it("gives every failure, a remote that is down first, and only commands that would work", () =>
  play(2, async ({ world, ports, push }) => {
    const refused = (name) => ({ [`${name}/map.yaml`]: configMap(name, { refused: "this" }, NAMESPACE) });
    await push("broken", { ...refused("app-0"), ...refused("new"), "apps/new.yaml": kustomization("new") });
    await push("far broken", refused("far"), "apps");
    const flags = ["--data", "/srv/my data"];
    const causesOf = async (unit) => {
      const { failures } = await explain(ports, "a", unit, flags);
      return new Map(failures.map(({ chain, fix }) => [chain.at(-1).name.replace(/^Kustomization.*\//, ""), fix]));
    };
    const all = await causesOf();
    expect([...all.keys()].sort()).toEqual(["app-0", "far", "new"]);
    expect([...(await causesOf("apps")).keys()].sort()).toEqual(["app-0", "new"]);
    expect(all.get("new")).toEqual({
      advice: expect.stringMatching(/^Push a fix/),
      command: "fairlead retry a Kustomization/flux-system/new --reason 'the cause is gone' --data '/srv/my data'",
    });
    expect(all.get("app-0").otherwise.command).toMatch(
      /^fairlead rollback a \S+\/app-0 --reason '.*' --data '\/srv\/my data'$/,
    );

    world.remotes.apps.isDown = true;
    await push("unseen", refused("far"), "apps").catch(() => undefined);
    const down = await causesOf("far");
    expect([...down.keys()]).toEqual([world.remotes.apps.url, "far"]);
    expect(down.get("far").advice).toMatch(/^First restore .* Push a fix/);
    expect([...(await causesOf("app-0")).keys()]).toEqual(["app-0"]);
    expect((await explain(ports, "a", "far", "stopped")).fix.command).toBeUndefined();
    await rollback(ports, { cluster: "a", unit: "app-0" }, undefined, { who: "ana", why: "it has failed" });
  }));

it("names a crashing container, masked, and records it once however its warnings change", () =>
  play(1, async ({ world, ports, push }) => {
    const server = world.clusters.a;
    const answer = server.answer.bind(server);
    const status = { containerStatuses: [{ name: "app", state: { waiting: { reason: "CrashLoopBackOff" } } }] };
    const words = ["refused", "reset", "closed"];
    let looks = 0;
    server.answer = (request, caller) => {
      if (request.path === "/apis/apps/v1")
        return { resources: [{ name: "deployments", kind: "Deployment", namespaced: true }] };
      if (request.path.includes("/pods?")) return { items: [{ metadata: { name: "web-1" }, status }] };
      if (!request.path.includes("/events?")) return answer(request, caller);
      return { items: [{ reason: "Unhealthy", message: `the login open-sesame-17 was ${words[looks++ % 3]}` }] };
    };
    server.create("secrets/login", {
      metadata: { name: "login", ...NAMESPACE },
      data: { LOGIN: btoa("open-sesame-17") },
    });
    const postBuild = { substituteFrom: [{ kind: "Secret", name: "login" }] };
    const web = deployment("shop", "web:${LOGIN}");
    await push("crashing", {
      "apps/app-0.yaml": kustomization("app-0", { wait: true, timeout: "30s", retryInterval: "20s", postBuild }),
      "app-0/web.yaml": { ...web, metadata: { ...web.metadata, ...NAMESPACE } },
    });
    await world.clock.sleep(300_000);
    expect(looks).toBeGreaterThan(5);
    expect((await messagesOf(ports))["app-0"]).toMatch(
      /^not ready after 30s: Deployment flux-system\/shop: container app keeps crashing \(CrashLoopBackOff\); last warning: Unhealthy: the login \*\*\* was \w+$/,
    );
    const events = await readEvents(ports, { cluster: "a", unit: "Kustomization/flux-system/app-0" });
    expect(events.filter(({ type }) => type === "Failed")).toHaveLength(1);

    const conditions = [{ type: "Available", status: "True" }];
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    server.objects.get("deployments/shop").status = { ...counts, conditions };
    await world.clock.sleep(60_000);
    const before = looks;
    await world.clock.sleep(900_000);
    expect([(await messagesOf(ports))["app-0"], looks]).toEqual(["", before]);
  }));
