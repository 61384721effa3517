// What it takes for helm-controller to leave a release as it is.

import { type HelmRelease, releaseOf } from "../../api/helm-release.ts";
import type { Manifest } from "../../api/manifest.ts";
import type { FluxController } from "../../cluster/objects/flux-controllers.ts";
import type { ClusterObjects } from "../../cluster/objects/objects.ts";
import { type JsonObject, listAt, numberAt, stringAt } from "../../formats/json.ts";
import type { ReleaseRecord } from "../../kinds/helm-release/helm/release-record.ts";
import { ReleaseStorage } from "../../kinds/helm-release/helm/storage.ts";
import { stateSchema } from "../../kinds/helm-release/state.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import { kindStateOf } from "../../store/records/kind-state.ts";

const WOULD_UPGRADE = "Flux would upgrade it and generate its random values anew";

function recordOf({ statuses }: Ledger, id: string): ReleaseRecord | undefined {
  return kindStateOf(stateSchema, statuses.get(id)).release;
}

/** Before 1.5 it ran Helm 3, and digested a release in another way. */
function hasOldHelmController(controllers: readonly FluxController[]): boolean {
  return controllers.some(({ images }) => images.some((image) => /helm-controller:v(0|1\.[0-4])\./.test(image)));
}

/** Undefined if Flux can be given a status with which it takes the deployed release for its own. */
export function whyFluxWouldUpgrade(
  { ledger, controllers }: { ledger: Ledger; controllers: readonly FluxController[] },
  id: string,
  { spec }: HelmRelease,
  live: Manifest | undefined,
): string | undefined {
  const record = recordOf(ledger, id);
  const [latest] = listAt(live, "status", "history");
  if (hasOldHelmController(controllers)) return `${WOULD_UPGRADE}; upgrade Flux to 2.8 or later first`;
  if (record === undefined) return undefined;
  if (spec.chart?.spec.reconcileStrategy === "Content")
    return "Flux refuses reconcileStrategy: Content; make it Revision, which upgrades the release once";
  if (spec.chartRef?.kind === "ExternalArtifact") return `${WOULD_UPGRADE}, if its artifact has another digest there`;
  if (spec.kubeConfig && (numberAt(latest, "version") ?? 0) < Math.max(record.good ?? 0, record.attempted ?? 0))
    return `${WOULD_UPGRADE}, since its history is in another cluster, and no status object shows it`;
  return undefined;
}

export function storageOf(ledger: Ledger, id: string, unit: HelmRelease, objects: ClusterObjects): ReleaseStorage {
  return new ReleaseStorage(objects, recordOf(ledger, id)?.ref ?? releaseOf(unit));
}

/** With values files, Flux ends a chart's version in the generation of its HelmChart. This is the deployed one's. */
export async function chartGenerationOf(storage: ReleaseStorage, chart: JsonObject): Promise<number | undefined> {
  const hasValuesFiles = listAt(chart, "valuesFiles").length > 0 || stringAt(chart, "valuesFile") !== undefined;
  const version = hasValuesFiles ? (await storage.latest())?.chart.version : undefined;
  return Number(/\+(?:\w+\.)?(\d{1,4})$/.exec(version ?? "")?.[1]) || undefined;
}
