// One Lambda sandbox with a meter. It loads as little as it can, since its own start counts towards a cold start.
const { subscribe } = process.getBuiltinModule("node:diagnostics_channel");
const { handler } = await import(process.argv[2]);
const initMs = performance.now();
const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");

process.on("disconnect", () => process.exit());

/** Of this process and, on Linux, of the children that it has waited for. Elsewhere they count as waiting. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  if (!existsSync("/proc/self/stat")) return (user + system) / 1000;
  const [childUser, childSystem] = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ").slice(13);
  return (user + system) / 1000 + (Number(childUser) + Number(childSystem)) * 10;
}

function tap(stream, method, chunks) {
  const original = stream[method];
  stream[method] = (chunk, ...rest) => {
    if (typeof chunk === "string" || chunk instanceof Uint8Array) chunks.push(chunk);
    return original.call(stream, chunk, ...rest);
  };
}

let calls, children, log;
subscribe("child_process", ({ process: child }) => children.push(child));
subscribe("http.client.request.created", ({ request }) => {
  const call = { request, startedAt: performance.now(), sent: [], received: [] };
  const hasJson = request.hasHeader("x-amz-target");
  calls.push(call);
  if (hasJson) for (const method of ["write", "end"]) tap(request, method, call.sent);
  request.prependOnceListener("response", (response) => {
    // The SDK would take the skipped time for a skewed clock, and repeat each call that answers with an error.
    delete response.headers.date;
    if (hasJson) tap(response, "push", call.received);
    Object.assign(call, { status: response.statusCode, endedAt: performance.now() });
  });
});
for (const stream of [process.stdout, process.stderr]) stream.write = (text) => Boolean(log?.push(String(text)));

function describe({ request, sent, received, ...call }) {
  const jsonOf = (chunks) => JSON.parse(Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))).toString() || "{}");
  const signedFor = /Credential=(?:[^/]+\/){3}([^/]+)/.exec(request.getHeader("authorization"))?.[1];
  return {
    ...call,
    service: signedFor ?? (request.path.startsWith("/api-servers/") ? "cluster" : "git"),
    action: request.getHeader("x-amz-target")?.split(".")[1] ?? request.method,
    path: request.path,
    connected: !request.reusedSocket,
    input: jsonOf(sent),
    output: jsonOf(received),
  };
}

const realNow = Date.now;
process.on("message", async ({ event, timeoutMs, skippedMs }) => {
  Date.now = () => realNow() + skippedMs;
  [calls, children, log] = [[], [], []];
  const [deadline, cpuBefore, startedAt] = [Date.now() + timeoutMs, cpuMs(), performance.now()];
  const result = await handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() });
  const times = { wallMs: performance.now() - startedAt, cpuMs: cpuMs() - cpuBefore };
  const tools = children.map(({ spawnfile }) => spawnfile.split("/").at(-1));
  process.send({ ...times, result, calls: calls.map(describe), tools, log: log.join("") });
});
process.send({ wallMs: initMs, cpuMs: cpuMs() });
