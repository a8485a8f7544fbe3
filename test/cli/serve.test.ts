import { once } from "node:events";
import { existsSync } from "node:fs";
import { get } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { connect, textOf } from "holdfast-a2a";
import { describe, expect, onTestFinished, test } from "vitest";
import { certificates } from "../support/certificates.ts";
import { CLI, runCli, start } from "../support/process.ts";
import { agentSource, folderWith, serving } from "./support.ts";

const ECHO = agentSource('(task) => "You said: " + task.text');
const TYPED = agentSource('(task: { text: string }): string => "You said: " + task.text');
const say = async (url, text) => (await connect(url)).send(text);

describe("an agent's file", () => {
  test.each([
    ["TypeScript, alone in a folder", "a.ts", { "a.ts": TYPED }],
    ["TypeScript in a module package", "a.ts", { "a.ts": TYPED, "package.json": '{"type":"module"}' }],
    ["JavaScript in a package without a type", "a.js", { "a.js": ECHO, "package.json": "{}" }],
    ["saved with a byte-order mark and CRLF", "a.ts", { "a.ts": `\ufeff${TYPED.replaceAll("\n", "\r\n")}` }],
    [
      "a re-export, after a top-level await",
      "a.mjs",
      { "a.mjs": 'await 0; export { default } from "./b.js";', "b.ts": TYPED },
    ],
  ])("is served as %s", async (_, file, files) => {
    const { url } = await serving(folderWith(files), file, "--store", "memory:");
    expect(textOf(await say(url, "hi"))).toBe("You said: hi");
  });

  test.each(["a.js", "b.js"])("%s gets the running copy of Holdfast, where another is installed", async (file) => {
    const folder = folderWith({
      "package.json": '{"type":"module"}',
      "node_modules/holdfast-a2a/index.js": "exports.defineAgent = (agent) => agent; exports.A2AError = Error;",
      "b.js": 'export { default } from "./a.js";',
      "a.js": agentSource("() => 1", 'reply() { throw new A2AError("RATE_LIMITED", "Slow down"); }'),
    });
    const { url } = await serving(folder, file, "--store", "memory:");
    await expect(say(url, "hi")).rejects.toMatchObject({ code: "RATE_LIMITED" });
  });

  test("may export several agents, beside those of other files", async () => {
    const many = 'export default ["one", "two"].map((name) => ({ name, description: name, run: () => name }));';
    const { url, output } = await serving(folderWith({ "a.ts": ECHO, "b.ts": many }), "a.ts", "b.ts");
    expect(output.stdout).toContain(`Agent: tester at ${url}/tester\n`);
    expect(textOf(await say(`${url}/two`, "hi"))).toBe("two");
  });

  test("has its store at the root of its package, wherever the command was started", async () => {
    const folder = folderWith({ "app/package.json": "{}", "app/src/a.ts": ECHO });
    const { output } = await serving(folder, "app/src/a.ts");
    const store = join(folder, "app/.holdfast/tasks.db");
    expect(output.stdout).toContain(`Store: sqlite:${store}\n`);
    expect(existsSync(store)).toBe(true);
  });
});

test("the flags reach the server", async () => {
  const flags = "--binding rest --limit messageBytes=1000 --allow-host 127.0.0.1 --retention 1d".split(" ");
  const { url } = await serving(folderWith({ "a.ts": ECHO }), "a.ts", ...flags);
  const agent = await connect(url);
  expect(agent.card.supportedInterfaces.map((entry) => entry.protocolBinding)).toEqual(["HTTP+JSON"]);
  await expect(agent.send("x".repeat(2000))).rejects.toMatchObject({ code: "TOO_LARGE" });
  expect(textOf(await agent.send("hi", { webhook: `${url}/healthz` }))).toBe("You said: hi");
});

