import { startSite } from "../fleet.ts";
import { converge, idlePass, oneClusterFleet } from "../metered/apps.ts";
import { startStage } from "../metered/stage.ts";
import { awsCallsOf } from "../metered/usage.ts";

/** The API server's audit log counts the requests. */
async function countIdlePass(options) {
  await using site = await startSite(["real"], oneClusterFleet(options));
  await using stage = await startStage(site);
  const apiServer = site.clusters.get("real");
  await converge(stage, apiServer);
  const before = (await apiServer.requests()).length;
  const pass = await idlePass(stage, "real");
  const requests = (await apiServer.requests()).slice(before);
  return {
    requests: requests.length,
    writes: requests.filter(({ verb }) => verb !== "get" && verb !== "list").length,
    processes: pass.tools.length,
    awsCalls: awsCallsOf(pass).length,
  };
}

export async function measure() {
  const small = await countIdlePass({ apps: 2, objects: 7 });
  const { requests, writes, processes, awsCalls } = await countIdlePass({ apps: 20, objects: 10 });
  return [
    {
      work: "Idle pass over 20 units and 200 objects of 7 kinds",
      measured: `${writes} cluster writes, ${processes} child processes, ${requests} cluster requests and ${awsCalls} AWS calls; ${small.requests} and ${small.awsCalls} for 2 units and 14 objects`,
      target: "no cluster write, no child process; requests grow with kinds, not objects",
      met: writes === 0 && processes === 0 && requests <= small.requests,
    },
  ];
}
