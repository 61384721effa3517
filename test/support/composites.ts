import { kustomization } from "./manifests.ts";

export const artifactGenerator = (name, sources, artifacts, spec = {}) => ({
  apiVersion: "source.extensions.fluxcd.io/v1beta1",
  kind: "ArtifactGenerator",
  metadata: { name, namespace: "flux-system" },
  spec: {
    sources: Object.entries(sources).map(([alias, id]) => ({ alias, kind: id.split("/")[0], name: id.split("/")[1] })),
    artifacts: Object.entries(artifacts).map(([artifact, copy]) => ({ name: artifact, copy })),
    ...spec,
  },
});

export const helmChart = (name, spec) => ({
  apiVersion: "source.toolkit.fluxcd.io/v1",
  kind: "HelmChart",
  metadata: { name, namespace: "flux-system" },
  spec: { interval: "1h", ...spec },
});

/** A Kustomization of all that the ExternalArtifact of its own name holds. */
export const fromArtifact = (name) =>
  kustomization(name, { sourceRef: { kind: "ExternalArtifact", name }, path: "./" });
