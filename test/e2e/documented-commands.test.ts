import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { openSecretEditor } from "../../infra/cli/secret.ts";
import { FAIRLEAD_BIN } from "../../infra/demo/up-process.ts";
import { findRuntime } from "../../infra/local/runtime-file.ts";
import { cacheDirectory } from "../../infra/tools/cache-directory.ts";
import { writeFiles } from "../../shared/render/kustomize/write-files.ts";
import { s3Bucket } from "../../shared/store/bucket/bucket.ts";
import { startMoto } from "../servers/moto.ts";
import { startCloudFormation } from "../support/cloudformation.ts";
import { fairleadHere } from "../support/command-here.ts";
import { callsIn, commandOf, faultsOf, PAGES, scriptsOf, spansOf } from "../support/documented-commands.ts";
import { folderOf } from "../support/folder.ts";
import { Machine } from "../support/installed.ts";
import { cluster, configMap, kustomization, yaml } from "../support/manifests.ts";
import { asAccount, asStage, enterEnvironment } from "../support/stage.ts";
import { run, useWorld } from "../support/world.ts";

// Every `fairlead` command of the docs, against the pipeline that the README starts. Its stores are also the stage.
// A command in prose counts if it has all that it requires. installed.test.ts runs the tutorial.
const world = useWorld(["edge-1"], { controllers: false });

/** By how they begin, with the reason. */
const NOT_RUN = {
  "fairlead package": "archiving the tools is slow, and installed.test.ts runs it",
  "fairlead deploy --stage": "an upgrade archives them again; deploy.test.ts checks the flags that it would keep",
};

/** How a command ends, by how it begins. Any other must exit 0. */
const ENDINGS = {
  "fairlead approve": [1, /no deletion/],
  "fairlead adopt": [1, /Give --yes/],
  "fairlead cluster add prod-eu --eks": [0, /aws eks create-access-entry/],
  "fairlead deploy": [0, /Webhook URL/],
  "fairlead diff --": [0, /1 of 1 cluster would change/],
  "fairlead doctor --stage prod --deep": [1, /clusters +Passed.*deep +Failed.*lambda:InvokeFunction/s],
  "fairlead doctor --stage": [0, /state +Passed.*clusters +Passed/s],
  "fairlead migrate": [1, /stop it first/],
  "fairlead rollout promote": [1, /nothing waits/],
  "fairlead secret list": [0, /sources\/flux-system\/flux-system/],
  "fairlead status": [0, /prod-eu/],
};

/** Ejecting ends the writes to the cluster, and the first deploy is needed by other pages. */
const [FIRST, LAST] = [["README.md", "docs/deploying.md"], ["docs/moving-from-flux.md"]];
const pages = [...FIRST, ...PAGES.filter((page) => ![...FIRST, ...LAST, "docs/tutorial.md"].includes(page)), ...LAST];
const PLACEHOLDERS = { DIR: ".", CLUSTER: "prod-eu", NAME: "prod-eu", UNIT: "apps", STAGE: "prod" };

const entryOf = (table, line) => Object.entries(table).find(([start]) => line.startsWith(start))?.[1];

/** Prose leaves out the target, and has words in capitals for what a reader fills in. */
function completed(span) {
  const line = span.replace(/ \[.*?\]/g, "").replace(/\b[A-Z]{3,}\b/g, (word) => PLACEHOLDERS[word] ?? word);
  const [words] = callsIn(line);
  const { command } = commandOf(words);
  if (command.commands.length > 0 || faultsOf(words, { complete: true }).length > 0) return [];
  if (command.name() === "deploy" && !line.includes("--stage")) return `${line} --stage prod`;
  const hasTarget = command.options.some(({ long }) => long === "--data") && command.name() !== "diff";
  return hasTarget && !/--(data|stage)/.test(line) ? `${line} --data .fairlead` : line;
}

