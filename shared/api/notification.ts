import { z } from "zod";
import { aboutField, type Diagnostic } from "../diagnostics/diagnostic.ts";
import { suggestion } from "../diagnostics/nearest-name.ts";
import { durationSchema } from "../formats/duration.ts";
import { stringAt, valueAt } from "../formats/json.ts";
import type { Manifest } from "./manifest.ts";
import { nameSchema, namespaceSchema, secretRefSchema, stringMapSchema } from "./names.ts";
import { unitRefOf } from "./unit-id.ts";

export const providerTypeSchema = z.enum([
  "slack",
  "msteams",
  "discord",
  "pagerduty",
  "alertmanager",
  "generic",
  "generic-hmac",
  "github",
  "gitlab",
]);
export type ProviderType = z.output<typeof providerTypeSchema>;

export const NOTIFICATION_API_VERSIONS = /^notification\.toolkit\.fluxcd\.io\/v1(beta[123])?$/;

/** Whether the id is an Alert's, a Provider's or a Receiver's. Nothing waits for these, and their faults stop nothing. */
export function isNotifier(id: string): boolean {
  return ["Alert", "Provider", "Receiver"].includes(unitRefOf(id).kind);
}

export function setsCommitStatus(type: ProviderType): boolean {
  return type === "github" || type === "gitlab";
}

export const alertSpecSchema = z.strictObject({
  providerRef: z.strictObject({ name: nameSchema }),
  eventSeverity: z.enum(["info", "error"]).default("info"),
  eventSources: z.array(
    z.strictObject({
      apiVersion: z.string().optional(),
      kind: z.string(),
      name: z.string(),
      namespace: namespaceSchema.optional(),
      matchLabels: stringMapSchema.default({}),
    }),
  ),
  inclusionList: z.array(z.string()).default([]),
  exclusionList: z.array(z.string()).default([]),
  eventMetadata: stringMapSchema.default({}),
  summary: z.string().optional(),
  suspend: z.boolean().default(false),
});
export type AlertSpec = z.output<typeof alertSpecSchema>;

/** It reads all that Flux does, so that a repository which is right for Flux has no invalid object here. */
export const providerSpecSchema = z.strictObject({
  type: z.string(),
  address: z.string().max(2048).optional(),
  channel: z.string().max(2048).optional(),
  username: z.string().max(2048).optional(),
  secretRef: secretRefSchema.optional(),
  certSecretRef: secretRefSchema.optional(),
  timeout: durationSchema.default(15_000),
  interval: durationSchema.optional(),
  suspend: z.boolean().default(false),
  proxy: z.string().optional(),
  proxySecretRef: secretRefSchema.optional(),
  serviceAccountName: z.string().optional(),
  commitStatusExpr: z.string().optional(),
});

/** Why nothing can be sent through a Provider that is valid for Flux. */
export function unsupportedIn(provider: Manifest): string | undefined {
  const type = stringAt(provider, "spec", "type") ?? "";
  if (!providerTypeSchema.safeParse(type).success) {
    const types = providerTypeSchema.options;
    return `spec.type "${type}" is not supported${suggestion(type, types) || `; use one of ${types.join(", ")}`}`;
  }
  const field = ["proxy", "proxySecretRef", "serviceAccountName"].find((name) => valueAt(provider, "spec", name));
  return field && `spec.${field} is not supported`;
}

export function providerWarningsOf(manifest: Manifest): Diagnostic[] {
  if (manifest.kind !== "Provider") return [];
  const unsupported = unsupportedIn(manifest);
  if (unsupported) return [{ code: "Caveat", message: `nothing is sent through it: ${unsupported}` }];
  const instead = " is not supported: statuses are named KIND/NAMESPACE/NAME/CLUSTER";
  return valueAt(manifest, "spec", "commitStatusExpr") ? [aboutField("Caveat", "spec.commitStatusExpr", instead)] : [];
}
