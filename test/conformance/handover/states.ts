// The objects of a handover, as recordings hold them.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import pMap from "p-map";
import { parse, stringify } from "yaml";
import { stringifyJson } from "../../../shared/formats/json.ts";
import { releaseDigestOf } from "../../../shared/kinds/helm-release/helm/flux-digests.ts";

const DEPLOYED = ["ConfigMap", "Secret", "Deployment", "PersistentVolumeClaim"];
const READ_BY_FLUX =
  /^(artifact|storageNamespace|lastAppliedRevision|lastHandledForceAt)$|^lastAttempted|Digest$|Failures$/;
const OPTIONS = { lineWidth: 0, aliasDuplicateObjects: false };

const fileOf = (name) => join(import.meta.dirname, "recordings", `${name}.yaml`);
export const readRecording = async (name) => parse(await readFile(fileOf(name), "utf8"));
export const writeRecording = (name, recording) => writeFile(fileOf(name), stringify(recording, OPTIONS));

const isFluxs = ({ apiVersion }) => apiVersion.includes("fluxcd.io");
const isRelease = ({ type }) => type === "helm.sh/release.v1";
const nameOf = ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`;
const byName = (objects, view) =>
  Object.fromEntries(objects.map((one) => [nameOf(one), view(one)]).sort(([a], [b]) => (a < b ? -1 : 1)));

function replaced(value, pairs) {
  return JSON.parse(pairs.reduce((text, [from, to]) => text.replaceAll(from, to), stringifyJson(value)));
}
const withStandIns = ({ standIns }, value) =>
  replaced(
    value,
    [...standIns].map((pair) => pair.toReversed()),
  );

/** Flux's objects, and what is deployed, with each Helm release unpacked as `release`. */
export async function listObjects({ api }) {
  const all = await api.list((resource) => isFluxs(resource) || DEPLOYED.includes(resource.kind));
  const isOurs = ({ kind, metadata: { namespace, name, labels } }) =>
    ![namespace, name].some((one) => one.startsWith("kube-")) &&
    !(kind === "Deployment" && labels?.["app.kubernetes.io/part-of"] === "flux");
  return all.filter(isOurs).map((object) => {
    if (!isRelease(object)) return object;
    const { data, ...rest } = object;
    return { ...rest, release: JSON.parse(gunzipSync(Buffer.from(atob(data.release), "base64")).toString()) };
  });
}

/** What must not change: UIDs, pod templates, passwords and Helm's revisions. */
export function deployedAmong(objects) {
  const view = ({ metadata, spec, data, release }) => ({ uid: metadata.uid, spec, data, status: release?.info.status });
  return byName(
    objects.filter((object) => !isFluxs(object)),
    view,
  );
}

/** Enough to make the same objects in another cluster. Fairlead needs a chart's templates only to upgrade it. */
export function copyOf(world, objects) {
  const copies = objects.map(
    ({ metadata: { uid, resourceVersion, creationTimestamp, generation, ...metadata }, ...rest }) => ({
      ...rest,
      metadata,
    }),
  );
  return withStandIns(world, copies).map((copy) => JSON.stringify(copy));
}

export function restore({ api, standIns }, copies) {
  const create = async (copy) => {
    const { release, status, ...object } = replaced(JSON.parse(copy), [...standIns]);
    const data = release && { data: { release: btoa(gzipSync(JSON.stringify(release)).toString("base64")) } };
    const path = await api.collectionOf(object);
    await api.request("POST", path, { ...object, ...data });
    // A creation makes every field its sender's.
    const managers = [{ op: "replace", path: "/metadata/managedFields", value: object.metadata.managedFields }];
    await api.request("PATCH", `${path}/${object.metadata.name}`, managers, "application/json-patch+json");
    if (status && isFluxs(object)) await api.request("PATCH", `${path}/${object.metadata.name}/status`, { status });
  };
  return pMap(copies, create, { concurrency: 8 });
}

/** Each revision in a HelmRelease's history, with the release that it is about. */
export function snapshotsAmong(objects) {
  const releases = objects.filter(isRelease).map(({ release }) => release);
  return objects
    .filter(({ kind }) => kind === "HelmRelease")
    .flatMap((object) =>
      (object.status?.history ?? []).map((snapshot) => ({
        object,
        snapshot,
        release: releases.find(({ name, version }) => name === snapshot.name && version === snapshot.version),
      })),
    );
}

const managersOf = ({ metadata }) =>
  [
    ...new Set(
      metadata.managedFields
        ?.filter(({ subresource }) => !subresource)
        .map(({ manager, operation }) => `${manager} ${operation}`),
    ),
  ].sort();

function suspendersOf({ metadata }) {
  return metadata.managedFields
    .filter(({ fieldsV1 }) => fieldsV1["f:spec"]?.["f:suspend"])
    .map(({ manager }) => manager)
    .sort();
}

/** A release's digest covers the time of its deployment, so it is compared with ours of the stored release. */
function statusOf({ metadata, status = {} }, snapshots) {
  const { conditions = [], history, inventory, observedGeneration, lastAttemptedGeneration, ...rest } = status;
  const isCurrent = (generation) => generation && generation === metadata.generation;
  const viewOf = (snapshot) => {
    const { firstDeployed, lastDeployed, digest, testHooks, ...fixed } = snapshot;
    const { release } = snapshots.find((one) => one.snapshot === snapshot);
    const tests = testHooks && Object.entries(testHooks).map(([name, { phase }]) => `${name} ${phase}`);
    return { ...fixed, tests, digestMatches: digest === releaseDigestOf(release, snapshot.ociDigest) };
  };
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([field]) => READ_BY_FLUX.test(field))),
    isObserved: isCurrent(observedGeneration),
    isAttempted: isCurrent(lastAttemptedGeneration),
    conditions: conditions.map((one) => `${one.type} ${one.status}`),
    history: history?.map(viewOf),
    inventory: inventory?.entries.map(({ id }) => id).sort(),
  };
}

/** All that Flux decides by, without what differs from one run to the next. */
export function stateOf(world, objects) {
  const snapshots = snapshotsAmong(objects);
  const viewOf = (object) => {
    const { metadata, spec, data, release } = object;
    if (release)
      return {
        status: release.info.status,
        chart: release.chart.metadata.version,
        labels: Object.keys(metadata.labels).filter((key) => key.includes("/")),
      };
    if (!isFluxs(object)) {
      const shown = object.kind === "Secret" ? Object.keys(data) : data;
      return { managers: managersOf(object), data: shown, image: spec?.template?.spec.containers[0].image };
    }
    const annotations = Object.keys(metadata.annotations ?? {}).filter((key) => !key.endsWith("/requestedAt"));
    const generation = object.kind === "HelmChart" ? metadata.generation : undefined;
    return { annotations, generation, spec, suspendedBy: suspendersOf(object), status: statusOf(object, snapshots) };
  };
  return withStandIns(world, byName(objects, viewOf));
}
