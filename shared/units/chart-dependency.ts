import type { LoadDependency } from "../helm/chart-assembly.ts";
import type { FluxObject, HelmRepository } from "../model/flux-object.ts";
import { helmRepositorySpecSchema } from "../model/helm-repository.ts";
import { validate } from "../model/validation.ts";

export type Dependency = Parameters<LoadDependency>[0];

/**
 * The source of a chart's dependency. As in Flux, a HelmRepository with that URL lends its credentials, but only one in
 * the namespace of the chart's own source.
 */
export function dependencySourceOf(
  { repository, chart }: Dependency,
  namespace: string,
  declared: readonly FluxObject[],
): HelmRepository {
  const trimmed = (url: string): string => url.replace(/\/+$/, "");
  const known = declared
    .filter((object) => object.kind === "HelmRepository")
    .find((source) => source.namespace === namespace && trimmed(source.spec.url) === trimmed(repository));
  const spec = { url: repository, type: repository.startsWith("oci://") ? "oci" : "default", interval: "1h" };
  return known ?? { kind: "HelmRepository", namespace, name: chart, spec: validate(helmRepositorySpecSchema, spec) };
}
