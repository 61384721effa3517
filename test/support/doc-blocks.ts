import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";

export const readPage = (page) => readFileSync(join(PROJECT_ROOT, page), "utf8");

/** The fenced blocks of a Markdown page, in order. */
export function blocksOf(page) {
  return [...readPage(page).matchAll(/^ *```(\w*)\n(.*?)^ *```$/gms)].map(([, language, text]) => ({ language, text }));
}
