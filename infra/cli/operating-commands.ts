import { type Command, Option } from "commander";
import { UNIT_STATES } from "../../shared/api/unit-id.ts";
import { command, durationOption, repeated, stateCommand, wholeNumber } from "./define.ts";
import type { Incident } from "./incident.ts";

const REASON = ["--reason <text>", "why; it is recorded with your name"] as const;

function addEveryday(program: Command): void {
  stateCommand(
    program,
    "status [clusters...]",
    "show clusters and their units",
    "status -l env=prod --watch --data .fairlead",
  )
    .option("-l, --selector <selector>", "only clusters with these labels, as kubectl takes them")
    .addOption(
      new Option("--state <states...>", "only clusters in these states").choices([...UNIT_STATES, "Unreachable"]),
    )
    .option("-w, --watch", "print again after each change, until stopped")
    .action(async (clusters, options) => (await import("./status.ts")).status(clusters, options));

  stateCommand(program, "sync [clusters...]", "check sources and clusters now", "sync --data .fairlead --wait")
    .option("--wait", "wait until nothing is under way; exit 1 unless all is Ready")
    .addOption(durationOption("--timeout", "how long to wait", "5m"))
    .option("--force", "apply every object and upgrade every release, although nothing has changed")
    .option("--unit <unit>", "with --force: only this unit")
    .option("--fleet", "with --force: on every cluster")
    .option("--reason <text>", `with --force: ${REASON[1]}`)
    .action(async (clusters, options) => (await import("./sync.ts")).sync(clusters, options));

  stateCommand(
    program,
    "wait <cluster> [unit]",
    "wait until a unit or a cluster is Ready on a revision or a later one; exit 1 if it fails there",
    "wait prod-eu apps --revision 3f9a1c07 --data .fairlead",
  )
    .requiredOption("--revision <revision>", "a commit, a tag, a chart's version or a digest")
    .addOption(durationOption("--timeout", "how long to wait", "5m"))
    .action(async (cluster, unit, options) => (await import("./wait.ts")).wait({ cluster, unit }, options));

  for (const [name, description] of [
    ["why", "follow a state to its first cause, and name the fix; exit 1 if there is one"],
    ["tree", "show units with the units and objects below them"],
    ["history", "show what was deployed, newest first"],
  ] as const) {
    stateCommand(program, `${name} <cluster> [unit]`, description, `${name} prod-eu apps --data .fairlead`).action(
      async (cluster, unit, options) => (await import("./inspect.ts"))[name]({ cluster, unit }, options),
    );
  }
  for (const [name, description, since] of [
    ["events", "show changes of state, and who gave which command", undefined],
    ["logs", "show what the functions logged", "1h"],
  ] as const) {
    stateCommand(program, `${name} [cluster] [unit]`, description, `${name} prod-eu --since 10m --data .fairlead`)
      .addOption(durationOption("--since", "how far back to begin", since))
      .option("-w, --watch", "go on printing what is new, until stopped")
      .action(async (cluster, unit, options) => (await import("./feed.ts"))[name]({ cluster, unit }, options));
  }
}

function addIncident(program: Command): void {
  const add = (name: Incident, usage: string, description: string, reason: string): Command =>
    stateCommand(program, `${name} ${usage}`, description, `${name} prod-eu apps --reason "${reason}" --data .fairlead`)
      .requiredOption(...REASON)
      .action(async (cluster, unit, all) => (await import("./incident.ts")).intervene(name, { cluster, unit }, all));
  for (const [name, description, reason] of [
    ["suspend", "stop applying, repairing and deleting for a unit, a cluster or the fleet", "restoring the database"],
    ["resume", "end a suspension", "the database is back"],
    ["retry", "try what has failed again now, also a release with no retries left", "the quota was raised"],
  ] as const) {
    add(name, "[cluster] [unit]", description, reason).option("--fleet", "every cluster, in place of one");
  }
  add("rollback", "<cluster> [unit]", "deploy a unit or a cluster as it was, until `unpin`", "checkout is down").option(
    "--to <revision>",
    "a commit or version from `history`, or a unit's number there; by default the last that was Ready before the latest",
  );
  add("unpin", "<cluster> [unit]", "follow Git again after a rollback", "the fix is merged");
}

