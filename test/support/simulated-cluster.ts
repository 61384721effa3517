import { expect } from "vitest";
import { readStack } from "../../infra/aws/stack.ts";
import { sha256 } from "../../shared/formats/digest.ts";
import { readClusterStatus } from "../../shared/operate/status/status.ts";
import { wake } from "../../shared/scheduling/wake.ts";
import { mirrorDirectory } from "../../shared/store/records/mirrors.ts";
import { mirrorKey } from "../../shared/store/values/key.ts";
import { mirrorIdOf } from "../../shared/store/values/mirror.ts";
import { busyKeysOf, eventually } from "../simulation/checks/eventually.ts";
import { chartFiles } from "../simulation/files.ts";
import { World } from "../simulation/world.ts";
import { cluster, configMap, gitRepository, kustomization } from "./manifests.ts";

const stack = readStack("test");
const NAMESPACE = { namespace: "flux-system" };
const sourceRef = (name) => ({ kind: "GitRepository", name });
export const mapIn = (folder, value = "0") => ({ [`${folder}/map.yaml`]: configMap(folder, { value }, NAMESPACE) });
export const commitOf = (name) => sha256(name).slice(0, 40);

/** `apps` waits for `count` units and a release. `far` has another source. */
function filesOf({ remotes }, count, more) {
  const names = Array.from({ length: count }, (_, index) => `app-${index}`);
  const release = {
    apiVersion: "helm.toolkit.fluxcd.io/v2",
    kind: "HelmRelease",
    metadata: { name: "web", ...NAMESPACE },
    spec: {
      interval: "1h",
      values: { text: "a", setting: "b" },
      chart: { spec: { chart: "./web", sourceRef: sourceRef("flux-system") } },
    },
  };
  return Object.assign(
    {
      "fleet/a.yaml": cluster("a", { path: "./root" }),
      "root/apps.yaml": kustomization("apps", { wait: true }),
      "root/source.yaml": gitRepository("other", remotes.apps.url),
      "root/far.yaml": kustomization("far", { sourceRef: sourceRef("other") }),
      "apps/web.yaml": release,
    },
    chartFiles("1.0.0", {}),
    ...names.map((name) => ({ [`apps/${name}.yaml`]: kustomization(name), ...mapIn(name) })),
    more,
  );
}

/** Runs `story` against the whole engine, in the simulation's world with no faults, once the first commit is deployed. */
export async function play(count, story, extra = {}, clusters = ["a"]) {
  const world = new World(1, stack, clusters);
  world.faults.stop();
  const ports = world.operator();
  const commits = new Map();
  let writes = [];
  for (const method of ["put", "delete"]) {
    const write = world.table[method];
    world.table[method] = (item, ...rest) => {
      writes.push(`${item.pk} ${item.sk}`);
      return write(item, ...rest);
    };
  }
  const add = (remote, name, files) => {
    const texts = Object.entries(files).map(([path, it]) => [path, typeof it === "string" ? it : JSON.stringify(it)]);
    commits.set(`main@sha1:${commitOf(name)}`, name);
    world.remotes[remote].push("main", commitOf(name), Object.fromEntries(texts));
  };
  const rest = async () => expect(await eventually(world, () => busyKeysOf(world))).toEqual([]);
  /** Answers the addresses of the writes that the commit causes. */
  const push = async (name, more, remote = "fleet") => {
    writes = [];
    add(remote, name, remote === "fleet" ? filesOf(world, count, { ...extra, ...more }) : more);
    for (const { value } of (await ports.records.list(mirrorDirectory)).found.values())
      if (value.url === world.remotes[remote].url) await wake(ports, mirrorKey(mirrorIdOf(value)));
    await rest();
    return writes.toSorted();
  };
  const shown = async () => {
    const { units } = await readClusterStatus(ports, "a");
    return Object.fromEntries(units.map((unit) => [unit.name, `${unit.state} ${commits.get(unit.revision)}`]));
  };
  let isOver = false;
  const playing = (async () => {
    add("apps", "far 1", mapIn("far"));
    add("fleet", "first", filesOf(world, count, extra));
    world.lambda.startSchedule();
    await world.clock.sleep(30_000);
    await rest();
    return story({ world, ports, push, shown, rest });
  })();
  const end = () => {
    isOver = true;
  };
  playing.then(end, end);
  await world.clock.run(() => !isOver);
  expect(world.violation).toBeUndefined();
  return playing;
}
