import { chatTurns, defineAgent, fitConversation, textOf } from "holdfast-a2a";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { eventually, gate } from "../support/served.ts";

/** What the agent does for each thing said. For anything else it gives its chat turns. */
const SCRIPT = {
  chunks: (task) => task.stream(["one ", "two"]).then(() => {}),
  ask: (task) => task.progress("Thinking").then(() => task.needInput("Which?")),
  mixed: () => [{ text: "See" }, { data: { n: 1 } }, { raw: "AA==", filename: "a.bin" }],
  status: (task) => task.complete("Done"),
  silent: () => {},
  fail: (task) => task.stream(["half"]).then(() => task.fail("No")),
  cancel: (task) => task.stream(["half"]).then(() => task.cancel()),
  reject: (task) => task.reject("No"),
};

async function turnsAfter(said, options?) {
  const run = (task) => (SCRIPT[task.text] ?? (() => chatTurns(task, options)))(task);
  const agent = testAgent(defineAgent({ name: "chat", description: "Chats", run }));
  onTestFinished(agent.close);
  const chat = agent.conversation();
  for (const content of said) await chat.send(content);
  return chat.last.artifacts[0].parts[0].data.map(({ role, content }) => `${role}: ${content}`);
}

test("chat turns hold each question, answer and result once, and no progress", async () => {
  expect(await turnsAfter(["ask", "chunks", "status", "silent", "ask", "now"])).toEqual([
    ...["user: ask", "assistant: Which?", "user: chunks", "assistant: one two"],
    ...["user: status", "assistant: Done", "user: silent"],
    ...["user: ask", "assistant: Which?", "user: now"],
  ]);
});

test("data becomes JSON and a file its name", async () => {
  expect(await turnsAfter(["mixed", { a: 1 }])).toEqual([
    "user: mixed",
    'assistant: See\n{"n":1}\n[File: a.bin]',
    'user: {"a":1}',
  ]);
});

test("a request that got no answer is kept, with a note in place of half an answer", async () => {
  expect(await turnsAfter(["fail", "cancel", "reject", "try again"])).toEqual([
    ...["user: fail", "assistant: [This request failed before it was answered.]"],
    ...["user: cancel", "assistant: [This request was canceled.]"],
    ...["user: reject", "assistant: [This request was rejected.]"],
    "user: try again",
  ]);
});

test("a task beyond the limit is left out", async () => {
  expect(await turnsAfter(["chunks", "status", "now"], { limit: 1 })).toEqual([
    "user: status",
    "assistant: Done",
    "user: now",
  ]);
});

test.each([false, true])("a limit above 100 is kept to, also on a replay (durable: %s)", async (durable) => {
  const seen = [];
  async function run(task) {
    if (task.text !== "now") return task.text;
    seen.push(
      (await chatTurns(task, { limit: 120 })).filter(({ role }) => role === "user").map(({ content }) => content),
    );
    if (durable) await task.sleep("1m");
  }
  const agent = testAgent(defineAgent({ name: "chat", description: "Chats", durable, run }));
  onTestFinished(agent.close);
  const contextId = crypto.randomUUID();
  const said = Array.from({ length: 130 }, (_, index) => `${index}`);
  for (const text of said) await agent.send(text, { contextId });
  await agent.send("now", { contextId, returnImmediately: true });
  await agent.advance(0);
  await agent.send("later", { contextId });
  await agent.advance("1m");
  expect(seen).toEqual(Array(durable ? 2 : 1).fill([...said.slice(10), "now"]));
});

const linesOf = (turns) => turns.map(({ role, content }) => `${role}: ${content}`);

/** An agent that keeps what `read` gives it in each turn, and then does what `answer` says. */
function chatting({ read = chatTurns, answer = () => "ok", ...definition } = {}) {
  const seen = [];
  async function run(task) {
    seen.push(await read(task));
    return answer(task);
  }
  const agent = testAgent(defineAgent({ name: "chat", description: "Chats", run, ...definition }));
  onTestFinished(agent.close);
  const chat = agent.conversation();
  async function say(...contents) {
    for (const content of contents) await chat.send(content);
    return seen.at(-1);
  }
  return { agent, chat, seen, say };
}

