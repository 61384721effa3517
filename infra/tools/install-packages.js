// Runs before `npm start` and `npm test`, so that a fresh clone needs no other command. It may find no packages and an
// old Node: keep it plain JavaScript for Node 20, with no imports but Node's own.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {Record<string, {version?: string, integrity?: string, optional?: boolean}>} Packages */

const root = fileURLToPath(new URL("../..", import.meta.url));
const modules = join(root, "node_modules");

/**
 * @param {string} lockFile
 * @returns {Packages | undefined} undefined if the file is missing or damaged
 */
function readPackages(lockFile) {
  try {
    return JSON.parse(readFileSync(lockFile, "utf8")).packages;
  } catch {
    return undefined;
  }
}

/** @returns {boolean} */
function isInstalled() {
  const wanted = readPackages(join(root, "package-lock.json"));
  // npm writes this list last, so an interrupted install has none.
  const installed = readPackages(join(modules, ".package-lock.json"));
  if (wanted === undefined || installed === undefined) return false;

  const nothingMissing = Object.entries(wanted).every(
    ([path, { optional }]) => path === "" || optional || path in installed,
  );
  const nothingDifferent = Object.entries(installed).every(
    ([path, { version, integrity }]) =>
      wanted[path]?.version === version && wanted[path]?.integrity === integrity && existsSync(join(root, path)),
  );
  // An install script fetches Node 24, so `--ignore-scripts` leaves a complete list and no binary.
  return nothingMissing && nothingDifferent && existsSync(join(modules, "node", "bin", "node"));
}

/** @returns {number} the exit code */
function install() {
  console.error("Installing npm packages (npm ci)");
  // npm must not run under the Node in the folder that it is about to delete.
  const PATH = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => folder !== join(modules, ".bin"))
    .join(delimiter);
  // Under Node 20, npm would warn of each package that needs the Node 24 which it is installing.
  const { status, error } = spawnSync("npm", ["ci", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd: root,
    env: { ...process.env, PATH },
    stdio: "inherit",
  });
  if (error) console.error(`Could not run npm: ${error.message}. Run "npm ci" in ${root}, then try again.`);
  return status ?? 1;
}

if (!isInstalled()) process.exitCode = install();
