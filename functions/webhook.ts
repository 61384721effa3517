import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import { discoverKeys } from "../shared/sources/webhook/identity-token.ts";
import { receiveWebhook } from "../shared/sources/webhook/receive.ts";
import { serveHook } from "../shared/sources/webhook/serve-hook.ts";
import { loggingBugs } from "../shared/system/log.ts";
import { answeringProbes, type Handler } from "../shared/wiring/answer-probes.ts";
import { readingPorts } from "../shared/wiring/base-ports.ts";
import { secretStore } from "../shared/wiring/secret-store.ts";

const ports = { ...readingPorts("webhook"), secrets: secretStore(), keysOf: discoverKeys };

async function receive(event: APIGatewayProxyEventV2): Promise<APIGatewayProxyStructuredResultV2> {
  const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
  const [request, digest] = [{ headers: event.headers, body }, event.pathParameters?.digest];
  const answering = digest === undefined ? receiveWebhook(ports, request) : serveHook(ports, digest, request);
  const { status, message } = await loggingBugs(ports.log, answering);
  return { statusCode: status, headers: { "content-type": "application/json" }, body: JSON.stringify({ message }) };
}

export const handler: Handler<APIGatewayProxyEventV2> = answeringProbes(ports.log, receive);
