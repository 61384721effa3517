import { describe, expect, it } from "vitest";
import { formatStatus } from "../../../infra/cli/status.ts";
import { perform } from "../../../infra/ui/actions.ts";
import { FleetFollower } from "../../../infra/ui/fleet-follower.ts";
import { countsOf, rowOf } from "../../../infra/ui/fleet-view.ts";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { resume, retry, suspend } from "../../../shared/operate/actions.ts";
import { retryDeadLetters } from "../../../shared/operate/dead-letters.ts";
import { readEvents } from "../../../shared/operate/events.ts";
import { readHistory } from "../../../shared/operate/history.ts";
import { chooseUnitVersion, rollback, unpin } from "../../../shared/operate/rollback.ts";
import { pauseRollouts, readRollouts } from "../../../shared/operate/rollouts.ts";
import { readClusterStatus, readStatus } from "../../../shared/operate/status/status.ts";
import { refreshSources, requestDriftCheck } from "../../../shared/operate/sync.ts";
import { listDeadLetters } from "../../../shared/scheduling/dead-letters.ts";
import { readAssignment } from "../../../shared/store/records/fleet.ts";
import { historiesOf } from "../../../shared/store/records/history.ts";
import { claim, cluster, kustomization } from "../../support/manifests.ts";
import { commitOf, mapIn, play } from "../../support/simulated-cluster.ts";

const BY = { who: "ana", why: "a test" };
const A = { cluster: "a" };
const idOf = (name) => `Kustomization/flux-system/${name}`;
const revisionOf = (name) => `main@sha1:${commitOf(name)}`;
const shortOf = (name) => revisionOf(name).slice(0, 18);
const unitIn = ({ units }, name) => units.find((unit) => unit.name === name);
const claimIn = (folder) => ({ [`${folder}/claim.yaml`]: claim("data", { namespace: "flux-system" }) });
const rolloutWith = (wave) => ({
  apiVersion: "fairlead.dev/v1",
  kind: "Rollout",
  metadata: { name: "default" },
  spec: { waves: [{ name: "all", clusterSelector: {}, ...wave }] },
});

/** The fleet page and the cluster's report, having checked that these and `status` say the same of the cluster. */
async function look(ports, name = "a") {
  const [page, report, all] = [
    await new FleetFollower(ports).next(),
    await readClusterStatus(ports, name),
    await readStatus(ports),
  ];
  const row = page.clusters.find((one) => one.name === name);
  expect(row).toEqual(rowOf(countsOf(report), await readAssignment(ports.records, name)));
  expect(all.clusters.find((one) => one.name === name)).toEqual(report);
  const troubles = page.troubles.map(({ state, unit }) => `${unit?.split("/")[2] ?? name} ${state}`);
  return { report, row, troubles, text: formatStatus(all) };
}

async function historyOf(ports, unit) {
  const names = ["first", "second", "third"];
  const entries = (await readHistory(ports, "a", unit)).toReversed();
  return entries.map(({ state, revision }) => `${state} ${names.find((name) => revisionOf(name) === revision) ?? ""}`);
}

it("lists what waits for a person, and not what only waits for that", () =>
  play(0, async ({ ports, push }) => {
    const late = { "root/late.yaml": kustomization("late", { dependsOn: [{ name: "web" }] }), ...mapIn("late") };
    const withWeb = (spec) => ({ ...late, "root/web.yaml": kustomization("web", spec), ...mapIn("site") });
    for (const [name, spec, want] of [
      ["dependency", { dependsOn: [{ name: "fra" }] }, "web Waiting"],
      ["source", { sourceRef: { kind: "GitRepository", name: "ohter" } }, "web Waiting"],
      ["expression", { dependsOn: [{ name: "far", readyExpr: "false" }] }, "web Waiting"],
      ["suspended", { suspend: true }, "late Waiting"],
    ]) {
      await push(name, withWeb({ path: "./site", ...spec }));
      const { troubles, text } = await look(ports);
      expect(troubles, name).toEqual([want]);
      expect(text).toContain(`Waiting for a person:\n  a: Kustomization flux-system/${want.split(" ")[0]}: `);
    }
    await push("mended", withWeb({ path: "./site" }));
    expect((await look(ports)).troubles).toEqual([]);
  }));

it("shows the revision that a suspended cluster has applied, and how far behind that is", () =>
  play(1, async ({ ports, push, rest }) => {
    await suspend(ports, A, BY);
    await push("second", mapIn("app-0", "2"));
    await push("third", mapIn("app-0", "3"));
    await push("far 2", mapIn("far", "2"), "apps");
    const { report, text } = await look(ports);
    const behind = { revision: revisionOf("first"), behind: { head: revisionOf("third"), revisions: 2 } };
    expect([report, unitIn(report, "app-0")]).toMatchObject([behind, behind]);
    expect(unitIn(report, "far").behind).toEqual({ head: revisionOf("far 2"), message: `behind ${shortOf("far 2")}` });
    expect(text).toMatch(new RegExp(`^a +Suspended +${shortOf("first")} \\(2 behind\\)`, "m"));

    await resume(ports, A, BY);
    expect(await readClusterStatus(ports, "a")).toMatchObject({ state: "Progressing", ...behind });
    await rest();
    const after = (await look(ports)).report;
    expect(after).toMatchObject({ state: "Ready", revision: revisionOf("third") });
    expect([after, ...after.units].filter((one) => one.behind)).toEqual([]);
  }));

