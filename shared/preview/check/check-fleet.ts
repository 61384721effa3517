import { type Cluster, decodeAll, type FleetObject } from "../../api/fleet-object.ts";
import { isManifest, refOf } from "../../api/manifest.ts";
import { waveOf } from "../../api/rollout.ts";
import { type UnitRef, unitIdOf } from "../../api/unit-id.ts";
import { aboutField, within } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../diagnostics/errors.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import { rootFor } from "../../fleet/assign.ts";
import { type FleetFiles, fleetIdOf } from "../../fleet/read-fleet.ts";
import { stringAt } from "../../formats/json.ts";
import { resolveInside } from "../../formats/snapshot.ts";
import type { Document, Documents } from "../../render/documents.ts";
import { manifestsOf, payloadOf, resourceKeyOf } from "../../render/set-payload.ts";
import type { Origin } from "./check-tree.ts";
import { type Checked, type Fault, type Finding, findingAt, findingOf } from "./finding.ts";
import { faultsOf } from "./object-faults.ts";

interface Written {
  readonly object: FleetObject;
  readonly document: Document;
}

function nameOf({ value }: Document): UnitRef {
  return { kind: stringAt(value, "kind") ?? "", namespace: "", name: stringAt(value, "metadata", "name") ?? "" };
}

function about(documents: Documents, document: Document, fault: Fault): Finding {
  return findingAt(documents.positionIn(document, fault.field), nameOf(document), fault);
}

/** The faults of what a set's ConfigMap or Secret holds. */
function payloadFaultsOf({ value }: Document): Fault[] {
  try {
    return manifestsOf(payloadOf(value)).flatMap((manifest) =>
      faultsOf(manifest).map((fault) => {
        const { object, message } = findingAt(undefined, refOf(manifest), fault);
        return { code: fault.code, message: `${object}: ${message}` };
      }),
    );
  } catch (error) {
    return diagnosticsOf(error).map((one) => within({}, one));
  }
}

function referenceFaultsOf(object: FleetObject, clusters: readonly Cluster[], hasImports: boolean): Fault[] {
  if (object.kind === "Cluster" && object.source && object.root) {
    return [aboutField("NotFetched", "spec.source", " is another repository", "check its root in a checkout of that")];
  }
  if (object.kind === "ClusterImport") {
    const names = clusters.map(({ name }) => name);
    const wanted = object.spec.managementCluster;
    const rest = ` is "${wanted}": no Cluster has that name${suggestion(wanted, names)}`;
    return names.includes(wanted) ? [] : [aboutField("Invalid", "spec.managementCluster", rest)];
  }
  const unmatched = (field: string, rest: string): Fault => ({
    ...aboutField("Caveat", field, ` matches no Cluster of the fleet path, ${rest}`),
    severity: hasImports ? "note" : "warning",
  });
  if (object.kind === "Rollout") {
    const filled = new Set(clusters.map(({ labels }) => waveOf([object], labels)?.wave));
    const rest = "or only those of earlier waves, so the wave holds nothing back";
    return object.waves.flatMap((wave, at) =>
      filled.has(wave) ? [] : unmatched(`spec.waves[${at}].clusterSelector`, rest),
    );
  }
  const isPlaced = object.kind === "Placement" || object.kind === "ClusterResourceSet";
  if (!isPlaced || clusters.some((cluster) => rootFor(cluster, object).length > 0)) return [];
  return [unmatched("spec.clusterSelector", "so nothing was built for it")];
}

/** By the id of each root that the Cluster may have. */
function originsOf(cluster: string, written: readonly Written[]): Map<string, Origin> {
  return new Map(
    written.flatMap(({ object, document }) =>
      "root" in object && object.root && (object.kind !== "Cluster" || object.name === cluster)
        ? [[unitIdOf(refOf(object.root)), { object: nameOf(document), file: document.file }]]
        : [],
    ),
  );
}

/** Checks the fleet path as `plan` reads it. */
export function checkFleet(
  documents: Documents,
  { valid, invalid, diagnostics }: FleetFiles,
  fleetPath: string,
): Checked & { originsOf(cluster: string): Map<string, Origin> } {
  const folder = resolveInside(".", fleetPath);
  const files = [...documents.texts.keys()].filter((file) => folder === "." || file.startsWith(`${folder}/`));
  const all = files.flatMap((file) => documents.in(file));
  const written = all.flatMap((document): Written[] => {
    const id = isManifest(document.value) ? fleetIdOf(document.value) : "";
    const manifest = valid.get(id);
    return manifest ? decodeAll(new Map([[id, manifest]])).map((object) => ({ object, document })) : [];
  });
  const objects = written.map(({ object }) => object);
  const clusters = objects.filter((object) => object.kind === "Cluster");
  const hasImports = objects.some(({ kind }) => kind === "ClusterImport");
  const hasSets = objects.some(({ kind }) => kind === "ClusterResourceSet");
  // While a Cluster is invalid, it is unclear what selectors and names would match.
  const referring = invalid.values().some((id) => id.startsWith("Cluster/")) ? [] : written;
  const resources = hasSets ? all.filter(({ value }) => resourceKeyOf(value) !== undefined) : [];
  return {
    findings: [
      ...diagnostics.map(findingOf),
      ...referring.flatMap(({ object, document }) =>
        referenceFaultsOf(object, clusters, hasImports).map((fault) => about(documents, document, fault)),
      ),
      ...resources.flatMap((document) => payloadFaultsOf(document).map((fault) => about(documents, document, fault))),
    ],
    files,
    originsOf: (cluster) => originsOf(cluster, written),
  };
}
