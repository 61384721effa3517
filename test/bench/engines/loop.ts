import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { installTools } from "../../../infra/tools/install.ts";

const SCRIPTS = {
  Kustomization: 'kustomize build "$1" | kubectl apply --server-side -f -',
  HelmRelease: 'helm upgrade --install "$1" app --version 1.0.0 --repo "$2"',
};

/** What a script without a controller does: every unit in turn, from a checkout that is up to date already. */
export async function startLoopEngine(site) {
  const PATH = [await installTools("engine"), await installTools("sandbox"), process.env.PATH].join(":");
  const env = { PATH, HOME: site.directory, KUBECONFIG: site.clusters.kubeconfig };
  let loop;

  async function deploy({ kind, names, chartRepository = "" }) {
    for (const name of names) {
      const subject = kind === "HelmRelease" ? name : join("apps", name);
      const args = ["-o", "pipefail", "-c", SCRIPTS[kind], "loop", subject, chartRepository];
      await promisify(execFile)("bash", args, { cwd: site.repository.workTree, env });
    }
  }

  return {
    announce(work) {
      loop = deploy(work);
    },
    ready: () => loop,
  };
}
