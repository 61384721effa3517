import { chartFiles } from "../support/charts.ts";
import { configMap } from "../support/manifests.ts";
import { helmRelease } from "../support/releases.ts";
import { job, namespaced, withMetadata, workload } from "./objects.ts";

/** The timeout of a release that is meant to run out of time. */
export const BRIEF = "5s";

export const text = (v, name = "text") => configMap(name, { v });
export const web = (image = "web:1", spec = {}) => workload("Deployment", "web", { image }, spec);

/** A Pod that is ready at once or, if its image is `broken`, never. It makes for a shorter fixture than a Deployment. */
export const server = (image, name = image) =>
  namespaced("v1", "Pod", name, {
    spec: { automountServiceAccountToken: false, containers: [{ name: "main", image }] },
  });

export const annotated = (object, annotations) =>
  withMetadata(object, { annotations: { ...object.metadata.annotations, ...annotations } });

export const hook = (object, events, annotations = {}) => annotated(object, { "helm.sh/hook": events, ...annotations });

/** A hook that runs a Job, which fails if its image is `broken`, and then goes. */
export const task = (events, image = "task:1", name = "task") =>
  hook(job(name, image), events, { "helm.sh/hook-delete-policy": "hook-succeeded,hook-failed" });

/** In a template, `namespace: default` stands for the release's. */
const templateOf = (object) =>
  typeof object === "string"
    ? object
    : JSON.stringify(object.metadata.namespace === "default" ? withMetadata(object, { namespace: undefined }) : object);

/** A ConfigMap as a template, with these lines of data. */
export const mapTemplate = (name, ...lines) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n${lines.map((line) => `  ${line}\n`).join("")}`;

export const templatesOf = (...objects) => ({ "templates/all.yaml": objects.map(templateOf).join("\n---\n") });

/** A chart repository of the scenario's own, and its releases. */
export async function releasing(s) {
  const repository = await s.chartRepository();
  const source = namespaced("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", {
    spec: { url: repository.url, interval: "1h" },
  });
  const versions = new Map();
  const charts = {
    repository,

    /** Publishes the next version of a chart. Answers its spec, which names exactly that version. */
    publish(files, metadata = {}, name = "app") {
      const version = `${versions.set(name, (versions.get(name) ?? 0) + 1).get(name)}.0.0`;
      repository.publish(chartFiles(name, { version, ...metadata }, files));
      return { spec: { chart: name, version, sourceRef: { kind: "HelmRepository", name: "charts" } } };
    },

    /** The same, for a chart that renders these objects or templates. */
    of: (...objects) => charts.publish(templatesOf(...objects)),

    /** Makes these the scenario's releases, given by their names and specs, beside any other objects. */
    render: (specs, ...others) =>
      s.render(
        source,
        text("stays", "other"),
        ...Object.entries(specs).map(([name, spec]) => helmRelease(name, spec)),
        ...others,
      ),

    /** The scenario's one release, `app`, of a new version that renders these objects. */
    deploy: (spec, ...objects) => charts.render({ app: { chart: charts.of(...objects), ...spec } }),
  };
  return charts;
}
