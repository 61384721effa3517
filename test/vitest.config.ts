import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    root: new URL("..", import.meta.url).pathname,
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/install-tools.ts",
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    // Pipeline tests spend much of their time waiting.
    maxWorkers: 3,
    testTimeout: 240_000,
    hookTimeout: 240_000,
    expect: { requireAssertions: true, poll: { timeout: 90_000, interval: 350 } },
  },
});
