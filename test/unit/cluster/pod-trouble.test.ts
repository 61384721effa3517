import { expect, it } from "vitest";
import { refOf } from "../../../shared/api/manifest.ts";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { checkHealth } from "../../../shared/cluster/health/health.ts";
import { ClusterObjects } from "../../../shared/cluster/objects/objects.ts";
import { ClearText } from "../../../shared/diagnostics/masking/clear-text.ts";
import { redact } from "../../../shared/diagnostics/masking/redact.ts";
import { eventReportsOf } from "../../../shared/operate/live/events.ts";

const NOW = Date.parse("2030-01-01T12:00:00Z");
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const template = { metadata: { labels: { app: "web" } }, spec: { containers: [{ name: "app" }] } };
const workload = (kind, status = {}, apiVersion = "apps/v1") => ({
  apiVersion,
  kind,
  metadata: { name: "web", namespace: "shop", uid: "1" },
  spec: { selector: { matchLabels: { app: "web" } }, template },
  status,
});
const STUCK = workload("Deployment", { replicas: 2, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1 });
const podWith = (status, metadata = {}) => ({
  metadata: { name: "web-5d-x7kq2", generateName: "web-5d-", namespace: "shop", ...metadata },
  status: { phase: "Running", ...status },
});
const pod = (container, metadata) =>
  podWith({ containerStatuses: [{ name: "app", image: "web:2", ...container }] }, metadata);
const waiting = (reason) => ({ state: { waiting: { reason } } });
const crash = (reason = "Error", exitCode = 1) => ({ terminated: { reason, exitCode, finishedAt: ago(30) } });
const CRASHING = { ...waiting("CrashLoopBackOff"), restartCount: 3, lastState: crash() };
const CRASHES = "container app keeps crashing (CrashLoopBackOff) with exit code 1";
const event = (reason, message, seconds = 0, about = {}) => ({
  reason,
  message,
  lastTimestamp: ago(seconds),
  involvedObject: about,
});

async function look(live, pods, events = []) {
  const paths = [];
  const request = async ({ path }) => {
    paths.push(decodeURIComponent(path));
    const items = path.includes("/pods?") ? pods : events;
    if (items === "denied") throw new ApiError(403, {});
    return { items };
  };
  const health = await checkHealth([refOf(live)], { get: async () => live }, NOW, [], new ClusterObjects({ request }));
  return { ...health, paths };
}

it.each([
  STUCK,
  workload("StatefulSet"),
  workload("ReplicaSet"),
  workload("DaemonSet", { observedGeneration: undefined, desiredNumberScheduled: 1 }),
  workload("Job", {}, "batch/v1"),
  workload("Rollout", { conditions: [{ type: "Ready", status: "False" }] }, "argoproj.io/v1alpha1"),
  { apiVersion: "v1", kind: "Pod", ...pod(CRASHING, { name: "web", generateName: undefined }) },
])("names the container, its reason and its last warning for a $kind", async (live) => {
  const backOff = event("BackOff", "Back-off restarting failed container app in pod web-5d-x7kq2_shop(12-34)");
  const { why } = await look(live, [pod(CRASHING)], [event("FailedScheduling", "no nodes", 90), backOff]);
  expect(why).toBe(
    `${live.kind} shop/web: ${CRASHES}; last warning: BackOff: Back-off restarting failed container app`,
  );
});

it.each([
  [
    pod({ ...CRASHING, lastState: crash("OOMKilled", 137) }),
    "container app keeps crashing (CrashLoopBackOff) with exit code 137 (OOMKilled)",
  ],
  [pod(waiting("ImagePullBackOff")), "container app cannot pull web:2 (ErrImagePull, ImagePullBackOff)"],
  [pod(waiting("CreateContainerConfigError")), "container app cannot start (CreateContainerConfigError)"],
  [podWith({ initContainerStatuses: [{ name: "app", ...CRASHING }] }), `init ${CRASHES}`],
  [
    podWith({ conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] }),
    "a Pod cannot be scheduled (Unschedulable)",
  ],
  [pod(waiting("ContainerCreating")), "1 old pods still to stop"],
  [pod(CRASHING, { ownerReferences: [{ kind: "Job", name: "web-hook", uid: "2" }] }), "1 old pods still to stop"],
  [pod(CRASHING, { ownerReferences: [{ kind: "ReplicaSet", name: "web-5d", uid: "2" }] }), CRASHES],
])("tells the trouble of Pod %#, also to a unit that reads secrets", async (one, want) => {
  const { why } = await look(STUCK, [one]);
  expect(why).toBe(`Deployment shop/web: ${want}`);
  expect(redact(why, { clear: new ClearText(["shop/web app web:2"]), secrets: ["s3cr3t"] })).toBe(why);
});

