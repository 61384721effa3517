import { once } from "node:events";
import type { Server } from "node:net";

/** Starts `server` on a loopback port, by default one that the system picks, and returns the port. */
export async function listenOnLoopback(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The server is not listening on a port");
  return address.port;
}
