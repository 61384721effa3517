import { resolve } from "node:path";
import { messageOf } from "../../shared/model/errors.ts";
import { describeUnit } from "../../shared/model/unit-id.ts";
import { oneLine } from "../cli/print.ts";
import { compareWithFlux, type Verdict } from "./compare.ts";

function report(verdicts: readonly Verdict[]): void {
  const count = (wanted: Verdict["outcome"]): number => verdicts.filter(({ outcome }) => outcome === wanted).length;
  for (const { id, outcome, message } of verdicts) {
    if (outcome === "different") console.log(oneLine(`different: ${describeUnit(id)}: ${message}`));
    if (outcome === "unbuilt") console.log(oneLine(`not built by flux: ${describeUnit(id)}: ${message}`));
  }
  const compared = count("equal") + count("different");
  console.log(
    `${count("equal")} of ${compared} Kustomizations that flux builds are equal. ` +
      `Not compared: ${count("unbuilt")} that flux cannot build, and ${count("remote")} that need a remote.`,
  );
  if (count("different") > 0 || compared === 0) process.exitCode = 1;
}

try {
  const [directory, root, ...rest] = process.argv.slice(2);
  if (directory === undefined || root === undefined || rest.length > 0) {
    throw new Error("expected a checkout and a root in it: npm run conformance -- DIR ROOT");
  }
  // npm runs scripts in the project's folder, and says here where it was called.
  report(await compareWithFlux(resolve(process.env.INIT_CWD ?? ".", directory), root));
} catch (error) {
  console.error(`conformance: ${messageOf(error)}`);
  process.exitCode = 1;
}
