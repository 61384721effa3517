import { z } from "zod";
import { celSchema } from "../formats/cel.ts";
import { durationSchema } from "../formats/duration.ts";
import { namespaceSchema, secretRefSchema, stringMapSchema } from "./names.ts";

export const receiverTypeSchema = z.enum([
  ...(["generic", "generic-hmac", "generic-oidc", "github", "gitlab", "bitbucket", "cdevents"] as const),
  ...(["harbor", "dockerhub", "quay", "gcr", "nexus", "acr"] as const),
]);
export type ReceiverType = z.output<typeof receiverTypeSchema>;

export const oidcProviderSchema = z.strictObject({
  issuerURL: z.url({ protocol: /^https?$/, error: "expected an https:// URL" }),
  audience: z.string().optional(),
  variables: z.array(z.strictObject({ name: z.string(), expression: celSchema })).default([]),
  // Without one, anybody with an account at the issuer would be admitted.
  validations: z.array(z.strictObject({ expression: celSchema, message: z.string() })).min(1),
});
export type OidcProvider = z.output<typeof oidcProviderSchema>;

const resourceSchema = z
  .strictObject({
    apiVersion: z.string().optional(),
    kind: z.string(),
    name: z.string().min(1),
    namespace: namespaceSchema.optional(),
    matchLabels: stringMapSchema.optional(),
    filter: celSchema.optional(),
  })
  .refine(({ name, matchLabels }) => name !== "*" || matchLabels !== undefined, {
    path: ["matchLabels"],
    message: 'the name "*" needs it; {} matches all',
  });
export type ReceiverResource = z.output<typeof resourceSchema>;

export const receiverSpecSchema = z
  .strictObject({
    type: receiverTypeSchema,
    interval: durationSchema.optional(),
    events: z.array(z.string()).default([]),
    resources: z.array(resourceSchema),
    resourceFilter: celSchema.optional(),
    secretRef: secretRefSchema.optional(),
    oidcProviders: z.array(oidcProviderSchema).default([]),
    suspend: z.boolean().default(false),
  })
  .refine(({ type, secretRef }) => (type === "generic-oidc") === (secretRef === undefined), {
    path: ["secretRef"],
    message: "every type but generic-oidc needs it, and that takes none",
  })
  .refine(({ type, oidcProviders }) => (type === "generic-oidc") === oidcProviders.length > 0, {
    path: ["oidcProviders"],
    message: "the type generic-oidc needs one, and no other takes any",
  });
