import type { Unit } from "../../api/unit.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { objectAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { CLUSTER_SUBJECT, type Condition } from "../../notify/news.ts";
import { sourceIdOf } from "../../resolve/sources/source-spec.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { mirrorStateRef } from "../../store/records/mirrors.ts";
import { reportOf } from "../../store/records/unit-report.ts";
import type { Records } from "../../store/table/records.ts";
import { mirrorIdOf } from "../../store/values/mirror.ts";
import { endsSoon } from "../../store/values/waiting.ts";
import { dependenciesOf } from "../order/unit-info.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";

type Bare = Omit<Condition, "metadata">;

const ANNOTATION_PREFIX = "event.toolkit.fluxcd.io/";
const MAX_METADATA = 30;

function unitAt({ declarations }: Ledger, id: string): Unit | undefined {
  return KINDS.unitOf(declarations.get(id)?.manifest);
}

/** The ids of the sources that units name. The fleet repository is one of them, though nothing may declare it. */
export function usedSourcesOf(ledger: Ledger): Map<string, string[]> {
  const users = new Map<string, string[]>();
  for (const [id] of ledger.declarations.entries()) {
    const unit = unitAt(ledger, id);
    const source = unit && sourceIdOf(unit);
    if (source) users.set(source, [...(users.get(source) ?? []), id]);
  }
  return users;
}

function stateOf({ declarations, statuses }: Ledger, id: string): string | undefined {
  const declaration = declarations.get(id);
  return declaration && reportOf(declaration, statuses.get(id)).state;
}

/** A wait counts as a failure if it will not end by itself, unless it is for another unit, whose failure is the news. */
function unitCondition(ledger: Ledger, id: string): Bare | undefined {
  const [declaration, status] = [ledger.declarations.get(id), ledger.statuses.get(id)];
  if (declaration === undefined || status?.observation) return undefined;
  const { state, message } = reportOf(declaration, status);
  if (state === "Ready") {
    const revision = status?.artifact?.revision;
    const version = ledger.inventories.header(id)?.hash ?? status?.target;
    return { severity: "info", message: revision ? `Applied revision: ${revision}` : "Applied", revision, version };
  }
  const isStuck =
    state === "Waiting" &&
    !endsSoon(status?.waitingToRun ?? status?.waiting) &&
    dependenciesOf(unitAt(ledger, id)).every((other) => [undefined, "Ready"].includes(stateOf(ledger, other)));
  if (!isStuck && !["Failed", "Invalid", "Held"].includes(state)) return undefined;
  const revision = state === "Failed" && !status?.waitingToRun ? status?.tried : undefined;
  return { severity: "error", message, revision, version: digestOf([state, revision]) };
}

/** A source is failing while it is invalid or lacks its Secret, or while the remote that its units last deployed from cannot be fetched. */
async function sourceCondition(records: Records, ledger: Ledger, id: string, users: string[]): Promise<Bare> {
  const invalid = ledger.declarations.get(id)?.invalid;
  if (invalid !== undefined) return { severity: "error", message: invalid, version: "invalid" };
  const own = ledger.statuses.get(id);
  if (own?.state === "Failed") return { severity: "error", message: own.message, version: "unreachable" };
  const artifact = users.flatMap((user) => ledger.statuses.get(user)?.artifact ?? []).find((it) => "mirror" in it);
  const error = artifact && (await records.get(mirrorStateRef(mirrorIdOf(artifact.mirror))))?.error;
  if (error) return { severity: "error", message: error, version: "unreachable" };
  return { severity: "info", message: "the source can be used again" };
}

function clusterCondition({ status: { fault } }: Ledger): Bare {
  if (fault === undefined) return { severity: "info", message: "the cluster can be reached again" };
  return { severity: "error", message: `${fault.state}: ${fault.message}`, version: fault.state };
}

/** Masked, and small enough for a record and a message. They come from the object with this id. */
export function metadataOf(ledger: Ledger, id: string, entries: readonly [string, string][]): Record<string, string> {
  const clean = (text: string): string => shorten(maskAbout(ledger, id, text), 500);
  return Object.fromEntries(entries.slice(0, MAX_METADATA).map(([key, value]) => [clean(key), clean(value)]));
}

/** Undefined while the subject is on its way. `users` are the units that name it, if it is a source. */
export async function conditionOf(
  records: Records,
  ledger: Ledger,
  id: string,
  users: string[] = [],
): Promise<Condition | undefined> {
  if (id === CLUSTER_SUBJECT) return { ...clusterCondition(ledger), metadata: {} };
  const bare = KINDS.has(unitRefOf(id).kind)
    ? unitCondition(ledger, id)
    : await sourceCondition(records, ledger, id, users);
  if (bare === undefined) return undefined;
  const annotations = Object.entries(objectAt(ledger.declarations.get(id)?.manifest, "metadata", "annotations"));
  const entries = annotations.flatMap(([key, value]): [string, string][] =>
    key.startsWith(ANNOTATION_PREFIX) && typeof value === "string"
      ? [[key.slice(ANNOTATION_PREFIX.length), value]]
      : [],
  );
  return { ...bare, message: shorten(maskAbout(ledger, id, bare.message)), metadata: metadataOf(ledger, id, entries) };
}
