import { InputError } from "../../shared/model/errors.ts";
import type { Manifest } from "../../shared/model/manifest.ts";
import type { Snapshot } from "../../shared/model/snapshot.ts";
import { type BuildPlan, planBuild } from "../../shared/render/build-plan.ts";
import { readManifest } from "../../shared/units/ledger.ts";

/** What a Kustomization would build from these files. Undefined for any other object, and where no build can start. */
export function tryPlanning(source: Snapshot, manifest: Manifest): BuildPlan | undefined {
  const unit = readManifest(manifest);
  try {
    return typeof unit === "object" && unit.kind === "Kustomization" ? planBuild(source, unit.spec) : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
