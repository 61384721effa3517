import { approveDeletions } from "../../shared/fleet/approve.ts";
import { type HeldReport, heldReportOf } from "../../shared/fleet/held-report.ts";
import { selectClusters } from "../../shared/fleet/sync.ts";
import { InputError, messageOf } from "../../shared/model/errors.ts";
import { printJson } from "./print.ts";
import { formatDeletions } from "./status.ts";
import { openTarget, type TargetOptions } from "./target.ts";

export interface ApproveOptions extends TargetOptions {
  readonly id?: string;
}

/** A cluster whose list cannot be approved does not stop the others. */
export async function approve(names: readonly string[], options: ApproveOptions): Promise<void> {
  const { ports } = await openTarget(options);
  const approved: (HeldReport & { cluster: string })[] = [];
  for (const cluster of await selectClusters(ports, names)) {
    try {
      approved.push({ cluster, ...heldReportOf(await approveDeletions(ports, cluster, options.id)) });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(`fairlead: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  if (options.output === "json") return printJson({ approved });
  for (const held of approved) console.log([`Approved on ${held.cluster}:`, ...formatDeletions(held)].join("\n  "));
}
