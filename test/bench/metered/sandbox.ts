import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** One metered process of a function. `init` resolves to the time from its start until the handler was ready. */
export class Sandbox {
  #child;
  #exited;

  constructor(bundle, env) {
    this.#child = fork(join(import.meta.dirname, "worker.js"), [bundle], { env, execArgv: [] });
    this.#exited = once(this.#child, "exit");
    this.init = this.#answer();
  }

  /** Answers its times, calls, child processes and log. */
  async invoke(invocation) {
    await this.init;
    this.#child.send(invocation);
    return this.#answer();
  }

  async stop() {
    this.#child.kill();
    await this.#exited;
  }

  #answer() {
    return new Promise((resolve, reject) => {
      const died = () => reject(new Error(`${this.#child.spawnargs.at(-1)} died`));
      this.#child.once("exit", died).once("message", (answer) => {
        this.#child.off("exit", died);
        resolve(answer);
      });
    });
  }
}
