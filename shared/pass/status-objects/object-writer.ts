import { randomUUID } from "node:crypto";
import type { Manifest, ObjectRef } from "../../api/manifest.ts";
import { FLUX_SYSTEM } from "../../api/unit-id.ts";
import { ApiError, unless } from "../../cluster/connection/api.ts";
import { type ClusterObjects, uidOf } from "../../cluster/objects/objects.ts";
import { shorten } from "../../diagnostics/errors.ts";
import { type JsonObject, listAt } from "../../formats/json.ts";
import type { PassSite } from "../context/pass-context.ts";
import { type ByHand, onVersionOf } from "./by-hand.ts";
import { readyConditionOf, timeOf } from "./conditions.ts";
import type { LiveObjects } from "./live-objects.ts";
import { type Content, contentOf, generationOf, otherFinalizersOf, wasWrittenWith } from "./marks.ts";
import type { Wanted } from "./wanted.ts";

/** The longest message that Kubernetes takes in an Event. */
const EVENT_LENGTH = 1000;
const UNDONE = "A change to the spec was undone. Only spec.suspend is read from this object; change the rest in Git.";

const hasFluxFinalizer = (live: Manifest): boolean =>
  otherFinalizersOf(live).length < listAt(live.metadata, "finalizers").length;

/** Every write to Flux's objects. Call each method in the object's turn. */
export class ObjectWriter {
  readonly #context: PassSite;
  readonly #live: LiveObjects;
  readonly #byHand: ByHand;
  /** The generations that this pass's writes have left. */
  readonly #generations = new Map<string, number | undefined>();

  constructor(context: PassSite, live: LiveObjects, byHand: ByHand) {
    this.#context = context;
    this.#live = live;
    this.#byHand = byHand;
  }

  /**
   * Brings all but the status to what is wanted, with the rights of `objects`. The spec is replaced whole, which also undoes
   * what was added by hand. Fields that the CRD does not know are dropped.
   */
  async writeSpec(ref: ObjectRef, wanted: Wanted, objects: ClusterObjects, dryRun = false): Promise<void> {
    const { id } = wanted;
    // A mistake in Git must not cost the spec that Flux has left.
    if (wanted.isStandIn && this.#live.get(id)) return;
    await this.#byHand.takeUpSuspension(id, wanted.spec.suspend === true);
    const live = this.#live.get(id);
    const content = contentOf(wanted, this.#context.ledger.interventions.suspensionOn(id), live);
    const isAsWritten = live !== undefined && wasWrittenWith(content, live);
    const known = this.#generations.get(id) ?? readyConditionOf(live).observedGeneration;
    if (isAsWritten && known === generationOf(live) && !hasFluxFinalizer(live)) return;
    const written = await (live
      ? this.#replace(ref, content, live, objects, dryRun)
      : this.#create(ref, content, objects, dryRun));
    if (dryRun) return;
    this.#live.note(id, written);
    this.#generations.set(id, generationOf(written));
    // `flux resume` leaves no field behind, where Git may have spelt it out.
    if (isAsWritten && generationOf(written) !== generationOf(live) && content.spec.suspend !== false)
      await this.#context.cluster.orElse(this.emit(ref, written, "Warning", "EditUndone", UNDONE), undefined);
  }

  async writeStatus(ref: ObjectRef, id: string, live: Manifest, status: JsonObject): Promise<void> {
    const operations = [onVersionOf(live), { op: "add", path: "/status", value: status }];
    this.#live.note(id, await this.#live.cluster.patch(ref, operations, { subresource: "status" }));
  }

  async emit(ref: ObjectRef, live: JsonObject, type: string, reason: string, message: string): Promise<void> {
    const time = timeOf(this.#context.ports.clock.now());
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { namespace: ref.namespace, name: `fairlead.${randomUUID()}` },
      involvedObject: { ...ref, uid: uidOf(live) },
      source: { component: "fairlead" },
      ...{ type, reason, message: shorten(message, EVENT_LENGTH), count: 1, firstTimestamp: time, lastTimestamp: time },
    };
    // A namespace that is being deleted takes no more.
    await unless([403, 404], this.#live.cluster.create(event, {}));
  }

  /** Flux's finalizer goes first, or a Flux that starts later would delete all that the object owns. */
  async remove(ref: ObjectRef, id: string, live: Manifest): Promise<void> {
    const { cluster } = this.#live;
    const finalizers = { op: "add", path: "/metadata/finalizers", value: otherFinalizersOf(live) };
    if (hasFluxFinalizer(live)) await cluster.patch(ref, [onVersionOf(live), finalizers]);
    if (live.metadata.deletionTimestamp === undefined) await cluster.delete(ref, uidOf(live) ?? "");
    this.#live.note(id, undefined);
  }

  #replace(
    ref: ObjectRef,
    content: Content,
    live: Manifest,
    objects: ClusterObjects,
    dryRun: boolean,
  ): Promise<JsonObject> {
    const values = {
      "/metadata/labels": content.labels,
      "/metadata/annotations": content.annotations,
      "/metadata/finalizers": otherFinalizersOf(live),
      "/spec": content.spec,
    };
    const operations = Object.entries(values).map(([path, value]) => ({ op: "add", path, value }));
    return objects.patch(ref, [onVersionOf(live), ...operations], { dryRun });
  }

  /** Repositories take `flux-system` for granted, since Flux's installation makes it. */
  async #create(
    ref: ObjectRef,
    { spec, ...metadata }: Content,
    objects: ClusterObjects,
    dryRun: boolean,
  ): Promise<JsonObject> {
    const { apiVersion, kind, namespace, name } = ref;
    const manifest = { apiVersion, kind, metadata: { ...metadata, namespace, name }, spec };
    const create = (): Promise<JsonObject> => objects.create(manifest, { dryRun, lenient: true });
    try {
      return await create();
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404 && namespace === FLUX_SYSTEM)) throw error;
      const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: FLUX_SYSTEM } };
      await unless([409], this.#live.cluster.create(home, {}));
      return create();
    }
  }
}
