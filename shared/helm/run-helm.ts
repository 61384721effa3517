import { basename, dirname, join } from "node:path";
import type { ClusterApi } from "../cluster/api.ts";
import type { ReleaseRef } from "../model/helm-release.ts";
import type { JsonObject } from "../model/json.ts";
import { runTool, withPrivateFolder } from "../model/tool.ts";
import { writeFiles } from "../render/write-files.ts";
import { type Chart, writeChart } from "./chart.ts";
import { POST_RENDER_PATH, startRelay } from "./relay.ts";
import { integerFlagsOf } from "./set-value.ts";
import { valuesFileOf } from "./values.ts";

export interface HelmSite {
  readonly binDirectory: string;
  readonly api: ClusterApi;
  readonly release: ReleaseRef;
  readonly signal: AbortSignal;
}

/** What an install or an upgrade is made from. */
export interface Rendering {
  readonly chart: Chart;
  readonly values: JsonObject;
  /** Runs before Helm has written anything. If it throws, Helm stops, and the error is thrown again. */
  readonly postRender: (rendered: string) => Promise<string>;
}

/** Helm's own words, which may quote values. */
export class HelmError extends Error {
  override readonly name = "HelmError";
}

const PLUGIN = "fairlead";
/** Helm starts a third sooner with less garbage collection. Eight of them must still fit the function's memory. */
const GO_RUNTIME = { GOGC: "400", GOMEMLIMIT: "192MiB" };

/** The relay's URL is a credential, so it goes into files and never into arguments. */
function filesFor(url: string, directory: string): [string, string][] {
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "relay", cluster: { server: url } }],
    contexts: [{ name: "relay", context: { cluster: "relay" } }],
    "current-context": "relay",
  };
  const platformCommand = [{ command: basename(process.execPath), args: [join(directory, "post-render.cjs")] }];
  const plugin = { apiVersion: "v1", type: "postrenderer/v1", name: PLUGIN, version: "1.0.0", runtime: "subprocess" };
  const script = `process.stdin.pipe(require("node:http").request("${url}${POST_RENDER_PATH}", { method: "POST" },
    (answer) => (answer.statusCode === 200 ? answer.pipe(process.stdout) : process.exit(1))));`;
  return [
    ["kubeconfig", JSON.stringify(kubeconfig)],
    [`plugins/${PLUGIN}/plugin.yaml`, JSON.stringify({ ...plugin, runtimeConfig: { platformCommand } })],
    ["post-render.cjs", script],
  ];
}

export function helmErrorOf(stderr: string, exitCode: number): HelmError {
  const message = /^Error: (?:[A-Z ]+ FAILED: )?([\s\S]*)/m.exec(stderr)?.[1] ?? stderr;
  return new HelmError(message.trim().replace(/\s*\n\s*/g, " ") || `helm ended with status ${exitCode}`);
}

/**
 * Runs `helm COMMAND RELEASE FLAGS…` against the site's cluster.
 * @throws HelmError if Helm fails by itself, and UnreachableError if the cluster did not answer it.
 */
export async function runHelm(site: HelmSite, args: readonly string[], rendering?: Rendering): Promise<void> {
  const { binDirectory, api, release, signal } = site;
  const relay = await startRelay({ api, release, postRender: rendering?.postRender });
  try {
    const { exitCode, stderr } = await withPrivateFolder(async (directory) => {
      await writeFiles(
        directory,
        filesFor(relay.url, directory).map(([path, text]) => [path, Buffer.from(text)]),
      );
      if (rendering) await writeChart(rendering.chart, join(directory, "chart"));
      const chartArgs = rendering
        ? ["./chart", "--values=-", ...integerFlagsOf(rendering.values), `--post-renderer=${PLUGIN}`]
        : [];
      return runTool({
        binDirectory,
        tool: "helm",
        args: [...args, ...chartArgs, `--namespace=${release.namespace}`, "--qps=200", "--burst-limit=400"],
        directory,
        signal,
        input: rendering && valuesFileOf(rendering.values),
        env: {
          ...GO_RUNTIME,
          KUBECONFIG: join(directory, "kubeconfig"),
          HELM_PLUGINS: join(directory, "plugins"),
          PATH: dirname(process.execPath),
        },
      });
    });
    if (exitCode !== 0) throw relay.fault()?.error ?? helmErrorOf(stderr, exitCode);
  } finally {
    relay.close();
  }
}
