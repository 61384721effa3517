// What happens to a cluster under Fairlead before it is ejected. `files` is the fleet repository at the start.

import { deepStrictEqual } from "node:assert";
import { suspend } from "../../../shared/operate/actions.ts";
import { rollback } from "../../../shared/operate/rollback.ts";
import { under } from "../../support/charts.ts";
import {
  claim,
  cluster,
  configMap,
  deployment,
  gitRepository,
  kustomization,
  settings,
  yaml,
} from "../../support/manifests.ts";
import { appChart, helmRelease, inGit, ociRepository } from "../../support/releases.ts";

export const CLUSTER = "twin";
const BY = { who: "the test", why: "an incident" };

const RANDOM_PASSWORD = {
  "templates/secret.yaml": `{{- $password := randAlphaNum 16 }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data: {password: {{ b64enc $password }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {checksum: {{ sha256sum $password }}}}
    spec: {containers: [{name: db, image: "db:{{ .Chart.AppVersion }}"}]}`,
  "templates/hook-maps.yaml": `{{- range list "test" "pre-install,pre-upgrade" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-{{ trunc 3 . }}, annotations: {helm.sh/hook: "{{ . }}", helm.sh/hook-weight: "-1"}}
{{- end }}`,
  "templates/NOTES.txt": "Run <this> & that.",
};

const dbChart = (version) =>
  under(
    "db",
    appChart(
      "db",
      {
        version,
        appVersion: version,
        keywords: ["cache"],
        maintainers: [{ name: "team", url: "https://example.com/?a&b" }],
        annotations: { z: "1", 10: "2", 9: "3" },
      },
      RANDOM_PASSWORD,
    ),
  );

/** Of each kind that Go's YAML and JSON write in a way of their own. */
const AWKWARD_VALUES = {
  numbers: [1000000, 1.5, 1234567.5, 0.00001, 2 ** 62],
  texts: [
    "",
    "on",
    "1:30",
    "2027-01-05",
    "*",
    "a: b",
    "<&>",
    "é\t😀",
    "two\nlines\n",
    "a long line ".repeat(12).trim(),
  ],
  10: { 9: [], B: {}, a: [[true]] },
};

const NO_WAIT = { install: { disableWait: true }, upgrade: { disableWait: true }, rollback: { disableWait: true } };
const release = (name, spec, metadata) => helmRelease(name, { ...NO_WAIT, ...spec }, metadata);
const secret = (name, namespace, stringData) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace },
  stringData,
});

const db = (chart) =>
  release("db", {
    chart,
    values: AWKWARD_VALUES,
    valuesFrom: [{ kind: "Secret", name: "db-values", valuesKey: "token", targetPath: "auth.token" }],
    test: { enable: true },
    driftDetection: { mode: "enabled" },
    commonMetadata: { labels: { team: "shop" } },
    postRenderers: [
      {
        kustomize: {
          patches: [
            { target: { kind: "ConfigMap", name: "db" }, patch: '[{"op":"add","path":"/data/a","value":"<b>"}]' },
          ],
          images: [{ name: "db", newName: "example.com/db" }],
        },
      },
    ],
  });
const DB_VALUES = secret("db-values", "default", { token: "not-a-real-token" });

function releasesAt(step, { registry }) {
  const values = { text: `step ${step}` };
  const withFiles = (spec) => inGit("app", "charts", { valuesFiles: ["app/values.yaml", "prod.yaml"], ...spec });
  const forced = { annotations: { "reconcile.fluxcd.io/forceAt": "once", "reconcile.fluxcd.io/requestedAt": "once" } };
  const refused = step > 1 ? [configMap("refused", { "not a key": "" })] : [];
  return yaml(
    DB_VALUES,
    db(inGit("db")),
    ociRepository("packed", `oci://${registry}/app`, { insecure: true, ref: { tag: "1.0.0" } }),
    release("packed", {
      chart: undefined,
      chartRef: { kind: "OCIRepository", namespace: "flux-system", name: "packed" },
      values,
    }),
    release("untouched", { chart: withFiles(step > 0 ? { version: "1.x" } : {}), values: AWKWARD_VALUES }),
    release("by-revision", { chart: withFiles({ reconcileStrategy: "Revision" }), values }, forced),
    release("rolled", { chart: inGit("app", "charts"), values: { ...values, image: `web:${step}` } }),
    release("failed", {
      chart: inGit("app", "charts"),
      upgrade: { disableWait: true, remediation: { remediateLastFailure: true } },
      values: { extra: refused },
    }),
  );
}

const maps = (step, ...names) =>
  Object.fromEntries(names.map((name) => [`${name}/map.yaml`, yaml(configMap(name, { step: String(step) }))]));

