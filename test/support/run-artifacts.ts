import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { startRuntime } from "../../infra/local/runtime.ts";

// A process that runs unzipped artifacts as a local runtime. Its argument is the runtime's options, as JSON.
const options = JSON.parse(process.argv[2]);
const refusal = await writeFile(join(options.bundles, "probe"), "").catch(({ code }) => code);
if (refusal !== "EROFS") throw new Error("the artifacts' folder can be written to");
const runtime = await startRuntime(options);
process.once("SIGTERM", () => runtime.stop().then(() => process.exit()));
