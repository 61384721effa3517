import type { IncomingMessage } from "node:http";
import { resolve } from "node:path";
import { type BackendResponse, createGitServer, refusal, runBackend } from "../../infra/local/git-backend.ts";
import { listenOnLoopback } from "../../shared/system/listen.ts";
import { createGitRepository, type GitRepository } from "./git-repository.ts";
import { createGitTraffic, type GitRequest } from "./git-traffic.ts";

export interface RepositoryOptions {
  /** The exact `Authorization` header that every request must carry. Others get 401. */
  readonly authorization?: string;
}

export interface GitServer {
  readonly url: string;
  /** Serves a repository, empty unless the directory already holds it. A name may have folders: `team/app`. */
  createRepository(name: string, options?: RepositoryOptions): Promise<GitRepository>;
  /** What was served, oldest first, each entered before its answer is sent. A 401, 404 or 503 is not entered. */
  readonly requests: GitRequest[];
  /** While a repository is down, every request for it gets 503. */
  setDown(repository: string, down: boolean): void;
  /** From now on, requests for the repository must carry this header, and no other. */
  setAuthorization(repository: string, authorization: string): void;
  /** Drops open connections. Safe to repeat. */
  stop(): Promise<void>;
}

interface Served extends RepositoryOptions {
  readonly bare: string;
  down: boolean;
}

const REPOSITORY_NAME = /^\w[\w.-]*(\/\w[\w.-]*)*$/;
const ROUTE = /^\/(.+?)(?:\.git)?\/(info\/refs|git-upload-pack|git-receive-pack)(?:\?(.*))?$/;

/** Starts a Git host on 127.0.0.1 that speaks smart HTTP, versions 0 and 2, and keeps its data in `directory`. */
export async function startGitServer({ directory }: { readonly directory: string }): Promise<GitServer> {
  const repositories = new Map<string, Served>();
  const traffic = createGitTraffic();
  const stopping = new AbortController();

  async function answer(incoming: IncomingMessage): Promise<BackendResponse> {
    const [, name = "", endpoint = "", query = ""] = ROUTE.exec(incoming.url ?? "") ?? [];
    const served = repositories.get(name);
    if (served === undefined) return refusal(404, "Repository not found");
    if (served.down) return refusal(503, "The repository is down");
    if (served.authorization !== undefined && incoming.headers.authorization !== served.authorization)
      return refusal(401, "Authentication required", { "www-authenticate": 'Basic realm="sandbox"' });

    // A signal of its own for each request, because Node warns about more than ten listeners on one.
    const response = await runBackend(
      served.bare,
      incoming,
      `${endpoint}?${query}`,
      AbortSignal.any([stopping.signal]),
    );
    const protocol = String(incoming.headers["git-protocol"]);
    traffic.record(name, { endpoint, query, protocol, body: response.input }, response.body.length);
    return response;
  }

  const server = createGitServer(answer);
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;

  return {
    url,
    requests: traffic.requests,
    async createRepository(name: string, options: RepositoryOptions = {}): Promise<GitRepository> {
      if (!REPOSITORY_NAME.test(name) || name.endsWith(".git"))
        throw new Error(`"${name}" cannot name a repository: use a name such as team/app, without ".git"`);
      if (repositories.has(name)) throw new Error(`Repository "${name}" already exists`);
      const bare = resolve(directory, "bare", `${name}.git`);
      repositories.set(name, { ...options, bare, down: false });
      const workTree = resolve(directory, "work", name.replaceAll("/", "+"));
      return createGitRepository({ name, url: `${url}/${name}.git`, bare, workTree });
    },
    setDown(repository: string, down: boolean): void {
      const served = repositories.get(repository);
      if (served === undefined) throw new Error(`There is no repository "${repository}"`);
      served.down = down;
    },
    setAuthorization(repository: string, authorization: string): void {
      const served = repositories.get(repository);
      if (served === undefined) throw new Error(`There is no repository "${repository}"`);
      repositories.set(repository, { ...served, authorization });
    },
    async stop(): Promise<void> {
      stopping.abort();
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await closed;
    },
  };
}
