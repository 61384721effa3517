import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { PROJECT_ROOT } from "./stack.ts";

export function bundleOf(directory: string, functionName: string): string {
  return join(directory, functionName, "index.mjs");
}

/** esbuild drops unused members of a namespace only if it is imported as one. Three quarters of zod are unused. */
const shakeZod: Plugin = {
  name: "shake-zod",
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/](functions|shared)[\\/].*\.ts$/ }, async ({ path }) => ({
      loader: "ts",
      contents: (await readFile(path, "utf8")).replace(/^import \{ z \} from "zod";$/m, 'import * as z from "zod";'),
    }));
  },
};

/** `import` reads every export of one of Node's modules, and so loads the lazy ones: `node:http` has all of `fetch`. */
const requireBuiltins: Plugin = {
  name: "require-builtins",
  setup(bundler) {
    bundler.onResolve({ filter: /^(node:)?[a-z_/0-9]+$/ }, ({ path, kind }) =>
      kind === "import-statement" && isBuiltin(path) ? { path, namespace: "builtin" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

/** `KubeConfig` imports undici, a megabyte, for the typed API clients. Those are never used here. */
const dropUndici: Plugin = {
  name: "drop-undici",
  setup(bundler) {
    bundler.onResolve({ filter: /^undici$/ }, ({ path, importer }) =>
      /@kubernetes[\\/]client-node/.test(importer) ? { path, namespace: "dropped" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "dropped" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** Lambda and the local runtime both put a function's credentials into its environment, so it looks nowhere else. */
const onlyEnvironmentCredentials: Plugin = {
  name: "only-environment-credentials",
  setup(bundler) {
    bundler.onLoad({ filter: /credential-provider-node[\\/]dist-es[\\/]index\.js$/ }, () => ({
      contents: 'export { fromEnv as defaultProvider } from "@aws-sdk/credential-provider-env";',
    }));
  },
};

async function bundleFunction(name: string, directory: string): Promise<void> {
  await build({
    absWorkingDir: PROJECT_ROOT,
    entryPoints: { index: `functions/${name}.ts` },
    outdir: join(directory, name),
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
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
    plugins: [shakeZod, requireBuiltins, dropUndici, onlyEnvironmentCredentials],
    logLevel: "error",
  });
}

/**
 * Makes each function one folder with no imports but Node's own. What the source imports lazily has a file of its own,
 * which a cold start does not read. Lambda and the local runtime run the same ones.
 */
export async function bundleFunctions(functionNames: readonly string[], directory: string): Promise<void> {
  await Promise.all(functionNames.map((name) => bundleFunction(name, directory)));
}
