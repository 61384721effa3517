#!/usr/bin/env node
// Runs main.ts, which needs Node 24. Many machines have Node 20, so this file is plain JavaScript, and starts itself
// again under the Node that npm installed.
import { spawn } from "node:child_process";
import module, { createRequire } from "node:module";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

/** Gives the second run its arguments, and tells it that its IPC channel leads to the first and not to some other parent. */
const RELAUNCHED = "FAIRLEAD_RELAUNCHED";

/** @type {readonly NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** The arguments as other users of the machine may see them: without the credentials in a URL. */
const SHOWN_ARGS = process.argv.slice(2).map((arg) => arg.replace(/(https?:\/\/)[^/]*@/i, "$1"));

/** @returns {string | undefined} */
function packagedNode() {
  try {
    return createRequire(import.meta.url).resolve("node/bin/node");
  } catch {
    return undefined;
  }
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`fairlead: ${message}`);
  process.exit(1);
}

function relaunch() {
  const node = packagedNode();
  if (node === undefined || process.env[RELAUNCHED])
    fail(
      `Node 24 is needed, and this is ${process.version}. The npm package "node" brings it: install again ("npm ci" in a checkout), and let its install script run.`,
    );

  const child = spawn(node, [fileURLToPath(import.meta.url), ...SHOWN_ARGS], {
    env: { ...process.env, [RELAUNCHED]: JSON.stringify(process.argv.slice(2)) },
    stdio: ["inherit", "inherit", "inherit", "ipc"],
  });
  for (const signal of FORWARDED_SIGNALS) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(`Could not start ${node}: ${error.message}. Run "npm ci" to install it again.`));
  child.on("exit", (code, signal) => {
    if (signal === null) process.exit(code);
    // A shell stops a script only when a command dies of the signal, so end the way the child did.
    process.exitCode = 128 + constants.signals[signal];
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

/** SIGKILL cannot be forwarded, but it closes the channel. */
function stopWithLauncher() {
  delete process.env[RELAUNCHED];
  const stop = () => process.kill(process.pid, "SIGTERM");
  if (!process.connected) stop();
  process.once("disconnect", stop);
  // After the listener, because adding one makes the channel keep the process alive.
  process.channel?.unref();
}

// The title takes the place of the command line.
if (SHOWN_ARGS.some((arg, at) => arg !== process.argv[at + 2])) process.title = ["fairlead", ...SHOWN_ARGS].join(" ");

if (Number.parseInt(process.versions.node, 10) < 24) {
  relaunch();
} else {
  const givenArgs = process.env[RELAUNCHED];
  if (givenArgs) {
    process.argv.splice(2, SHOWN_ARGS.length, ...JSON.parse(givenArgs));
    stopWithLauncher();
  }
  // Saves stripping the types again on each run.
  module.enableCompileCache();
  await import("./strip-types.js");
  await (await import("./main.ts")).main();
}
