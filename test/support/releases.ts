import { gunzipSync } from "node:zlib";
import { chartFiles } from "./charts.ts";
import { cluster, deployment, yaml } from "./manifests.ts";

export const inGit = (chart, source = "flux-system", spec = {}) => ({
  spec: { chart: `./${chart}`, sourceRef: { kind: "GitRepository", namespace: "flux-system", name: source }, ...spec },
});

export const inRepository = (chart, source, spec = {}) => ({
  spec: { chart, sourceRef: { kind: "HelmRepository", namespace: "flux-system", name: source }, ...spec },
});

/** By default, of the chart `app` in the fleet repository. */
export const helmRelease = (name, spec = {}, metadata = {}) => ({
  apiVersion: "helm.toolkit.fluxcd.io/v2",
  kind: "HelmRelease",
  metadata: { name, namespace: "default", ...metadata },
  spec: { interval: "1h", chart: inGit("app"), ...spec },
});

const source =
  (kind) =>
  (name, url, spec = {}) => ({
    apiVersion: "source.toolkit.fluxcd.io/v1",
    kind,
    metadata: { name, namespace: "flux-system" },
    spec: { url, interval: "1h", ...spec },
  });

export const helmRepository = source("HelmRepository");
export const ociRepository = source("OCIRepository");

export const fleetOf = (...names) => ({
  "fleet/all.yaml": yaml(...names.map((name) => cluster(name, { path: "./root" }))),
});

const pod = (image) => ({ restartPolicy: "Never", containers: [{ name: "hook", image }] });

const JOB_HOOK = `{{- range $event, $hook := .Values.hooks }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $.Release.Name }}-{{ $event }}, annotations: {helm.sh/hook: {{ $event }}}}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {sandbox.fairlead.dev/run-seconds: "{{ $hook.seconds }}"}}
    spec: ${JSON.stringify(pod("{{ $hook.image | default `hook` }}"))}
{{- end }}`;

const TEST_HOOK = `{{- with .Values.test }}
apiVersion: v1
kind: Pod
metadata: {name: {{ $.Release.Name }}-test, annotations: {helm.sh/hook: test}}
spec: ${JSON.stringify(pod("{{ . }}"))}
{{- end }}`;

/**
 * A chart whose ConfigMap holds `mark` and the value `text`. The values `image`, `hooks`, `test` and `extra` add a
 * Deployment, hook Jobs by event, a test Pod with that image, and any objects.
 */
export const appChart = (mark = "one", metadata = {}, files = {}) =>
  chartFiles("app", metadata, {
    "values.yaml": "text: default\n",
    "templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {mark: ${mark}, text: {{ quote .Values.text }}, version: {{ quote .Chart.Version }}}`,
    "templates/deployment.yaml": `{{- if .Values.image }}
${JSON.stringify({ ...deployment("{{ .Release.Name }}", "{{ .Values.image }}", { replicas: 1 }), metadata: { name: "{{ .Release.Name }}" } })}
{{- end }}`,
    "templates/hooks.yaml": JOB_HOOK,
    "templates/test.yaml": TEST_HOOK,
    "templates/extra.yaml": "{{- range .Values.extra }}\n---\n{{ toYaml . }}\n{{- end }}",
    ...files,
  });

/** What the tests of one world ask about releases. */
export function releasesIn(world) {
  const stored = async (cluster, name, namespace) => {
    const { items } = await world.get(cluster, `/api/v1/namespaces/${namespace}/secrets?labelSelector=name%3D${name}`);
    const unpack = ({ data }) => JSON.parse(gunzipSync(Buffer.from(atob(data.release), "base64")).toString());
    return items.map(unpack).sort((a, b) => a.version - b.version);
  };
  return {
    /** The status of each revision, oldest first. */
    history: async (name, cluster = "a", namespace = "default") =>
      (await stored(cluster, name, namespace)).map(({ info }) => info.status),
    data: async (name, namespace) => (await world.configMap("a", name, namespace))?.data,
    deployment: (name, cluster = "a") => world.get(cluster, `/apis/apps/v1/namespaces/default/deployments/${name}`),
    secret: async (name, cluster = "a") =>
      (await world.get(cluster, `/api/v1/namespaces/default/secrets/${name}`))?.data,

    /** Helm begins every command by asking for the server's version, which Fairlead itself never does. */
    helmCalls: async (cluster = "a") =>
      (await world.clusters.get(cluster).requests()).filter(({ uri }) => uri.startsWith("/version")).length,

    async runningHook(job) {
      const { items } = await world.get("a", `/api/v1/namespaces/default/pods?labelSelector=job-name%3D${job}`);
      return items.find(({ status }) => status.phase === "Running")?.metadata.name;
    },

    endHook: (name) =>
      world.clusters.get("a").request("PATCH", `/api/v1/namespaces/default/pods/${name}`, {
        metadata: { annotations: { "sandbox.fairlead.dev/run-seconds": "0" } },
      }),
  };
}
