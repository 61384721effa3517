import pLimit from "p-limit";
import { unitRefOf } from "../../api/unit-id.ts";
import { unlessThrown } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import { Ledger, type LedgerPorts } from "../../store/ledger/ledger.ts";
import type { ClusterStatus, Declaration, UnitStatus } from "../../store/records/cluster.ts";
import {
  briefly,
  isOverwriting,
  knownSummary,
  type Summary,
  type SummaryRecord,
  summaryRef,
  tallyOf,
} from "../../store/records/summaries.ts";
import {
  appliedByRoots,
  dueToOf,
  isStalled,
  isWell,
  reportOf,
  type UnitResult,
  worstOf,
} from "../../store/records/unit-report.ts";
import type { OpenCollection, Update } from "../../store/table/open-collection.ts";
import { ConflictError, NewerFormatError, type Records, type Stored } from "../../store/table/records.ts";

/** A source counts only while it is invalid, or its credentials fail. */
function resultOf(id: string, declaration?: Declaration, status?: UnitStatus): UnitResult | undefined {
  if (declaration === undefined || (!KINDS.has(unitRefOf(id).kind) && isWell(declaration, status))) return undefined;
  const { state, message } = reportOf(declaration, status);
  return {
    id,
    state,
    message,
    stalled: isStalled(declaration, status) || undefined,
    dueTo: dueToOf(declaration, status),
  };
}

export function resultsOf({ declarations, statuses }: Ledger): UnitResult[] {
  return declarations.entries().flatMap(([id, declaration]) => resultOf(id, declaration, statuses.get(id)) ?? []);
}

/** `coming` stands in for that unit's records. */
function summaryOf(ledger: Ledger, change: Partial<ClusterStatus> = {}, coming?: UnitResult): Summary {
  const others = resultsOf(ledger).filter(({ id }) => id !== coming?.id);
  const units = others.concat(coming ?? []).sort((a, b) => (a.id < b.id ? -1 : 1));
  const { assignment, intervened, fault, restraint } = { ...ledger.status, ...change };
  const intervention = ledger.interventions.widest;
  const tally = tallyOf(units);
  return {
    ...{ ...tally, assignment, intervened, fault: fault && briefly(fault), restraint, intervention },
    applied: appliedByRoots(ledger.declarations.entries(), ledger.statuses),
    overwriting: isOverwriting(tally.worst, ledger.status),
  };
}

/** Undefined if there is none. Null if it is of a newer format, and must be left alone. */
type StoredSummary = Stored<SummaryRecord> | undefined | null;

function readSummary(records: Records, cluster: string): Promise<StoredSummary> {
  return records
    .read(summaryRef(cluster))
    .catch((error) => (error instanceof NewerFormatError ? null : Promise.reject(error)));
}

/**
 * Writes the records that a cluster's state is read from, together with their summary. Bad news goes to the summary
 * first, and good news only at the end, so wherever a pass dies, the summary is no better than the records.
 */
export class SummarisingWriter {
  readonly ledger: Ledger;
  readonly #records: Records;
  readonly #inTurn = pLimit(1);
  #stored: StoredSummary;

  private constructor(records: Records, ledger: Ledger, stored: StoredSummary) {
    this.#records = records;
    this.ledger = ledger;
    this.#stored = stored;
  }

  /** The summary is read before the ledger, so a command that the ledger misses shows as a conflict. */
  static async open(ports: LedgerPorts, cluster: string): Promise<SummarisingWriter> {
    const stored = await readSummary(ports.records, cluster);
    return new SummarisingWriter(ports.records, await Ledger.open(ports, cluster, KINDS), stored);
  }

  readonly status: Update<UnitStatus> = (id, change) => {
    const { declarations, statuses } = this.ledger;
    return this.#update(statuses, id, change, (status) => resultOf(id, declarations.get(id), status));
  };

  readonly declaration: Update<Declaration> = (id, change) => {
    const { declarations, statuses } = this.ledger;
    return this.#update(declarations, id, change, (declaration) => resultOf(id, declaration, statuses.get(id)));
  };

  /** Stores the statuses that the ledger has so far kept only in memory. */
  async flush(): Promise<void> {
    const { worst } = summaryOf(this.ledger);
    if (worst) await this.#warnOf(worst);
    await this.ledger.statuses.flush();
  }

  /** The units' statuses are stored first, so the cluster's never claims more than they show. */
  async cluster(change: Partial<ClusterStatus>): Promise<void> {
    if (change.fault || change.restraint) await this.#warn(() => summaryOf(this.ledger, change));
    await this.flush();
    await this.ledger.updateStatus(change);
  }

  /** Whether all was well when the last pass ended, and still is. */
  get isQuiet(): boolean {
    const summary = summaryOf(this.ledger);
    return (
      !(summary.fault || summary.restraint || summary.worst) && digestOf(summary) === digestOf(this.#stored?.value)
    );
  }

  /** For the end of a pass. A summary that is right already costs no write. */
  async summarise(): Promise<void> {
    while (this.#stored !== null && !(await this.#write(summaryOf(this.ledger)))) {
      this.#stored = await readSummary(this.#records, this.ledger.cluster);
      await this.ledger.interventions.read();
    }
  }

  /** A change that would make the cluster's state worse is put off until the summary says so. */
  async #update<T>(
    collection: OpenCollection<T>,
    id: string,
    change: (value: T | undefined) => T | undefined,
    resultAfter: (value: T) => UnitResult | undefined,
  ): Promise<void> {
    let badNews: UnitResult | undefined;
    await collection.update(id, (before) => {
      const after = change(before);
      const result = after === undefined ? undefined : resultAfter(after);
      badNews = result && this.#isWorse(result) ? result : undefined;
      return badNews ? before : after;
    });
    if (badNews === undefined) return;
    await this.#warnOf(badNews);
    await this.#update(collection, id, change, resultAfter);
  }

  #isWorse(coming: UnitResult): boolean {
    const summary = knownSummary(this.#stored?.value);
    return summary !== undefined && worstOf([summary.worst ?? [], coming].flat()) === coming;
  }

  #warnOf(coming: UnitResult): Promise<void> {
    return this.#warn(() => (this.#isWorse(coming) ? summaryOf(this.ledger, {}, coming) : undefined));
  }

  /** Where there is no summary, or someone has outdated it, readers go to the cluster's records and need no warning. */
  #warn(worse: () => Summary | undefined): Promise<void> {
    return this.#inTurn(async () => {
      const summary = knownSummary(this.#stored?.value) && worse();
      if (summary && !(await this.#write(summary))) this.#stored = undefined;
    });
  }

  async #write(summary: Summary): Promise<boolean> {
    const writing = this.#records.write(summaryRef(this.ledger.cluster), summary, this.#stored ?? undefined);
    const written = await unlessThrown(ConflictError, writing);
    if (written) this.#stored = written;
    return written !== undefined;
  }
}
