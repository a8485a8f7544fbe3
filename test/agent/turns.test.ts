import { defineAgent, textOf } from "holdfast-a2a";
import { describe, expect, it } from "vitest";
import { byName as auth } from "../support/served.ts";
import { begin, durable, never, plain, start, stateOf } from "./support.ts";

describe.each([
  ["plain", plain],
  ["durable", durable],
])("a %s handler", (_, define) => {
  it.each([
    ["needInput", "INPUT_REQUIRED"],
    ["needAuth", "AUTH_REQUIRED"],
    ["reject", "REJECTED"],
    ["fail", "FAILED"],
  ])("ends its turn with %s, even if it forgets the return", async (verb, state) => {
    const agent = start(
      define((task) => {
        task[verb]("why");
        task.artifact("late");
        return "success";
      }),
    );
    const task = await agent.settled(await begin(agent));
    expect([stateOf(task), textOf(task), task.artifacts]).toEqual([state, "why", undefined]);
  });

  it("is called again with the answer and the history, after a restart too", async () => {
    const agent = start(
      define((task) => (task.history.length === 1 ? task.needInput("Colour?") : task.history.map(textOf).join("|"))),
    );
    const task = await agent.send("paint");
    await agent.crash();
    expect(textOf(await agent.send("red", { task }))).toBe("paint|Colour?|red");
  });

  it("is polled as it stands, however long its log", async () => {
    const agent = start(define((task) => task.needInput(`${task.history.length}`)));
    let task;
    for (let turn = 0; turn < 6; turn++) {
      task = await agent.send("more", { task });
      expect([await agent.getTask({ id: task.id }), await agent.getTask({ id: task.id })]).toEqual([task, task]);
    }
  });

  it("shows the caller a reference to its error, not the text", async () => {
    const agent = start(define(() => Promise.reject(new Error("secret"))));
    const task = await agent.send("go");
    expect(JSON.stringify(task)).not.toContain("secret");
    expect(textOf(task)).toContain(agent.logs.find(({ err }) => err.message === "secret").reference);
  });

  it("cannot change the stored message", async () => {
    const agent = start(define((task) => void task.message.parts.pop()));
    expect((await agent.send("go")).history.map(textOf)).toEqual(["go"]);
  });

  const remembering = (more) =>
    define(async (task) => (await task.earlierTasks({ limit: 2 })).map((t) => textOf(t.history[0])).join(), more);

  it("remembers the latest tasks of its context, oldest first", async () => {
    const agent = start(remembering());
    let task;
    for (const text of ["a", "b", "c", "d"]) task = await agent.send(text, { task });
    expect(textOf(task)).toBe("b,c");
  });

  it("cannot change what later tasks remember, and sees an earlier task as it is now", async () => {
    const agent = start(
      define(async (task) => {
        if (task.text === "ask") return task.needInput("Well?");
        const [first] = await task.earlierTasks();
        if (!first) return "answered";
        const seen = `${stateOf(first)} ${textOf(first.history[0])}`;
        first.history[0].parts.pop();
        return seen;
      }),
    );
    const task = await agent.send("ask");
    const look = async () => textOf(await agent.send("look", { contextId: task.contextId }));
    expect([await look(), await look()]).toEqual(["INPUT_REQUIRED ask", "INPUT_REQUIRED ask"]);
    await agent.send("yes", { task });
    expect(await look()).toBe("COMPLETED ask");
  });

  it("is refused the memory of a context that a stranger could guess", async () => {
    const task = await start(remembering()).send("a", { contextId: "chat-1" });
    expect([stateOf(task), textOf(task)]).toEqual(["FAILED", expect.stringContaining("could be guessed")]);
  });

  it("keeps apart two callers who pick the same context", async () => {
    const agent = start(remembering({ auth }));
    const say = (token, text) => agent.as({ token }).send(text, { contextId: "chat-1" });
    await say("alice", "a");
    expect(textOf(await say("bob", "b"))).toBe("");
    expect(textOf(await say("alice", "c"))).toBe("a");
  });

  it("reads the referenced tasks that its caller owns, in order", async () => {
    const run = async (task) => (await task.referencedTasks()).map(textOf).join() || task.text;
    const agent = start(define(run, { auth }), { token: "alice" });
    const [a, b, other] = [await agent.send("a"), await agent.send("b"), await agent.as({ token: "bob" }).send("x")];
    expect(textOf(await agent.send("?", { referenceTaskIds: [b.id, other.id, "none", a.id] }))).toBe("b,a");
  });

  it.each([
    ["at work", never],
    ["between turns", (task) => task.needInput("?")],
  ])("is stopped by its deadline while %s", async (_, run) => {
    const agent = start(define(run, { deadline: "1h" }));
    const id = await begin(agent);
    await agent.advance("59m");
    expect(stateOf(await agent.getTask({ id }))).not.toBe("FAILED");
    await agent.advance("1m");
    expect(textOf(await agent.getTask({ id }))).toContain("deadline");
  });
});