describe("the order", () => {
  test("each turn of a task has its own answer, before the next message", async () => {
    const answer = async (task) => {
      await task.artifact(`draft of ${task.text}`);
      return task.text === "c" ? undefined : task.needInput("More?");
    };
    const { say } = chatting({ answer });
    const both = ["user: a", "assistant: draft of a\nMore?", "user: b", "assistant: draft of b\nMore?", "user: c"];
    expect(linesOf(await say("a", "b", "c"))).toEqual(both);
    expect(linesOf(await say("d"))).toEqual([...both, "assistant: draft of c", "user: d"]);
  });

  test("a durable task's questions and answers come before its result", async () => {
    const answer = async (task) => (task.text === "paint" ? `Painted ${await task.ask("Colour?")}` : "ok");
    expect(linesOf(await chatting({ durable: true, answer }).say("paint", "red", "thanks"))).toEqual([
      ...["user: paint", "assistant: Colour?", "user: red", "assistant: Painted red"],
      "user: thanks",
    ]);
  });

  test.each([false, true])("an unread message follows the answer that missed it (durable: %s)", async (durable) => {
    const { open, opened } = gate();
    const answer = (task) => opened.then(() => `about ${task.text}`);
    const { agent, seen } = chatting({ durable, conversational: true, answer });
    const { id, contextId } = await agent.send("the 2nd", { returnImmediately: true });
    await eventually(() => expect(seen).toHaveLength(1));
    await agent.send("no, the 3rd", { contextId, returnImmediately: true });
    open();
    await eventually(async () => expect((await agent.getTask({ id })).status.state).toBe("TASK_STATE_COMPLETED"));
    await agent.send("thanks", { contextId });
    const both = ["user: the 2nd", "assistant: about the 2nd", "user: no, the 3rd"];
    expect(seen.slice(1).map(linesOf)).toEqual([both, [...both, "assistant: about no, the 3rd", "user: thanks"]]);
  });

  test("half the answer of a task that still works is not given", async () => {
    const answer = (task) => task.text === "slow" && task.artifact("half").then(() => gate().opened);
    const { agent, seen } = chatting({ answer });
    const { id, contextId } = await agent.send("slow", { returnImmediately: true });
    await eventually(async () => expect((await agent.getTask({ id })).artifacts).toHaveLength(1));
    await agent.send("well?", { contextId });
    expect(linesOf(seen[1])).toEqual([
      "user: slow",
      "assistant: [This request is still being worked on.]",
      "user: well?",
    ]);
    await agent.cancelTask({ id });
  });
});

