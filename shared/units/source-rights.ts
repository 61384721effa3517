import { isUnit, type Unit } from "../model/flux-object.ts";
import { objectAt, stringAt } from "../model/json.ts";
import { describeUnit, FLEET_SOURCE_ID, PATH_SOURCE_ID, unitIdOf, unitRefOf } from "../model/unit-id.ts";
import type { Declaration } from "../state/cluster-records.ts";
import type { Assignment } from "../state/fleet-records.ts";
import { readManifest } from "./ledger.ts";
import { isBuiltIn } from "./remote-locator.ts";
import { isWithin, type Rights } from "./rights.ts";
import { sourceIdOf } from "./source-spec.ts";
import type { Leaf, SourceTree } from "./source-tree.ts";

interface Reader {
  readonly unit: Unit;
  readonly parent: string | undefined;
  readonly rights: Rights;
  readonly assignment: Pick<Assignment, "artifact" | "source">;
}

interface Declarations {
  get(id: string): Pick<Declaration, "manifest" | "tenants" | "parent"> | undefined;
}

function leavesOf(tree: SourceTree): Leaf[] {
  return "parts" in tree ? Object.values(tree.parts).flatMap(leavesOf) : [tree];
}

/** Whether the source logs in with the function's own identity, which a Bucket never does. */
function hasProvider(declarations: Declarations, id: string): boolean {
  if (unitRefOf(id).kind === "Bucket") return false;
  return !["generic", "github"].includes(stringAt(declarations.get(id)?.manifest, "spec", "provider") ?? "generic");
}

/** Unless the Cluster names another, `flux-system` is the fleet repository under a second name. */
function resolved(id: string | undefined, { assignment }: Reader): string | undefined {
  return id === PATH_SOURCE_ID && assignment.source === undefined ? FLEET_SOURCE_ID : id;
}

function hasCredentials(declarations: Declarations, id: string, { assignment }: Reader): boolean {
  if (isBuiltIn(id)) return Boolean(assignment.artifact.mirror.secret ?? assignment.source?.secretRef);
  const { secretRef, certSecretRef } = objectAt(declarations.get(id)?.manifest, "spec");
  return Boolean(secretRef || certSecretRef) || hasProvider(declarations, id);
}

/** The source that the object was itself rendered from, which its author can read anyway. */
function originOf(declarations: Declarations, id: string): string | undefined {
  const manifest = declarations.get(declarations.get(id)?.parent ?? "")?.manifest;
  const parent = manifest && readManifest(manifest);
  return typeof parent === "object" && isUnit(parent) ? sourceIdOf(parent) : undefined;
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
      const isOwn =
        isWithin(tenants, from.tenants) || resolved(originOf(declarations, from.id), reader) === resolved(id, reader);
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
