import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where downloads are kept. All checkouts share it, and deleting it is safe while nothing runs. */
export function cacheDirectory(): string {
  const { FAIRLEAD_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(FAIRLEAD_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "fairlead"));
}
