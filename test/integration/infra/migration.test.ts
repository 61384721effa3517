import { join } from "node:path";
import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { Level } from "level";
import { expect, it, onTestFinished } from "vitest";
import { readStack, resolveEnvironment } from "../../../infra/aws/stack.ts";
import { copyTable } from "../../../infra/local/data-folder.ts";
import { folderEditor } from "../../../infra/local/folder-editor.ts";
import { migrateFleet } from "../../../infra/local/migration.ts";
import { whyMigrated } from "../../../infra/local/migration-mark.ts";
import { Side } from "../../../infra/local/migration-side.ts";
import { inEnvironment } from "../../../infra/local/stopped-folder.ts";
import { startStores } from "../../../infra/local/stores.ts";
import { s3Bucket } from "../../../shared/store/bucket/bucket.ts";
import { assignments, planRef } from "../../../shared/store/records/fleet.ts";
import { fleetSuspensionRef } from "../../../shared/store/records/interventions.ts";
import { createDocumentClient } from "../../../shared/store/table/table.ts";
import { folderOf } from "../../support/folder.ts";
import { readDumps } from "../../support/table-dumps.ts";

const stack = readStack("test");
const KEY = "cluster/a";
const DAY_MS = 86_400_000;

/** Functions may run on either, as on a stage. With `why`, it holds a fleet that was suspended for that reason. */
async function sideOf(name, why) {
  const { refs, environment, stop } = await startStores(stack);
  onTestFinished(stop);
  const host = { name, secrets: folderEditor(await folderOf({})), isStage: true };
  const side = inEnvironment({ ...resolveEnvironment(stack.provider.environment, refs), ...environment }, () =>
    Object.assign(new Side(host), { bucket: s3Bucket(refs.get("Bucket")), client: createDocumentClient() }),
  );
  await side.ports.keys.wake(KEY, 1);
  await host.secrets.set("sealing-key", `the key of ${name}`);
  if (why) await side.ports.records.overwrite(fleetSuspensionRef, { who: "ana", why, at: 1 });
  return side;
}

const move = (source, target, more) => migrateFleet({ source, target, force: false, say: () => undefined, ...more });
const reasonOn = async ({ ports }) => (await ports.records.get(fleetSuspensionRef))?.why;

/** Whether a worker would get the cluster's lease, by tomorrow. */
async function canWork({ ports: { keys } }) {
  const [claim, now] = [{ key: KEY, token: "worker" }, Date.now() + DAY_MS];
  if (!(await keys.acquire(claim, "message", now, now))) return false;
  await keys.handOver(claim);
  return true;
}

// A migration stores four marks, and the secrets and the records move between the second and the third.
it.each([1, 2, 3, 4].flatMap((marks) => [true, false].map((goesOn) => ({ marks, goesOn }))))(
  "ends with the whole fleet on one side, if it dies after $marks marks and then goes on: $goesOn",
  async ({ marks, goesOn }) => {
    const [a, b] = [await sideOf("a", "kept"), await sideOf("b")];
    await a.bucket.put("snapshots/mirror/pin", Buffer.from("files"));
    let count = 0;
    a.host.afterMark = b.host.afterMark = async () => {
      if (++count === marks) throw new Error("killed");
    };
    await expect(move(a, b)).rejects.toThrow("killed");
    if (marks > 1) expect([await canWork(a), await canWork(b)]).not.toEqual([true, true]);

    const [winner, loser] = goesOn ? [b, a] : [a, b];
    if (marks === 1 && !goesOn) await expect(move(b, a)).rejects.toThrow("b holds only part of the fleet of a");
    else await move(loser, winner);
    expect(await canWork(winner)).toBe(true);
    // After the first mark, the target is still the stranger to the fleet that it was.
    expect(await canWork(loser)).toBe(marks === 1 && !goesOn);
    expect(await whyMigrated(winner.ports.records, "")).toBeUndefined();
    expect(await whyMigrated(loser.ports.records, "")).toBeDefined();
    expect(await reasonOn(winner)).toBe("kept");
    expect(await winner.host.secrets.get("sealing-key")).toBe("the key of a");
    expect(String(await winner.bucket.get("snapshots/mirror/pin"))).toBe("files");
  },
);