describe("a mistake gets one message and no stack of ours", () => {
  const files = {
    "a.ts": ECHO,
    "named.ts": "export const agent = {};",
    "syntax.ts": "const a = 1;\nconst = ;",
    "throws.ts": '\nthrow new Error("Set API_KEY");',
    "imports.ts": 'import "not-installed";',
    "invalid.ts": 'export default { name: "x", description: "y" };',
    "other/package.json": "{}",
    "other/b.ts": ECHO,
  };
  async function expectRefusal(args, code, message) {
    const ended = await runCli(["serve", "--port", "0", ...args], { cwd: folderWith(files) });
    expect(ended).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
    expect(ended.stderr.match(/^Error: /gm)).toHaveLength(1);
    expect(ended.stderr).not.toMatch(/dist\/|node_modules|node:internal/);
  }

  test.each([
    ["missing.ts", 2, /There is no file missing\.ts/],
    ["other", 2, /other is a folder/],
    ["named.ts", 2, /named\.ts has no default export/],
    ["syntax.ts", 1, /Unexpected token[\s\S]*syntax\.ts:2:/],
    ["throws.ts", 1, /Set API_KEY\s+at .*throws\.ts:2:/],
    ["imports.ts", 1, /Cannot find module 'not-installed'/],
    ["invalid.ts", 2, /run must be a function/],
    ["a.ts other/b.ts", 2, /different packages/],
    ["a.ts --store tasks.db", 1, /must be memory:, sqlite:PATH or postgresql/],
    ["a.ts --port http", 2, /A port is from 0 to 65535/],
    ["a.ts --host=", 2, /--host is empty/],
    ["a.ts --host 0.0.0.0", 2, /has no auth.*--allow-anonymous/],
    ["a.ts --cors app.test", 2, /cors takes origins/],
    ["a.ts --tls-ca a.ts", 2, /needs both --tls-cert and --tls-key/],
    ["a.ts --tls-cert no.pem --tls-key a.ts", 2, /Cannot read no\.pem/],
    ["a.ts --tls-cert a.ts --tls-key a.ts", 2, /--tls-cert\) is not PEM/],
    ["a.ts --drain 10", 2, /drain must be a duration/],
    ["a.ts --limit runing=1", 2, /runing is not an option of limits/],
    ["a.ts --url example.com", 2, /public url must look like/],
  ])("serve %s", (args, code, message) => expectRefusal(args.split(" "), code, message));

  test("a port in use", async () => {
    const other = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => other.close());
    await once(other, "listening");
    await expectRefusal(["a.ts", "--port", String(other.address().port)], 1, /the port is in use/);
  });
});

test("TLS files saved with a byte-order mark and CRLF are served", async () => {
  const { server, ca } = certificates();
  const saved = Object.entries({ ...server, ca }).map(([name, pem]) => [name, `\ufeff${pem.replaceAll("\n", "\r\n")}`]);
  const flags = "--tls-cert cert --tls-key key --tls-ca ca --hostname other.test --store memory:".split(" ");
  const { url } = await serving(folderWith({ "a.ts": ECHO, ...Object.fromEntries(saved) }), "a.ts", ...flags);
  const options = { ca, agent: false, servername: "localhost", headers: { host: "other.test" } };
  const [response] = await once(get(`${url}/healthz`, options), "response");
  expect(response.resume().statusCode).toBe(200);
});

describe("the log", () => {
  const THROWS = agentSource('(task) => { throw new Error("No stock of " + task.text); }');

  test("is JSON lines in a pipe", async () => {
    const server = await serving(folderWith({ "a.ts": THROWS }), "a.ts");
    const { id } = await say(server.url, "X-17");
    const [line] = await server.printed(/^.*The handler failed.*\n/m, "stderr");
    expect(JSON.parse(line)).toMatchObject({ level: "error", taskId: id, err: { message: "No stock of X-17" } });
  });

  test("is text in a terminal, with the handler's stack and without a caller's escape codes", async () => {
    const cwd = folderWith({ "a.ts": THROWS, "terminal.cjs": "process.stderr.isTTY = true;" });
    const server = start(process.execPath, ["-r", "./terminal.cjs", CLI, "serve", "a.ts", "--port", "0"], { cwd });
    onTestFinished(() => server.kill());
    const [, url] = await server.printed(/^Listening: (.+)\n/m);
    await say(url, "\u001b[2J");
    await server.printed(/a\.ts/, "stderr");
    expect(server.output.stderr).toMatch(
      /ERROR The handler failed .*\n {2}Error: No stock of \\u001b\[2J\n +at .*a\.ts:9:/,
    );
  });
});
