import type { Kinds } from "../../api/kinds.ts";
import type { Unit } from "../../api/unit.ts";
import { describeUnit, FLEET_SOURCE_ID, PATH_SOURCE_ID, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { objectAt, stringAt } from "../../formats/json.ts";
import { repositoryOf } from "../../formats/repository-url.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { isBuiltIn } from "../sources/assigned.ts";
import { sourceIdOf } from "../sources/source-spec.ts";
import type { Declarations, Leaf, SourceTree } from "../sources/source-tree.ts";
import { lineageOf } from "./lineage.ts";
import { isWithin, type Rights } from "./rights.ts";

interface Reader {
  readonly kinds: Kinds;
  readonly unit: Unit;
  readonly parent: string | undefined;
  readonly rights: Rights;
  readonly assignment: Pick<Assignment, "artifact" | "source">;
}

export function leavesOf(tree: SourceTree): Leaf[] {
  return "parts" in tree ? Object.values(tree.parts).flatMap(leavesOf) : [tree];
}

/** Whether the source logs in with the function's own identity, which a Bucket never does. */
function hasProvider(declarations: Declarations, id: string): boolean {
  if (unitRefOf(id).kind === "Bucket") return false;
  return !["generic", "github"].includes(stringAt(declarations.get(id)?.manifest, "spec", "provider") ?? "generic");
}

/** Unless the Cluster names another, `flux-system` is the fleet repository under a second name. */
function resolved(id: string, { assignment }: Reader): string {
  return id === PATH_SOURCE_ID && assignment.source === undefined ? FLEET_SOURCE_ID : id;
}

function hasCredentials(declarations: Declarations, id: string, { assignment }: Reader): boolean {
  if (isBuiltIn(id)) return Boolean(assignment.artifact.mirror.secret ?? assignment.source?.secretRef);
  const { manifest } = declarations.get(id) ?? {};
  const { secretRef, certSecretRef } = objectAt(manifest, "spec");
  if (secretRef || certSecretRef || hasProvider(declarations, id)) return true;
  const url = stringAt(manifest, "spec", "url") ?? "";
  const fleet = assignment.artifact.mirror;
  // A source that names the fleet repository is served with the fleet's credentials.
  return (
    /^https?:\/\/[^/]*@/.test(url) || (fleet.secret !== undefined && repositoryOf(url) === repositoryOf(fleet.url))
  );
}

/**
 * Whether the object was itself rendered from the source, which its author can then read anyway. A tenant can point a
 * parent of its own at any source, so the line must lead up to a unit that has the source by right.
 */
function comesFrom(declarations: Declarations, id: string, source: string, reader: Reader): boolean {
  for (const above of lineageOf(id, (at) => declarations.get(at)?.parent).slice(1)) {
    const { manifest, tenants } = declarations.get(above) ?? {};
    const unit = reader.kinds.unitOf(manifest);
    if (unit === undefined) return false;
    if (resolved(sourceIdOf(unit), reader) !== resolved(source, reader)) return false;
    if (unit.namespace === unitRefOf(source).namespace || isWithin(declarations.get(source)?.tenants ?? [], tenants))
      return true;
  }
  return false;
}

function refusalOn(leaf: Leaf, reader: Reader, declarations: Declarations): string | undefined {
  const { unit, rights } = reader;
  const fix = `declare a source in ${unit.namespace}`;
  let from = { id: unitIdOf(unit), tenants: rights.tenants };
  for (const id of leaf.route) {
    const name = `its source ${describeUnit(id)}`;
    const tenants = declarations.get(id)?.tenants ?? [];
    if (!isWithin(rights.accounts, tenants)) {
      return `${name} is declared by the tenant ${tenants.at(-1)}, which has fewer rights than this unit; declare the source beside the unit`;
    }
    if (tenants.length > 0 && hasProvider(declarations, id)) {
      return `${name} is declared by a tenant, which may not use Fairlead's own identity; replace its spec.provider with a secretRef`;
    }
    if (unitRefOf(id).namespace !== unitRefOf(from.id).namespace) {
      if (rights.flags.noCrossNamespaceRefs)
        return `${name} is in another namespace, which noCrossNamespaceRefs forbids; ${fix}`;
      const isOwn = isWithin(tenants, from.tenants) || comesFrom(declarations, from.id, id, reader);
      if (!isOwn && hasCredentials(declarations, leaf.id, reader)) {
        return `${name} has the credentials of another namespace, which a tenant may not use; ${fix}`;
      }
    }
    from = { id, tenants };
  }
  return undefined;
}

/** Why a lifted unit may not read one of the sources that it is made from, if it may not. */
export function sourceRefusalOf(reader: Reader, tree: SourceTree, declarations: Declarations): string | undefined {
  if (reader.parent === undefined) return undefined;
  return leavesOf(tree)
    .map((leaf) => refusalOn(leaf, reader, declarations))
    .find((refusal) => refusal !== undefined);
}
