import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 700;
const REPORT_MS = 90_000;
/** Generous, since only a fault ever waits this long, and the machine may be busy. */
const PATIENCE_MS = 600_000;

/** Asks until the list of what is still open is empty. If it never is, the error names what is left. */
export async function waitUntilNone(complaint, listOpen) {
  const deadline = Date.now() + PATIENCE_MS;
  let reportAt = Date.now() + REPORT_MS;
  for (let open = await listOpen(); open.length > 0; open = await listOpen()) {
    if (Date.now() > deadline) throw new Error(`${complaint} ${open.join(", ")}`);
    if (Date.now() > reportAt) {
      reportAt += REPORT_MS;
      console.error(`So far, ${complaint} ${open.length > 8 ? `${open.length} objects` : open.join(", ")}`);
    }
    await sleep(POLL_MS);
  }
}
