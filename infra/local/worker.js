// One Lambda sandbox: loads a bundle, and runs its handler for each invocation that its parent sends.
// It is plain JavaScript that loads no package, since each worker would pay for stripping types and loading one.
import { pathToFileURL } from "node:url";
import { optimiseLater } from "./optimise-later.js";

// The worker leads a process group, so this also ends any tool that it has started.
process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"));

/** @type {Promise<{ handler(event: unknown, context: unknown): Promise<unknown> }>} */
const loading = import(pathToFileURL(process.argv[2] ?? "").href).finally(optimiseLater);

process.on("message", async (/** @type {{ event: unknown, deadline: number }} */ { event, deadline }) => {
  const { handler } = await loading;
  try {
    process.send?.({ result: await handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() }) });
  } catch (error) {
    process.send?.({ error: String(error) });
  }
});
