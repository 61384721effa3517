import pMap from "p-map";

const versionPathOf = (apiVersion) => (apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`);

/** A client for one cluster that shares no code with either engine. */
export class Api {
  #cluster;

  constructor(cluster) {
    this.#cluster = cluster;
  }

  /** Answers the body, or undefined for 404. Any other refusal throws. */
  async request(method, path, content, contentType) {
    const { status, body } = await this.#cluster.request(method, path, content, contentType);
    if (status >= 300 && (status !== 404 || !["GET", "DELETE"].includes(method)))
      throw new Error(`${method} ${path}: ${body.message ?? status}`);
    return status === 404 ? undefined : body;
  }

  async #resourcesOf(apiVersion) {
    const { status, body } = await this.#cluster.request("GET", versionPathOf(apiVersion));
    const resources = status === 200 ? body.resources : [];
    return resources.filter(({ name }) => !name.includes("/")).map((resource) => ({ ...resource, apiVersion }));
  }

  /** The path of the collection that holds the object, or undefined if its kind is not served. */
  async collectionOf({ apiVersion, kind, metadata }) {
    const resource = (await this.#resourcesOf(apiVersion)).find((candidate) => candidate.kind === kind);
    const scope = resource?.namespaced ? `/namespaces/${metadata.namespace}` : "";
    return resource && `${versionPathOf(apiVersion)}${scope}/${resource.name}`;
  }

  /**
   * Every object of the kinds that `wants` accepts, each in its group's preferred version. A kind that cannot be listed,
   * as when its conversion webhook is down, yields nothing.
   */
  async list(wants) {
    const { groups } = await this.request("GET", "/apis");
    const versions = ["v1", ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
    const served = (await pMap(versions, (version) => this.#resourcesOf(version), { concurrency: 8 })).flat();
    const byKind = Map.groupBy(served, ({ apiVersion, kind }) => `${apiVersion.replace(/\/?[^/]*$/, "")}/${kind}`);
    const resources = [...byKind.values()].map(([preferred]) => preferred);
    const listOne = async ({ apiVersion, kind, name }) => {
      const { status, body } = await this.#cluster.request("GET", `${versionPathOf(apiVersion)}/${name}`);
      return status === 200 ? body.items.map((item) => ({ apiVersion, kind, ...item })) : [];
    };
    const wanted = resources.filter((resource) => resource.verbs.includes("list") && wants(resource));
    return (await pMap(wanted, listOne, { concurrency: 8 })).flat();
  }
}
