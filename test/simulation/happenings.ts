import { configMap } from "../support/manifests.ts";
import { EDITS } from "./edits.ts";
import { ownerOf } from "./intent.ts";

export const DAMAGED = "{damaged";

export function foreignObject(name, labels) {
  return configMap(name, { foreign: "yes" }, { namespace: "flux-system", labels });
}

function edited({ authors }, random, edits) {
  const intent = structuredClone(authors.intent);
  const edit = () => EDITS[random.pick(edits)](intent, { random, authors, stamp: authors.nextStamp() });
  return [intent, Array.from({ length: random.between(1, 3) }, edit).join("; ")];
}

/** What the authors of the repositories do. `edits` names those that this seed makes. */
export const PUSHES = {
  commit: (world, random, edits) => world.authors.commit(...edited(world, random, edits)),
  amend: (world, random, edits) =>
    world.authors.commit(...edited(world, random, edits), { dropped: random.between(1, 2) }),
  revert({ authors }) {
    const { intent, commit } = authors.history.at(-2) ?? authors.history[0];
    authors.commit(intent, `revert to ${commit.slice(0, 7)}`);
  },
  reset({ authors, remotes }) {
    const earlier = authors.history.find(({ commit }) => commit === remotes.fleet.commitsOf("main").at(-2));
    if (earlier) authors.commit(earlier.intent, "reset", { dropped: 2, commit: earlier.commit });
  },
  advance({ authors }, random) {
    const { app, web } = authors.intent;
    if (web.range !== "git" && random.chance(0.5)) authors.advance(web);
    else authors.advance(app, { dropped: random.between(0, 1) });
  },
};

/** What befalls the fleet from outside. */
export const MISHAPS = {
  wipeQueues({ queues, trace }) {
    queues.wipe();
    trace.event("the queues are wiped", "wiped queues");
  },
  wipeBucket({ bucket, lambda, trace }) {
    bucket.wipe();
    lambda.coolDown();
    trace.event("the bucket is wiped", "wiped buckets");
  },
  clusterOutage: ({ faults, clusters }, random) => faults.takeDown(random.pick(Object.values(clusters)), random),
  remoteOutage({ faults, remotes, authors }, random) {
    const { app, web } = authors.intent;
    faults.takeDown(remotes[random.pick(["fleet", app.repository, web.repository])], random);
  },
  /** Someone puts an object of their own under a name that has left Git, perhaps before it is pruned. */
  takeOver({ clusters, authors, trace, takenOver }, random) {
    const names = authors.history.flatMap(({ intent }) => Object.keys(intent.objects));
    const name = random.pick(names.filter((one) => !ownerOf(authors.intent, `configmaps/${one}`)));
    if (name === undefined) return;
    for (const cluster of Object.values(clusters)) cluster.create(`configmaps/${name}`, foreignObject(name));
    takenOver.add(`configmaps/${name}`);
    trace.event(`someone else creates ${name}`, "foreign objects");
  },
  /** Not a record that alone says what a cluster owns: losing one of those leaves objects behind, by design. */
  damageRecord({ table, trace, noise }) {
    const candidates = table
      .all()
      .filter(({ pk, sk }) => !pk.startsWith("inventory/") && !sk.startsWith("declaration#"));
    const item = noise.pick(candidates);
    if (item === undefined) return;
    void table.put({ ...item, data: DAMAGED, etag: `damaged ${item.etag}` }, "none");
    trace.event(`the record ${item.pk} ${item.sk} is damaged`, "damaged records");
  },
};
