import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { runGit } from "./run-git.ts";

/** A request of Git's smart HTTP protocol. */
export interface BackendRequest {
  readonly method: string;
  /** `info/refs`, `git-upload-pack` or `git-receive-pack`. */
  readonly endpoint: string;
  readonly query: string;
  readonly contentType: string;
  /** The `Git-Protocol` header; empty in protocol v0. */
  readonly protocol: string;
  /** Decompressed. */
  readonly body: Buffer;
}

export interface BackendResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer;
}

/** As on the Git hosts: pushes, partial clones, and fetching by SHA any commit that a ref still reaches. */
const SETTINGS = ["http.receivepack", "uploadpack.allowFilter", "uploadpack.allowReachableSHA1InWant"].flatMap(
  (name) => ["-c", `${name}=true`],
);

export async function readBackendRequest(
  request: IncomingMessage,
  endpoint: string,
  query: string,
): Promise<BackendRequest> {
  const body = await buffer(request);
  return {
    method: request.method ?? "GET",
    endpoint,
    query,
    contentType: request.headers["content-type"] ?? "",
    protocol: String(request.headers["git-protocol"] ?? ""),
    body: request.headers["content-encoding"] === "gzip" ? gunzipSync(body) : body,
  };
}

/** Answers a request from the bare repository, by running `git http-backend` as a CGI program. */
export async function runBackend(bare: string, request: BackendRequest, signal: AbortSignal): Promise<BackendResponse> {
  const env = {
    GIT_PROJECT_ROOT: bare,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROTOCOL: request.protocol,
    REQUEST_METHOD: request.method,
    PATH_INFO: `/${request.endpoint}`,
    QUERY_STRING: request.query,
    CONTENT_TYPE: request.contentType,
    CONTENT_LENGTH: String(request.body.length),
  };
  // A refusal, such as "not our ref", is a complete answer for the client and also a non-zero exit code.
  const output = await runGit(bare, [...SETTINGS, "http-backend"], { input: request.body, env, signal }).catch(
    (error: unknown) => {
      if (error instanceof Error && "stdout" in error && Buffer.isBuffer(error.stdout)) return error.stdout;
      throw error;
    },
  );

  const headEnd = output.indexOf("\r\n\r\n");
  if (headEnd === -1) throw new Error("git http-backend gave no answer");
  const fields = output.toString("latin1", 0, headEnd).matchAll(/^([^:\r\n]+): (.*)$/gm);
  const { Status = "200", ...headers } = Object.fromEntries(fields.map(([, name = "", value = ""]) => [name, value]));
  return { status: Number.parseInt(Status, 10), headers, body: output.subarray(headEnd + 4) };
}

export function refusal(
  status: number,
  message: string,
  headers: Readonly<Record<string, string>> = {},
): BackendResponse {
  return { status, headers: { "content-type": "text/plain", ...headers }, body: Buffer.from(`${message}\n`) };
}
