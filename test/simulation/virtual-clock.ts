import { setImmediate as untilIdle } from "node:timers/promises";

export const START = Date.UTC(2030, 0, 1);
export const MINUTE = 60_000;

/** Time that jumps from event to event. All that an event sets off has come to rest before the next one. */
export class VirtualClock {
  #now = START;
  /** The next one is last. */
  #events = [];

  now = () => this.#now;

  /** Answers a function that cancels it. Events of one instant keep their order. */
  after(delayMs, action) {
    const event = { at: this.#now + Math.max(0, Math.ceil(delayMs)), action };
    this.#events.splice(this.#events.findLastIndex(({ at }) => at > event.at) + 1, 0, event);
    return () => {
      event.action = undefined;
    };
  }

  sleep = (delayMs, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const finish = () => {
        cancel();
        signal?.removeEventListener("abort", finish);
        resolve();
      };
      const cancel = this.after(delayMs, finish);
      signal?.addEventListener("abort", finish);
    });

  /** Runs events for as long as `goesOn` says so. */
  async run(goesOn) {
    await untilIdle();
    while (goesOn()) {
      const { at, action } = this.#events.pop();
      if (action === undefined) continue;
      this.#now = at;
      action();
      await untilIdle();
    }
  }
}
