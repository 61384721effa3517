import { createHmac } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { bundleOf, provideBundles } from "../../../infra/aws/bundle.ts";
import { readStack, resolveEnvironment } from "../../../infra/aws/stack.ts";
import { startStores } from "../../../infra/local/stores.ts";
import { installTools } from "../../../infra/tools/install.ts";
import { readStatus } from "../../../shared/operate/status/status.ts";
import { queueOf } from "../../../shared/store/values/key.ts";
import { basePorts } from "../../../shared/wiring/base-ports.ts";
import { asAccount, enterEnvironment } from "../../support/stage.ts";
import { startAccount } from "./account.ts";
import { Sandbox } from "./sandbox.ts";

/** All that a stage with one private repository keeps in Secrets Manager. */
export const SECRETS = {
  "sealing-key": "s".repeat(64),
  "mirror-key": "m".repeat(64),
  "webhook-key": "w".repeat(64),
  webhook: "webhook-secret-of-the-benchmarks",
  "sources/flux-system/flux-system": JSON.stringify({ username: "git", password: "password-of-the-benchmarks" }),
};

/**
 * The bundles as they run on AWS, with every invocation metered. It stands in for Lambda and for the delivery of
 * messages, so that the time between invocations can be skipped. Each method answers the invocations that it caused.
 */
class Stage {
  /** The most invocations at a time. */
  concurrency = 1;
  #skippedMs = 0;
  #messages = [];
  #idle = new Map();
  #sandboxes = new Map();

  constructor(parts) {
    Object.assign(this, parts);
  }

  now() {
    return Date.now() + this.#skippedMs;
  }

  /** Moves the clock, and nothing else happens. Delayed messages are lost. */
  skipTo(time) {
    this.#skippedMs += Math.max(0, Math.ceil(time - this.now()));
    this.#messages = [];
  }

  /** The next invocation of the function, or of each one, is a cold start. */
  async coolDown(only = undefined) {
    const chosen = [...this.#sandboxes].filter(([, name]) => only === undefined || name === only);
    for (const [sandbox, name] of chosen) {
      this.#sandboxes.delete(sandbox);
      this.#idle.delete(name);
    }
    await Promise.all(chosen.map(([sandbox]) => sandbox.stop()));
  }

  async invoke(name, event = {}, key = undefined) {
    const { timeout, environment } = this.stack.functions[name];
    const warm = this.#idle.get(name)?.pop();
    const sandbox = warm ?? new Sandbox(bundleOf(this.bundles, name), { ...this.environment, ...environment });
    this.#sandboxes.set(sandbox, name);
    const invocation = await sandbox.invoke({ event, timeoutMs: timeout * 1000, skippedMs: this.#skippedMs });
    this.#idle.set(name, [...(this.#idle.get(name) ?? []), sandbox]);
    if (invocation.result?.batchItemFailures?.length > 0) throw new Error(`${key} failed: ${invocation.log}`);
    for (const { input } of invocation.calls.filter(({ action }) => action === "SendMessageBatch")) {
      for (const { MessageBody: body, DelaySeconds } of input.Entries) {
        this.#messages.push({ body, at: DelaySeconds > 0 ? this.now() + DelaySeconds * 1000 : 0 });
      }
    }
    return { ...invocation, name, key, init: warm ? undefined : await sandbox.init };
  }

  /** Delivers every message, with those that follow from it, except the ones that are delayed beyond the time. */
  async deliver(withinMs = 0) {
    const [end, invocations, running] = [this.now() + withinMs, [], new Set()];
    for (;;) {
      const [next] = this.#messages.sort((a, b) => a.at - b.at);
      if (next !== undefined && next.at <= Math.min(this.now(), end) && running.size < this.concurrency) {
        const { body } = this.#messages.shift();
        const { key } = JSON.parse(body);
        const event = { Records: [{ messageId: "1", receiptHandle: "1", body, attributes: {} }] };
        const run = this.invoke(queueOf(key), event, key).then((invocation) => {
          invocations.push(invocation);
          running.delete(run);
        });
        running.add(run);
      } else if (running.size > 0) {
        await Promise.race(running);
      } else {
        const stop = Math.min(end, next?.at ?? end);
        this.#skippedMs += Math.max(0, Math.ceil(stop - this.now()));
        if (stop === end) return invocations;
      }
    }
  }

  /** One run of the schedule, and what follows within the time. */
  async tick(withinMs = 0) {
    return [await this.invoke("schedule"), ...(await this.deliver(withinMs))];
  }

  /** A commit, its webhook, and what follows within the time. The schedule does not run meanwhile. */
  async push(files, withinMs = 0) {
    await this.repository.commit(files);
    const body = JSON.stringify({ ref: "refs/heads/main", repository: { clone_url: this.repository.url } });
    const signature = `sha256=${createHmac("sha256", SECRETS.webhook).update(body).digest("hex")}`;
    const headers = { "content-type": "application/json", "x-github-event": "push", "x-hub-signature-256": signature };
    return [await this.invoke("webhook", { headers, body }), ...(await this.deliver(withinMs))];
  }

  /** A figure from a fleet that has not converged would mean nothing. */
  async assertReady(count) {
    const { clusters, problems } = await readStatus(this.ports);
    const unready = clusters.find(({ state }) => state !== "Ready");
    if (clusters.length === count && !unready && problems.length === 0) return;
    throw new Error(`${clusters.length} of ${count} clusters, and ${JSON.stringify([problems, unready])}`);
  }
}

/** A stage on the site's repository and clusters. Hold it with `await using`. */
export async function startStage({ directory, repository, clusters }) {
  await using onStop = new AsyncDisposableStack();
  const stack = readStack("bench", { repo: repository.url });
  const [bundles, scratch] = [join(directory, "bundles"), join(directory, "scratch")];
  await Promise.all([provideBundles(Object.keys(stack.functions), bundles), mkdir(scratch, { recursive: true })]);
  const stores = onStop.adopt(await startStores(stack), (it) => it.stop());
  const account = onStop.adopt(await startAccount(clusters.kubeconfig, SECRETS), (it) => it.stop());
  const shared = { ...resolveEnvironment(stack.provider.environment, stores.refs), ...asAccount(stores) };
  enterEnvironment(shared);
  const environment = { ...shared, ...account.environment, TMPDIR: scratch };
  stack.functions.apply.environment.FAIRLEAD_TOOLS = await installTools("engine");
  const stage = new Stage({ stack, bundles, environment, repository, account, ports: basePorts("bench") });
  onStop.defer(() => stage.coolDown());
  const owned = onStop.move();
  return Object.assign(stage, { [Symbol.asyncDispose]: () => owned.disposeAsync() });
}
