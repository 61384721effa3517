import { gzipSync } from "node:zlib";
import { payloadOf } from "./helm.ts";

const RUNNING = { name: "hook", events: ["pre-install", "pre-upgrade"], last_run: { phase: "Running" } };

/** Helm's way to the cluster for a chart with a hook: after storing its pending revision, Helm waits for that. */
export function withHook(api, waitForHook) {
  return {
    async request(request) {
      const { method, body } = request;
      if (method !== "POST" || body.metadata.labels?.owner !== "helm") return api.request(request);
      const release = btoa(gzipSync(JSON.stringify({ ...payloadOf(body), hooks: [RUNNING] })).toString("base64"));
      const answer = await api.request({ ...request, body: { ...body, data: { release } } });
      await waitForHook();
      return answer;
    },
  };
}
