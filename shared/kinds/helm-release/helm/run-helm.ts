import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { ReleaseRef } from "../../../api/helm-release.ts";
import type { Manifest } from "../../../api/manifest.ts";
import type { ClusterApi } from "../../../cluster/connection/api.ts";
import { kubeconfigOf } from "../../../cluster/connection/kubeconfig-access.ts";
import type { JsonObject } from "../../../formats/json.ts";
import { stringifyYaml } from "../../../formats/yaml/write.ts";
import { writeFiles } from "../../../render/kustomize/write-files.ts";
import type { Templating } from "../../../resolve/renderer.ts";
import { withPrivateFolder } from "../../../system/tool.ts";
import { POOLS, runCapped } from "../../../system/tool-memory.ts";
import type { Chart, HelmInput, HelmSite } from "../../common/helm-port.ts";
import { writeChart } from "./chart.ts";
import { withExactIntegers } from "./exact-integers.ts";
import { withRelay } from "./relay.ts";
import { parsePrinted } from "./rendered.ts";
import { parseVerbatim, withVerbatimTemplates } from "./templates.ts";

/** Helm's own words, which may quote values. */
export class HelmError extends Error {
  override readonly name = "HelmError";
}

type RawRendering = Omit<HelmInput, "postRender"> & { readonly postRender: (stream: string) => Promise<string> };

const PLUGIN_NAME = "fairlead";

/**
 * Sends what Helm rendered down descriptor 3, ended by a zero byte, which YAML cannot hold. It fails unless a line comes
 * back, and prints what follows that line. A shell starts far sooner than Node does.
 */
const SCRIPT = "command -p cat >&3 && printf '\\0' >&3 && read -r line <&3 && command -p cat <&3";

/** A Helm plugin that has this process do the post-rendering, over the channel that Helm passes on to it. */
const PLUGIN_FILE = JSON.stringify({
  apiVersion: "v1",
  type: "postrenderer/v1",
  name: PLUGIN_NAME,
  version: "1.0.0",
  runtime: "subprocess",
  runtimeConfig: { platformCommand: [{ command: "/bin/sh", args: ["-c", SCRIPT] }] },
});

/** Answers the plugin, if Helm runs it. If `postRender` throws, `onFault` hears why, and then the plugin fails. */
function servePlugin(channel: Duplex, { onStart, postRender }: RawRendering, onFault: (error: unknown) => void): void {
  onStart?.();
  const chunks: Buffer[] = [];
  channel.on("data", async (chunk: Buffer) => {
    chunks.push(chunk);
    if (chunk.at(-1) !== 0) return;
    try {
      channel.end(`\n${await postRender(Buffer.concat(chunks.splice(0)).subarray(0, -1).toString())}`);
    } catch (error) {
      onFault(error);
      channel.end();
    }
  });
}

/** An upgrade holds the chart and its objects once for each revision in the history, and in several forms. */
const MEMORY_PER_CHART_BYTE = 64;

function expectedMiBOf(chart: Chart | undefined): number {
  const bytes = chart?.files.values().reduce((sum, { content }) => sum + content.length, 0) ?? 0;
  return (bytes * MEMORY_PER_CHART_BYTE) / 2 ** 20;
}

/** The relay's URL is a credential, so it goes into files and never into arguments. */
function filesFor(url: string): [string, Buffer][] {
  return [
    ["kubeconfig", Buffer.from(kubeconfigOf({ server: url }, {}))],
    [`plugins/${PLUGIN_NAME}/plugin.yaml`, Buffer.from(PLUGIN_FILE)],
  ];
}

function helmErrorOf(stderr: string, exitCode: number): HelmError {
  const message = /^Error: (?:[A-Z ]+ FAILED: )?([\s\S]*)/m.exec(stderr)?.[1] ?? stderr;
  return new HelmError(message.trim().replace(/\s*\n\s*/g, " ") || `helm ended with status ${exitCode}`);
}

/** Puts the chart into `./chart`, and answers the values for the standard input. */
async function prepare(directory: string, { chart, values }: Pick<HelmInput, "chart" | "values">): Promise<string> {
  await writeChart(withExactIntegers(chart, values), join(directory, "chart"));
  return stringifyYaml(values);
}

