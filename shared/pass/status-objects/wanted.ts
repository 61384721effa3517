import type { Manifest } from "../../api/manifest.ts";
import type { Unit } from "../../api/unit.ts";
import { FLUX_SYSTEM, PATH_SOURCE_ID, unitRefOf } from "../../api/unit-id.ts";
import { formatDuration, parseDuration } from "../../formats/duration.ts";
import { isObject, type JsonObject, objectAt, stringAt } from "../../formats/json.ts";
import { printableUrl, repositoryOf } from "../../formats/repository-url.ts";
import { isBuiltIn } from "../../resolve/sources/assigned.ts";
import { sourceIdOf } from "../../resolve/sources/source-spec.ts";
import { generatorsOf } from "../../resolve/sources/source-tree.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Declaration } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { chartIdOf } from "../sources/source-results.ts";
import { WatchedDeclarations } from "../sources/watched-declarations.ts";
import { fluxKindOf } from "./flux-kinds.ts";

/** What one of Flux's objects should hold, apart from its status and from a suspension that Git does not know. */
export interface Wanted {
  readonly id: string;
  readonly labels: JsonObject;
  readonly annotations: JsonObject;
  readonly spec: JsonObject;
  /** The unit with whose rights it is written. Without one, it is written with Fairlead's. */
  readonly parent?: string | undefined;
  /** Git has never had a valid spec for it. */
  readonly isStandIn?: true;
}

/** What is known of a cluster beside its ledger. */
export interface Surroundings {
  readonly ledger: Ledger;
  readonly assignment: Assignment;
  liveOf(id: string): Manifest | undefined;
  /** Whether the unit was allowed to look its source up. */
  hasResults(id: string): boolean;
}

const DURATIONS = ["interval", "retryInterval", "timeout"];
const FREE_FORM = ["values", "postBuild", "commonMetadata", "metadata"];

/** Flux knows no days and weeks. */
function withFluxDurations(spec: JsonObject): JsonObject {
  const fields = Object.entries(spec).map(([field, value]) => {
    if (isObject(value) && !FREE_FORM.includes(field)) return [field, withFluxDurations(value)];
    const isLong = DURATIONS.includes(field) && typeof value === "string" && /[dw]/.test(value);
    return [field, isLong ? `${(parseDuration(value) ?? 0) / 60_000}m` : value];
  });
  return Object.fromEntries(fields);
}

/** The object for a manifest, with the defaults that Flux's CRDs want spelt out. */
export function wantedFor(id: string, manifest: JsonObject, parent?: string): Wanted {
  const { kind } = unitRefOf(id);
  const flux = fluxKindOf(kind);
  const given = withFluxDurations(objectAt(manifest, "spec"));
  const spec = { ...given, interval: given.interval ?? (flux?.apiVersion.startsWith("source.") ? "1m" : "10m") };
  const [labels, annotations] = [objectAt(manifest.metadata, "labels"), objectAt(manifest.metadata, "annotations")];
  return { id, labels, annotations, spec: flux?.specOf?.(spec) ?? spec, parent };
}

/**
 * A source that the assignment locates. Where Flux has left it with another address of the same repository, that stays,
 * with the Secret that goes with it, for the day that Flux comes back.
 */
function builtInSource({ ledger, assignment, liveOf }: Surroundings, id: string): Wanted {
  const { artifact, selector, source } = assignment;
  const live = objectAt(liveOf(id), "spec");
  const login = artifact.mirror.secret === undefined ? undefined : { name: FLUX_SYSTEM };
  const address =
    repositoryOf(stringAt(live, "url") ?? "") === repositoryOf(artifact.mirror.url)
      ? { url: live.url, secretRef: live.secretRef, provider: live.provider }
      : { url: printableUrl(artifact.mirror.url), secretRef: login };
  const location = (id === PATH_SOURCE_ID && source) || { ...address, ref: { [selector.by]: selector.value } };
  const declared = ledger.declarations.get(id)?.manifest;
  return wantedFor(id, { ...declared, spec: { ...objectAt(declared, "spec"), ...location } });
}

/** The objects that Flux's controllers would make for a unit, and that Flux's command line looks for. */
function madeFor(around: Surroundings, id: string, unit: Unit): Wanted[] {
  const { ledger, liveOf, hasResults } = around;
  const [source, chart] = [sourceIdOf(unit), chartIdOf(unit)];
  if (unitRefOf(source).kind === "ExternalArtifact") {
    const [generator] = generatorsOf(source, new WatchedDeclarations(ledger));
    if (generator === undefined) return [];
    const { kind, namespace, name } = generator.object;
    return [{ id: source, labels: {}, annotations: {}, spec: { sourceRef: { kind, namespace, name } } }];
  }
  // A unit causes nothing in a namespace whose sources it may not use.
  if (!chart || !(unitRefOf(chart).namespace === unit.namespace || hasResults(id) || liveOf(chart))) return [];
  const template = objectAt(ledger.inForce(id)?.manifest, "spec", "chart");
  const { namespace: _, ...sourceRef } = objectAt(template, "spec", "sourceRef");
  const spec = { interval: formatDuration(unit.spec.interval), ...objectAt(template, "spec"), sourceRef };
  return [wantedFor(chart, { ...template, spec })];
}

function declaredAs(around: Surroundings, id: string, { manifest, parent }: Declaration): Wanted[] {
  const kind = fluxKindOf(unitRefOf(id).kind);
  if (kind === undefined) return [];
  if (isBuiltIn(id)) return [builtInSource(around, id)];
  const inForce = around.ledger.factsOf(id).own ?? manifest;
  if (inForce) return [wantedFor(id, inForce, parent)];
  return [{ ...wantedFor(id, { spec: { ...kind.standIn, suspend: true } }, parent), isStandIn: true }];
}

/** Every object that the cluster should have, by id. */
export function wantedOn(around: Surroundings): Map<string, Wanted> {
  const { ledger } = around;
  const declarations = ledger.allInForce();
  const units = declarations.flatMap(([id]) => {
    const unit = ledger.unitOf(id);
    return unit && fluxKindOf(unit.kind) ? [{ id, unit }] : [];
  });
  const sources = new Set(units.map(({ unit }) => sourceIdOf(unit)));
  // What Git declares comes last, and so outranks what is made for a unit.
  const all = [
    ...[...sources].filter(isBuiltIn).map((id) => builtInSource(around, id)),
    ...units.flatMap(({ id, unit }) => madeFor(around, id, unit)),
    ...declarations.flatMap(([id, declaration]) => declaredAs(around, id, declaration)),
  ];
  return new Map(all.map((one) => [one.id, one]));
}
