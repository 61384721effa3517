import type { HelmRelease } from "../../api/helm-release.ts";
import { releaseOf } from "../../api/helm-release.ts";
import type { Manifest } from "../../api/manifest.ts";
import { type Json, type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../formats/json.ts";
import { configDigestOf, postRenderDigestsOf, releaseDigestOf } from "./helm/flux-digests.ts";
import { isUntested, testsOf } from "./helm/hooks.ts";
import type { ReleaseRecord } from "./helm/release-record.ts";
import type { Revision, StoredRelease } from "./helm/storage.ts";

const MOST_SNAPSHOTS = 5;
const ABOUT_THE_SPEC = [
  "lastAttemptedGeneration",
  "observedPostRenderersDigest",
  "observedCommonMetadataDigest",
  "lastHandledForceAt",
  "lastHandledResetAt",
];

export interface HistoryFacts {
  readonly unit: HelmRelease;
  /** The HelmRelease as the cluster has it, with its generation and its earlier status. */
  readonly live: Manifest;
  /** The unit has acted on this spec. Otherwise what the earlier status says of the spec stands. */
  readonly isObserved: boolean;
  readonly record: Pick<ReleaseRecord, "ref" | "chart" | "failure" | "failures"> | undefined;
  /** Those that `shownRevisions` names, in its order. */
  readonly revisions: readonly StoredRelease[];
}

/** Of Helm's history, the revisions that Flux lists: from the latest back to the one that it would roll back to. */
export function shownRevisions(history: readonly Revision[]): number[] {
  const recent = history.toReversed().slice(0, MOST_SNAPSHOTS);
  const previous = recent.findIndex(({ status }, at) => at > 0 && ["deployed", "superseded"].includes(status));
  return recent.slice(0, previous === -1 ? undefined : previous + 1).map(({ revision }) => revision);
}

/** Kubernetes keeps whole seconds. */
function timeAt(value: Json | undefined, ...path: string[]): string | undefined {
  const time = Date.parse(stringAt(value, ...path) ?? "");
  return time > 0 ? new Date(time).toISOString().replace(/\.\d+/, "") : undefined;
}

function testHooksOf({ payload }: StoredRelease): JsonObject {
  const tests = listAt(payload, "hooks").filter((hook) => listAt(hook, "events").includes("test"));
  const resultOf = (run: JsonObject): JsonObject => ({
    lastStarted: timeAt(run, "started_at"),
    lastCompleted: timeAt(run, "completed_at"),
    phase: run.phase || undefined,
  });
  return Object.fromEntries(tests.map((hook) => [stringAt(hook, "name"), resultOf(objectAt(hook, "last_run"))]));
}

function actionOf({ description, payload }: StoredRelease): string {
  if (description.startsWith("Rollback")) return "rollback";
  return valueAt(payload, "info", "first_deployed") === valueAt(payload, "info", "last_deployed")
    ? "install"
    : "upgrade";
}

/** The digest of the artifact that a `chartRef` gave. Of an earlier chart, only the earlier status knows it. */
function ociDigestOf({ unit, live, record }: HistoryFacts, { revision, chart }: StoredRelease): string | undefined {
  const isOfArtifact = unit.spec.chartRef !== undefined && unit.spec.chartRef.kind !== "HelmChart";
  const digest = isOfArtifact && /\w+:\w+$/.exec(record?.chart?.artifact.revision ?? "")?.[0];
  const earlier = listAt(live, "status", "history").find((one) => valueAt(one, "version") === revision);
  return digest && record?.chart?.version === chart.version ? digest : stringAt(earlier, "ociDigest");
}

function snapshotOf(facts: HistoryFacts, release: StoredRelease): JsonObject {
  const { payload, chart } = release;
  const { spec } = facts.unit;
  const ociDigest = ociDigestOf(facts, release);
  const lastDeployed = timeAt(payload, "info", "last_deployed");
  return {
    apiVersion: "v2",
    name: stringAt(payload, "name"),
    namespace: release.namespace,
    version: release.revision,
    status: release.status,
    action: actionOf(release),
    chartName: chart.name,
    chartVersion: chart.version,
    appVersion: stringAt(payload, "chart", "metadata", "appVersion"),
    digest: releaseDigestOf(payload, ociDigest),
    configDigest: configDigestOf(release.values),
    ociDigest,
    firstDeployed: timeAt(payload, "info", "first_deployed") ?? lastDeployed,
    lastDeployed,
    deleted: timeAt(payload, "info", "deleted"),
    testHooks: spec.test.enable && !isUntested(spec, release) ? testHooksOf(release) : undefined,
  };
}

/** helm-controller makes its Ready condition from these, and with none of them a release in order never gets one. */
function conditionsOf({ unit, live, record }: HistoryFacts, latest: StoredRelease): JsonObject[] {
  const { namespace, revision, chart, payload } = latest;
  const release = `${namespace}/${stringAt(payload, "name")}.v${revision} with chart ${chart.name}@${chart.version}`;
  const condition = (type: string, action: string, holds: boolean): JsonObject => ({
    type,
    status: holds ? "True" : "False",
    reason: `${action}${holds ? "Succeeded" : "Failed"}`,
    message: `Helm ${action.toLowerCase()} ${holds ? "succeeded" : "failed"}; the release is ${release}`,
    observedGeneration: live.metadata.generation,
    lastTransitionTime: timeAt(payload, "info", "last_deployed"),
  });
  const failure = record?.failure;
  const action = (failure?.action ?? actionOf(latest)) === "install" ? "Install" : "Upgrade";
  const phases = testsOf(unit.spec, latest).map((test) => test.last_run?.phase);
  const isTested = unit.spec.test.enable && !isUntested(unit.spec, latest);
  return [
    condition("Released", action, failure === undefined && latest.status === "deployed"),
    ...(isTested ? [condition("TestSuccess", "Test", !phases.includes("Failed"))] : []),
    ...(failure && failure.revision < revision ? [condition("Remediated", "Rollback", true)] : []),
  ];
}

function aboutTheSpec({ live, isObserved }: HistoryFacts): JsonObject {
  if (!isObserved) return Object.fromEntries(ABOUT_THE_SPEC.map((field) => [field, valueAt(live, "status", field)]));
  return {
    lastAttemptedGeneration: live.metadata.generation,
    ...postRenderDigestsOf(objectAt(live, "spec")),
    lastHandledForceAt: stringAt(live.metadata, "annotations", "reconcile.fluxcd.io/forceAt"),
    lastHandledResetAt: stringAt(live.metadata, "annotations", "reconcile.fluxcd.io/resetAt"),
  };
}

/**
 * The part of a HelmRelease's status by which helm-controller knows the release as its own, and so leaves it alone.
 * Its `conditions` go beside Ready. It holds digests of secret values: store neither it nor a plain digest of it.
 */
export function fluxHistoryOf(facts: HistoryFacts): JsonObject & { conditions: JsonObject[] } {
  const { unit, record, revisions } = facts;
  const [latest] = revisions;
  if (latest === undefined) return { conditions: [] };
  const failure = record?.failure;
  const attempted = revisions.find(({ revision }) => revision === failure?.revision) ?? latest;
  return {
    conditions: conditionsOf(facts, latest),
    storageNamespace: (record?.ref ?? releaseOf(unit)).storageNamespace,
    history: revisions.map((release) => snapshotOf(facts, release)),
    lastAttemptedRevision: attempted.chart.version,
    lastAttemptedRevisionDigest: ociDigestOf(facts, attempted),
    lastAttemptedConfigDigest: configDigestOf(attempted.values),
    lastAttemptedReleaseAction: failure?.action ?? (actionOf(attempted) === "install" ? "install" : "upgrade"),
    ...(failure && { failures: record.failures, [`${failure.action}Failures`]: record.failures }),
    ...aboutTheSpec(facts),
  };
}
