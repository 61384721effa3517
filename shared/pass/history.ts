import { withoutWarning } from "../cluster/health/warnings.ts";
import { digestOf } from "../formats/digest.ts";
import { listsRendering } from "../kinds/common/kind.ts";
import { secretsIn } from "../render/secret-texts.ts";
import type { UnitStatus } from "../store/records/cluster.ts";
import { recordEvent } from "../store/records/events.ts";
import {
  type Deployment,
  historiesOf,
  type UnitVersion,
  unitVersionSchema,
  withDeployment,
} from "../store/records/history.ts";
import { factsOf } from "../store/records/kind-state.ts";
import { isApplied, waitsBriefly } from "../store/records/unit-report.ts";
import { unlessNewer } from "../store/table/records.ts";
import type { DeployTurn } from "./unit/turn.ts";

function versionOf(turn: DeployTurn, status: UnitStatus): UnitVersion | undefined {
  const { kind, unit, declaration, located, assignment, ledger } = turn;
  const { manifest, tenants, secrets } = declaration;
  if (!listsRendering(kind)) return undefined;
  if (manifest === undefined || secrets !== undefined || located.fluxChart !== undefined) return undefined;
  const { sourceSpec, assigned, ignore } = located;
  const { interval: _, verify: _verify, ...chartFields } = located.chart ?? {};
  const chart = unitVersionSchema.shape.chart.safeParse(chartFields).data;
  // These two may come from the spec of a source.
  const known = ledger.declarations.entries().flatMap(([, other]) => other.secrets ?? []);
  if (secretsIn([ignore ?? "", ...(unit.spec.chart ? [] : [chart ?? ""])], known).length > 0) return undefined;
  // A release may be holding on to the chart of an earlier revision.
  const artifact = (isApplied(status) ? factsOf(kind, status).chart?.artifact : undefined) ?? located.artifact;
  return { manifest, tenants, artifact, sourceSpec, assigned, ignore, chart, vars: assignment.vars };
}

/**
 * Adds the end of a run to the unit's history and events, and answers the status to be stored next. That says what they
 * last heard, so a run that changed nothing costs no request, and a write that was lost is made by the next run.
 */
export async function recordHistory(run: DeployTurn, ended: UnitStatus): Promise<UnitStatus> {
  const { id, ledger, located, declaration, assignment, ports } = run;
  // The run before this one died, perhaps after it had told them more than its status says.
  const status = run.status?.reached === "started" ? { ...ended, historyDigest: undefined } : ended;
  if (waitsBriefly(status) || run.rights.observing) return status;
  const { state, message } = status;
  const deployed = isApplied(status) && [factsOf(run.kind, status).inputs ?? ledger.inventories.header(id)?.hash];
  const pinned = ledger.interventions.pinOn(id) !== undefined;
  const digest = digestOf([declaration.manifest, deployed]);
  const historyDigest = digestOf([digest, state, state === "Failed" && withoutWarning(message)]);
  if (historyDigest === status.historyDigest) return status;

  const { records, clock } = ports;
  const [at, { revision }] = [clock.now(), located.artifact];
  if (state === "Ready" || state === "Failed" || (state === "Progressing" && deployed)) {
    const fleet = { artifact: assignment.artifact, vars: assignment.vars };
    const next = { at, revision, state, message, target: located.target, digest, pinned, fleet };
    const ref = historiesOf(ledger.cluster).ref(id);
    // To fail at writing again what has been deployed, as in a repair of drift, is no other deployment.
    const attempted = !deployed && run.attempted && digestOf([declaration.manifest, [run.attempted]]);
    const add = (all: Deployment[] = []): Deployment[] => {
      const isRepair = attempted && all.at(-1)?.digest === attempted;
      return withDeployment(all, { ...next, ...(isRepair && { digest: attempted }), version: versionOf(run, status) });
    };
    await unlessNewer(records.update(ref, add));
  }
  await recordEvent(records, ledger.cluster, { at, type: state, message, unit: id, revision });
  return { ...status, historyDigest };
}
