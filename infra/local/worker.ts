import { pathToFileURL } from "node:url";
import { z } from "zod";

// One Lambda sandbox: loads a bundle, and runs its handler for each invocation that its parent sends.
const invocationSchema = z.object({ event: z.unknown(), deadline: z.number() });

// The worker leads a process group, so this also ends any tool that it has started.
process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"));

const loading: Promise<{ handler(event: unknown, context: unknown): Promise<unknown> }> = import(
  pathToFileURL(process.argv[2] ?? "").href
);

process.on("message", async (message) => {
  const { event, deadline } = invocationSchema.parse(message);
  const { handler } = await loading;
  try {
    process.send?.({ result: await handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() }) });
  } catch (error) {
    process.send?.({ error: String(error) });
  }
});
