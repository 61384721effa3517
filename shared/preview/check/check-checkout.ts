import { inNamespace, isManifest, refOf } from "../../api/manifest.ts";
import { FLUX_SYSTEM } from "../../api/unit-id.ts";
import { type Diagnostic, fieldName, stacksOf } from "../../diagnostics/diagnostic.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { readFleet } from "../../fleet/read-fleet.ts";
import { digestOf } from "../../formats/digest.ts";
import { stringAt } from "../../formats/json.ts";
import type { Snapshot } from "../../formats/snapshot.ts";
import { type Document, Documents } from "../../render/documents.ts";
import { isFluxInstallation } from "../../render/flux/installation.ts";
import type { Checkout } from "../../resolve/renderer.ts";
import { withoutIgnored } from "../../sources/composite/source-ignore.ts";
import { appliesItself, renderTree } from "../render/render-tree.ts";
import { type Fleet, findFleetPath, findFluxRoots, fleetInCheckout, NO_FILES } from "../render/roots.ts";
import { type CheckoutOptions, type Host, toolsFor } from "../render/tools.ts";
import { type Validator, validatorFor } from "../validate/validator.ts";
import { checkFleet } from "./check-fleet.ts";
import { checkTree } from "./check-tree.ts";
import { distinctOf, type Finding, findingAt, findingOf } from "./finding.ts";
import { faultsOf } from "./object-faults.ts";

export interface CheckOptions extends CheckoutOptions {
  /** The only roots to check. */
  readonly path?: readonly string[];
  readonly fetch?: boolean;
}

export interface CheckResult {
  /** The paths of the roots that were built. */
  readonly roots: string[];
  readonly findings: Finding[];
}

/** Whether a patch may be so: it can leave fields out, have directives, and match objects by a pattern for a name. */
function suitsPatch({ code, field = [] }: Diagnostic): boolean {
  return code === "Incomplete" || fieldName(field) === "metadata.name";
}

function checkDocument(
  documents: Documents,
  document: Document,
  mayBePatched: boolean,
  validate: Validator,
): Finding[] {
  const { value } = document;
  if (!isManifest(value) || isFluxInstallation(value)) return [];
  const isDirective = ({ field }: Diagnostic): boolean => String(field?.at(-1)).startsWith("$");
  // A build may still give it a namespace, and fill in its variables.
  return [...faultsOf(inNamespace(value, FLUX_SYSTEM)), ...validate(value).filter((fault) => !isDirective(fault))]
    .filter((fault) => !fault.written?.includes("${") && !(mayBePatched && suitsPatch(fault)))
    .map((fault) => findingAt(documents.positionIn(document, fault.field), refOf(value), fault));
}

function ofName(file: string): Finding[] {
  const message = "a folder without a kustomization yields only files that end in .yaml or .yml, in lower case";
  return /\.ya?ml$/.test(file) ? [] : [findingOf({ code: "Caveat", file, message })];
}

/** What a text with NUL characters holds cannot be told, and reading it says so. */
function mayHoldManifest(text: string): boolean {
  return /\bapiVersion"?:/.test(text) || text.includes("\0");
}

/** Checks, each on its own, the manifests that no build has read. The templates of charts are not YAML yet. */
async function checkUnreached(
  documents: Documents,
  source: Snapshot,
  reached: ReadonlySet<string>,
): Promise<Finding[]> {
  const validate = await validatorFor([]);
  const charts = [...source.keys()].flatMap((file) => /^(.*\/|)Chart\.yaml$/.exec(file)?.[1] ?? []);
  const hasPatches = documents.texts.values().some((text) => /^\s*patches\w*:/m.test(text));
  return [...documents.texts]
    .filter(([file, text]) => source.has(file) && !reached.has(file) && mayHoldManifest(text))
    .filter(([file]) => !charts.some((chart) => file.startsWith(chart) && /(^|\/)templates\//.test(file)))
    .flatMap(([file]): Finding[] => {
      const read = documents.read(file);
      if (read instanceof InputError) return read.diagnostics.map(findingOf);
      return [...ofName(file), ...read.flatMap((document) => checkDocument(documents, document, hasPatches, validate))];
    });
}

/** A file that no root reaches stops no deployment, so its errors count only where no root is known. */
function judgeUnreached(findings: Finding[], hasRoots: boolean): Finding[] {
  return hasRoots ? findings.map((finding) => ({ ...finding, severity: "warning", unreached: true })) : findings;
}

/** A check that has built nothing must not pass, unless the fleet has all its roots elsewhere. */
function withoutRoots(fleet: Fleet, findings: readonly Finding[]): Finding {
  const clusters = [...fleet.clusters.values()];
  const areElsewhere = clusters.some(({ hasOwnSource, assigned }) => hasOwnSource || assigned.roots.length > 0);
  const failsAnyway = findings.some(({ severity }) => severity === "error");
  const message = "no root was found, so nothing was built and each file was checked on its own";
  const fix = "name a root with --path, or give a Cluster a spec.path";
  return findingOf({ code: areElsewhere || failsAnyway ? "NotFetched" : "Invalid", message, fix });
}

/** Checks the fleet path, builds every root, and reads the manifests that no build has read. */
export async function checkCheckout(checkout: Checkout, host: Host, options: CheckOptions): Promise<CheckResult> {
  const { snapshot } = checkout;
  const documents = new Documents(snapshot);
  const source = withoutIgnored(snapshot);
  const fleetPath = options.fleetPath ?? findFleetPath(snapshot, host.report);
  const fleet = fleetInCheckout(fleetPath === undefined ? NO_FILES : readFleet(snapshot, fleetPath), {
    vars: options.var,
    given: host.given,
  });
  const checked = fleetPath === undefined ? undefined : checkFleet(documents, fleet.files, fleetPath);
  const paths = options.path ?? (checked ? undefined : findFluxRoots(snapshot));
  const clusters = paths?.map((path) => ["", fleet.clusterAt(path)] as const) ?? [...fleet.clusters];
  const tools = toolsFor(checkout, host, { ...options, offline: !options.fetch }, "which only --fetch checks");

  const findings = [...(checked?.findings ?? [])];
  const reached = new Set(checked?.files);
  const roots = new Set<string>();
  for (const [name, cluster] of new Map(clusters.map((one) => [digestOf(one[1].assigned), one])).values()) {
    const units = await renderTree(tools, cluster.assigned);
    const tree = checkTree(
      { documents, source, origins: checked?.originsOf(name) ?? new Map() },
      units,
      await validatorFor(units),
    );
    findings.push(...tree.findings);
    for (const file of tree.files) reached.add(file);
    for (const root of cluster.assigned.roots.filter(appliesItself)) roots.add(stringAt(root, "spec", "path") ?? ".");
  }
  const unreached = options.path
    ? []
    : judgeUnreached(await checkUnreached(documents, source, reached), roots.size > 0);
  for (const stack of stacksOf([...(checked?.findings ?? []), ...unreached])) host.report(stack);
  findings.push(...unreached);
  if (roots.size === 0) findings.push(withoutRoots(fleet, findings));
  return { roots: [...roots], findings: distinctOf(findings) };
}
