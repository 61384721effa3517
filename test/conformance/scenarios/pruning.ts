import { claim, configMap, namespace } from "../../support/manifests.ts";
import {
  installWebhook,
  MARKER,
  marked,
  namespaced,
  refusal,
  role,
  roleBinding,
  storageClass,
  widget,
  widgetKind,
  withMetadata,
  workload,
} from "../objects.ts";

const kept = configMap("kept");

/** Removes a child unit with these fields from Git. */
const removal = (spec) =>
  async function* (s) {
    s.render(kept, s.kustomization("child", spec));
    s.renderIn("child", configMap("plain"), marked(configMap("protected"), "prune", "disabled"));
    yield "deploy";
    s.render(kept);
    yield "remove";
  };

/** Moves an object from the unit `from` to the unit `to`, of which the second depends on the first. */
const move = (first, second) =>
  async function* (s) {
    s.render(s.kustomization(first), s.kustomization(second, { dependsOn: [{ name: first }] }));
    s.renderIn("from", configMap("of-from"), configMap("moved"));
    s.renderIn("to", configMap("of-to"));
    yield "deploy";
    s.renderIn("from", configMap("of-from"));
    s.renderIn("to", configMap("of-to"), configMap("moved"));
    yield "move";
  };

export const batch = "pruning";
export const batches = {
  shared: ["prune-missing-folder"],
  recovering: ["prune-after-failed-build", "prune-after-failed-apply", "remove-suspended-unit"],
};

