import { counted } from "../../diagnostics/counted.ts";
import { countRevisionsSince, type PlanRecord } from "../../store/records/fleet.ts";
import type { MirrorState } from "../../store/records/mirrors.ts";
import type { Applied } from "../../store/values/applied.ts";
import type { Head } from "../../store/values/mirror.ts";
import { shortRevision } from "../../store/values/stream.ts";
import { endsSoon } from "../../store/values/waiting.ts";

/** What is known of the fleet repository, and of the other remotes by their mirrors' ids. */
export interface Upstream {
  readonly plan: PlanRecord | undefined;
  /** Of the plan's last pass. */
  readonly planFailure: string | undefined;
  readonly mirrors: ReadonlyMap<string, MirrorState | undefined>;
}

export interface Behind {
  /** The newest revision of the same source. */
  readonly head: string;
  /** How often the branch has moved since. It is known only for the last revisions of the fleet repository. */
  readonly revisions?: number;
  readonly message: string;
}

export interface Currency {
  /** The revision that the cluster's root last applied in full; empty before the first. */
  readonly revision: string;
  readonly behind?: Behind;
  /** Nothing keeps a new revision of its sources from being seen. */
  readonly current: boolean;
  /** What does. */
  readonly outages?: string[];
}

/** The same for the revisions of one chart, branch or tag. */
function lineOf(revision: string, chart: string | undefined): string {
  return chart ?? revision.replace(/@?sha\d+:[0-9a-f]+$/, "");
}

/** Undefined unless exactly one head can be the successor of what was applied. */
function newerHeadOf(applied: Applied, state: MirrorState | undefined): Head | undefined {
  const line = lineOf(applied.revision, applied.chart);
  const [head, ...others] = Object.values(state?.heads ?? {})
    .filter((one) => "pin" in one)
    .filter(({ revision, pin }) => lineOf(revision, "chart" in pin ? pin.chart : undefined) === line);
  const isNewer = head !== undefined && head.revision !== applied.revision && head.since > applied.since;
  return isNewer && others.length === 0 ? head : undefined;
}

/** Undefined where no newer revision is known. */
export function behindOf(applied: Applied | undefined, { plan, mirrors }: Upstream): Behind | undefined {
  if (applied === undefined) return undefined;
  const revisions = countRevisionsSince(applied.revision, plan);
  if (revisions && plan?.revision) {
    const message = `${counted(revisions, "revision")} behind ${shortRevision(plan.revision)}`;
    return { head: plan.revision, revisions, message };
  }
  const head = newerHeadOf(applied, mirrors.get(applied.mirror ?? ""))?.revision;
  return head === undefined ? undefined : { head, message: `behind ${shortRevision(head)}` };
}

/** Why nothing new arrives from the fleet repository, or from these mirrors. */
export function outagesOf({ plan, planFailure, mirrors }: Upstream, mirrorIds: readonly string[]): string[] {
  const errors = [...(plan?.mirrors ?? []), ...mirrorIds].flatMap((id) => mirrors.get(id)?.error ?? []);
  return [
    ...(plan?.waiting && !endsSoon(plan.waiting) ? [plan.waiting.message] : []),
    ...(planFailure === undefined ? [] : [`planning failed: ${planFailure}`]),
    ...new Set(errors.map((error) => `a source cannot be fetched: ${error}`)),
  ];
}

export function describeUnresolved(error: string): string {
  return `a source's newest revision cannot be had: ${error}`;
}

/** The one rule for how up to date a cluster is. `unresolved` are the errors that its Rollout has for its sources. */
export function currencyOf(
  applied: Applied | undefined,
  upstream: Upstream,
  mirrorIds: readonly string[],
  unresolved: readonly string[] = [],
): Currency {
  const behind = behindOf(applied, upstream);
  const outages = [...outagesOf(upstream, mirrorIds), ...unresolved.map(describeUnresolved)];
  const current = outages.length === 0;
  return { revision: applied?.revision ?? "", ...(behind && { behind }), current, ...(!current && { outages }) };
}
