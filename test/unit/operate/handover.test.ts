import { expect, it } from "vitest";
import { ApiError } from "../../../shared/cluster/connection/api.ts";
import { ClusterObjects } from "../../../shared/cluster/objects/objects.ts";
import { obstacleToAdopting, stopControllers } from "../../../shared/operate/handover/adopt.ts";
import { exportCredentials } from "../../../shared/operate/handover/credentials.ts";
import { restraintOn } from "../../../shared/pass/restraint.ts";
import { gitRepository } from "../../support/manifests.ts";

const clusterThat = (request) => new ClusterObjects({ request });

it.each([
  { name: "Flux runs", replicas: [1], before: undefined, want: "flux" },
  { name: "Flux was scaled down by hand", replicas: [0], before: "flux", want: "flux" },
  { name: "Flux was uninstalled", replicas: [], before: "flux", want: undefined },
  { name: "an adoption has stopped Flux", replicas: [0], before: "adopting", want: undefined },
  { name: "Flux is still stopped", replicas: [0], before: undefined, want: undefined },
])("has the restraint $want if $name", async ({ replicas, before, want }) => {
  const items = replicas.map((count) => ({ metadata: { name: "helm-controller" }, spec: { replicas: count } }));
  const records = { read: async ({ sk }) => (sk === "handover" ? undefined : { value: { restraint: before } }) };
  const objects = clusterThat(async () => ({ items }));
  expect(await restraintOn(records, { cluster: "a", objects }, { mode: "Apply" })).toBe(want);
});

it("does not take Flux for stopped where it may not list Deployments", async () => {
  const refusal = new ApiError(403, { message: "forbidden" });
  await expect(stopControllers(clusterThat(() => Promise.reject(refusal)))).rejects.toBe(refusal);
});

it.each([
  { assignment: { mode: "Observe" }, declared: ["root"], want: expect.stringContaining("spec.mode") },
  { assignment: { membership: { withheld: true } }, declared: ["root"], want: expect.stringContaining("Rollout") },
  { assignment: { removed: true }, declared: ["root"], want: expect.stringContaining("left the fleet") },
  { assignment: {}, declared: [], want: expect.stringContaining("spec.path") },
  { assignment: {}, declared: ["root"], want: undefined },
])("stops Flux only where Fairlead would deploy: $assignment, $declared", ({ assignment, declared, want }) => {
  expect(obstacleToAdopting(assignment, new Set(declared))).toEqual(want);
});

it("does not leave out a credential that the store fails to read", async () => {
  const store = { get: () => Promise.reject(new Error("throttled")) };
  const sources = [gitRepository("apps", "https://git.example.com/apps.git", { secretRef: { name: "login" } })];
  await expect(exportCredentials(store, "a", sources)).rejects.toThrow("throttled");
});

it("exports a secret that is a public key by itself", async () => {
  const key = "-----BEGIN PUBLIC KEY-----\nMFkw\n-----END PUBLIC KEY-----\n";
  const source = gitRepository("apps", "https://git.example.com/apps.git", { verify: { secretRef: { name: "keys" } } });
  const exported = await exportCredentials({ get: async () => key }, "a", [source]);
  expect(exported).toMatchObject([{ metadata: { name: "keys" }, data: { "key.pub": btoa(key) } }]);
});
