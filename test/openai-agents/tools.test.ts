import { applyPatchTool, computerTool, hostedMcpTool, shellTool, toolNamespace, webSearchTool } from "@openai/agents";
import { SandboxAgent } from "@openai/agents/sandbox";
import { textOf } from "holdfast-a2a";
import { toolContext } from "holdfast-a2a/openai-agents";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calling, inOrder } from "../support/provider.ts";
import { eventually, gate } from "../support/served.ts";
import { agentWith, goOnAfterCrash, paying, payments, start, stateOf, toolOf, wait } from "./support.ts";

const fail = () => Promise.reject(new Error("The bank is closed"));

test("parallel calls run at once, and keep their results whichever ends first", async () => {
  const second = gate();
  const echo = vi.fn(async ({ n }) => {
    if (n === 1) await second.opened;
    else setImmediate(second.open);
    return `echo ${n}`;
  });
  const tools = [toolOf("echo", echo, { parameters: z.object({ n: z.int() }) }), wait];
  const calls = [1, 2].map((n) => ({ name: "echo", input: { n } }));
  const { agent, read } = await start(inOrder({ calls }, calling("wait"), "Done"), { tools });
  await goOnAfterCrash(agent, await agent.send("Hi"));
  expect(read().slice(3, 5)).toEqual(["result echo: echo 1", "result echo: echo 2"]);
  expect(echo).toHaveBeenCalledTimes(2);
});

class Order {
  id = 1;
  get total() {
    return 5;
  }
}
const bytes = new Uint8Array([1, 2, 3]);

test.each([
  ["an object", { at: new Date(0), items: new Map() }],
  ["an instance", new Order()],
  ["nothing", undefined],
  ["null", null],
  ["a number", 5],
  ["bytes", bytes],
  ["an image", { type: "image", image: { data: bytes, mediaType: "image/png" }, detail: "low" }],
  [
    "parts",
    [
      { type: "text", text: "See" },
      { type: "image", image: { fileId: "file_1" } },
    ],
  ],
  ["a file", { type: "file", file: { data: bytes, mediaType: "application/pdf", filename: "a.pdf" } }],
  ["a link", { type: "file", file: { url: "https://files.example/a", filename: "a.pdf" } }],
  ["a checked object", { total: 5 }, { outputSchema: z.object({ total: z.number() }) }],
])("a tool that returns %s tells the model what it would without a journal", async (_, value, more = {}) => {
  const sdkAgent = agentWith({ tools: [toolOf("look", () => value, more)] });
  const { agent, requests, runPlainly } = await start(inOrder(calling("look"), "Done"), sdkAgent);
  await agent.send("Hi");
  await runPlainly(sdkAgent);
  expect(requests).toHaveLength(4);
  expect(requests[1].body.input.at(-1)).toEqual(requests[3].body.input.at(-1));
});

describe("a tool that throws", () => {
  const script = inOrder(calling("pay"), "Sorry");

  test("is retried with one key, fails its step, and is told to the model as the SDK tells it", async () => {
    const keys = [];
    const tools = [toolOf("pay", () => keys.push(toolContext().key) && fail())];
    const { agent, read, steps } = await start(script, { tools }, { steps: { pay: { retries: 1, backoff: 0 } } });
    const task = await agent.send("Hi");
    expect([textOf(task), keys]).toEqual(["Sorry", [keys[0], keys[0]]]);
    expect(read().at(-1)).toMatch(/^result pay: An error occurred while running the tool/);
    expect((await steps(task)).filter(({ error }) => error)).toHaveLength(2);
  });

  test("gives what its errorFunction says", async () => {
    const { agent, read } = await start(script, { tools: [toolOf("pay", fail, { errorFunction: () => "Not today" })] });
    await agent.send("Hi");
    expect(read().at(-1)).toBe("result pay: Not today");
  });

  test("fails the task with errorFunction: null, and retryIf gets its own error", async () => {
    const retryIf = vi.fn(() => false);
    const tools = [toolOf("pay", fail, { errorFunction: null })];
    const { agent, errors } = await start(script, { tools }, { steps: { pay: { retries: 1, retryIf } } });
    expect([stateOf(await agent.send("Hi")), errors()]).toEqual(["FAILED", expect.stringContaining("bank is closed")]);
    expect(retryIf.mock.calls).toEqual([[new Error("The bank is closed")]]);
  });
});

test.each([{ amount: "much" }, "{broken"])("the arguments %j go back to the model, and nothing runs", async (input) => {
  const { pay, paid } = payments();
  const { agent, read } = await start(inOrder(calling("pay", input), "Sorry"), { tools: [pay] });
  expect([textOf(await agent.send("Hi")), paid, read().at(-1)]).toEqual(["Sorry", [], expect.stringMatching(/error/)]);
});

