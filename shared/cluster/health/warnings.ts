import { shorten } from "../../diagnostics/errors.ts";
import { ClearText } from "../../diagnostics/masking/clear-text.ts";
import { redact } from "../../diagnostics/masking/redact.ts";
import { inPlainWords } from "../../diagnostics/plain-words.ts";
import { type JsonObject, stringAt } from "../../formats/json.ts";
import { timeOfEvent, withoutPodSecrets } from "./event-text.ts";

const LAST_WARNING = "; last warning: ";
const MAX_LENGTH = 350;

/** These follow each failure, and say only that there was one. */
const ECHO = /^(Back-off (restarting|pulling)|Error: (ErrImagePull|ImagePullBackOff)|Readiness probe )/;

/** What a probe's or a hook's command has printed. The kubelet's own words about a request start in one of a few ways. */
const OUTPUT =
  /(?<=^\w+ probe (?:failed|errored|warning): )(?!Get "|HTTP probe |dial tcp |command ").*|(?<=, message: ).*/;

/** Even without a Secret in its Pod, a command may print a token that it has fetched, so only ordinary words are kept. */
function withoutUnknownOutput(text: string): string {
  return text.replace(OUTPUT, (output) => redact(output, { clear: new ClearText([]), secrets: [] }));
}

/** Without what differs between the Pods of one workload, and between attempts. */
function steadyTextOf(event: JsonObject, about: JsonObject): string {
  const [name, address] = [
    stringAt(about, "metadata", "generateName") && stringAt(about, "metadata", "name"),
    stringAt(about, "status", "podIP"),
  ];
  let text = inPlainWords(stringAt(event, "message") ?? "").replace(/ in pod \S+_\S+\([^)]*\)/, "");
  if (name) text = text.replaceAll(name, "POD");
  if (address) text = text.replace(new RegExp(`${RegExp.escape(address)}(?!\\d)`, "g"), "POD");
  return text
    .replace(/\bpods "[^"]*" is forbidden/, "a Pod is forbidden")
    .replace(/(?<=sandbox )"[\da-f]{64}"/g, "ID")
    .replace(/\s+/g, " ")
    .trim();
}

/**
 * The end of a message about an object: its last warning, among those about one container or about none. A warning that
 * tells a cause goes before a later one that only echoes it. Empty if there is none.
 */
export function lastWarningIn(events: readonly JsonObject[], about: JsonObject, container?: string): string {
  const latest = events
    .filter((event) => {
      const named = /\{(.*)\}/.exec(stringAt(event, "involvedObject", "fieldPath") ?? "")?.[1];
      return named === undefined || container === undefined || named === container;
    })
    .sort((a, b) => timeOfEvent(b) - timeOfEvent(a));
  const isEcho = (event: JsonObject): boolean => ECHO.test(stringAt(event, "message") ?? "");
  const isCause = (event: JsonObject): boolean =>
    !isEcho(event) && ["Failed", "Unhealthy"].includes(stringAt(event, "reason") ?? "");
  const [last] = latest;
  const backOff = latest.find((event) => stringAt(event, "reason") === "BackOff");
  const chosen = last && isEcho(last) ? (latest.find(isCause) ?? backOff ?? last) : last;
  if (chosen === undefined) return "";
  const reason = stringAt(chosen, "reason") ?? "";
  const text = withoutUnknownOutput(withoutPodSecrets(steadyTextOf(chosen, about), reason, about));
  return `${LAST_WARNING}${reason ? `${reason}: ` : ""}${shorten(text, MAX_LENGTH)}`;
}

/** A message up to its warning. Warnings come, go and change their words while the trouble stays the same. */
export function withoutWarning(message: string): string {
  return message.split(LAST_WARNING, 1)[0] ?? message;
}