it("shows the suspension of a cluster that is Invalid, has never been valid, or is Unreachable", () =>
  play(0, async ({ world, ports, push, rest }) => {
    const stops = ["suspended by ana: a test"];
    await push("second", { "fleet/a.yaml": cluster("a", { paht: "." }), "fleet/b.yaml": cluster("b", { paht: "." }) });
    for (const name of ["a", "b"]) {
      await suspend(ports, { cluster: name }, BY);
      await rest();
      expect((await look(ports, name)).row).toMatchObject({ state: "Invalid", stops });
    }
    await push("third");
    world.clusters.a.isDown = true;
    await requestDriftCheck(ports, ["a"]);
    await world.clock.sleep(60_000);
    const { row, text } = await look(ports);
    expect(row).toMatchObject({ state: "Unreachable", stops });
    expect(text).toContain("a: suspended by ana: a test");
  }));

it.each(["fleet", "apps"])("says that a cluster is not current while the remote %s is down", (remote) =>
  play(0, async ({ world, ports, rest }) => {
    world.remotes[remote].isDown = true;
    await refreshSources(ports, []);
    await world.clock.sleep(5000);
    const { report, text } = await look(ports);
    expect(report).toMatchObject({ current: false, outages: [expect.stringContaining(world.remotes[remote].url)] });
    expect(text).toMatch(/^a +Ready .* not current/m);
    world.remotes[remote].isDown = false;
    await rest();
    expect((await look(ports)).report.current).toBe(true);
  }),
);

describe("history", () => {
  it("keeps a failure that passes with the same inputs, whichever revision the unit is on", () =>
    play(1, async ({ world, ports, push, rest }) => {
      const { a } = world.clusters;
      const { answer } = a;
      const restored = async () =>
        chooseUnitVersion(await ports.records.get(historiesOf("a").ref(idOf("app-0")))).artifact.revision;
      const failUntilRetried = async (cause) => {
        a.answer = (request, ...others) => {
          if (request.method === "PATCH" && request.path.includes("/app-0")) throw new ApiError(403, { message: "no" });
          return answer.call(a, request, ...others);
        };
        await cause();
        expect(await restored()).toBe(revisionOf("first"));
        a.answer = answer;
        expect(await retry(ports, A, BY)).toMatch(/^Retrying \d units? of a\.$/);
        await rest();
      };
      await failUntilRetried(() => push("second", mapIn("app-0", "2")));
      expect(await historyOf(ports, idOf("app-0"))).toEqual(["Ready first", "Failed second", "Ready second"]);

      await push("third", mapIn("app-0", "2"));
      a.objects.delete("configmaps/app-0");
      await failUntilRetried(() => requestDriftCheck(ports, ["a"]).then(rest));
      expect((await historyOf(ports, idOf("app-0"))).slice(3)).toEqual(["Failed third", "Ready third"]);
      expect(await restored()).toBe(revisionOf("first"));
    }));

  it("has the commit that made a spec invalid, and the one that corrected it", () =>
    play(0, async ({ ports, push }) => {
      const sourceRef = { kind: "GitRepository", name: "other" };
      await push("second", {
        "root/far.yaml": kustomization("far", { sourceRef, interval: "5 minutes" }),
        "root/new.yaml": kustomization("new", { prune: "yes" }),
        "fleet/a.yaml": cluster("a", { paht: "./root" }),
      });
      await push("third", { "root/new.yaml": kustomization("new"), ...mapIn("new") });
      expect((await historyOf(ports, idOf("far"))).slice(1)).toEqual(["Invalid second", "Corrected third"]);
      expect(await historyOf(ports, idOf("new"))).toEqual(["Invalid second", "Corrected third", "Ready third"]);
      expect((await readHistory(ports, "a")).filter(({ unit }) => unit === "Cluster/a")).toMatchObject([
        { state: "Corrected", revision: revisionOf("third") },
        { state: "Invalid", revision: revisionOf("second"), message: expect.stringContaining("paht") },
      ]);
    }));

  it("has who approved which deletions, once", () =>
    play(1, async ({ ports, push, rest }) => {
      await push("second", claimIn("app-0"));
      await push("third");
      const { report } = await look(ports);
      const approve = (who) => perform(ports, { action: "approve", ...A, id: report.held.id }, who);
      expect(await approve("ana")).toBe("Approved the deletions on a.");
      expect(await approve("ben")).toBe("The deletions on a were approved already.");
      await rest();
      const approvalsOf = async (unit) => (await readHistory(ports, "a", unit)).filter(({ who }) => who);
      const message = "by ana: the deletion of PersistentVolumeClaim flux-system/data";
      expect(await approvalsOf(idOf("app-0"))).toMatchObject([{ state: "Approved", message }]);
      expect([await approvalsOf(idOf("far")), await approvalsOf(undefined)]).toMatchObject([[], [{ message }]]);
    }));
});

