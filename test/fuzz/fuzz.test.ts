import { expect, test } from "vitest";
import { fuzz, GROUPS } from "./fuzzer.ts";

test.for(GROUPS)("damaged input finds no fault in: %s", { timeout: 300_000 }, async (group) => {
  const { ran, faults } = await fuzz({ group, seed: 2027, runs: 30 });
  expect(faults.join("\n\n")).toBe("");
  expect(ran).not.toEqual([]);
});
