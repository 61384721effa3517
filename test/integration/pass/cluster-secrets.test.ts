import { expect, it } from "vitest";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { rollback } from "../../../shared/operate/rollback.ts";
import { readClusterStatus, readStatus } from "../../../shared/operate/status/status.ts";
import { wake } from "../../../shared/scheduling/wake.ts";
import { readMirrors, subscriptionsOf } from "../../../shared/store/records/mirrors.ts";
import { clusterKey, mirrorKey } from "../../../shared/store/values/key.ts";
import { eventually } from "../../simulation/checks/eventually.ts";
import { MINUTE } from "../../simulation/virtual-clock.ts";
import { cluster, gitRepository, kustomization } from "../../support/manifests.ts";
import { commitOf, mapIn, play } from "../../support/simulated-cluster.ts";

const URL = "https://apps.invalid/repository";
const login = (password, more = {}) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "login", namespace: "flux-system" },
  data: { password: btoa(password), ...more },
});
const PRIVATE = { "root/source.yaml": gitRepository("other", URL, { secretRef: { name: "login" } }) };
const TWO = { ...PRIVATE, "fleet/b.yaml": cluster("b", { path: "./root" }, { wave: "last" }) };
const revisionOf = (name) => `main@sha1:${commitOf(name)}`;

/** The unit `far` reads the remote `apps` with the Secret `login`, which no cluster has at first. */
function withPrivateSource(files, story) {
  const clusters = "fleet/b.yaml" in files ? ["a", "b"] : ["a"];
  const tell = ({ world, ports, ...rest }) => {
    const unit = async (name, at = "a") => (await readClusterStatus(ports, at)).units.find((one) => one.name === name);
    const helpers = {
      unit,
      give: (at, ...content) => world.clusters[at].create("secrets/login", login(...content)),
      valueOn: (at) => world.clusters[at].objects.get("configmaps/far")?.data.value,
      /** No webhook tells of it. */
      commit: (name, dropped) =>
        world.remotes.apps.push(
          "main",
          commitOf(name),
          { "far/map.yaml": JSON.stringify(mapIn("far", name)["far/map.yaml"]) },
          dropped,
        ),
      mirrors: async () => (await readMirrors(ports.records)).filter(({ url }) => url === URL),
      async check() {
        for (const { id } of await helpers.mirrors()) await wake(ports, mirrorKey(id));
        await world.clock.sleep(MINUTE / 2);
      },
      async pass(at = "a") {
        await wake(ports, clusterKey(at));
        await world.clock.sleep(MINUTE / 2);
      },
      until: async (test) =>
        expect(await eventually(world, async () => ((await test()) ? [] : [String(test)]))).toEqual([]),
    };
    return story({ world, ports, ...rest, ...helpers });
  };
  return play(0, tell, files, clusters);
}

it("waits for a Secret that something else writes, and then goes on by itself within a minute", () =>
  withPrivateSource(PRIVATE, async ({ world, unit, give, valueOn }) => {
    expect(await unit("far")).toMatchObject({
      state: "Waiting",
      message: expect.stringMatching(/GitRepository.*other: the Secret flux-system\/login is not in the cluster/),
    });
    give("a", "one");
    await world.clock.sleep(MINUTE);
    expect([valueOn("a"), (await unit("far")).state]).toEqual(["0", "Ready"]);
  }));

it("fails a unit whose Secret stays away, and still takes it up when it comes", () =>
  withPrivateSource(PRIVATE, async ({ unit, give, valueOn, until }) => {
    await until(async () => (await unit("far")).state === "Failed");
    give("a", "one");
    await until(() => valueOn("a"));
  }));

it("gives a Secret its five minutes, though another has long been missing", () => {
  const early = {
    "root/early.yaml": kustomization("early", { sourceRef: { kind: "GitRepository", name: "typo" } }),
    "root/typo.yaml": gitRepository("typo", URL, { secretRef: { name: "typo" } }),
  };
  return withPrivateSource(early, async ({ world, push, unit, until }) => {
    await until(async () => (await unit("early")).state === "Failed");
    await push("private", {
      "root/source.yaml": gitRepository("other", `${URL}.git`, { secretRef: { name: "login" } }),
    });
    expect((await unit("far")).state).toBe("Waiting");
    await world.clock.sleep(7 * MINUTE);
    expect((await unit("far")).state).toBe("Failed");
  });
});

it("names a source that is refused for want of a secretRef", () =>
  withPrivateSource(PRIVATE, async ({ world, push, unit }) => {
    world.remotes.apps.passwords = ["one"];
    // The fleet does not come to rest while a remote fails.
    await expect(push("anonymous", { "root/source.yaml": gitRepository("other", URL) })).rejects.toThrow();
    expect((await unit("far")).message).toMatch(/401 \(for GitRepository.*other, which has no secretRef\)$/);
  }));

