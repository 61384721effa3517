import pMap from "p-map";
import { digestOf } from "../model/digest.ts";
import type { Head } from "../model/mirror.ts";
import { type Rollout, type Wave, waveOf } from "../model/rollout.ts";
import { fleetStreamOf, headOf, streamIdOf } from "../model/stream.ts";
import { decideRollout } from "../rollout/decide.ts";
import type { Member } from "../rollout/member.ts";
import type { Move } from "../rollout/moves.ts";
import type { Ports } from "../scheduling/ports.ts";
import type { Assignment, AssignmentRecord } from "../state/fleet-records.ts";
import { OpenShelf } from "../state/open-shelf.ts";
import type { Shelf } from "../state/records.ts";
import {
  type Controls,
  NO_CONTROLS,
  type Progress,
  progresses,
  progressOf,
  ROLLOUT_PARTITION,
  rolloutControls,
  type Seat,
  type Standing,
  standings,
} from "../state/rollout-records.ts";

export interface RolloutInput {
  readonly rollouts: readonly Rollout[];
  readonly revision: Pick<Assignment, "artifact" | "selector">;
  readonly previous: ReadonlyMap<string, AssignmentRecord | undefined>;
  /** What each cluster would be given with no Rollout. */
  readonly atHead: ReadonlyMap<string, AssignmentRecord>;
  /** The cluster's assignment from an earlier revision. Undefined if that cannot be read, or cannot serve it. */
  readonly assignAt: (cluster: string, head: Head) => Promise<Assignment | undefined>;
}

interface Seated {
  readonly rollout: Rollout;
  readonly wave: Wave;
  readonly member: Member;
  readonly before: Assignment | undefined;
  readonly latest: Assignment;
}

interface Shelves {
  readonly standings: OpenShelf<Standing>;
  readonly progress: OpenShelf<Progress>;
  readonly controls: OpenShelf<Controls>;
}

const WRITE_CONCURRENCY = 16;

async function openShelves({ records }: Ports): Promise<Shelves> {
  const items = await records.partition(ROLLOUT_PARTITION);
  const open = async <T>(shelf: Shelf<T>): Promise<OpenShelf<T>> =>
    new OpenShelf(records, shelf, await records.pick(shelf, items));
  return { standings: await open(standings), progress: await open(progresses), controls: await open(rolloutControls) };
}

/** Waves go by the labels at the head, so that no commit has to pass a wave in order to mend the waves. */
function seatClusters({ rollouts, atHead, previous }: RolloutInput, shelves: Shelves, now: number): Seated[] {
  return [...atHead].flatMap(([name, latest]) => {
    if ("removed" in latest || latest.mode === "Observe") return [];
    const place = waveOf(rollouts, latest.labels);
    if (place === undefined) return [];
    const stored = previous.get(name);
    const before = stored && "roots" in stored ? stored : undefined;
    // Outside a wave the cluster moved freely, so whatever it said in an earlier one is void.
    const standing = stored && !before?.seat ? undefined : shelves.standings.get(name);
    const member: Member = {
      name,
      wave: place.wave.id,
      pins: before?.seat?.pins ?? (before ? { [streamIdOf(fleetStreamOf(before))]: headOf(before.artifact) } : {}),
      movedAt: before?.seat?.movedAt ?? now,
      steppedAt: before?.seat?.steppedAt,
      withheld: before ? before.seat?.withheld === true : standing?.streams === undefined,
      standing,
    };
    return [{ ...place, member, before, latest }];
  });
}

/** All but the connection comes from the revision that the cluster is pinned to. */
async function assignSeated(input: RolloutInput, seated: Seated, move: Move, now: number): Promise<Assignment> {
  const { rollout, wave, member, before, latest } = seated;
  const fleetId = streamIdOf(fleetStreamOf(input.revision));
  const pin = move.pins[fleetId];
  const running = member.withheld ? undefined : before;
  const isHead = pin?.revision === latest.artifact.revision;
  const pinned = isHead
    ? { ...latest, artifact: { ...latest.artifact, ...pin } }
    : pin && (await input.assignAt(member.name, pin));
  const content = pinned ?? running ?? latest;
  const stays = pinned === undefined && running !== undefined && streamIdOf(fleetStreamOf(running)) === fleetId;
  const pins = stays ? { ...move.pins, [fleetId]: headOf(running.artifact) } : move.pins;
  const joining = running ? running.seat?.joining && running.artifact.revision === content.artifact.revision : true;
  const seat: Seat = {
    rollout: rollout.name,
    wave: wave.id,
    soakMs: wave.soakMs,
    pins,
    movedAt: digestOf(pins) === digestOf(before?.seat?.pins) ? member.movedAt : now,
    steppedAt: stays ? member.steppedAt : move.steppedAt,
    withheld: pinned || running ? undefined : true,
    joining: joining || undefined,
  };
  return { ...content, connection: latest.connection, mode: undefined, seat };
}

async function dropUnless<T>(shelf: OpenShelf<T>, isKept: (id: string) => boolean): Promise<void> {
  const doomed = shelf.entries().filter(([id]) => !isKept(id));
  await pMap(doomed, ([id]) => shelf.delete(id), { concurrency: WRITE_CONCURRENCY });
}

/** Holds each cluster in a wave to what its Rollout allows, and stores the Rollouts' progress. */
export async function planRollouts(
  ports: Ports,
  input: RolloutInput,
): Promise<{ assignments: Map<string, AssignmentRecord>; dueAt: number }> {
  const { rollouts, revision, atHead } = input;
  const shelves = await openShelves(ports);
  const now = ports.clock.now();
  const all = seatClusters(input, shelves, now);
  const fleet = { stream: fleetStreamOf(revision), head: headOf(revision.artifact) };
  const assignments = new Map<string, AssignmentRecord>(
    atHead.entries().map(([name, one]) => [name, "removed" in one ? one : { ...one, seat: undefined }]),
  );
  const decided = new Map<string, Progress>();
  let dueAt = Number.POSITIVE_INFINITY;
  for (const { name, waves: stated } of rollouts) {
    // A record that cannot be read may hold a pause or a halt.
    const barred = shelves.controls.blocked(name) ?? shelves.progress.anyBlocked(`${name}/`);
    const waves = barred === undefined ? stated : stated.map((wave) => ({ ...wave, barred }));
    const seated = all.filter(({ rollout }) => rollout.name === name);
    const members = seated.map(({ member }) => member);
    const progress = progressOf(name, shelves.progress.entries());
    const controls = shelves.controls.get(name) ?? NO_CONTROLS;
    const decision = decideRollout({ waves, members, fleet, progress, controls, now });
    for (const [streamId, value] of decision.progress) decided.set(`${name}/${streamId}`, value);
    for (const one of seated) {
      const move = decision.moves.get(one.member.name) ?? one.member;
      assignments.set(one.member.name, await assignSeated(input, one, move, now));
    }
    dueAt = Math.min(dueAt, decision.dueAt);
  }

  await pMap(decided, ([id, value]) => shelves.progress.set(id, value), { concurrency: WRITE_CONCURRENCY });
  const heard = new Set(all.filter(({ member }) => member.standing).map(({ member }) => member.name));
  await dropUnless(shelves.standings, (name) => heard.has(name));
  await dropUnless(shelves.progress, (id) => decided.has(id));
  await dropUnless(shelves.controls, (name) => rollouts.some((rollout) => rollout.name === name));
  return { assignments, dueAt };
}
