import { unitRefOf } from "../../api/unit-id.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { mask } from "../../diagnostics/masking/mask.ts";
import type { UnitStatus } from "../../store/records/cluster.ts";
import { remembered } from "../../system/cache.ts";
import type { SummarisingWriter } from "../status/summary.ts";

const SOURCE_KINDS = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket"];

export interface SourceNote {
  readonly warnings: Set<string>;
  /** Why its units stay on what they have. */
  fault?: string;
}

/** What locating has found to be wrong with the credentials of a cluster's sources. */
export class SourceNotes {
  readonly #notes = new Map<string, SourceNote>();

  about(id: string): SourceNote {
    return remembered(this.#notes, id, () => ({ warnings: new Set() }));
  }

  /** Call it once all units are located. A source has a status only while there is something to say. */
  async store(writer: SummarisingWriter): Promise<void> {
    const { statuses, declarations } = writer.ledger;
    const noted = statuses.entries().flatMap(([id]) => (SOURCE_KINDS.includes(unitRefOf(id).kind) ? [id] : []));
    for (const id of new Set([...noted, ...this.#notes.keys()])) {
      const { warnings, fault } = this.about(id);
      const shown = (text: string): string => shorten(mask(text, declarations.get(id)?.secrets ?? []));
      const status: UnitStatus = {
        state: fault === undefined ? "Ready" : "Failed",
        message: shown(fault ?? ""),
        failures: 0,
        warnings: [...warnings].map(shown).sort(),
      };
      if (statuses.blocked(id)) continue;
      if (fault !== undefined || warnings.size > 0) await writer.status(id, () => status);
      else if (noted.includes(id)) await statuses.delete(id);
    }
  }
}
