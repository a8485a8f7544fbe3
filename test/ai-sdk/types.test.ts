import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../cli/support.ts";
import { start } from "../support/process.ts";

test.each(["ai", "ai-7"])("the options and the result keep their types with %s", { timeout: 60_000 }, async (name) => {
  const compilerOptions = {
    noEmit: true,
    strict: true,
    skipLibCheck: true,
    module: "nodenext",
    types: [],
    paths: { ai: [resolve("node_modules", name, "dist/index.d.ts")] },
  };
  const files = [resolve("test/ai-sdk/types.fixture.ts")];
  const config = join(folderWith({ "tsconfig.json": JSON.stringify({ compilerOptions, files }) }), "tsconfig.json");
  const { stdout, code } = await start(process.execPath, ["node_modules/typescript/bin/tsc", "-p", config]).ended;
  expect([stdout, code]).toEqual(["", 0]);
});
