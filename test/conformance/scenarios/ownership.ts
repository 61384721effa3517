import { configMap, namespace } from "../../support/manifests.ts";
import { MARKER, marked, secret, version, widget, widgetKind, withMetadata } from "../objects.ts";

export const batch = "pruning";

const kept = configMap("kept");

/** Objects that change hands, and those that the cluster changes without a write of anyone's. */
export const scenarios = {
  async *"adopt-after-orphaning"(s) {
    s.render(kept, s.kustomization("old", { deletionPolicy: "Orphan" }));
    s.renderIn("old", configMap("settings", { a: "1", b: "1" }));
    yield "deploy";
    s.render(kept);
    yield "orphan";
    s.render(kept, configMap("settings", { a: "2" }));
    yield "adopt";
  },

  async *"adopt-with-merge-marker"(s) {
    await s.kubectl(["apply", "-f", "-"], configMap("settings", { a: "0", extra: "1" }));
    s.render(marked(configMap("settings", { a: "1" }), "ssa", "merge", "labels"));
    yield "adopt";
  },

  async *"owner-labels-in-git"(s) {
    const labels = { [`${MARKER}/name`]: "other", [`${MARKER}/namespace`]: "elsewhere" };
    s.render(kept, configMap("copied", {}, { labels }));
    yield "deploy";
    s.render(kept);
    yield "drop";
  },

  async *"owned-by-another-object"(s) {
    s.render(configMap("owned"));
    yield "deploy";
    const { uid } = (await s.create(configMap("owner"))).metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid }];
    await s.patch(configMap("owned"), { metadata: { ownerReferences } }, "operator");
    yield "own";
    await s.delete(configMap("owner"));
    await s.until("it is collected", async () => !(await s.get(configMap("owned")))?.metadata.ownerReferences);
    yield "collect";
  },

  async *"namespace-deleted-by-hand"(s) {
    const inner = namespace(s.named("inner"));
    s.render(inner, configMap("a", {}, { namespace: inner.metadata.name }));
    yield "deploy";
    await s.delete(inner);
    yield "delete";
  },

  async *"kind-deleted-by-hand"(s) {
    s.render(widgetKind(s), widget(s, "a"));
    yield "deploy";
    await s.delete(widgetKind(s));
    yield "delete";
  },

  async *"field-leaves-its-kind"(s) {
    const kind = (...fields) =>
      widgetKind(s, {
        versions: [version("v1", Object.fromEntries(fields.map((name) => [name, { type: "string" }])))],
      });
    await s.create(kind("size", "colour"));
    s.render(widget(s, "a", { size: "1", colour: "red" }));
    yield "deploy";
    await s.patch(kind(), { spec: kind("size").spec }, "operator");
    await s.until("the field is pruned", async () => !(await s.get(widget(s, "a"))).spec.colour);
    s.render(widget(s, "a", { size: "2" }));
    yield "shrink";
  },

  async *"secret-type-and-keys"(s) {
    const registry = (auths) =>
      secret("registry", {
        type: "kubernetes.io/dockerconfigjson",
        stringData: { ".dockerconfigjson": JSON.stringify({ auths }) },
      });
    s.render(registry({}), secret("untyped", { type: "", stringData: { a: "1" } }));
    yield "deploy";
    await s.patch(secret("untyped"), { stringData: { a: "hand", b: "hand" } });
    s.render(
      withMetadata(registry({ "example.com": {} }), { annotations: { note: "" } }),
      secret("untyped", { type: "", stringData: { a: "1" } }),
    );
    yield "change";
  },
};
