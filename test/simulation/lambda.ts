import { FUNCTIONS } from "./functions.ts";
import { MINUTE } from "./virtual-clock.ts";
import { Worker } from "./worker.ts";

/** Runs the functions as Lambda does: from the stack's events, in warm workers where it can, and under their limits. */
export class Lambda {
  #world;
  #idle = [];
  #count = 0;
  /** How many invocations each queue has running. */
  #running = new Map();

  constructor(world) {
    this.#world = world;
  }

  /** Answers the handler's result, or undefined if it threw. It never answers for a worker that dies. */
  async invoke(name, event, onEnd = () => {}) {
    const { clock, stack } = this.#world;
    const warm = this.#idle.findIndex((one) => one.name === name && !one.worker.isDead);
    const instance = warm < 0 ? this.#start(name) : this.#idle.splice(warm, 1)[0];
    const { worker, handler } = instance;
    worker.onKill = onEnd;
    const deadline = clock.now() + stack.functions[name].timeout * 1000;
    const cancel = clock.after(deadline - clock.now(), () => worker.isDead || worker.kill("at its timeout"));
    const context = { getRemainingTimeInMillis: () => deadline - clock.now() };
    const result = await handler(event, context).catch(() => undefined);
    cancel();
    worker.onKill = undefined;
    onEnd();
    this.#idle.push(instance);
    return result;
  }

  /** Takes one message from the queue, if one is visible and a worker is free, to the function that reads it. */
  async poll(queue) {
    const { queues, stack, clock } = this.#world;
    const readerOf = ([name, { events }]) => events.flatMap(({ sqs }) => (sqs?.arn === queue ? { name, ...sqs } : []));
    const [{ name, maximumConcurrency }] = Object.entries(stack.functions).flatMap(readerOf);
    const countRunning = (more) => this.#running.set(queue, (this.#running.get(queue) ?? 0) + more);
    if (this.#running.get(queue) >= maximumConcurrency) return;
    const delivery = queues.take(queue);
    if (delivery === undefined) return;
    const { body, receipt, receiveCount } = delivery;
    const attributes = { ApproximateReceiveCount: String(receiveCount) };
    const event = { Records: [{ messageId: receipt, receiptHandle: receipt, body, attributes }] };
    const pollAgain = () => clock.after(1, () => this.poll(queue));
    countRunning(1);
    pollAgain();
    const result = await this.invoke(name, event, () => {
      countRunning(-1);
      pollAgain();
    });
    if (result?.batchItemFailures.length === 0) queues.acknowledge(receipt);
  }

  startSchedule() {
    void this.invoke("schedule");
    this.#world.clock.after(MINUTE, () => this.startSchedule());
  }

  /** Later invocations start with empty caches. */
  coolDown() {
    this.#idle = [];
  }

  #start(name) {
    const worker = new Worker(`${name}#${++this.#count}`, this.#world);
    return { name, worker, handler: FUNCTIONS[name](this.#world, worker) };
  }
}
