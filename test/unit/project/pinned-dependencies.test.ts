import { build } from "esbuild";
import { expect, it } from "vitest";
import { PROJECT_ROOT } from "../../../infra/aws/stack.ts";
import manifest from "../../../package.json" with { type: "json" };
import lock from "../../../package-lock.json" with { type: "json" };

it.each(["dependencies", "optionalDependencies"])(
  "asks for exactly the version of each of its %s that the tests run with",
  (list) => {
    const tested = Object.keys(manifest[list]).map((name) => [name, lock.packages[`node_modules/${name}`].version]);
    expect(manifest[list], "add a dependency with `npm install --save-exact`").toEqual(Object.fromEntries(tested));
  },
);

it("pins each package that the functions take from the top of node_modules", async () => {
  const { metafile } = await build({
    ...{
      absWorkingDir: PROJECT_ROOT,
      entryPoints: ["functions/*.ts"],
      outdir: "unwritten",
      write: false,
      metafile: true,
    },
    ...{ bundle: true, splitting: true, platform: "node", format: "esm", mainFields: ["module", "main"] },
    ...{ external: ["cpu-features", "*.node", "undici"], logLevel: "silent" },
  });
  const names = Object.keys(metafile.inputs).flatMap(
    (file) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file)?.[1] ?? [],
  );
  const indirect = new Set(names).difference(new Set(Object.keys(manifest.dependencies)));
  expect(
    Object.keys(manifest.optionalDependencies).sort(),
    "run `npm install --save-optional --save-exact NAME@VERSION`",
  ).toEqual([...indirect].sort());
});
