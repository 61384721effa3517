import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { dirname } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { InputError } from "../model/errors.ts";
import type { KubeconfigRef } from "../model/fleet-object.ts";
import { readImportedKubeconfig } from "../state/import-records.ts";
import type { Records } from "../state/records.ts";
import type { Secrets } from "../state/secrets.ts";
import type { Endpoint } from "./endpoint.ts";
import { vetKubeconfig } from "./untrusted-kubeconfig.ts";

export interface Kubeconfigs {
  readonly secrets: Secrets;
  /** Holds the imported ones, sealed. */
  readonly records: Records;
  /** Serves each connection that names no secret. Only a local runtime has one. */
  readonly file: string | undefined;
}

function endpointOf(config: KubeConfig): Endpoint {
  return {
    server: config.getCurrentCluster()?.server ?? "",
    async credentials() {
      const headers: Record<string, string> = {};
      const options: RequestOptions = { headers };
      // The library builds the agent, with any proxy.
      await config.applyToHTTPSOptions(options);
      return { options, headers };
    },
  };
}

async function readKubeconfig(
  { secrets, records, file }: Kubeconfigs,
  { secret, imported }: KubeconfigRef,
): Promise<string> {
  if (imported) return readImportedKubeconfig(records, secrets, imported);
  if (secret !== undefined) {
    const text = await secrets.get(`kubeconfigs/${secret}`);
    if (text === undefined) throw new InputError(`the secret store has no kubeconfigs/${secret}; add it`);
    return text;
  }
  if (file === undefined) {
    throw new InputError("spec.connection.kubeconfig names no secret; name one, or give `fairlead up` a --kubeconfig");
  }
  return readFile(file, "utf8");
}

export async function storedEndpoint(kubeconfigs: Kubeconfigs, wanted: KubeconfigRef): Promise<Endpoint> {
  const { secret, context } = wanted;
  const text = await readKubeconfig(kubeconfigs, wanted);
  const config = new KubeConfig();
  try {
    config.loadFromString(text);
  } catch {
    // The parser's own message quotes the text.
    throw new InputError(`the kubeconfig ${secret ?? kubeconfigs.file} is malformed`);
  }
  if (secret === undefined && kubeconfigs.file !== undefined) config.makePathsAbsolute(dirname(kubeconfigs.file));
  if (context !== undefined) config.setCurrentContext(context);
  if (!config.getCurrentCluster()) {
    throw new InputError(
      `the kubeconfig has no context "${config.getCurrentContext() ?? ""}"; set spec.connection.kubeconfig.context to one that it has`,
    );
  }
  return endpointOf(config);
}

export function untrustedEndpoint(kubeconfig: string): Endpoint {
  const config = new KubeConfig();
  config.loadFromString(vetKubeconfig(Buffer.from(kubeconfig)));
  return endpointOf(config);
}
