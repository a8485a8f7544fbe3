import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { textOf } from "holdfast-a2a";
import { runAgent } from "holdfast-a2a/ai-sdk";
import { openStore } from "holdfast-a2a/store";
import { expect, onTestFinished, test } from "vitest";
import { overriding, replica } from "../costs/support.ts";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { eventually, gate, served } from "../support/served.ts";
import { agentOf, IS_7, openaiAt, paying, payments, start, stateOf, toolOf } from "./support.ts";

const PAID = ["user: Pay", 'call pay {"amount":50}', "result pay: paid 50"];

test("a later turn has the earlier ones, with their calls and signed reasoning, and another context has none", async () => {
  const providerOptions = { openai: { store: false } };
  const script = inOrder({ reasoning: "Hm", ...paying(50) }, "Paid");
  const { agent, read } = await start(
    script,
    { tools: { pay: payments().pay }, providerOptions },
    { api: "responses" },
  );
  const chat = agent.conversation();
  await chat.send("Pay");
  await agent.crash();
  await chat.send("Did you?");
  expect(read()).toEqual([...PAID.toSpliced(1, 0, "reasoning: signed(Hm)"), "assistant: Paid", "user: Did you?"]);
  await agent.send("Pay");
  expect(read()).not.toContain("user: Did you?");
});

test("after a failed turn the model knows the request, and what each call did", async () => {
  const { pay } = payments();
  const broken = toolOf(({ why }) => Promise.reject(new Error(why)));
  const calls = [...paying(50).calls, ...["one", "two"].map((why) => ({ name: "broken", input: { why } }))];
  const script = ({ transcript, responses }) =>
    transcript.at(-1) === "user: Try again" ? "Done" : responses ? { status: 400 } : { calls };
  const { agent, read } = await start(script, { tools: { pay, broken } });
  const failed = await agent.send("Pay");
  expect(stateOf(failed)).toBe("FAILED");
  await agent.send("Try again", { contextId: failed.contextId });
  expect(read().slice(4)).toEqual([
    "result pay: paid 50",
    expect.stringMatching(/^result broken: .*one/),
    expect.stringMatching(/^result broken: .*two/),
    expect.stringMatching(/^assistant: .*failed/),
    "user: Try again",
  ]);
});

test("after a cancel no call is left without a result", async () => {
  const begun = gate();
  const tools = { slow: toolOf(() => new Promise(() => begun.open())), pay: payments({ needsApproval: true }).pay };
  const { agent, read } = await start(inOrder({ calls: [{ name: "slow" }, ...paying(50).calls] }, "Fine"), { tools });
  const { id, contextId } = await agent.send("Pay", { returnImmediately: true });
  await begun.opened;
  await agent.cancelTask({ id });
  expect(textOf(await agent.send("Hello", { contextId }))).toBe("Fine");
  expect(read().slice(3, 6).join("\n")).toMatch(/slow: .*may or may not.*\n.*pay: .*not run.*\nassistant: .*canceled/);
});

test("a message reaches the model before its next call, after the results", async () => {
  const [begun, done] = [gate(), gate()];
  const tools = { look: toolOf(() => begun.open() ?? done.opened) };
  const { agent, read } = await start(inOrder(calling("look"), "Done"), { tools }, { conversational: true });
  const { id, contextId } = await agent.send("Go", { returnImmediately: true });
  await begun.opened;
  await agent.send("It was the 3rd", { contextId, returnImmediately: true });
  done.open("seen");
  await agent.settled(id);
  const first = ["user: Go", "call look {}", "result look: seen", "user: It was the 3rd"];
  expect(read()).toEqual(first);
  await agent.send("Thanks", { contextId });
  expect(read()).toEqual([...first, "assistant: Done", "user: Thanks"]);
});

test("a message that comes during the answer gets an answer of its own", async () => {
  const done = gate();
  const script = inOrder({ text: "The 2nd", until: done.opened }, "The 3rd");
  const { agent, read, requests } = await start(script, {}, { conversational: true });
  const { id, contextId } = await agent.send("Go", { returnImmediately: true });
  await eventually(() => expect(requests).toHaveLength(1));
  await agent.send("No, the 3rd", { contextId, returnImmediately: true });
  done.open();
  expect(textOf(await agent.settled(id))).toBe("The 2nd\nThe 3rd");
  expect(read()).toEqual(["user: Go", "assistant: The 2nd", "user: No, the 3rd"]);
});

