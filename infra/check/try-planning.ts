import { InputError } from "../../shared/model/errors.ts";
import type { Manifest } from "../../shared/model/manifest.ts";
import type { Snapshot } from "../../shared/model/snapshot.ts";
import { declaredBy } from "../../shared/model/stored-manifest.ts";
import { type BuildPlan, planBuild } from "../../shared/render/build-plan.ts";

/** What a Kustomization would build from these files. Undefined for any other object, and where no build can start. */
export function tryPlanning(source: Snapshot, manifest: Manifest): BuildPlan | undefined {
  const unit = declaredBy(manifest);
  try {
    return unit?.kind === "Kustomization" ? planBuild(source, unit.spec) : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
