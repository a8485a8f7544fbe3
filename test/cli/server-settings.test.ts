import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { runCli, serveCli, startCli } from "../support/process.ts";
import { echo, served } from "../support/served.ts";
import { agentSource, folderWith, listening, serving } from "./support.ts";

const ECHO = agentSource("(task) => task.text");
const TOKEN = "a-token-of-enough-length";

describe("HOLDFAST_ variables in a .env", () => {
  test("count in the package of the served file, with a path relative to the .env", async () => {
    const folder = folderWith({ "package.json": "{}", ".env": "HOLDFAST_STORE=sqlite:mine.db", "src/a.ts": ECHO });
    const { output } = await serving(join(folder, "src"), "a.ts");
    expect(output.stdout).toContain(`Store: sqlite:${join(folder, "mine.db")}\n`);
  });

  test.each([
    ["above the package", "app", ["serve", "a.ts"], "HOLDFAST_STORE"],
    ["above a file without a package", "loose", ["serve", "a.ts"], "HOLDFAST_STORE"],
    ["beside only some of the files", ".", ["serve", "a.ts", "app/a.ts"], "HOLDFAST_STORE"],
    ["where no file is served", ".", ["serve", "--exec", "cat"], "HOLDFAST_NATS"],
    ["for a hub without a module", ".", ["hub"], "HOLDFAST_HUB_TOKEN"],
    ["for MCP over HTTP", ".", ["mcp", "-a", "card.json"], "HOLDFAST_MCP_TOKEN"],
  ])("stop the command %s", async (_, cwd, args, variable) => {
    const agents = { "a.ts": ECHO, "app/package.json": "{}", "app/a.ts": ECHO, "loose/a.ts": ECHO };
    const folder = folderWith({ ...agents, ".env": `${variable}=hunter2` });
    const { code, stderr } = await runCli([...args, "--port", "0"], { cwd: join(folder, cwd) });
    expect(code).toBe(2);
    expect(stderr).toContain(`${join(folder, ".env")} sets ${variable}`);
    expect(stderr).toContain("add --config");
    expect(stderr).not.toContain("hunter2");
  });

  test("count in the project's own file from any folder", async () => {
    const folder = folderWith({ "p/package.json": "{}", "p/.env": "HOLDFAST_STORE=memory:", "p/a.ts": ECHO });
    expect((await serving(folder, "p/a.ts")).output.stdout).toContain("Store: memory:");
  });

  test("are not taken literally where they name another variable", async () => {
    const cwd = folderWith({ ".env": "HOLDFAST_HUB_TOKEN=$PUBLISHER_TOKEN_OF_THE_HUB" });
    const { code, stderr } = await runCli(["hub", "--config", ".env", "--port", "0"], { cwd });
    expect([code, stderr]).toEqual([2, expect.stringContaining("is not expanded")]);
  });

  test("give way to a flag and to the environment", async () => {
    const cwd = folderWith({ ".env": "HOLDFAST_STORE=sqlite:other.db" });
    const byVariable = await serveCli(["--exec", "cat"], { cwd, env: { HOLDFAST_STORE: "memory:" } });
    onTestFinished(() => byVariable.kill());
    for (const { output } of [byVariable, await serving(cwd, "--exec", "cat", "--store", "memory:")])
      expect(output.stdout).toContain("Store: memory:");
  });

  test("count in the user's own file", async () => {
    const cwd = folderWith({ "a2a-cli/.env": "HOLDFAST_STORE=memory:" });
    const server = await serveCli(["--exec", "cat"], { cwd, env: { XDG_CONFIG_HOME: cwd } });
    onTestFinished(() => server.kill());
    expect(server.output.stdout).toContain("Store: memory:");
  });

  test("count in a file that --config names, for a hub and for an agent that registers", async () => {
    const folder = folderWith({ ".env": `HOLDFAST_STORE=memory:\nHOLDFAST_HUB_TOKEN=${TOKEN}`, "a.ts": ECHO });
    const hub = await listening(folder, "hub", "--config", ".env", "--allow-host", "127.0.0.1");
    const agent = await serving(folder, "a.ts", "--register", hub.url);
    await agent.printed(/Registered with the hub/, "stderr");
  });

  test("guard MCP over HTTP", async () => {
    const cwd = folderWith({ "mcp.env": `HOLDFAST_MCP_TOKEN=${TOKEN}` });
    const mcp = startCli(["mcp", "-a", (await served(echo)).url, "--port", "0", "--config", "mcp.env"], { cwd });
    onTestFinished(() => mcp.kill());
    const [, url] = await mcp.printed(/^Listening: (.+)\n/m, "stderr");
    expect((await fetch(url, { method: "POST" })).status).toBe(401);
  });
});

test.each([
  [["hub", "typo.ts"], "access is not an option of a hub"],
  [["hub", "text.ts"], "agents must be a list"],
  [["hub", "--config", "typo.ts"], "--config takes a .env file"],
  [["serve", "a.ts", "--retention", "1M"], "retention is ambiguous"],
])("%j is refused", async (args, message) => {
  const hubs = { "typo.ts": "export default { access: () => false };", "text.ts": 'export default { agents: "" };' };
  const { code, stderr } = await runCli([...args, "--port", "0"], { cwd: folderWith({ ...hubs, "a.ts": ECHO }) });
  expect(stderr).toContain(message);
  expect(code).toBe(2);
});
