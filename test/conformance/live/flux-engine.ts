import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { bootstrapFlux, startFluxControllers } from "../../support/flux-controllers.ts";
import { waitUntilNone } from "./waiting.ts";

const REQUESTED_AT = "reconcile.fluxcd.io/requestedAt";
const SOURCES = ["gitrepositories", "helmrepositories", "ocirepositories", "buckets"].map((plural) => ({
  group: "source.toolkit.fluxcd.io/v1",
  plural,
}));
const CHARTS = [{ group: "source.toolkit.fluxcd.io/v1", plural: "helmcharts" }];
const UNITS = [
  { group: "kustomize.toolkit.fluxcd.io/v1", plural: "kustomizations" },
  { group: "helm.toolkit.fluxcd.io/v2", plural: "helmreleases" },
];

const readyOf = ({ status }) => status?.conditions?.find(({ type }) => type === "Ready");

/** A release that is out of retries keeps the `Unknown` that it got while it waited for its chart. */
const hasResult = (object) =>
  ["True", "False"].includes(readyOf(object)?.status) ||
  object.status?.conditions?.some(({ type, reason }) => type === "Stalled" && reason === "RetriesExceeded");

/** Flux reconciles neither a suspended object nor a HelmRepository that is a registry. */
const isActive = ({ spec }) => !spec.suspend && spec.type !== "oci";

function unitOf(object) {
  const { kind, metadata, spec, status = {} } = object;
  const { status: holds, reason, message = "" } = readyOf(object) ?? {};
  const isReady = holds === "True" && !metadata.deletionTimestamp;
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    ready: spec.suspend ? "suspended" : isReady,
    reason,
    message,
    progress: [metadata.generation, status.lastAttemptedRevision, status.installFailures, status.upgradeFailures],
  };
}

/** Flux's controllers from `folder`, as an engine for `play`. */
export async function startFlux({ site, cluster, api }, folder) {
  // An unhealthy Kustomization takes up a worker for 30 seconds at least, whatever its timeout.
  await startFluxControllers(site, cluster, folder, { concurrent: 64, "requeue-dependency": "10s" });
  await bootstrapFlux(cluster, site.repository.url);
  return driveFlux({ cluster, api });
}

/** The same, for controllers that are running. */
export function driveFlux({ cluster, api }) {
  async function list(resources, namespaces) {
    const listOne = async ({ group, plural }) =>
      (await api.request("GET", `/apis/${group}/${plural}`)).items.map((object) => ({
        ...object,
        path: `/apis/${group}/namespaces/${object.metadata.namespace}/${plural}/${object.metadata.name}`,
      }));
    return (await Promise.all(resources.map(listOne))).flat().filter(({ metadata }) => namespaces(metadata.namespace));
  }

  /** What `flux reconcile` does, for all objects of these kinds, and for those that appear meanwhile. */
  function reconcileAll(resources, namespaces, isChosen = () => true) {
    const request = randomUUID();
    const ask = ({ path }) =>
      cluster.request("PATCH", path, { metadata: { annotations: { [REQUESTED_AT]: request } } });
    const isHandled = (object) => object.status?.lastHandledReconcileAt === request && hasResult(object);
    return waitUntilNone("Flux has not reconciled", async () => {
      const open = (await list(resources, namespaces))
        .filter((object) => isActive(object) && !isHandled(object))
        .filter((object) => isChosen(object) || object.metadata.annotations?.[REQUESTED_AT] === request);
      const unasked = open.filter(({ metadata }) => metadata.annotations?.[REQUESTED_AT] !== request);
      await pMap(unasked, ask, { concurrency: 8 });
      return open.map(({ path }) => path);
    });
  }

  /** A unit that is asked together with its dependency finds that one busy, and has to be asked again afterwards. */
  async function reconcileDependents(namespaces) {
    const waits = (unit) => isActive(unit) && readyOf(unit)?.reason === "DependencyNotReady";
    for (let before = Number.POSITIVE_INFINITY; ; ) {
      const waiting = (await list(UNITS, namespaces)).filter(waits).length;
      if (waiting === 0 || waiting >= before) return;
      before = waiting;
      await reconcileAll(UNITS, namespaces, waits);
    }
  }

  return {
    async reconcile(namespaces) {
      for (const resources of [SOURCES, CHARTS, UNITS]) await reconcileAll(resources, namespaces);
      await reconcileDependents(namespaces);
    },
    /** Or each later commit would have these units built and applied again, which is most of the work of a run. */
    async retire(namespaces) {
      const suspend = ({ path }) => cluster.request("PATCH", path, { spec: { suspend: true } });
      await pMap(await list([...UNITS, ...SOURCES], namespaces), suspend, { concurrency: 8 });
    },
    units: async () => (await list(UNITS, () => true)).map(unitOf),
  };
}
