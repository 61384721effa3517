import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { PROJECT_ROOT } from "../../infra/aws/stack.ts";

/** A folder imports only from itself and from the layers below it. Biome refuses cycles between files. */
const LAYERS = [
  ["functions", "infra"],
  ["shared/wiring", "shared/handover", "shared/operate"],
  ["shared/fleet", "shared/units"],
  ["shared/helm", "shared/machines", "shared/rollout", "shared/notify"],
  ["shared/sources", "shared/render", "shared/cluster"],
  ["shared/scheduling"],
  ["shared/state", "shared/queues"],
  ["shared/model"],
];

const folderOf = (file) =>
  file
    .split("/")
    .slice(0, file.startsWith("shared/") ? 2 : 1)
    .join("/");
const layerOf = (file) => LAYERS.findIndex((folders) => folders.includes(folderOf(file)));
const mayImport = (file, imported) =>
  layerOf(file) >= 0 && (folderOf(file) === folderOf(imported) || layerOf(imported) > layerOf(file));

it.each([
  ["shared/units/a.ts", "shared/model/b.ts", true],
  ["shared/model/a.ts", "shared/state/b.ts", false],
  ["shared/render/a.ts", "shared/cluster/b.ts", false],
  ["shared/wiring/a.ts", "infra/aws/b.ts", false],
  ["infra/cli/a.ts", "test/support/b.ts", false],
])("%s importing %s is allowed: %s", (file, imported, allowed) => {
  expect(mayImport(file, imported)).toBe(allowed);
});

it("points every import one way", () => {
  const imports = globSync("{functions,shared,infra}/**/*.{ts,js}", { cwd: PROJECT_ROOT }).flatMap((file) =>
    [...readFileSync(join(PROJECT_ROOT, file), "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]+\.[jt]sx?)"/g)].map(
      ([, path]) => [file, join(dirname(file), path)],
    ),
  );
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(([file, imported]) => !mayImport(file, imported))).toEqual([]);
});
