import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { textOf } from "../text.ts";

export const NO_BREAK_SPACE = "a no-break space stands for a space; retype it";

/** A space that YAML does not take for one, or a character without a shape, before any comment or quotes on its line. */
const UNSEEN = /^[^#"']*?((?! )[\p{Zs}\p{Cf}])/u;

/** What copying from a page or a chat leaves behind. It may well be valid YAML, so ask only about a file that has a fault. */
export function unseenCharacterIn(file: string, content: Buffer): Diagnostic | undefined {
  for (const [index, text] of textOf(content)
    .split(/\r\n?|\n/)
    .entries()) {
    const point = UNSEEN.exec(text)?.[1]?.codePointAt(0);
    if (point === undefined) continue;
    const name = `U+${point.toString(16).toUpperCase().padStart(4, "0")}`;
    const message = point === 0xa0 ? NO_BREAK_SPACE : `the line holds the invisible character ${name}; retype it`;
    return { code: "Invalid", file, line: index + 1, message };
  }
  return undefined;
}
