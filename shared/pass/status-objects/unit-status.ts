import { FLUX_API_VERSIONS } from "../../api/flux-object.ts";
import type { Manifest, ObjectRef } from "../../api/manifest.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import type { JsonObject } from "../../formats/json.ts";
import type { OwnStatus } from "../../kinds/common/as-flux.ts";
import { KINDS } from "../../kinds/registry.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Declaration, UnitStatus } from "../../store/records/cluster.ts";
import { kindStateOf } from "../../store/records/kind-state.ts";
import { isApplied, reportOf } from "../../store/records/unit-report.ts";
import { specDigestOf } from "../deletion/inputs.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { progressing, type Readiness, type Shown } from "./conditions.ts";

type Words = Omit<OwnStatus, "fields">;

const WITHOUT_SPEC: Words = { success: { reason: "Succeeded", message: "" }, failureReason: "ReconciliationFailed" };

/** As in Flux, a suspended unit stays as ready as it was. */
function whileSuspended(message: string, status: UnitStatus | undefined, { success }: Words): Readiness {
  const reason = "Suspended";
  if (status?.state === "Failed")
    return { status: "False", reason, message: `${message}. Before that: ${status.message}` };
  if (status?.reached !== "healthy") return { status: "Unknown", reason, message };
  return { status: "True", reason, message: `${message}. ${success.message}` };
}

/** The state that `fairlead status` gives a unit, as Flux's condition. `pin` says why a rollback holds it. */
export function readinessOf(
  declaration: Declaration,
  status: UnitStatus | undefined,
  words: Words,
  pin?: string,
): Readiness {
  const { state, message } = reportOf(declaration, status);
  switch (state) {
    case "Ready":
      return pin
        ? { status: "True", reason: "RolledBack", message: `${words.success.message}; ${pin}` }
        : { status: "True", ...words.success };
    case "Progressing":
      return progressing(message);
    case "Waiting": {
      const awaited = (status?.waitingToRun ?? status?.waiting)?.for;
      const isForUnit = awaited === "unit" || awaited === "stuckUnit";
      return { status: "False", reason: isForUnit ? "DependencyNotReady" : "Waiting", message };
    }
    case "Failed": {
      const isPruning = declaration.removed || status?.state === "Ready";
      const reason = status?.waitingToRun ? "ReconciliationFailed" : isPruning ? "PruneFailed" : words.failureReason;
      return { status: "False", reason, message };
    }
    case "Invalid":
    case "Held":
      return { status: "False", reason: state, message, also: "Stalled" };
    case "Suspended":
      return whileSuspended(message, status, words);
  }
}

/** Flux writes `NAMESPACE_NAME_GROUP_KIND`, with two underscores for a colon in the name. */
function fluxEntryOf({ apiVersion, kind, namespace, name }: ObjectRef): { id: string; v: string } {
  const [version = "", group = ""] = apiVersion.split("/").reverse();
  return { id: [namespace, name.replaceAll(":", "__"), group, kind].join("_"), v: version };
}

/** The unit's objects, and those of Flux's that it lifts. */
async function inventoryOf(ledger: Ledger, id: string): Promise<JsonObject> {
  const { entries, children, staleChildren } = await ledger.inventories.load(id);
  const lifted = [...children, ...staleChildren].flatMap((child) => {
    const apiVersion = FLUX_API_VERSIONS.get(unitRefOf(child).kind);
    return apiVersion && ledger.declarations.get(child) ? [{ ...unitRefOf(child), apiVersion }] : [];
  });
  return { entries: [...entries, ...lifted].map(fluxEntryOf) };
}

/** A unit's status as Flux's, from the ledger alone. */
export async function shownOfUnit(ledger: Ledger, id: string, declaration: Declaration): Promise<Shown> {
  const inventory = await inventoryOf(ledger, id);
  const [kind, unit, status] = [KINDS.ofId(id), ledger.unitOf(id), ledger.statuses.get(id)];
  const own = unit && kind?.asFlux?.statusOf({ unit, status, state: kindStateOf(kind.state, status) });
  const ready = readinessOf(declaration, status, own ?? WITHOUT_SPEC, ledger.interventions.pinOn(id));
  return { ready: { ...ready, message: maskAbout(ledger, id, ready.message) }, fields: { ...own?.fields, inventory } };
}

/** The part of a unit's status that its kind has to read from the cluster. `objects` is where the unit deploys. */
export async function readFurther(
  ledger: Ledger,
  id: string,
  live: Manifest,
  objects: ClusterObjects,
): Promise<JsonObject> {
  const [kind, unit, status] = [KINDS.ofId(id), ledger.unitOf(id), ledger.statuses.get(id)];
  if (unit === undefined || kind?.asFlux?.readStatus === undefined) return {};
  const hasRun = isApplied(status) || status?.reached === "rendered";
  const isObserved = hasRun && status?.spec === specDigestOf(ledger.inForce(id)?.manifest);
  return kind.asFlux.readStatus({ unit, state: kindStateOf(kind.state, status), objects, live, isObserved });
}
