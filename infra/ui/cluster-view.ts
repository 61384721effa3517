import { describeUnit, unitIdOf } from "../../shared/api/unit-id.ts";
import { stringAt } from "../../shared/formats/json.ts";
import { KINDS } from "../../shared/kinds/registry.ts";
import { readHistory } from "../../shared/operate/history.ts";
import { readClusterStatus } from "../../shared/operate/status/status.ts";
import { dependenciesOf } from "../../shared/pass/order/unit-info.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { declarationsOf, unitStatusesOf } from "../../shared/store/records/cluster.ts";
import { readAssignment } from "../../shared/store/records/fleet.ts";
import { Inventories } from "../../shared/store/records/inventories.ts";
import { type Entry, objectRefOf } from "../../shared/store/values/inventory-entry.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { countsOf, rowOf, stopsOf } from "./fleet-view.ts";

/** A spec's values and variables are not the dashboard's to show. */
const FACTS: readonly (readonly [label: string, ...path: string[]])[] = [
  ["Source", "sourceRef", "name"],
  ["Source", "chart", "spec", "sourceRef", "name"],
  ["Source", "chartRef", "name"],
  ["Path", "path"],
  ["Chart", "chart", "spec", "chart"],
  ["Version", "chart", "spec", "version"],
  ["Target namespace", "targetNamespace"],
  ["Account", "serviceAccountName"],
  ["Interval", "interval"],
];

function noteOn({ stale, skipped, digest }: Entry): string {
  if (stale) return "to be pruned";
  if (skipped) return "skipped";
  return digest === undefined ? "not confirmed" : "applied";
}

export async function readClusterView(ports: Ports, name: string) {
  const [report, assignment, declarations] = await Promise.all([
    readClusterStatus(ports, name),
    readAssignment(ports.records, name),
    ports.records.values(declarationsOf(name)),
  ]);
  if (report === undefined) return undefined;
  const units = report.units.map((unit) => {
    const id = unitIdOf(unit);
    const { parent, manifest } = declarations.get(id) ?? {};
    const dependsOn = dependenciesOf(KINDS.unitOf(manifest));
    return { ...unit, id, revision: shortRevision(unit.revision), parent, dependsOn };
  });
  const { held, overwrites, outages, interventions = [] } = report;
  return { ...rowOf(countsOf(report), assignment), units, held, overwrites, outages, interventions };
}

export async function readUnitView(ports: Ports, cluster: string, id: string) {
  const { records } = ports;
  const { units = [], interventions = [], held, overwrites, outages } = (await readClusterView(ports, cluster)) ?? {};
  const unit = units.find((one) => one.id === id);
  if (unit === undefined) return undefined;
  const [declaration, status, { entries }, history] = await Promise.all([
    records.get(declarationsOf(cluster).ref(id)),
    records.get(unitStatusesOf(cluster).ref(id)),
    new Inventories(records, cluster).read().then((inventories) => inventories.load(id)),
    readHistory(ports, cluster, id),
  ]);
  return {
    ...unit,
    facts: FACTS.flatMap(([label, ...path]) => {
      const value = stringAt(declaration?.manifest, "spec", ...path);
      return value ? [[label, value] as const] : [];
    }),
    /** The units that it lifts, or that depend on it. */
    followers: units.filter((one) => one.parent === id || one.dependsOn.includes(id)).map((one) => one.id),
    objects: entries.map((entry) => ({ ...objectRefOf(entry), note: noteOn(entry) })),
    history: history.map((entry) => ({ ...entry, revision: shortRevision(entry.revision) })),
    interventions,
    /** An approval covers the cluster's whole list, so that is what a held unit shows. */
    ...(unit.state === "Held" && { held, overwrites }),
    stops: stopsOf(
      interventions.filter((one) => (one.unit ?? id) === id),
      `${describeUnit(id)}: ${unit.message}`,
    ),
    outages,
    /** A source is listed while something is wrong with it, but nothing can be done to it. */
    isSource: !KINDS.has(unit.kind),
    failures: status?.failures ?? 0,
    nextAt: status?.nextAt,
  };
}
