import type { Source } from "../../api/flux-object.ts";
import { describeUnit } from "../../api/unit-id.ts";
import { repositoryOf } from "../../formats/repository-url.ts";
import type { ApplyPorts } from "../../kinds/common/ports.ts";
import { isBuiltIn, sourceOf } from "../../resolve/sources/assigned.ts";
import {
  mirrorOf,
  type RemoteSelection,
  rewriteRemote,
  type SecretFinder,
  selectFrom,
  signersFor,
  withAwsRole,
} from "../../resolve/sources/source-spec.ts";
import type { Leaf } from "../../resolve/sources/source-tree.ts";
import type { ClusterRollout, RevisionRequest } from "../../rollout/cluster/cluster-rollout.ts";
import { sealUrl } from "../../sources/mirror/sealed-mirror.ts";
import type { Subscriber, Want } from "../../sources/mirror/subscriber.ts";
import type { Base, Declaration } from "../../store/records/cluster.ts";
import type { Assignment } from "../../store/records/fleet.ts";
import { type Artifact, gitRefsOf, type Selector } from "../../store/values/mirror.ts";
import { fleetStreamOf, sameContent, streamIdOf, streamOf } from "../../store/values/stream.ts";
import type { Waiting } from "../../store/values/waiting.ts";
import { type ClusterSecrets, NoSecretError } from "./cluster-secrets.ts";
import { changeOfMirror, isRotated, lastGoodOf, type Past } from "./rotation.ts";
import type { SourceNotes } from "./source-notes.ts";

/** Takes every source from a check that began after `change` was first seen, for the unit with this id. */
export interface Recheck {
  readonly id: string;
  readonly change: string;
}

export interface SourceContext {
  readonly ports: ApplyPorts;
  readonly secrets: ClusterSecrets;
  readonly notes: SourceNotes;
  readonly subscriber: Subscriber;
  readonly assignment: Assignment;
  /** A rollback has chosen the assignment's revision, so no later one is to be waited for. */
  readonly pinned: boolean;
  readonly rollout: ClusterRollout | undefined;
  readonly recheck?: Recheck | undefined;
}

type Asking = Pick<SourceContext, "subscriber" | "rollout" | "recheck">;
type Request = Omit<RevisionRequest, "stream">;
type UnitRequest = Request & Past;

/** One source that has a remote. The remote's URL is sealed if it holds secret text. */
interface RemoteSource extends RemoteSelection {
  readonly source: Source;
  /** It names the fleet repository, and so resolves to the cluster's assignment. */
  readonly assigned: boolean;
  /** Finds its artifact: by the assignment, the Rollout's pin or the mirror's head. */
  locate(request: UnitRequest): Promise<Artifact | Waiting>;
}

function namesFleet(assignment: Assignment, { kind, url }: RemoteSelection["remote"], selector: Selector): boolean {
  const refOf = (one: Selector): string => gitRefsOf(one)[0] ?? `${one.by} ${one.value}`;
  const isSameRepository = kind === "git" && repositoryOf(url) === repositoryOf(assignment.artifact.mirror.url);
  return isSameRepository && refOf(selector) === refOf(assignment.selector);
}

/** The mirror's head or, on a cluster in a wave, the Rollout's pin. */
async function headOrPin(
  asking: Asking,
  asked: RevisionRequest,
  wantOf: () => Promise<Want>,
): Promise<Artifact | Waiting> {
  const { subscriber, rollout, recheck } = asking;
  const request = { ...asked, ...recheck };
  if (rollout) return rollout.admit(request, subscriber, wantOf);
  return subscriber.locate({ ...(await wantOf()), change: request.change });
}

/** A remote file or Git base that the unit with this id builds with. */
export function locateBase(asking: Asking, id: string, { built, ...want }: Base): Promise<Artifact | Waiting> {
  const { mirror, selector, change } = want;
  const request = { id, stream: streamOf(mirror, selector), change, deployed: built && { ...built, mirror } };
  return headOrPin(asking, request, async () => want);
}

/** With a change, only once the assignment has caught up with a fresh check of the fleet repository. */
export async function fromAssignment(context: SourceContext, request: Request): Promise<Artifact | Waiting> {
  const { assignment, ports, rollout, recheck, pinned } = context;
  const { artifact, selector } = assignment;
  if ((recheck ?? request).change === undefined || pinned) return artifact;
  const want = { mirror: artifact.mirror, selector, intervalMs: ports.timing.checkMs };
  const head = await headOrPin(context, { ...request, stream: fleetStreamOf(assignment) }, async () => want);
  if (rollout || "for" in head) return head;
  if (head.revision === artifact.revision) return artifact;
  return { for: "assignment", message: `waiting to be assigned ${head.revision}` };
}

