import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { answerPart, connect, defineAgent, questionOf, skillsOf, textOf } from "holdfast-a2a";
import { mcpSkills } from "holdfast-a2a/mcp";
import { testAgent } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folderWith } from "../cli/support.ts";
import { runCli, serveCli, start } from "../support/process.ts";
import { eventually, served } from "../support/served.ts";
import { toolServer } from "./tool-server.mjs";

const SERVER = fileURLToPath(new URL("tool-server.mjs", import.meta.url));
const program = (...args) => ({ command: process.execPath, args: [SERVER, ...args] });
const painted = (task, colour) => answerPart(questionOf(task), { colour }, { by: "person" });

async function agentOn(source, options = {}, serving = {}) {
  const skills = await mcpSkills(source, options);
  onTestFinished(skills.close);
  const server = await served(defineAgent({ name: "workshop", description: "Makes things", skills }), serving);
  const client = await server.client();
  const use = (skillId, data = {}, how = {}) => client.send({ data }, { metadata: { skillId }, ...how });
  const inspect = async () => JSON.parse(textOf(await use("inspect")));
  async function startWaiting() {
    const { id } = await use("wait", {}, { returnImmediately: true });
    await eventually(async () => expect(textOf(await client.getTask({ id }))).toBe("Glue is drying"));
    return id;
  }
  return { client, use, inspect, startWaiting, close: server.close };
}

describe.each([
  ["2026-07-28", program()],
  ["2025-11-25", program("--legacy")],
])("a server of revision %s", (_, source) => {
  test("gives its schemas, data, files and errors", async () => {
    const { client, use } = await agentOn(source);
    expect(skillsOf(client.card)[0]).toMatchObject({
      id: "add",
      description: "Adds",
      input: { schema: { required: ["a", "b"] } },
      output: { schema: { required: ["sum"] } },
    });
    expect((await use("add", { a: 1, b: 2 })).artifacts).toMatchObject([{ parts: [{ data: { sum: 3 } }] }]);
    await expect(use("add", { a: 1, b: "2" })).rejects.toMatchObject({ field: "message.parts[0].data.b" });
    const files = await client.files(await use("draw"));
    expect(files.map(({ bytes, filename, mediaType }) => [[...bytes], filename, mediaType])).toEqual([
      [[1, 2, 3], undefined, "image/png"],
      [[4, 5, 6], undefined, "image/png"],
      [[7, 8, 9], "plan.pdf", "application/pdf"],
    ]);
    const jammed = await use("jam");
    expect([jammed.status.state, textOf(jammed)]).toEqual(["TASK_STATE_FAILED", "The saw is jammed"]);
  });

  test("reports progress, and hears of a cancel", async () => {
    const { client, inspect, startWaiting } = await agentOn(source);
    const id = await startWaiting();
    expect((await inspect()).waiting).toBe(1);
    await client.cancelTask({ id });
    await eventually(async () => expect((await inspect()).waiting).toBe(0));
  });

  test("asks a person, and again after a wrong answer or a model's", async () => {
    const { client, use } = await agentOn(source);
    const asked = await use("paint", { thing: "door" });
    expect(questionOf(asked)).toMatchObject({ text: "Which colour for the door?", schema: { required: ["colour"] } });
    const refused = await client.send("red", { task: asked });
    expect(textOf(refused)).toMatch(/A person must answer/);
    const again = await client.send(painted(refused, "green"), { task: refused });
    expect(textOf(again)).toMatch(/does not fit: colour/);
    const done = await client.send(painted(again, "red"), { task: again });
    expect(textOf(done)).toBe("Painted the door red");
  });

  test("asks from a durable agent too", async () => {
    const skills = await mcpSkills(source);
    onTestFinished(skills.close);
    const agent = testAgent(defineAgent({ name: "workshop", description: "Makes things", durable: true, skills }));
    onTestFinished(agent.close);
    const task = await agent.send({ thing: "door" }, { metadata: { skillId: "paint" } });
    await agent.crash();
    expect(textOf(await agent.send(painted(task, "red"), { task }))).toBe("Painted the door red");
  });

  test("is started again after it dies, and the call that it died in is not repeated", async () => {
    const { use } = await agentOn(source);
    expect(textOf(await use("die"))).toMatch(/stopped during the call of die/);
    expect((await use("add", { a: 2, b: 2 })).status.state).toBe("TASK_STATE_COMPLETED");
  });
});

test.each([[[]], [["--legacy"]]])(
  "a server over HTTP with %j fails the call that it dies in, and is found again",
  async (args) => {
    async function listening(port) {
      const server = start(process.execPath, [SERVER, port, ...args]);
      onTestFinished(() => server.kill());
      return { ...server, port: (await server.printed(/Port: (\d+)\./))[1] };
    }
    const first = await listening("0");
    const { client, use, startWaiting } = await agentOn(`http://127.0.0.1:${first.port}/`);
    const id = await startWaiting();
    await first.kill();
    await eventually(async () =>
      expect(textOf(await client.getTask({ id }))).toMatch(/stopped during the call of wait/),
    );
    await listening(first.port);
    expect(textOf(await use("mail", { to: "ann@example.com" }))).toBe("Sent to ann@example.com");
  },
);

