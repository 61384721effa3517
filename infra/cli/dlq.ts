import { InputError } from "../../shared/diagnostics/errors.ts";
import { retryDeadLetters } from "../../shared/operate/dead-letters.ts";
import { listDeadLetters } from "../../shared/scheduling/dead-letters.ts";
import { type BackendOptions, openBackend } from "./backend.ts";
import { formatList, formatTime, oneLine, printResult, whileSaying } from "./print.ts";

export async function list(options: BackendOptions): Promise<void> {
  const letters = await listDeadLetters(await openBackend(options));
  const deadLetters = letters.map(({ id, reason, deaths, at, retryAt }) => ({
    key: id,
    reason,
    deaths,
    at: formatTime(at),
    retryAt: formatTime(retryAt),
  }));
  const rows = deadLetters.map(({ key, deaths, at, retryAt, reason }) => [key, String(deaths), at, retryAt, reason]);
  const header = ["KEY", "DEATHS", "LAST", "NEXT RETRY", "REASON"];
  printResult(options, { deadLetters }, formatList(header, rows, "No dead letters."));
}

export async function retry(keys: readonly string[], options: BackendOptions): Promise<void> {
  const ports = await openBackend(options);
  const letters = await listDeadLetters(ports);
  const unknown = keys.find((key) => !letters.some(({ id }) => id === key));
  if (unknown) throw new InputError(`there is no dead letter "${unknown}"; \`fairlead dlq list\` shows their keys`);
  const chosen = letters.filter(({ id }) => keys.length === 0 || keys.includes(id));
  const results = await whileSaying("retrying", retryDeadLetters(ports, chosen));
  const text = results.map(({ message }) => oneLine(message)).join("\n") || "No dead letters.";
  printResult(options, { retried: chosen.map(({ id }) => id), results }, text);
}
