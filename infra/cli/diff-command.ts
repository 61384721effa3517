import { type Command, Option } from "commander";
import { output, repeated } from "./define.ts";

/** `diff` comes with the flags of every command that renders a working tree. */
export function defineDiff(diff: Command): void {
  diff
    .option("--base <revision>", "the Git revision to compare with", "HEAD")
    .option("--merge-base", "compare with the commit at which HEAD left --base, as a pull request does")
    .option("--cluster <name>", "compare only this Cluster; may be repeated", repeated)
    .option("--path <path>", "compare this root in place of the fleet's Clusters; may be repeated", repeated)
    .option("--offline", "fetch nothing: a unit that needs a remote is not compared")
    .addOption(
      new Option("--live", "compare with the clusters").conflicts([
        "base",
        "mergeBase",
        "path",
        "kubeVersion",
        "apiVersions",
      ]),
    )
    .addOption(new Option("--data <dir>", "for --live: the data folder of a running `fairlead up`").conflicts("stage"))
    .option("--stage <name>", "for --live: a stage deployed on AWS")
    .option("--kubeconfig <file>", "for --live: reach the one --cluster through this file")
    .option("--context <name>", "its context")
    .option("--exit-code", "exit 2 if anything would change")
    .addOption(output("text", "json", "markdown"))
    .action(async (directory = ".", options) => (await import("./diff.ts")).diff(directory, options));
}
