import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installTools } from "../tools/install.ts";
import { freePort, retryIfPortTaken } from "./free-port.ts";
import { startServerProcess } from "./server-process.ts";

export interface Moto {
  readonly url: string;
  stop(): Promise<void>;
}

/** Starts moto, a stand-in for most of AWS, on 127.0.0.1. It checks neither signatures nor permissions. */
export async function startMoto(): Promise<Moto> {
  const command = join(await installTools("sops"), "moto_server");
  const directory = await mkdtemp(join(tmpdir(), "fairlead-moto-"));
  return retryIfPortTaken(async () => {
    const port = await freePort();
    const server = await startServerProcess({
      command,
      flags: { host: "127.0.0.1", port },
      env: { AWS_EC2_METADATA_DISABLED: "true" },
      logFile: join(directory, "log"),
      isReady: (log) => log.includes("Running on"),
    });
    return {
      url: `http://127.0.0.1:${port}`,
      stop: () => server.stop().then(() => rm(directory, { recursive: true, force: true })),
    };
  });
}
