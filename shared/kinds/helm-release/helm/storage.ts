import { z } from "zod";
import type { ReleaseRef } from "../../../api/helm-release.ts";
import { describeObject, type ObjectRef } from "../../../api/manifest.ts";
import { stringMapSchema } from "../../../api/names.ts";
import { metadataPath } from "../../../cluster/objects/managed-fields.ts";
import type { ClusterObjects } from "../../../cluster/objects/objects.ts";
import { InputError } from "../../../diagnostics/errors.ts";
import { isObject, type JsonObject, jsonObjectSchema, objectAt, stringAt } from "../../../formats/json.ts";
import { pack, unpack } from "../../../store/values/packed.ts";

/** In the description of a failed revision, it means that nothing is known to be wrong with the release. */
export const INTERRUPTED = "the run of Helm was interrupted";

/** Its value is the revision's number, since Helm copies labels to later revisions. */
const UNREADY = "fairlead.dev/unready";

/** A revision as its Secret's labels describe it. */
export interface Revision {
  readonly revision: number;
  readonly status: string;
  readonly labels: Readonly<Record<string, string>>;
}

const hookSchema = z.object({
  name: z.string(),
  manifest: z.string().default(""),
  events: z.array(z.string()).default([]),
  last_run: z.object({ phase: z.string().default("") }).optional(),
});
export type Hook = z.output<typeof hookSchema>;

const payloadSchema = z.object({
  namespace: z.string().default(""),
  info: z.object({ description: z.string().default(""), last_deployed: z.string().default("") }),
  chart: z.object({ metadata: z.object({ name: z.string(), version: z.string() }) }),
  config: jsonObjectSchema.nullish(),
  manifest: z.string().default(""),
  hooks: z.array(hookSchema).nullish(),
  apply_method: z.string().optional(),
});

const SECRETS = { apiVersion: "v1", plural: "secrets", namespaced: true };

export function secretNameOf({ name }: ReleaseRef, revision: number | ""): string {
  return `sh.helm.release.v1.${name}.v${revision}`;
}

export function secretOf(ref: ReleaseRef, revision: number): ObjectRef {
  return { apiVersion: "v1", kind: "Secret", namespace: ref.storageNamespace, name: secretNameOf(ref, revision) };
}

export function revisionOf(secret: JsonObject): Revision {
  const labels = stringMapSchema.parse(objectAt(secret, "metadata", "labels"));
  return { revision: Number(labels.version), status: labels.status ?? "", labels };
}

/** Helm packs a release as we pack a value, and Kubernetes encodes that in base64 again. */
function payloadIn(secret: JsonObject): JsonObject {
  const payload = unpack(atob(stringAt(secret, "data", "release") ?? ""));
  if (!isObject(payload)) throw new Error(`the Secret ${stringAt(secret, "metadata", "name")} holds no Helm release`);
  return payload;
}

function releaseIn(secret: JsonObject) {
  const payload = payloadIn(secret);
  const { namespace, info, chart, config, manifest, hooks, apply_method } = payloadSchema.parse(payload);
  return {
    ...revisionOf(secret),
    namespace,
    description: info.description,
    startedAt: Date.parse(info.last_deployed) || 0,
    chart: chart.metadata,
    /** With its templates, files and default values. */
    wholeChart: objectAt(payload, "chart"),
    values: config ?? {},
    manifest,
    hooks: hooks ?? [],
    serverSide: apply_method === "ssa",
    payload,
  };
}

/** A revision with all that Helm stored. Its values, manifest and description may hold secrets. */
export type StoredRelease = Readonly<ReturnType<typeof releaseIn>>;

/** The history that Helm keeps of one release, read without starting Helm. */
export class ReleaseStorage {
  readonly #objects: ClusterObjects;
  readonly #release: ReleaseRef;

  constructor(objects: ClusterObjects, release: ReleaseRef) {
    this.#objects = objects;
    this.#release = release;
  }

  /** Oldest first. */
  async history(): Promise<Revision[]> {
    const { name, storageNamespace: namespace } = this.#release;
    const scope = { namespace, labelSelector: `owner=helm,name=${name}`, metadataOnly: true };
    const revisions = (await this.#objects.list(SECRETS, scope)).map(revisionOf);
    return revisions.filter(({ revision }) => Number.isInteger(revision)).sort((a, b) => a.revision - b.revision);
  }

  /** @throws InputError if the revision is damaged. */
  async read(revision: number): Promise<StoredRelease | undefined> {
    const ref = secretOf(this.#release, revision);
    const secret = await this.#objects.get(ref);
    try {
      return secret && releaseIn(secret);
    } catch {
      throw new InputError(`${describeObject(ref)} is not a release that Helm can read; restore or delete it`);
    }
  }

  /** Reads the last revision that has this status, or the last of all. */
  async latest(status?: string): Promise<StoredRelease | undefined> {
    const last = (await this.history()).findLast((one) => status === undefined || one.status === status);
    return last && this.read(last.revision);
  }

  /** Ends a pending revision, which would make Helm refuse every other operation. One that has ended stays as it is. */
  markFailed(revision: number, description: string): Promise<void> {
    return this.#fail(revision, "pending", description);
  }

  /** Notes whether a deployed revision has failed to become ready in time. It may yet, so its status stays. */
  markUnready(revision: Revision, isUnready: boolean): Promise<void> {
    return this.label(revision, { [UNREADY]: isUnready ? String(revision.revision) : undefined });
  }

  /** Shows each revision that was replaced without ever being ready as failed, so that nobody rolls back to it. */
  async failUnready(history: readonly Revision[]): Promise<void> {
    for (const { revision, status, labels } of history) {
      if (status === "superseded" && labels[UNREADY] === String(revision))
        await this.#fail(revision, status, "its objects did not become ready");
    }
  }

  async #fail(revision: number, from: string, description: string): Promise<void> {
    const ref = secretOf(this.#release, revision);
    const secret = await this.#objects.get(ref);
    if (secret === undefined || !revisionOf(secret).status.startsWith(from)) return;
    const payload = payloadIn(secret);
    const info = { ...objectAt(payload, "info"), status: "failed", description };
    await this.#objects.patch(ref, [
      { op: "replace", path: "/metadata/resourceVersion", value: stringAt(secret, "metadata", "resourceVersion") },
      { op: "replace", path: "/metadata/labels/status", value: "failed" },
      { op: "replace", path: "/data/release", value: btoa(pack({ ...payload, info })) },
    ]);
  }

  unlabel(revision: Revision, prefix: string): Promise<void> {
    const keys = Object.keys(revision.labels).filter((key) => key.startsWith(prefix));
    return this.label(revision, Object.fromEntries(keys.map((key) => [key, undefined])));
  }

  /** Writes only the labels that differ, removes those that are undefined, and makes no new revision. */
  async label({ revision, labels: present }: Revision, labels: Partial<Revision["labels"]>): Promise<void> {
    const operations = Object.entries(labels)
      .filter(([key, value]) => present[key] !== value)
      .map(([key, value]) => ({
        op: value === undefined ? "remove" : "add",
        path: metadataPath("labels", key),
        value,
      }));
    if (operations.length > 0) await this.#objects.patch(secretOf(this.#release, revision), operations);
  }
}