function addRollout(program: Command): void {
  const rollout = program.command("rollout").description("follow and steer the waves of a Rollout");

  function rolloutCommand(usage: string, description: string, example: string): Command {
    return stateCommand(rollout, usage, description, `rollout ${example} --data .fairlead`).option(
      "--rollout <name>",
      "the Rollout, where the fleet has several",
    );
  }

  rolloutCommand("status", "show how far each wave is, and what it waits for", "status").action(async (options) =>
    (await import("./rollout.ts")).status(options),
  );
  rolloutCommand("pause", "move no further cluster to a new revision", "pause").action(async (options) =>
    (await import("./rollout.ts")).pause(true, options),
  );
  rolloutCommand("resume", "go on after a pause", "resume").action(async (options) =>
    (await import("./rollout.ts")).pause(false, options),
  );
  rolloutCommand("promote [wave]", "approve what waits for a wave, and end the soak before it", "promote production")
    .option("--revision <revision>", "only this version, commit or digest; repeat it for several sources", repeated)
    .option("--force", "even if earlier waves are not healthy on it, or the wave's windows are closed")
    .action(async (wave, options) => (await import("./rollout.ts")).promote(wave, options));
}

function addHandover(program: Command): void {
  /** A command that also reaches the cluster itself, from this machine. */
  function clusterCommand(usage: string, description: string, example: string): Command {
    return stateCommand(program, usage, description, example)
      .option("--kubeconfig <file>", "reach the cluster through this file instead of the Cluster's connection")
      .option("--context <name>", "its context")
      .addOption(durationOption("--timeout", "how long to wait for each step", "10m"));
  }

  clusterCommand(
    "adopt <cluster>",
    "show what would change, stop Flux, and take the cluster over",
    "adopt prod-eu --stage prod",
  )
    .option("--yes", "do not ask before stopping Flux")
    .option("--force", "even if some units cannot be compared")
    .action(async (name, options) => (await import("./adopt.ts")).adopt(name, options));

  clusterCommand(
    "eject <cluster>",
    "show what would change, stop writing to the cluster, and prepare it for Flux",
    "eject prod-eu --stage prod",
  )
    .option("--yes", "do not ask first; without a terminal it never does")
    .option("--dry-run", "only show what would change")
    .option("--out <dir>", "where a copy of Flux's objects goes; by default CLUSTER-flux")
    .action(async (name, options) => (await import("./eject.ts")).eject(name, options));
}

function addMoving(program: Command): void {
  command(program, "backup", "copy a data folder, even while it is in use", "backup --data .fairlead --out ../backup")
    .requiredOption("--data <dir>", "the data folder")
    .requiredOption("--out <dir>", "a new folder, which becomes a data folder itself")
    .action(async (options) => (await import("./backup.ts")).backup(options));

  command(
    program,
    "migrate",
    "move a fleet's state and secrets from a data folder to a stage, or back",
    "migrate --data .fairlead --stage prod --to stage",
  )
    .requiredOption("--data <dir>", "the data folder; stop `fairlead up` first")
    .requiredOption("--stage <name>", "a stage deployed on AWS")
    .addOption(new Option("--to <side>", "where the fleet goes").choices(["stage", "data"]).makeOptionMandatory())
    .option("--force", "in spite of the objections that it has listed")
    .action(async (options) => (await import("./migrate.ts")).migrate(options));
}

/** The commands that look at a running fleet, or steer it. */
export function addOperatingCommands(program: Command): void {
  for (const add of [addEveryday, addIncident, addRollout, addHandover, addMoving]) add(program);

  stateCommand(
    program,
    "approve <clusters...>",
    "allow the deletions or the overwrites that are held on these clusters",
    "approve prod-eu --id 3f9a1c07be --data .fairlead",
  )
    .option("--id <id>", "approve only the list of this id, which `status` shows")
    .action(async (clusters, options) => (await import("./approve.ts")).approve(clusters, options));

  const dlq = program.command("dlq").description("work with dead letters");
  stateCommand(dlq, "list", "show what died, and why", "dlq list --data .fairlead").action(async (options) =>
    (await import("./dlq.ts")).list(options),
  );
  stateCommand(
    dlq,
    "retry [keys...]",
    "retry the named dead letters now, or all",
    "dlq retry cluster/prod-eu --data .fairlead",
  ).action(async (keys, options) => (await import("./dlq.ts")).retry(keys, options));

  stateCommand(program, "ui", "serve the dashboard on 127.0.0.1 until stopped", "ui --data .fairlead")
    .addOption(new Option("--port <port>", "its port").argParser(wholeNumber(0, 65_535)).default(0, "any free one"))
    .option("--kubeconfig <file>", "read live objects through this file, in which each cluster's context has its name")
    .option("--no-open", "only print the address, even on a desktop")
    .action(async (options) => (await import("./ui.ts")).ui(options));
}
