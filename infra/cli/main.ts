import { Argument, Command, InvalidArgumentError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { stacksOf } from "../../shared/diagnostics/diagnostic.ts";
import { codeOf, diagnosticsOf, messageOf } from "../../shared/diagnostics/errors.ts";
import {
  bareCommand,
  command,
  durationOption,
  ipAddress,
  output,
  repeated,
  stateCommand,
  wholeNumber,
} from "./define.ts";
import { addOperatingCommands } from "./operating-commands.ts";
import { completionScript, SHELLS, type Shell } from "./setup/completion-script.ts";

// Each command is loaded only when it runs, so that none pays for another's dependencies.

export const program = new Command("fairlead")
  .description("GitOps for fleets of Kubernetes clusters, with no controller to run")
  .version(manifest.version);

command(program, "tools", "install helm and kustomize, if they are missing", "tools").action(async (options) =>
  (await import("./tools.ts")).tools(options),
);

command(
  program,
  "up",
  "run the whole pipeline on this machine until stopped",
  "up --repo https://git.example.com/fleet.git --data .fairlead --kubeconfig ~/.kube/config",
)
  .requiredOption("--repo <url>", "the fleet repository, or the folder of a checkout")
  .option("--branch <name>", "its branch", "main")
  .option("--path <path>", "its folder of Clusters and Placements", "./fleet")
  .requiredOption("--data <dir>", "where state is kept")
  .option("--listen <address>", "the IP address of --port; 0.0.0.0 for all", ipAddress, "127.0.0.1")
  .option(
    "--port <port>",
    "where /webhook, /hook/…, /healthz, /readyz and /metrics are served",
    wholeNumber(0, 65_535),
    8080,
  )
  .option("--kubeconfig <file>", "serves each connection.kubeconfig that names no secret")
  .addOption(
    new Option("--cloud-identity <cloud>", "sign in to EKS, ECR and KMS with this machine's own credentials")
      .choices(["none", "aws"])
      .default("none"),
  )
  .addOption(durationOption("--tick", "the schedule's period; by default 1m, or 2s for a checkout"))
  .option("--workers <count>", "the most processes for one function", wholeNumber(1, 200), 8)
  .action(async (options) => (await import("./up.ts")).up(options));

command(
  program,
  "deploy",
  "create or upgrade the stack on AWS; a flag that is left out keeps its deployed value",
  "deploy --repo https://git.example.com/fleet.git --path ./fleet --stage prod",
)
  .option("--repo <url>", "the fleet repository; needed the first time")
  .option("--branch <name>", "its branch; at first main")
  .option("--path <path>", "its folder of Clusters and Placements; at first ./fleet")
  .option("--stage <name>", "tells several stacks in one account and region apart", "prod")
  .option("--region <name>", "by default that of AWS_REGION or the profile")
  .option("--subnets <ids>", "run fetch, apply and notify in these subnets of a VPC, separated by commas, or none")
  .option("--security-groups <ids>", "their security groups, or none")
  .option("--concurrency <count>", "the most clusters at work at once; at first 200")
  .option("--log-retention <days>", "how long logs are kept; at first 30")
  .option("--webhook <access>", "public, as at first, or none for a stack without an HTTP API")
  .action(async (options) => (await import("./deploy.ts")).deploy(options));

function variable(text: string, before: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([_a-zA-Z]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return { ...before, [name]: value };
}

/** A command that renders a working tree. */
function checkoutCommand(usage: string, description: string, example: string): Command {
  return bareCommand(program, usage, description, example)
    .option("--var <name=value>", "a variable of the cluster; may be repeated", variable)
    .option(
      "--objects <[cluster=]file>",
      "ConfigMaps and Secrets that something else creates; may be repeated",
      repeated,
    )
    .addOption(new Option("--data <dir>", "read private sources as this data folder's fleet does").conflicts("stage"))
    .option("--stage <name>", "read private sources as this stage on AWS does")
    .option("--trust <host>", "let the checkout's sources send any credential to this host; may be repeated", repeated)
    .option("--fleet-path <path>", "the fleet's folder in the checkout; by default it is looked for")
    .option("--no-charts", "do not render HelmReleases")
    .option("--kube-version <version>", "the Kubernetes version that charts see")
    .option("--api-versions <list>", "more API versions that charts see, separated by commas", (list) =>
      list.split(","),
    );
}

checkoutCommand("check <dir>", "list what is wrong in a checkout, or would be ignored, with file and line", "check .")
  .option("--path <path>", "check only this root; may be repeated", repeated)
  .option("--fetch", "also fetch and check other repositories, remote bases and charts")
  .option("--strict", "exit 1 on warnings too")
  .addOption(output("text", "json"))
  .action(async (directory, options) => (await import("./check.ts")).check(directory, options));

checkoutCommand(
  "render <dir>",
  "render a root of a checkout and every unit under it, with no cluster",
  "render . --path ./clusters/production",
)
  .option("--path <path>", "the root's folder in the checkout", ".")
  .addOption(new Option("--cluster <name>", "render this Cluster's roots, with its vars").conflicts("path"))
  .option("--offline", "fetch nothing: a unit that needs a remote has an error")
  .addOption(output("yaml", "json"))
  .action(async (directory, options) => (await import("./render.ts")).render(directory, options));

checkoutCommand("diff [dir]", "show what a working tree would change on each cluster", "diff --base origin/main")
  .option("--base <revision>", "the Git revision to compare with", "HEAD")
  .option("--merge-base", "compare with the commit at which HEAD left --base, as a pull request does")
  .option("--cluster <name>", "compare only this Cluster; may be repeated", repeated)
  .option("--path <path>", "compare this root in place of the fleet's Clusters; may be repeated", repeated)
  .option("--offline", "fetch nothing: a unit that needs a remote is not compared")
  .addOption(
    new Option("--live", "compare with the clusters of --stage or --data").conflicts([
      "base",
      "mergeBase",
      "path",
      "kubeVersion",
      "apiVersions",
    ]),
  )
  .option("--kubeconfig <file>", "for --live: reach the one --cluster through this file")
  .option("--context <name>", "its context")
  .option("--exit-code", "exit 2 if anything would change")
  .addOption(output("text", "json", "markdown"))
  .action(async (directory = ".", options) => (await import("./diff.ts")).diff(directory, options));

command(
  program.command("cluster").description("work with the fleet's Clusters"),
  "add <name>",
  "write a Cluster into this checkout, and print how to give Fairlead access to it",
  "cluster add prod-eu --eks prod-eu --region eu-west-1 --stage prod --path ./clusters/production",
)
  .addOption(new Option("--eks <name>", "the cluster's name in EKS").conflicts(["secret", "context"]))
  .option("--region <region>", "its AWS region")
  .option("--role-arn <arn>", "the role to assume, for a cluster in another account")
  .option("--stage <name>", "the deployed stage that is to reach it")
  .option("--secret <name>", "in place of EKS: the kubeconfig kubeconfigs/NAME of the secret store")
  .option("--context <name>", "the kubeconfig's context")
  .option("--path <path>", "the folder of the repository to deploy on it")
  .option("--label <key=value>", "a label; may be repeated", repeated)
  .option("--fleet-path <dir>", "the fleet's folder", "./fleet")
  .action(async (name, options) => (await import("./cluster-add.ts")).addCluster(name, options));

const secret = program.command("secret").description("work with the secret store");
stateCommand(
  secret,
  "set <name>",
  "store or replace a secret, by default from standard input",
  "secret set kubeconfigs/edge-1 --stage prod < kubeconfig.yaml",
)
  .option("--from-file <key=file>", "a key of a source's secret; may be repeated", repeated)
  .option("--from-literal <key=value>", "the same, for a value that is not secret", repeated)
  .option("--generate", "for webhook: make up the value, and print it")
  .option("--keep-current", "for webhook: leave the current values valid too")
  .action(async (name, options) => (await import("./secret.ts")).set(name, options));
stateCommand(secret, "delete <name>", "delete a secret", "secret delete sources/web/git --stage prod").action(
  async (name, options) => (await import("./secret.ts")).remove(name, options),
);
stateCommand(secret, "list", "show the names of the secrets", "secret list --stage prod").action(async (options) =>
  (await import("./secret.ts")).list(options),
);

command(program, "init", "write a Cluster for each cluster of a Flux repository", "init .")
  .argument("[dir]", "the checkout", ".")
  .option("--fleet-path <path>", "the fleet's folder in the checkout", "./fleet")
  .option("--observe", "have the clusters compared with Git, and nothing written to them")
  .action(async (directory, options) => (await import("./init.ts")).init(directory, options));

command(
  program,
  "package",
  "write the stack's template and archives, with no AWS account; the flags are its parameters' defaults",
  "package --out stack",
)
  .requiredOption("--out <dir>", "a new or empty folder")
  .option("--repo <url>", "the fleet repository")
  .option("--region <name>", "has no effect: the template suits every region")
  .option("--branch <name>", "the repository's branch", "main")
  .option("--path <path>", "its folder of Clusters and Placements", "./fleet")
  .option("--stage <name>", "tells several stacks in one account and region apart", "prod")
  .option("--subnets <ids>", "as for deploy")
  .option("--security-groups <ids>", "as for deploy")
  .option("--concurrency <count>", "as for deploy")
  .option("--log-retention <days>", "as for deploy")
  .option("--webhook <access>", "as for deploy")
  .action(async (options) => (await import("./package.ts")).packageStack(options));

stateCommand(
  program,
  "doctor",
  "check this machine, and a runtime or stage if one is named; exit 1 if a check fails",
  "doctor --data .fairlead",
)
  .option("--deep", "for a stage: have each function try its permissions, routes and tools, and try each queue")
  .addOption(durationOption("--timeout", "how long --deep waits for answers; by default 2m"))
  .action(async (options) => (await import("./doctor.ts")).doctor(options));

command(program, "completion", "print a script that completes commands and flags", "completion bash >> ~/.bashrc")
  .addArgument(new Argument("<shell>").choices(SHELLS))
  .action((shell: Shell, options) => {
    const script = completionScript(program, shell);
    console.log(options.output === "json" ? JSON.stringify({ shell, script }) : script);
  });

addOperatingCommands(program);

export async function main(): Promise<void> {
  // A reader such as `head` may close the pipe early.
  process.stdout.on("error", (error) => {
    if (codeOf(error) === "EPIPE") process.exit(process.exitCode);
    console.error(`fairlead: its output cannot be written: ${messageOf(error)}`);
    process.exit(1);
  });

  try {
    await program.parseAsync();
  } catch (error) {
    console.error(`fairlead: ${messageOf(error)}`);
    for (const stack of stacksOf(diagnosticsOf(error))) console.error(stack);
    process.exitCode = 1;
  }
}
