import { InputError, messageOf } from "../../shared/diagnostics/errors.ts";
import { approveDeletions, approveOverwrites } from "../../shared/operate/approve.ts";
import { selectClusters } from "../../shared/operate/scope.ts";
import { type HeldReport, heldReportOf } from "../../shared/operate/status/reports.ts";
import type { Overwrites } from "../../shared/store/records/cluster.ts";
import { type BackendOptions, openBackend, operatorOf } from "./backend.ts";
import { formatSection, printJson } from "./print.ts";
import { formatDeletions, formatOverwrites } from "./status.ts";

export interface ApproveOptions extends BackendOptions {
  readonly id?: string;
}

/** A cluster whose list cannot be approved does not stop the others. */
export async function approve(names: readonly string[], options: ApproveOptions): Promise<void> {
  const ports = await openBackend(options);
  const approved: (HeldReport & { cluster: string; overwrites?: Overwrites; repeated: boolean })[] = [];
  const who = await operatorOf(options);
  for (const cluster of await selectClusters(ports, names)) {
    try {
      const one =
        (await approveOverwrites(ports, cluster, options.id, who)) ??
        (await approveDeletions(ports, cluster, options.id, who));
      if ("overwrites" in one) approved.push({ cluster, id: one.overwrites.id, deletions: [], ...one });
      else approved.push({ cluster, ...heldReportOf(one), repeated: one.repeated });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(`fairlead: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  if (options.output === "json") return printJson({ approved });
  for (const { cluster, overwrites, repeated, ...held } of approved) {
    const lines = overwrites ? formatOverwrites(overwrites) : formatDeletions(held);
    console.log(formatSection(`Approved ${repeated ? "already " : ""}on ${cluster}`, lines));
  }
}
