import { MINUTE } from "./virtual-clock.ts";

/** What goes wrong under one seed. Each seed has its own mix, since a few faults at a time reach further than all at once. */
export class Faults {
  #world;
  #rates;
  #outages = new Map();

  constructor(world, random) {
    this.#world = world;
    const rate = (...choices) => random.pick([0, ...choices]);
    this.#rates = {
      kill: rate(0.003, 0.01),
      error: rate(0.004, 0.02),
      stall: rate(0, 0.004),
      drop: rate(0.05, 0.3),
      repeat: rate(0.2),
      delay: rate(0.2),
    };
  }

  /** How a call of a port goes. What lies between two writes matters most. */
  ofCall(writes, canFail) {
    const { noise } = this.#world;
    const { kill, error, stall } = this.#rates;
    const weight = writes ? 3 : 1;
    const delayMs = noise.chance(stall) ? noise.between(2000, 50_000) : noise.between(1, 12);
    const fails = canFail && noise.chance(error * weight);
    const fault = noise.chance(kill * weight) ? "kill" : fails && "error";
    return { delayMs, fault, afterEffect: noise.chance(0.5) };
  }

  /** How late each copy of a message is. Late ones are overtaken. */
  copiesOf(body) {
    const { noise, trace } = this.#world;
    const happens = (fault) => {
      const does = noise.chance(this.#rates[fault]);
      if (does) trace.event(`${fault} ${body}`, `${fault}s`);
      return does;
    };
    if (happens("drop")) return [];
    const late = () => noise.between(1, 40_000);
    return [happens("delay") ? late() : 0, ...(happens("repeat") ? [noise.pick([0, late()])] : [])];
  }

  /** Takes a cluster or a remote down for a while. Half of them hang, and the others refuse at once. */
  takeDown(target, random) {
    const { clock, trace } = this.#world;
    if (target.isDown) return;
    target.isDown = true;
    const hangs = clock.now() % 2 === 0;
    target.silenceMs = () => (hangs && target.isDown ? Number.POSITIVE_INFINITY : 0);
    trace.event(`${target.name} ${hangs ? "hangs" : "is down"}`, hangs ? "hangs" : "outages");
    this.#outages.set(
      target,
      clock.after(random.pick([2000, 20_000, 3 * MINUTE, 10 * MINUTE]), () => this.bringUp(target)),
    );
  }

  bringUp(target) {
    if (target.isDown) this.#world.trace.event(`${target.name} is up`);
    target.isDown = false;
  }

  /** Calls and messages are sound from now on. What is down stays down until `bringUp`. */
  stop() {
    for (const cancel of this.#outages.values()) cancel();
    for (const fault of Object.keys(this.#rates)) this.#rates[fault] = 0;
  }
}