it("tells the reasons for Held apart, each with the command that ends it", () =>
  play(0, async ({ ports, push, rest }) => {
    const heldAs = async (heldFor, command) => {
      const message = expect.stringContaining(`\`fairlead ${command}`);
      expect((await look(ports)).report).toMatchObject({ state: "Held", heldFor, message });
    };
    await push("second", claimIn("root"));
    await push("third");
    await heldAs("deletions", "approve a --id");
    await push("fourth", claimIn("root"));
    await push("far 3", mapIn("far", "3"), "apps");
    await rollback(ports, { ...A, unit: "far" }, "1", BY);
    await rest();
    await heldAs("intervention", `unpin a ${idOf("far")}`);
    await suspend(ports, { ...A, unit: "apps" }, BY);
    await unpin(ports, { ...A, unit: "far" }, BY);
    await rest();
    await heldAs("intervention", `resume a ${idOf("apps")}`);
  }));

it("shows an invalid Rollout with what it holds, and one that waits for a person", () =>
  play(0, async ({ ports, push }) => {
    const withRollout = (name, file) => push(name, { "fleet/rollout.yaml": file });
    await withRollout("second", rolloutWith({ soak: "5 minutes" }));
    const error = expect.stringMatching(/fleet\/rollout\.yaml.*soak/);
    expect(await readRollouts(ports, "default")).toMatchObject({ rollouts: [], invalid: [{ error, holds: ["a"] }] });
    await expect(pauseRollouts(ports, undefined, true)).rejects.toThrow("the Rollout default is invalid");

    await withRollout("third", "kind: Rollout\n  spec: {");
    expect((await readRollouts(ports)).invalid).toMatchObject([{ name: "fleet/rollout.yaml", holds: ["a"] }]);

    await withRollout("fourth", rolloutWith({ approval: "Manual" }));
    expect(await look(ports)).toMatchObject({ troubles: ["a Waiting"], report: { behind: { revisions: 3 } } });
    expect((await pauseRollouts(ports, undefined, true)).message).toBe("Paused default.");
    expect((await pauseRollouts(ports, undefined, true)).message).toBe("default was paused already.");

    await withRollout("fifth", rolloutWith({ soak: "5 minutes" }));
    expect(await readRollouts(ports)).toMatchObject({
      rollouts: [{ name: "default", paused: true }],
      invalid: [{ error, holds: [], effect: "Its last valid version stays in force." }],
    });
  }));

describe("an action", () => {
  it("on a dead letter says how the retry went, and the letter stays until it succeeds", () =>
    play(0, async ({ world, ports }) => {
      world.clusters.a.isDown = true;
      await requestDriftCheck(ports, ["a"]);
      await world.clock.sleep(240_000);
      const retryAll = async () => retryDeadLetters(ports, await listDeadLetters(ports));
      expect(await retryAll()).toMatchObject([{ key: "cluster/a", result: "failed" }]);
      expect(await retry(ports, A, BY)).toContain("a is Unreachable");
      world.clusters.a.isDown = false;
      expect(await retryAll()).toMatchObject([{ key: "cluster/a", result: "recovered" }]);
      expect(await listDeadLetters(ports)).toEqual([]);
    }));

  it("does not claim to retry what is suspended, or has not failed", () =>
    play(1, async ({ ports, push, rest }) => {
      const unit = { ...A, unit: "app-0" };
      expect(await retry(ports, A, BY)).toBe("No unit of a is retried.");
      expect(await retry(ports, unit, BY)).toContain("did not fail");
      await push("second", { "app-0/map.yaml": "{" });
      await suspend(ports, unit, BY);
      await rest();
      await expect(retry(ports, unit, BY)).rejects.toThrow("is suspended by ana");
      expect(await retry(ports, {}, BY)).toContain("Passed over 1 suspended unit.");
      await push("third", { "apps/app-0.yaml": kustomization("app-0", { suspend: true }) });
      expect(await resume(ports, unit, BY)).toContain("still suspended by its spec.suspend");
      await expect(retry(ports, unit, BY)).rejects.toThrow("suspended by its spec.suspend");
    }));

  it("that is repeated does nothing more", () =>
    play(0, async ({ ports }) => {
      const again = { who: "ben", why: "another" };
      for (const scope of [{}, A, { ...A, unit: "far" }]) {
        await suspend(ports, scope, BY);
        expect(await suspend(ports, scope, again)).toContain("was suspended already, by ana: a test");
      }
      const authorsOf = (all) => all.flatMap(({ who }) => who ?? []);
      expect(authorsOf((await readClusterStatus(ports, "a")).interventions)).toEqual(Array(3).fill("ana"));
      expect(authorsOf(await readEvents(ports, A))).toEqual(Array(3).fill("ana"));
    }));
});