export const CHARTS = { ...under("app", appChart()), "prod.yaml": "text: prod\n", ...maps(0, "private") };
const PRIVATE = { sourceRef: { kind: "GitRepository", name: "charts" } };
export const login = (password) => secret("login", "flux-system", { username: "git", password });
export const PASSWORD = "not-a-real-password";

const unitsAt = (step, { charts }) =>
  yaml(
    gitRepository("charts", charts.url, { secretRef: { name: "login" } }),
    kustomization("private", PRIVATE),
    kustomization("releases"),
    kustomization("web"),
    // Its parent would put this `false` back.
    kustomization("frozen", { suspend: false }),
    kustomization("paused"),
    kustomization("data"),
    kustomization("follows", step < 2 ? { commonMetadata: { labels: { until: "step-2" } } } : {}),
    kustomization("parent"),
  );

export const STORIES = {
  adopted: {
    hadFlux: true,
    files: (world) => ({
      "fleet/all.yaml": yaml(cluster(CLUSTER, { path: "./root" })),
      "root/units.yaml": unitsAt(0, world),
      "releases/all.yaml": releasesAt(0, world),
      "web/web.yaml": yaml(deployment("web", "web:1")),
      "data/all.yaml": yaml(configMap("data"), claim("data")),
      "parent/all.yaml": yaml(configMap("parent"), kustomization("dropped")),
      "dropped/all.yaml": yaml(claim("dropped")),
      ...dbChart("1.0.0"),
      ...maps(0, "frozen", "paused", "follows"),
    }),
    /** It takes a HelmChart to its second generation, which is in the version of the release. */
    beforeAdoption: (world) => world.commit({ "releases/all.yaml": releasesAt(1, world), ...maps(1, "paused") }),
    async underFairlead(world) {
      const { ports } = world;
      const on = (unit) => ({ cluster: CLUSTER, unit });
      await suspend(ports, on("frozen"), BY);
      await world.push({
        ...dbChart("1.1.0"),
        "root/units.yaml": unitsAt(2, world),
        "releases/all.yaml": releasesAt(2, world),
        "web/web.yaml": yaml(deployment("web", "web:2")),
        ...maps(2, "frozen", "paused", "follows"),
      });
      await world.push({
        "parent/all.yaml": yaml(configMap("parent")),
        "releases/all.yaml": releasesAt(3, world),
        "web/web.yaml": yaml(deployment("web", "web:3")),
        "data/all.yaml": yaml(configMap("data")),
      });
      for (const unit of ["web", "rolled"]) await rollback(ports, on(unit), undefined, BY);
      await world.sync();
      // The store's entry wins under Fairlead, and must not replace the cluster's.
      await world.storeLogin(JSON.stringify({ username: "git", password: PASSWORD, note: "from the store" }));
    },
    suspended: [
      "HelmRelease default/rolled",
      ...["data", "dropped", "frozen", "parent", "paused", "web"].map((name) => `Kustomization flux-system/${name}`),
    ],
  },

  "never-had-flux": {
    // A Rollout judges workloads whatever their specs say.
    runsPods: true,
    files: (world) => ({
      "fleet/all.yaml": yaml(
        cluster(CLUSTER, { path: "./root", vars: { region: "north", size: "small" } }),
        settings({ statusObjects: "Never" }),
      ),
      "root/units.yaml": yaml(
        gitRepository("charts", world.charts.url, { secretRef: { name: "login" } }),
        configMap("region", { region: "${region}" }),
        configMap("sizes", { size: "large" }, { namespace: "flux-system" }),
        { apiVersion: "v1", kind: "Namespace", metadata: { name: "flux-system" } },
        kustomization("sized", { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "sizes" }] } }),
        kustomization("private", PRIVATE),
        release("held", { chart: inGit("app", "charts", { reconcileStrategy: "Revision" }) }),
        kustomization("releases", { wait: true }),
      ),
      "sized/map.yaml": yaml(configMap("sized", { text: "${size} in ${region}" })),
      "releases/all.yaml": yaml(DB_VALUES, db(inGit("db"))),
      ...dbChart("1.0.0"),
    }),
    async underFairlead(world) {
      await world.storeLogin(JSON.stringify({ username: "git", password: PASSWORD }));
      await world.sync();
      const rollout = { waves: [{ clusterSelector: {}, approval: "Manual" }] };
      await world.push({
        ...dbChart("1.1.0"),
        "fleet/rollout.yaml": yaml({
          apiVersion: "fairlead.dev/v1",
          kind: "Rollout",
          metadata: { name: "default" },
          spec: rollout,
        }),
      });
      await world.promote();
      await world.charts.commit(maps(1, "private"));
      await world.sync();
      deepStrictEqual((await world.get("configmaps/private")).data, { step: "0" });
    },
    suspended: ["HelmRelease default/held", "Kustomization flux-system/private"],
  },
};
