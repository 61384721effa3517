import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

/** Public YAML that lies beside the checkout, not in it. */
export const PUBLIC_DATA = join(import.meta.dirname, "../../../shared/data");

export function skipWithoutPublicData({ skip }) {
  skip(!existsSync(PUBLIC_DATA), "the public data (../shared/data) is not beside this checkout");
}

/** The files under a folder, by path, for a commit. */
export function filesUnder(folder, prefix = "") {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [prefix + relative(folder, path), readFileSync(path)]));
}
