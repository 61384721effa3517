import { configMap } from "../../support/manifests.ts";
import { workload } from "../objects.ts";

const after = (name, more = {}) => ({ dependsOn: [{ name, ...more }] });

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
};
