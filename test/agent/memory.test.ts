import { textOf } from "holdfast-a2a";
import { testCrashes } from "holdfast-a2a/testing";
import { describe, expect, it } from "vitest";
import { spelledOut } from "../auth/support.ts";
import { begin, durable, plain, start } from "./support.ts";

async function count(task) {
  if (task.text === "reset") await task.memory.delete("turns");
  const turns = ((await task.memory.get("turns")) ?? 0) + 1;
  await task.memory.set("turns", turns);
  return String(turns);
}

describe.each([
  ["plain", plain],
  ["durable", durable],
])("task.memory of a %s agent", (_, kind) => {
  it("belongs to one caller's context, until that caller is forgotten", async () => {
    const agent = start(kind(count, { auth: spelledOut }));
    const say = async (token, contextId, text = "hi") => textOf(await agent.as({ token }).send(text, { contextId }));
    const said = [await say("ada", "a"), await say("ada", "a"), await say("ada", "b"), await say("bob", "a")];
    expect(said).toEqual(["1", "2", "1", "1"]);
    expect(await say("bob", "a", "reset")).toBe("1");
    await agent.forget({ id: "ada" });
    expect([await say("ada", "a"), await say("bob", "a")]).toEqual(["1", "2"]);
  });

  it("is closed in a context that a stranger could guess", async () => {
    expect(textOf(await start(kind(count)).send("hi", { contextId: "chat-1" }))).toContain("could be guessed");
  });
});

describe("task.memory", () => {
  it("gives a replay what the first run read", async () => {
    const agent = start(
      durable(async (task) => `${await count(task)}${task.text === "ask" ? await task.ask("?") : ""}`),
    );
    const task = await agent.send("ask");
    expect(textOf(await agent.send("hi", { contextId: task.contextId }))).toBe("2");
    await agent.crash();
    expect(textOf(await agent.send("!", { task }))).toBe("1!");
    expect(textOf(await agent.send("hi", { contextId: task.contextId }))).toBe("3");
  });

  it("gives a replay the latest value with peek", async () => {
    async function run(task) {
      if (task.text !== "ask") return count(task);
      const turns = await task.memory.peek("turns");
      return `${turns}${await task.ask("?")}`;
    }
    const agent = start(durable(run));
    const { contextId } = await agent.send("hi");
    const task = await agent.send("ask", { contextId });
    await agent.send("hi", { contextId });
    await agent.crash();
    expect(textOf(await agent.send("!", { task }))).toBe("2!");
  });

  it("works inside a step, and keeps null apart from no value", async () => {
    const work = async ({ memory }) => {
      await memory.set("a", null);
      return `${await memory.get("a")} ${await memory.get("b")}`;
    };
    expect(textOf(await start(durable((task) => task.step("a", () => work(task)))).send("go"))).toBe("null undefined");
  });

  it("is closed to a guest's turn", async () => {
    const run = async (task) => {
      if (task.caller.id === "ada") return task.memory.set("pin", 1234).then(() => task.needInput("Who?"));
      await task.artifact(String((await task.memory.get("pin")) ?? (await task.memory.peek("pin"))));
      await task.memory.set("pin", 0);
    };
    const agent = start(plain(run, { auth: spelledOut, access: () => true }), { token: "ada" });
    const task = await agent.as({ token: "bob" }).send("me", { task: await agent.send("go") });
    expect([textOf(task.artifacts[0]), textOf(task.status.message)]).toEqual([
      "undefined",
      expect.stringContaining("guest"),
    ]);
  });

  it("counts each turn once, after a crash at any point", () =>
    testCrashes(durable(count), async (agent) => {
      const { contextId } = await agent.send("hi");
      expect(textOf(await agent.send("hi", { contextId }))).toBe("2");
    }));
});

it("task.earlierTurns gives each turn's steps, messages and output, also of one that failed", async () => {
  let seen;
  const run = async (task) => {
    if (task.text === "again") {
      seen = await task.earlierTurns();
      return "done";
    }
    if (task.text === "retry") return task.needInput("What?");
    const flaky = ({ attempt }) => (attempt === 1 ? Promise.reject(new Error("busy")) : task.step("in", () => "paid"));
    await task.step("pay", flaky, { retries: 1, nested: true });
    await task.messages();
    await task.artifact("so far");
    await task.step("mail", () => Promise.reject(new RangeError("down"))).catch(() => {});
    return task.fail("No mail");
  };
  const agent = start(durable(run, { conversational: true }));
  const taskId = await begin(agent, "claim");
  const { contextId } = await agent.send("the 3rd", { taskId, returnImmediately: true });
  await agent.advance("1m");
  const { id } = await agent.send("retry", { contextId });
  await agent.send("again", { contextId });
  const saying = (text) => expect.objectContaining({ parts: [{ text }] });
  expect(seen).toEqual([
    {
      taskId,
      state: "TASK_STATE_FAILED",
      message: saying("claim"),
      events: [
        { step: "pay", value: "paid" },
        { message: saying("the 3rd") },
        { step: "mail", error: { name: "RangeError", message: "down" } },
      ],
      output: [{ text: "so far" }, { text: "No mail" }],
    },
    {
      taskId: id,
      state: "TASK_STATE_INPUT_REQUIRED",
      message: saying("retry"),
      events: [],
      output: [{ text: "What?" }],
    },
  ]);
});
