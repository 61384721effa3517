import pMap from "p-map";
import { declarationsOf, unitStatusesOf } from "../../shared/store/records/cluster.ts";
import { assignments } from "../../shared/store/records/fleet.ts";
import { historiesOf } from "../../shared/store/records/history.ts";
import { Inventories } from "../../shared/store/records/inventories.ts";
import { mirrorStateRef, mirrorsOf } from "../../shared/store/records/mirrors.ts";
import { outdateSummary } from "../../shared/store/records/summaries.ts";
import { mirrorIdOf } from "../../shared/store/values/mirror.ts";

export const LONG = {
  url: `https://charts.example.com/${"averylongpath".repeat(9)}`,
  label: `platform.example.com/costcentre=${"abcdefghi".repeat(7)}`,
  message: `the upgrade failed: ${"Deployment shop/cart has no available replica; ".repeat(5)}${"0123456789abcdef".repeat(8)}`,
  earlier: "has been failing since",
};

const ID = "HelmRelease/shop/cart";
const mirror = { kind: "helm", url: LONG.url };
const chart = { spec: { chart: "cart", version: "2.x", sourceRef: { kind: "HelmRepository", name: "charts" } } };
const manifest = {
  apiVersion: "helm.toolkit.fluxcd.io/v2",
  kind: "HelmRelease",
  metadata: { name: "cart", namespace: "shop" },
  spec: { interval: "1h", chart },
};
const entries = [
  { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "cart", digest: "1" },
  { apiVersion: "v1", kind: "Service", namespace: "shop", name: "cart", digest: "1" },
  { apiVersion: "v1", kind: "Secret", namespace: "shop", name: "cart", digest: "1" },
];

const artifactOf = (value) => ({ mirror, revision: value, pin: { by: "chart", chart: "cart", value }, since: 0 });

function historyOf({ artifact }) {
  const results = [
    ["2.0.3", "Ready", ""],
    ["2.0.4", "Failed", `${LONG.message} ${LONG.earlier} 2026-03-01T23:00:00Z`],
    ["2.1.0", "Failed", LONG.message],
  ];
  return results.map(([revision, state, message], index) => ({
    ...{ number: index + 1, at: Date.parse("2026-03-01T23:30:00Z"), revision, state, message },
    ...{ target: revision, digest: revision, pinned: false, fleet: { artifact, vars: {} } },
    version: { manifest, artifact: artifactOf(revision), sourceSpec: "", assigned: false, vars: {} },
  }));
}

async function storeRelease(records, [name, assignment]) {
  const isFirst = name === "canary-eu-000";
  const version = name.startsWith("edge") ? "2.0.3" : "2.1.0";
  const artifact = artifactOf(version);
  const release = {
    ref: { name: "cart", namespace: "shop", storageNamespace: "shop" },
    inputs: "",
    failures: 0,
    chart: { artifact, name: "cart", version, sourceSpec: "", files: "", content: "", warnings: [] },
  };
  const result = isFirst ? { state: "Failed", message: LONG.message } : { state: "Ready", message: "" };
  const parent = "Kustomization/flux-system/checkout";
  await records.overwrite(declarationsOf(name).ref(ID), { manifest, parent, change: "", viaFleet: true });
  await records.overwrite(unitStatusesOf(name).ref(ID), { ...result, failures: 0, artifact, kindState: { release } });
  await new Inventories(records, name).save(ID, { children: [], staleChildren: [], entries });
  if (!isFirst) return;
  const labels = { ...assignment.labels, ...Object.fromEntries([LONG.label.split("=")]) };
  await records.overwrite(assignments.ref(name), { ...assignment, labels });
  await records.overwrite(historiesOf(name).ref(ID), historyOf(assignment));
  await outdateSummary(records, name);
}

/** Gives each cluster of `storeFleet` a release from a failing mirror. On the first it has failed, and all is long-winded. */
export async function storeTroubles({ records }) {
  const charts = mirrorIdOf(mirror);
  await records.overwrite(mirrorsOf(mirror.url).ref(charts), mirror);
  await records.overwrite(mirrorStateRef(charts), { heads: {}, served: 0, error: `${LONG.url} answered 500` });
  await pMap(await records.values(assignments), (entry) => storeRelease(records, entry), { concurrency: 16 });
  return { charts };
}
