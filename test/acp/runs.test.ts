import { join } from "node:path";
import { defineAgent } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { makeFolder } from "../support/folder.ts";
import { collect, echo, eventually, gate } from "../support/served.ts";
import { answer, asker, says, servedAcp, types, words } from "./support.ts";

const agent = (run, more = {}) => ({ name: "it", description: "Under test", run, ...more });

test("agents are listed under valid, distinct names, and run by them", async () => {
  const names = ["Echo Bot", "Café", "cafe", "翻訳", "x".repeat(80), ..."abcdefg"];
  const { acp, call } = await servedAcp(names.map((name) => ({ ...echo, name, run: () => name })));
  await acp.ping();
  const listed = (await acp.agents()).map(({ name }) => name);
  expect(listed.slice(0, 3)).toEqual(["echo-bot", expect.stringMatching(/^cafe-\w{8}$/), "cafe"]);
  for (const [index, name] of listed.entries()) {
    expect(name).toMatch(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/);
    const { run_id } = await acp.runSync(name, "hi");
    expect(words((await acp.runStatus(run_id)).output)).toEqual([names[index]]);
  }
  expect(listed).toHaveLength(names.length);
  expect((await call("/agents?limit=2&offset=5")).body.agents.map(({ name }) => name)).toEqual(["a", "b"]);
  expect(await acp.agent("echo-bot")).toMatchObject({ description: "Repeats", input_content_types: ["*/*"] });
});

test("a sync run is a task that A2A callers see too", async () => {
  const { acp, server } = await servedAcp(echo);
  const before = Date.now();
  const run = await acp.runSync("echo", "hi");
  expect(run).toMatchObject({ status: "completed", output: [{ role: "agent/echo", parts: [{ content: "hi" }] }] });
  expect(Date.parse(run.created_at)).toBeGreaterThanOrEqual(before);
  expect(Date.parse(run.finished_at)).toBeGreaterThanOrEqual(Date.parse(run.created_at));
  expect(await (await server.client()).getTask({ id: run.run_id })).toMatchObject({ contextId: run.session_id });
});

test("an async run is polled, and canceled", async () => {
  const { acp } = await servedAcp(agent(() => gate().opened));
  const { run_id } = await acp.runAsync("it", "go");
  expect((await acp.runStatus(run_id)).status).toBe("in-progress");
  await expect(acp.runResumeSync(run_id, answer("x"))).rejects.toMatchObject({ error: { code: "invalid_input" } });
  expect((await acp.runCancel(run_id)).status).toBe("cancelled");
  expect(types(await acp.runEvents(run_id))).toEqual(["run.created", "run.in-progress", "run.cancelled"]);
});

test("a stream has each chunk and progress, and the output has the chunks joined", async () => {
  const { acp } = await servedAcp(
    agent(async (task) => {
      await task.progress("Thinking");
      await task.stream(["a", "b"], { name: "draft" });
      return task.complete("Done");
    }),
  );
  const events = await collect(acp.runStream("it", "go"));
  const message = (...parts) => ["message.created", ...parts.map(() => "message.part"), "message.completed"];
  expect(types(events)).toEqual([
    "run.created",
    "run.in-progress",
    "generic",
    ...message(1, 2),
    ...message(1),
    "run.completed",
  ]);
  expect(words([events[2].generic.progress])).toEqual(["Thinking"]);
  expect(events[5].part).toMatchObject({ name: "draft", content: "b" });
  const { run } = events.at(-1);
  expect(words(run.output)).toEqual(["ab", "Done"]);
  expect(events.flatMap((event) => (event.type === "message.completed" ? event.message : []))).toEqual(run.output);
  expect(await acp.runStatus(run.run_id)).toEqual(run);
});

