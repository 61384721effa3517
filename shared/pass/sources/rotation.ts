import type { Signers } from "../../api/verify.ts";
import { digestOf } from "../../formats/digest.ts";
import type { UnitStatus } from "../../store/records/cluster.ts";
import { isApplied } from "../../store/records/unit-report.ts";
import { carriedRefOf } from "../../store/secrets/carried.ts";
import { type Artifact, type Mirror, secretsOf } from "../../store/values/mirror.ts";

/** What a unit has had from a source whose spec is unchanged since. */
export interface Past {
  readonly deployed: Artifact | undefined;
  readonly status: UnitStatus | undefined;
}

/** Whether the mirrors differ in their credentials, and in nothing else. */
export function isRotated(before: Mirror, after: Mirror): boolean {
  const bare = (mirror: Mirror): string => digestOf({ ...mirror, secret: undefined, certSecret: undefined });
  return bare(before) === bare(after) && digestOf(before) !== digestOf(after);
}

/**
 * Other secrets mean another mirror, which other clusters may be using, and whose last check may be older than what the
 * unit runs. So the move is a change that awaits a fresh check. Clusters that run the same revision share that check.
 */
export function changeOfMirror(mirror: Mirror, { deployed, status }: Past): string | undefined {
  const mayHaveMoved = deployed
    ? digestOf(secretsOf(deployed.mirror)) !== digestOf(secretsOf(mirror))
    : secretsOf(mirror).some(carriedRefOf);
  return mayHaveMoved ? digestOf([deployed, status?.tried, status?.reached === "started" && status.target]) : undefined;
}

/**
 * What the unit can stay on while its credentials fail, so that it still repairs drift, as under Flux. That must be the last
 * that it wrote, or staying would be a rollback, and have been checked against the keys that are trusted now.
 */
export function lastGoodOf({ deployed, status }: Past, signers: Signers | undefined): Artifact | undefined {
  const isTrusted = digestOf([deployed?.mirror.signers]) === digestOf([signers]);
  const hasTriedNoOther =
    status?.artifact === deployed && status?.reached !== "started" && status?.tried === deployed?.revision;
  return isTrusted && (isApplied(status) || hasTriedNoOther) ? deployed : undefined;
}
