import { spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";
import { runGit } from "../../infra/local/run-git.ts";
import { findRuntime } from "../../infra/local/runtime-file.ts";
import { run } from "./world.ts";

/** Without the checkout's Node 24, so that npm and `fairlead` start under the machine's own. */
const MACHINE_PATH = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));

/** A user's machine: a project that Fairlead is installed into, and a shell in an empty folder beside it. */
export class Machine {
  /** With `program`, that is `fairlead`, and nothing needs installing. */
  static async create(directory, { kubectl, adminKubeconfig }, program) {
    const machine = new Machine();
    const [bin, project, home] = ["bin", "project", "home"].map((name) => join(directory, name));
    for (const folder of [bin, project, home]) await mkdir(folder, { recursive: true });
    await symlink(program ?? join(project, "node_modules/.bin/fairlead"), join(bin, "fairlead"));
    await symlink(kubectl, join(bin, "kubectl"));
    await writeFile(join(project, "package.json"), "{}");
    // npm keeps the versions of a lock file that it finds, and has those in its cache.
    await cp(join(PROJECT_ROOT, "package-lock.json"), join(project, "package-lock.json"));
    await writeFile(join(directory, "gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    const env = {
      ...process.env,
      PATH: [bin, ...MACHINE_PATH].join(delimiter),
      KUBECONFIG: adminKubeconfig,
      KUBECACHEDIR: join(directory, "kubectl-cache"),
      GIT_CONFIG_GLOBAL: join(directory, "gitconfig"),
      npm_config_update_notifier: "false",
    };
    return Object.assign(machine, { directory, project, home, env });
  }

  /** Answers standard output. @throws if a command fails. */
  async sh(script, cwd = this.home) {
    const { code, stdout, stderr } = await run("bash", ["-ec", script], { cwd, env: this.env });
    if (code !== 0) throw new Error(`${script}\nexited with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Leaves a command running until `stop`, or the test's end. */
  start(command, cwd = this.home) {
    const child = spawn("bash", ["-c", `exec ${command}`], { cwd, env: this.env });
    const exited = once(child, "exit");
    const stop = async () => {
      child.kill("SIGINT");
      return (await exited)[0];
    };
    const started = { output: "", stop };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (started.output += text));
    onTestFailed(() => console.error(started.output.slice(-3000)));
    onTestFinished(started.stop);
    return started;
  }

  async up(command, data) {
    const started = this.start(command);
    await expect.poll(() => findRuntime(join(this.home, data))).toBeDefined();
    return started;
  }

  async tarball() {
    const name = await this.sh(`npm pack --silent --pack-destination '${this.directory}'`, PROJECT_ROOT);
    return join(this.directory, name.trim());
  }

  /** Of a repository that holds the working tree, so that what is not yet committed is tested too. */
  async gitUrl() {
    const repository = join(this.directory, "repository");
    const entries = (await readdir(PROJECT_ROOT)).filter((name) => !/^(\.|node_modules$)/.test(name));
    for (const name of entries) await cp(join(PROJECT_ROOT, name), join(repository, name), { recursive: true });
    for (const args of [["init"], ["add", "."], ["commit", "-m", "Fairlead"]]) await runGit(repository, args);
    return `git+file://${repository}`;
  }

  /** Of the install scripts, only the one that Fairlead needs runs. Another would compile an optional addon. */
  async install(source) {
    const flags = "--prefer-offline --no-audit --no-fund";
    await this.sh(`npm install --ignore-scripts ${flags} 'fairlead@${source}'`, this.project);
    await this.sh(`test -e node_modules/node/bin/node || npm rebuild node ${flags}`, this.project);
  }
}
