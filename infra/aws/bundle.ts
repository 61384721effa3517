import { join } from "node:path";
import { build } from "esbuild";
import { PROJECT_ROOT } from "./stack.ts";

export function bundleOf(directory: string, functionName: string): string {
  return join(directory, functionName, "index.mjs");
}

/** Makes each function one file with no imports but Node's own. Lambda and the local runtime run the same ones. */
export async function bundleFunctions(functionNames: readonly string[], directory: string): Promise<void> {
  await build({
    absWorkingDir: PROJECT_ROOT,
    entryPoints: functionNames.map((name) => ({ in: `functions/${name}.ts`, out: `${name}/index` })),
    outdir: directory,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    platform: "node",
    target: "node24",
    format: "esm",
    mainFields: ["module", "main"],
    // ssh2 tries these, and does without.
    external: ["cpu-features", "*.node"],
    define: { __dirname: "import.meta.dirname" },
    minifyWhitespace: true,
    minifySyntax: true,
    // CommonJS dependencies call `require` for Node's own modules.
    banner: {
      js: 'import{createRequire as createBundleRequire}from"node:module";const require=createBundleRequire(import.meta.url);',
    },
    logLevel: "error",
  });
}