/** What is deleted when it leaves Git, and what stays. */
export const scenarios = {
  async *"prune-objects"(s) {
    s.render(
      kept,
      configMap("gone"),
      workload("Deployment", "web"),
      storageClass(s.name),
      role(`${s.name}.a:b`, [], "ClusterRole"),
      role("a:b_c", []),
    );
    yield "deploy";
    s.render(kept);
    yield "drop";
  },

  async *"prune-markers"(s) {
    s.render(
      kept,
      marked(configMap("annotated"), "prune", "Disabled"),
      marked(configMap("labelled"), "prune", "disabled", "labels"),
      configMap("by-hand"),
      marked(configMap("unmarked"), "prune", "disabled"),
    );
    yield "deploy";
    await s.kubectl(["annotate", "configmap/by-hand", `${MARKER}/prune=disabled`]);
    await s.kubectl(["annotate", "configmap/unmarked", `${MARKER}/prune-`]);
    s.render(kept);
    yield "drop";
    await s.kubectl(["annotate", "configmap/annotated", `${MARKER}/prune-`]);
    yield "unmark";
  },

  async *"prune-turned-on"(s) {
    s.unit({ prune: false });
    s.render(kept, configMap("early"), configMap("late"));
    yield "deploy";
    s.render(kept, configMap("late"));
    yield "drop-early";
    s.unit({ prune: true });
    yield "turn-on";
    s.render(kept);
    yield "drop-late";
  },

  async *"prune-foreign-object"(s) {
    const [relabelled, replaced, restored] = ["relabelled", "replaced", "restored"].map((name) => configMap(name));
    s.render(kept, relabelled, replaced, restored, configMap("vanished"));
    yield "deploy";
    await s.patch(relabelled, { metadata: { labels: { [`${MARKER}/name`]: "other" } } });
    const { labels } = (await s.get(restored)).metadata;
    for (const object of [replaced, restored, configMap("vanished")]) await s.delete(object);
    await s.create(replaced);
    await s.create(withMetadata(restored, { labels }), "backup");
    s.render(kept);
    yield "drop";
  },

  async *"prune-denied"(s) {
    let isClosed = true;
    await installWebhook(s, "Validating", ({ operation, name }) =>
      isClosed && operation === "DELETE" && name === "guarded" ? refusal("it is in use") : { allowed: true },
    );
    s.render(kept, configMap("guarded"), configMap("free"));
    yield "deploy";
    s.render(kept);
    yield "drop";
    isClosed = false;
    yield "allow";
  },

  async *"prune-with-finalizer"(s) {
    const stuck = configMap("stuck", {}, { finalizers: ["example.com/hold"] });
    s.render(kept, stuck);
    yield "deploy";
    s.render(kept);
    yield "drop";
    s.render(kept, stuck);
    yield "revert";
    await s.patch(stuck, { metadata: { finalizers: null } }, "operator");
    yield "release";
  },

  async *"prune-everything"(s) {
    s.render(configMap("a"), configMap("b"));
    yield "deploy";
    s.render();
    yield "empty";
  },

  async *"prune-missing-folder"(s) {
    s.render(s.kustomization("child"));
    s.renderIn("child", configMap("a"));
    yield "deploy";
    s.write({ [s.folder("child")]: null });
    yield "remove-folder";
  },

  async *"prune-namespace"(s) {
    const inner = s.named("inner");
    s.render(kept, namespace(inner), configMap("ours", {}, { namespace: inner }));
    yield "deploy";
    await s.create(configMap("theirs", {}, { namespace: inner }));
    s.render(kept);
    yield "drop";
  },

  async *"prune-claim"(s) {
    s.render(kept, claim("data"));
    yield "deploy";
    s.render(kept);
    yield "drop";
    s.unit({}, { annotations: { "fairlead.dev/allow-deletion": "true" } });
    yield "allow";
  },

  async *"prune-kind-with-objects"(s) {
    s.render(kept, widgetKind(s), widget(s, "a"));
    yield "deploy";
    s.render(kept);
    yield "drop";
  },

  async *"prune-after-kind-is-gone"(s) {
    await s.create(widgetKind(s));
    s.render(kept, widget(s, "a"));
    yield "deploy";
    await s.delete(widgetKind(s));
    await s.until("the CRD is gone", async () => !(await s.get(widgetKind(s))));
    s.render(kept);
    yield "drop";
  },

  async *"prune-while-unhealthy"(s) {
    s.unit({ wait: true });
    s.render(kept, configMap("old"));
    yield "deploy";
    s.render(kept, workload("Deployment", "web", { image: "broken:1" }));
    yield "replace";
  },

  async *"prune-after-failed-build"(s) {
    s.render(kept, configMap("old"));
    yield "deploy";
    s.write({ "objects.yaml": "kind: [" });
    yield "break";
    s.render(kept);
    yield "mend";
  },

  async *"prune-after-failed-apply"(s) {
    s.render(kept);
    yield "deploy";
    s.render(kept, role(s.name, [], "ClusterRole"), configMap("Invalid_Name"));
    yield "break";
    s.render(kept);
    yield "revert";
  },

  async *"generated-names"(s) {
    const kustomization = (value) =>
      JSON.stringify({
        namespace: s.name,
        resources: ["objects.yaml"],
        configMapGenerator: [{ name: "settings", literals: [`a=${value}`] }],
      });
    const web = workload("Deployment", "web", { envFrom: [{ configMapRef: { name: "settings" } }] });
    s.render(withMetadata(web, { namespace: undefined }));
    s.write({ "kustomization.yaml": kustomization(1) });
    yield "deploy";
    s.write({ "kustomization.yaml": kustomization(2) });
    yield "change";
  },

  "remove-unit": removal({}),
  "remove-unit-without-prune": removal({ prune: false }),
  "remove-orphaning-unit": removal({ deletionPolicy: "Orphan" }),
  "remove-deleting-unit": removal({ prune: false, deletionPolicy: "Delete" }),
  "remove-waiting-unit": removal({ deletionPolicy: "WaitForTermination" }),

  async *"remove-suspended-unit"(s) {
    s.render(kept, s.kustomization("child"));
    s.renderIn("child", configMap("plain"));
    yield "deploy";
    s.render(kept, s.kustomization("child", { suspend: true }));
    yield "suspend";
    s.render(kept);
    yield "remove";
  },

  async *"remove-protected-unit"(s) {
    s.render(kept, marked(s.kustomization("child"), "prune", "disabled"));
    s.renderIn("child", configMap("plain", { a: "1" }));
    yield "deploy";
    s.render(kept);
    yield "remove";
    s.renderIn("child", configMap("plain", { a: "2" }));
    yield "change";
  },

  async *"remove-unit-from-unpruned-parent"(s) {
    s.unit({ prune: false });
    s.render(kept, s.kustomization("child"));
    s.renderIn("child", configMap("plain", { a: "1" }));
    yield "deploy";
    s.render(kept);
    yield "remove";
    s.renderIn("child", configMap("plain", { a: "2" }));
    yield "change";
  },

  async *"remove-nested-units"(s) {
    s.render(kept, s.kustomization("child"));
    s.renderIn("child", configMap("of-child"), s.kustomization("grandchild"));
    s.renderIn("grandchild", configMap("of-grandchild"));
    yield "deploy";
    s.render(kept);
    yield "remove";
  },

  async *"remove-unit-and-its-account"(s) {
    const account = namespaced("v1", "ServiceAccount", "deployer");
    const rights = [
      role("all", [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }]),
      roleBinding("all", "all", "deployer"),
    ];
    const child = s.kustomization("child", { serviceAccountName: "deployer" });
    s.render(kept, account, ...rights, child);
    s.renderIn("child", configMap("of-tenant"));
    yield "deploy";
    s.render(kept, child);
    yield "remove-account";
    s.render(kept);
    yield "remove-unit";
  },

  "move-to-dependency": move("to", "from"),
  "move-to-dependent": move("from", "to"),
};
