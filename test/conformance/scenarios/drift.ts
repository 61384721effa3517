import { configMap } from "../../support/manifests.ts";
import {
  installWebhook,
  MARKER,
  marked,
  namespaced,
  refusal,
  role,
  secret,
  service,
  widget,
  widgetKind,
  workload,
} from "../objects.ts";

const web = (container, spec) => workload("Deployment", "web", container, spec);

export const batches = {
  pruning: ["adopt-from-kubectl", "if-not-present", "ignore-marker", "reconcile-disabled-by-hand"],
  recovering: ["refused-object"],
};

/** Hand edits, other controllers' writes, and the markers and rules that exempt an object or a field. */
export const scenarios = {
  async *"hand-edits"(s) {
    s.render(configMap("edited", { a: "1", b: "2" }), configMap("deleted", { a: "1" }), web({}, { replicas: 1 }));
    yield "deploy";
    await s.patch(configMap("edited"), { metadata: { labels: { by: "hand" } }, data: { a: "x", b: null, c: "3" } });
    await s.delete(configMap("deleted"));
    await s.kubectl(["scale", "deployment/web", "--replicas=2"]);
    yield "edit";
  },

  async *"kubectl-commands"(s) {
    s.random("Deployment web", 'spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]');
    s.ignore("Deployment web", 'metadata.annotations["deployment.kubernetes.io/revision"]');
    s.render(web());
    yield "deploy";
    await s.kubectl(["scale", "deployment/web", "--replicas=2"]);
    yield "scale";
    await s.kubectl(["set", "env", "deployment/web", "DEBUG=1"]);
    await s.kubectl(["rollout", "restart", "deployment/web"]);
    yield "restart";
  },

  async *"other-managers"(s) {
    const settings = configMap("settings", { a: "1" });
    s.render(settings);
    yield "deploy";
    await s.patch(settings, { data: { a: "x", updated: "1" } }, "operator");
    await s.apply(configMap("settings", { applied: "1" }), "other-applier");
    await s.patch(settings, { data: { kept: "1" } }, "flux-client-side-apply");
    yield "write";
    s.render(configMap("settings", { b: "1" }));
    yield "change";
  },

  async *"adopt-from-kubectl"(s) {
    const extra = { a: "0", extra: "1" };
    await s.kubectl(["apply", "-f", "-"], configMap("client", extra));
    await s.kubectl(["apply", "--server-side", "-f", "-"], configMap("server", extra));
    await s.kubectl(["create", "-f", "-"], configMap("created", extra));
    await s.create(configMap("helm", extra), "helm");
    await s.create(configMap("unmanaged", extra));
    await s.patch(configMap("unmanaged"), { metadata: { managedFields: [{}] } });
    s.render(...["client", "server", "created", "helm", "unmanaged"].map((name) => configMap(name, { a: "1" })));
    yield "adopt";
    s.render(configMap("client", { a: "2" }));
    yield "drop";
  },

  async *"adopt-from-flux-one"(s) {
    const metadata = {
      labels: { "fluxcd.io/sync-gc-mark": "sha256.x" },
      annotations: {
        "fluxcd.io/sync-checksum": "x",
        [`${MARKER}/checksum`]: "x",
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
      },
    };
    await s.create(configMap("old", { a: "1" }, metadata), "fluxd");
    s.render(configMap("old", { a: "1" }));
    yield "adopt";
  },

  async *"kubectl-apply-over"(s) {
    s.render(configMap("settings", { a: "1" }), secret("db", { stringData: { a: "1" } }));
    yield "deploy";
    await s.kubectl(
      ["apply", "-f", "-"],
      configMap("settings", { a: "2", b: "2" }),
      secret("db", { stringData: { b: "2" } }),
    );
    yield "apply";
    await s.kubectl(["replace", "-f", "-"], configMap("settings", { c: "3" }));
    yield "replace";
  },

  async *"owner-labels-removed"(s) {
    s.render(configMap("settings", { a: "1" }), configMap("other"));
    yield "deploy";
    await s.patch(configMap("settings"), { metadata: { labels: null }, data: { a: "x" } });
    yield "strip";
  },

  async *"drift-in-metadata-only"(s) {
    const thing = {
      ...widget(s, "a"),
      metadata: {
        name: "a",
        namespace: "default",
        labels: { a: "1" },
        annotations: { a: "1" },
        finalizers: ["example.com/git"],
      },
    };
    s.render(widgetKind(s), thing);
    yield "deploy";
    await s.patch(thing, { metadata: { labels: { a: "x" }, annotations: { a: null } } }, "operator");
    yield "edit";
    await s.patch(thing, { metadata: { finalizers: ["example.com/hand"] } });
    yield "finalizer";
  },

  async *"added-list-items"(s) {
    s.ignore("Deployment web", 'metadata.annotations["deployment.kubernetes.io/revision"]');
    const reader = role("reader", [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }]);
    s.render(web(), service("web", { ports: [{ name: "http", port: 80 }] }), reader);
    yield "deploy";
    const add = (path, value) => [{ op: "add", path, value }];
    await s.patch(web(), add("/spec/template/spec/containers/0", { name: "proxy", image: "proxy:1" }), "injector");
    await s.patch(web(), add("/spec/template/spec/containers/-", { name: "debug", image: "debug:1" }));
    await s.patch(service("web"), add("/spec/ports/-", { name: "debug", port: 81 }));
    await s.patch(reader, add("/rules/0/verbs/-", "delete"), "operator");
    yield "add";
  },

  async *"replicas-handed-over"(s) {
    s.render(web({}, { replicas: 2 }), workload("Deployment", "unscaled", {}, { replicas: 2 }));
    yield "deploy";
    await s.patch(web(), { spec: { replicas: 3 } }, "autoscaler", "scale");
    s.render(web(), workload("Deployment", "unscaled"));
    yield "hand-over";
  },

  async *"merge-marker"(s) {
    const merged = (a) => marked(configMap("in-git", { a }), "ssa", "Merge");
    s.render(merged("1"), configMap("live", { a: "1" }));
    yield "deploy";
    await s.patch(merged(), { data: { a: "x", hand: "1" } });
    await s.patch(configMap("live"), {
      metadata: { annotations: { [`${MARKER}/ssa`]: "merge" } },
      data: { hand: "1" },
    });
    yield "edit";
    s.render(configMap("in-git", { a: "2" }), configMap("live", { a: "2" }));
    yield "unmark";
  },

  async *"if-not-present"(s) {
    const once = (a) => [
      marked(configMap("once", { a }), "ssa", "IfNotPresent"),
      marked(configMap("found", { a }), "ssa", "IfNotPresent", "labels"),
      marked(
        { ...role(s.name, [], "ClusterRole"), metadata: { name: s.name, namespace: "default", labels: { a } } },
        "ssa",
        "IfNotPresent",
      ),
    ];
    await s.create(configMap("found", { a: "0" }));
    s.render(...once("1"));
    yield "deploy";
    s.render(...once("2"));
    yield "change";
    await s.delete(configMap("once"));
    yield "delete";
    s.render(configMap("other"));
    yield "drop";
  },

  async *"ignore-marker"(s) {
    s.render(
      marked(configMap("never"), "ssa", "Ignore"),
      configMap("later", { a: "1" }),
      configMap("stopped", { a: "1" }),
    );
    yield "deploy";
    s.render(
      marked(configMap("later", { a: "2" }), "ssa", "Ignore"),
      marked(configMap("stopped", { a: "2" }), "reconcile", "disabled"),
    );
    yield "mark";
    s.render(configMap("never"));
    yield "drop";
  },

  async *"reconcile-disabled-by-hand"(s) {
    s.render(configMap("paused", { a: "1" }), configMap("dropped", { a: "1" }));
    yield "deploy";
    await s.kubectl(["annotate", "configmap", "paused", "dropped", `${MARKER}/reconcile=disabled`]);
    s.render(configMap("paused", { a: "2" }));
    yield "pause";
    await s.kubectl(["annotate", "configmap", "paused", "dropped", `${MARKER}/reconcile-`]);
    yield "resume";
  },

  async *"ignore-replicas"(s) {
    s.unit({ ignore: [{ paths: ["/spec/replicas"], target: { kind: "Deployment" } }] });
    s.render(web({}, { replicas: 1 }));
    yield "deploy";
    await s.patch(web(), { spec: { replicas: 3 } }, "autoscaler", "scale");
    s.render(web({ image: "web:2" }, { replicas: 2 }));
    yield "scale";
    s.unit({});
    yield "unignore";
  },

  async *"ignore-rules"(s) {
    const paths = ["/data/a", "/data/absent", "/metadata/annotations/example.com~1note"];
    const maps = (a) => [
      configMap("chosen", { a, b: a }, { labels: { tier: "x" }, annotations: { "example.com/note": a } }),
      configMap("shared", { a, b: a }, { labels: { tier: "x" } }),
      configMap("other", { a, b: a }),
    ];
    s.unit({ ignore: [{ paths, target: { name: "chosen|shared|other", labelSelector: "tier=x" } }] });
    s.render(...maps("1"));
    yield "deploy";
    await s.patch(configMap("chosen"), { data: { a: "hand" } });
    await s.apply(configMap("shared", { a: "applied" }));
    yield "edit";
    s.render(...maps("2"));
    yield "change";
  },

  async *"ignore-removed-field"(s) {
    s.unit({ ignore: [{ paths: ["/data/a", "/data/dropped", "/data/added"] }] });
    s.render(configMap("settings", { a: "1", b: "1", dropped: "1" }));
    yield "deploy";
    await s.patch(configMap("settings"), { data: { a: null } });
    yield "remove";
    s.render(configMap("settings", { a: "1", b: "2", added: "1" }));
    yield "change";
  },

  async *"ignore-list-item"(s) {
    s.ignore("Deployment web", 'metadata.annotations["deployment.kubernetes.io/revision"]');
    s.unit({ ignore: [{ paths: ["/spec/template/spec/containers/0/image"] }] });
    s.render(web());
    yield "deploy";
    await s.kubectl(["set", "image", "deployment/web", "main=web:hand"]);
    s.render(web({ image: "web:2", args: ["two"] }));
    yield "change";
  },

  async *"mutating-webhook"(s) {
    const patch = btoa(
      JSON.stringify([
        { op: "add", path: "/data/a", value: "mutated" },
        { op: "add", path: "/data/added", value: "1" },
      ]),
    );
    const configuration = await installWebhook(s, "Mutating", ({ object }) => ({
      allowed: true,
      ...(object && { patchType: "JSONPatch", patch }),
    }));
    s.render(configMap("settings", { a: "1", b: "1" }));
    yield "deploy";
    await s.patch(configMap("settings"), { data: { b: "x" } });
    yield "edit";
    await s.delete(configuration);
    const tryOut = () => s.kubectl(["create", "--dry-run=server", "-o", "json", "-f", "-"], configMap("x", { a: "1" }));
    await s.until("the webhook is gone", async () => !(await tryOut()).includes("mutated"));
    yield "uninstall";
  },

  async *"refused-object"(s) {
    let isClosed = true;
    await installWebhook(s, "Validating", ({ name }) =>
      isClosed && name === "refused" ? refusal("not this one") : { allowed: true },
    );
    s.render(configMap("old"));
    yield "deploy";
    s.render(configMap("refused"), namespaced("v1", "ServiceAccount", "neighbour"));
    yield "refuse";
    isClosed = false;
    yield "allow";
  },

  async *"object-being-deleted"(s) {
    s.render(configMap("stuck", { a: "1" }));
    yield "deploy";
    await s.patch(configMap("stuck"), { metadata: { finalizers: ["example.com/hold"] } }, "operator");
    await s.delete(configMap("stuck"));
    yield "delete";
    await s.patch(configMap("stuck"), { metadata: { finalizers: null } }, "operator");
    yield "release";
  },
};