function runOnce(site: HelmSite, args: readonly string[], rendering?: RawRendering): Promise<void> {
  const { binDirectory, api, release, signal } = site;
  // The first thing that went wrong on our side is the true cause if Helm fails.
  const faults: unknown[] = [];
  const onFault = (error: unknown): void => void faults.push(error);
  const isDryRun = args.some((arg) => arg.startsWith("--dry-run"));
  let hasWritten = false;
  const forward: ClusterApi["forward"] = (request) => {
    hasWritten ||= request.method !== "GET" && !isDryRun && !request.path.includes("dryRun=All");
    return api.forward(request);
  };
  const chartArgs = rendering ? ["./chart", "--values=-", `--post-renderer=${PLUGIN_NAME}`] : [];
  const run = async (url: string, directory: string): Promise<void> => {
    await writeFiles(directory, filesFor(url));
    const { exitCode, stderr } = await runCapped({
      binDirectory,
      tool: "helm",
      pool: isDryRun ? POOLS.rendering : POOLS.deploying,
      leastMiB: Math.max(site.memoryMiB ?? 0, expectedMiBOf(rendering?.chart)),
      onWait: isDryRun ? undefined : site.onWait,
      hasChanged: () => hasWritten,
      args: [...args, ...chartArgs, `--namespace=${release.namespace}`, "--qps=200", "--burst-limit=400"],
      directory,
      signal,
      input: rendering && (await prepare(directory, rendering)),
      onChannel: rendering && ((channel) => servePlugin(channel, rendering, onFault)),
      env: { KUBECONFIG: join(directory, "kubeconfig"), HELM_PLUGINS: join(directory, "plugins") },
    });
    if (exitCode !== 0) throw faults[0] ?? helmErrorOf(stderr, exitCode);
  };
  const relay = { api: { ...api, forward }, release, onFault, answerLocally: rendering?.answerLocally };
  return withRelay(relay, (url) => withPrivateFolder((directory) => run(url, directory)));
}

/**
 * Runs `helm COMMAND RELEASE FLAGS…` against the site's cluster.
 * @throws HelmError if Helm fails by itself, and UnreachableError if the cluster did not answer it.
 */
export async function runHelm(site: HelmSite, args: readonly string[], rendering?: HelmInput): Promise<void> {
  if (rendering === undefined) return runOnce(site, args);
  let hasRendered = false;
  const postRender = async (stream: string): Promise<string> => {
    hasRendered = true;
    return rendering.postRender(await parseVerbatim(stream));
  };
  try {
    await runOnce(site, args, { ...rendering, chart: withVerbatimTemplates(rendering.chart), postRender });
  } catch (error) {
    if (hasRendered || !(error instanceof HelmError) || !error.message.includes("/templates/")) throw error;
    // Only the chart as it was written gives the true place of an error in a template. This run can write nothing.
    await runOnce(site, args, { ...rendering, postRender: () => Promise.reject(error) });
    throw error;
  }
}

export interface TemplateInput extends Templating {
  readonly chart: Chart;
  readonly values: JsonObject;
  readonly release: ReleaseRef;
  readonly skipSchema: boolean;
  readonly signal: AbortSignal;
}

/**
 * What `helm template` makes of a chart, hooks included. `lookup` finds nothing.
 * @throws HelmError, which may quote values.
 */
export function templateChart(input: TemplateInput): Promise<Manifest[]> {
  const { binDirectory, release, kubeVersion, signal } = input;
  const args = [
    ...["template", release.name, "./chart", `--namespace=${release.namespace}`, "--values=-"],
    `--skip-schema-validation=${input.skipSchema}`,
    ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
    ...input.apiVersions.map((apiVersion) => `--api-versions=${apiVersion}`),
  ];
  return withPrivateFolder(async (directory) => {
    const run = { binDirectory, args, directory, signal, input: await prepare(directory, input) };
    const { exitCode, stdout, stderr } = await runCapped({ ...run, tool: "helm", pool: POOLS.rendering });
    if (exitCode !== 0) throw helmErrorOf(stderr.replace(/\nUse --debug flag.*/, ""), exitCode);
    return parsePrinted(stdout);
  });
}
