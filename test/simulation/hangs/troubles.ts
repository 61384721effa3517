import { MINUTE } from "../virtual-clock.ts";

const SECOND = 1000;
/** A push takes about two seconds here. One hanging call takes 10 or more, and every worker would meet several. */
const PUSH_MS = 9 * SECOND;

async function within({ clock }, limitMs, isDone) {
  for (const deadline = clock.now() + limitMs; !isDone() && clock.now() < deadline; ) await clock.sleep(SECOND / 2);
  return isDone();
}

/** Rule 2. Pushes a commit, and requires that the healthy cluster gets this ConfigMap's part of it in time. */
async function push({ world, fleet }, change = {}, { name = "mark", limitMs = PUSH_MS } = {}) {
  const { mark, releases } = fleet.commit(change);
  const [key, value] = name === "mark" ? ["mark", mark] : ["text", releases[name].text];
  if (await within(world, limitMs, () => fleet.healthy.objects.get(`configmaps/${name}`)?.data[key] === value)) return;
  world.violate("Isolated", `${name} on ${fleet.healthy.name} is not ${value} after ${limitMs / SECOND} s`);
}

function hang({ trace }, hosts, silenceMs = () => Number.POSITIVE_INFINITY) {
  for (const host of hosts) host.silenceMs = silenceMs;
  trace.event(`${hosts.map(({ name }) => name).join(", ")} begin to hang`, "hangs");
}

async function pushAtOddTimes(scene) {
  const { world, random } = scene;
  for (let left = 4; left > 0; left--) {
    await world.clock.sleep(random.between(0, random.pick([SECOND, 20 * SECOND, MINUTE])));
    await push(scene);
  }
}

/**
 * What goes wrong for some, and must not keep the others waiting. `size` is for `Fleet`, and `first` is the first commit.
 * The fleet has converged when `play` begins, and no other fault happens meanwhile.
 */
export const TROUBLES = [
  {
    size: { clusters: 12 },
    async play(scene) {
      hang(scene.world, scene.fleet.clusters);
      await pushAtOddTimes(scene);
    },
  },
  {
    size: { remotes: 10 },
    async play(scene) {
      const { world, fleet } = scene;
      hang(world, fleet.remotes);
      await within(world, MINUTE, () => fleet.remotes.some(({ silentCalls }) => silentCalls > 0));
      await push(scene);
      await pushAtOddTimes(scene);
    },
  },
  // Clusters that answer the first call and no other hold their workers, until they are known to fail.
  {
    size: { clusters: 3 },
    async play(scene) {
      const { world, fleet } = scene;
      hang(world, fleet.clusters, (isFirstCall) => (isFirstCall ? 0 : Number.POSITIVE_INFINITY));
      fleet.commit();
      await within(world, 10 * MINUTE, () =>
        fleet.clusters.every(({ name }) => world.keys.find(`cluster/${name}`).failure),
      );
      await pushAtOddTimes(scene);
    },
  },
];
