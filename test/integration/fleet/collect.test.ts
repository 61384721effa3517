import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { collect } from "../../../shared/fleet/collect.ts";
import { readGauges } from "../../../shared/fleet/gauges.ts";
import { s3Bucket } from "../../../shared/store/bucket/bucket.ts";
import { unitStatusesOf } from "../../../shared/store/records/cluster.ts";
import { deadLetters } from "../../../shared/store/records/dead-letters.ts";
import { recordFailing } from "../../../shared/store/records/failing-clusters.ts";
import { assignments, planRef } from "../../../shared/store/records/fleet.ts";
import { mirrorStateRef } from "../../../shared/store/records/mirrors.ts";
import { progresses } from "../../../shared/store/records/rollouts.ts";
import { createDocumentClient, dynamoTable } from "../../../shared/store/table/table.ts";
import { systemClock } from "../../../shared/system/clock.ts";
import { timingOf } from "../../../shared/system/timing.ts";
import { readingPorts } from "../../../shared/wiring/base-ports.ts";
import { asFunction } from "../../support/roles.ts";
import { snapshotOf } from "../../support/snapshot.ts";
import { useStores } from "../../support/stores.ts";

const local = useStores();
const DAY_MS = 86_400_000;
const mirror = { kind: "git", url: "http://127.0.0.1/a.git" };
const head = (value) => ({ revision: value, pin: { by: "commit", value }, since: 1 });
const artifact = (value) => ({ ...head(value), mirror });

function collectAfter(days) {
  return asFunction(local.stores, "collect", () => {
    const clock = { ...systemClock, now: () => Date.now() + days * DAY_MS };
    return collect({ ...readingPorts("test"), clock, timing: timingOf(60_000), contents: s3Bucket("bucket") });
  });
}

it("deletes only old snapshots that no record uses, and nothing while the table cannot tell", async () => {
  const { records, keys, snapshots, bucket } = local.ports;
  const used = ["head", "assigned", "pinned", "next-wave", "applied", "held-chart"];
  const all = [...used, "unused"];
  for (const name of all) await snapshots.store(mirror, head(name).pin, snapshotOf({ file: name }));
  await bucket.put("builds/1/a", Buffer.from("a"));
  const stored = async () => {
    const found = await Promise.all(all.map((name) => snapshots.isStored(mirror, head(name).pin)));
    return all.filter((_, index) => found[index]);
  };

  await collectAfter(2);
  expect(await stored()).toEqual(all);

  await records.overwrite(planRef, { mirrors: [], problems: [], unannounced: false, revision: "head" });
  for (const key of ["mirror/m", "cluster/a"]) await keys.wake(key, 1);
  await records.overwrite(mirrorStateRef("m"), { heads: { main: head("head") }, served: 1 });
  await records.overwrite(assignments.ref("a"), {
    artifact: artifact("assigned"),
    membership: { pins: { s: head("pinned") } },
  });
  await records.overwrite(progresses.ref("default/s"), { revisions: [head("next-wave")] });
  await records.overwrite(unitStatusesOf("a").ref("web"), {
    artifact: artifact("applied"),
    release: { chart: { artifact: artifact("held-chart") } },
  });
  await collectAfter(0.5);
  expect(await stored()).toEqual(all);

  const table = dynamoTable(createDocumentClient(), process.env.FAIRLEAD_TABLE);
  const odd = { pk: "cluster/a", sk: "unit#odd", etag: "1", data: "not JSON" };
  await table.put({ ...odd, format: 99 }, "none");
  await expect(collectAfter(2)).rejects.toThrow("from a newer Fairlead");
  expect(await stored()).toEqual(all);

  await createDocumentClient().send(
    new PutCommand({ TableName: process.env.FAIRLEAD_TABLE, Item: { ...odd, format: 1 } }),
  );
  expect(await collectAfter(2)).toEqual([]);
  expect(await stored()).toEqual(used);
  expect(await bucket.get("builds/1/a")).toBeDefined();
  await collectAfter(31);
  expect(await stored()).toEqual(used);
  expect(await bucket.get("builds/1/a")).toBeUndefined();
});

it("counts failing clusters, dead letters and the fleet's problems with the schedule's role", async () => {
  const { records } = local.ports;
  for (const name of ["a", "b", "c"]) await recordFailing(records, name, "it is Unreachable");
  expect(await recordFailing(records, "a", "it is Unreachable")).toBe(false);
  await recordFailing(records, "c", undefined);
  await records.overwrite(deadLetters.ref("cluster/a"), { reason: "down", deaths: 1, at: 1 });
  const waiting = { for: "remote", message: "the fleet repository: refused" };
  const problems = [{ message: "one" }, { message: "two" }];
  await records.overwrite(planRef, { mirrors: [], problems, waiting, unannounced: false });
  await asFunction(local.stores, "schedule", async () => {
    expect(await readGauges(readingPorts("test"))).toEqual({ FailingClusters: 2, DeadLetters: 1, FleetProblems: 3 });
  });
});
