import { checkRemote } from "../shared/sources/check-remote.ts";
import { type FetchPorts, fetchMirror } from "../shared/sources/fetch-mirror.ts";
import { type QueueHandler, queueHandler } from "../shared/wiring/queue-handler.ts";
import { sourcePorts } from "../shared/wiring/source-ports.ts";

const sources = sourcePorts("fetch");
const ports: FetchPorts = {
  ...sources,
  checkRemote: (...check) => checkRemote(sources.secrets, ...check),
};

export const handler: QueueHandler = queueHandler(ports, "fetch", (lease) => fetchMirror(ports, lease));
