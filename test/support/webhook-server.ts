import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createLoopbackCertificate } from "../../infra/sandbox/certificate.ts";

/** Serves admission and conversion reviews on 127.0.0.1 until the test ends. `answer` turns a request into a response. */
export async function startWebhook(answer) {
  const certificate = await createLoopbackCertificate();
  const server = createServer(certificate, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...answer(request) } }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return {
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle: btoa(certificate.cert) },
    stop,
  };
}

export const converting = ({ objects, desiredAPIVersion }) => ({
  result: { status: "Success" },
  convertedObjects: objects.map((object) => ({ ...object, apiVersion: desiredAPIVersion })),
});
