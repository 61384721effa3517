import { alertFlagsOf } from "../../api/flags.ts";
import { declaredBy, IGNORED_KINDS, isSource, type Receiver } from "../../api/flux-object.ts";
import type { ReceiverResource } from "../../api/receiver.ts";
import { describeUnit, FLEET_SOURCE_ID, PATH_SOURCE_ID, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { type JsonObject, objectAt, stringAt } from "../../formats/json.ts";
import { isBuiltIn } from "../../resolve/sources/assigned.ts";
import { rewriteRemote, selectFrom, sourceIdOf } from "../../resolve/sources/source-spec.ts";
import { isWithin, rightsOf } from "../../resolve/tenancy/rights.ts";
import type { Ledger } from "../../store/ledger/ledger.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import type { HookTarget } from "../../store/records/hooks.ts";

/** Something that a Receiver can name. */
interface Candidate {
  readonly manifest: JsonObject | undefined;
  /** The id of the source that is checked for it. A unit has none. */
  readonly source?: string;
  /** The declared object whose tenants it has. */
  readonly owner: string;
}

export interface Targets {
  readonly targets: HookTarget[];
  /** The declared objects that they were made from. */
  readonly owners: string[];
  readonly warnings: string[];
  isIncomplete: boolean;
}

/** By id. Flux also has the fleet's own source, and a HelmChart for each release that names its chart by itself. */
function candidatesOn(ledger: Ledger): Map<string, Candidate> {
  const candidates = new Map<string, Candidate>();
  for (const id of [PATH_SOURCE_ID, FLEET_SOURCE_ID])
    candidates.set(id, { manifest: undefined, source: id, owner: id });
  for (const [id, { manifest, removed }] of ledger.declarations.entries()) {
    const [unit, object] = [ledger.unitOf(id), declaredBy(manifest)];
    if (removed) continue;
    if (unit?.spec.chart) {
      const source = sourceIdOf(unit);
      const chart = unitIdOf({ ...unitRefOf(source), kind: "HelmChart", name: `${unit.namespace}-${unit.name}` });
      candidates.set(chart, { manifest: objectAt(manifest, "spec", "chart"), source, owner: id });
    }
    const source =
      object?.kind === "HelmChart" ? unitIdOf({ ...object.spec.sourceRef, namespace: object.namespace }) : id;
    candidates.set(id, { manifest, owner: id, ...(!unit && { source }) });
  }
  return candidates;
}

/** The source's URL as it is written, and as it is rewritten. The fleet repository is fetched from the first. */
function urlsOf(ledger: Ledger, assignment: Assignment, id: string): string[] {
  const { artifact, source: own, settings } = assignment;
  const declared = declaredBy(ledger.declarations.get(id)?.manifest);
  const source = declared && isSource(declared) ? declared : undefined;
  if (source?.spec.suspend) return [];
  const builtIn = (id === PATH_SOURCE_ID && stringAt(own, "url")) || artifact.mirror.url;
  const remote = isBuiltIn(id)
    ? { kind: "git" as const, url: builtIn }
    : source && selectFrom(source, { chart: "" }).remote;
  return remote ? [...new Set([remote.url, rewriteRemote(remote, settings.urlRewrites).url])] : [];
}

function isNamedBy({ kind, name, matchLabels = {} }: ReceiverResource, id: string, { manifest }: Candidate): boolean {
  const ref = unitRefOf(id);
  const hasLabel = ([key, value]: [string, string]): boolean => stringAt(manifest, "metadata", "labels", key) === value;
  return ref.kind === kind && (name === "*" ? Object.entries(matchLabels).every(hasLabel) : ref.name === name);
}

/** What the Receiver names, and may reach. Outside its own namespace, a tenant's reaches only what that tenant has declared. */
export function targetsOf(ledger: Ledger, assignment: Assignment, receiver: Receiver): Targets {
  const { settings } = assignment;
  const tenantsOf = (id: string): readonly string[] => rightsOf(ledger, settings, id).tenants;
  const { noCrossNamespaceRefs } = alertFlagsOf(
    settings.flags,
    ledger.flags.entries().map(([, flags]) => flags),
  );
  const candidates = [...candidatesOn(ledger)];
  const found: Targets = { targets: [], owners: [], warnings: [], isIncomplete: false };

  function add(resource: ReceiverResource): void {
    const { kind, name, namespace = receiver.namespace } = resource;
    const isOwn = namespace === receiver.namespace;
    if (!isOwn && noCrossNamespaceRefs)
      throw new InputError("is in another namespace, which noCrossNamespaceRefs forbids");
    const named = candidates
      .filter(([id, one]) => unitRefOf(id).namespace === namespace && isNamedBy(resource, id, one))
      .filter(([, { owner }]) => isOwn || isWithin(tenantsOf(owner), tenantsOf(unitIdOf(receiver))));
    if (named.length === 0 && name !== "*") throw new InputError("does not exist, or belongs to another tenant");
    const filters = [receiver.spec.resourceFilter, resource.filter].flatMap((filter) => filter || []);
    for (const [id, { manifest, source, owner }] of named) {
      const metadata = { ...objectAt(manifest, "metadata"), namespace, name: unitRefOf(id).name };
      const res = filters.length > 0 ? { apiVersion: manifest?.apiVersion, kind, metadata } : undefined;
      found.targets.push({
        id,
        filters,
        res,
        urls: source === undefined ? undefined : urlsOf(ledger, assignment, source),
      });
      found.owners.push(owner);
    }
  }

  for (const [index, resource] of receiver.spec.resources.entries()) {
    const { kind, name, namespace = receiver.namespace } = resource;
    const subject = `spec.resources[${index}], ${describeUnit(unitIdOf({ kind, namespace, name }))},`;
    try {
      if (IGNORED_KINDS.includes(kind)) found.warnings.push(`${subject} is passed over: the kind is not supported`);
      // Such an artifact is made anew whenever its sources move.
      else if (kind !== "ExternalArtifact") add(resource);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      found.warnings.push(`${subject} ${error.message}`);
      found.isIncomplete = true;
    }
  }
  return found;
}
