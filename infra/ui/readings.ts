import type { Clock } from "../../shared/model/clock.ts";

/** A result is reused for this many times as long as it took, so a large fleet's table is mostly left in peace. */
const REST_FACTOR = 3;

/** Lets all open pages share their reads of the table. */
export class Readings {
  readonly #clock: Pick<Clock, "now">;
  readonly #readings = new Map<string, { readonly result: Promise<unknown>; until: number }>();

  constructor(clock: Pick<Clock, "now">) {
    this.#clock = clock;
  }

  of(name: string, read: () => Promise<unknown>): Promise<unknown> {
    const began = this.#clock.now();
    for (const [other, { until }] of this.#readings) if (until <= began) this.#readings.delete(other);
    const known = this.#readings.get(name);
    if (known) return known.result;
    const reading = { result: read(), until: Number.POSITIVE_INFINITY };
    this.#readings.set(name, reading);
    reading.result.then(
      () => {
        reading.until = this.#clock.now() + (this.#clock.now() - began) * REST_FACTOR;
      },
      () => {
        reading.until = began;
      },
    );
    return reading.result;
  }

  forget(): void {
    this.#readings.clear();
  }
}
