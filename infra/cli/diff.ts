import { InputError } from "../../shared/diagnostics/errors.ts";
import type { Snapshot } from "../../shared/formats/snapshot.ts";
import { type Baseline, diffFleet, type FleetOptions, revisionBaseline } from "../../shared/preview/diff/diff-fleet.ts";
import { errorCountOf, hasChanges } from "../../shared/preview/diff/report.ts";
import { readBase, readWorkingTree } from "../../shared/preview/render/checkout.ts";
import type { AccessOptions } from "./cluster-access.ts";
import { formatMarkdown } from "./diff-markdown.ts";
import { formatText, jsonOf } from "./diff-text.ts";
import { type HostOptions, previewHost } from "./preview-host.ts";
import { printJson } from "./print.ts";

export interface DiffOptions extends FleetOptions, HostOptions, Omit<AccessOptions, "output"> {
  readonly base: string;
  readonly mergeBase?: boolean;
  readonly live?: boolean;
  readonly exitCode?: boolean;
  readonly output: "text" | "json" | "markdown";
}

async function baselineOf(directory: string, head: Snapshot, options: DiffOptions): Promise<Baseline> {
  if (options.live) {
    if (options.kubeconfig !== undefined && options.cluster?.length !== 1) {
      throw new InputError("--kubeconfig reaches one cluster; name it with --cluster");
    }
    // Only this needs the clients of AWS and Kubernetes, which take long to load.
    const [{ liveBaseline }, { withCluster }, { openBackend }] = await Promise.all([
      import("../../shared/preview/diff/live.ts"),
      import("./cluster-access.ts"),
      import("./backend.ts"),
    ]);
    const access = { ...options, output: "text" as const };
    const ports = await openBackend(access);
    return liveBaseline(directory, head, ports.records, (name, use) => withCluster(ports, name, access, use));
  }
  const stray = (["kubeconfig", "context"] as const).find((flag) => options[flag] !== undefined);
  if (stray) throw new InputError(`--${stray} needs --live`);
  return revisionBaseline(head, await readBase(directory, options.base, options.mergeBase ?? false));
}

export async function diff(directory: string, options: DiffOptions): Promise<void> {
  const head = await readWorkingTree(directory, options.base);
  const baseline = await baselineOf(directory, head.snapshot, options);
  const report = await diffFleet(head, baseline, await previewHost(options), options);
  if (errorCountOf(report) > 0) process.exitCode = 1;
  else if (options.exitCode && hasChanges(report)) process.exitCode = 2;
  if (options.output === "json") printJson(jsonOf(report));
  else console.log(options.output === "markdown" ? formatMarkdown(report) : formatText(report));
}
