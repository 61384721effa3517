const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const GO_TYPE = String.raw`[&*]?(?:(?:\[\d*\]|map\[(?:\w|interface \{\})+\])\*?)*(?:interface \{\}|[A-Za-z][\w.]*)`;
/** The start of a value in Go's syntax or in JSON, up to its first bracket, where Kubernetes quotes one. */
const DUMP = new RegExp(
  String.raw`(?<=\bgot |(?:Invalid|Unsupported|Duplicate) value: )(?:${GO_TYPE}(?=\{|\(nil\))|&(?=\{)|(?=[{[]))`,
  "g",
);
const TOKEN = new RegExp(String.raw`${QUOTED}|[[\]{}()]`, "g");
/** A longer value pushes the reason, which follows it, out of the message. */
const MAX_VALUE_LENGTH = 100;

const TYPES: readonly [RegExp, string][] = [
  [/^(\[\]uint8|!!str|string)$/, "string"],
  [/^(\[\].*|!!seq|array)$/, "list"],
  [/^(u?int\d*|!!int)$/, "whole number"],
  [/^(float\d+|!!float|number.*)$/, "number"],
  [/^(!!)?bool$/, "boolean"],
  [/^interface \{\}$/, "plain value"],
];

function typeName(goType: string): string {
  return TYPES.find(([pattern]) => pattern.test(goType.replace(/^\*/, "")))?.[1] ?? "map";
}

/** Just after the bracket that closes the one at `start`. */
function endOfBrackets(text: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(TOKEN)) {
    if ("[{(".includes(token)) depth++;
    else if ("]})".includes(token) && --depth === 0) return start + index + 1;
  }
  return undefined;
}

/** A scalar stays as it is spelt, so that masking finds it. */
function plainValue(type: string, body: string): string {
  const wrapped = /^&(value\.|$)/.test(type) ? /^\{(?:Value:)?(.*)\}$/s.exec(body)?.[1] : undefined;
  if (wrapped === "interface {}(nil)" || wrapped === "<nil>" || body === "(nil)") return "nothing";
  const shape = wrapped ?? (type || body);
  const isShort = body.length <= MAX_VALUE_LENGTH;
  if (isShort && ["", "map[string]string"].includes(type)) return body;
  if (shape.startsWith("[")) return "a list";
  return wrapped === undefined || wrapped.startsWith("map[") ? "a map" : wrapped;
}

function withoutDumps(text: string): string {
  let [result, done] = ["", 0];
  for (const { 0: type, index } of text.matchAll(DUMP)) {
    const end = index < done ? undefined : endOfBrackets(text, index + type.length);
    if (end === undefined) continue;
    result += text.slice(done, index) + plainValue(type, text.slice(index + type.length, end));
    done = end;
  }
  return result + text.slice(done);
}

type Phrase = readonly [RegExp, (whole: string, ...groups: string[]) => string];

const pattern = (source: string): RegExp => new RegExp(source, "g");

const GO_PHRASES: readonly Phrase[] = [
  [/failed to create typed patch object \([^)]*\): (?:errors:\s*)?/g, () => ""],
  [/expected numeric \(int or float\), got/g, () => "expected number, got"],
  [
    /\b(expected [\w ()]+, got )(map\[string\]interface \{\}|\[\]interface \{\}|float64|int64|bool\b)/g,
    (_, lead, type) => lead + typeName(type),
  ],
  [/\bexpected string, got (?:-?\d[\d.e+-]*|true|false)(?=$|\s)/g, (whole) => `${whole}; put it in quotes`],
  [
    pattern(
      String.raw`(?:json: )?cannot unmarshal (\w+)(?: [\d.e+-]+)? into Go (?:struct field \w*(\S*)|value) of type (${GO_TYPE})`,
    ),
    (_, got, field, type) => `${field && `${field}: `}expected ${typeName(type)}, got ${typeName(got)}`,
  ],
  [
    pattern(String.raw`cannot unmarshal (!!\w+)(?: \x60[^\x60]*\x60)? into (${GO_TYPE})`),
    (_, got, type) => `expected ${typeName(type)}, got ${typeName(got)}`,
  ],
  [/\berror unmarshaling JSON: (?:while decoding JSON: )?/g, () => ""],
  [/nil pointer evaluating interface \{\}\.(\w+)/g, (_, field) => `the value that should hold ${field} is not set`],
  [
    pattern(String.raw`can't evaluate field (\w+) in type ${GO_TYPE}`),
    (_, field) => `the value that should hold ${field} is not a map`,
  ],
  [
    pattern(`wrong type for value; expected (${GO_TYPE}); got (${GO_TYPE})`),
    (_, type, got) => `expected ${typeName(type)}, got ${typeName(got)}`,
  ],
  [/rpc error: code = \w+ desc = /g, () => ""],
  [/context deadline exceeded(?: \(Client\.Timeout exceeded[^)]*\))?/g, () => "the time ran out"],
];

const NETWORK_FAULTS: Readonly<Record<string, string>> = {
  ECONNREFUSED: "refuses the connection",
  ECONNRESET: "has dropped the connection",
  ETIMEDOUT: "does not answer",
  EHOSTUNREACH: "cannot be reached",
  ENETUNREACH: "cannot be reached",
  ENOTFOUND: "is not a name that DNS knows",
  EAI_AGAIN: "cannot be looked up, since DNS does not answer",
};

const SDK = "@smithy/node-http-handler - ";

/** Those of the AWS SDK, and of Node below it. */
const CLIENT_PHRASES: readonly Phrase[] = [
  [
    pattern(String.raw`\b(?:connect|read|getaddrinfo) (${Object.keys(NETWORK_FAULTS).join("|")})(?: ([\w.:[\]-]*\w))?`),
    (_, code, address) => `${address || "the host"} ${NETWORK_FAULTS[code]} (${code})`,
  ],
  [/\bsocket hang up\b/g, () => "the connection was closed without an answer"],
  [pattern(String.raw`${SDK}[^\n;]*?(\d+) ms[^\n;]*`), (_, ms) => `AWS did not answer within ${Number(ms) / 1000}s`],
  [/^.*\n *Deserialization error: to see the raw response.*/gm, () => "the answer was not one that AWS gives"],
  [/Could not load credentials from any providers/g, () => "no AWS credentials were found; log in, or set AWS_PROFILE"],
  [/^Region is missing$/g, () => "no AWS region is set; set AWS_REGION"],
  [/^UnknownError$/g, () => "AWS refused the call and gave no reason"],
];

/** Another program's error, with what only its own programmers can read put in plain words. The rest stays as it is. */
export function inPlainWords(text: string): string {
  return [...GO_PHRASES, ...CLIENT_PHRASES].reduce(
    (plain, [phrase, words]) =>
      plain.replace(phrase, (whole, ...groups: unknown[]) =>
        words(whole, ...groups.map((group) => (typeof group === "string" ? group : ""))),
      ),
    withoutDumps(text),
  );
}
