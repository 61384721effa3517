import { installTools } from "../../infra/tools/install.ts";

/** Installs every tool before the first test, so that no test's time limit has to cover a download. */
export async function setup(): Promise<void> {
  for (const set of ["engine", "sandbox", "test", "sops", "moto", "lint"] as const)
    await installTools(set, { progress: console.error });
}
