import type { IncomingMessage, ServerResponse } from "node:http";
import { prometheusContentType } from "prom-client";
import { z } from "zod";
import { LIMITS } from "../../shared/diagnostics/limits.ts";
import type { Ports } from "../../shared/scheduling/ports.ts";
import { overdueKeys } from "../../shared/scheduling/schedule.ts";
import type { FunctionPool } from "./function-pool.ts";
import type { Metrics } from "./metrics.ts";

const answerSchema = z.object({
  statusCode: z.number(),
  headers: z.record(z.string(), z.string()).optional(),
  body: z.string(),
});
type Answer = z.output<typeof answerSchema>;

type PathParameters = Readonly<Record<string, string>>;

/** By `METHOD /path`, where the method may be `*` and a segment `{name}`. There is none until the runtime has started. */
export type Routes = Map<string, (request: IncomingMessage, pathParameters: PathParameters) => Promise<Answer>>;

/** API Gateway's part: passes a request to a function. */
export async function askFunction(
  pool: FunctionPool,
  request: IncomingMessage,
  pathParameters: PathParameters,
): Promise<Answer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    // The function refuses a body past the limit, and needs to see no more of it.
    if (bytes <= LIMITS.webhook.max) chunks.push(chunk);
    bytes += chunk.length;
  }
  const body = Buffer.concat(chunks).toString("base64");
  return answerSchema.parse(
    await pool.invoke({ headers: request.headers, pathParameters, body, isBase64Encoded: true }),
  );
}

export function addMonitoringRoutes(routes: Routes, ports: Ports, metrics: Metrics): void {
  const headers = { "content-type": prometheusContentType };
  routes.set("GET /healthz", async () => ({ statusCode: 200, body: "ok\n" }));
  routes.set("GET /metrics", async () => ({ statusCode: 200, headers, body: await metrics.scrape() }));
  routes.set("GET /readyz", async () => {
    const { length } = await overdueKeys(ports);
    if (length === 0) return { statusCode: 200, body: "ok\n" };
    return { statusCode: 503, body: `work is overdue on ${length} of the keys; see the log, or raise --workers\n` };
  });
}

async function answer(routes: Routes, request: IncomingMessage): Promise<Answer> {
  if (routes.size === 0) return { statusCode: 503, body: "starting\n" };
  for (const [key, route] of routes) {
    const pattern = new RegExp(`^${key.replace(/^\*/, "\\w+").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
    const match = pattern.exec(`${request.method} ${request.url?.split("?")[0]}`);
    if (match) return route(request, { ...match.groups });
  }
  return { statusCode: 404, body: "not found\n" };
}

export async function serveRoute(routes: Routes, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const failed: Answer = { statusCode: 502, body: "the request failed; see the log\n" };
  const { statusCode, headers, body } = await answer(routes, request).catch(() => failed);
  response.writeHead(statusCode, headers).end(body);
}
