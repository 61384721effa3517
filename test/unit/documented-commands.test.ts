import { globSync } from "node:fs";
import { expect, it } from "vitest";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";
import { program } from "../../infra/cli/main.ts";
import { blocksOf, readPage } from "../support/doc-blocks.ts";

const pages = globSync(["README.md", "docs/*.md"], { cwd: PROJECT_ROOT });
const everyCommand = (command) => command.commands.flatMap((child) => [child, ...everyCommand(child)]);

/** The arguments of each call of `fairlead` in some shell text. */
function callsIn(text) {
  const calls = text.replaceAll("\\\n", " ").matchAll(/(?:^|npx |[|&(] ?)[ \t]*fairlead ([^\n#|<>&;)]+)/gm);
  return [...calls].map(([, call]) => call.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []);
}

function commandOf(words, command = program) {
  const child = command.commands.find((one) => one.name() === words[0]);
  return child ? commandOf(words.slice(1), child) : { command, rest: words };
}

/** Prose may name a command with only some of what it needs. A block has to be complete. */
function faultsOf(words, { complete }) {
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

const faultsIn = (text, options) =>
  callsIn(text).flatMap((words) => faultsOf(words, options).map((fault) => `${words.join(" ")}: ${fault}`));

it.each([
  ["fairlead stauts", "unknown command stauts"],
  ["npx fairlead status --dta x", "unknown flag --dta"],
  ["fairlead status -o xml", "-o cannot be xml"],
  ["fairlead up --repo \\\n  x", "no data"],
  ["fairlead tools now", "too many arguments"],
])("notices what is wrong in %j", (text, fault) => {
  expect(faultsIn(text, { complete: true }).join()).toContain(fault);
});

it.each(pages)("has only commands and flags that exist in %s", (page) => {
  const blocks = blocksOf(page).filter(({ language }) => ["sh", "bash"].includes(language));
  const spans = [...readPage(page).matchAll(/`((?:npx )?fairlead [^`]+)`/g)].map(([, span]) => span.replace("\n", " "));
  expect([
    ...blocks.flatMap(({ text }) => faultsIn(text, { complete: true })),
    ...spans.flatMap((span) => faultsIn(span, { complete: false })),
  ]).toEqual([]);
});

it("has a valid example in the help of each command", () => {
  const faults = everyCommand(program)
    .filter(({ commands }) => commands.length === 0)
    .flatMap((command) => {
      let help = "";
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      const [, examples = ""] = help.split(/^Examples?:/m);
      return callsIn(examples).length === 0 ? `${command.name()}: no example` : faultsIn(examples, { complete: true });
    });
  expect(faults).toEqual([]);
});