test("a run outlives the caller who streamed it, and the stream's place is given back", async () => {
  const { open, opened } = gate<string>();
  const { acp } = await servedAcp(
    agent(() => opened),
    { limits: { streams: 1 } },
  );
  const leaving = new AbortController();
  const { value } = await acp.runStream("it", "go", leaving.signal).next();
  await expect(collect(acp.runStream("it", "go"))).rejects.toMatchObject({
    error: { data: { reason: "UNAVAILABLE" } },
  });
  leaving.abort();
  const second = await eventually(async () => {
    const events = acp.runStream("it", "go");
    await events.next();
    return events;
  });
  open("late");
  await collect(second);
  await eventually(async () => expect(words((await acp.runStatus(value.run.run_id)).output)).toEqual(["late"]));
});

test("a caller who does not read holds up no run, and later gets every chunk", async () => {
  const chunks = Array.from({ length: 400 }, (_, index) => String(index).padEnd(10_000));
  const { acp } = await servedAcp(agent((task) => task.stream(chunks).then(() => {})));
  const stream = acp.runStream("it", "go");
  const { value } = await stream.next();
  await eventually(async () => expect((await acp.runStatus(value.run.run_id)).status).toBe("completed"));
  const parts = (await collect(stream)).flatMap((event) => (event.type === "message.part" ? event.part.content : []));
  expect(parts.join("") === chunks.join("")).toBe(true);
});

test("a question is awaited, and resumed in each mode", async () => {
  const { acp } = await servedAcp([echo, asker]);
  const { run } = (await collect(acp.runStream("asker", "hi"))).at(-1);
  expect(run.status).toBe("awaiting");
  expect(words([run.await_request.message])).toEqual(["Who?"]);
  const rest = ["run.in-progress", "message.created", "message.part", "message.completed", "run.completed"];
  expect(types(await collect(acp.runResumeStream(run.run_id, answer("Ann"))))).toEqual(rest);
  expect(types(await acp.runEvents(run.run_id))).toEqual(["run.created", "run.in-progress", "run.awaiting", ...rest]);

  const { run_id } = await acp.runSync("asker", "hi");
  await acp.runResumeAsync(run_id, answer("Bo"));
  await eventually(async () => expect(words((await acp.runStatus(run_id)).output)).toEqual(["Hello Bo"]));
  const refusal = (words) => ({
    error: { code: "invalid_input", message: expect.stringContaining(`Run ${run_id} ${words}`) },
  });
  await expect(acp.runCancel(run_id)).rejects.toMatchObject(refusal("has already ended"));
  await expect(acp.runResumeSync(run_id, answer("Cy"))).rejects.toMatchObject(refusal("is not awaiting"));
});

test("a durable question is answered after a restart, and a wrong answer is asked again", async () => {
  const folder = makeFolder();
  onTestFinished(folder.remove);
  const options = { store: `sqlite:${join(folder.path, "tasks.db")}` };
  let quotes = 0;
  const buyer = defineAgent({
    name: "buyer",
    description: "Buys",
    durable: true,
    async run(task) {
      await task.step("quote", () => ++quotes);
      return task.ask("How many?", z.object({ count: z.number() }));
    },
  });
  const first = await servedAcp([echo, buyer], options);
  const { run_id, session_id, await_request } = await first.acp.runSync("buyer", "go");
  expect(await_request.message.parts[1].content_type).toBe("application/schema+json");
  await first.server.close();

  const { acp, history } = await servedAcp([buyer, echo], options);
  expect((await acp.runResumeSync(run_id, answer("many"))).status).toBe("awaiting");
  const { output } = await acp.runResumeSync(run_id, answer("3"));
  expect(output[0].parts).toMatchObject([{ content_type: "application/json", content: '{"count":3}' }]);
  expect(quotes).toBe(1);
  expect(await history(session_id)).toHaveLength(6);
});

test.each([
  [(task) => task.fail("No stock"), "server_error", /^No stock$/],
  [(task) => task.reject("Not mine"), "invalid_input", /^Not mine$/],
  [() => Promise.reject(new Error("secret")), "server_error", /^(?!.*secret)./],
])("a run that goes wrong has an error (%#)", async (run, code, message) => {
  const { acp } = await servedAcp(agent(run));
  expect(await acp.runSync("it", "go")).toMatchObject({
    status: "failed",
    error: { code, message: expect.stringMatching(message) },
  });
});

