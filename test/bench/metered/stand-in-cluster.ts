import { randomUUID } from "node:crypto";

const NOT_FOUND = { status: 404, body: { kind: "Status", reason: "NotFound" } };
const RESOURCES = { resources: [{ name: "configmaps", kind: "ConfigMap", namespaced: true }] };

/** An API server in memory with a `kube-system` of its own. It gets, lists and applies ConfigMaps, and nothing else. */
export class StandInCluster {
  configMaps = new Map();
  #uid = randomUUID();
  #version = 0;

  answer(method, url, body) {
    const [path, query = ""] = url.split("?");
    if (path === "/api/v1/namespaces/kube-system") return { status: 200, body: { metadata: { uid: this.#uid } } };
    if (path === "/api/v1/namespaces/default") return { status: 200, body: {} };
    if (path === "/api/v1") return { status: 200, body: RESOURCES };
    if (path === "/apis/apps/v1/deployments") return { status: 200, body: { items: [] } };
    if (path === "/api/v1/configmaps") return { status: 200, body: { items: [...this.configMaps.values()] } };
    const name = /^\/api\/v1\/namespaces\/default\/configmaps\/([^/]+)$/.exec(path)?.[1];
    const before = this.configMaps.get(name);
    if (name === undefined || method !== "PATCH") return before ? { status: 200, body: before } : NOT_FOUND;
    const object = JSON.parse(body);
    Object.assign(object.metadata, {
      uid: before?.metadata.uid ?? randomUUID(),
      resourceVersion: `${++this.#version}`,
    });
    if (!query.includes("dryRun")) this.configMaps.set(name, object);
    return { status: 200, body: object };
  }
}
