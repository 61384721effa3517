import { describeUnit } from "../../api/unit-id.ts";
import { KINDS } from "../../kinds/registry.ts";
import { sourceIdOf } from "../../resolve/sources/source-spec.ts";
import type { Report } from "../../store/records/cluster.ts";
import { isApplied, reportOf } from "../../store/records/unit-report.ts";
import { shortRevision } from "../../store/values/stream.ts";
import { artifactsOf, type Look } from "./look.ts";
import type { Progress } from "./progress.ts";

export interface Verdict {
  /** `unrelated`: nothing that the unit is made from is known to have the revision. */
  readonly is: "ready" | "failed" | "pending" | "unrelated";
  readonly message: string;
  /** The units that must have no work left for it to hold, since their records do not show the revision. */
  readonly unless?: readonly string[];
}

/** The units by which the revision comes to a unit: from those that have it in their own source, down to that unit. */
type Route = { readonly through: readonly string[]; readonly isOwn: boolean } | Verdict;

const UNRELATED: Verdict = { is: "unrelated", message: "" };

export function pending(message: string): Verdict {
  return { is: "pending", message };
}

function reportOn({ declarations, statuses }: Look, id: string): Report {
  const declaration = declarations.get(id);
  return declaration ? reportOf(declaration, statuses.get(id)) : { state: "Waiting", message: "it does not exist" };
}

export function describeState(look: Look, id: string): string {
  const { state, message } = reportOn(look, id);
  const { attempted, artifact } = look.statuses.get(id) ?? {};
  const revision = (attempted ?? artifact)?.revision;
  return `${describeUnit(id)} is ${state}${revision ? ` on ${shortRevision(revision)}` : ""}${message && `: ${message}`}`;
}

function isFailing({ state }: Report): boolean {
  return state === "Failed" || state === "Invalid";
}

/** The units that declare the unit and its source. */
function suppliersOf({ declarations }: Look, id: string): string[] {
  const { parent, manifest } = declarations.get(id) ?? {};
  const unit = KINDS.unitOf(manifest);
  const ofSource = unit && declarations.get(sourceIdOf(unit))?.parent;
  return [...new Set([parent, ofSource])].flatMap((one) => one ?? []);
}

async function routeFromFleet(progress: Progress, look: Look): Promise<Route> {
  const reach = await progress.ofAssignment(look);
  if (reach === true) return { through: [], isOwn: false };
  if (reach) return pending(reach.unknown);
  const { artifact } = look.assignment;
  return progress.isFromHome(artifact)
    ? pending(`${look.cluster} is assigned ${shortRevision(artifact.revision)}`)
    : UNRELATED;
}

async function routeTo(progress: Progress, look: Look, id: string, below: readonly string[]): Promise<Route> {
  const reach = await progress.ofUnit(look, id);
  if (reach === true) return { through: [id], isOwn: true };
  const above: Route[] = [];
  // A tag or a version would be ambiguous among the sources of other units.
  if (progress.sought.hash !== undefined) {
    for (const supplier of suppliersOf(look, id).filter((one) => one !== id && !below.includes(one)))
      above.push(await routeTo(progress, look, supplier, [...below, id]));
    if (look.declarations.get(id)?.parent === undefined) above.push(await routeFromFleet(progress, look));
  }
  if (reach) return pending(reach.unknown);
  const status = look.statuses.get(id);
  const routes = above.filter((route) => "through" in route);
  const delay = above.find((route) => "is" in route && route.is === "pending");
  // What keeps a unit from running at all has come with its spec, and says nothing of the revision that it last ran.
  const cannotRun = isFailing(reportOn(look, id)) && (look.declarations.get(id)?.invalid ?? status?.waitingToRun);
  const isBehind = !cannotRun && artifactsOf(id, status).some((artifact) => progress.isFromHome(artifact));
  if (isBehind) return pending(describeState(look, id));
  if (delay || routes.length === 0) return delay ?? UNRELATED;
  if (look.isPinned(id)) return pending(`${describeUnit(id)} is rolled back, and ignores Git`);
  return { through: [...new Set([...routes.flatMap(({ through }) => through), id])], isOwn: false };
}

/** Whether the unit has declared what it renders. It has, even if another of its objects has failed. */
function hasDeclared({ statuses }: Look, id: string): boolean {
  const status = statuses.get(id);
  return isApplied(status) || (status?.reached === "rendered" && ["Failed", "Held"].includes(status.state));
}

/**
 * A unit is on a revision if its own source is. If the revision is of another source, as a commit that changes a release's
 * values is, the units that declare it must be, and it must have run since.
 */
export async function judgeUnit(progress: Progress, look: Look, id: string): Promise<Verdict> {
  const route = await routeTo(progress, look, id, []);
  if ("is" in route) return route;
  const { through, isOwn } = route;
  const unless = isOwn ? [] : through;
  for (const one of through) {
    const report = reportOn(look, one);
    const parent = look.declarations.get(one)?.parent;
    if (!isOwn && parent !== undefined && (await look.hasDropped(parent, one)))
      return pending(`${describeUnit(parent)} no longer declares ${describeUnit(one)}`);
    const isHeldUp = look.statuses.get(one)?.waitingToRun !== undefined && (await progress.ofUnit(look, one)) !== true;
    const isDone = one === id ? report.state === "Ready" : hasDeclared(look, one) && !isHeldUp;
    if (!isDone) return { is: isFailing(report) ? "failed" : "pending", message: describeState(look, one), unless };
  }
  return { is: "ready", message: describeState(look, id), unless };
}
