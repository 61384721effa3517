import { readFile } from "node:fs/promises";
import { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { EksCluster } from "../model/eks-cluster.ts";
import { InputError, messageOf, UnreachableError } from "../model/errors.ts";
import type { Connection, KubeconfigRef } from "../model/fleet-object.ts";
import { exchange, type HttpAnswer, openExchange } from "../model/http-exchange.ts";
import { type Json, parseJson, stringifyJson } from "../model/json.ts";
import { printableUrl } from "../model/repository-url.ts";
import { readImportedKubeconfig } from "../state/import-records.ts";
import type { Records } from "../state/records.ts";
import type { Secrets } from "../state/secrets.ts";
import { ApiError, type ApiRequest, type ClusterApi } from "./api.ts";
import { vetKubeconfig } from "./untrusted-kubeconfig.ts";

export interface Kubeconfigs {
  readonly secrets: Secrets;
  /** Holds the imported ones, sealed. */
  readonly records: Records;
  /** Serves each connection that names no secret. Only a local runtime has one. */
  readonly file: string | undefined;
}

interface Credentials {
  readonly options: RequestOptions;
  readonly headers: Record<string, string>;
}

/** Stands in for a kubeconfig's user. */
interface TokenSource {
  token(): Promise<string>;
  /** What to do if the cluster refuses the token. */
  readonly advice: string;
}

const IDLE_MS = 65_000;
const MAX_ANSWER_BYTES = 256 * 2 ** 20;
const THROTTLED_ATTEMPTS = 5;
const CREDENTIALS_LIFE_MS = 60_000;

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

async function loadConfig(kubeconfigs: Kubeconfigs, wanted: KubeconfigRef): Promise<KubeConfig> {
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
  return config;
}

function bodyOf({ body }: HttpAnswer): Json {
  try {
    return parseJson(body.toString());
  } catch {
    return null;
  }
}

/** Spelt as the library spells it for a kubeconfig's `as`, which it must replace. */
function impersonationOf(user: string | undefined): Record<string, string> {
  return user === undefined ? {} : { "Impersonate-User": user };
}

/** Opens one keep-alive agent to a cluster. No request is made yet. */
function open(config: KubeConfig, signal: AbortSignal, tokens?: TokenSource): ClusterApi {
  const server = (config.getCurrentCluster()?.server ?? "").replace(/\/+$/, "");
  let agent: Agent | undefined;
  let credentials: { at: number; value: Promise<Credentials> } | undefined;

  async function readCredentials(): Promise<Credentials> {
    const headers: Record<string, string> = {};
    const options: RequestOptions = { headers };
    await config.applyToHTTPSOptions(options);
    if (tokens) headers.Authorization = `Bearer ${await tokens.token()}`;
    // The library builds the agent, with any proxy, but leaves it closing each connection.
    if (options.agent instanceof Agent) agent = Object.assign(options.agent, { keepAlive: true });
    return { options, headers };
  }

  function currentCredentials(): Promise<Credentials> {
    if (credentials === undefined || Date.now() - credentials.at > CREDENTIALS_LIFE_MS) {
      credentials = { at: Date.now(), value: readCredentials() };
    }
    return credentials.value;
  }

  async function reach<T>(call: (credentials: Credentials) => Promise<T>): Promise<T> {
    try {
      return await call(await currentCredentials());
    } catch (error) {
      signal.throwIfAborted();
      throw new UnreachableError(`${printableUrl(server)}: ${messageOf(error)}`, { cause: error });
    }
  }

  function send({ method, path, body, contentType, accept, user, idleMs = IDLE_MS }: ApiRequest): Promise<HttpAnswer> {
    return reach(({ options, headers: own }) => {
      const payload = body === undefined ? undefined : Buffer.from(stringifyJson(body));
      const headers = {
        ...own,
        ...impersonationOf(user),
        "user-agent": "fairlead",
        accept: accept ?? "application/json",
        ...(payload && { "content-type": contentType ?? "application/json", "content-length": payload.length }),
      };
      const limits = { idleMs, maxBytes: MAX_ANSWER_BYTES };
      return exchange(new URL(server + path), { ...options, method, headers, signal }, payload, limits);
    });
  }

  return {
    async request(request) {
      let answer = await send(request);
      for (let attempt = 1; answer.status === 429 && attempt < THROTTLED_ATTEMPTS; attempt++) {
        await sleep(Math.min(5, Number(answer.headers["retry-after"]) || 1) * 1000, undefined, { signal });
        answer = await send(request);
      }
      if (answer.status === 401) {
        const advice = tokens ? `; ${tokens.advice}` : "";
        throw new UnreachableError(`${printableUrl(server)} refused the credentials (401)${advice}`);
      }
      const body = bodyOf(answer);
      if (answer.status >= 300) throw new ApiError(answer.status, body);
      if (body === null) throw new UnreachableError(`${printableUrl(server)} did not answer with JSON`);
      return body;
    },
    forward: ({ method, path, headers, body, user, signal: ended }) =>
      reach(async ({ options, headers: own }) => {
        const all = {
          ...options,
          method,
          headers: { ...headers, ...own, ...impersonationOf(user) },
          signal: AbortSignal.any([signal, ended]),
        };
        return openExchange(new URL(server + path), all, body);
      }),
    close: () => agent?.destroy(),
  };
}

async function connectToEks(cluster: EksCluster, signal: AbortSignal): Promise<ClusterApi> {
  const { server, caData, token } = await (await import("./eks.ts")).openEks(cluster, signal);
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: "eks", server, caData, skipTLSVerify: false }, { name: "eks" });
  const advice = `it needs an access entry for ${cluster.roleArn ?? "the role of Fairlead's apply function"}`;
  return open(config, signal, { token, advice });
}

/** @throws InputError if the connection cannot be used, and UnreachableError if EKS does not say where the cluster is. */
export async function connect(
  kubeconfigs: Kubeconfigs,
  { eks, kubeconfig = {} }: Connection,
  signal: AbortSignal,
): Promise<ClusterApi> {
  return eks ? connectToEks(eks, signal) : open(await loadConfig(kubeconfigs, kubeconfig), signal);
}

/** @throws InputError if the kubeconfig, which someone else wrote, is refused. */
export function connectTo(untrusted: string, signal: AbortSignal): ClusterApi {
  const config = new KubeConfig();
  config.loadFromString(vetKubeconfig(Buffer.from(untrusted)));
  return open(config, signal);
}