test("turns that other code answered are given as their text", async () => {
  const provider = await startProvider(() => "Ada");
  const { agent } = await start(() => "", {}, { run: (task) => task.ask("Your name?").then(() => "Noted") });
  const { contextId } = await agent.send("Ada", { task: await agent.send("Hi") });
  await agent.crash(agentOf(openaiAt(provider).chat("small")));
  await agent.send("Who?", { contextId });
  expect(provider.requests[0].transcript).toEqual([
    "user: Hi",
    "assistant: Your name?",
    "user: Ada",
    "assistant: Noted",
    "user: Who?",
  ]);
});

test("tool results count towards the budget, and a summary stands for what is left out", async () => {
  const summaries = [];
  const summarize = (turns) => `Summary ${summaries.push(turns)}`;
  const script = ({ transcript }) => (transcript.at(-1).startsWith("user") ? calling("look") : "Seen");
  const { agent, read } = await start(script, {
    tools: { look: toolOf(() => "x".repeat(1000)) },
    budget: 10_000,
    summarize,
  });
  const chat = agent.conversation();
  for (let turn = 1; turn <= 15; turn++) await chat.send(`Turn ${turn}`);
  expect(read().join("").length).toBeLessThan(11_500);
  expect(read()[0]).toBe("user: Turn 1");
  expect(read()).toContainEqual(expect.stringContaining(`Summary ${summaries.length}`));
  expect(read()).toContain("user: Turn 14");
});

test("what is recorded beside the words does not count towards it", async () => {
  const { agent, read } = await start(() => "Noted", { budget: 1000 });
  const chat = agent.conversation();
  for (let turn = 1; turn <= 25; turn++) await chat.send(`Turn ${turn}`);
  expect(read()).toHaveLength(49);
});

test("a context that a stranger could guess is refused", async () => {
  const provider = await startProvider(() => "Hello");
  const client = await (await served(agentOf(openaiAt(provider).chat("small")))).client();
  const task = await client.send("Hi", { contextId: "1" });
  expect([stateOf(task), textOf(task)]).toEqual(["FAILED", expect.stringContaining("could be guessed")]);
});

test("files reach the model, also on later turns", async () => {
  const { agent, read } = await start(() => "Seen");
  const chat = agent.conversation();
  await chat.send([
    { text: "Look" },
    { data: { claim: 7 } },
    { raw: Buffer.from("pixels"), mediaType: "image/png" },
    { raw: Buffer.from("%PDF"), mediaType: "application/pdf", filename: "claim.pdf" },
    { raw: Buffer.from("a,b"), mediaType: "text/csv; charset=utf-8", filename: "sums.csv" },
  ]);
  await chat.send("And now?");
  expect(read()[0]).toBe('user: Look {"claim":7} [image] [file claim.pdf] [File: sums.csv]\na,b');
});