test("a tool's timeoutMs is recorded as its result", async () => {
  const slow = vi.fn(() => new Promise(() => {}));
  const tools = [toolOf("slow", slow, { timeoutMs: 10 }), wait];
  const { agent, read } = await start(inOrder(calling("slow"), calling("wait"), "Done"), { tools });
  await goOnAfterCrash(agent, await agent.send("Hi"));
  expect([read()[2], slow.mock.calls.length]).toEqual([expect.stringContaining("timed out"), 1]);
});

test("a step's timeout is told to the model", async () => {
  const begun = gate();
  const tools = [toolOf("slow", () => new Promise(() => begun.open()))];
  const { agent, read } = await start(
    inOrder(calling("slow"), "Sorry"),
    { tools },
    { steps: { slow: { timeout: "1m" } } },
  );
  const { id } = await agent.send("Hi", { returnImmediately: true });
  await begun.opened;
  await agent.advance("1m");
  expect([textOf(await agent.settled(id)), read().at(-1)]).toEqual([
    "Sorry",
    expect.stringMatching(/^result slow: .*slow/),
  ]);
});

test("a cancel aborts the tool's signal", async () => {
  const begun = gate();
  const tools = [toolOf("slow", (_input, _context, { signal }) => new Promise(() => begun.open(signal)))];
  const { agent } = await start(() => calling("slow"), { tools });
  const { id } = await agent.send("Hi", { returnImmediately: true });
  const signal = await begun.opened;
  await agent.cancelTask({ id });
  await eventually(() => expect(signal.aborted).toBe(true));
});

test("toolUseBehavior makes a tool's result the answer, and as a function it is not called by a replay", async () => {
  const total = toolOf("total", () => ({ total: 5 }));
  const stopping = await start(() => calling("total"), { tools: [total], toolUseBehavior: "stop_on_first_tool" });
  expect(textOf(await stopping.agent.send("Hi"))).toBe('{"total":5}');

  const toolUseBehavior = vi.fn((_, [{ output }]) => ({ isFinalOutput: output === "yes", finalOutput: "Stopped" }));
  const { agent } = await start(inOrder(calling("total"), calling("wait")), { tools: [total, wait], toolUseBehavior });
  expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("Stopped");
  expect(toolUseBehavior.mock.calls.map(([, [{ output }]]) => output)).toEqual([{ total: 5 }, "yes"]);
});

test("a replay has the tools that were enabled at the time", async () => {
  let isOpen = true;
  const { pay, amounts } = payments({ isEnabled: () => isOpen });
  const { agent, requests } = await start(inOrder(paying(5), calling("wait"), "Done"), { tools: [pay, wait] });
  const question = await agent.send("Hi");
  isOpen = false;
  expect([textOf(await goOnAfterCrash(agent, question)), amounts()]).toEqual(["Done", [5]]);
  expect(requests.map(({ tools }) => tools.join())).toEqual(["pay,wait", "pay,wait", "wait"]);
});

test("a tool in a namespace is a step too", async () => {
  const { pay, amounts } = payments();
  const tools = toolNamespace({ name: "bank", description: "The bank", tools: [pay] });
  const call = { type: "function_call", call_id: "1", name: "pay", namespace: "bank", arguments: '{"amount":5}' };
  const { agent, stepNames } = await start(inOrder({ items: [call] }, "Done"), { tools });
  expect([await stepNames(await agent.send("Hi")), amounts()]).toEqual([["model", "pay", "model"], [5]]);
});

describe("approval", () => {
  test("shows the call, waits through a restart, and runs only what was approved", async () => {
    const { pay, amounts } = payments({ needsApproval: true });
    const { agent, read } = await start(inOrder(paying(50, 60), "Done"), { tools: [pay] });
    const first = await agent.send("Pay");
    expect([stateOf(first), textOf(first), amounts()]).toEqual([
      "INPUT_REQUIRED",
      expect.stringMatching(/pay.*50/s),
      [],
    ]);
    const second = await goOnAfterCrash(agent, first, { approved: false, reason: "Too much" });
    expect(textOf(await goOnAfterCrash(agent, second, { approved: true }))).toBe("Done");
    expect([amounts(), read().slice(-2)]).toEqual([
      [60],
      [expect.stringMatching(/declined.*Too much/), "result pay: paid 60"],
    ]);
  });

  test("as a function is asked once for each call, so that a no still holds when the policy has changed", async () => {
    let limit = 100;
    const needsApproval = vi.fn(async ({ context }, { amount }) => context.isCareful && amount > limit);
    const { pay, amounts } = payments({ needsApproval });
    const options = () => ({ context: { isCareful: true } });
    const { agent } = await start(inOrder(paying(500, 5), "Done"), { tools: [pay] }, options);
    const question = await agent.send("Pay");
    await eventually(() => expect(amounts()).toEqual([5]));
    limit = 1000;
    expect(textOf(await goOnAfterCrash(agent, question, { approved: false }))).toBe("Done");
    expect([amounts(), needsApproval.mock.calls.length]).toEqual([[5], 2]);
  });

  test("as a function gets the arguments that the SDK alone would give it", async () => {
    const needsApproval = vi.fn(async () => false);
    const parameters = z.object({ to: z.string().trim() });
    const sdkAgent = agentWith({ tools: [toolOf("send", () => "sent", { parameters, needsApproval })] });
    const script = inOrder(calling("send", { to: " Ada " }), "Done");
    const { agent, runPlainly } = await start(script, sdkAgent);
    await agent.send("Hi");
    await runPlainly(sdkAgent);
    const [durable, plain] = needsApproval.mock.calls.map(([, ...rest]) => rest);
    expect([durable, needsApproval.mock.calls.length]).toEqual([plain, 2]);
  });

  test("that throws runs nothing", async () => {
    const { pay, paid } = payments({ needsApproval: fail });
    const { agent } = await start(inOrder(paying(5), "Done"), { tools: [pay] });
    expect([stateOf(await agent.send("Pay")), paid]).toEqual(["FAILED", []]);
  });
});

