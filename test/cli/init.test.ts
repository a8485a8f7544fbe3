import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runCli, start } from "../support/process.ts";
import { folderWith } from "./support.ts";

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));

test("a new project passes its test and its type check, on its own copy of Holdfast", async () => {
  const parent = folderWith({});
  const { stdout } = await runCli(["init", "My Agent"], { cwd: parent });
  expect(stdout).toContain("cd 'My Agent'\n  npm install\n  npm run test");
  const cwd = join(parent, "My Agent");
  const { name, dependencies } = JSON.parse(readFileSync(join(cwd, "package.json"), "utf8"));
  expect([name, dependencies]).toEqual(["my-agent", { "holdfast-a2a": "file:vendor/holdfast-a2a" }]);

  // What npm install would do, without a network.
  symlinkSync(MODULES, join(parent, "node_modules"));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(join(cwd, "vendor/holdfast-a2a"), join(cwd, "node_modules/holdfast-a2a"));
  expect(await start("npm", ["test"], { cwd }).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("pass 1"),
  });
  expect(await start("npm", ["run", "check"], { cwd }).ended).toMatchObject({ code: 0 });
});

test("it writes nothing where there is an agent already", async () => {
  const cwd = folderWith({ "agent.ts": "mine" });
  expect((await runCli(["init"], { cwd })).code).toBe(2);
  expect([readdirSync(cwd), readFileSync(join(cwd, "agent.ts"), "utf8")]).toEqual([["agent.ts"], "mine"]);
});

test("in a package that has Holdfast, it adds the agent and its test alone", async () => {
  const files = { "package.json": '\ufeff{"dependencies":{"holdfast-a2a":"file:h.tgz"}}\r\n', ".gitignore": "mine" };
  const cwd = folderWith(files);
  expect((await runCli(["init"], { cwd })).stdout).toContain("Wrote: agent.ts, agent.test.ts\n");
  for (const [name, content] of Object.entries(files)) expect(readFileSync(join(cwd, name), "utf8")).toBe(content);
});

test("its copy of Holdfast is committed where git ignores dist", async () => {
  const cwd = folderWith({ ".gitignore": "dist/\n" });
  await runCli(["init"], { cwd });
  await start("git", ["init"], { cwd }).ended;
  const { stdout } = await start("git", ["ls-files", "--others", "--exclude-standard"], { cwd }).ended;
  expect(stdout).toContain("vendor/holdfast-a2a/dist/index.js\n");
});
