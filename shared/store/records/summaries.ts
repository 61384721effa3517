import { z } from "zod";
import type { ClusterState } from "../../api/unit-id.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { Collection, type RecordRef, type Records, unlessNewer } from "../table/records.ts";
import { appliedSchema } from "../values/applied.ts";
import { type ClusterStatus, clusterStatusSchema, type Report, reportSchema } from "./cluster.ts";
import { interventionReportSchema } from "./interventions.ts";
import { type UnitResult, worstOf } from "./unit-report.ts";

const unitResultSchema = z.object({ id: z.string(), ...reportSchema.shape });

const tallySchema = z.object({
  ready: z.number(),
  total: z.number(),
  /** Absent if every unit is Ready or Suspended. */
  worst: unitResultSchema.optional(),
  /** The first few units that need a person. */
  troubled: z.array(unitResultSchema),
});
export type Tally = z.output<typeof tallySchema>;

const summarySchema = tallySchema.extend({
  ...clusterStatusSchema.pick({ assignment: true, intervened: true, fault: true, restraint: true }).shape,
  /** The widest of the cluster's own. */
  intervention: interventionReportSchema.optional(),
  applied: appliedSchema.optional(),
  /** The worst unit is held for what it would overwrite, and not for what it would delete. */
  overwriting: z.literal(true).optional(),
});
/** What a cluster's own records say about its state. It is never better than they are. */
export type Summary = z.output<typeof summarySchema>;

/** In place of a summary: only the cluster's own records can tell, until its next pass ends. */
const OUTDATED = { outdated: true } as const;
const summaryRecordSchema = z.union([summarySchema, z.object({ outdated: z.literal(true) })]);
export type SummaryRecord = z.output<typeof summaryRecordSchema>;

/** With these, a summary with one trouble is one write unit. */
const MOST_TROUBLED = 5;
const MESSAGE_LENGTH = 300;

export const TROUBLED: readonly ClusterState[] = ["Unreachable", "Invalid", "Failed", "Held"];

const summaries = new Collection("summaries", "cluster", summaryRecordSchema, { shards: 4 });

export function summaryRef(cluster: string): RecordRef<SummaryRecord> {
  return summaries.ref(cluster);
}

export function knownSummary(record: SummaryRecord | undefined): Summary | undefined {
  return record && !("outdated" in record) ? record : undefined;
}

/** By cluster name. A cluster may have none. */
export async function readSummaries(records: Records): Promise<Map<string, Summary>> {
  const stored = [...(await records.values(summaries))];
  return new Map(stored.flatMap(([name, value]) => ("outdated" in value ? [] : [[name, value]])));
}

export function briefly<T extends Pick<Report, "message">>(report: T): T {
  return { ...report, message: shorten(report.message, MESSAGE_LENGTH) };
}

/** The units that need a person. One that only waits for another of them is left out, unless all do. */
function troubledAmong(units: readonly UnitResult[]): UnitResult[] {
  const all = units.filter(({ state, stalled }) => stalled || TROUBLED.includes(state));
  const ids = new Set(all.map(({ id }) => id));
  const causes = all.filter(({ stalled, dueTo }) => !(stalled && ids.has(dueTo?.unit ?? "")));
  return (causes.length > 0 ? causes : all).sort((a, b) => Number(a.stalled ?? false) - Number(b.stalled ?? false));
}

export function tallyOf(units: readonly UnitResult[]): Tally {
  const worst = worstOf(units);
  const brief = ({ id, state, message }: UnitResult): UnitResult => briefly({ id, state, message });
  return {
    ready: units.filter(({ state }) => state === "Ready").length,
    total: units.length,
    worst: worst && brief(worst),
    troubled: troubledAmong(units).slice(0, MOST_TROUBLED).map(brief),
  };
}

export function isOverwriting(
  worst: UnitResult | undefined,
  status: Pick<ClusterStatus, "unitOverwrites"> | undefined,
): true | undefined {
  return status?.unitOverwrites?.some(({ unit }) => unit === worst?.id) || undefined;
}

/** For whoever changes a cluster's state without its lease. A pass that is running then has to look again. */
export function outdateSummary(records: Records, cluster: string): Promise<void> {
  return unlessNewer(records.overwrite(summaryRef(cluster), OUTDATED));
}

/** For a pass that has failed. Readers show the summary's fault if it has one, and otherwise the error on the key. */
export async function outdateUnlessFaulty(records: Records, cluster: string): Promise<void> {
  const outdate = (record?: SummaryRecord) => (knownSummary(record)?.fault ? record : record && OUTDATED);
  await unlessNewer(records.update(summaryRef(cluster), outdate));
}
