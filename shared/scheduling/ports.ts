import type { Clock } from "../model/clock.ts";
import type { Log } from "../model/log.ts";
import type { Timing } from "../model/timing.ts";
import type { Queues } from "../queues/queues.ts";
import type { Keys } from "../state/keys.ts";
import type { Records } from "../state/records.ts";

/** What every function needs from the outside. */
export interface Ports {
  readonly keys: Keys;
  readonly records: Records;
  readonly queues: Queues;
  readonly clock: Clock;
  readonly timing: Timing;
  readonly log: Log;
}
