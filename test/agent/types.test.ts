import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";

it("infers callers, steps and answers, and keeps durable verbs from plain agents", { timeout: 60_000 }, () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node";
  const tsc = ["node_modules/typescript/bin/tsc", ...flags.split(" "), "test/agent/types.fixture.ts"];
  expect(spawnSync(process.execPath, tsc, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});
