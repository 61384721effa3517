// What an ejection would write, and what Flux would then do. It only reads, and makes dry runs.

import { FLUX_API_VERSIONS, isFluxGroup } from "../../api/flux-object.ts";
import { isHelmRelease } from "../../api/helm-release.ts";
import { dataOf, describeObject, type Manifest, refOf } from "../../api/manifest.ts";
import { describeUnit, unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { ApiError } from "../../cluster/connection/api.ts";
import type { FluxController } from "../../cluster/objects/flux-controllers.ts";
import { FLUX_HELM_MANAGER, FLUX_MANAGER } from "../../cluster/objects/managed-fields.ts";
import { type ClusterObjects, readEach } from "../../cluster/objects/objects.ts";
import { messageOf } from "../../diagnostics/errors.ts";
import { digestOf } from "../../formats/digest.ts";
import { KINDS } from "../../kinds/registry.ts";
import { maskAbout } from "../../pass/secrets/clear-inputs.ts";
import { annotationOf, isSuspendedIn, SUSPENDED } from "../../pass/status-objects/marks.ts";
import { wantedFor, wantedOn } from "../../pass/status-objects/wanted.ts";
import { isBuiltIn } from "../../resolve/sources/assigned.ts";
import type { Ledger, LedgerPorts } from "../../store/ledger/ledger.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { reportOf } from "../../store/records/unit-report.ts";
import { exportCredentials } from "./credentials.ts";
import { byId, readFluxObjects } from "./flux-objects.ts";
import { type Marks, suspensionIn } from "./marks.ts";
import { whyFluxWouldUpgrade } from "./releases.ts";
import { readStops } from "./stops.ts";
import { variablesFor } from "./variables.ts";

export interface EjectionSite {
  readonly ledger: Ledger;
  readonly objects: ClusterObjects;
  readonly assignment: Assignment;
  readonly controllers: readonly FluxController[];
}

/** One of Flux's objects, as Flux is to find it. */
export interface Handed extends Marks {
  readonly id: string;
  readonly manifest: Manifest;
  /** The field manager under which Flux will apply it. */
  readonly manager: string;
  /** The cluster's own version stays, and gets only the marks. */
  readonly isLeftAsItIs?: true;
}

export interface Ejection {
  /** Sources first. */
  readonly handed: readonly Handed[];
  /** Flux's objects as the cluster has them, by id. */
  readonly live: ReadonlyMap<string, Manifest>;
  /** The credentials that only the secret store has. */
  readonly secrets: readonly Manifest[];
  /** What Flux will do that Fairlead has not done. */
  readonly changes: string[];
  readonly warnings: string[];
}

const UNUSED_KINDS = "Flux has no such kind, so take it out of Git, or Flux fails on the unit that renders it";

/** Git's version of each object, also of one that is rolled back, so that its parent finds nothing to change. */
function declaredOn({ ledger, assignment }: EjectionSite, live: Ejection["live"]): Map<string, Manifest> {
  const wanted = wantedOn({ ledger, assignment, liveOf: (id) => live.get(id), hasResults: () => false });
  const ids = new Set([...wanted.keys().filter(isBuiltIn), ...ledger.declarations.entries().map(([id]) => id)]);
  const manifests = new Map<string, Manifest>();
  for (const id of ids) {
    const { kind, namespace, name } = unitRefOf(id);
    const given = ledger.factsOf(id).own ?? ledger.declarations.get(id)?.manifest;
    const content = isBuiltIn(id) ? wanted.get(id) : given && (wanted.has(id) ? wantedFor(id, given) : undefined);
    const apiVersion = live.get(id)?.apiVersion ?? FLUX_API_VERSIONS.get(kind);
    if (content && apiVersion) {
      const { labels, annotations, spec } = content;
      const metadata = Object.entries({ labels, annotations }).filter(([, map]) => Object.keys(map).length > 0);
      manifests.set(id, { apiVersion, kind, metadata: { namespace, name, ...Object.fromEntries(metadata) }, spec });
    } else if (given && isFluxGroup(given.apiVersion)) {
      manifests.set(id, given);
    }
  }
  return manifests;
}

/** What Flux's CRD has against the manifest. A kind or a namespace that is missing is made later. */
async function refusalOf({ objects, ledger }: EjectionSite, id: string, manifest: Manifest) {
  if (!(await objects.discovery.find(manifest.apiVersion, manifest.kind))) return undefined;
  try {
    await objects.apply(manifest, { manager: FLUX_MANAGER, dryRun: true });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError && [400, 404, 422, 500].includes(error.status))) throw error;
    return error.status === 404 ? undefined : maskAbout(ledger, id, messageOf(error));
  }
}

async function marksOf(site: EjectionSite, id: string, manifest: Manifest, live: Manifest | undefined): Promise<Marks> {
  const unit = site.ledger.unitOf(id);
  // The last pass may not have seen it.
  const isSuspendedByHand =
    isSuspendedIn(live) && !isSuspendedIn(manifest) && !suspensionIn(live)?.inForce && !annotationOf(live, SUSPENDED);
  if (isHelmRelease(unit)) return { isSuspendedByHand, why: whyFluxWouldUpgrade(site, id, unit, live) };
  return { isSuspendedByHand, ...(manifest.kind === "Kustomization" && (await variablesFor(site, id, manifest))) };
}

