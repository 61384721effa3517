import { spawnSync } from "node:child_process";
import { chmod, copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { installTools } from "../tools/install.ts";
import { bundleFunctions } from "./bundle.ts";
import { PROJECT_ROOT, readStack } from "./stack.ts";

// `npm run package`: its arguments go to `osls package`.
const build = join(PROJECT_ROOT, ".build");
await rm(build, { recursive: true, force: true });
await bundleFunctions(Object.keys(readStack("dev").functions), join(build, "functions"));

const tools = await installTools("engine", { platform: "linux-64", progress: (line) => console.error(line) });
await mkdir(join(build, "layer", "bin"), { recursive: true });
for (const tool of ["helm", "kustomize"]) {
  await copyFile(join(tools, tool), join(build, "layer", "bin", tool));
  await chmod(join(build, "layer", "bin", tool), 0o755);
}

const osls = join(PROJECT_ROOT, "node_modules", "osls", "bin", "serverless.js");
const { status } = spawnSync(process.execPath, [osls, "package", ...process.argv.slice(2)], {
  cwd: PROJECT_ROOT,
  stdio: "inherit",
  env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true" },
});
process.exitCode = status ?? 1;