describe("the budget", () => {
  /** With its answer, each makes a turn of ten characters. */
  const numbered = (count) => Array.from({ length: count }, (_, index) => `turn ${String(index).padStart(3, "0")}`);
  const saidIn = (turns) => turns.filter(({ role }) => role === "user").map(({ content }) => content);
  const LEFT_OUT = "[Some earlier turns of this conversation are left out here.]";

  test.each([false, true])("by default the first turn is still there in the 150th (durable: %s)", async (durable) => {
    expect(saidIn(await chatting({ durable }).say(...numbered(150)))).toEqual(numbered(150));
  });

  test("once it is passed, the opening and the latest stay, with a note between, and the cut seldom moves", async () => {
    const { say, seen } = chatting({ read: (task) => chatTurns(task, { budget: 200 }) });
    const said = numbered(60);
    await say(...said);
    expect(saidIn(seen[20])).toEqual(said.slice(0, 21));
    const firstOfLatest = new Set();
    for (let turn = 21; turn < 60; turn++) {
      const kept = saidIn(seen[turn]);
      const latest = kept.slice(6);
      expect(kept).toEqual([...said.slice(0, 5), LEFT_OUT, ...said.slice(turn + 1 - latest.length, turn + 1)]);
      expect(latest.length - 1).toBeLessThanOrEqual(15);
      expect(latest.length - 1).toBeGreaterThanOrEqual(7);
      firstOfLatest.add(latest[0]);
    }
    // The cut depends on the tasks' ids. It moves in about 9 of these 39 turns.
    expect(firstOfLatest.size).toBeLessThan(24);
  });

  test("the opening stays though the logs together pass limits.logBytes", async () => {
    const run = (task) => (task.text === "now" ? chatTurns(task).then((turns) => saidIn(turns).join()) : "ok");
    const limits = { logBytes: 20_000, outputBytes: 5000 };
    const agent = testAgent(defineAgent({ name: "chat", description: "Chats", run }), { limits });
    onTestFinished(agent.close);
    const chat = agent.conversation();
    for (const text of numbered(30)) await chat.send(text, { metadata: { padding: "x".repeat(3000) } });
    expect(textOf(await chat.send("now"))).toMatch(/^turn 000,.*left out here.*turn 029,now$/);
  });

  test("one huge turn loses its middle, and pushes no other out", async () => {
    const huge = `start${"😀".repeat(5000)}end`;
    const { say } = chatting({ read: (task) => chatTurns(task, { budget: 200 }) });
    expect(saidIn(await say("first", huge))).toEqual(["first", huge]);
    const [first, shortened, ...rest] = saidIn(await say("third", "fourth"));
    expect([first, ...rest]).toEqual(["first", "third", "fourth"]);
    expect(shortened).toMatch(/^start.*\n\[…\]\n.*end$/);
    expect(shortened.length).toBeLessThanOrEqual(100);
    expect(shortened.isWellFormed()).toBe(true);
  });

  test("a loop of one's own can count its steps, which a turn that is too large then loses", async () => {
    const sizeOf = ({ events }) => JSON.stringify(events).length;
    const answer = (task) => task.step("search", () => "x".repeat(Number(task.text))).then(() => "ok");
    const { say } = chatting({ durable: true, answer, read: (task) => fitConversation(task, { budget: 500, sizeOf }) });
    const { opening, note, latest } = await say("1", "1000", "0");
    expect([...opening, ...latest]).toMatchObject([
      { events: [{ step: "search", value: "x" }] },
      { events: [], stepsLeftOut: ["search"], output: [{ text: "ok" }] },
    ]);
    expect(note).toBeUndefined();
  });

  const listing = (leftOut, summary = "") =>
    summary +
    saidIn(leftOut)
      .map((text) => text.slice(-2))
      .join("");

  test("the summary covers each turn that is left out once, and outlives the process", async () => {
    let calls = 0;
    const summarize = (...given) => ++calls && listing(...given);
    const { say, agent } = chatting({ read: (task) => chatTurns(task, { budget: 400, summarize }) });
    const said = numbered(70);
    await say(...said.slice(0, 50));
    await agent.crash();
    const kept = saidIn(await say(...said.slice(50)));
    const [, summary] = kept[10].split("This is their summary.]\n");
    const covered = summary.match(/../g).map((number) => `turn 0${number}`);
    expect(kept.toSpliced(10, 1, ...covered)).toEqual(said);
    expect(calls).toBe(2);
  });

  test("a long conversation is first summarized in pieces, and a failure keeps those that are done", async () => {
    const pieces = [];
    let options = { budget: 400 };
    function summarize(leftOut) {
      if (pieces.push(saidIn(leftOut)) === 2) throw new Error("The model is down");
      return "so far";
    }
    const { say, chat } = chatting({ read: (task) => chatTurns(task, options) });
    await say(...numbered(80));
    options = { ...options, summarize };
    await say("fails");
    expect(chat.last.status.state).toBe("TASK_STATE_FAILED");
    await say("again");
    expect(pieces[2]).toEqual(pieces[1]);
    expect(pieces.toSpliced(1, 1).flat()).toEqual(numbered(80).slice(10, 10 + 16 * (pieces.length - 1)));
  });

  test.each([
    ["around", (task, summarize) => task.step("model", () => chatTurns(task, { budget: 20, summarize }))],
    [
      "inside",
      (task, summarize) =>
        chatTurns(task, { budget: 20, summarize: (...given) => task.step("summary", () => summarize(...given)) }),
    ],
  ])(
    "with a step %s it, a summary is the same after a crash at any point",
    async (_, read) => {
      async function run(task) {
        const turns = await read(task, watchCalls("summarize", listing));
        await task.sleep("1s");
        return task.text === "now" ? saidIn(turns).join() : "ok";
      }
      await testCrashes(async () => {
        const agent = testAgent(defineAgent({ name: "chat", description: "Chats", durable: true, run }));
        const contextId = crypto.randomUUID();
        let id;
        for (const text of [...numbered(3), "now"]) {
          ({ id } = await agent.send(text, { contextId, returnImmediately: true }));
          await agent.advance("2s");
        }
        expect(textOf(await agent.getTask({ id }))).toMatch(/^turn 000,.*summary.\]\n01,turn 002,now$/);
      });
    },
    60_000,
  );

  test.each([
    [{ budget: 0 }, /budget must be/],
    [{ budget: "10k" }, /budget must be/],
    [{ maxTokens: 5 }, /maxTokens is not an option of chatTurns/],
    [{ budget: 20, summarize: () => ({ text: "all" }) }, /must return the summary as a string/],
  ])("%o is refused", async (options, message) => {
    const { say } = chatting({ read: (task) => chatTurns(task, options).catch((error) => error) });
    expect((await say(...numbered(4))).message).toMatch(message);
  });
});

