import { median, startSite } from "../fleet.ts";
import { converge, idlePass, oneClusterFleet } from "../metered/apps.ts";
import { startStage } from "../metered/stage.ts";

const STARTS = 9;

export async function measure() {
  await using site = await startSite(["real"], oneClusterFleet());
  await using stage = await startStage(site);
  await converge(stage, site.clusters.get("real"));
  const functions = [
    { name: "webhook", targetMs: 150, first: "push", invoke: async () => (await stage.push({}))[0] },
    { name: "apply", targetMs: 400, first: "idle pass", invoke: () => idlePass(stage, "real") },
  ];
  const figures = [];
  for (const { name, targetMs, first, invoke } of functions) {
    const starts = [];
    for (let count = 0; count < STARTS; count++) {
      await stage.coolDown(name);
      starts.push(await invoke());
    }
    const readyMs = Math.round(median(starts.map(({ init }) => init.wallMs)));
    const doneMs = Math.round(median(starts.map(({ init, wallMs }) => init.wallMs + wallMs)));
    figures.push({
      work: `Cold start of \`${name}\``,
      measured: `${readyMs} ms; ${doneMs} ms to the end of its first ${first}`,
      target: `at most ${targetMs} ms`,
      met: readyMs <= targetMs,
    });
  }
  return figures;
}
