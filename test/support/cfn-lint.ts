import { join } from "node:path";
import { installTools } from "../../infra/tools/install.ts";
import { run } from "./world.ts";

/** What cfn-lint finds in a template file: errors and warnings. */
export async function cfnLint(file) {
  // conda-forge's launcher does not work.
  const main = "from cfnlint.runner import main; main()";
  const args = ["-c", main, "--format", "json", "--template", file];
  const { stdout, stderr } = await run(join(await installTools("lint"), "python"), args);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).map(({ Rule, Location, Message }) => `${Rule.Id} ${Location.Path?.join(".")}: ${Message}`);
}
