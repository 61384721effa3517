import { allowsDeletion, describeObject, groupOf, hasMarker, type Manifest, refOf } from "../../api/manifest.ts";
import { describeUnit } from "../../api/unit-id.ts";
import { dataInManifest } from "../../cluster/changes/data-at-risk.ts";
import { kindDefinedBy } from "../../cluster/changes/definitions.ts";
import { counted } from "../../diagnostics/counted.ts";
import { listAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { toHold } from "../../pass/deletion/holds.ts";
import type { Removals } from "./removals.ts";
import type { Concern } from "./risk.ts";
import { clusterOf, type Owned, objectsIn, type UnitTree } from "./unit-tree.ts";

/** The objects that a change deletes, and what the cluster runs before and after it. */
export interface Deletions {
  readonly before: UnitTree;
  readonly after: UnitTree;
  readonly removals: Removals;
  readonly deleted: readonly Owned[];
  /** `force` deletes these, to create them again. */
  readonly recreated: readonly Owned[];
}

const isNamespace = ({ apiVersion, kind }: Manifest): boolean => apiVersion === "v1" && kind === "Namespace";
const isInCluster = ({ object }: Owned): boolean => !KINDS.isLifted(object);

/** The objects of a tree that would go with a Namespace or a CRD. */
function contentOf({ object: container, cluster }: Owned, tree: UnitTree): Owned[] {
  const isCrd = container.kind === "CustomResourceDefinition";
  if (!isCrd && !isNamespace(container)) return [];
  const isInside = ({ id, object }: Owned): boolean =>
    isCrd
      ? `${groupOf(object.apiVersion)}/${object.kind}` === kindDefinedBy(container)
      : (refOf(object).namespace || tree.get(id)?.rendering?.namespace) === container.metadata.name;
  return objectsIn(tree).filter((one) => one.cluster === cluster && isInCluster(one) && isInside(one));
}

/** What still needs a Namespace or a CRD after the change. */
function needOf(container: Owned, after: UnitTree): string | undefined {
  const [first, ...others] = contentOf(container, after);
  const more = others.length > 0 ? `, and ${counted(others.length, "more object")} would go with it` : "";
  if (first) return `${describeUnit(first.id)} still renders ${describeObject(refOf(first.object))}${more}`;
  if (!isNamespace(container.object)) return undefined;
  const [release] = [...after].filter(([, unit]) => {
    const history = unit.declared && KINDS.of(unit.declared).historyOf?.(unit.declared);
    return history?.namespace === container.object.metadata.name && clusterOf(unit) === container.cluster;
  });
  return release && `it has the history of ${describeUnit(release[0])}`;
}

/** The data that would be lost with an object, as far as manifests tell. */
function dataOf(deleted: Owned, before: UnitTree): string | undefined {
  const content = contentOf(deleted, before).map(({ object }) => object);
  if (!isNamespace(deleted.object))
    return content.length > 0 ? `it has ${counted(content.length, "object")}` : dataInManifest(deleted.object);
  const data = content.find(
    (object) =>
      object.kind === "PersistentVolumeClaim" ||
      listAt(object, "spec", "volumeClaimTemplates").length > 0 ||
      (["Secret", "ConfigMap"].includes(object.kind) && hasMarker(object, "prune", "disabled")),
  );
  return data && `it has the data of ${describeObject(refOf(data))}`;
}

/** One concern for each reason to hold. The gate's own rule says what waits with it. */
function holdsOf(
  { before, after, removals, deleted, recreated }: Deletions,
  mayQuoteSecrets: boolean,
): [Owned, Concern][] {
  const pending = [...deleted, ...recreated].filter(isInCluster).flatMap((owned) => {
    const cause = removals.causeOf(owned.id);
    if (cause === undefined || allowsDeletion(before.get(owned.id)?.objects.get(owned.key))) return [];
    const emptied = after.get(cause)?.isEmptyUnsaid
      ? `${describeUnit(cause)} renders nothing, and does not say \`resources: []\``
      : undefined;
    const own = dataOf(owned, before) ?? needOf(owned, after);
    return [{ owned, cause, own, risk: own ?? emptied }];
  });
  const size = objectsIn(before).filter(isInCluster).length;
  const held = toHold(pending, size);
  const withoutRisks = pending.map(({ cause }) => ({ cause }));
  const many = toHold(withoutRisks, size).length > 0 ? `${held.length} of the cluster's ${size} objects would go` : "";
  return [...Map.groupBy(held, ({ cause }) => (many ? "" : cause)).values()].flatMap((together) => {
    const rest = together.length > 1 ? `, with ${counted(together.length - 1, "other")}` : "";
    const named = together.filter(({ own }) => own !== undefined);
    return (named.length > 0 ? named : together.slice(0, 1)).map(({ owned, risk }): [Owned, Concern] => {
      const why = [risk, many].filter(Boolean).join("; ");
      return [owned, { type: "held", message: `its deletion waits for an approval${rest}: ${why}`, mayQuoteSecrets }];
    });
  });
}

/** The deletions that a hold will stop, and the Namespaces that take more with them than the diff shows. */
export function deletionConcernsOf(deletions: Deletions, holdsAreOn: boolean): [Owned, Concern][] {
  // A reason names other objects, and a name may be made from a secret.
  const mayQuoteSecrets = [deletions.before, deletions.after]
    .flatMap(objectsIn)
    .some(({ key, fake }) => fake !== undefined && !fake.objects?.has(key));
  const namespaces = deletions.deleted
    .filter(({ object }) => isNamespace(object))
    .map((owned): [Owned, Concern] => {
      const need = needOf(owned, deletions.after);
      const message = need ? `it is deleted while in use: ${need}` : "it is deleted with all in it, whoever made that";
      return [owned, { type: "namespace", message, mayQuoteSecrets }];
    });
  return [...(holdsAreOn ? holdsOf(deletions, mayQuoteSecrets) : []), ...namespaces];
}
