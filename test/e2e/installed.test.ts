import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { blocksOf } from "../support/doc-blocks.ts";
import { Machine } from "../support/installed.ts";
import { useWorld } from "../support/world.ts";

// The second test goes on with the project, the repository and the state of the first.
const world = useWorld(["a"], { controllers: false });
const tutorial = blocksOf("docs/tutorial.md");
const isUp = ({ text }) => text.startsWith("fairlead up");
const isUi = ({ text }) => text.startsWith("fairlead ui");
const INSTALL_TIMEOUT_MS = 600_000;
let machine;
let packedFiles;

beforeAll(async () => {
  machine = await Machine.create(join(world.directory, "machine"), world.clusters);
});

const installedFiles = () =>
  machine.sh("find fairlead -name node_modules -prune -o -type f -print | sort", join(machine.project, "node_modules"));

async function expectDashboard(command) {
  const ui = machine.start(`${command.trim()} --no-open`);
  await expect.poll(() => ui.output).toMatch(/^http:\S+\n/m);
  const url = new URL(/^http:\S+/m.exec(ui.output)[0]);
  const headers = { authorization: `Bearer ${url.searchParams.get("token")}` };
  const read = async (path) => (await fetch(new URL(path, url), { headers })).text();
  expect(await read("/main.js")).toContain("/api/");
  expect(await read("/api/fleet")).toContain("playground");
  expect(await ui.stop()).toBe(0);
}

it("runs the tutorial and packages the stack, installed from `npm pack`", { timeout: INSTALL_TIMEOUT_MS }, async () => {
  await machine.install(await machine.tarball());
  packedFiles = await installedFiles();
  let up;
  let printed = "";
  for (const block of tutorial) {
    if (block.language === "text")
      expect(printed.trimEnd().slice(-block.text.trimEnd().length)).toBe(block.text.trimEnd());
    else if (isUp(block)) up = await machine.up(block.text, "state");
    else if (isUi(block)) await expectDashboard(block.text);
    else printed = await machine.sh(block.text);
  }
  expect(await up.stop()).toBe(0);
  expect(up.output).not.toContain("Warning");

  await machine.sh("fairlead package --repo http://127.0.0.1/fleet.git --region eu-west-1 --out .serverless");
  expect(await readdir(join(machine.home, ".serverless"))).toEqual(
    expect.arrayContaining(["cloudformation-template-update-stack.json", "apply.zip", "tools.zip"]),
  );
});

it("has the same files, renders and resumes that pipeline, installed from a Git URL", {
  timeout: INSTALL_TIMEOUT_MS,
}, async () => {
  await machine.install(await machine.gitUrl());
  expect(await readFile(join(machine.project, "package-lock.json"), "utf8")).toContain('"resolved": "git+file:');
  expect(await installedFiles()).toBe(packedFiles);
  await machine.sh(`sed -i s/Ahoy/Again/ my-fleet/clusters/playground/greeting.yaml
    git -C my-fleet commit -am Again`);
  expect(await machine.sh("fairlead render my-fleet --path clusters/playground")).toContain("Again");

  const portFile = join(machine.home, "state/checkout-port");
  const port = await readFile(portFile, "utf8");
  await machine.up(tutorial.find(isUp).text, "state");
  await expect.poll(() => world.configMap("a", "greeting")).toMatchObject({ data: { text: "Again" } });
  expect(await readFile(portFile, "utf8")).toBe(port);
  await expectDashboard(tutorial.find(isUi).text);
});
