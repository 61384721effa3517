import type { Kinds } from "../../api/kinds.ts";
import { describeUnit, PATH_ROOT_ID, type UnitRef, unitRefOf } from "../../api/unit-id.ts";
import type { Permission } from "../../cluster/connection/impersonate.ts";
import { aboutObject, type Diagnostic } from "../../diagnostics/diagnostic.ts";
import { LIMITS, overLimit } from "../../diagnostics/limits.ts";
import { valueAt } from "../../formats/json.ts";
import type { Lifted } from "../../render/flux/lift.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { lineageOf } from "../tenancy/lineage.ts";
import type { Rights } from "../tenancy/rights.ts";
import { isOthers } from "./declare.ts";

/** A unit that lifts objects. */
interface Parent {
  readonly id: string;
  readonly ledger: Ledger;
  readonly rights: Rights;
  isPermitted(account: string, permission: Permission): Promise<boolean>;
}

export interface Admission {
  readonly children: Lifted[];
  readonly warnings: Diagnostic[];
  readonly refusals: Diagnostic[];
}

/** As much of a lifted object as decides who may write it. */
interface Written extends Omit<UnitRef, "name"> {
  /** It has a Secret of its namespace read with Fairlead's rights, and may name the host that gets it. */
  readonly logsIn: boolean;
}

const GROUPS: Readonly<Record<string, string>> = {
  Alert: "notification.toolkit.fluxcd.io",
  Provider: "notification.toolkit.fluxcd.io",
  Receiver: "notification.toolkit.fluxcd.io",
  ArtifactGenerator: "source.extensions.fluxcd.io",
};

/** `gotk-sync.yaml` is meant to define the root that renders it, so that is worth no warning. */
function warningsAbout(id: string, lineage: readonly string[]): Diagnostic[] {
  const cycle = lineage.slice(0, lineage.indexOf(id) + 1).reverse();
  if (id === PATH_ROOT_ID && cycle.length <= 1) return [];
  const route = [...cycle, id].map(describeUnit).join(" → ");
  const why = cycle.length > 0 ? `lifting it forms a cycle: ${route}` : "it is declared further up";
  return [aboutObject("LeftOut", unitRefOf(id), `is left out: ${why}`)];
}

/**
 * Gives the limit that a wanted object would break. A limit refuses only new objects, so none that exists is lost, and it
 * refuses all of them, so a unit that runs away leaves room for the others.
 */
function limitsOn(
  { id: parent, ledger }: Parent,
  depth: number,
  wanted: readonly Lifted[],
): (id: string) => string | undefined {
  const ids = new Set(wanted.map(({ id }) => id));
  const others = ledger.declarations
    .entries()
    .filter(([id, one]) => one.parent !== parent && !one.removed && !ids.has(id));
  return (id) => {
    if (ledger.declarations.get(id) !== undefined) return undefined;
    if (others.length + wanted.length > LIMITS.unitsPerCluster.max)
      return overLimit("the cluster", LIMITS.unitsPerCluster);
    const isTooDeep = depth >= LIMITS.unitDepth.max && ledger.kinds.has(unitRefOf(id).kind);
    return isTooDeep ? overLimit("the nesting of units", LIMITS.unitDepth) : undefined;
  };
}

/**
 * Each list is one way to count as writing in the namespace. Flux's roles are not installed, so `admin` and `edit` do
 * not cover its kinds. What is lifted can use the namespace's credentials, so in another's the account must manage them.
 * In its own, it must be able to read a Secret that the object names.
 */
function waysToWrite(kinds: Kinds, account: string, { kind, namespace, logsIn }: Written): Permission[][] {
  const may = (verb: string, resource: string, group = ""): Permission => ({ verb, group, resource, namespace });
  const plural = `${kind.toLowerCase().replace(/y$/, "ie")}s`;
  const atHome = [may("create", "configmaps"), ...(logsIn ? [may("get", "secrets")] : [])];
  return [
    ...(account.startsWith(`${namespace}/`) ? [atHome] : []),
    [may("create", "secrets"), may("get", "secrets")],
    [may("create", plural, kinds.get(kind)?.group ?? GROUPS[kind] ?? "source.toolkit.fluxcd.io")],
  ];
}

/** The first of the unit's accounts that may not write such an object. */
async function accountBarredFrom(context: Parent, ref: Written): Promise<string | undefined> {
  const mayWrite = async (account: string): Promise<boolean> => {
    for (const way of waysToWrite(context.ledger.kinds, account, ref)) {
      const answers = await Promise.all(way.map((permission) => context.isPermitted(account, permission)));
      if (!answers.includes(false)) return true;
    }
    return false;
  };
  for (const account of context.rights.accounts) if (!(await mayWrite(account))) return account;
  return undefined;
}

/** Why the unit's rights do not let it declare the object. `barred` keeps the cluster's answers. */
async function rightsRefusalOf(
  parent: Parent,
  child: Lifted,
  barred: Map<string, string | undefined>,
): Promise<string | undefined> {
  if (parent.rights.remote) {
    return "Flux's objects cannot be sent through spec.kubeConfig; declare it here with a kubeConfig of its own, or make that cluster a Cluster of the fleet";
  }
  const { id } = child;
  const { kind, namespace } = unitRefOf(id);
  const logsIn =
    "manifest" in child && ["secretRef", "certSecretRef"].some((field) => valueAt(child.manifest, "spec", field));
  const key = `${kind} ${namespace} ${logsIn}`;
  if (!barred.has(key)) barred.set(key, await accountBarredFrom(parent, { kind, namespace, logsIn }));
  const lacks = logsIn ? "may not write, or may not get Secrets," : "may not write";
  if (barred.get(key)) return `the service account ${barred.get(key)} ${lacks} in the namespace ${namespace}`;
  const isTaken = isOthers(parent.ledger, id, { parent: parent.id, tenants: [...parent.rights.accounts] });
  return isTaken ? "it is declared outside this tenant, which cannot redefine it; choose another name" : undefined;
}

/**
 * Parts what a unit would lift into what it may declare, and why it may not declare the rest. It cannot redefine a root,
 * itself or a unit above it: its own fix must always be able to reach it.
 */
export async function admitChildren(parent: Parent, lifted: readonly Lifted[]): Promise<Admission> {
  if (lifted.length === 0) return { children: [], warnings: [], refusals: [] };
  const { declarations } = parent.ledger;
  const lineage = lineageOf(parent.id, (id) => declarations.get(id)?.parent);
  const isAbove = ({ id }: Lifted): boolean => {
    const declared = declarations.get(id);
    return lineage.includes(id) || (declared !== undefined && declared.parent === undefined && !declared.removed);
  };
  const warnings = lifted.filter(isAbove).flatMap(({ id }) => warningsAbout(id, lineage));
  const wanted = lifted.filter((child) => !isAbove(child));
  const limitOn = limitsOn(parent, lineage.length, wanted);
  const barred = new Map<string, string | undefined>();
  const admission: Admission = { children: [], warnings, refusals: [] };
  for (const child of wanted) {
    const refusal = limitOn(child.id) ?? (await rightsRefusalOf(parent, child, barred));
    if (refusal === undefined) admission.children.push(child);
    else admission.refusals.push(aboutObject("Invalid", unitRefOf(child.id), `is refused: ${refusal}`));
  }
  return admission;
}
