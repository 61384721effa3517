import { InputError } from "../model/errors.ts";
import type { Head } from "../model/mirror.ts";
import type { Wave } from "../model/rollout.ts";
import { headOf, shortRevision } from "../model/stream.ts";
import type { Controls, Grant, Progress } from "../state/rollout-records.ts";
import { activeLane } from "./clearance.ts";

export interface Promotion {
  /** A wave's name. By default, the first that has something to promote. */
  readonly wave?: string | undefined;
  /** A version, or the start of a commit id or digest. By default, all that waits. */
  readonly revision?: string | undefined;
  readonly force?: boolean | undefined;
}

const SHORTEST_ID = 7;

function isNamed({ revision }: Head, text: string | undefined): boolean {
  const id = revision.slice(revision.lastIndexOf(":") + 1);
  if (text === undefined || text === revision || text === revision.split("@")[0]) return true;
  return text.length >= SHORTEST_ID && (id.startsWith(text) || (text.includes(":") && revision.startsWith(text)));
}

function promotable(progress: Progress, wave: Wave, earlier: readonly Wave[], asked: Promotion): Head | undefined {
  const lane = activeLane(progress, wave);
  if (asked.force) {
    const since = lane?.target?.since ?? -1;
    const isHeldUp = lane?.stopped !== undefined && lane.phase !== "Halted";
    const held = progress.revisions.filter((one) => one.since > since || (one.since === since && isHeldUp));
    return lane && held.find((revision) => isNamed(revision, asked.revision));
  }
  // The commit that is promoted may bring in a stream that only the earlier waves use so far.
  const soaking = earlier.map((one) => activeLane(progress, one)).findLast((one) => one?.phase === "Soaking");
  const offer = lane ? lane.offer : soaking?.target;
  return offer && isNamed(offer, asked.revision) ? offer : undefined;
}

/**
 * What a promotion grants to which wave.
 * @throws InputError if there is nothing to promote, or `force` could mean several revisions.
 */
export function grantsFor(
  waves: readonly Wave[],
  progress: ReadonlyMap<string, Progress>,
  asked: Promotion,
): { wave: Wave; grants: Grant[] } {
  const chosen = waves.filter(({ name }) => asked.wave === undefined || name === asked.wave);
  if (chosen.length === 0) {
    throw new InputError(`there is no wave "${asked.wave}"; the waves are ${waves.map(({ name }) => name).join(", ")}`);
  }
  for (const wave of chosen) {
    const grants = [...progress].flatMap(([stream, one]): Grant[] => {
      const head = promotable(one, wave, waves.slice(0, waves.indexOf(wave)), asked);
      return head ? [{ wave: wave.id, stream, head: headOf(head), force: asked.force === true }] : [];
    });
    if (asked.force && asked.revision === undefined && grants.length > 1) {
      const revisions = grants.map(({ head }) => shortRevision(head.revision)).join(", ");
      throw new InputError(`several revisions wait for wave ${wave.name} (${revisions}); name one with --revision`);
    }
    if (grants.some(({ stream }) => progress.get(stream)?.lanes[wave.id])) return { wave, grants };
  }
  const what = asked.revision === undefined ? "nothing" : `no revision "${asked.revision}"`;
  const hint = asked.force ? "" : ", and --force passes over waves that are not healthy";
  throw new InputError(`${what} waits to be promoted; \`fairlead rollout status\` shows each wave${hint}`);
}

/** A wave holds one grant for each stream that is still in use. */
export function withGrants(
  controls: Controls,
  grants: readonly Grant[],
  progress: ReadonlyMap<string, Progress>,
): Controls {
  const isKept = ({ wave, stream }: Grant): boolean =>
    progress.has(stream) && !grants.some((grant) => grant.wave === wave && grant.stream === stream);
  return { ...controls, grants: [...controls.grants.filter(isKept), ...grants] };
}
