import { type Code, type Diagnostic, describe, type FieldPath, within } from "./diagnostic.ts";
import { inPlainWords } from "./plain-words.ts";

const REPORT_BUG = "your files are not at fault, so report it with the stack trace that was logged";
const MAX_LENGTH = 2000;

/** A bare message, or one or more diagnostics. Without a code they get that of the error's class. */
type Stated = string | (Omit<Diagnostic, "code"> & { readonly code?: Code }) | readonly Diagnostic[];

export class DiagnosticError extends Error {
  readonly diagnostics: readonly Diagnostic[];

  constructor(code: Code, stated: Stated, options?: ErrorOptions) {
    const diagnostics = [stated]
      .flat()
      .map((one) => (typeof one === "string" ? { code, message: one } : { code, ...one }));
    super(describe(...diagnostics), options);
    if (diagnostics.length > 1) this.message = shorten(this.message);
    this.diagnostics = diagnostics;
  }
}

/** What a user wrote cannot work. Trying again with the same input gives the same result. */
export class InputError extends DiagnosticError {
  override readonly name = "InputError";

  constructor(stated: Stated, options?: ErrorOptions) {
    super("Invalid", stated, options);
  }
}

/** A cluster or a remote gave no usable answer. The message that asked for the work fails and backs off. */
export class UnreachableError extends DiagnosticError {
  override readonly name = "UnreachableError";

  constructor(stated: Stated, options?: ErrorOptions) {
    super("Unreachable", stated, options);
  }
}

/**
 * Whether the language or Node refused what the program did. Node throws the same classes for bad data, such as a URL,
 * and `fetch` for a failed connection, but those have a code or a cause of their own.
 */
function isBug(error: unknown): error is Error {
  if (!(error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError)) return false;
  return error.cause === undefined && /^$|^ERR_(INVALID_ARG_TYPE|OUT_OF_RANGE)$/.test(codeOf(error) ?? "");
}

/** The bug that an error is, or that it only puts in other words. */
function bugIn(error: unknown): Diagnostic | undefined {
  if (!isBug(error)) return error instanceof Error && !(error instanceof InputError) ? bugIn(error.cause) : undefined;
  const { name, message, stack = "" } = error;
  // The message may hold any text, also lines that look like calls.
  const calls = stack.slice(stack.indexOf(message) + message.length).match(/^ +at .*/gm) ?? [];
  const trace = [name, ...calls].join("\n");
  return { code: "Internal", message: `a bug in Fairlead: ${name}: ${message}`, fix: REPORT_BUG, stack: trace };
}

/** The error's own words, for a library that refuses bad input with a TypeError or the like. */
export function rawMessageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === "") return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** What anything that was thrown amounts to. There is at least one. */
export function diagnosticsOf(error: unknown): readonly Diagnostic[] {
  const bug = bugIn(error);
  if (bug) return [bug];
  if (error instanceof DiagnosticError) return error.diagnostics;
  return [{ code: "Failed", message: inPlainWords(rawMessageOf(error)) }];
}

export function messageOf(error: unknown): string {
  return error instanceof DiagnosticError && !bugIn(error) ? error.message : describe(...diagnosticsOf(error));
}

/** An InputError as one about something in a file or an object. Any other error stays as it is. */
export function errorWithin(outer: Parameters<typeof within>[0], error: unknown): unknown {
  return error instanceof InputError ? new InputError(error.diagnostics.map((one) => within(outer, one))) : error;
}

/** An InputError with a field to blame for what names no file or object. Any other error stays as it is. */
export function errorAt(field: FieldPath, error: unknown): unknown {
  if (!(error instanceof InputError)) return error;
  return new InputError(error.diagnostics.map((one) => (one.file || one.object ? one : { field, ...one })));
}

/** The error with a subject before its message. An InputError stays one, and any other becomes an `Otherwise`. */
export function errorAbout(
  subject: string,
  error: unknown,
  Otherwise: new (message: string, options: ErrorOptions) => Error = Error,
): Error {
  const message = `${subject}: ${messageOf(error)}`;
  return error instanceof InputError ? new InputError(message) : new Otherwise(message, { cause: error });
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Cuts text that is bound for a record or a terminal. */
export function shorten(text: string, maxLength = MAX_LENGTH): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1)}…`;
}

/** The work's result, or undefined if it fails with an error of this class. */
export function unlessThrown<T>(expected: new (message: string) => Error, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => (error instanceof expected ? undefined : Promise.reject(error)));
}
