import { Environment } from "@marcbachmann/cel-js";
import { z } from "zod";
import { InputError, messageOf } from "./errors.ts";
import { isObject, type Json, type JsonObject } from "./json.ts";
import { Recent } from "./recent.ts";

type Program = ReturnType<Environment["parse"]>;

const programs = new Recent<Program>(2 ** 20);
let environment: Environment | undefined;

/** The library's messages go on to draw the expression. */
function causeOf(error: unknown): string {
  return messageOf(error).split("\n")[0] ?? "";
}

function compile(expression: string): Program {
  environment ??= new Environment({
    unlistedVariablesAreDyn: true,
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
  });
  const program = programs.get(expression) ?? environment.parse(expression);
  programs.set(expression, program, expression.length + 100);
  return program;
}

export const celSchema = z.string().superRefine((expression, context) => {
  try {
    if (expression !== "") compile(expression);
  } catch (error) {
    context.addIssue({ code: "custom", message: `expected a CEL expression: ${causeOf(error)}`, input: expression });
  }
});

/** CEL tells integers from other numbers, and the library takes only a `bigint` for one. */
function celValueOf(value: Json | undefined): Json {
  if (typeof value === "number") return Number.isInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(celValueOf);
  return isObject(value) ? celMapOf(value) : (value ?? null);
}

function celMapOf(object: JsonObject): JsonObject {
  const entries = Object.entries(object).filter(([, field]) => field !== undefined);
  return Object.fromEntries(entries.map(([key, field]) => [key, celValueOf(field)]));
}

/** @throws InputError if the expression gives no boolean, as when it reads a field that is not there. */
export function holds(expression: string, variables: JsonObject): boolean {
  let result: unknown;
  try {
    result = compile(expression)(celMapOf(variables));
  } catch (error) {
    throw new InputError(causeOf(error), { cause: error });
  }
  if (typeof result === "boolean") return result;
  throw new InputError("it gives neither true nor false");
}
