/** A version of a CRD whose objects have these fields in their spec. */
export const version = (name, properties = { size: { type: "integer" } }, fields = {}) => ({
  name,
  served: true,
  storage: false,
  schema: { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } },
  ...fields,
});

/** The first version is the stored one. */
export const definition = (kind, [stored, ...others], spec = {}) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.example.test` },
  spec: {
    group: "example.test",
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [{ ...stored, storage: true }, ...others],
    ...spec,
  },
});

export const convertedBy = (clientConfig) => ({
  conversion: { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } },
});

export const custom = (kind, versionName, spec = { size: 1 }) => ({
  apiVersion: `example.test/${versionName}`,
  kind,
  metadata: { name: "one", namespace: "default" },
  spec,
});
