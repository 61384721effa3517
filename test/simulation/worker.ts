/**
 * One process of a function. Each call of a port takes virtual time, and is a place to fail, to stall or to die. A dead
 * worker's calls and sleeps never end, so none of its `catch` and `finally` blocks ever runs.
 */
export class Worker {
  isDead = false;
  /** By key, that of the last lease which it acquired. */
  tokens = new Map();
  /** Hears of its death. */
  onKill;
  #world;

  constructor(name, world) {
    this.name = name;
    this.#world = world;
    const { now, sleep } = world.clock;
    const wakeIfAlive = (resolve) => () => this.isDead || resolve();
    this.clock = { now, sleep: (...args) => new Promise((resolve) => sleep(...args).then(wakeIfAlive(resolve))) };
  }

  kill(when) {
    this.isDead = true;
    this.#world.trace.event(`${this.name} is killed ${when}`, "kills");
    this.onKill?.();
  }

  /**
   * Makes one call, whose `effect` happens at an instant.
   * @param errorOf makes the error of a call that fails; without it, the call cannot fail
   */
  call(label, effect, { writes = false, errorOf, signal, extraMs = 0 } = {}) {
    const { clock, faults, trace } = this.#world;
    return new Promise((resolve, reject) => {
      if (this.isDead) return;
      signal?.throwIfAborted();
      const { delayMs, fault, afterEffect } = faults.ofCall(writes, errorOf !== undefined);
      const abort = () => this.isDead || reject(signal.reason);
      const stalls = delayMs > 1000;
      if (stalls) trace.event(`${this.name} stalls for ${delayMs} ms at ${label}`, "stalls");
      if (stalls) signal?.addEventListener("abort", abort, { once: true });
      const strike = (when) => {
        if (fault === "kill") return this.kill(`${when} ${label}`);
        trace.event(`${this.name} gets an error ${when} ${label}`, "errors");
        reject(errorOf());
      };
      const answer = (settle) => (outcome) => this.isDead || (fault ? strike("after") : settle(outcome));
      clock.after(delayMs + extraMs, () => {
        // A request that was on its way when its sender died may still arrive. A stalled one ends with its connection.
        if (this.isDead && (stalls || !afterEffect)) return;
        if (signal?.aborted) return abort();
        if (fault && !afterEffect) return strike("before");
        trace.call(this.name, label);
        Promise.try(effect).then(answer(resolve), answer(reject));
      });
    });
  }

  /** The methods of a store, each as a call. Those in `reads` change nothing. */
  through(name, store, reads) {
    const errorOf = () => new Error(`the ${name} gave no answer`);
    const subjectOf = (first) => (first.pk ? `${first.pk} ${first.sk}` : (first.key ?? first[0]?.key ?? first));
    const wrap =
      (method) =>
      (...args) =>
        this.call(`${name}.${method} ${subjectOf(args[0])}`, () => store[method](...args), {
          writes: !reads.includes(method),
          errorOf,
        });
    return Object.fromEntries(Object.keys(store).map((method) => [method, wrap(method)]));
  }
}
