import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { shellWord } from "../../../shared/formats/shell.ts";
import { listFailures, traceCauses } from "../../../shared/operate/causes.ts";

const unit = (name, state, dueTo) => ({ kind: "Kustomization", namespace: "ns", name, state, message: "", dueTo });
const waits = (name, other) => unit(name, "Waiting", { unit: `Kustomization/ns/${other}` });
const MIRROR = { id: "1", url: "https://git.example.com/apps", state: { error: "503" } };
const AROUND = { mirrors: [MIRROR], uses: () => false, awaitedBy: () => [], canRollBack: () => false };

it.each([
  {
    name: "follows dependencies",
    units: [waits("app", "db-2"), unit("db", "Failed"), waits("db-2", "disk"), unit("disk", "Invalid")],
    want: ["a", "app", "db-2", "disk"],
  },
  {
    name: "is not led astray by a name in an error",
    units: [{ ...unit("app", "Failed"), message: "denied: see Kustomization ns/db" }, unit("db", "Failed")],
    want: ["a", "app"],
    command: "fairlead retry a Kustomization/ns/app --reason 'the cause is gone'",
  },
  {
    name: "does not blame a mirror of the same URL with another credential",
    units: [{ ...unit("app", "Waiting", { mirror: "2" }), message: MIRROR.url }],
    want: ["a", "app"],
  },
  { name: "ends in a cycle", units: [waits("app", "db"), waits("db", "app")], want: ["a", "app", "db"] },
  {
    name: "follows a unit to its mirror",
    units: [unit("app", "Waiting", { mirror: MIRROR.id })],
    want: ["a", "app", MIRROR.url],
    command: "fairlead sync a",
  },
  {
    name: "names the suspension that a dependency is under",
    units: [waits("app", "db"), unit("db", "Suspended")],
    interventions: [{ type: "suspend", unit: "Kustomization/ns/db" }],
    want: ["a", "app", "db"],
    command: "fairlead resume a Kustomization/ns/db --reason 'the incident is over'",
  },
  {
    name: "names the command that a wave waits for",
    units: [unit("app", "Ready")],
    dueTo: { wave: { command: "fairlead rollout promote prod" } },
    want: ["a", "a"],
    command: "fairlead rollout promote prod",
  },
  {
    name: "does not blame the units of an unreachable cluster",
    state: "Unreachable",
    units: [unit("app", "Failed")],
    want: ["a"],
    command: "fairlead sync a",
  },
])("why $name", ({ want, command, ...fields }) => {
  const report = { state: "Waiting", message: "", dueTo: { unit: "Kustomization/ns/app" }, ...fields, name: "a" };
  const { chain, fix } = traceCauses(report, undefined, AROUND);
  expect([chain.map(({ name }) => name.replace("Kustomization/ns/", "")), fix.command]).toEqual([want, command]);
});

it.each([
  {
    name: "each failure once, however many wait for it",
    units: [
      waits("app", "db"),
      waits("api", "db"),
      unit("db", "Failed"),
      unit("cache", "Invalid"),
      unit("new", "Progressing"),
    ],
    want: ["db", "cache"],
  },
  { name: "a cycle once", units: [unit("app", "Failed"), waits("x", "y"), waits("y", "x")], want: ["app", "y"] },
  {
    name: "a suspension only if something waits for it",
    units: [unit("app", "Failed"), unit("idle", "Suspended"), unit("db", "Suspended"), waits("api", "db")],
    want: ["app", "db"],
  },
  {
    name: "a remote first, and not again for the units that wait for it",
    units: [unit("app", "Failed"), unit("far", "Waiting", { mirror: MIRROR.id })],
    mirrors: [MIRROR],
    want: [MIRROR.url, "app"],
  },
  {
    name: "a remote beside a cluster that does not answer",
    state: "Unreachable",
    units: [unit("app", "Failed")],
    mirrors: [MIRROR],
    want: [MIRROR.url, "a"],
  },
])("why lists $name", ({ want, mirrors = [], ...fields }) => {
  const report = { state: "Failed", message: "", dueTo: { unit: "Kustomization/ns/app" }, ...fields, name: "a" };
  const around = { ...AROUND, mirrors };
  const failures = listFailures(report, undefined, around, traceCauses(report, undefined, around));
  expect(failures.map(({ chain }) => chain.at(-1).name.replace("Kustomization/ns/", ""))).toEqual(want);
});

it("quotes arguments so that a shell reads them back", () => {
  const words = ["prod-eu", "my data", "it's", "$HOME", "~", "a;b*", "", "`x`\\"];
  const printed = execFileSync("/bin/sh", ["-c", `printf '%s\\n' ${words.map(shellWord).join(" ")}`]);
  expect(String(printed).split("\n").slice(0, -1)).toEqual(words);
});
