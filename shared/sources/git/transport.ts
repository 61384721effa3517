import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { HttpClient } from "isomorphic-git";
import { UnreachableError } from "../../diagnostics/errors.ts";
import { LIMITS } from "../../diagnostics/limits.ts";
import { printableUrl } from "../../formats/repository-url.ts";
import { type RemoteHttp, refusalOf, sharesCredentials } from "../remote/http.ts";
import { assertPackFits } from "./pack.ts";

const DISCOVERY = "/info/refs?service=git-upload-pack";

/** One exchange with a repository, in Git's protocol for HTTP. With no request, the answer is the advertisement. */
export type GitTransport = (headers: Readonly<Record<string, string>>, request: Buffer | undefined) => Promise<Buffer>;

/** The options with which isomorphic-git uses a transport. It needs a URL, but the transport knows where to go. */
export function clientOf(transport: GitTransport): { http: HttpClient; url: string } {
  const request: HttpClient["request"] = async ({ url, headers = {}, body }) => {
    const answer = await transport(headers, body && (await buffer(Readable.from(body))));
    return {
      url,
      statusCode: 200,
      statusMessage: "OK",
      headers: { "content-type": `application/x-git-upload-pack-${body ? "result" : "advertisement"}` },
      body: Readable.from([answer])[Symbol.asyncIterator](),
    };
  };
  return { http: { request }, url: "https://git.invalid/repository" };
}

/** The transport over HTTP, with credentials, limits and redirects, which isomorphic-git lacks. */
export function httpTransport(address: string, http: RemoteHttp, authorization: string | undefined): GitTransport {
  const name = printableUrl(address).replace(/\/+$/, "");
  let location = address.replace(/\/+$/, "");
  return async (headers, body) => {
    const answer = await http({
      url: location + (body ? "/git-upload-pack" : DISCOVERY),
      method: body ? "POST" : "GET",
      // Some hosts serve the smart protocol only to clients that call themselves git.
      headers: { ...headers, "user-agent": "git/fairlead" },
      authorization,
      body,
      maxBytes: LIMITS.pack,
    });
    if (answer.status !== 200) throw refusalOf(answer);
    const contentType = answer.headers["content-type"] ?? "";
    if (!contentType.startsWith("application/x-git-")) {
      throw new UnreachableError(`${name} is not a Git repository: it answered with ${contentType || "no type"}`);
    }
    if (answer.url.endsWith(DISCOVERY)) {
      if (!sharesCredentials(new URL(location), new URL(answer.url))) authorization = undefined;
      location = answer.url.slice(0, -DISCOVERY.length);
    }
    return answer.body;
  };
}

export function packet(text: string): string {
  return (text.length + 4).toString(16).padStart(4, "0") + text;
}

/** The first packets of `git-upload-pack`, as an HTTP server would pass them on. */
export function advertisementOf(packets: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${packet("# service=git-upload-pack\n")}0000`), packets]);
}

/**
 * A transport for fetching given commits or tags. isomorphic-git would list all refs again, take whatever they point to by
 * then, and fail where the remote's HEAD is unborn. This one tells it that the objects are all there is.
 */
export function offering(transport: GitTransport, [first, ...others]: readonly string[]): GitTransport {
  const capabilities = "multi_ack_detailed no-done side-band-64k ofs-delta shallow";
  const refs = [`${first} HEAD\0${capabilities}\n`, ...others.map((oid) => `${oid} refs/heads/${oid}\n`)];
  return async (headers, request) => {
    if (request === undefined) return advertisementOf(Buffer.from(`${refs.map(packet).join("")}0000`));
    const answer = await transport(headers, request);
    assertPackFits(answer);
    return answer;
  };
}