it("lets a running pass end, and takes along what that stores", async () => {
  const [a, b] = [await sideOf("a", "first"), await sideOf("b")];
  const claim = { key: KEY, token: "worker" };
  await a.ports.keys.acquire(claim, "message", Date.now(), Date.now() + DAY_MS);
  const waiting = Promise.withResolvers();
  const moving = move(a, b, { say: waiting.resolve });
  expect(await waiting.promise).toContain(`a to finish with ${KEY}`);
  expect(await a.ports.keys.renew(claim, Date.now() + DAY_MS)).toBeDefined();
  expect(await canWork(b)).toBe(false);
  await a.ports.records.overwrite(fleetSuspensionRef, { who: "ana", why: "last", at: 2 });
  await a.ports.keys.handOver(claim);
  await moving;
  expect(await reasonOn(b)).toBe("last");
});

it("lists its objections and changes nothing, unless it is forced", async () => {
  const [a, b, c] = [await sideOf("a", "of a"), await sideOf("b", "of b"), await sideOf("c")];
  const { items } = readDumps().find((dump) => dump.items.some(({ sk }) => sk.startsWith(assignments.prefix)));
  for (const Item of items.filter(({ pk }) => pk.startsWith("fleet")))
    await a.client.send(new PutCommand({ TableName: "fairlead-test", Item }));
  await a.host.secrets.set("webhook", "one");
  await b.host.secrets.set("webhook", "two");
  await b.ports.records.overwrite(planRef, { mirrors: [], problems: [], unannounced: false, location: "elsewhere" });
  const before = await b.items();
  await expect(move(a, b)).rejects.toThrow(
    /holds a fleet already.*these secrets: webhook\n.*another repository.*no --kubeconfig.*Give --force/s,
  );
  expect(await b.items()).toEqual(before);
  expect(await canWork(a)).toBe(true);

  await move(a, b, { force: true });
  expect(await reasonOn(b)).toBe(await reasonOn(a));
  expect(await b.host.secrets.get("webhook")).toBe("one");
  await expect(move(a, c)).rejects.toThrow("the fleet has left a for b, which may still be writing");
});

it("objects to a kubeconfig that runs a plugin, but not to an imported one, and waits until secrets are listed", async () => {
  const [a, b] = [await sideOf("a", "of a"), await sideOf("b")];
  const { items } = readDumps().find((dump) => dump.items.some(({ sk }) => sk.startsWith(assignments.prefix)));
  const Item = items.find(({ sk }) => sk.startsWith(assignments.prefix));
  await a.client.send(new PutCommand({ TableName: "fairlead-test", Item }));
  const [[name, assignment]] = await a.ports.records.values(assignments);
  const connect = (kubeconfig) =>
    a.ports.records.overwrite(assignments.ref(name), { ...assignment, connection: { kubeconfig } });
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "login", interactiveMode: "Never" };
  const kubeconfig = {
    contexts: [{ name: "gke", context: { cluster: "gke", user: "gke" } }],
    clusters: [{ name: "gke", cluster: { server: "https://127.0.0.1" } }],
    users: [{ name: "gke", user: { exec } }],
  };
  await a.host.secrets.set("kubeconfigs/gke", JSON.stringify(kubeconfig));
  await connect({ secret: "gke", context: "gke" });
  await expect(move(a, b)).rejects.toThrow(new RegExp(`no exec plugins.*: ${name}\n`));

  await connect({ imported: { listing: "hub/all", member: "default/a", version: "1" } });
  const before = Date.now();
  expect((await move(a, b)).startsAt).toBeGreaterThanOrEqual(before + 300_000);
});

it("copies a table as it was at one instant, while it is written and compacted", async () => {
  const data = await folderOf({});
  const table = new Level(join(data, "table"), { writeBufferSize: 65_536 });
  const keyOf = (number) => String(number).padStart(6, "0");
  let written = 0;
  const writing = (async () => {
    for (; written < 3000; written++) await table.put(keyOf(written), "x".repeat(500));
  })();
  await table.open();
  do {
    const [copy, before] = [await folderOf({}), written];
    await copyTable(data, copy);
    await using copied = new Level(join(copy, "table"));
    const keys = await copied.keys().all();
    expect(keys.length).toBeGreaterThanOrEqual(before);
    expect(keys).toEqual(keys.map((_, index) => keyOf(index)));
  } while (written < 3000);
  await writing;
  await table.close();
});
