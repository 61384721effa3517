import { checkRemote } from "../shared/sources/mirror/check-remote.ts";
import { type FetchPorts, fetchMirror } from "../shared/sources/mirror/fetch-mirror.ts";
import { requireAwsRole } from "../shared/system/cloud-identity.ts";
import { type QueueHandler, queueHandler } from "../shared/wiring/queue-handler.ts";
import { sourcePorts } from "../shared/wiring/source-ports.ts";

const sources = sourcePorts("fetch");
const ports: FetchPorts = {
  ...sources,
  async checkRemote(mirror, selectors, signal, cache, secrets) {
    if (mirror.awsRole) requireAwsRole("provider: aws", "give the source a secretRef");
    return checkRemote(secrets, mirror, selectors, signal, cache);
  },
};

export const handler: QueueHandler = queueHandler(ports, "fetch", (lease) => fetchMirror(ports, lease));