describe("files", () => {
  const read = (task) => chatTurns(task, { files: true });
  const file = (filename, raw = Buffer.from(filename)) => ({ raw, filename, mediaType: "image/png" });
  const filesIn = (turns) =>
    turns.flatMap(({ content }) => content).flatMap(({ type, filename }) => (type === "file" ? [filename] : []));

  test("the caller's files are given in their places, also those of earlier turns", async () => {
    const { say } = chatting({ read, answer: () => file("mine.png") });
    const turns = await say([{ text: "See" }, file("a.png")], "And?", { url: "data:text/csv,1" });
    const mine = { role: "assistant", content: "[File: mine.png]" };
    const given = { type: "file", data: new TextEncoder().encode("a.png"), filename: "a.png", mediaType: "image/png" };
    expect(turns).toEqual([
      ...[{ role: "user", content: [{ type: "text", text: "See" }, given] }, mine],
      ...[{ role: "user", content: "And?" }, mine],
      { role: "user", content: [{ type: "file", data: new Uint8Array([49]), mediaType: "text/csv" }] },
    ]);
  });

  test("a file that cannot be read fails its own turn, and is only a name in later ones", async () => {
    const { say, chat } = chatting({ read });
    await say({ url: "https://files.test/gone", filename: "gone.pdf" });
    expect(textOf(chat.last)).toMatch(/"gone.pdf" could not be read/);
    expect((await say("Never mind"))[0]).toEqual({ role: "user", content: "[File: gone.pdf]" });
  });

  test("of earlier files, the latest 20 are given, up to 16 MiB", async () => {
    const names = Array.from({ length: 25 }, (_, index) => `${index}.png`);
    expect(filesIn(await chatting({ read }).say(...names.map((name) => file(name)), "now"))).toEqual(names.slice(5));
    const large = (name) => file(name, Buffer.alloc(9 * 2 ** 20));
    expect(filesIn(await chatting({ read }).say(file("a"), large("b"), large("c"), "now"))).toEqual(["a", "c"]);
  });

  test("a file that the model cannot take is given again for two tries, and then no longer fails the chat", async () => {
    const { say, seen } = chatting({
      read,
      answer: (task) => (filesIn(seen.at(-1)).length > 0 ? task.fail("Unsupported") : "ok"),
    });
    await say(file("odd.png"), "try again", "try again", "hello", "hello");
    expect(seen.map((turns) => filesIn(turns).length)).toEqual([1, 1, 1, 0, 0]);
  });
});