function managerOf({ declarations }: Ledger, id: string): string {
  return unitRefOf(declarations.get(id)?.parent ?? "").kind === "HelmRelease" ? FLUX_HELM_MANAGER : FLUX_MANAGER;
}

/** Flux would run whatever it finds, however old. */
function leftAsItIs(ledger: Ledger, id: string, manifest: Manifest): Handed {
  const why = ledger.declarations.get(id) ? "its spec in Git cannot be handed over" : "it is not in Git";
  return { id, manifest, manager: managerOf(ledger, id), isLeftAsItIs: true, why: suspensionIn(manifest)?.why ?? why };
}

function changeOf({ ledger }: EjectionSite, { id, manifest, why, isSuspendedByHand }: Handed): string[] {
  const [declaration, status] = [ledger.declarations.get(id), ledger.statuses.get(id)];
  if (!declaration || why !== undefined || isSuspendedByHand || isSuspendedIn(manifest)) return [];
  if (!KINDS.ofId(id) && declaration.invalid === undefined) return [];
  const { state, message } = reportOf(declaration, status);
  if (state === "Ready") return status?.observation?.count ? [`${describeUnit(id)} is behind Git: ${message}`] : [];
  return [`${describeUnit(id)} is ${state}, and Flux goes on from there: ${maskAbout(ledger, id, message)}`];
}

function warningsAboutSettings({ settings, vars }: Assignment): string[] {
  const flags = Object.keys(settings.flags).join(", ");
  return [
    flags && `Flux does not know the fleet's flags; set their like on its controllers before they start: ${flags}`,
    settings.urlRewrites.length > 0 &&
      "Flux does not know the fleet's URL rewrites, and fetches each URL as it is written",
    Object.keys(vars).length > 0 &&
      "the Cluster's vars are added to the Kustomizations in the cluster; move them into Git",
  ]
    .filter((warning) => typeof warning === "string" && warning !== "")
    .map(String);
}

/** A Secret in the cluster is never replaced: Git, a person or another controller may have rotated it. */
async function credentialsFor({ secrets }: LedgerPorts, { ledger, objects }: EjectionSite, manifests: Manifest[]) {
  const [missing, warnings]: [Manifest[], string[]] = [[], []];
  for (const secret of await exportCredentials(secrets, ledger.cluster, manifests)) {
    const live = await objects.get(refOf(secret));
    const data = live && dataOf(live);
    if (data === undefined) missing.push(secret);
    else if (digestOf({ ...data, ...dataOf(secret) }) !== digestOf(data))
      warnings.push(
        `${describeObject(refOf(secret))} differs from the secret store's entry; it is kept, and Flux uses it`,
      );
  }
  return { missing, warnings };
}

export async function planEjection(ports: LedgerPorts, site: EjectionSite): Promise<Ejection> {
  const { ledger, assignment } = site;
  const live = byId(await readFluxObjects(site.objects));
  const [declared, stops] = [declaredOn(site, live), await readStops(ports.records, ledger, assignment)];
  const warnings = warningsAboutSettings(assignment);
  for (const [id] of ledger.declarations.entries().filter(([one]) => !declared.has(one))) {
    const why = FLUX_API_VERSIONS.has(unitRefOf(id).kind) ? "it is invalid" : UNUSED_KINDS;
    warnings.push(`${describeUnit(id)} is left out: ${why}`);
  }
  const accepted = await readEach(declared, async ([id, manifest]): Promise<Handed[]> => {
    const refusal = await refusalOf(site, id, manifest);
    if (refusal !== undefined) warnings.push(`${describeUnit(id)} is left out: ${refusal}`);
    if (refusal !== undefined) return [];
    const marks = await marksOf(site, id, manifest, live.get(id));
    // An earlier run has seen holds that the records no longer show.
    const earlier = suspensionIn(live.get(id));
    const why = stops.get(id) ?? marks.why ?? (earlier?.inForce ? earlier.why : undefined);
    return [{ ...marks, id, manifest, why, manager: managerOf(ledger, id) }];
  });
  const written = new Set(accepted.flat().map(({ id }) => id));
  const others = [...live.values()].filter((one) => KINDS.has(one.kind) && !written.has(unitIdOf(refOf(one))));
  const handed = [...accepted.flat(), ...others.map((one) => leftAsItIs(ledger, unitIdOf(refOf(one)), one))];
  const credentials = await credentialsFor(ports, site, [...declared.values()]);
  const rank = ({ manifest }: Handed): number => Number(!manifest.apiVersion.startsWith("source."));
  return {
    handed: handed.sort((a, b) => rank(a) - rank(b) || (a.id < b.id ? -1 : 1)),
    live,
    secrets: credentials.missing,
    changes: handed.flatMap((one) => changeOf(site, one)),
    warnings: [...warnings.sort(), ...credentials.warnings],
  };
}
