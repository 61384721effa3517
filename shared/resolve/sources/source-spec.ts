import { usesRole } from "../../api/ecr.ts";
import type { Source } from "../../api/flux-object.ts";
import { type ChartSpec, valuesFilesOf } from "../../api/helm-release.ts";
import type { Settings } from "../../api/settings.ts";
import type { Unit } from "../../api/unit.ts";
import { unitIdOf } from "../../api/unit-id.ts";
import { rewriteAddress, type UrlRewrite, withoutEndSlash } from "../../api/url-rewrite.ts";
import type { Signers, Verify } from "../../api/verify.ts";
import { InputError } from "../../diagnostics/errors.ts";
import { LOGIN, PUBLIC_KEYS, type SecretUse } from "../../sources/remote/secret-uses.ts";
import { signersOf } from "../../sources/remote/signers.ts";
import type { SecretRef } from "../../store/secrets/carried.ts";
import type { Secrets } from "../../store/secrets/secrets.ts";
import { gitSelectorOf, type Mirror, ociSelectorOf, type Selector } from "../../store/values/mirror.ts";

/** A mirror whose secrets have not been looked up yet. */
type RemoteSpec = Omit<Mirror, "secret" | "certSecret" | "signers">;

export interface RemoteSelection {
  readonly remote: RemoteSpec;
  readonly selector: Selector;
  readonly verify?: Verify | undefined;
  /** For a preview: present if the source logs in, with the names of its secrets. */
  readonly login?: { namespace: string; secret: string | undefined; certSecret: string | undefined } | undefined;
}

export interface WantedChart {
  readonly chart: string;
  /** A version or a range. Empty means `*`. */
  readonly version?: string | undefined;
  readonly verify?: Verify | undefined;
}

/** Empty for a unit that has no source. */
export function sourceIdOf(unit: Unit): string {
  const ref = unit.spec.chart?.spec.sourceRef ?? unit.spec.chartRef ?? unit.spec.sourceRef;
  return ref ? unitIdOf({ ...ref, namespace: ref.namespace ?? unit.namespace }) : "";
}

/**
 * What to ask of which remote. Only a HelmRepository reads `wanted`: the other kinds name their content themselves.
 * @throws InputError for a HelmRepository with no chart, and for a chart that cannot be verified as it asks.
 */
export function selectFrom(source: Source, wanted?: WantedChart): RemoteSelection {
  if (wanted?.verify && (source.kind !== "HelmRepository" || source.spec.type !== "oci")) {
    throw new InputError(
      "a chart's verify needs a HelmRepository with type: oci, and it is not safe to go on without it",
    );
  }
  if (source.kind === "Bucket") {
    const { insecure, endpoint, bucketName, region, prefix } = source.spec;
    const url = `${insecure ? "http" : "https"}://${endpoint}/${bucketName}`;
    return { remote: { kind: "s3", url, region: region || undefined }, selector: { by: "prefix", value: prefix } };
  }
  const url = withoutEndSlash(source.spec.url);
  if (source.kind === "GitRepository") {
    const { ref, recurseSubmodules, verify } = source.spec;
    return {
      remote: { kind: "git", url, submodules: recurseSubmodules || undefined },
      selector: gitSelectorOf(ref),
      verify,
    };
  }
  const registry: RemoteSpec = { kind: "oci", url, insecure: source.spec.insecure || undefined };
  if (source.kind === "OCIRepository")
    return { remote: registry, selector: ociSelectorOf(source.spec), verify: source.spec.verify };
  if (wanted === undefined) throw new InputError("a HelmRepository can only be the source of a chart");
  const passCredentials = source.spec.passCredentials || undefined;
  return {
    remote: source.spec.type === "oci" ? registry : { ...registry, kind: "helm", passCredentials },
    selector: { by: "chart", chart: wanted.chart, value: wanted.version?.trim() || "*" },
    verify: wanted.verify,
  };
}

/** `selectFrom` for a preview, which finds the credentials by itself. */
export function selectWithLogin(source: Source, wanted?: WantedChart): RemoteSelection {
  const { namespace, spec } = source;
  const certSecret = source.kind === "GitRepository" ? undefined : source.spec.certSecretRef?.name;
  const logsIn = spec.secretRef !== undefined || certSecret !== undefined || (spec.provider ?? "generic") !== "generic";
  return {
    ...selectFrom(source, wanted),
    login: logsIn ? { namespace, secret: spec.secretRef?.name, certSecret } : undefined,
  };
}

/** The remote that the fleet's URL rewrites put in its place. It takes them along if it names further URLs. */
export function rewriteRemote(remote: RemoteSpec, rewrites: readonly UrlRewrite[]): RemoteSpec {
  if (rewrites.length === 0) return remote;
  const address = rewriteAddress(remote, rewrites);
  return remote.kind === "helm" || remote.submodules
    ? { ...remote, url: address.url, rewrites: [...rewrites] }
    : { ...remote, ...address };
}

/** The secrets of one cluster. */
export interface SecretFinder extends Secrets {
  /** The name that a reference means there, for `get`. @throws InputError if there is none. */
  find(ref: SecretRef, use: SecretUse): Promise<{ readonly name: string }>;
}

/** The keys that a source's `verify` means on one cluster. */
export async function signersFor(secrets: SecretFinder, { namespace }: Source, verify: Verify): Promise<Signers> {
  const { name } = await secrets.find({ namespace, name: verify.secretRef.name }, PUBLIC_KEYS);
  const signers = await signersOf(secrets, name, verify.signed);
  if (signers === undefined) throw new InputError(`the secret store has no ${name}; add it`);
  return signers;
}

/** The remote with the secrets that the source's references mean on one cluster. Only its own namespace is searched. */
export async function mirrorOf(
  secrets: SecretFinder,
  source: Source,
  remote: RemoteSpec,
  verify?: Verify,
): Promise<Mirror> {
  const find = async (ref: { name: string } | undefined): Promise<string | undefined> =>
    ref && (await secrets.find({ namespace: source.namespace, name: ref.name }, LOGIN)).name;
  const secret = await find(source.spec.secretRef);
  const certSecret = source.kind === "GitRepository" ? undefined : await find(source.spec.certSecretRef);
  return { ...remote, secret, certSecret, signers: verify && (await signersFor(secrets, source, verify)) };
}

/**
 * The mirror with Fairlead's AWS role, if its source asks for that. As in Flux, a secret comes before the provider.
 * @param url is the real one, where the mirror has a stand-in
 * @throws InputError if the source may not have the role.
 */
export function withAwsRole(mirror: Mirror, source: Source, { ecrAccess }: Settings, url = mirror.url): Mirror {
  const asks = mirror.kind === "oci" && source.spec.provider === "aws" && mirror.secret === undefined;
  return asks && usesRole(source.namespace, { ...mirror, url }, ecrAccess, mirror.url)
    ? { ...mirror, awsRole: true }
    : mirror;
}

/** What a unit takes from its source. */
export interface WantedFiles {
  readonly path: string;
  readonly valuesFiles?: readonly string[];
}

export function wantedFilesOf(unit: Unit, chart: ChartSpec | undefined): WantedFiles {
  if (unit.spec.path !== undefined) return { path: unit.spec.path };
  return { path: chart?.chart ?? "", valuesFiles: valuesFilesOf(chart) };
}
