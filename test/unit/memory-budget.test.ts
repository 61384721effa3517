import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { HELM_HEAP_MIB } from "../../shared/helm/run-helm.ts";
import { UNIT_CONCURRENCY } from "../../shared/units/backlog.ts";

/** For Node with its snapshots and builds, and for Helm's binary. */
const SPARE_MIB = 640;

it("leaves apply room beside as many runs of Helm as it starts at once", () => {
  const { memorySize } = parse(readFileSync(new URL("../../serverless.yml", import.meta.url), "utf8")).functions.apply;
  expect(UNIT_CONCURRENCY * HELM_HEAP_MIB + SPARE_MIB).toBeLessThanOrEqual(memorySize);
});
