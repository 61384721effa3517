import { Command, InvalidArgumentError } from "commander";
import { readStack } from "../../infra/aws/stack.ts";
import { describeFailure, simulate } from "./simulate.ts";

const PROGRESS_EVERY = 500;

function wholeNumber(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

const { seeds, from, trace } = new Command("npm run simulate --")
  .description("Runs the engine under simulated faults, and checks its rules.")
  .option("--seeds <count>", "how many seeds to run", wholeNumber, 200)
  .option("--from <seed>", "the first seed", wholeNumber, 1)
  .option("--trace", "print every call of each seed")
  .parse()
  .opts();

const stack = readStack("simulation");
const totals = {};
let failures = 0;
for (let done = 1; done <= seeds; done++) {
  const result = await simulate(from + done - 1, stack);
  for (const [kind, count] of Object.entries(result.trace.counts)) totals[kind] = (totals[kind] ?? 0) + count;
  if (trace) console.log(result.trace.lines({ withCalls: true }).join("\n"));
  if (result.violation) {
    failures++;
    console.log(`${describeFailure(result)}\n`);
  }
  if (done % PROGRESS_EVERY === 0 || done === seeds) console.log(`${done} seeds from ${from}: ${failures} failed`);
}
console.table(Object.fromEntries(Object.entries(totals).sort()));
process.exitCode = failures > 0 ? 1 : 0;
