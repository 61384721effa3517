import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { GitHttpResponse, HttpClient } from "isomorphic-git";
import { UnreachableError } from "../model/errors.ts";
import { printableUrl } from "../model/repository-url.ts";
import { type RemoteHttp, refusalOf, sharesCredentials } from "./remote-http.ts";

/** isomorphic-git holds a pack in memory at about five times its size. */
const MAX_PACK_BYTES = 128 * 2 ** 20;

const ADVERTISEMENT = "application/x-git-upload-pack-advertisement";
const DISCOVERY = "/info/refs?service=git-upload-pack";

function answerOf(url: string, contentType: string, body: Buffer): GitHttpResponse {
  return {
    url,
    statusCode: 200,
    statusMessage: "OK",
    headers: { "content-type": contentType },
    body: Readable.from([body])[Symbol.asyncIterator](),
  };
}

function packet(text: string): string {
  return (text.length + 4).toString(16).padStart(4, "0") + text;
}

/** isomorphic-git's transport to one repository, with credentials, limits and redirects, which it lacks. */
export class GitTransport implements HttpClient {
  /** The URL to give isomorphic-git. Requests go to wherever the repository turns out to be. */
  readonly url: string;
  readonly #http: RemoteHttp;
  #location: string;
  #authorization: string | undefined;

  constructor(url: string, http: RemoteHttp, authorization: string | undefined) {
    this.url = printableUrl(url).replace(/\/+$/, "");
    this.#location = url.replace(/\/+$/, "");
    this.#http = http;
    this.#authorization = authorization;
  }

  readonly request: HttpClient["request"] = async ({ url, method = "GET", headers, body }) => {
    const answer = await this.#http({
      url: this.#location + url.slice(this.url.length),
      method,
      // Some hosts serve the smart protocol only to clients that call themselves git.
      headers: { ...headers, "user-agent": "git/fairlead" },
      authorization: this.#authorization,
      body: body && (await buffer(Readable.from(body))),
      maxBytes: MAX_PACK_BYTES,
    });
    if (answer.status !== 200) throw refusalOf(answer);
    const contentType = answer.headers["content-type"] ?? "";
    if (!contentType.startsWith("application/x-git-")) {
      throw new UnreachableError(`${this.url} is not a Git repository: it answered with ${contentType || "no type"}`);
    }
    if (answer.url.endsWith(DISCOVERY)) {
      if (!sharesCredentials(new URL(this.#location), new URL(answer.url))) this.#authorization = undefined;
      this.#location = answer.url.slice(0, -DISCOVERY.length);
    }
    return answerOf(url, contentType, answer.body);
  };

  /**
   * A transport for fetching one commit. isomorphic-git would list all refs again, take whatever they point to by then,
   * and fail where the remote's HEAD is unborn. This one tells it that the commit is all there is.
   */
  offering(commit: string): HttpClient {
    const capabilities = "multi_ack_detailed no-done side-band-64k ofs-delta shallow";
    const listing = `${packet("# service=git-upload-pack\n")}0000${packet(`${commit} HEAD\0${capabilities}\n`)}0000`;
    return {
      request: async (request) =>
        request.url.endsWith(DISCOVERY)
          ? answerOf(request.url, ADVERTISEMENT, Buffer.from(listing))
          : this.request(request),
    };
  }
}