export async function remoteSourceOf(
  context: SourceContext,
  leaf: Leaf,
  declared: Declaration | undefined,
): Promise<RemoteSource> {
  const { ports, assignment, subscriber, rollout, recheck } = context;
  const { urlRewrites } = assignment.settings;
  const source = sourceOf(leaf, assignment);
  const { remote: named, selector, verify } = selectFrom(source, leaf.chart);
  // The fleet repository stays itself whatever the rewrites say, so that none can lock out its own fix.
  const unsealed = namesFleet(assignment, named, selector) ? named : rewriteRemote(named, urlRewrites);
  const assigned = namesFleet(assignment, unsealed, selector);
  const remote = await sealUrl(ports.secrets, unsealed, declared?.secrets ?? []);

  const note = context.notes.about(leaf.id);
  const secrets: SecretFinder = {
    get: (name) => context.secrets.get(name),
    async find(ref, use) {
      const found = await context.secrets.find(ref, use);
      if (found.warning) note.warnings.add(found.warning);
      return found;
    },
  };

  async function wantOf(): Promise<Want> {
    const mirror = await mirrorOf(secrets, source, remote, verify);
    const intervalMs = Math.min(source.spec.interval, leaf.chart?.interval ?? Number.POSITIVE_INFINITY);
    return {
      mirror: withAwsRole(mirror, source, assignment.settings, unsealed.url),
      selector,
      intervalMs,
      source: leaf.id,
    };
  }

  /** Keeps the unit on what it runs, if it may stay there, and reports the fault as the source's. */
  async function stay(request: UnitRequest, fault: string): Promise<Artifact | undefined> {
    if (recheck || request.change !== undefined || declared === undefined) return undefined;
    const kept = lastGoodOf(request, verify && (await signersFor(secrets, source, verify)));
    // A cluster that stayed behind its pin would vouch for a revision that it has never run.
    const pin = assignment.membership?.pins[streamIdOf(streamOf(remote, selector))];
    if (kept === undefined || (rollout && !sameContent(pin, kept))) return undefined;
    note.fault = fault;
    return kept;
  }

  async function followSecrets(request: UnitRequest): Promise<Artifact | Waiting> {
    const { deployed } = request;
    const asked = { ...request, stream: streamOf(remote, selector) };
    if (rollout) {
      const found = await headOrPin(context, asked, wantOf);
      if ("for" in found || !deployed || !sameContent(found, deployed)) return found;
      // The remote may no longer serve the pin, so the snapshot that the earlier credentials fetched stays in use.
      const isOnlyCopy =
        isRotated(deployed.mirror, found.mirror) && !(await ports.snapshots.load(found.mirror, found.pin));
      return isOnlyCopy ? { ...found, mirror: deployed.mirror } : found;
    }
    const want = await wantOf();
    const change = request.change ?? changeOfMirror(want.mirror, request);
    const found = await headOrPin(context, { ...asked, change }, async () => want);
    const isRefused = "for" in found && found.for === "remote" && deployed && isRotated(deployed.mirror, want.mirror);
    return (isRefused && (await stay(request, found.message))) || found;
  }

  async function locate(request: UnitRequest): Promise<Artifact | Waiting> {
    if (!assigned) {
      return followSecrets(request).catch(
        async (error: unknown) =>
          (error instanceof NoSecretError && (await stay(request, error.message))) || Promise.reject(error),
      );
    }
    // The assignment was fetched with the fleet's credentials, so a tenant's source gets it only if its own would do.
    if (declared?.tenants && assignment.artifact.mirror.secret !== undefined) {
      const own = await subscriber.locate({ ...(await wantOf()), change: request.change });
      if ("for" in own) return own;
    }
    const found = await fromAssignment(context, request);
    if ("for" in found) return found;
    // The same commit in a mirror of its own, which checks it against other keys, or fetches it with submodules.
    const signers = verify ? await signersFor(secrets, source, verify) : found.mirror.signers;
    if (!remote.submodules) return { ...found, mirror: { ...found.mirror, signers } };
    // The fleet's credentials may open other repositories, so only `flux-system` has them for submodules.
    const { mirror } = isBuiltIn(leaf.id) ? found : await wantOf();
    const rewrites = urlRewrites.length > 0 ? urlRewrites : undefined;
    return { ...found, mirror: { ...mirror, signers, submodules: true, rewrites } };
  }

  /** A mirror with secrets names its sources in its errors. One without is shared between namespaces, and names none. */
  function withAsker(found: Artifact | Waiting): Artifact | Waiting {
    const hasSecret = source.spec.secretRef ?? (source.kind !== "GitRepository" && source.spec.certSecretRef);
    if (assigned || hasSecret || !("for" in found) || found.for !== "remote") return found;
    return { ...found, message: `${found.message} (for ${describeUnit(leaf.id)}, which has no secretRef)` };
  }

  return { source, remote, selector, verify, assigned, locate: (request) => locate(request).then(withAsker) };
}
