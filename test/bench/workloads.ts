import { chartFiles } from "../support/charts.ts";
import { cluster, configMap, deployment, kustomization, yaml } from "../support/manifests.ts";
import { helmRelease, helmRepository, inRepository } from "../support/releases.ts";

export const CLUSTER = "bench";

export const namesOf = (count) => Array.from({ length: count }, (_, index) => `app-${index}`);

/** One cluster whose root holds next to nothing, so that an engine is warm before the work arrives. */
export const EMPTY_FLEET = {
  "fleet/cluster.yaml": yaml(cluster(CLUSTER, { path: "./root" })),
  "root/marker.yaml": yaml(configMap("marker")),
};

/** The four kinds of Flux's own benchmark, by file. */
export function appObjects(name, image = "web:1") {
  const metadata = { name, namespace: "default", labels: { app: name } };
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: 80 } } } }];
  return {
    "account.yaml": yaml({ apiVersion: "v1", kind: "ServiceAccount", metadata }),
    "deployment.yaml": yaml(deployment(name, image, { replicas: 0 })),
    "service.yaml": yaml({
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: { app: name }, ports: [{ port: 80 }] },
    }),
    "ingress.yaml": yaml({
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata,
      spec: { rules: [{ host: `${name}.example.com`, http: { paths } }] },
    }),
  };
}

/** A Kustomization in the root for each name, on a folder of its own that holds `filesOf(name)`. */
export function kustomizationFiles(names, filesOf) {
  const entries = names.flatMap((name) => {
    const files = filesOf(name);
    return [
      [`root/${name}.yaml`, yaml(kustomization(name, { path: `./apps/${name}` }))],
      [`apps/${name}/kustomization.yaml`, yaml({ resources: Object.keys(files) })],
      ...Object.entries(files).map(([file, text]) => [`apps/${name}/${file}`, text]),
    ];
  });
  return Object.fromEntries(entries);
}

export function appChart() {
  const templates = Object.entries(appObjects("NAME", "IMAGE")).map(([file, text]) => [
    `templates/${file}`,
    text.replaceAll("NAME", "{{ .Release.Name }}").replace("IMAGE", "{{ .Values.image }}"),
  ]);
  return chartFiles("app", {}, { "values.yaml": "image: web:1\n", ...Object.fromEntries(templates) });
}

/** No controller runs in the cluster, so nothing waits for a workload. */
export function releaseFiles(names, repositoryUrl) {
  const spec = { chart: inRepository("app", "charts", { version: "1.0.0" }), install: { disableWait: true } };
  return {
    "root/charts.yaml": yaml(helmRepository("charts", repositoryUrl)),
    ...Object.fromEntries(names.map((name) => [`root/${name}.yaml`, yaml(helmRelease(name, spec))])),
  };
}
