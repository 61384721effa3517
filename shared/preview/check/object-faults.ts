import { groupOf, type Manifest } from "../../api/manifest.ts";
import { aboutField, caveat, type Diagnostic } from "../../diagnostics/diagnostic.ts";
import { suggestion } from "../../diagnostics/nearest-name.ts";
import { type Json, listAt, objectAt, stringAt, stringsIn, valueAt } from "../../formats/json.ts";
import { KINDS } from "../../kinds/registry.ts";
import { faultsAmong, lift } from "../../render/flux/lift.ts";

const OF_REMOTES = { timeout: "a remote may be silent for 30 seconds" };
const NO_ARTIFACT_OBJECT = "an ExternalArtifact object has only a name and a revision";

/** The fields of Flux that are accepted and have no effect, by kind, each with what holds instead. */
export const INERT_FIELDS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  ...Object.fromEntries(KINDS.all.map(({ name, inertFields = {} }) => [name, inertFields])),
  GitRepository: { ...OF_REMOTES, gitImplementation: "there is one Git client" },
  HelmRepository: OF_REMOTES,
  OCIRepository: OF_REMOTES,
  Bucket: OF_REMOTES,
  ArtifactGenerator: { "artifacts[].originRevision": NO_ARTIFACT_OBJECT, commonMetadata: NO_ARTIFACT_OBJECT },
};

/** The paths under `at` where a field is set. `[]` stands for each item of a list. */
function pathsOf(value: Json | undefined, [key, ...rest]: readonly string[], at: string): string[] {
  if (key === undefined) return value ? [at] : [];
  if (!key.endsWith("[]")) return pathsOf(valueAt(value, key), rest, `${at}.${key}`);
  const list = key.slice(0, -"[]".length);
  return listAt(value, list).flatMap((item, index) => pathsOf(item, rest, `${at}.${list}[${index}]`));
}

/** A warning for each such field that the object sets. */
export function inertFieldsOf({ kind, spec }: Manifest): Diagnostic[] {
  return Object.entries(INERT_FIELDS[kind] ?? {}).flatMap(([field, instead]) =>
    pathsOf(spec, field.split("."), "spec").map((path) => aboutField("Caveat", path, ` has no effect: ${instead}`)),
  );
}

const FLUX_GROUPS = ["kustomize", "helm", "source", "notification", "image"].map((name) => `${name}.toolkit.fluxcd.io`);
const FLUX_API = /\b(kustomize|helm|source|notification|image)\.toolkit\.fluxcd\.io(\/(v\d|\*)|$)/;
const FLUX_KIND = /^(HelmRelease|HelmChart|(Git|Helm|OCI)Repository|Kustomization)$/;
const CONTROLLER = /^((source|kustomize|helm|notification)-controller|webhook-receiver)$/;
const POLICY_GROUP = /(^|\.)(kyverno\.io|gatekeeper\.sh|admissionregistration\.k8s\.io|kubewarden\.io)$/;

/** Why an object that goes to the cluster would be of no use there without Flux. A guess from what it mentions. */
function whyItNeedsFlux(manifest: Manifest): string | undefined {
  const group = groupOf(manifest.apiVersion);
  // Rights on kinds that do not exist do no harm, and a CRD only describes.
  if (/^(rbac\.authorization|apiextensions)\.k8s\.io$/.test(group)) return undefined;
  const { metadata: _, ...content } = manifest;
  const texts = stringsIn(content);
  const mentions = (pattern: RegExp): boolean => texts.some((text) => pattern.test(text));
  if (group === "fluxcd.controlplane.io")
    return "only the Flux Operator acts on it, and what that makes needs Flux's controllers";
  if (POLICY_GROUP.test(group) && (mentions(FLUX_API) || mentions(FLUX_KIND)))
    return "it is a policy on Flux's kinds, so it guards only a cluster that serves their CRDs; see statusObjects";
  if (FLUX_KIND.test(stringAt(manifest, "spec", "sourceRef", "kind") ?? ""))
    return "its controller reads a source of Flux, whose files nothing serves";
  if (mentions(/\bgotk_[a-z_]+/)) return "it uses Flux's metrics";
  if (mentions(CONTROLLER)) return "it refers to Flux's controllers, which are not installed";
  return mentions(/\bfluxcd\/flux-cli[:@]/)
    ? "it runs the flux command, which needs Flux's CRDs; see statusObjects"
    : undefined;
}

/** Reading stops at the first field that is not supported, so that field is taken out and the rest is read again. */
function errorsOf(manifest: Manifest): Diagnostic[] {
  const { failures, lifted } = lift([manifest], KINDS);
  const errors = faultsAmong(lifted.slice(0, 1), failures);
  const field = errors.find(({ code }) => code === "Unsupported")?.field?.map(String) ?? [];
  if (field.length === 0 || valueAt(manifest, ...field) === undefined) return errors;
  const rest = structuredClone(manifest);
  delete objectAt(rest, ...field.slice(0, -1))[field.at(-1) ?? ""];
  return [...errors, ...errorsOf(rest)];
}

/** All that one object, taken on its own, would have refused or ignored. */
export function faultsOf(manifest: Manifest): Diagnostic[] {
  if (KINDS.isLifted(manifest)) {
    const { warnings } = lift([manifest], KINDS);
    return [...errorsOf(manifest), ...warnings, ...KINDS.warningsOf(manifest), ...inertFieldsOf(manifest)];
  }
  // With a misspelt group of Flux it is not lifted, and the cluster refuses it.
  const hint = suggestion(groupOf(manifest.apiVersion), FLUX_GROUPS);
  if (hint) return [aboutField("Invalid", "apiVersion", ` is "${manifest.apiVersion}": not a group of Flux${hint}`)];
  const reason = whyItNeedsFlux(manifest);
  return reason ? [caveat(`it needs Flux in the cluster: ${reason}`)] : [];
}