describe("a plain agent", () => {
  it("does not run again after a crash", async () => {
    let runs = 0;
    const agent = start(plain(() => never(runs++)));
    const id = await begin(agent);
    await agent.crash();
    expect([stateOf(await agent.settled(id)), runs]).toEqual(["FAILED", 1]);
  });

  it.each(["step", "ask", "sleep", "waitFor"])("is told that %s needs durable", async (verb) => {
    expect(textOf(await start(plain((task) => task[verb]("x"))).send("go"))).toContain("durable: true");
  });

  it("may reply without a task", async () => {
    const agent = start(plain(() => "worked", { reply: ({ text }) => (text === "hi" ? "hello" : undefined) }));
    expect(await agent.send("hi")).toMatchObject({ role: "ROLE_AGENT", parts: [{ text: "hello" }] });
    expect(stateOf(await agent.send("work"))).toBe("COMPLETED");
  });

  it("sees the extensions that are both declared and asked for", async () => {
    const agent = start(plain((task) => task.extensions.join(), { extensions: [{ uri: "urn:a" }, { uri: "urn:b" }] }));
    expect(textOf(await agent.send("go", { extensions: ["urn:b", "urn:c"] }))).toBe("urn:b");
  });

  it("adds a caller's skills to the extended card", async () => {
    const extendedCard = ({ id }) => ({ skills: [{ id, description: "Theirs" }] });
    const card = await start(plain(never, { auth, extendedCard }), { token: "alice" }).getExtendedAgentCard();
    expect(card.skills.map(({ id }) => id)).toEqual(["agent", "alice"]);
  });
});

describe("defineAgent", () => {
  const skill = { id: "a", description: "A" };
  it.each([
    [{ name: undefined }, /name/],
    [{ description: undefined }, /description/],
    [{ run: undefined }, /run must be a function/],
    [{ reply: "hello" }, /reply must be a function/],
    [{ durabel: true }, /durabel is not an option/],
    [{ durable: "yes" }, /true or false/],
    [{ auth: () => ({ id: "a" }) }, /auth must be a scheme/],
    [{ extendedCard: {} }, /needs auth/],
    [{ deadline: "soon" }, /deadline must be a duration/],
    [{ skills: [skill, skill] }, /two skills/],
    [{ id: "a\nb" }, /printable/],
  ])("refuses %o", (change, message) => {
    expect(() => defineAgent({ name: "a", description: "A", run: never, ...change })).toThrow(message);
  });
});

describe("a generator's return value", () => {
  async function* answer() {
    yield "Looking. ";
    return "Out of stock";
  }

  it("is the last chunk of a handler", async () => {
    expect(textOf(await start(plain(answer)).send("go"))).toBe("Looking. Out of stock");
  });

  it("is no part of a stream that a handler returns", async () => {
    expect(textOf(await start(plain(() => answer())).send("go"))).toBe("Looking. ");
  });
});
