import { configMap } from "../../support/manifests.ts";
import { admission, job, service, widget, widgetKind } from "../objects.ts";
import { annotated, releasing, templatesOf, text, web } from "../releases.ts";

const enabled = (ignore) => ({ driftDetection: { mode: "enabled", ignore } });

export const batch = "releases";

/** Hand edits and other controllers' writes to the objects of a release. */
export const scenarios = {
  async *"release-drift-modes"(s) {
    const charts = await releasing(s);
    const chart = charts.of(configMap("edited", { a: "1", b: "1" }), text("1", "deleted"));
    charts.render({ app: { chart } });
    yield "install";
    const labels = { by: "hand" };
    await s.patch(configMap("edited"), { metadata: { labels }, data: { a: "hand", b: null, c: "hand" } });
    await s.delete(configMap("deleted"));
    charts.render({ app: { chart, driftDetection: { mode: "warn" } } });
    yield "warn";
    charts.render({ app: { chart, ...enabled() } });
    yield "enable";
    charts.deploy(enabled(), configMap("edited", { d: "1" }));
    yield "drop-repaired";
  },

  async *"release-drift-exemptions"(s) {
    const charts = await releasing(s);
    const off = { "helm.toolkit.fluxcd.io/driftDetection": "disabled" };
    const ignore = [
      { paths: ["/data/a"], target: { name: "partly|deleted" } },
      { paths: [""], target: { name: "wholly" } },
    ];
    const names = ["partly", "wholly", "marked-by-hand", "deleted"];
    const objects = [
      ...names.map((name) => configMap(name, { a: "1", b: "1" })),
      annotated(configMap("marked", { a: "1" }), off),
    ];
    charts.deploy(enabled(ignore), ...objects);
    yield "install";
    await s.patch(configMap("marked-by-hand"), { metadata: { annotations: off } });
    for (const object of objects) await s.patch(object, { data: { a: "hand", b: "hand" } });
    await s.delete(configMap("deleted"));
    yield "edit";
    for (const name of ["wholly", "marked"]) await s.delete(configMap(name));
    yield "delete";
    charts.deploy(enabled(ignore), ...objects);
    yield "upgrade";
  },

  async *"release-drift-workload"(s) {
    const charts = await releasing(s);
    s.ignore("Deployment web", 'metadata.annotations["deployment.kubernetes.io/revision"]');
    const objects = [web("web:1", { replicas: 1 }), service("web", { selector: { app: "web" } })];
    charts.deploy(enabled([{ paths: ["/spec/replicas"] }]), ...objects);
    yield "install";
    await s.kubectl(["scale", "deployment/web", "--replicas=2"]);
    await s.kubectl(["set", "env", "deployment/web", "DEBUG=1"]);
    await s.kubectl(["set", "image", "deployment/web", "main=web:hand"]);
    await s.patch(service("web"), { spec: { selector: { more: "hand" } } });
    yield "edit";
    charts.deploy(enabled(), web("web:2"), objects[1]);
    yield "upgrade";
  },

  async *"release-drift-job"(s) {
    const charts = await releasing(s);
    charts.deploy(enabled(), job("once"));
    yield "install";
    await s.delete(job("once"));
    yield "delete";
  },

  async *"release-injected-ca"(s) {
    const charts = await releasing(s);
    const { url, caBundle } = await s.webhook(() => ({ allowed: true }));
    const rules = [];
    const [empty, absent] = [
      admission(s, "Validating", { url, caBundle: "" }, { rules }),
      admission(s, "Mutating", { url }, { rules }),
    ];
    const conversion = (clientConfig) => ({
      strategy: "Webhook",
      webhook: { conversionReviewVersions: ["v1"], clientConfig },
    });
    const deploy = (v) => {
      const crds = { "crds/all.yaml": s.yaml(widgetKind(s, { conversion: conversion({ url }) })) };
      charts.render({
        app: {
          chart: charts.publish({ ...crds, ...templatesOf(empty, absent, widget(s, "one", { v })) }),
          ...enabled(),
        },
      });
    };
    deploy(1);
    yield "install";
    const path = "/webhooks/0/clientConfig/caBundle";
    for (const object of [empty, absent]) await s.patch(object, [{ op: "add", path, value: caBundle }], "injector");
    await s.patch(widgetKind(s), { spec: { conversion: conversion({ url, caBundle }) } }, "injector");
    yield "inject";
    deploy(2);
    yield "upgrade";
  },
};
