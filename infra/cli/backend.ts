import { hostname, userInfo } from "node:os";
import { resolve } from "node:path";
import { InputError } from "../../shared/diagnostics/errors.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { AWS_CLIENT_OPTIONS } from "../../shared/system/aws-client.ts";
import { readingPorts } from "../../shared/wiring/base-ports.ts";
import { checkIsDataFolder } from "../local/data-folder.ts";
import { whyMigrated } from "../local/migration-mark.ts";
import { findRuntime } from "../local/runtime-file.ts";
import { type OutputOptions, progress } from "./print.ts";

export interface BackendOptions extends OutputOptions {
  readonly data?: string;
  readonly stage?: string;
}

/** Gives `read` the present state, and says whether anything is at work on it. */
export type View = <T>(read: (ports: Ports, isStopped: boolean) => Promise<T>) => Promise<T>;

function enter(environment: Readonly<Record<string, string>>): Ports {
  Object.assign(process.env, environment);
  return readingPorts("cli");
}

async function openStage(stage: string | undefined): Promise<{ ports: Ports; migrated: string | undefined }> {
  if (stage === undefined)
    throw new InputError("give --data DIR for a local runtime, or --stage NAME for a deployed one");
  const ports = enter(await (await import("../aws/stage.ts")).stageEnvironment(stage));
  return { ports, migrated: await whyMigrated(ports.records, `the stage ${stage}`) };
}

/** Answers the ports of the runtime that uses the folder now, if one does. They are the same until it restarts. */
function followRuntime(data: string): () => Promise<Ports | undefined> {
  let last: { key: string | undefined; ports: Ports } | undefined;
  return async () => {
    const runtime = await findRuntime(data);
    if (runtime === undefined) return undefined;
    const key = runtime.environment.FAIRLEAD_STORES_KEY;
    if (last === undefined || last.key !== key) last = { key, ports: enter(runtime.environment) };
    return last.ports;
  };
}

/** Opens the state of a local runtime or of a deployed stage, which must be at work, or a command would go unheard. */
export async function openBackend({ data, stage }: BackendOptions): Promise<Ports> {
  if (data === undefined) {
    const { ports, migrated } = await openStage(stage);
    if (migrated) throw new InputError(migrated);
    return ports;
  }
  const runtime = await findRuntime(data);
  if (runtime) return enter(runtime.environment);
  throw new InputError(`no runtime is using ${data}; start one with \`fairlead up --data ${data}\``);
}

/** `openBackend`, for a command that outlives a restart of the runtime, and so opens it again before each use. */
export async function followBackend(options: BackendOptions): Promise<() => Promise<Ports>> {
  const [ports, { data }] = [await openBackend(options), options];
  if (data === undefined) return async () => ports;
  const present = followRuntime(data);
  return async () => {
    const found = await present();
    if (found) return found;
    throw new InputError(`\`fairlead up\` is not running on ${data}, so nothing is deployed or repaired.`);
  };
}

/** For a command that only looks. It also shows a state that nothing works on, and says so. It follows a runtime that restarts. */
export async function openView({ data, stage }: BackendOptions): Promise<View> {
  const warn = (cause: string): void => progress(`Stopped: ${cause}. What follows is as it was left.`);
  if (data === undefined) {
    const { ports, migrated } = await openStage(stage);
    if (migrated) warn(migrated);
    return (read) => read(ports, migrated !== undefined);
  }
  const present = followRuntime(data);
  let hasWarned = false;
  return async (read) => {
    const running = await present();
    if (running) {
      hasWarned = false;
      return read(running, false);
    }
    checkIsDataFolder(data);
    return (await import("../local/stopped-folder.ts")).readStopped(data, async (ports) => {
      const stopped = `\`fairlead up\` is not running on ${data}, or is still starting, so nothing is deployed or repaired`;
      if (!hasWarned) warn((await whyMigrated(ports.records, data)) ?? stopped);
      hasWarned = true;
      return read(ports, true);
    });
  };
}

/** What another command needs to reach the same backend, from whichever folder it is run. */
export function flagsOf({ data, stage }: Pick<BackendOptions, "data" | "stage">): string[] {
  return data === undefined ? ["--stage", stage ?? ""] : ["--data", resolve(data)];
}

function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user that has no name.
    return String(process.getuid?.());
  }
}

/** Who gives a command: the AWS identity on a stage, and this machine's user on a local runtime. */
export async function operatorOf({ stage }: Pick<BackendOptions, "stage">): Promise<string> {
  if (stage === undefined) return `${localUser()}@${hostname()}`;
  const { GetCallerIdentityCommand, STSClient } = await import("@aws-sdk/client-sts");
  return (await new STSClient(AWS_CLIENT_OPTIONS).send(new GetCallerIdentityCommand())).Arn ?? "";
}
