import { HELM_RELEASE, HELM_RUN_LIMIT_MS, type HelmRelease, releaseOf } from "../../api/helm-release.ts";
import { warningsAbout } from "../../api/kinds.ts";
import { type ClusterObjects, unlessObjectError } from "../../cluster/objects/objects.ts";
import { formatDuration, parseDuration } from "../../formats/duration.ts";
import type { Kind } from "../common/kind.ts";
import { reconcileRelease } from "./apply.ts";
import { asFlux } from "./as-flux.ts";
import { budgetOf, timeoutOf } from "./command.ts";
import { pruneRelease } from "./deletions.ts";
import { goesWithRelease } from "./helm/release-objects.ts";
import { ReleaseStorage } from "./helm/storage.ts";
import { renderRelease } from "./render.ts";
import { afterRequest, factsOfRelease, historyOf, type State, stateSchema } from "./state.ts";

const TIMEOUTS = ["timeout", ...["install", "upgrade", "test", "rollback", "uninstall"].map((one) => `${one}.timeout`)];

function withTexts(state: State, change: (text: string) => string): State {
  if (state.release === undefined) return state;
  const { failure, ignored, generatedWarnings } = state.release;
  const texts = {
    failure: failure && { ...failure, message: change(failure.message) },
    ignored: ignored && change(ignored),
    generatedWarnings: generatedWarnings?.map(change),
  };
  return { ...state, release: { ...state.release, ...texts } };
}

/** What cannot be read may be anyone's. */
async function findHistory({ release }: State, objects: ClusterObjects): Promise<string | undefined> {
  if (release === undefined) return undefined;
  const name = `Helm release ${release.ref.storageNamespace}/${release.ref.name}`;
  return (await unlessObjectError(new ReleaseStorage(objects, release.ref).history()))?.length === 0 ? undefined : name;
}

export const helmRelease: Kind<HelmRelease, State> = {
  ...HELM_RELEASE,
  group: "helm.toolkit.fluxcd.io",
  inventory: "behind",
  asFlux,

  state: stateSchema,
  factsOf: factsOfRelease,
  afterRequest,
  withTexts,
  warningsOf: (manifest) =>
    warningsAbout(
      manifest,
      TIMEOUTS,
      (value) => (parseDuration(value) ?? 0) > HELM_RUN_LIMIT_MS,
      `one run of Helm, with its hooks, is limited to ${formatDuration(HELM_RUN_LIMIT_MS)} by Lambda's 15m; ` +
        "only the wait for readiness after it can be longer",
    ),
  timesOf: ({ spec }) => {
    const retries = [spec.install, spec.upgrade].flatMap(({ strategy }) =>
      strategy?.name === "RetryOnFailure" ? strategy.retryInterval : [],
    );
    return {
      retryIntervalMs: Math.min(spec.interval, ...retries),
      timeoutMs: Math.max(timeoutOf(spec, "install"), timeoutOf(spec, "upgrade")),
      budgetMs: budgetOf(spec),
    };
  },
  reads: ({ spec, namespace }) =>
    spec.valuesFrom.map(({ kind, name }) => ({ apiVersion: "v1", kind, namespace, name })),
  awaits: ({ spec }, children) => (spec.install.disableWait ? [] : children),
  render: renderRelease,
  needsValues: true,
  inertFields: {
    persistentClient: "each run of Helm is a process of its own",
    "install.replace": "a release is always installed over the history that an uninstall kept",
    "rollback.recreate": "Helm 4 has dropped it",
  },
  deploy: reconcileRelease,
  observe: reconcileRelease,
  prune: pruneRelease,
  deletionPolicyOf: ({ spec }) => ({ prunes: true, deletesOnRemoval: !spec.suspend }),
  wouldDelete: (unit, { ask, state }) => {
    const ref = state.release?.ref ?? releaseOf(unit);
    // A removed unit leaves its release to another that wants it.
    let hasRival: boolean | undefined;
    return (entry, live, wanted) => {
      hasRival ??= ask.rivalsFor(historyOf(ref)).length > 0;
      return goesWithRelease(live, ref) && !(wanted && hasRival && !entry.stale);
    };
  },
  findHistory,
  historyOf: (unit) => historyOf(releaseOf(unit)),
};
