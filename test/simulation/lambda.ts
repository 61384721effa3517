import { FUNCTIONS } from "./functions.ts";
import { MINUTE } from "./virtual-clock.ts";
import { Worker } from "./worker.ts";

/** Runs the functions as Lambda does: from the stack's events, in warm workers where it can, and under their timeouts. */
export class Lambda {
  #world;
  #idle = [];
  #count = 0;

  constructor(world) {
    this.#world = world;
  }

  /** Answers the handler's result, or undefined if it threw. It never answers for a worker that dies. */
  async invoke(name, event) {
    const { clock, stack } = this.#world;
    const warm = this.#idle.findIndex((one) => one.name === name && !one.worker.isDead);
    const instance = warm < 0 ? this.#start(name) : this.#idle.splice(warm, 1)[0];
    const { worker, handler } = instance;
    const deadline = clock.now() + stack.functions[name].timeout * 1000;
    const cancel = clock.after(deadline - clock.now(), () => worker.isDead || worker.kill("at its timeout"));
    const context = { getRemainingTimeInMillis: () => deadline - clock.now() };
    const result = await handler(event, context).catch(() => undefined);
    cancel();
    this.#idle.push(instance);
    return result;
  }

  /** Takes one message from the queue, if one is visible, to the function that reads it. */
  async poll(queue) {
    const { queues, stack } = this.#world;
    const delivery = queues.take(queue);
    if (delivery === undefined) return;
    const { body, receipt, receiveCount } = delivery;
    const [name] = Object.entries(stack.functions).find(([, { events }]) =>
      events.some(({ sqs }) => sqs?.arn === queue),
    );
    const attributes = { ApproximateReceiveCount: String(receiveCount) };
    const result = await this.invoke(name, {
      Records: [{ messageId: receipt, receiptHandle: receipt, body, attributes }],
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
