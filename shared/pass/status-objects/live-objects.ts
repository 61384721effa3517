import { z } from "zod";
import { groupOf, isManifest, type Manifest, type ObjectRef, refOf } from "../../api/manifest.ts";
import { unitIdOf, unitRefOf } from "../../api/unit-id.ts";
import { ApiError, unless } from "../../cluster/connection/api.ts";
import type { Resource } from "../../cluster/objects/discovery.ts";
import { ClusterObjects } from "../../cluster/objects/objects.ts";
import type { JsonObject } from "../../formats/json.ts";
import { Cache } from "../../system/cache.ts";
import { fluxKindOf, fluxKinds } from "./flux-kinds.ts";

/** Deployments wait for some of these calls. */
const SILENCE_MS = 5000;

const groupsSchema = z.object({ groups: z.array(z.object({ name: z.string() })) });

/** Flux's objects in one cluster, by id, as a pass has last seen them. */
export class LiveObjects {
  /** The cluster, with Fairlead's own rights and little patience. */
  readonly cluster: ClusterObjects;
  /** The kinds that are not to be touched. */
  readonly leftAlone = new Set<string>();
  readonly #resources = new Cache<{ resource: Resource | undefined }>(100);
  readonly #objects = new Map<string, Manifest>();
  readonly #listed = new Set<string>();
  readonly #failed = new Set<string>();
  /** The objects that were seen by themselves after the last list was asked for. */
  readonly #newer = new Set<string>();

  constructor({ api }: ClusterObjects) {
    this.cluster = new ClusterObjects({
      ...api,
      request: (request) => api.request({ ...request, idleMs: SILENCE_MS }),
    });
  }

  /** Whether the cluster serves any of Flux's API groups. It costs one request. */
  async servesFlux(): Promise<boolean> {
    const answer = await unless([403, 404], this.cluster.api.request({ method: "GET", path: "/apis" }));
    const served = new Set(answer === undefined ? [] : groupsSchema.parse(answer).groups.map(({ name }) => name));
    return fluxKinds()
      .values()
      .some(({ apiVersion }) => served.has(groupOf(apiVersion)));
  }

  /** At whichever version the cluster serves the kind. Undefined if it does not, or if such objects are not kept. */
  async refOf(id: string): Promise<ObjectRef | undefined> {
    const ref = unitRefOf(id);
    const resource = await this.#resourceOf(ref.kind);
    return resource && { ...ref, apiVersion: resource.apiVersion };
  }

  /** Lists one kind anew. One that Fairlead may not list is left alone. */
  async list(kind: string): Promise<void> {
    this.#failed.add(kind);
    for (const id of this.#newer) if (unitRefOf(id).kind === kind) this.#newer.delete(id);
    const resource = await this.#resourceOf(kind);
    const items = resource && (await unless([403], this.cluster.list(resource, {})));
    if (resource && !items) this.leftAlone.add(kind);
    for (const id of this.#objects.keys())
      if (unitRefOf(id).kind === kind && !this.#newer.has(id)) this.#objects.delete(id);
    for (const item of items?.filter(isManifest) ?? []) {
      const id = unitIdOf(refOf(item));
      if (!this.#newer.has(id)) this.#objects.set(id, item);
    }
    this.#failed.delete(kind);
    if (items) this.#listed.add(kind);
  }

  /** Whether the cluster has turned out to serve none of the kinds. */
  get servesNone(): boolean {
    return this.#listed.size === 0 && !this.hasGaps;
  }

  /** Whether the last list of some kind has failed. */
  get hasGaps(): boolean {
    return this.#failed.size > 0;
  }

  /** Whether the objects of the id's kind are known, so that one which `get` lacks does not exist. */
  knows(id: string): boolean {
    return this.#listed.has(unitRefOf(id).kind);
  }

  get(id: string): Manifest | undefined {
    return this.#objects.get(id);
  }

  ids(): string[] {
    return [...this.#objects.keys()];
  }

  note(id: string, object: JsonObject | undefined): void {
    this.#newer.add(id);
    if (isManifest(object)) this.#objects.set(id, object);
    else this.#objects.delete(id);
  }

  async read(id: string): Promise<void> {
    const ref = await this.refOf(id);
    if (ref) this.note(id, await this.cluster.get(ref));
  }

  /**
   * Runs work on one object after any other that is under way. Each write names the version that it rests on, so the
   * work begins again, from a fresh read, if someone else was first.
   */
  async change(id: string, work: (ref: ObjectRef) => Promise<void>): Promise<void> {
    const ref = await this.refOf(id);
    if (ref === undefined) return;
    await this.cluster.inTurn(ref, async () => {
      for (let attempt = 1; ; attempt++) {
        const before = this.get(id);
        try {
          if (attempt > 1 || !this.knows(id)) await this.read(id);
          return await work(ref);
        } catch (error) {
          const status = error instanceof ApiError ? error.status : undefined;
          if (attempt === 3 || !(status === 409 || (status === 404 && before))) throw error;
        }
      }
    });
  }

  async #resourceOf(kind: string): Promise<Resource | undefined> {
    const apiVersion = fluxKindOf(kind)?.apiVersion;
    if (apiVersion === undefined || this.leftAlone.has(kind)) return undefined;
    const find = async () => ({ resource: await this.cluster.discovery.findAnyVersion(apiVersion, kind) });
    return (await this.#resources.get(kind, find)).resource;
  }
}
