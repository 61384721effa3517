import { digestOf } from "../../shared/formats/digest.ts";
import { appsOf, frequenciesOf, type Instance, instancesOf, versionOf } from "../../shared/operate/apps/apps.ts";
import type { FleetUnits } from "../../shared/operate/apps/fleet-units.ts";
import { type LiveAccess, readImages, readLiveUnit } from "../../shared/operate/live/live-unit.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { BackgroundReads } from "../../shared/system/background-reads.ts";

type Query = Readonly<Record<string, string>>;

const AT_ONCE = 8;
const LIVE_KEPT_MS = 3000;
const MIN_IMAGES_KEPT_MS = 10_000;
/** So that an open page signs in to two clusters a second, once it has read them all. */
const IMAGES_KEPT_MS_PER_CLUSTER = 500;

export function progressOf({ unread, error }: FleetUnits) {
  return { unread, error };
}

/** The views that are read from clusters, or from every cluster's records. Each answers with what has been read so far. */
export function appViewsOf(ports: Ports, access: LiveAccess, readUnits: () => Promise<FleetUnits>) {
  const liveUnits = new BackgroundReads<Awaited<ReturnType<typeof readLiveUnit>>>(ports.clock, AT_ONCE);
  const images = new BackgroundReads<string[]>(ports.clock, AT_ONCE);

  /** The images that were read under another version or state are not this one's. */
  function withImages(app: string, instance: Instance, keptMs: number) {
    const { cluster, state, revision, chart } = instance;
    const read = (): Promise<string[]> => readImages(ports, access, cluster, app);
    const reading =
      state === "Unreachable"
        ? { error: "the cluster is unreachable" }
        : images.peek(digestOf([app, cluster, state, revision, chart]), { keptMs, read });
    return {
      ...instance,
      images: reading && "value" in reading ? reading.value : undefined,
      imagesError: reading && "error" in reading ? reading.error : undefined,
    };
  }

  return {
    live: async ({ cluster = "", unit = "" }: Query) => {
      const read = () => readLiveUnit(ports, access, cluster, unit);
      return { reading: liveUnits.peek(digestOf([cluster, unit]), { keptMs: LIVE_KEPT_MS, read }) };
    },
    apps: async () => {
      const units = await readUnits();
      return { apps: appsOf(units), ...progressOf(units) };
    },
    app: async ({ unit = "" }: Query) => {
      const units = await readUnits();
      const found = instancesOf(units, unit);
      const keptMs = Math.max(MIN_IMAGES_KEPT_MS, found.length * IMAGES_KEPT_MS_PER_CLUSTER);
      const instances = found.map((instance) => withImages(unit, instance, keptMs));
      const versions = [...Map.groupBy(instances, versionOf)].map(([version, group]) => ({
        version,
        states: frequenciesOf(group.map(({ state }) => state)),
        clusters: group.length,
        images: frequenciesOf(group.flatMap((one) => one.images ?? [])),
        withoutImages: group.filter((one) => one.images === undefined).length,
      }));
      return { instances, versions: versions.sort((a, b) => b.clusters - a.clusters), ...progressOf(units) };
    },
  };
}