test.each([
  { reply: () => "At once" },
  {
    mayReply: true,
    run: (task) => task.reply({ messageId: "mine", role: "ROLE_AGENT", parts: [{ text: "At once" }] }),
  },
])("a bare reply is a run that is already over (%#)", async (replying) => {
  const { acp } = await servedAcp({ ...echo, ...replying });
  const run = await acp.runAsync("echo", "hi");
  expect([run.status, ...words(run.output)]).toEqual(["completed", "At once"]);
  expect(Math.abs(Date.parse(run.created_at) - Date.now())).toBeLessThan(60_000);
  expect((await collect(acp.runStream("echo", "hi"))).at(-1).type).toBe("run.completed");
});

test("every kind of part reaches the agent in A2A's form, and comes back as it was", async () => {
  let seen: unknown;
  const { acp } = await servedAcp(agent((task) => (seen = task.message.parts)));
  const citation = { kind: "citation", url: "https://example.com", start_index: 0 };
  const trajectory = { kind: "trajectory", tool_name: "find", tool_input: { q: 1 } };
  const parts = [
    { content: "# Hi", content_type: "text/markdown", metadata: citation },
    { name: "a.png", content: "AAEC", content_type: "image/png", content_encoding: "base64" },
    { content_url: "https://files.invalid/a.pdf", content_type: "application/pdf" },
    { content: '{"a":[1]}', content_type: "application/json", a2a_metadata: { kind: "other" } },
    { metadata: trajectory },
  ];
  const { output } = await acp.runSync("it", [{ parts }]);
  expect(seen).toEqual([
    { text: "# Hi", mediaType: "text/markdown", metadata: citation },
    { raw: "AAEC", mediaType: "image/png", filename: "a.png" },
    { url: "https://files.invalid/a.pdf", mediaType: "application/pdf" },
    { data: { a: [1] }, metadata: { kind: "other" } },
    { text: "", metadata: trajectory },
  ]);
  expect(output[0].parts).toEqual(
    parts.map((part) => ({ content_type: "text/plain", content_encoding: "plain", ...part })),
  );
});

test("what the client would refuse is put where it does no harm", async () => {
  const metadata = { kind: "citation", title: 7 };
  const { acp, server } = await servedAcp(agent(() => [{ url: "files/a" }, { text: "x", metadata }]));
  const { id } = await (await server.client()).send("go", { contextId: "chat-1" });
  const run = await acp.runStatus(id);
  expect(run.session_id).toBeUndefined();
  expect(run.output[0].parts).toMatchObject([
    { content_type: "text/uri-list", content: "files/a" },
    { a2a_metadata: metadata },
  ]);
});

test("a session spans agents, keeps roles, and is the agent's context", async () => {
  const counter = agent(async (task) => `${(await task.earlierTasks()).length} earlier`);
  const { acp, call, history } = await servedAcp([echo, counter]);
  const id = crypto.randomUUID();
  await acp.withSession(async (session) => {
    await session.runSync("it", [says("one"), says("two", "agent/other")]);
    await session.runSync("echo", "three");
    for (let turn = 0; turn < 11; turn++) await session.runSync("it", "more");
  }, id);
  const messages = await history(id);
  expect(words(messages.slice(0, 5))).toEqual(["one", "two", "0 earlier", "three", "three"]);
  expect(messages.slice(0, 5).map(({ role }) => role)).toEqual([
    "user",
    "agent/other",
    "agent/it",
    "user",
    "agent/echo",
  ]);
  expect([messages.length, ...words(messages.slice(-1))]).toEqual([27, "11 earlier"]);
  expect((await call(`/session/${id.toUpperCase()}`)).body).toEqual((await call(`/sessions/${id}`)).body);
});