test("a reply over HTTP is bounded, and the session is ended at the close", async () => {
  const methods = [];
  const results = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "flood", inputSchema: { type: "object" } }] },
    "tools/call": { content: [], padding: "x".repeat(33 * 2 ** 20) },
  };
  const server = createServer(async (request, response) => {
    methods.push(request.method);
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (!results[method]) return response.writeHead(id === undefined ? 202 : 400).end();
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "s" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  await (await mcpSkills(url)).close();
  expect(methods).toContain("DELETE");
  expect((await (await agentOn(url)).use("flood")).status.state).toBe("TASK_STATE_FAILED");
});

test("a question that could belong to either of two calls is shown to neither", async () => {
  const { client, use, startWaiting } = await agentOn(program("--legacy"));
  const id = await startWaiting();
  expect(textOf(await use("paint", { thing: "door" }))).toBe("Nobody chose a colour");
  expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_WORKING");
});

test.each([
  [[], "Painted the door blue"],
  [["--legacy"], "The call of paint no longer waits for this answer. Start a new task."],
])("an answer after a restart of the agent, for a server with %j", async (args, outcome) => {
  const store = `sqlite:${folderWith({})}/tasks.db`;
  const first = await agentOn(program(...args), {}, { store });
  const task = await first.use("paint", { thing: "door" });
  await first.close();
  const { client } = await agentOn(program(...args), {}, { store });
  expect(textOf(await client.send(painted(task, "blue"), { task }))).toBe(outcome);
});

test("a durable agent does not repeat a call that had finished, whatever progress it told", async () => {
  const skills = await mcpSkills(program(), { tools: ["count"] });
  onTestFinished(skills.close);
  async function run(task) {
    await skills[0].run(task);
    await task.ask("Done?");
  }
  const agent = testAgent({ name: "w", description: "W", durable: true, skills: [{ ...skills[0], run }] });
  onTestFinished(agent.close);
  const count = () => agent.send({ data: {} }, { metadata: { skillId: "count" } });
  const task = await count();
  await agent.crash();
  const done = await agent.send("yes", { task });
  expect([done.status.state, done.artifacts.map(textOf)]).toEqual(["TASK_STATE_COMPLETED", ["Call 1"]]);
  expect((await count()).artifacts.map(textOf)).toEqual(["Call 2"]);
});

test("the child gets only the variables that are named", async () => {
  vi.stubEnv("OUR_SECRET", "hush");
  onTestFinished(vi.unstubAllEnvs);
  const { env } = await (await agentOn({ ...program(), env: { GIVEN: "yes", UNSET: undefined } })).inspect();
  expect([env.GIVEN, env.OUR_SECRET, env.UNSET]).toEqual(["yes", undefined, undefined]);
});

test("a connected client is used and left open, and tools can be chosen", async () => {
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  const mcp = new Client({ name: "test", version: "1" });
  await Promise.all([toolServer().connect(theirs), mcp.connect(ours)]);
  await expect(mcpSkills(mcp, { tools: ["saw"] })).rejects.toThrow(/no tool "saw". Its tools are: add, /);
  const { client, use } = await agentOn(mcp, { tools: ["add"], prefix: "shop-" });
  expect(client.card.skills.map(({ id }) => id)).toEqual(["shop-add"]);
  expect((await use("shop-add", { a: 1, b: 1 })).artifacts[0].parts[0].data).toEqual({ sum: 2 });
});

test("holdfast serve --mcp passes each word to the program as it is", async () => {
  const words = ["--legacy", "two words; $HOME"];
  const server = await serveCli(["--mcp", "--mcp-env", "KEY", "--", process.execPath, SERVER, ...words], {
    cwd: folderWith({}),
    env: { KEY: "k", OTHER: "o" },
  });
  onTestFinished(() => server.kill());
  const client = await connect(server.url);
  const { args, env } = JSON.parse(textOf(await client.send({ data: {} }, { metadata: { skillId: "inspect" } })));
  expect([client.card.name, args, env.KEY, env.OTHER]).toEqual(["workshop", words, "k", undefined]);
  expect((await server.kill("SIGTERM")).code).toBe(0);
});

test("a command given as one line is not run by a shell", async () => {
  const { code, stderr } = await runCli(["serve", "--mcp", `node ${SERVER}`], { cwd: folderWith({}) });
  expect([code, stderr]).toEqual([3, expect.stringContaining("as separate words")]);
});
