import { join } from "node:path";
import { defineSkill, withJsonSchema } from "holdfast-a2a";
import { expect, test } from "vitest";
import { z } from "zod";
import { folderWith } from "../cli/support.ts";
import { start } from "../support/process.ts";
import { served } from "../support/served.ts";
import { shop } from "./client-shop.ts";

const node = (...args) => start(process.execPath, args, { cwd: process.cwd() }).ended;
const FLAGS =
  "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --allowImportingTsExtensions --types node";
const compile = (file) => node("node_modules/typescript/bin/tsc", ...FLAGS.split(" "), file);

test("a wrong input or id does not compile", { timeout: 60_000 }, async () => {
  expect(await compile("test/skills/client-types.fixture.ts")).toMatchObject({ stdout: "", code: 0 });
});

test("card types writes types that hold, and a stranger's text stays text", { timeout: 60_000 }, async () => {
  const words = '*/ export const run = 1; /* "`\\\n\u2028\u202e @ts-ignore';
  const schema = {
    type: "object",
    required: [words, "tree"],
    properties: {
      [words]: { const: words, description: words, tsType: words },
      tree: { $ref: "#/$defs/tree" },
      loop: { $ref: "#/$defs/loop" },
      pair: { type: "array", prefixItems: [{ type: "string" }, { type: [words, "null"] }], minItems: 1, items: false },
      far: { $ref: "file:///a.json" },
    },
    $defs: {
      tree: { anyOf: [{ type: "integer" }, { type: "array", items: { $ref: "#/$defs/tree" } }] },
      loop: { $ref: "#/$defs/loop" },
    },
  };
  const odd = defineSkill({ id: 'o"dd', description: words, input: withJsonSchema(z.any(), schema), run: () => 1 });
  const { url } = await served({ ...shop, skills: [...shop.skills, odd] });
  const { stdout } = await node("dist/cli/main.js", "card", "types", "-a", url);
  const text = JSON.stringify(words).replace("\u2028", "\\u2028");
  const use = `
    import type { Skills } from "./skills.mts";
    // @ts-expect-error
    import type { run } from "./skills.mts";
    declare function call<Id extends keyof Skills>(id: Id, input: Skills[Id]["input"]): Skills[Id]["output"];
    call("quote", { sku: "X-1", count: 1 }).total satisfies number;
    call('o"dd', { ${text}: ${text}, tree: [1, [2]], pair: ["a"] });
    // @ts-expect-error
    call('o"dd', { ${text}: ${text}, tree: [1, ["2"]] });
    // @ts-expect-error
    call("quote", { sku: "X-1" });
    // @ts-expect-error
    call("order", "free");`;
  const folder = folderWith({ "skills.mts": stdout, "use.mts": use });
  expect(await compile(join(folder, "use.mts"))).toMatchObject({ stdout: "", code: 0 });
});
