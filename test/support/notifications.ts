import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "../../shared/system/listen.ts";

const notifier = (kind, name, namespace, spec) => ({
  apiVersion: "notification.toolkit.fluxcd.io/v1beta3",
  kind,
  metadata: { name, namespace },
  spec,
});

export const provider = (name, spec, namespace = "flux-system") =>
  notifier("Provider", name, namespace, { type: "generic", ...spec });

/** It hears every Kustomization of its namespace, through the Provider of the same name. */
export const alert = (name, spec = {}, namespace = "flux-system") =>
  notifier("Alert", name, namespace, {
    providerRef: { name },
    eventSources: [{ kind: "Kustomization", name: "*" }],
    ...spec,
  });

/** Keeps each request that it accepts. `answer` gives a status and a body, or nothing to leave the request hanging. */
export async function startReceiver() {
  const receiver = { requests: [], answer: () => [200, "ok"] };
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming);
    const request = { path: incoming.url, headers: incoming.headers, raw, body: JSON.parse(raw) };
    const [status, body] = receiver.answer(request) ?? [];
    if (status < 300) receiver.requests.push(request);
    if (status) response.writeHead(status).end(body);
  });
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(receiver, { url: `http://127.0.0.1:${await listenOnLoopback(server)}` });
}

export const receiver = (name, spec) => ({
  apiVersion: "notification.toolkit.fluxcd.io/v1",
  kind: "Receiver",
  metadata: { name, namespace: "flux-system" },
  spec: { type: "generic", secretRef: { name: "hook" }, ...spec },
});
