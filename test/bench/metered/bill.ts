import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { PROJECT_ROOT } from "../../../infra/aws/stack.ts";
import { IDLE_POLLS, PRICES } from "./prices.ts";
import { SECRETS } from "./stage.ts";
import { durationOf, sum, usageOf } from "./usage.ts";

const read = (file) => parse(readFileSync(join(PROJECT_ROOT, file), "utf8"), { merge: true });
const { provider, functions } = read("serverless.yml");
const sizeOf = (name) => ({ architecture: provider.architecture, ...functions[name] });

const dollarsOf = (lines) => sum(lines.map(({ item, quantity }) => PRICES[item] * quantity));
const whole = (number) => Math.round(number).toLocaleString("en-US");

/** A month's quantities, by what caused them and by what they are billed as. */
export class Bill {
  #lines = [];
  #durations = new Map();

  /** The invocations, as if they all happened so many times. */
  add(cause, invocations, times) {
    for (const invocation of invocations) {
      const size = sizeOf(invocation.name);
      for (const [item, quantity] of usageOf(invocation, size)) this.addItem(cause, item, quantity * times);
    }
    this.#durations.set(
      cause,
      invocations.map((invocation) => durationOf(invocation, sizeOf(invocation.name).memorySize)),
    );
  }

  addItem(cause, item, quantity) {
    if (quantity > 0) this.#lines.push({ cause, item, quantity });
  }

  /** What the stack costs by existing. */
  addStanding(metrics) {
    const polled = Object.values(functions).flatMap(({ events }) => events.filter(({ sqs }) => sqs));
    const monitoring = Object.values(read("infra/aws/monitoring.yml").Resources);
    const alarms = monitoring.filter(({ Type }) => Type === "AWS::CloudWatch::Alarm");
    this.addItem("Idle polling of the queues", "SQS requests", polled.length * IDLE_POLLS);
    this.addItem("Secrets", "Secrets Manager secrets", Object.keys(SECRETS).length);
    this.addItem("Metrics and alarms", "CloudWatch metrics", metrics);
    this.addItem("Metrics and alarms", "CloudWatch alarms", alarms.length);
  }

  get dollars() {
    return dollarsOf(this.#lines);
  }

  /** Two tables in Markdown. */
  toString() {
    const row = (...cells) => `| ${cells.join(" | ")} |`;
    const byCause = [...Map.groupBy(this.#lines, ({ cause }) => cause)].map(([cause, lines]) => {
      const durations = this.#durations.get(cause);
      const mean = (part) => whole(sum(durations.map((duration) => duration[part])) / durations.length);
      const count = sum(lines.filter(({ item }) => item === "Lambda requests").map(({ quantity }) => quantity));
      const means = durations ? ["cpuMs", "waitingMs", "networkMs"].map(mean).join(" + ") : "";
      return row(cause, durations ? whole(count) : "", means, dollarsOf(lines).toFixed(2));
    });
    const byItem = [...Map.groupBy(this.#lines, ({ item }) => item)].map(([item, lines]) => {
      const total = sum(lines.map(({ quantity }) => quantity));
      return row(item, total < 1 ? total.toFixed(2) : whole(total), dollarsOf(lines).toFixed(2));
    });
    return [
      row("Cause", "Invocations", "Mean ms: CPU + waiting + network", "$"),
      row("---", "--:", "--:", "--:"),
      ...byCause,
      "",
      row("Billed as", "Quantity", "$"),
      row("---", "--:", "--:"),
      ...byItem,
    ].join("\n");
  }
}
