import { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UnreachableError } from "../model/errors.ts";
import { exchange, type HttpAnswer, openExchange } from "../model/http-exchange.ts";
import { type Json, parseJson, stringifyJson } from "../model/json.ts";
import { printableUrl } from "../model/repository-url.ts";
import { ApiError, type ApiRequest, type ClusterApi } from "./api.ts";

interface Credentials {
  readonly options: RequestOptions;
  readonly headers: Record<string, string>;
}

/** Where an API server is, and how to be let in. */
export interface Endpoint {
  readonly server: string;
  /** Asked for again each minute. The options must name the same agent each time. */
  credentials(): Promise<Credentials>;
  /** What to do if the cluster refuses them. */
  readonly advice?: string;
}

const IDLE_MS = 65_000;
const MAX_ANSWER_BYTES = 256 * 2 ** 20;
const THROTTLED_ATTEMPTS = 5;
const CREDENTIALS_LIFE_MS = 60_000;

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
export function openEndpoint(endpoint: Endpoint, signal: AbortSignal): ClusterApi {
  const server = endpoint.server.replace(/\/+$/, "");
  let agent: Agent | undefined;
  let credentials: { at: number; value: Promise<Credentials> } | undefined;

  async function readCredentials(): Promise<Credentials> {
    const found = await endpoint.credentials();
    if (found.options.agent instanceof Agent) agent = Object.assign(found.options.agent, { keepAlive: true });
    return found;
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
        const advice = endpoint.advice ? `; ${endpoint.advice}` : "";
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
