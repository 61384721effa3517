import { expect, it } from "vitest";
import { resumeCommandsOf } from "../../../shared/operate/handover/marks.ts";
import { whyFluxWouldUpgrade } from "../../../shared/operate/handover/releases.ts";
import { withFluxSuspensions } from "../../../shared/operate/handover/suspensions.ts";
import { gitRepository, kustomization } from "../../support/manifests.ts";

const EJECTED_AT = 2000;
const act = (at) => ({ who: "ana", why: "an incident", at });
const pin = (at) => ({ by: act(at), to: {} });
const byAdopt = { who: "fairlead adopt", why: "it was suspended under Flux", at: 3000 };

/** An object that `eject` has suspended. `manager` has set its `spec.suspend` since, if anyone has. */
const ejected = (manager) => ({
  metadata: {
    annotations: {
      "fairlead.dev/suspended-because": "rolled back",
      "fairlead.dev/suspended-at": new Date(EJECTED_AT).toISOString(),
    },
    managedFields: manager ? [{ manager, operation: "Apply", fieldsV1: { "f:spec": { "f:suspend": {} } } }] : [],
  },
  spec: { suspend: manager !== undefined },
});
const [KEPT, RESUMED] = [ejected("fairlead-eject"), ejected()];
const [SUSPENDED, RUNNING] = [{ spec: { suspend: true } }, { spec: {} }];

it.each([
  { name: "keeps a suspension by hand", live: { a: SUSPENDED }, want: { units: { a: { suspended: byAdopt } } } },
  {
    name: "stops the children from which a suspended parent has kept a change",
    live: { a: SUSPENDED, changedChild: RUNNING, sameChild: RUNNING },
    want: {
      units: { a: { suspended: byAdopt }, changedChild: { suspended: { ...byAdopt, why: expect.any(String) } } },
    },
  },
  { name: "leaves one in Git to Git", live: { inGit: SUSPENDED }, want: { units: {} } },
  { name: "leaves a hold or a wave to Fairlead", live: { a: KEPT }, want: { units: {} } },
  { name: "keeps a pin that nobody has ended", units: { a: { pinned: pin(1000) } }, live: { a: KEPT } },
  { name: "keeps a suspension that Flux never had", units: { a: { suspended: act(1000) } }, live: { a: RUNNING } },
  { name: "keeps a pin from after the ejection", units: { a: { pinned: pin(2500) } }, live: { a: RESUMED } },
  {
    name: "forgets its own once Flux is resumed",
    units: { a: { suspended: byAdopt } },
    live: { a: RUNNING },
    want: { units: {} },
  },
  {
    name: "ends what was resumed under Flux",
    units: { a: { pinned: pin(1000), suspended: act(1000) } },
    live: { a: RESUMED },
    want: { units: {} },
  },
  {
    name: "does not roll back what was resumed and then suspended again",
    units: { a: { pinned: pin(1000) } },
    live: { a: ejected("flux") },
    want: { units: { a: { suspended: byAdopt } } },
  },
  {
    name: "splits a cluster's pin of which a part was resumed",
    pinned: pin(1000),
    live: { a: RESUMED, b: KEPT },
    want: { units: { b: { suspended: { who: "ana", why: "rolled back", at: 3000 } } } },
  },
])("adopt $name", ({ units = {}, pinned, live, want = { units } }) => {
  const objects = new Map(Object.entries(live));
  const found = {
    ...{ live: objects, ids: [...objects.keys()], now: 3000 },
    isSuspendedInGit: (id) => id === "inGit",
    ancestorsOf: (id) => (id.endsWith("Child") ? ["a"] : []),
    sourcesOf: () => [],
    wouldChange: (id) => id === "changedChild",
  };
  const after = withFluxSuspensions({ units, pinned }, found);
  expect(after).toEqual(want);
  expect(withFluxSuspensions(after, found)).toEqual(want);
});

it("gives the commands that resume a unit or a source", () => {
  expect([kustomization("a", { suspend: false }), gitRepository("b", "")].flatMap(resumeCommandsOf)).toEqual([
    "kubectl -n flux-system annotate Kustomization.kustomize.toolkit.fluxcd.io a kustomize.toolkit.fluxcd.io/reconcile-",
    "flux -n flux-system resume kustomization a",
    "flux -n flux-system resume source git b",
  ]);
});

it.each([
  { name: "helm-controller 1.4", version: "1.4.5", want: expect.stringContaining("upgrade Flux") },
  { name: "helm-controller 1.5", version: "1.5.0", want: undefined },
  { name: "helm-controller 1.10", version: "1.10.0", want: undefined },
  {
    name: "the strategy Content",
    spec: { chart: { spec: { reconcileStrategy: "Content" } } },
    want: expect.any(String),
  },
  { name: "another cluster's history", spec: { kubeConfig: {} }, shown: 2, want: undefined },
  { name: "an old copy of that history", spec: { kubeConfig: {} }, shown: 1, want: expect.any(String) },
])("knows whether Flux would upgrade a release with $name", ({ version = "1.6.2", spec = {}, shown, want }) => {
  const release = { ref: { name: "a", namespace: "b", storageNamespace: "b" }, inputs: "", failures: 0, good: 2 };
  const ledger = { statuses: new Map([["a", { kindState: { release } }]]) };
  const controllers = [{ images: [`ghcr.io/fluxcd/helm-controller:v${version}`] }];
  const live = { status: { history: [{ version: shown }] } };
  expect(whyFluxWouldUpgrade({ ledger, controllers }, "a", { spec }, live)).toEqual(want);
});
