import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { oneLine } from "../../infra/cli/print.ts";
import { messageOf } from "../../shared/diagnostics/errors.ts";
import { handOverLive } from "./handover/live.ts";
import { compareBatch } from "./live/compare.ts";
import { inBatches, loadScenarios, selectScenarios } from "./live/scenarios.ts";
import { compareWithFlux } from "./render/compare.ts";
import { reportRenders } from "./render/report.ts";

const USAGE =
  "npm run conformance -- DIR ROOT, or -- --live|--record|--replay [--results FILE] [SCENARIO…], or -- --handover [--record]";

/** npm runs scripts in the project's folder, and says here where it was called. */
const fromCaller = (path) => resolve(process.env.INIT_CWD ?? ".", path);

const progress = (line) => console.error(`${Math.round(process.uptime())} s: ${line}`);

function controllersFolder() {
  const { FLUX_CONTROLLERS } = process.env;
  if (!FLUX_CONTROLLERS)
    throw new Error(
      "set FLUX_CONTROLLERS to a folder with source-controller, kustomize-controller and helm-controller",
    );
  return fromCaller(FLUX_CONTROLLERS);
}

async function compareScenarios(names, { replay, record, results: file }) {
  const controllers = replay ? undefined : controllersFolder();
  const results = [];
  for (const scenarios of inBatches(selectScenarios(await loadScenarios(), names)).values())
    results.push(...(await compareBatch(scenarios, { controllers, record, progress })));
  if (file) await writeFile(fromCaller(file), JSON.stringify(results, undefined, 2));
  for (const { name, faults } of results) for (const fault of faults) console.log(oneLine(`${name}: ${fault}`));
  const passed = results.filter(({ faults }) => faults.length === 0).length;
  console.log(`${passed} of ${results.length} scenarios differ only as docs/flux-compatibility.md lists.`);
  if (passed < results.length) process.exitCode = 1;
}

// Only an exit, not a signal, stops the `fairlead up` that a run has started.
process.once("SIGTERM", () => process.exit(143));

try {
  const flag = { type: "boolean" };
  const { values, positionals } = parseArgs({
    options: { live: flag, record: flag, replay: flag, handover: flag, results: { type: "string" } },
    allowPositionals: true,
  });
  const modes = [values.live, values.record, values.replay].filter(Boolean).length;
  if (values.handover) await handOverLive(positionals, { ...values, controllers: controllersFolder(), progress });
  else if (modes === 1) await compareScenarios(positionals, values);
  else if (modes > 1 || positionals.length !== 2)
    throw new Error(`expected a checkout and a root in it, or one mode: ${USAGE}`);
  else reportRenders(await compareWithFlux(fromCaller(positionals[0]), positionals[1]));
} catch (error) {
  console.error(`conformance: ${messageOf(error)}`);
  process.exitCode = 1;
}
