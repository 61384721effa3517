import { globSync } from "node:fs";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";
import { program } from "../../infra/cli/main.ts";
import { blocksOf, readPage } from "./doc-blocks.ts";

export const PAGES = globSync(["README.md", "docs/*.md"], { cwd: PROJECT_ROOT }).sort();

/** The shell text of a page: its `sh` blocks, and the lines of other blocks that follow a prompt. */
export function scriptsOf(page) {
  return blocksOf(page).flatMap(({ language, text }) =>
    ["sh", "bash"].includes(language) ? text : (text.match(/(?<=^\$ ).*/gm) ?? []),
  );
}

/** The calls of `fairlead` in a page's prose. */
export function spansOf(page) {
  return [...readPage(page).matchAll(/`((?:npx )?fairlead [^`]+)`/g)].map(([, span]) => span.replace("\n", " "));
}

/** The arguments of each call of `fairlead` in some shell text. */
export function callsIn(text) {
  const calls = text.replaceAll("\\\n", " ").matchAll(/(?:^|npx |[|&(] ?)[ \t]*fairlead ([^\n#|<>&;)]+)/gm);
  return [...calls].map(([, call]) => call.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []);
}

export function commandOf(words, command = program) {
  const child = command.commands.find((one) => one.name() === words[0]);
  return child ? commandOf(words.slice(1), child) : { command, rest: words };
}

/** Prose may name a command with only some of what it needs. A block has to be complete. */
export function faultsOf(words, { complete }) {
  const { command, rest } = commandOf(words);
  if (rest.includes("--help")) return [];
  const faults = [];
  const operands = [];
  const given = new Set();
  for (let index = 0; index < rest.length; index++) {
    const [flag, attached] = rest[index].replace(/^\[|\]$/g, "").split("=");
    const option = command.options.find(({ long, short }) => flag === long || flag === short);
    if (!flag.startsWith("-")) operands.push(flag);
    else if (!option) faults.push(`unknown flag ${flag}`);
    const value = option?.required ? (attached ?? rest[++index]) : undefined;
    if (value && option.argChoices?.includes(value.replace(/\]$/, "")) === false)
      faults.push(`${flag} cannot be ${value}`);
    given.add(option);
  }
  if (command.commands.length > 0 && /^[a-z]/.test(operands[0] ?? "")) faults.push(`unknown command ${operands[0]}`);
  if (!complete) return faults;
  const { registeredArguments: expected, options } = command;
  const lacking = [
    ...expected.slice(operands.length).filter(({ required }) => required),
    ...options.filter((option) => option.mandatory && !given.has(option)),
  ];
  if (operands.length > expected.length && !expected.at(-1)?.variadic) faults.push("too many arguments");
  return [...faults, ...lacking.map((one) => `no ${one.name()}`)];
}
