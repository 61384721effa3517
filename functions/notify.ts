import { deliverNotices } from "../shared/notify/deliver.ts";
import { basePorts } from "../shared/wiring/base-ports.ts";
import { type QueueHandler, queueHandler } from "../shared/wiring/queue-handler.ts";
import { secretStore } from "../shared/wiring/secret-store.ts";

const ports = { ...basePorts("notify"), secrets: secretStore() };

export const handler: QueueHandler = queueHandler(ports, "notify", (lease) => deliverNotices(ports, lease));
