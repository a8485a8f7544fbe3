import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/global-setup.ts",
    silent: "passed-only",
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // Tests run the built package as Node loads it, worker threads included.
    server: { deps: { external: [/\/dist\//] } },
  },
});
