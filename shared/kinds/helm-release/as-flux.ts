import { type HelmRelease, releaseOf } from "../../api/helm-release.ts";
import { type JsonObject, objectAt, stringAt } from "../../formats/json.ts";
import type { AsFlux } from "../common/as-flux.ts";
import { fluxHistoryOf, shownRevisions } from "./flux-history.ts";
import { ReleaseStorage } from "./helm/storage.ts";
import type { State } from "./state.ts";

/** Flux has no strategy `Content`. `Revision` is the nearest. */
function specOf(spec: JsonObject): JsonObject {
  const chart = objectAt(spec, "chart");
  if (stringAt(chart, "spec", "reconcileStrategy") !== "Content") return spec;
  return { ...spec, chart: { ...chart, spec: { ...objectAt(chart, "spec"), reconcileStrategy: "Revision" } } };
}

export const asFlux: AsFlux<HelmRelease, State> = {
  apiVersion: "helm.toolkit.fluxcd.io/v2",
  shortName: "hr",
  standIn: { chart: { spec: { chart: "invalid", sourceRef: { kind: "HelmRepository", name: "invalid" } } } },
  specOf,
  statusOf({ unit, state: { release } }) {
    const { namespace, name, storageNamespace } = release?.ref ?? releaseOf(unit);
    const { chart, good, attempted, failure } = release ?? {};
    const runs = `The release ${namespace}/${name}.v${good} runs the chart ${chart?.name}@${chart?.version}`;
    return {
      success: {
        reason: good === 1 ? "InstallSucceeded" : "UpgradeSucceeded",
        message: good && chart ? runs : "There is nothing to deploy",
      },
      failureReason: { install: "InstallFailed", upgrade: "UpgradeFailed", none: "ReconciliationFailed" }[
        failure?.action ?? "none"
      ],
      fields: {
        storageNamespace,
        failures: release?.failures ?? 0,
        lastReleaseRevision: Math.max(good ?? 0, attempted ?? 0),
      },
    };
  },
  async readStatus({ unit, state: { release: record }, objects, live, isObserved }) {
    const storage = new ReleaseStorage(objects, record?.ref ?? releaseOf(unit));
    const read = await Promise.all(shownRevisions(await storage.history()).map((one) => storage.read(one)));
    return fluxHistoryOf({ unit, live, isObserved, record, revisions: read.filter((one) => one !== undefined) });
  },
};
