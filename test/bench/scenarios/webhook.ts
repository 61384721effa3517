import { setTimeout as sleep } from "node:timers/promises";
import { configMap, yaml } from "../../support/manifests.ts";
import { compared, onFairlead, onPeer } from "../contest.ts";
import { median, until } from "../fleet.ts";
import { appObjects, kustomizationFiles } from "../workloads.ts";

const [WARM_UP, PUSHES] = [4, 21];
const units = { kind: "Kustomization", names: ["app"] };
const settings = (push) => yaml(configMap("app", { push: String(push) }));

async function latency({ deliver, cluster }) {
  await deliver(
    kustomizationFiles(units.names, (name) => ({ ...appObjects(name), "settings.yaml": settings(-1) })),
    units,
  );
  const times = [];
  for (let push = 0; push < WARM_UP + PUSHES; push++) {
    const hasChanged = async () =>
      (await cluster.request("GET", "/api/v1/namespaces/default/configmaps/app")).body.data.push === String(push);
    const seen = () => until("the object changes", hasChanged, { everyMs: 10 });
    times.push(await deliver({ "apps/app/settings.yaml": settings(push) }, units, seen));
    await sleep(300);
  }
  return median(times.slice(WARM_UP));
}

export async function measure() {
  const [ours, peers] = [await onFairlead(latency), await onPeer(latency)];
  const figure = compared(`Webhook to object changed, warm, median of ${PUSHES}`, ours, peers, 1);
  return [{ ...figure, target: `at most 1 s, and ${figure.target}`, met: ours <= 1000 && figure.met }];
}
