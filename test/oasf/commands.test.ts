import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, listening } from "../cli/support.ts";
import { runCli } from "../support/process.ts";
import { echo, served } from "../support/served.ts";
import { cardNamed, recordWith, SKILL } from "./support.ts";

const named = ["--skill", SKILL, "--author", "Acme"];

test("an agent's record is made, imported by a hub, and exported again", async () => {
  const cwd = folderWith({});
  await runCli(["card", "to-oasf", "-a", (await served(echo)).url, ...named, "--out", "echo.json"], { cwd });
  const hub = await listening(cwd, "hub", "--store", "memory:", "--oasf", "echo.json", "--allow-host", "localhost");
  const { stderr } = await runCli(["card", "export-oasf", "--hub", hub.url, "--out", "records"], { cwd });
  expect(readdirSync(join(cwd, "records"))).toEqual(["file.echo.json"]);
  expect(stderr).toContain('"echo" needs a skill');
});

test("a send to an imported agent that the hub may not call says what to allow", async () => {
  const cwd = folderWith({});
  await runCli(["card", "to-oasf", "-a", (await served(echo)).url, ...named, "--out", "echo.json"], { cwd });
  const hub = await listening(cwd, "hub", "--store", "memory:", "--oasf", "echo.json");
  const { stderr } = await runCli(["send", "-a", `${hub.url}/agents/file.echo`, "hi"], { cwd });
  expect(stderr).toContain("Its operator can allow it with --allow-host.");
});

test("a card goes through both commands unchanged", async () => {
  const card = cardNamed("a", { future: true });
  const record = await runCli(["card", "to-oasf", "-", ...named], { input: JSON.stringify(card) });
  expect(JSON.parse((await runCli(["card", "from-oasf", "-"], { input: record.stdout })).stdout)).toEqual(card);
});

test.each([
  ["card to-oasf -a card.json", 2, /needs a skill.*--skill/s],
  ["card to-oasf card.json -a card.json", 2, /names the agent already/],
  ["card from-oasf mcp.json", 1, /no module integration\/a2a/],
  ["hub --port 0 --store memory: --oasf missing", 2, /no file or folder missing/],
])("holdfast %s is refused", async (words, status, message) => {
  const mcp = JSON.stringify(recordWith({}, {}, "integration/mcp"));
  const cwd = folderWith({ "card.json": JSON.stringify(cardNamed("a")), "mcp.json": mcp });
  const { code, stderr } = await runCli(words.split(" "), { cwd });
  expect([code, stderr]).toEqual([status, expect.stringMatching(message)]);
});
