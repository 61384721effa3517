import { InputError } from "../diagnostics/errors.ts";
import { artifactGeneratorSpecSchema } from "./artifact-generator.ts";
import { gitRepositorySpecSchema } from "./git-repository.ts";
import { helmChartSpecSchema } from "./helm-release.ts";
import { groupOf, type Manifest } from "./manifest.ts";
import { alertSpecSchema, NOTIFICATION_API_VERSIONS, providerSpecSchema } from "./notification.ts";
import { receiverSpecSchema } from "./receiver.ts";
import { bucketSpecSchema, helmRepositorySpecSchema, ociRepositorySpecSchema } from "./remote-sources.ts";
import { declaredAs, type Schema, schemaOf } from "./schema.ts";

const SOURCE_API_VERSIONS = /^source\.toolkit\.fluxcd\.io\/v1(beta[12])?$/;

/** The kinds that Flux keeps in a cluster, each with its present API version. */
export const FLUX_API_VERSIONS = new Map(
  Object.entries({
    "kustomize.toolkit.fluxcd.io/v1": ["Kustomization"],
    "helm.toolkit.fluxcd.io/v2": ["HelmRelease"],
    "source.toolkit.fluxcd.io/v1": ["GitRepository", "HelmRepository", "OCIRepository", "Bucket", "HelmChart"],
    "source.extensions.fluxcd.io/v1beta1": ["ArtifactGenerator"],
    "notification.toolkit.fluxcd.io/v1beta3": ["Alert", "Provider"],
    "notification.toolkit.fluxcd.io/v1": ["Receiver"],
  }).flatMap(([apiVersion, kinds]) => kinds.map((kind) => [kind, apiVersion])),
);

export const FLUX_SCHEMAS = [
  schemaOf({
    name: "GitRepository",
    apiVersions: SOURCE_API_VERSIONS,
    refused: ["serviceAccountName", "proxySecretRef"],
    spec: gitRepositorySpecSchema,
  }),
  schemaOf({
    name: "HelmRepository",
    apiVersions: SOURCE_API_VERSIONS,
    refused: ["accessFrom"],
    spec: helmRepositorySpecSchema,
  }),
  schemaOf({
    name: "OCIRepository",
    apiVersions: /^source\.toolkit\.fluxcd\.io\/v1(beta2)?$/,
    refused: ["serviceAccountName", "proxySecretRef"],
    spec: ociRepositorySpecSchema,
  }),
  schemaOf({
    name: "Bucket",
    apiVersions: SOURCE_API_VERSIONS,
    refused: ["serviceAccountName", "proxySecretRef", "sts", "accessFrom"],
    spec: bucketSpecSchema,
  }),
  schemaOf({ name: "HelmChart", apiVersions: SOURCE_API_VERSIONS, refused: ["accessFrom"], spec: helmChartSpecSchema }),
  schemaOf({
    name: "ArtifactGenerator",
    apiVersions: /^source\.extensions\.fluxcd\.io\/v1beta1$/,
    spec: artifactGeneratorSpecSchema,
  }),
  schemaOf({ name: "Alert", apiVersions: NOTIFICATION_API_VERSIONS, spec: alertSpecSchema }),
  schemaOf({ name: "Provider", apiVersions: NOTIFICATION_API_VERSIONS, spec: providerSpecSchema }),
  schemaOf({ name: "Receiver", apiVersions: NOTIFICATION_API_VERSIONS, spec: receiverSpecSchema }),
];

/** One of Flux's objects that is no unit. Its durations are in milliseconds. */
export type FluxObject = ReturnType<(typeof FLUX_SCHEMAS)[number]["decode"]>;
type OfKind<Name extends FluxObject["kind"]> = Extract<FluxObject, { kind: Name }>;

export type GitRepository = OfKind<"GitRepository">;
export type HelmRepository = OfKind<"HelmRepository">;
export type Bucket = OfKind<"Bucket">;
export type HelmChart = OfKind<"HelmChart">;
export type ArtifactGenerator = OfKind<"ArtifactGenerator">;
export type Alert = OfKind<"Alert">;
export type Provider = OfKind<"Provider">;
export type Receiver = OfKind<"Receiver">;
export type Source = OfKind<"GitRepository" | "HelmRepository" | "OCIRepository" | "Bucket">;

/** Whether it has a remote. A HelmChart and an ArtifactGenerator only refer to sources. */
export function isSource(object: FluxObject): object is Source {
  return !["HelmChart", "ArtifactGenerator", "Alert", "Provider", "Receiver"].includes(object.kind);
}

/** The groups under `contrib` belong to other controllers, which run in the cluster. */
export function isFluxGroup(apiVersion: string): boolean {
  return /(?<!\.contrib)\.fluxcd\.io$/.test(groupOf(apiVersion));
}

/** Kinds of Flux that no unit depends on. They are left out with a warning. */
export const IGNORED_KINDS = ["ImageRepository", "ImagePolicy", "ImageUpdateAutomation"];

function schemaFor({ kind }: Manifest): Schema<FluxObject> | undefined {
  return FLUX_SCHEMAS.find(({ name }) => name === kind);
}

function whyUnsupported({ kind }: Manifest): string {
  return kind === "ExternalArtifact"
    ? "only an ArtifactGenerator can make an ExternalArtifact here; other controllers are not read"
    : `the kind ${kind} is not supported`;
}

/** @throws RefusedError for a security field that is not supported, and InputError for anything else that is wrong. */
export function decodeFluxObject(manifest: Manifest): FluxObject {
  const schema = schemaFor(manifest);
  if (schema === undefined) throw new InputError(whyUnsupported(manifest));
  return schema.decode(manifest);
}

/** A stored manifest as its kind reads it or, if this version cannot, why not. */
export function readManifest(manifest: Manifest): FluxObject | string {
  return schemaFor(manifest)?.read(manifest) ?? whyUnsupported(manifest);
}

/** Undefined if there is no manifest, if it is a unit's, or if it cannot be read. */
export function declaredBy(manifest: Manifest | undefined): FluxObject | undefined {
  return manifest && declaredAs(schemaFor(manifest), manifest);
}