function linesOf(page) {
  const lines = scriptsOf(page).flatMap((script) => script.replace(/\\\n */g, "").split("\n"));
  const wanted = lines.filter((line) => callsIn(line).length > 0 || line.startsWith("mkdir"));
  return [...wanted, ...spansOf(page).flatMap(completed)].map((line) => line.replace(/^npx | +#.*/g, ""));
}

const FLEET = {
  "fleet/all.yaml": yaml(
    cluster(
      "prod-eu",
      { connection: { kubeconfig: { secret: "prod-eu" } }, path: "./clusters/production" },
      { env: "prod" },
    ),
    {
      apiVersion: "fairlead.dev/v1",
      kind: "Rollout",
      metadata: { name: "default" },
      spec: { waves: [{ name: "production", clusterSelector: {} }] },
    },
  ),
  "clusters/production/apps.yaml": yaml(kustomization("apps")),
  "apps/map.yaml": yaml(configMap("map")),
  ".gitignore": ".fairlead\nkubeconfig.yaml\n",
  ".sourceignore": ".fairlead\nkubeconfig.yaml\nfleet\n",
};

/** A home folder with the checkout `fleet`, and the files that the docs assume. */
async function prepareMachine(repository) {
  const machine = await Machine.create(join(world.directory, "machine"), world.clusters, FAIRLEAD_BIN);
  await machine.sh(`git clone ${repository.url} fleet`);
  const kubeconfig = await machine.sh(`kubectl config view --flatten --kubeconfig ${world.clusters.kubeconfig}`);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const files = {
    ".kube/config": kubeconfig,
    "fleet/kubeconfig.yaml": kubeconfig,
    "fleet/token.txt": "token\n",
    "fleet/app.pem": privateKey.export({ type: "pkcs1", format: "pem" }),
    "fleet/apps/new.yaml": yaml(configMap("new")),
  };
  await writeFiles(machine.home, Object.entries(files));
  await openSecretEditor({ data: join(machine.home, "fleet/.fairlead") }).set("kubeconfigs/prod-eu", kubeconfig);
  Object.assign(machine.env, {
    HOME: machine.home,
    FAIRLEAD_CACHE: cacheDirectory(),
    SLS_AWS_MONITORING_FREQUENCY: "10",
  });
  return machine;
}

/** What a stage has beside its stores. */
async function startStage(runtime, moto) {
  enterEnvironment(asAccount(runtime));
  const aws = await startCloudFormation(s3Bucket(runtime.environment.FAIRLEAD_BUCKET));
  const services = ["SECRETS_MANAGER", "STS", "CLOUDWATCH_LOGS"].map((name) => [`AWS_ENDPOINT_URL_${name}`, moto.url]);
  return { ...asStage(runtime), ...aws.environment, ...Object.fromEntries(services) };
}

it("runs the commands of the README and the docs", { timeout: 600_000 }, async () => {
  const [repository, moto] = await Promise.all([world.repository(FLEET), startMoto()]);
  onTestFinished(() => moto.stop());
  const machine = await prepareMachine(repository);
  const checkout = join(machine.home, "fleet");

  /** What pipes, reads its input or starts osls gets a process of its own. */
  function execute(line, cwd = checkout) {
    const needsShell = /[|<>~"']|^mkdir|secret set webhook (?!--generate)|fairlead deploy/.test(line);
    if (needsShell)
      return run("bash", ["-eo", "pipefail", "-c", `{ ${line}\n} <<< typed-by-the-user`], { cwd, env: machine.env });
    return fairleadHere({ cwd, env: machine.env }, ...callsIn(line)[0]);
  }

  async function up(line) {
    machine.start(`${line} --port 0`, checkout);
    await expect.poll(() => findRuntime(join(checkout, ".fairlead"))).toBeDefined();
    Object.assign(machine.env, await startStage(await findRuntime(join(checkout, ".fairlead")), moto));
    expect(await execute("fairlead secret set kubeconfigs/prod-eu --stage local < kubeconfig.yaml")).toMatchObject({
      code: 0,
    });
    expect(await execute("fairlead sync --wait --data .fairlead")).toMatchObject({ code: 0 });
  }

  async function ui(line) {
    const started = machine.start(`${line} --no-open`, checkout);
    await expect.poll(() => started.output).toContain("Ctrl-C");
    expect(await started.stop()).toBe(0);
  }

  for (const written of new Set(pages.flatMap(linesOf))) {
    if (entryOf(NOT_RUN, written) !== undefined) continue;
    const line = written
      .replace("--stage prod", "--stage local")
      .replace(/--revision (R|"\$commit")/, `--revision ${repository.first}`)
      .replace("https://git.example.com/fleet.git", repository.url);
    if (line.startsWith("fairlead up ")) await up(line);
    else if (line.startsWith("fairlead ui ")) await ui(line);
    else {
      // The cluster that the docs add is in the fleet already.
      const { code, stdout, stderr } = await execute(
        line,
        line.includes("cluster add") ? await folderOf({}) : checkout,
      );
      const [wanted, output] = entryOf(ENDINGS, written) ?? [0, /^/];
      expect
        .soft({ code, output: stdout + stderr }, written)
        .toEqual({ code: wanted, output: expect.stringMatching(output) });
    }
  }
  expect(await execute("fairlead doctor --stage absent")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/state +Failed +cannot find the stage "absent"/),
  });
});
