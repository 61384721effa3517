import { randomBytes } from "node:crypto";
import { createServer, type IncomingMessage } from "node:http";
import { basename, extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { build, type OutputFile } from "esbuild";
import { z } from "zod";
import { stacksOf } from "../../shared/diagnostics/diagnostic.ts";
import { diagnosticsOf, InputError, messageOf } from "../../shared/diagnostics/errors.ts";
import { stringifyJson } from "../../shared/formats/json.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { Cache } from "../../shared/system/cache.ts";
import { listenOnChosenPort } from "../../shared/system/listen.ts";
import { PROJECT_ROOT } from "../aws/stack.ts";
import { type Action, actionSchema, perform } from "./actions.ts";
import { hasToken, SECURITY_HEADERS, whyForeign } from "./guard.ts";
import { type LiveOptions, liveAccessOf } from "./live-access.ts";
import { viewsOf } from "./views.ts";

interface DashboardOptions extends LiveOptions {
  /** What the pages call the backend. */
  readonly title: string;
  /** The name that actions are recorded under. */
  readonly who: string;
  readonly port?: number;
  /** What the commands that the pages suggest need to reach this backend. */
  readonly flags?: readonly string[];
  /** Asked before each request. It answers other ports once the backend has restarted, and throws while that is down. */
  readonly reopen?: () => Promise<Ports>;
}

interface Answer {
  readonly status: number;
  readonly type: string;
  readonly body: string;
}

const MAX_BODY_BYTES = 100_000;
const KEPT_READINGS = 100;
const TYPES = new Map(Object.entries({ ".html": "text/html", ".svg": "image/svg+xml", ".css": "text/css" }));
const CLIENT = join(PROJECT_ROOT, "infra", "ui", "client");

/** The client's files by URL path, bundled in memory. */
async function buildAssets(): Promise<Map<string, Answer>> {
  const { outputFiles } = await build({
    entryPoints: ["index.html", "icon.svg", "main.tsx", "styles/main.css"].map((file) => join(CLIENT, file)),
    loader: { ".html": "copy", ".svg": "copy" },
    entryNames: "[name]",
    outdir: CLIENT,
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    jsx: "automatic",
    jsxImportSource: "preact",
  });
  const answerOf = ({ path, text }: OutputFile): [string, Answer] => [
    `/${basename(path)}`.replace("/index.html", "/"),
    { status: 200, type: TYPES.get(extname(path)) ?? "text/javascript", body: text },
  ];
  return new Map(outputFiles.map(answerOf));
}

function json(status: number, value: unknown): Answer {
  return { status, type: "application/json", body: stringifyJson(value) };
}

async function readAction(request: IncomingMessage): Promise<Action> {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES))
    throw new InputError(`an action needs a Content-Length of at most ${MAX_BODY_BYTES}`);
  const body = await text(request);
  try {
    return actionSchema.parse(JSON.parse(body));
  } catch (error) {
    throw new InputError(error instanceof z.ZodError ? z.prettifyError(error) : "an action must be JSON");
  }
}

/**
 * Serves the dashboard on 127.0.0.1, with this process's own access to the backend.
 * @throws InputError if the port is taken.
 */
export async function startDashboard(first: Ports, options: DashboardOptions) {
  const { title, who, port = 0, reopen = async () => first } = options;
  const assets = await buildAssets();
  const token = randomBytes(18).toString("base64url");
  const { clock } = first;
  const stopping = new AbortController();
  const viewsOn = (ports: Ports) =>
    new Map(Object.entries(viewsOf(ports, liveAccessOf(ports, options, stopping.signal), title, options.flags)));
  let [ports, views] = [first, viewsOn(first)];
  let readings = new Cache<{ view: unknown; until: number }>(KEPT_READINGS);

  async function followBackend(): Promise<void> {
    const present = await reopen();
    if (present !== ports) [ports, views, readings] = [present, viewsOn(present), new Cache(KEPT_READINGS)];
  }

  /** All open pages share their reads of the table. A result is reused for as long again as it took to read. */
  async function readView({ pathname, search, searchParams }: URL): Promise<unknown> {
    const began = clock.now();
    const read = async () => {
      const view = await views.get(pathname.slice("/api/".length))?.(Object.fromEntries(searchParams));
      return { view, until: 2 * clock.now() - began };
    };
    return (await readings.get(pathname + search, read, ({ until }) => until <= began)).view;
  }

  async function answerApi(request: IncomingMessage, url: URL): Promise<Answer> {
    if (!hasToken(request.headers, token)) return json(401, { error: "Open the address that `fairlead ui` printed." });
    await followBackend();
    if (request.method === "POST" && url.pathname === "/api/actions") {
      const message = await perform(ports, await readAction(request), who);
      readings = new Cache(KEPT_READINGS);
      return json(200, { message });
    }
    if (request.method !== "GET") return json(405, { error: "This can only be read." });
    const view = await readView(url);
    return view === undefined ? json(404, { error: "The fleet has nothing of that name." }) : json(200, view);
  }

  async function answer(request: IncomingMessage): Promise<Answer> {
    const foreign = whyForeign(request.headers, request.socket.localPort);
    if (foreign) return json(403, { error: foreign });
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    if (url.pathname.startsWith("/api/")) return answerApi(request, url);
    return assets.get(url.pathname) ?? json(404, { error: "There is no such page." });
  }

  const server = createServer(async (request, response) => {
    const { status, type, body } = await answer(request).catch((error: unknown) => {
      for (const stack of stacksOf(diagnosticsOf(error))) console.error(stack);
      return json(error instanceof InputError ? 400 : 502, { error: messageOf(error) });
    });
    response.writeHead(status, { ...SECURITY_HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
  });
  const bound = await listenOnChosenPort(server, port);
  return {
    /** It carries the token, without which the server tells nothing and does nothing. */
    url: `http://127.0.0.1:${bound}/?token=${token}`,
    stop(): Promise<void> {
      stopping.abort();
      return new Promise((resolve) => server.close(() => resolve()).closeAllConnections());
    },
  };
}