async function fileServer() {
  const state = { hits: 0, status: 200 };
  const server = createServer((_, response) => {
    state.hits++;
    response.writeHead(state.status, { "content-type": "image/png" }).end("pixels");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}/scan.png` });
}

async function servedWith(script, options, serveOptions, wrap = (model) => model) {
  const provider = await startProvider(script);
  const model = wrap(openaiAt(provider).responses("small"));
  return { ...provider, client: await (await served(agentOf(model, options), serveOptions)).client() };
}

const LOOPBACK = { allowHosts: ["127.0.0.1"] };

test("a link is fetched through the guard, once for all calls, and may expire while a call waits for approval", async () => {
  const file = await fileServer();
  const script = inOrder(calling("look"), paying(50), "Done");
  const options = { tools: { look: toolOf(() => "seen"), pay: payments({ needsApproval: true }).pay } };
  const guarded = await servedWith(script, options);
  const refused = await guarded.client.send({ url: file.url, mediaType: "image/png" });
  expect([stateOf(refused), file.hits, guarded.requests]).toEqual(["FAILED", 0, []]);

  const { client, requests } = await servedWith(script, options, LOOPBACK);
  const question = await client.send({ url: file.url, filename: "scan.png" });
  expect([file.hits, requests[1].transcript[0]]).toEqual([1, "user: [image]"]);
  file.status = 404;
  expect(textOf(await client.send("yes", { task: question }))).toBe("Done");
  expect(requests[2].transcript).toContain("result pay: paid 50");
});

test("a URL in a tool's result is fetched through the guard, if the model cannot take it as it is", async () => {
  const file = await fileServer();
  const image = IS_7
    ? { type: "file", mediaType: "image/png", data: { type: "url", url: new URL(file.url) } }
    : { type: "image-url", url: file.url };
  const tools = { scan: toolOf(() => "", { toModelOutput: () => ({ type: "content", value: [image] }) }) };
  const run = async (serveOptions) => {
    const takingNoUrls = (model) => Object.assign(model, { supportedUrls: {} });
    const { client, requests } = await servedWith(
      inOrder(calling("scan"), "Seen"),
      { tools },
      serveOptions,
      takingNoUrls,
    );
    return [stateOf(await client.send("Go")), file.hits, JSON.stringify(requests.at(-1).body).includes(btoa("pixels"))];
  };
  expect(await run({})).toEqual(["FAILED", 0, false]);
  expect(await run(LOOPBACK)).toEqual(["COMPLETED", 1, true]);
});

test("two loops at once keep their own results on a replay, whichever reads the conversation faster", async () => {
  const provider = await startProvider(({ transcript }) => `As ${transcript[0]}`);
  const model = openaiAt(provider).chat("small");
  const inner = await openStore("memory:");
  onTestFinished(() => inner.close());
  let slowId;
  const store = overriding(inner, {
    async read(id, range) {
      if (id === slowId) {
        slowId = undefined;
        await setTimeout(50);
      }
      return inner.read(id, range);
    },
  });
  async function run(task) {
    if (task.text === "Hi") return "Hello";
    const both = await Promise.all(["writer", "critic"].map((system) => runAgent(task, { model, system })));
    await task.ask("Go on?");
    return task.complete(both.join());
  }
  const chat = (await replica(agentOf(model, {}, { run }), store)).client.conversation();
  const { id } = await chat.send("Hi");
  await chat.send("Write");
  slowId = id;
  expect(textOf((await chat.send("yes")).status.message)).toBe("As system: writer,As system: critic");
});

test("the texts of two loops in one turn have a blank line between them", async () => {
  const provider = await startProvider(({ transcript }) => transcript[0].slice("user: ".length));
  const model = openaiAt(provider).chat("small");
  async function run(task) {
    await runAgent(task, { model, prompt: "First" });
    return runAgent(task, { model, prompt: "Second" });
  }
  const client = await (await served(agentOf(model, {}, { run }))).client();
  expect(textOf(await client.send("Go"))).toBe("First\n\nSecond");
});

test.each([{}, { limit: { key: "model", max: 1 } }])(
  "a message that comes while the provider is down reaches the next attempt (%j)",
  async (model) => {
    const script = (request) => (requests.length === 1 ? { status: 503 } : inOrder(paying(40), "Paid")(request));
    const options = { tools: { pay: payments({ needsApproval: true }).pay }, steps: { model } };
    const { agent, requests, read } = await start(script, options, { conversational: true });
    const { id, contextId } = await agent.send("Pay 100", { returnImmediately: true });
    await eventually(() => expect(requests).toHaveLength(1));
    await agent.send("No, 40", { contextId, returnImmediately: true });
    await agent.advance("1m");
    await agent.settled(id);
    expect(read()).toEqual(["user: Pay 100", "user: No, 40"]);
    await agent.crash();
    await agent.send("yes", { contextId });
    const turn = ["user: Pay 100", "user: No, 40", 'call pay {"amount":40}', "result pay: paid 40"];
    expect(read()).toEqual(turn);
    await agent.send("Thanks", { contextId });
    expect(read()).toEqual([...turn, "assistant: Paid", "user: Thanks"]);
  },
);

test("a later turn has the questions that the handler asked after the loop, and not those of tools", async () => {
  const provider = await startProvider(inOrder(calling("day"), "Here is a draft", "Yes"));
  const model = openaiAt(provider).chat("small");
  async function run(task) {
    await runAgent(task, { model, tools: { day: toolOf(() => task.ask("Which day?")) } });
    if (task.text === "Write") await task.ask("To whom?");
  }
  const chat = (await (await served(agentOf(model, {}, { run }))).client()).conversation();
  for (const text of ["Write", "Monday", "To Ada", "Is it sent?"]) await chat.send(text);
  expect(provider.requests.at(-1).transcript).toEqual([
    ...["user: Write", "call day {}", "result day: Monday", "assistant: Here is a draft"],
    ...["assistant: To whom?", "user: To Ada", "user: Is it sent?"],
  ]);
});
