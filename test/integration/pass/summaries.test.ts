import { beforeAll, expect, it } from "vitest";
import { FleetFollower } from "../../../infra/ui/fleet-follower.ts";
import { resume, suspend } from "../../../shared/operate/actions.ts";
import { readClusterStatus, readStatus } from "../../../shared/operate/status/status.ts";
import { SummarisingWriter } from "../../../shared/pass/status/summary.ts";
import { runKey } from "../../../shared/scheduling/run-key.ts";
import { wake } from "../../../shared/scheduling/wake.ts";
import { deadLetters } from "../../../shared/store/records/dead-letters.ts";
import { assignments } from "../../../shared/store/records/fleet.ts";
import { readSummaries, summaryRef } from "../../../shared/store/records/summaries.ts";
import { behindFaults, jsonAnswer } from "../../support/fault-proxy.ts";
import { storeFleet } from "../../support/stored-fleet.ts";
import { useStores } from "../../support/stores.ts";

const SIZE = 24;
const BY = { who: "ana", why: "a test" };
const CRDS = "Kustomization/flux-system/crds";
const faults = {};
const stores = useStores(behindFaults(faults));
beforeAll(() => storeFleet(stores.ports, SIZE));

const follow = (perTurn, clock = stores.ports.clock) => new FleetFollower({ ...stores.ports, clock }, perTurn);
const statesIn = ({ clusters }) => clusters.map(({ name, state, message }) => ({ name, state, message }));
const shown = async (name, follower = follow()) => statesIn(await follower.next()).find((one) => one.name === name);

/** The operation and the partition of each request to the table. */
async function requestsOf(work) {
  const requests = [];
  faults.inject = ({ operation, input }) => {
    const { Key, Item, ExpressionAttributeValues: values } = input();
    requests.push(`${operation} ${((Key ?? Item)?.pk ?? values[":pk"]).S}`);
  };
  await work();
  faults.inject = undefined;
  return requests.sort();
}

async function beginPass(name) {
  const writer = await SummarisingWriter.open(stores.ports, name);
  return { writer, end: () => writer.summarise() };
}

it("shows what `status` does with a number of requests that does not depend on the fleet's size", async () => {
  const follower = follow(undefined, { now: () => 1 });
  const first = await requestsOf(() => follower.next());
  expect(first.filter((request) => request.includes("cluster/"))).toEqual([]);
  expect(first).toHaveLength(24);
  expect(await requestsOf(() => follower.next())).toEqual([
    "GetItem fleet",
    "GetItem plan",
    "Query dead-letters",
    ...[0, 1, 2, 3].map((shard) => `Query summaries/${shard}`),
  ]);
  expect(statesIn(await follower.next())).toEqual(statesIn(await readStatus(stores.ports)));
});

it("reads only the clusters that `status` may show", async () => {
  const read = async (...args) =>
    (await requestsOf(() => readStatus(stores.ports, ...args))).filter((one) => one.startsWith("Query cluster/"));
  expect(await read((_, { env }) => env === "canary")).toHaveLength(3);
  expect(await read(undefined, ["Failed"])).toHaveLength(5);
  const { clusters } = await readStatus(stores.ports);
  for (const state of ["Failed", "Ready", "Waiting"]) {
    const expected = clusters.filter((one) => one.state === state);
    expect((await readStatus(stores.ports, undefined, [state])).clusters).toEqual(expected);
  }
  expect(await requestsOf(() => readClusterStatus(stores.ports, "canary-eu-000"))).toHaveLength(10);
});

it("reads clusters without a summary in turns, until a pass writes it", async () => {
  const names = ["canary-eu-000", "prod-us-007", "prod-eu-009"];
  const before = await readSummaries(stores.ports.records);
  for (const name of names) await stores.ports.records.delete(summaryRef(name));
  const follower = follow(2);
  expect((await follower.next()).clusters.filter(({ state }) => state === "Unread")).toHaveLength(1);
  expect(statesIn(await follower.next())).toEqual(statesIn(await readStatus(stores.ports)));
  for (const name of names) await (await beginPass(name)).end();
  expect(await readSummaries(stores.ports.records)).toEqual(before);
  expect(await requestsOf((await beginPass(names[0])).end)).toEqual([]);
});

it("has bad news before the unit's record does, and good news only at the end of the pass", async () => {
  const name = "canary-us-001";
  const { writer, end } = await beginPass(name);
  const set = (state) => writer.status(CRDS, (status) => ({ ...status, state }));
  faults.inject = ({ input }) => (input().Item?.pk.S.startsWith("cluster/") ? jsonAnswer(400, {}) : undefined);
  await expect(set("Progressing")).rejects.toThrow();
  faults.inject = undefined;
  expect(await shown(name)).toMatchObject({ state: "Progressing" });
  await set("Failed");
  await set("Ready");
  expect(await shown(name)).toMatchObject({ state: "Failed" });
  await end();
  expect(await shown(name)).toMatchObject({ state: "Ready" });
});

it("shows a suspension at once, also one that a running pass has not seen", async () => {
  const name = "canary-ap-002";
  const { writer, end } = await beginPass(name);
  await suspend(stores.ports, { cluster: name }, BY);
  await writer.status(CRDS, (status) => ({ ...status, state: "Waiting" }));
  expect(await shown(name)).toMatchObject({ state: "Suspended" });
  await end();
  expect(await shown(name, follow(0))).toMatchObject({ state: "Suspended" });
  await suspend(stores.ports, {}, BY);
  expect(await shown("prod-eu-003")).toMatchObject({ state: "Suspended" });
  await resume(stores.ports, {}, BY);
});

it("shows a newer assignment, a failed pass and a dead letter, of which no summary knows", async () => {
  const { ports } = stores;
  const follower = follow();
  const [moved, failed, dead] = ["prod-eu-003", "prod-us-004", "prod-ap-005"];
  expect(await shown(moved, follower)).toMatchObject({ state: "Ready" });
  await ports.records.update(assignments.ref(moved), (one) => ({ ...one, vars: { size: "large" } }));
  await wake(ports, "plan");
  expect(await shown(moved, follower)).toMatchObject({ state: "Progressing" });

  await wake(ports, `cluster/${failed}`);
  const delivery = { body: JSON.stringify({ key: `cluster/${failed}`, id: "1" }), receiveCount: 1, receipt: "" };
  const from = { queue: "apply", delivery, deadline: Date.now() + 600_000 };
  await expect(runKey(ports, from, () => Promise.reject(new Error("throttled")))).rejects.toThrow("throttled");
  expect(await shown(failed, follower)).toMatchObject({ state: "Failed", message: "throttled" });

  await ports.records.overwrite(deadLetters.ref(`cluster/${dead}`), { reason: "it died", deaths: 1, at: 0 });
  expect(await shown(dead, follower)).toMatchObject({ state: "Failed", message: "it died" });
});
