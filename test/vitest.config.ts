import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { OPTIMISE_LATER } from "../infra/local/optimise-later.js";

const SLOWEST_FIRST = ["/e2e/flux-scenarios", "/e2e/installed", "/simulation/", "/e2e/", "/integration/", "/unit/"];
const rankOf = ({ moduleId }) => SLOWEST_FIRST.findIndex((part) => moduleId.includes(`/test${part}`));

/** Vitest goes by a file's size, which would leave a slow one to run alone at the end. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}

/** The decisions and parsers need no server and no bundle, and can share the modules that a worker has loaded. */
const UNIT = { include: ["test/unit/**/*.test.ts"], globalSetup: [], isolate: false };
const OTHERS = { include: ["test/**/*.test.ts"], exclude: UNIT.include };

const MODES = {
  quick: { ...UNIT, maxWorkers: "100%" },
  soak: { include: ["test/soak/up.ts"] },
  test: {
    projects: [
      { extends: true, test: { name: "unit", ...UNIT } },
      { extends: true, test: { name: "isolated", ...OTHERS } },
    ],
  },
};

export default defineConfig(({ mode }) => ({
  test: {
    root: new URL("..", import.meta.url).pathname,
    globalSetup: "test/support/prepare.ts",
    execArgv: OPTIMISE_LATER,
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      // For esbuild, which then takes a quarter less CPU.
      GOGC: "400",
      NODE_COMPILE_CACHE: join(tmpdir(), "node-compile-cache"),
    },
    sequence: { sequencer: SlowestFirst },
    // Pipeline tests spend much of their time waiting.
    maxWorkers: 4,
    testTimeout: 480_000,
    hookTimeout: 480_000,
    // Asking more often takes the CPU from the pipelines that are asked about.
    expect: { requireAssertions: true, poll: { timeout: 90_000, interval: 550 } },
    ...MODES[mode],
  },
}));
