import { startFairleadEngine } from "./engines/fairlead.ts";
import { startFluxEngine } from "./engines/flux.ts";
import { startLoopEngine } from "./engines/loop.ts";
import { startSite } from "./fleet.ts";
import { CLUSTER, EMPTY_FLEET } from "./workloads.ts";

const { FLUX_CONTROLLERS } = process.env;
const PEER = FLUX_CONTROLLERS ? "Flux" : "loop";
const startPeer = (site) => (FLUX_CONTROLLERS ? startFluxEngine(site, FLUX_CONTROLLERS) : startLoopEngine(site));

export const seconds = (ms) => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;

/** Calls `measure` with a warm engine on a new API server. */
async function on(startEngine, measure) {
  await using site = await startSite([CLUSTER], EMPTY_FLEET);
  const engine = await startEngine(site);
  const commit = await site.repository.git("rev-parse", "HEAD");
  await engine.ready({ commit, kind: "Kustomization", names: ["flux-system"] });

  /** Pushes, and answers the time from the webhook until `seen` ends or, without it, the units report the commit. */
  async function deliver(files, units, seen) {
    const work = { ...units, commit: await site.repository.commit(files) };
    const start = performance.now();
    await engine.announce(work);
    await (seen ? seen() : engine.ready(work));
    const ms = performance.now() - start;
    if (seen) await engine.ready(work);
    return ms;
  }
  return await measure({ site, engine, deliver, cluster: site.clusters.get(CLUSTER) });
}

export const onFairlead = (measure) => on(startFairleadEngine, measure);
export const onPeer = (measure) => on(startPeer, measure);

/** The figure for work that Fairlead is to do `factor` times as fast as Flux. */
export function compared(work, ourMs, peerMs, factor) {
  return {
    work,
    measured: `${seconds(ourMs)}, ${(peerMs / ourMs).toFixed(1)} times as fast`,
    peer: `${PEER}: ${seconds(peerMs)}`,
    target: factor === 1 ? "no slower than Flux" : `${factor} times as fast as Flux`,
    met: FLUX_CONTROLLERS ? ourMs * factor <= peerMs : undefined,
  };
}
