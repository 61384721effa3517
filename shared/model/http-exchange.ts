import { type IncomingHttpHeaders, request as requestHttp } from "node:http";
import { type RequestOptions, request as requestHttps } from "node:https";
import { formatDuration } from "./duration.ts";
import { codeOf, InputError } from "./errors.ts";

export interface HttpAnswer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export interface ExchangeLimits {
  /** The longest silence, while connecting or at any later point. */
  readonly idleMs: number;
  readonly maxBytes: number;
}

class StaleSocketError extends Error {}

function attempt(
  url: URL,
  options: RequestOptions,
  body: Buffer | undefined,
  limits: ExchangeLimits,
): Promise<HttpAnswer> {
  return new Promise((resolve, reject) => {
    const send = url.protocol === "https:" ? requestHttps : requestHttp;
    const request = send(url, { ...options, timeout: limits.idleMs }, (response) => {
      const chunks: Buffer[] = [];
      let bytes = 0;
      response.on("data", (chunk: Buffer) => {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes <= limits.maxBytes) return;
        reject(new InputError(`the answer is larger than the limit of ${Math.round(limits.maxBytes / 2 ** 20)} MiB`));
        request.destroy();
      });
      response.on("error", reject);
      response.on("end", () =>
        resolve({ status: response.statusCode ?? 0, headers: response.headers, body: Buffer.concat(chunks) }),
      );
    });
    request.on("timeout", () => request.destroy(new Error(`no answer for ${formatDuration(limits.idleMs)}`)));
    request.on("error", (error) => {
      const stale = request.reusedSocket && ["ECONNRESET", "EPIPE"].includes(codeOf(error) ?? "");
      reject(stale ? new StaleSocketError(error.message) : error);
    });
    request.end(body);
  });
}

/**
 * One request and its whole answer. A pooled socket that the server had closed, as happens while a function is frozen,
 * is replaced, so the request must be safe to repeat.
 * @throws InputError past the size limit, and the socket's own error otherwise.
 */
export async function exchange(
  url: URL,
  options: RequestOptions,
  body: Buffer | undefined,
  limits: ExchangeLimits,
): Promise<HttpAnswer> {
  for (;;) {
    try {
      return await attempt(url, options, body, limits);
    } catch (error) {
      // Each stale socket leaves the pool, and a new one is never called stale, so this ends.
      if (!(error instanceof StaleSocketError)) throw error;
    }
  }
}
