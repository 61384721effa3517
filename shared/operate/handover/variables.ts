// Flux knows nothing of a Cluster's `vars`, so they go into each Kustomization that takes them.

import { dataOf, type Manifest, refOf } from "../../api/manifest.ts";
import { type ClusterObjects, readEach } from "../../cluster/objects/objects.ts";
import { type JsonObject, listAt, objectAt, stringAt, stringsIn, valueAt } from "../../formats/json.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Assignment } from "../../store/records/fleet.ts";

interface Site {
  readonly ledger: Ledger;
  readonly objects: ClusterObjects;
  readonly assignment: Pick<Assignment, "vars" | "unsetVars">;
}

/** Whether what a unit has deployed holds text, such as a script's `${HOME}`, that a `postBuild` would replace. */
async function holdsExpressions({ ledger, objects }: Site, id: string): Promise<boolean> {
  const { entries, children } = await ledger.inventories.load(id);
  const deployed = await readEach(entries, (entry) => objects.get(entry));
  const all = [...deployed, ...children.map((child) => ledger.declarations.get(child)?.manifest)];
  const textsOf = (object: JsonObject | undefined): string[] => [
    ...stringsIn(object),
    ...(object?.kind === "Secret" ? Object.values(dataOf(object)) : []),
  ];
  return all.some((object) => textsOf(object).some((text) => /\$[{$]/.test(text)));
}

/** A Cluster's variables are the weakest, and `substitute` is the strongest. */
async function varsNotSetBy({ objects, assignment }: Site, manifest: Manifest): Promise<JsonObject> {
  const postBuild = objectAt(manifest, "spec", "postBuild");
  const referenced = await readEach(listAt(postBuild, "substituteFrom"), (reference) => {
    const [kind = "", name = ""] = [stringAt(reference, "kind"), stringAt(reference, "name")];
    return objects.dataOf({ kind, name, namespace: refOf(manifest).namespace });
  });
  const taken = new Set([objectAt(postBuild, "substitute"), ...referenced].flatMap((one) => Object.keys(one ?? {})));
  return Object.fromEntries(Object.entries(assignment.vars).filter(([name]) => !taken.has(name)));
}

/** The variables with which Flux renders a Kustomization as Fairlead does or, if there are none such, why not. */
export async function variablesFor(
  site: Site,
  id: string,
  manifest: Manifest,
): Promise<{ vars?: JsonObject; why?: string }> {
  const { vars: all, unsetVars = [] } = site.assignment;
  const hasPostBuild = (valueAt(manifest, "spec", "postBuild") ?? null) !== null;
  const isRoot = site.ledger.declarations.get(id)?.parent === undefined;
  if (Object.keys(all).length + unsetVars.length === 0 || !(hasPostBuild || isRoot)) return {};
  const vars = await varsNotSetBy(site, manifest);
  const isEmpty = Object.keys(vars).length === 0;
  if (!hasPostBuild && (isEmpty || (await holdsExpressions(site, id))))
    return { why: "Flux would expand its variables differently; give it a postBuild that works under Flux" };
  return isEmpty ? {} : { vars };
}
