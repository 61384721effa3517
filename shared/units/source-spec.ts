import { InputError } from "../model/errors.ts";
import type { Source, Unit } from "../model/flux-object.ts";
import { gitSelectorOf, type Mirror, ociSelectorOf, type Selector } from "../model/mirror.ts";
import { unitIdOf } from "../model/unit-id.ts";
import { rewriteAddress, type UrlRewrite } from "../model/url-rewrite.ts";
import { findSecret } from "../sources/credentials.ts";
import type { Secrets } from "../state/secrets.ts";

/** A mirror whose secrets have not been looked up yet. */
type RemoteSpec = Omit<Mirror, "secret" | "certSecret">;

export interface RemoteSelection {
  readonly remote: RemoteSpec;
  readonly selector: Selector;
}

export interface WantedChart {
  readonly chart: string;
  /** A version or a range. Empty means `*`. */
  readonly version?: string | undefined;
}

/** Empty for a unit that has no source. */
export function sourceIdOf(unit: Unit): string {
  if (unit.kind === "MachineGroup") return "";
  const ref =
    unit.kind === "HelmRelease" ? (unit.spec.chart?.spec.sourceRef ?? unit.spec.chartRef) : unit.spec.sourceRef;
  return ref ? unitIdOf({ ...ref, namespace: ref.namespace ?? unit.namespace }) : "";
}

/**
 * What to ask of which remote. Only a HelmRepository reads `wanted`: the other kinds name their content themselves.
 * @throws InputError for a HelmRepository with no chart.
 */
export function selectFrom(source: Source, wanted?: WantedChart): RemoteSelection {
  const url = source.spec.url.replace(/\/+$/, "");
  if (source.kind === "GitRepository") {
    return { remote: { kind: "git", url }, selector: gitSelectorOf(source.spec.ref) };
  }
  const registry: RemoteSpec = { kind: "oci", url, insecure: source.spec.insecure || undefined };
  if (source.kind === "OCIRepository") return { remote: registry, selector: ociSelectorOf(source.spec) };
  if (wanted === undefined) throw new InputError("a HelmRepository can only be the source of a chart");
  const passCredentials = source.spec.passCredentials || undefined;
  return {
    remote: source.spec.type === "oci" ? registry : { ...registry, kind: "helm", passCredentials },
    selector: { by: "chart", chart: wanted.chart, value: wanted.version?.trim() || "*" },
  };
}

/** The remote that the fleet's URL rewrites put in its place. An index takes them along, for the chart URLs in it. */
export function rewriteRemote(remote: RemoteSpec, rewrites: readonly UrlRewrite[]): RemoteSpec {
  if (rewrites.length === 0) return remote;
  const address = rewriteAddress(remote, rewrites);
  return remote.kind === "helm" ? { ...remote, url: address.url, rewrites: [...rewrites] } : { ...remote, ...address };
}

/** The remote with the secrets that the source's references mean on one cluster. */
export async function mirrorOf(secrets: Secrets, cluster: string, source: Source, remote: RemoteSpec): Promise<Mirror> {
  const find = async (ref: { name: string } | undefined): Promise<string | undefined> =>
    ref && findSecret(secrets, cluster, source.namespace, ref.name);
  const secret = await find(source.spec.secretRef);
  const certSecret = source.kind === "GitRepository" ? undefined : await find(source.spec.certSecretRef);
  return { ...remote, secret, certSecret };
}