it("reports a token that is revoked with no successor, and goes on repairing drift", () =>
  withPrivateSource(PRIVATE, async ({ world, ports, unit, give, valueOn, check, until }) => {
    give("a", "one");
    await until(() => valueOn("a"));
    world.remotes.apps.passwords = ["two"];
    await check();
    const { problems } = await readStatus(ports);
    expect(JSON.stringify(problems)).toMatch(/401 \(for GitRepository.*other, with the cluster's Secret/);
    expect((await unit("far")).state).toBe("Ready");
    world.clusters.a.objects.delete("configmaps/far");
    await until(() => valueOn("a"));
  }));

it("takes a Secret from a sibling of the same commit, and then makes no write in an idle pass", () =>
  withPrivateSource(
    { ...PRIVATE, "root/logins.yaml": kustomization("logins"), "logins/login.yaml": login("one") },
    async ({ world, ports, pass }) => {
      expect((await readClusterStatus(ports, "a")).state).toBe("Ready");
      await pass();
      const written = new Set();
      world.on("record", ({ pk, sk }) => written.add(`${pk} ${sk}`));
      await pass();
      expect([...written]).toEqual(["cluster/a status"]);
    },
  ));

it("shares a mirror between equal Secrets, and gives a cluster with a wrong one nothing", () =>
  withPrivateSource(TWO, async ({ world, unit, give, valueOn, mirrors, until }) => {
    world.remotes.apps.passwords = ["one"];
    give("a", "one");
    give("b", "guess");
    await until(async () => valueOn("a") && (await unit("far", "b")).message.includes("401"));
    expect((await unit("far", "b")).message).toMatch(
      /401 \(for GitRepository.*other, with the cluster's Secret flux-system\/login\)/,
    );
    expect(valueOn("b")).toBeUndefined();
    give("b", "one", { unrelated: btoa("only on b") });
    await until(async () => valueOn("b") && (await mirrors()).length === 1);
  }));

it("follows a rotation with no write to the cluster, and keeps nothing of the old Secret", () =>
  withPrivateSource(PRIVATE, async ({ world, ports, give, commit, valueOn, mirrors, check, until }) => {
    give("a", "one");
    await until(() => valueOn("a"));
    const [old] = await mirrors();
    const changes = [];
    world.on("change", ({ id }) => changes.push(id));
    give("a", "two");
    world.remotes.apps.passwords = ["two"];
    await check();
    expect((await ports.records.values(subscriptionsOf(old.id))).size).toBe(0);
    expect(await readStatus(ports)).toMatchObject({ problems: [], clusters: [{ state: "Ready" }] });
    expect(changes).toEqual([]);
    commit("later");
    await check();
    expect(valueOn("a")).toBe("later");
  }));

it("does not go back to the stale head of a mirror that another cluster has used for longer", () =>
  withPrivateSource(TWO, async ({ world, ports, give, commit, valueOn, mirrors, pass, until }) => {
    give("a", "one");
    await until(() => valueOn("a"));
    const [first] = await mirrors();
    give("b", "two");
    await until(() => valueOn("b"));
    commit("newer");
    await wake(ports, mirrorKey(first.id));
    await until(() => valueOn("a") === "newer");
    expect(valueOn("b")).toBe("0");
    const changes = [];
    world.on("change", (change) => changes.push(change.cluster));
    give("a", "two");
    await pass();
    expect([changes, valueOn("a"), valueOn("b")]).toEqual([["b"], "newer", "newer"]);
  }));

const failReading = (world) => {
  const { a } = world.clusters;
  const answer = a.answer.bind(a);
  a.answer = (request, ...rest) => {
    if (a.objects.get("secrets/login").data.password === btoa("one") && request.path.endsWith("/secrets/login"))
      throw new ApiError(500, { message: "the key service is down" });
    return answer(request, ...rest);
  };
};

it.each([
  { is: "deleted", spoil: (world) => world.clusters.a.objects.delete("secrets/login"), says: "is not in the cluster" },
  { is: "wrong", spoil: (world) => world.clusters.a.create("secrets/login", login("typo")), says: "answered 401" },
  { is: "unreadable", spoil: failReading, says: "cannot be read from the cluster" },
])("while its Secret is $is, a unit repairs drift and gets nothing that another cluster fetches", ({ spoil, says }) =>
  withPrivateSource(TWO, async ({ world, ports, unit, give, commit, valueOn, check, pass, until }) => {
    world.remotes.apps.passwords = ["one", "two"];
    give("a", "one");
    give("b", "one");
    await until(() => valueOn("a") && valueOn("b"));
    spoil(world);
    await pass();
    expect(await unit("other")).toMatchObject({ state: "Failed", message: expect.stringContaining(says) });
    expect((await readClusterStatus(ports, "a")).state).toBe("Failed");
    commit("later");
    await check();
    world.clusters.a.objects.delete("configmaps/far");
    await until(() => valueOn("a"));
    expect([valueOn("a"), valueOn("b")]).toEqual(["0", "later"]);
    give("a", "two");
    await until(async () => valueOn("a") === "later" && (await unit("other")) === undefined);
  }),
);

it("keeps a rollback through a rotation, and fetches its lost snapshot with the new Secret", () =>
  withPrivateSource(PRIVATE, async ({ world, ports, unit, give, commit, valueOn, check, until }) => {
    give("a", "one");
    await until(() => valueOn("a"));
    commit("bad");
    await check();
    give("a", "two");
    world.remotes.apps.passwords = ["two"];
    await check();
    world.bucket.wipe();
    world.lambda.coolDown();
    await rollback(ports, { cluster: "a", unit: "far" }, undefined, { who: "someone", why: "a test" });
    await until(() => valueOn("a") === "0");
    await until(async () => (await unit("far")).revision === revisionOf("far 1"));
  }));

const ROLLOUT = {
  ...TWO,
  "fleet/rollout.yaml": {
    apiVersion: "fairlead.dev/v1",
    kind: "Rollout",
    metadata: { name: "default" },
    spec: {
      waves: [
        { clusterSelector: { matchExpressions: [{ key: "wave", operator: "DoesNotExist" }] } },
        { clusterSelector: { matchLabels: { wave: "last" } }, soak: "0s" },
      ],
    },
  },
};

it("keeps a wave on its pin through a rotation, even if the remote has dropped that commit", () =>
  withPrivateSource(ROLLOUT, async ({ world, push, unit, give, commit, valueOn, check, pass, until }) => {
    give("a", "one");
    give("b", "one");
    await until(() => valueOn("a") && valueOn("b"));
    const manual = structuredClone(ROLLOUT["fleet/rollout.yaml"]);
    manual.spec.waves[1].approval = "Manual";
    await push("manual", { "fleet/rollout.yaml": manual });
    commit("rewritten", 1);
    await check();
    await until(() => valueOn("a") === "rewritten");
    give("a", "two");
    give("b", "two");
    world.remotes.apps.passwords = ["two"];
    await check();
    await pass("b");
    world.clusters.b.objects.delete("configmaps/far");
    await until(() => valueOn("b"));
    expect(await unit("far", "b")).toMatchObject({ state: "Ready", revision: revisionOf("far 1") });
    expect([valueOn("a"), valueOn("b")]).toEqual(["rewritten", "0"]);
  }));

it("does not let a canary whose Secret is gone vouch for a revision", () =>
  withPrivateSource(ROLLOUT, async ({ world, give, commit, valueOn, check, pass, until }) => {
    give("a", "one");
    give("b", "one");
    await until(() => valueOn("a") && valueOn("b"));
    world.clusters.a.objects.delete("secrets/login");
    await pass();
    commit("untried");
    await check();
    await world.clock.sleep(30 * MINUTE);
    expect([valueOn("a"), valueOn("b")]).toEqual(["0", "0"]);
    give("a", "one");
    await until(() => valueOn("b") === "untried");
  }));

it("uses the store's entry first, and says how to stop that while the cluster's differs", () =>
  withPrivateSource(PRIVATE, async ({ world, unit, give, mirrors, pass }) => {
    const stored = { "sources/a/flux-system/login": "password: copied", "sources/flux-system/login": "password: old" };
    const { get } = world.secrets;
    world.secrets.get = async (name) => stored[name] ?? get(name);
    give("a", "copied");
    await pass();
    expect([(await unit("far")).state, await unit("other")]).toEqual(["Ready", undefined]);
    give("a", "rotated");
    await pass();
    expect((await mirrors()).map(({ secret }) => secret)).toEqual(["sources/a/flux-system/login"]);
    const { state, warnings } = await unit("other");
    const named = [...warnings[0].matchAll(/`fairlead secret delete (\S+)`/g)].map(([, name]) => name);
    expect([state, named]).toEqual(["Ready", Object.keys(stored)]);
    for (const name of named) delete stored[name];
    await pass();
    expect([(await unit("far")).state, await unit("other")]).toEqual(["Ready", undefined]);
    expect((await mirrors()).map(({ secret }) => secret)).toContainEqual(expect.stringMatching(/^cluster\//));
  }));
