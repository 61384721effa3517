import { configMap } from "../../support/manifests.ts";
import {
  clusterWide,
  MARKER,
  marked,
  namespaced,
  role,
  roleBinding,
  storageClass,
  version,
  widget,
  widgetKind,
  withMetadata,
  workload,
} from "../objects.ts";

const after = (name, more = {}) => ({ dependsOn: [{ name, ...more }] });
const SIZE = { size: { type: "integer" } };

export const batches = {
  pruning: [
    "missing-dependency",
    "lifted-reconcile-disabled",
    "service-account",
    "account-that-cannot-list",
    "version-no-longer-served",
    "common-metadata",
    "path-change",
    "one-object-in-two-units",
  ],
};

/** How units depend on, suspend and limit each other, and the order of what one unit applies. */
export const scenarios = {
  async *"depends-on"(s) {
    s.render(s.kustomization("db", { wait: true }), s.kustomization("app", after("db")));
    const deploy = (image, v) => {
      s.renderIn("db", workload("Deployment", "db", { image }));
      s.renderIn("app", configMap("app", { v }));
    };
    deploy("broken:1", "1");
    yield "deploy";
    deploy("db:1", "1");
    yield "mend";
    deploy("broken:2", "2");
    yield "break";
  },

  async *"drift-under-failed-dependency"(s) {
    s.render(s.kustomization("db"), s.kustomization("app", after("db")));
    s.renderIn("db", configMap("db"));
    s.renderIn("app", configMap("app", { v: "1" }));
    yield "deploy";
    s.write({ [`${s.folder("db")}/objects.yaml`]: "kind: [" });
    yield "break";
    await s.patch(configMap("app"), { data: { v: "hand" } });
    yield "edit";
  },

  async *"missing-dependency"(s) {
    const cycle = [s.kustomization("one", after("two")), s.kustomization("two", after("one"))];
    for (const name of ["app", "db", "one", "two"]) s.renderIn(name, configMap(name));
    s.render(s.kustomization("app", after("db")), ...cycle);
    yield "deploy";
    s.render(s.kustomization("app", after("db")), s.kustomization("db"));
    yield "add";
  },

  async *"ready-expression"(s) {
    const readyExpr =
      "dep.metadata.labels.release == self.metadata.labels.release && dep.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')";
    const units = (db, app) => [
      s.kustomization("db", {}, { labels: { release: db } }),
      s.kustomization("app", after("db", { readyExpr }), { labels: { release: app } }),
    ];
    for (const name of ["app", "db"]) s.renderIn(name, configMap(name));
    s.render(...units("one", "two"));
    yield "deploy";
    s.render(...units("two", "two"));
    yield "match";
  },

  async *"suspend-unit"(s) {
    s.render(configMap("a", { v: "1" }), configMap("b"), s.kustomization("child"));
    s.renderIn("child", configMap("of-child", { v: "1" }));
    yield "deploy";
    s.unit({ suspend: true });
    yield "suspend";
    await s.patch(configMap("b"), { data: { by: "hand" } });
    s.render(configMap("a", { v: "2" }), configMap("b"), s.kustomization("child"));
    s.renderIn("child", configMap("of-child", { v: "2" }));
    yield "change";
    s.unit({});
    yield "resume";
  },

  async *"born-suspended"(s) {
    s.render(s.kustomization("db", { suspend: true }), s.kustomization("app", after("db")));
    for (const name of ["app", "db"]) s.renderIn(name, configMap(name));
    yield "deploy";
  },

  async *"lifted-reconcile-disabled"(s) {
    const disabled = (unit) => marked(unit, "reconcile", "disabled");
    for (const name of ["never", "frozen", "other"]) s.renderIn(name, configMap(name, { v: "1" }));
    s.render(disabled(s.kustomization("never")), s.kustomization("frozen"));
    yield "deploy";
    s.render(disabled(s.kustomization("frozen", { path: s.folder("other") })));
    s.renderIn("frozen", configMap("frozen", { v: "2" }));
    yield "freeze";
    s.render(configMap("kept"));
    yield "drop";
  },

  async *"lifted-apply-markers"(s) {
    const once = (path) => marked(s.kustomization("once", { path: s.folder(path) }), "ssa", "IfNotPresent");
    for (const name of ["ignored", "first", "second"]) s.renderIn(name, configMap(name));
    s.render(marked(s.kustomization("ignored"), "ssa", "Ignore"), once("first"));
    yield "deploy";
    s.render(once("second"));
    yield "change";
  },

  async *"invalid-child"(s) {
    s.renderIn("child", configMap("of-child", { v: "1" }));
    s.render(s.kustomization("child"));
    yield "deploy";
    s.render(s.kustomization("child", { prun: true }));
    s.renderIn("child", configMap("of-child", { v: "2" }));
    yield "misspell";
    s.render(s.kustomization("child"));
    yield "mend";
  },

  async *"one-object-in-two-units"(s) {
    // Under Flux, chance decides which unit wrote last, and so also whether the one that drops the object deletes it.
    for (const field of ["data.v", "metadata.kustomization", "metadata.uid"]) s.ignore("ConfigMap shared", field);
    s.render(s.kustomization("one"), s.kustomization("two", after("one")));
    s.renderIn("one", configMap("shared", { v: "one" }), configMap("of-one"));
    s.renderIn("two", configMap("shared", { v: "two" }), configMap("of-two"));
    yield "deploy";
    s.renderIn("one", configMap("of-one"));
    yield "drop";
  },

  async *"equal-object-in-two-units"(s) {
    s.ignore("ConfigMap shared", "metadata.kustomization");
    s.render(s.kustomization("one"), s.kustomization("two", after("one")));
    for (const name of ["one", "two"]) s.renderIn(name, configMap("shared", { v: "same" }), configMap(`of-${name}`));
    yield "deploy";
  },

  async *"service-account"(s) {
    const account = namespaced("v1", "ServiceAccount", "deployer");
    const rights = (...resources) => [
      account,
      role("deployer", [{ apiGroups: [""], resources, verbs: ["*"] }]),
      roleBinding("deployer", "deployer", "deployer"),
    ];
    const child = s.kustomization("child", { serviceAccountName: "deployer" });
    s.render(...rights("secrets"), child);
    s.renderIn("child", configMap("a"), configMap("b"));
    yield "deploy";
    s.render(...rights("configmaps"), child);
    yield "grant";
    s.renderIn("child", configMap("a"));
    yield "drop";
  },

  async *"account-that-cannot-list"(s) {
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "create", "patch", "delete"] }];
    s.render(
      namespaced("v1", "ServiceAccount", "deployer"),
      role("deployer", rules),
      roleBinding("deployer", "deployer", "deployer"),
      s.kustomization("child", { serviceAccountName: "deployer", wait: true }),
    );
    s.renderIn("child", configMap("a", { v: "1" }), configMap("b"));
    yield "deploy";
    await s.patch(configMap("a"), { data: { v: "hand" } });
    s.renderIn("child", configMap("a", { v: "1" }));
    yield "edit";
  },

  async *"classes-first"(s) {
    const priority = clusterWide("scheduling.k8s.io/v1", "PriorityClass", s.name, { value: 5 });
    const spec = {
      priorityClassName: s.name,
      automountServiceAccountToken: false,
      containers: [{ name: "main", image: "web:1" }],
    };
    s.render(namespaced("v1", "Pod", "web", { spec }), priority, storageClass(s.name), widget(s, "a"), widgetKind(s));
    yield "deploy";
  },

  async *"kind-arrives-later"(s) {
    s.render(widget(s, "a"));
    yield "deploy";
    await s.create(widgetKind(s));
    yield "install";
  },

  async *"version-move"(s) {
    const old = version("v1beta1", SIZE);
    const current = version("v1", { ...SIZE, colour: { type: "string", default: "red" } });
    s.render(widgetKind(s, { versions: [old] }), widget(s, "a", { size: 1 }, "v1beta1"));
    yield "deploy";
    const both = widgetKind(s, { versions: [{ ...old, storage: false }, current] });
    s.render(both, widget(s, "a", { size: 1 }));
    yield "move";
    s.render(both, widget(s, "a", { size: 2 }));
    yield "change";
  },

  async *"version-no-longer-served"(s) {
    const [old, current] = [version("v1beta1", SIZE), version("v1", SIZE)];
    s.render(
      widgetKind(s, { versions: [old] }),
      widget(s, "moved", { size: 1 }, "v1beta1"),
      widget(s, "dropped", { size: 1 }, "v1beta1"),
    );
    yield "deploy";
    s.render(
      widgetKind(s, { versions: [{ ...old, storage: false, served: false }, current] }),
      widget(s, "moved", { size: 2 }),
    );
    yield "move";
  },

  async *"new-field-with-its-kind"(s) {
    s.render(widgetKind(s, { versions: [version("v1", SIZE)] }), widget(s, "a", { size: 1 }));
    yield "deploy";
    s.render(
      widgetKind(s, { versions: [version("v1", { ...SIZE, colour: { type: "string" } })] }),
      widget(s, "a", { size: 1, colour: "red" }),
    );
    yield "extend";
  },

  async *"common-metadata"(s) {
    const child = s.kustomization("child");
    s.unit({ commonMetadata: { labels: { team: "a", tier: "common" }, annotations: { note: "one" } } });
    s.render(withMetadata(workload("Deployment", "web"), { labels: { tier: "own" } }), child);
    s.renderIn("child", configMap("of-child"));
    yield "deploy";
    s.unit({ commonMetadata: { labels: { team: "b" }, annotations: { [`${MARKER}/prune`]: "disabled" } } });
    yield "change";
    s.render(configMap("other"));
    yield "drop";
  },

  async *"path-change"(s) {
    s.renderIn("one", configMap("both", { v: "1" }), configMap("of-one"));
    s.renderIn("two", configMap("both", { v: "2" }), configMap("of-two"));
    s.unit({ path: s.folder("one") });
    yield "deploy";
    s.unit({ path: `.${s.folder("two")}/` });
    yield "move";
    s.unit({ path: s.folder("two"), namePrefix: "a-", nameSuffix: "-z" });
    yield "rename";
  },
};
