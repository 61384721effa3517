import { configMap, gitRepository, kustomization } from "../../support/manifests.ts";
import { converting } from "../../support/review-server.ts";
import { clusterWide, version, widget, widgetKind } from "../objects.ts";

/** A suspended root stops every commit, and a dead API hinders the deletion of every namespace. */
export const batch = "root";

const SIZE = { size: { type: "integer" } };

export const batches = { recovering: ["dead-aggregated-api"] };

export const scenarios = {
  async *"suspend-root"(s) {
    const commit = (suspend, v) =>
      s.write({
        "/root/gotk-sync.yaml": s.yaml(
          gitRepository("flux-system", s.url),
          kustomization("flux-system", { path: "./root", suspend }),
        ),
        "/root/map.yaml": s.yaml(configMap("of-root", { v, script: "echo $$ ${HOME:-/tmp}" })),
      });
    commit(false, "1");
    yield "deploy";
    commit(true, "1");
    yield "suspend";
    commit(true, "2");
    yield "change";
    commit(false, "3");
    yield "resume";
  },

  async *"dead-conversion-webhook"(s) {
    const live = await s.webhook(converting);
    const dead = { service: { namespace: s.name, name: "absent" }, caBundle: s.caBundle };
    const commit = (clientConfig, v) => {
      const versions = [version("v1", SIZE, { storage: false }), version("v1beta1", SIZE)];
      const conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
      s.render(widgetKind(s, { versions, conversion }), widget(s, "a", { size: 1 }), configMap("a", { v }));
    };
    commit(live, "1");
    yield "deploy";
    commit(dead, "1");
    yield "break";
    commit(live, "2");
    yield "mend";
  },

  async *"dead-aggregated-api"(s) {
    const spec = { group: s.group, version: "v1", groupPriorityMinimum: 100, versionPriority: 100 };
    const served = (fields) =>
      clusterWide("apiregistration.k8s.io/v1", "APIService", `v1.${s.group}`, { spec: { ...spec, ...fields } });
    const service = { namespace: s.name, name: "absent" };
    s.render(served({ service, caBundle: "" }), configMap("a", { v: "1" }));
    yield "deploy";
    await s.patch(served(), { spec: { caBundle: s.caBundle } }, "cainjector");
    s.render(served({ service, caBundle: "" }), configMap("a", { v: "2" }));
    yield "inject";
    s.render(configMap("a", { v: "3" }));
    yield "drop";
  },
};
