import { z } from "zod";
import { durationSchema } from "./duration.ts";
import { nameSchema, namespaceSchema, stringMapSchema, variablesSchema } from "./names.ts";

export const targetSchema = z
  .strictObject({
    group: z.string(),
    version: z.string(),
    kind: z.string(),
    name: z.string(),
    namespace: z.string(),
    labelSelector: z.string(),
    annotationSelector: z.string(),
  })
  .partial();
export type Target = z.output<typeof targetSchema>;

export const patchSchema = z.strictObject({ patch: z.string(), target: targetSchema.optional() });

export const imageSchema = z.strictObject({
  name: z.string(),
  newName: z.string().optional(),
  newTag: z.string().optional(),
  digest: z.string().optional(),
});

export const commonMetadataSchema = z.strictObject({
  labels: stringMapSchema.optional(),
  annotations: stringMapSchema.optional(),
});

/** Without a kind, it names a unit of the dependent's own kind. */
export const dependencySchema = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.enum(["Kustomization", "HelmRelease", "MachineGroup"]).optional(),
  name: nameSchema,
  namespace: namespaceSchema.optional(),
});

export const kustomizationSpecSchema = z.strictObject({
  sourceRef: z.strictObject({
    apiVersion: z.string().optional(),
    kind: z.enum(["GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"]),
    name: nameSchema,
    namespace: namespaceSchema.optional(),
  }),
  path: z.string().default("./"),
  interval: durationSchema.default(600_000),
  retryInterval: durationSchema.optional(),
  timeout: durationSchema.optional(),
  suspend: z.boolean().default(false),
  dependsOn: z.array(dependencySchema).default([]),

  targetNamespace: namespaceSchema.optional(),
  namePrefix: z.string().optional(),
  nameSuffix: z.string().optional(),
  patches: z.array(patchSchema).default([]),
  images: z.array(imageSchema).default([]),
  components: z.array(z.string()).default([]),
  ignoreMissingComponents: z.boolean().default(false),
  commonMetadata: commonMetadataSchema.optional(),
  postBuild: z
    .strictObject({
      substitute: variablesSchema.optional(),
      substituteStrategy: z.enum(["WithVariables", "Always"]).optional(),
    })
    .optional(),

  prune: z.boolean().default(false),
  force: z.boolean().default(false),
  deletionPolicy: z.enum(["MirrorPrune", "Delete", "WaitForTermination", "Orphan"]).default("MirrorPrune"),
  wait: z.boolean().default(false),
  healthChecks: z
    .array(
      z.strictObject({
        apiVersion: z.string().optional(),
        kind: z.string(),
        name: z.string(),
        namespace: z.string().optional(),
      }),
    )
    .default([]),
});

/** Durations are in milliseconds. */
export type KustomizationSpec = z.output<typeof kustomizationSpecSchema>;
