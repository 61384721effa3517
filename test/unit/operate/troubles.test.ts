import { expect, it } from "vitest";
import { clusterStateOf } from "../../../shared/operate/status/cluster-state.ts";
import { troublesOf } from "../../../shared/operate/status/troubles.ts";

const UNIT = "Kustomization/flux-system/apps";

it.each([
  [2, "clusters/prod-1/app.yaml: it is not YAML", "clusters/prod-2/app.yaml: it is not YAML"],
  [2, "apps/v1.yaml: it is not YAML", "apps/v2.yaml: it is not YAML"],
  [2, "apps/app.yaml:3: it is not YAML", "apps/app.yaml:14: it is not YAML"],
  [2, "the path ./prod-1 does not exist", "the path ./prod-2 does not exist"],
  [2, "kustomize cannot build prod-1: it is empty", "kustomize cannot build prod-2: it is empty"],
  [2, "Deployment shop/web-1 was refused", "Deployment shop/web-2 was refused"],
  [2, "the registry answered 401", "the registry answered 503"],
  [1, "not ready after 5m: 0 of 3 available", "not ready after 1m30s: 12 of 20 available"],
  [1, "Pod shop/web-7d9f8c6b54-x2x4k is crashing", "Pod shop/web-5c8b7f9d66-qq7zt is crashing"],
  [1, "connect ECONNREFUSED 10.0.0.1:6443", "connect ECONNREFUSED 10.0.7.12:443"],
  [1, "https://prod-1.example.com does not answer", "https://prod-2.example.com does not answer"],
  [1, "run `fairlead approve prod-1 --id 3f9a`", "run `fairlead approve prod-2 --id 3f9a`"],
  [1, "`fairlead adopt prod-1` takes it over", "`fairlead adopt prod-2` takes it over"],
])("lists %i for %j and %j", (count, ...messages) => {
  const clusters = messages.map((message, at) => ({
    ...{ name: `prod-${at + 1}`, state: "Failed", message, dueTo: { unit: UNIT } },
    troubled: [{ id: UNIT, state: "Failed", message }],
  }));
  const troubles = troublesOf(clusters);
  expect(troubles).toHaveLength(count);
  expect(troubles.flatMap(({ cases }) => cases.map(({ message }) => message))).toEqual(messages);
});

it.each([
  ["deletions", { worst: { id: UNIT, state: "Held", message: "" } }],
  ["overwrites", { worst: { id: UNIT, state: "Held", message: "" }, overwriting: true }],
  ["overwrites", { fault: { state: "Held", message: "" } }],
  ["handover", { restraint: "flux" }],
  ["handover", { restraint: "ejected" }],
  ["intervention", { intervention: { type: "rollback", revision: "1.0.0", who: "ana", why: "a test" } }],
])("holds a cluster for %s with %j", (heldFor, own) => {
  expect(clusterStateOf("a", own, {}, undefined)).toMatchObject({ state: "Held", heldFor });
});
