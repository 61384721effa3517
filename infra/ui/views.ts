import { printableUrl } from "../../shared/formats/repository-url.ts";
import { frequenciesOf, type MirrorUser, mirrorUsersOf } from "../../shared/operate/apps/apps.ts";
import { type FleetUnits, followUnits } from "../../shared/operate/apps/fleet-units.ts";
import type { LiveAccess } from "../../shared/operate/live/live-unit.ts";
import { explain } from "../../shared/operate/why.ts";
import type { RolloutReport, SourceReport } from "../../shared/rollout/controls/rollouts.ts";
import { listDeadLetters } from "../../shared/scheduling/dead-letters.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { type MirrorWithState, readMirrors } from "../../shared/store/records/mirrors.ts";
import { shortRevision } from "../../shared/store/values/stream.ts";
import { appViewsOf, progressOf } from "./app-views.ts";
import { readClusterView, readUnitView } from "./cluster-view.ts";
import { FleetFollower } from "./fleet-follower.ts";

type Query = Readonly<Record<string, string>>;

const MOST_USERS = 3;

function mirrorViewOf({ id, kind, url, secret = "", state: stored }: MirrorWithState) {
  const heads = Object.values(stored?.heads ?? {});
  const errors = [stored, ...heads].flatMap((one) => (one && "error" in one && one.error ? [one.error] : []));
  const revisions = heads.flatMap((head) =>
    "pin" in head ? [`${head.pin.by === "chart" ? `${head.pin.chart} ` : ""}${shortRevision(head.revision)}`] : [],
  );
  const checked = stored ? "Ready" : "Waiting";
  const state = errors.length > 0 ? "Failed" : checked;
  return { id, kind, url: printableUrl(url), secret, state, revisions: [...new Set(revisions)].sort(), errors };
}

/** The first few of a mirror's users. Its own page has all. */
function usageOf(users: readonly MirrorUser[]) {
  const units = frequenciesOf(users.flatMap((one) => one.units));
  return {
    clusters: users.slice(0, MOST_USERS).map(({ cluster }) => cluster),
    clusterCount: users.length,
    units: units.slice(0, MOST_USERS).map(([id]) => id),
    unitCount: units.length,
  };
}

async function readMirrorViews({ records }: Ports, units: FleetUnits) {
  const users = mirrorUsersOf(units);
  const mirrors = (await readMirrors(records))
    .map((mirror) => ({ ...mirrorViewOf(mirror), usage: usageOf(users.get(mirror.id) ?? []) }))
    .sort((a, b) => Math.sign(b.errors.length) - Math.sign(a.errors.length) || a.url.localeCompare(b.url));
  return { mirrors, ...progressOf(units) };
}

async function readMirrorView({ records }: Ports, units: FleetUnits, id: string) {
  const [mirror] = await readMirrors(records, [id]);
  return mirror && { ...mirrorViewOf(mirror), users: mirrorUsersOf(units).get(id) ?? [], ...progressOf(units) };
}

function withShortRevisions(rollout: RolloutReport): RolloutReport {
  const shorten = (one: SourceReport) => ({
    ...one,
    revision: shortRevision(one.revision),
    head: shortRevision(one.head),
  });
  return { ...rollout, waves: rollout.waves.map((wave) => ({ ...wave, sources: wave.sources.map(shorten) })) };
}

/** What `GET /api/NAME` answers, by name. Undefined if the query names nothing. */
export function viewsOf(ports: Ports, access: LiveAccess, title: string, flags: readonly string[] = []) {
  const fleet = new FleetFollower(ports);
  const unitsOn = followUnits(ports);
  const readUnits = async (): Promise<FleetUnits> => unitsOn((await fleet.next()).clusters);
  return {
    ...appViewsOf(ports, access, readUnits),
    target: async () => ({ title }),
    fleet: () => fleet.next(),
    cluster: ({ cluster = "" }: Query) => readClusterView(ports, cluster),
    unit: ({ cluster = "", unit = "" }: Query) => readUnitView(ports, cluster, unit),
    why: ({ cluster = "", unit }: Query) => explain(ports, cluster, unit || undefined, flags),
    rollouts: async () => {
      const { rollouts, invalid } = await fleet.rollouts();
      return { rollouts: rollouts.map(withShortRevisions), invalid };
    },
    mirrors: async () => readMirrorViews(ports, await readUnits()),
    mirror: async ({ id = "" }: Query) => readMirrorView(ports, await readUnits(), id),
    "dead-letters": () => listDeadLetters(ports),
  };
}

export type ViewName = keyof ReturnType<typeof viewsOf>;
export type View<N extends ViewName> = NonNullable<Awaited<ReturnType<ReturnType<typeof viewsOf>[N]>>>;
