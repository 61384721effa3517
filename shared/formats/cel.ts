import { createContext, Script } from "node:vm";
import { Environment } from "@marcbachmann/cel-js";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { InputError, rawMessageOf } from "../diagnostics/errors.ts";
import { withMemoryLimit } from "./cel-memory.ts";
import { digestOf } from "./digest.ts";
import { isObject, type Json, type JsonObject, jsonSchema, objectAt } from "./json.ts";

type Program = (variables: JsonObject) => unknown;

/** An expression runs on the thread that renews the lease and serves every other unit of its cluster. */
const CPU_LIMIT_MS = 100;

/** The script's context throws it, so it is no instance of our `Error`. */
const timeoutSchema = z.object({ code: z.literal("ERR_SCRIPT_EXECUTION_TIMEOUT") });

const programs = new LRUCache<string, Program>({
  maxSize: 2 ** 20,
  sizeCalculation: (_, expression) => expression.length + 100,
  memoMethod: (expression) => parse(expression),
});
/** By expression: the digests of the variables on which it was stopped, since a pass asks again and again. */
const stopped = new LRUCache<string, LRUCache<string, true>>({ max: 100 });
let environment: Environment | undefined;
let limited: { script: Script; context: { evaluate?: () => unknown } } | undefined;

/** The library's messages go on to draw the expression. */
function causeOf(error: unknown): string {
  return rawMessageOf(error).split("\n")[0] ?? "";
}

function parse(expression: string): Program {
  environment ??= new Environment({
    unlistedVariablesAreDyn: true,
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
  });
  return withMemoryLimit(environment.parse(expression));
}

export const celSchema = z.string().superRefine((expression, context) => {
  try {
    if (expression !== "") programs.memo(expression);
  } catch (error) {
    context.addIssue({ code: "custom", message: `expected a CEL expression: ${causeOf(error)}`, input: expression });
  }
});

/** CEL tells integers from other numbers, and the library takes only a `bigint` for one. */
function celValueOf(value: Json | undefined): Json {
  if (typeof value === "number") return Number.isInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(celValueOf);
  if (!isObject(value)) return value ?? null;
  const entries = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(entries.map(([key, field]) => [key, celValueOf(field)]));
}

/**
 * Undefined if the limit is reached. The library has none, and only a script's timeout also ends a regular expression.
 * That goes by the clock, so an evaluation that merely waited for the processor is tried again.
 */
function withinLimit(evaluate: () => unknown): { result: unknown } | undefined {
  limited ??= { script: new Script("evaluate()"), context: createContext() };
  const start = process.threadCpuUsage();
  for (let timeout = CPU_LIMIT_MS; ; timeout *= 2) {
    try {
      return { result: limited.script.runInContext(Object.assign(limited.context, { evaluate }), { timeout }) };
    } catch (error) {
      if (!timeoutSchema.safeParse(error).success) throw error;
      const { user, system } = process.threadCpuUsage(start);
      if ((user + system) / 1000 >= CPU_LIMIT_MS) return undefined;
    }
  }
}

function resultOf(expression: string, variables: JsonObject): unknown {
  const tooCostly = "it takes too long; simplify its loops and patterns";
  if (stopped.get(expression)?.get(digestOf(variables))) throw new InputError(tooCostly);
  const [program, values] = [programs.memo(expression), objectAt(celValueOf(variables))];
  const ended = withinLimit(() => program(values));
  if (ended) return ended.result;
  const inputs = stopped.get(expression) ?? new LRUCache<string, true>({ max: 1000 });
  stopped.set(expression, inputs.set(digestOf(variables), true));
  throw new InputError(tooCostly);
}

/** A value for other expressions to read. @throws InputError as `holds` does, and if the value has no form in JSON. */
export function evaluate(expression: string, variables: JsonObject): Json {
  try {
    return jsonSchema.parse(resultOf(expression, variables));
  } catch (error) {
    throw new InputError(causeOf(error), { cause: error });
  }
}

/** @throws InputError if the expression gives no boolean, as when it reads a field that is not there, or is past a limit. */
export function holds(expression: string, variables: JsonObject): boolean {
  try {
    const result = resultOf(expression, variables);
    if (typeof result === "boolean") return result;
  } catch (error) {
    throw new InputError(causeOf(error), { cause: error });
  }
  throw new InputError("it gives neither true nor false");
}
