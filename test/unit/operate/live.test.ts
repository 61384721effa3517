import { setImmediate as settle } from "node:timers/promises";
import { expect, it } from "vitest";
import { eventReportsOf } from "../../../shared/operate/live/events.ts";
import { standsFor } from "../../../shared/operate/live/workloads.ts";
import { BackgroundReads } from "../../../shared/system/background-reads.ts";

const ref = { apiVersion: "v1", kind: "Pod", namespace: "shop", name: "cart" };
const plain = { name: "cart", image: "cart:2" };
const withSecret = { ...plain, envFrom: [{ secretRef: { name: "database" } }] };

it.each([
  [plain, "Unhealthy", "Liveness probe failed: no such table", "Liveness probe failed: no such table"],
  [withSecret, "Unhealthy", "Liveness probe failed: open the door", "Liveness probe failed: ***"],
  [withSecret, "FailedPostStartHook", "open the door", "Output: ***"],
  [withSecret, "Failed", 'failed to start: "open the door"', 'failed to start: "***"'],
  [withSecret, "Failed", 'Failed to pull image "cart:2"', 'Failed to pull image "cart:2"'],
])("shows of the container %j and the event %s, %s: %s", (container, reason, message, shown) => {
  const subjects = [{ ref, live: { spec: { containers: [container] } } }];
  const events = [ref, { ...ref, namespace: "other" }].map((involvedObject) => ({ involvedObject, reason, message }));
  expect(eventReportsOf(events, subjects, { hidesMessages: false })).toMatchObject([{ message: shown }]);
});

it.each([
  ["ReplicaSet", "cart-5d9c", true],
  ["ReplicaSet", "cart-worker-5d9c", false],
  ["StatefulSet", "cart", false],
])("takes the %s %s for a part of the Deployment cart: %s", (kind, name, expected) => {
  expect(standsFor({ kind, name }, { ...ref, kind: "Deployment" })).toBe(expected);
});

it("answers beside a read that hangs, and passes no old result for a present one", async () => {
  let now = 0;
  const reads = new BackgroundReads({ now: () => now }, 2);
  const peek = (key, read) => reads.peek(key, { keptMs: 1000, read });
  const hang = () => new Promise(() => {});
  expect([peek("silent", hang), peek("well", async () => 1)]).toEqual([undefined, undefined]);
  await settle();
  now = 1000;
  expect(peek("well", () => Promise.reject(new Error("refused")))).toEqual({ value: 1, at: 0 });
  await settle();
  expect(peek("well", hang)).toEqual({ error: "refused", at: 1000 });
  now = 3_600_000;
  expect(peek("well", hang)).toBeUndefined();
});
