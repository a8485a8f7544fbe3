import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("A test file that hangs fails the run, and says what it has open or where it is running", async () => {
  const command = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/time-limit/vitest.config.ts"];
  const env = { ...process.env, HOLDFAST_TEST_FILE_SECONDS: "3" };
  const { code, stderr } = await promisify(execFile)(process.execPath, command, { env }).catch((error) => error);
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /waits\.hang\.ts did not end within 3 s\.\nLast test begun: waits for ever\nStill open: .*Timeout/,
  );
  expect(stderr).toMatch(/socket \S+:(\d+) listening\n.*socket \S+ to \S+:\1\n/s);
  expect(stderr).toMatch(/spins\.hang\.ts did not end.*Running:\n\s+at spin /s);
});
