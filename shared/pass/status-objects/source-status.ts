import type { Manifest } from "../../api/manifest.ts";
import { unitRefOf } from "../../api/unit-id.ts";
import { digestOf, sha256 } from "../../formats/digest.ts";
import { type JsonObject, stringAt, valueAt } from "../../formats/json.ts";
import { sourceOf } from "../../resolve/sources/assigned.ts";
import { selectFrom, sourceIdOf } from "../../resolve/sources/source-spec.ts";
import { wake } from "../../scheduling/wake.ts";
import { describeAct } from "../../store/records/interventions.ts";
import { mirrorStateRef } from "../../store/records/mirrors.ts";
import { mirrorKey } from "../../store/values/key.ts";
import { mirrorIdOf } from "../../store/values/mirror.ts";
import { endsSoon } from "../../store/values/waiting.ts";
import { remembered } from "../../system/cache.ts";
import type { PassSite } from "../context/pass-context.ts";
import { maskAbout } from "../secrets/clear-inputs.ts";
import { chartIdOf, type SourceResult } from "../sources/source-results.ts";
import { progressing, type Readiness, type Shown, timeOf } from "./conditions.ts";
import { isSuspendedIn } from "./marks.ts";

/** One unit that takes something from a source. One that is not run has not looked the source up. */
interface Use {
  readonly user: string;
  readonly result?: SourceResult;
}

const NOT_FETCHED: Readiness = {
  status: "Unknown",
  reason: "NotFetched",
  message: "It is fetched once a unit uses it",
};

/** The sources of a cluster, as the units that use them have found them. */
export class SourceStatuses {
  readonly #context: PassSite;
  readonly #uses = new Map<string, Use[]>();
  readonly #errors = new Map<string, Promise<string | undefined>>();

