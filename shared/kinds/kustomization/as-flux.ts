import type { Kustomization } from "../../api/kustomization.ts";
import type { AsFlux } from "../common/as-flux.ts";
import type { State } from "./state.ts";

export const asFlux: AsFlux<Kustomization, State> = {
  apiVersion: "kustomize.toolkit.fluxcd.io/v1",
  shortName: "ks",
  standIn: { prune: false, sourceRef: { kind: "GitRepository", name: "invalid" } },
  specOf: (spec) => ({ ...spec, prune: spec.prune ?? false }),
  statusOf: ({ status }) => ({
    success: { reason: "ReconciliationSucceeded", message: `Applied revision: ${status?.artifact?.revision}` },
    failureReason: status?.reached === "applied" ? "HealthCheckFailed" : "ReconciliationFailed",
    fields: { lastAppliedRevision: status?.artifact?.revision, lastAttemptedRevision: status?.tried },
  }),
};
