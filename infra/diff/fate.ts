import { isExcluded } from "../../shared/cluster/apply.ts";
import { stringAt } from "../../shared/model/json.ts";
import { hasMarker, type Manifest } from "../../shared/model/manifest.ts";
import { deletesOnRemoval } from "../../shared/units/kustomization/prune.ts";
import { lineageOf, type Side, type SideUnit } from "./side.ts";

/** `orphan`: it stays in the cluster, and is no longer looked after. */
export type Fate = "delete" | "orphan";

function isProtected({ declared, release }: SideUnit, object: Manifest): boolean {
  if (declared?.kind !== "HelmRelease") return isExcluded(object) || hasMarker(object, "prune", "disabled");
  const annotation = (key: string): string | undefined => stringAt(object.metadata, "annotations", key);
  return (
    annotation("helm.sh/resource-policy")?.trim().toLowerCase() === "keep" ||
    annotation("helm.sh/hook") !== undefined ||
    (object.kind === "CustomResourceDefinition" && release?.crds.has(object.metadata.name) === true)
  );
}

/** A unit whose spec cannot be read is taken to delete, which is the worse case. */
function deletes(old: SideUnit, current: SideUnit | undefined): boolean {
  const { declared } = current ?? old;
  if (declared?.kind === "Kustomization") return current ? declared.spec.prune : deletesOnRemoval(declared);
  if (declared?.kind === "HelmRelease") return current !== undefined || !declared.spec.suspend;
  return declared?.kind !== "ClusterResourceSet";
}

/**
 * What becomes of an object that the unit `id` no longer renders. Undefined if nothing does: the unit or one above it
 * fails, and so keeps its last good version, or the unit itself is orphaned, and so runs on.
 */
export function fateOf(before: Side, after: Side, id: string, object: Manifest): Fate | undefined {
  const lineage = lineageOf(before, id);
  const survivor = lineage.findIndex((one) => after.has(one));
  const involved = survivor === -1 ? lineage : lineage.slice(0, survivor + 1);
  const fates = involved.map((one, index): Fate | undefined => {
    const [old, current] = [before.get(one), after.get(one)];
    if (old === undefined || current?.error) return undefined;
    const lost = index === 0 ? object : old.objects.get(involved[index - 1] ?? "");
    return deletes(old, current) && !(lost && isProtected(old, lost)) ? "delete" : "orphan";
  });
  return fates.slice(1).every((fate) => fate === "delete") ? fates[0] : undefined;
}
