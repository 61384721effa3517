const source =
  (kind) =>
  (name, url, spec = {}) => ({
    apiVersion: "source.toolkit.fluxcd.io/v1",
    kind,
    metadata: { name, namespace: "flux-system" },
    spec: { url, interval: "1h", ...spec },
  });

export const helmRepository = source("HelmRepository");
export const ociRepository = source("OCIRepository");

export const settings = (spec) => ({
  apiVersion: "fairlead.dev/v1",
  kind: "Settings",
  metadata: { name: "default" },
  spec,
});
