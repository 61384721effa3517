import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, copyFile, mkdir, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { listenOnLoopback } from "../local/listen.ts";
import { installTools } from "../tools/install.ts";
import { bundleFunctions } from "./bundle.ts";
import { PROJECT_ROOT, readStack } from "./stack.ts";

async function buildLayer(directory: string): Promise<void> {
  const tools = await installTools("engine", { platform: "linux-64", progress: (line) => console.error(line) });
  await mkdir(join(directory, "bin"), { recursive: true });
  for (const tool of ["helm", "kustomize"]) {
    await copyFile(join(tools, tool), join(directory, "bin", tool));
    await chmod(join(directory, "bin", tool), 0o755);
  }
}

/**
 * osls asks CloudFormation whether a deployed stack already has the layer, to leave it out. Told that there is no stack,
 * it needs no account, and makes a package that is complete for any.
 */
async function packageWithoutAccount(args: readonly string[]): Promise<number> {
  const error = "<Error><Code>ValidationError</Code><Message>Stack with id fairlead does not exist</Message></Error>";
  const server = createServer((_, response) => response.writeHead(400).end(`<ErrorResponse>${error}</ErrorResponse>`));
  const port = await listenOnLoopback(server);
  const osls = spawn(
    process.execPath,
    [createRequire(import.meta.url).resolve("osls/bin/serverless.js"), "package", ...args],
    {
      cwd: PROJECT_ROOT,
      stdio: "inherit",
      env: {
        ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_"))),
        AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
        AWS_ACCESS_KEY_ID: "none",
        AWS_SECRET_ACCESS_KEY: "none",
        AWS_EC2_METADATA_DISABLED: "true",
      },
    },
  );
  await once(osls, "exit");
  server.close();
  return osls.exitCode ?? 1;
}

// `npm run package`: its arguments go to `osls package`.
const build = join(PROJECT_ROOT, ".build");
await rm(build, { recursive: true, force: true });
await bundleFunctions(Object.keys(readStack("dev").functions), join(build, "functions"));
await buildLayer(join(build, "layer"));
process.exitCode = await packageWithoutAccount(process.argv.slice(2));