  constructor(context: PassSite, resultsOf: (id: string) => readonly SourceResult[]) {
    this.#context = context;
    const add = (id: string, use: Use): unknown => remembered(this.#uses, id, () => []).push(use);
    for (const [user, { removed }] of context.ledger.declarations.entries()) {
      const unit = removed ? undefined : context.ledger.unitOf(user);
      const results = unit ? resultsOf(user) : [];
      for (const result of results) for (const id of result.route) add(id, { user, result });
      if (unit && results.length === 0) for (const id of [sourceIdOf(unit), chartIdOf(unit) ?? ""]) add(id, { user });
    }
  }

  async shownOf(id: string, live: Manifest): Promise<Shown> {
    const { ledger, ports } = this.#context;
    const revision = this.#revisionOf(id);
    const before = valueAt(live, "status", "artifact");
    const lastUpdateTime = timeOf(ports.clock.now());
    // No server offers the files, so the artifact has no address.
    const artifact =
      revision === undefined || revision === stringAt(before, "revision")
        ? before
        : { revision, digest: `sha256:${sha256(revision)}`, path: "", url: "", lastUpdateTime };
    const ready = await this.#readinessOf(id, live, revision);
    const users = this.#usesOf(id).map(({ user }) => user);
    const message = maskAbout(ledger, [id, ...users], ready.message);
    return { ready: { ...ready, message }, fields: { artifact } satisfies JsonObject };
  }

  /** Has the source's remotes checked for this request. Answers whether its status is from such a check, or needs none. */
  async isCheckedFor(id: string, request: string): Promise<boolean> {
    const { ledger, ports, subscriber } = this.#context;
    const assignment = this.#context.assigned();
    const byLeaf = new Map(this.#usesOf(id).flatMap(({ result }) => (result ? [[result.leaf.id, result]] : [])));
    let isChecked = true;
    for (const { leaf, found } of byLeaf.values()) {
      if ("for" in found && "mirror" in found && found.mirror && !endsSoon(found))
        await wake(ports, mirrorKey(found.mirror));
      if ("for" in found || !("mirror" in found)) continue;
      const isFleet =
        found.revision === assignment.artifact.revision && found.mirror.url === assignment.artifact.mirror.url;
      const { mirror } = isFleet ? assignment.artifact : found;
      const { selector } = isFleet ? assignment : selectFrom(sourceOf(leaf, assignment), leaf.chart);
      const want = { mirror, selector, intervalMs: ports.timing.checkMs, change: digestOf([id, request]) };
      const head = await subscriber.locate(want);
      // A head that has moved wakes the cluster, unless something keeps the cluster from following it.
      const isHeld = this.#context.rollout() !== undefined || ledger.interventions.pinsCluster;
      isChecked &&= "for" in head ? !endsSoon(head) : isHeld || head.revision === found.revision;
    }
    return isChecked;
  }

  #usesOf(id: string): Use[] {
    return this.#uses.get(id) ?? [];
  }

  #revisionOf(id: string): string | undefined {
    const { ledger } = this.#context;
    const { kind } = unitRefOf(id);
    const revisionFor = ({ user, result }: Use): string | undefined => {
      const status = ledger.statuses.get(user);
      const found = result && !("for" in result.found) ? result.found.revision : undefined;
      if (kind === "ExternalArtifact") return status?.tried;
      const isFromFiles = kind === "HelmChart" && result?.leaf.source?.kind !== "HelmRepository";
      if (isFromFiles) return ledger.factsOf(user).chart?.version ?? found;
      return result ? found : status?.artifact?.revision;
    };
    const uses = this.#usesOf(id).toSorted(
      (a, b) => Number(!a.result) - Number(!b.result) || (a.user < b.user ? -1 : 1),
    );
    const revisions = uses.flatMap((use) => revisionFor(use) ?? []);
    // Only the entries that units ask for are kept of an index.
    return kind === "HelmRepository" && revisions.length > 0 ? `sha256:${sha256(revisions.join())}` : revisions[0];
  }

  /** A chart that its repository lacks is no fault of the repository. */
  async #faultOf(id: string): Promise<string | undefined> {
    const { records } = this.#context.ports;
    const own = this.#context.ledger.statuses.get(id);
    if (own?.state === "Failed") return own.message;
    const errorOf = async (mirrorId: string) => (await records.get(mirrorStateRef(mirrorId)))?.error;
    for (const { result } of this.#usesOf(id)) {
      const found = result?.found;
      if (found === undefined) continue;
      const mirror = "mirror" in found ? found.mirror : undefined;
      const mirrorId = typeof mirror === "object" ? mirrorIdOf(mirror) : mirror;
      const error = mirrorId && (await remembered(this.#errors, mirrorId, () => errorOf(mirrorId)));
      if (error) return error;
      const isOfChart = mirrorId !== undefined && unitRefOf(id).kind === "HelmRepository";
      if ("for" in found && !endsSoon(found) && !isOfChart) return found.message;
    }
    return undefined;
  }

  async #readinessOf(id: string, live: Manifest, revision: string | undefined): Promise<Readiness> {
    const { declarations, interventions } = this.#context.ledger;
    const invalid = declarations.get(id)?.invalid;
    if (invalid !== undefined) return { status: "False", reason: "Invalid", message: invalid, also: "Stalled" };
    if (isSuspendedIn(live)) {
      const act = interventions.suspensionOn(id);
      const message = act ? `suspended ${describeAct(act)}` : "spec.suspend is true";
      return { status: revision === undefined ? "Unknown" : "True", reason: "Suspended", message };
    }
    const fault = await this.#faultOf(id);
    if (fault !== undefined) return { status: "False", reason: "FetchFailed", message: fault };
    if (revision !== undefined)
      return { status: "True", reason: "Succeeded", message: `Fetched revision: ${revision}` };
    const waits = this.#usesOf(id).flatMap(({ result }) => (result && "for" in result.found ? [result.found] : []));
    const waiting = waits.find(endsSoon);
    if (waiting) return progressing(waiting.message);
    return waits[0] ? { status: "Unknown", reason: "NotFetched", message: waits[0].message } : NOT_FETCHED;
  }
}