describe("MCP", () => {
  test("each call is a step, and a replay does not ask the server", async () => {
    const inputSchema = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
    const server = {
      name: "files",
      listTools: vi.fn(async () => [{ name: "read", description: "Reads", inputSchema }]),
      callTool: vi.fn(async (_name, { id }) => [{ type: "text", text: `File ${id}` }]),
    };
    const script = inOrder(calling("read", { id: "7" }), calling("wait"), "Done");
    const { agent, read, requests } = await start(script, { mcpServers: [server], tools: [wait] });
    expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("Done");
    expect([read()[2], server.callTool.mock.calls.length]).toEqual(["result read: File 7", 1]);
    expect(server.listTools).toHaveBeenCalledTimes(3);
    expect(requests[2].body.tools[0]).toMatchObject({ name: "read", parameters: inputSchema });
  });

  test("a server's tool that needs approval gets it", async () => {
    const { pay, amounts } = payments({ needsApproval: true });
    const buyer = Object.assign(agentWith({ mcpServers: [{}] }), { getMcpTools: async () => [pay] });
    const { agent } = await start(inOrder(paying(50), "Done"), buyer);
    const question = await agent.send("Pay");
    expect([stateOf(question), amounts()]).toEqual(["INPUT_REQUIRED", []]);
    expect([textOf(await goOnAfterCrash(agent, question)), amounts()]).toEqual(["Done", [50]]);
  });

  const request = { type: "mcp_approval_request", server_label: "crm", name: "erase", arguments: '{"id":7}' };
  const script = ({ transcript }) => (transcript.length === 1 ? { items: [request] } : transcript.at(-1));
  const crm = (more) =>
    hostedMcpTool({ serverLabel: "crm", serverUrl: "https://crm.example", requireApproval: "always", ...more });

  test.each([true, false])(
    "a hosted server's request for approval is a question, here answered %s",
    async (approved) => {
      const { agent } = await start(script, { tools: [crm()] });
      const question = await agent.send("Hi");
      expect(textOf(question)).toMatch(/erase.*"id": 7/s);
      expect(textOf(await goOnAfterCrash(agent, question, { approved }))).toBe(`mcp_approval_response: ${approved}`);
    },
  );

  test("unless its onApproval decides", async () => {
    const { agent, stepNames } = await start(script, { tools: [crm({ onApproval: async () => ({ approve: true }) })] });
    const task = await agent.send("Hi");
    expect([textOf(task), await stepNames(task)]).toEqual([
      "mcp_approval_response: true",
      ["model", "onApproval erase", "model"],
    ]);
  });
});

test("a hosted tool is part of the model's step", async () => {
  const items = [{ type: "web_search_call", status: "completed", action: { type: "search", query: "rain" } }];
  const { agent, requests, stepNames } = await start(() => ({ items, text: "Rain" }), { tools: [webSearchTool()] });
  const task = await agent.send("Hi");
  expect([textOf(task), requests[0].tools, await stepNames(task)]).toEqual(["Rain", ["web_search"], ["model"]]);
});

test.each([
  ["computer", () => computerTool({ computer: {} })],
  ["shell", () => shellTool({ shell: { run: fail } })],
  ["apply_patch", () => applyPatchTool({ editor: {} })],
])("the tool %s is refused before any call, even behind a handoff", async (name, make) => {
  const handoffs = [agentWith({ name: "worker", tools: [make()] })];
  const { agent, requests, errors } = await start(() => "Hi", { handoffs });
  expect([stateOf(await agent.send("Hi")), requests]).toEqual(["FAILED", []]);
  expect(errors()).toMatch(new RegExp(`tool ${name}.* of the agent worker cannot be made durable`));
});

test("a SandboxAgent is refused before any call", async () => {
  const { agent, requests, errors } = await start(() => "Hi", new SandboxAgent({ name: "coder", model: "small" }));
  expect([stateOf(await agent.send("Hi")), requests, errors()]).toEqual([
    "FAILED",
    [],
    expect.stringMatching(/sandbox/i),
  ]);
});
