// Node strips no types under node_modules, which is where an installed Fairlead lives. Importing this file has them
// stripped from Fairlead's own files there. In a checkout it does nothing.
import { readFileSync } from "node:fs";
import module from "node:module";

const ROOT = new URL("../..", import.meta.url).href;

/**
 * Node calls the function experimental on standard error, which a user can do nothing about.
 * @param {string} source
 * @returns {string}
 */
function stripQuietly(source) {
  const { emitWarning } = process;
  process.emitWarning = () => undefined;
  try {
    return module.stripTypeScriptTypes(source);
  } finally {
    process.emitWarning = emitWarning;
  }
}

if (ROOT.includes("/node_modules/")) {
  module.registerHooks({
    load(url, context, nextLoad) {
      if (!url.startsWith(ROOT) || !url.endsWith(".ts")) return nextLoad(url, context);
      return { format: "module", source: stripQuietly(readFileSync(new URL(url), "utf8")), shortCircuit: true };
    },
  });
}