it("says the same at each turn of a crash loop, of a failing pull, and for each Pod", async () => {
  const sayings = async (looks) =>
    new Set(await Promise.all(looks.map(async (one) => (await look(STUCK, ...one)).why)));
  const probe = (address) => event("Unhealthy", `Liveness probe failed: dial tcp ${address}:80`, 20);
  const at = (podIP, container) => podWith({ ...pod(container).status, podIP });
  const backOff = event("BackOff", "Back-off restarting failed container");
  expect(
    await sayings([
      [[at("10.0.0.1", CRASHING)], [probe("10.0.0.1"), backOff]],
      [[at("10.0.0.2", { ...CRASHING, state: { running: {} } })], [probe("10.0.0.2")]],
      [
        [at("10.0.0.3", { restartCount: 4, state: crash() })],
        [probe("10.0.0.3"), event("Unhealthy", "Readiness probe failed")],
      ],
    ]),
  ).toEqual(
    new Set([`Deployment shop/web: ${CRASHES}; last warning: Unhealthy: Liveness probe failed: dial tcp POD:80`]),
  );
  const cause = event("Failed", 'Failed to pull image "web:2": rpc error: code = NotFound desc = not found', 40);
  const pulls = await sayings([
    [[pod(waiting("ErrImagePull"))], [cause, event("Failed", "Error: ErrImagePull")]],
    [[pod(waiting("ImagePullBackOff"))], [cause, event("Failed", "Error: ImagePullBackOff")]],
  ]);
  expect([...pulls]).toEqual([expect.stringMatching(/last warning: Failed: Failed to pull image "web:2": not found$/)]);
});

it("keeps only the ordinary words of what a probe has printed", async () => {
  const printed = event("Unhealthy", "Liveness probe failed: access denied\nfor the password Xq7zKw9p");
  expect((await look(STUCK, [pod(CRASHING)], [printed])).why).toMatch(/failed: access denied for the password \*\*\*$/);
});

const REFUSED = 'Liveness probe failed: Get "http://POD:80/healthz": dial tcp POD:80: connect: connection refused';
it.each([
  ["Unhealthy", "Liveness probe failed: the password is open the gate", "Liveness probe failed: ***"],
  ["Unhealthy", 'Liveness probe failed: Get "http://POD": malformed response "Xq7zKw9p"', "Liveness probe failed: ***"],
  ["FailedPostStartHook", "Exec lifecycle hook failed, message: open the gate", "Output: ***"],
  ["Failed", 'Error: exec: "Xq7zKw9p": file not found', 'Error: exec: "***": file not found'],
  ["FailedMount", "mount failed with password=Xq7zKw9p", "mount failed with password=***"],
  ["Failed", 'Error: secret "shop-login" not found'],
  ["Failed", 'Failed to pull image "web:2": registry.example.com answers 404'],
  ["Unhealthy", "Liveness probe failed: HTTP probe failed with statuscode: 500"],
  ["Unhealthy", REFUSED],
])("shows no Secret of a Pod, in a status or on the dashboard (%#)", async (reason, message, want = message) => {
  const live = { ...pod(CRASHING), spec: { containers: [{ envFrom: [{ secretRef: { name: "shop-login" } }] }] } };
  const ref = { kind: "Pod", namespace: "shop", name: live.metadata.name };
  const events = [event(reason, message, 0, ref)];
  expect((await look(STUCK, [live], events)).why.split("last warning: ")[1]).toBe(`${reason}: ${want}`);
  expect(eventReportsOf(events, [{ ref, live }], {})).toMatchObject([{ message: want }]);
  expect(eventReportsOf(events, [{ ref }], {})[0].message).not.toMatch(/Xq7|gate/);
});

it("does not blame the Pods that a Deployment is replacing", async () => {
  const of = (hash, seconds) => ({ labels: { "pod-template-hash": hash }, creationTimestamp: ago(seconds) });
  const pods = [pod(CRASHING, of("old", 900)), pod(waiting("ContainerCreating"), of("new", 5))];
  expect((await look(STUCK, pods)).why).toMatch(/old pods still to stop$/);
  expect((await look(STUCK, pods, [event("FailedMount", 'secret "db" not found')])).why).toMatch(
    /: container app has not started \(ContainerCreating\); last warning: FailedMount: secret "db" not found$/,
  );
});

it("says why there are no Pods, and keeps the verdict on a Job that has failed", async () => {
  const refusal = event("FailedCreate", 'pods "web-5d-abcde" is forbidden: exceeded quota');
  const none = "its Pods cannot be created; last warning: FailedCreate: a Pod is forbidden: exceeded quota";
  const conditions = [{ type: "ReplicaFailure", status: "True", ...refusal }];
  expect((await look(workload("Deployment", { conditions }), [])).why).toBe(`Deployment shop/web: ${none}`);
  expect((await look(workload("StatefulSet"), [], [refusal])).why).toBe(`StatefulSet shop/web: ${none}`);
  const job = workload(
    "Job",
    { conditions: [{ type: "Failed", status: "True", message: "no tries left" }] },
    "batch/v1",
  );
  const ended = podWith({ ...pod({ state: crash() }).status, phase: "Failed" });
  expect(await look(job, [ended])).toMatchObject({
    state: "Failed",
    why: "Job shop/web: no tries left; container app ended with exit code 1",
  });
});

it("asks nothing while all is well, and makes do with what it may read", async () => {
  const counts = { replicas: 1, readyReplicas: 1, currentReplicas: 1 };
  expect(await look(workload("StatefulSet", counts), [])).toEqual({ state: "Ready", paths: [] });
  expect(await look(STUCK, "denied")).toEqual({
    state: "Progressing",
    why: "Deployment shop/web: 1 old pods still to stop",
    paths: ["/api/v1/namespaces/shop/pods?labelSelector=app=web&limit=500"],
  });
  expect((await look(STUCK, [pod(CRASHING)], "denied")).why).toBe(`Deployment shop/web: ${CRASHES}`);
});
