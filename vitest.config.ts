import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: "test/support/time-limit.ts",
    silent: "passed-only",
    // Most tests wait on other processes, so two run well even on two cores.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // Tests run the built package as Node loads it, worker threads included.
    server: { deps: { external: [/\/dist\//] } },
  },
});
