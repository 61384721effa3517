import { once } from "node:events";
import { openBrowser } from "../ui/open-browser.ts";
import { startDashboard } from "../ui/server.ts";
import { type BackendOptions, flagsOf, followBackend, operatorOf } from "./backend.ts";
import { printResult, progress } from "./print.ts";
import { stopSignal } from "./waiting.ts";

export interface UiOptions extends BackendOptions {
  readonly port: number;
  readonly open: boolean;
  readonly kubeconfig?: string;
}

export async function ui(options: UiOptions): Promise<void> {
  const title = options.stage === undefined ? "local runtime" : `stage ${options.stage}`;
  const [reopen, who] = [await followBackend(options), await operatorOf(options)];
  const { port, kubeconfig, stage } = options;
  const flags = flagsOf(options);
  const { url, stop } = await startDashboard(await reopen(), { title, who, port, kubeconfig, stage, flags, reopen });
  const stopped = once(stopSignal(), "abort");
  printResult(options, { url }, url);
  progress("The address lets whoever has it act with your credentials. Ctrl-C stops the dashboard.");
  if (options.open) openBrowser(url);
  await stopped;
  await stop();
}
