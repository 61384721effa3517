import { formatDuration } from "../../shared/formats/duration.ts";
import type { OnCluster } from "../../shared/operate/scope.ts";
import { waitForRevision } from "../../shared/operate/wait/wait.ts";
import { type BackendOptions, openBackend } from "./backend.ts";
import { oneLine, printJson, progress } from "./print.ts";

export interface WaitOptions extends BackendOptions {
  readonly revision: string;
  readonly timeout: number;
}

export async function wait(scope: OnCluster, options: WaitOptions): Promise<void> {
  const { revision, timeout } = options;
  const ports = await openBackend(options);
  const say = (message: string): void => progress(oneLine(`Waiting: ${message}`));
  const ended = await waitForRevision(ports, scope, { revision, deadline: ports.clock.now() + timeout, say });
  if (ended.result !== "Ready") process.exitCode = 1;
  if (options.output === "json") return printJson({ ...ended, revision });
  const opening = ended.result === "TimedOut" ? `Stopped waiting after ${formatDuration(timeout)}: ` : "";
  console.log(oneLine(opening + ended.message));
}
