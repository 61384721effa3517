import { expect } from "vitest";
import { cluster, namespace, yaml } from "./manifests.ts";

/** What the tests of deleting do on the cluster `a` of a world. */
export function useDeletions(world) {
  const root = (...objects) => ({
    "fleet/a.yaml": yaml(cluster("a", { path: "./root" })),
    "root/all.yaml": yaml(namespace("flux-system"), ...objects),
  });
  const definition = (kind) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.toLowerCase()}s.example.com` },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    },
  });
  const admin = (...args) => world.clusters.get("a").request(...args);
  const create = async (path, object) => expect((await admin("POST", path, object)).status).toBe(201);

  /** Answers the names of the objects that Fairlead has deleted since the call. */
  async function watchDeletes() {
    const { length } = await world.writes("a");
    return async () =>
      (await world.writes("a"))
        .slice(length)
        .flatMap(({ verb, uri }) => (verb === "delete" ? [uri.split("/").pop()] : []))
        .sort();
  }

  /** Waits until exactly these objects are held. */
  async function held(pipeline, ...names) {
    const look = async () => {
      const { state, held } = (await pipeline.cluster("a")) ?? {};
      return { state, names: held?.deletions.map(({ name }) => name).sort() };
    };
    await expect.poll(look).toEqual({ state: "Held", names: names.sort() });
    return (await pipeline.cluster("a")).held;
  }

  return { root, definition, admin, create, watchDeletes, held };
}
