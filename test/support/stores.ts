import { afterAll, beforeAll } from "vitest";
import { readStack, resolveEnvironment } from "../../infra/aws/stack.ts";
import { enterEnvironment } from "../../infra/local/runtime-file.ts";
import { startStores } from "../../infra/local/stores.ts";
import { sourcePorts } from "../../shared/wiring/source-ports.ts";

/** The real adapters on a table, queues and a bucket of their own, with no function running. */
export function useStores() {
  const handle = {};
  beforeAll(async () => {
    const stack = readStack("test");
    handle.stores = await startStores(stack);
    const environment = resolveEnvironment(stack.provider.environment, handle.stores.refs);
    enterEnvironment({ ...environment, ...handle.stores.environment, POWERTOOLS_LOG_LEVEL: "SILENT" });
    handle.ports = sourcePorts("test");
  });
  afterAll(() => handle.stores.stop());
  return handle;
}
