import { type Command, Option } from "commander";
import { stateCommand, wholeNumber } from "./define.ts";

export function addUiCommand(program: Command): void {
  stateCommand(program, "ui", "serve the dashboard on 127.0.0.1 until stopped", "ui --data .fairlead")
    .addOption(new Option("--port <port>", "its port").argParser(wholeNumber(0, 65_535)).default(0, "any free one"))
    .option("--no-open", "only print the address, even on a desktop")
    .action(async (options) => (await import("./ui.ts")).ui(options));
}
