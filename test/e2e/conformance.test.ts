import { join } from "node:path";
import { expect, it } from "vitest";
import { compareWithFlux } from "../conformance/render/compare.ts";
import { differencesOf } from "../conformance/render/difference.ts";
import { configMap } from "../support/manifests.ts";
import { PUBLIC_DATA, skipWithoutPublicData } from "../support/public-data.ts";

const EXAMPLE = { equal: ["apps", "flux-system", "infra-configs", "infra-controllers"] };
const TENANCY = {
  equal: ["flux-system", "kyverno", "kyverno-policies", "tenants"],
  remote: ["dev-team", "kyverno-controller"],
};

it.for(
  Object.entries({ "flux-example": EXAMPLE, "flux-example-artifacts": EXAMPLE, "flux-multi-tenancy": TENANCY }).flatMap(
    ([repository, want]) => ["staging", "production"].map((root) => ({ repository, root, want })),
  ),
)("renders $root of $repository as flux does", async ({ repository, root, want }, context) => {
  skipWithoutPublicData(context);
  const found = {};
  for (const { id, outcome, message } of await compareWithFlux(join(PUBLIC_DATA, repository), `./clusters/${root}`)) {
    found[outcome] = [...(found[outcome] ?? []), `${id.split("/")[2]} ${message}`.trim()].sort();
  }
  expect(found).toEqual(want);
});

it("reports an object that differs, is missing or is extra", () => {
  const ours = [configMap("same", { a: "1" }), configMap("typed", { a: 1 }), configMap("extra")];
  const theirs = [configMap("same", { a: "1" }), configMap("typed", { a: "1" }), configMap("missing")];
  expect(differencesOf(ours, theirs)).toEqual([
    "ConfigMap default/typed differs at data.a",
    "ConfigMap default/missing is missing",
    "ConfigMap default/extra is not in flux's output",
  ]);
});
