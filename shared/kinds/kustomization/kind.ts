import { KUSTOMIZATION, type Kustomization } from "../../api/kustomization.ts";
import { listsNoResources } from "../../render/kustomize/files-in-reach.ts";
import { planBuild } from "../../render/kustomize/plan.ts";
import { referencesOf } from "../../render/references.ts";
import { type Kind, MIN_TIMEOUT_MS } from "../common/kind.ts";
import { reconcileKustomization } from "./apply.ts";
import { asFlux } from "./as-flux.ts";
import { liftedToJudge } from "./health.ts";
import { renderKustomization } from "./render.ts";
import { type State, stateSchema } from "./state.ts";

function deletesOnRemoval({ spec }: Kustomization): boolean {
  if (spec.suspend || spec.deletionPolicy === "Orphan") return false;
  return spec.deletionPolicy !== "MirrorPrune" || spec.prune;
}

export const kustomization: Kind<Kustomization, State> = {
  ...KUSTOMIZATION,
  group: "kustomize.toolkit.fluxcd.io",
  inventory: "ahead",
  asFlux,
  state: stateSchema,
  factsOf: ({ own, bases }) => ({ own, bases }),
  timesOf: ({ spec: { interval, retryInterval, timeout } }) => ({
    retryIntervalMs: retryInterval,
    timeoutMs: timeout ?? Math.max(MIN_TIMEOUT_MS, interval - MIN_TIMEOUT_MS),
  }),
  reads: referencesOf,
  readsSecrets: ({ spec }) => spec.decryption !== undefined,
  awaits: liftedToJudge,
  render: renderKustomization,
  filesOf: ({ spec }, source) => planBuild(source, spec).files.keys(),
  inertFields: { validation: "the API server validates" },
  deploy: reconcileKustomization,
  observe: reconcileKustomization,

  deletionPolicyOf: (unit) => ({
    prunes: unit.spec.prune,
    deletesOnRemoval: deletesOnRemoval(unit),
    awaitsTermination: unit.spec.deletionPolicy === "WaitForTermination",
  }),
  isMeantToBeEmpty: ({ spec }, files) => listsNoResources(files, spec.path),
};
