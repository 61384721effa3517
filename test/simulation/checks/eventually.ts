import { MINUTE } from "../virtual-clock.ts";

/** The slowest retry of a dead letter, and then a unit's interval twice over. */
const PATIENCE_MS = 100 * MINUTE;

/** The keys that have work in hand. Until there are none, a state that looks final may be one that a reset came back to. */
export function busyKeysOf({ keys }) {
  const isBusy = ([, { leaseToken, wakes, handled, failure }]) => leaseToken || wakes !== handled || failure;
  return keys
    .all()
    .filter(isBusy)
    .map(([key, { failure }]) => `${key} is ${failure ? `failing: ${failure}` : "busy"}`);
}

/** Waits until `complaintsOf` has none. Answers those that are left when patience ends. */
export async function eventually({ clock }, complaintsOf) {
  const deadline = clock.now() + PATIENCE_MS;
  for (let delayMs = 2000; ; delayMs = Math.min(MINUTE, delayMs * 2)) {
    const complaints = await complaintsOf();
    if (complaints.length === 0 || clock.now() > deadline) return complaints;
    await clock.sleep(delayMs);
  }
}
