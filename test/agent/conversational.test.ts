import { answerPart, defineSkill, questionOf, textOf } from "holdfast-a2a";
import { isConversational } from "holdfast-a2a/protocol";
import { testCrashes } from "holdfast-a2a/testing";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { spelledOut } from "../auth/support.ts";
import { begin, durable, never, plain, start, stateOf } from "./support.ts";

const conversational = true;
const texts = (items = []) => items.map((item) => textOf(item));
const now = { returnImmediately: true };

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe.each([
  ["plain", plain],
  ["durable", durable],
])("A conversational agent that is %s", (_, kind) => {
  it("reads the messages that come while it works, with or without the task's id", async () => {
    const { open, opened } = gate();
    const run = async (task) => {
      await opened;
      return `${texts(await task.messages())} and then ${(await task.messages()).length}`;
    };
    const agent = start(kind(run, { conversational }));
    const { id, contextId } = await agent.send("claim", now);
    expect((await agent.send("the 3rd", { contextId, ...now })).id).toBe(id);
    const second = await agent.send("in May", { taskId: id, ...now });
    expect(texts(second.history)).toEqual(["claim", "the 3rd", "in May"]);
    open();
    expect(textOf(await agent.settled(id))).toBe("the 3rd,in May and then 0");
    expect((await agent.send("more", { contextId })).id).not.toBe(id);
  });

  it("is called again for each message that it has not read, and keeps every answer", async () => {
    const { open, opened } = gate();
    const run = async (task) => {
      await opened;
      await task.artifact(texts(task.history).join());
      return task.complete(`did ${task.text}`);
    };
    const agent = start(kind(run, { conversational }));
    const contextId = crypto.randomUUID();
    const first = agent.send("a", { contextId });
    const messageId = crypto.randomUUID();
    await vi.waitFor(async () => expect((await agent.listTasks({ contextId })).tasks).toHaveLength(1));
    for (const text of ["b", "b"]) await agent.send(text, { contextId, messageId, ...now });
    await agent.send("c", { contextId, ...now });
    open();
    const task = await first;
    expect(texts(task.artifacts)).toEqual(["a", "a,did a,b", "a,b,did a,did b,c"]);
    expect(texts(task.history)).toEqual(["a", "b", "c", "did a", "did b", "did c"]);
    expect(await agent.getTask({ id: task.id })).toEqual(task);
  });

  it("takes a message as the answer only once it has asked", async () => {
    const { open, opened } = gate();
    const run = async (task) => {
      await opened;
      if (task.text === "pay") return task.needInput("Sure?");
      return `${task.text}, unread: ${texts(await task.messages())}`;
    };
    const agent = start(kind(run, { conversational }));
    const { id, contextId } = await agent.send("pay", now);
    await agent.send("yes", { contextId, ...now });
    open();
    expect(stateOf(await agent.settled(id))).toBe("INPUT_REQUIRED");
    expect(textOf(await agent.send("no", { contextId }))).toBe("no, unread: yes");
  });

  it("does not run a skill again with the input of the message before", async () => {
    const { open, opened } = gate();
    const pay = defineSkill({
      id: "pay",
      description: "Pays",
      input: z.object({ amount: z.number() }),
      run: ({ input }) => opened.then(() => `paid ${input.amount}`),
    });
    const agent = start(kind((task) => `heard ${task.text}`, { conversational, skills: [pay] }));
    const paying = (amount, more) =>
      agent.send({ data: { amount } }, { metadata: { skillId: "pay" }, ...now, ...more });
    const { id, contextId } = await paying(5);
    await agent.send("thanks", { contextId, ...now });
    await paying(7, { contextId });
    await expect(paying("many", { contextId })).rejects.toMatchObject({ code: "INVALID_PARAMS" });
    open();
    expect(texts((await agent.settled(id)).artifacts)).toEqual(["paid 5", "heard thanks", "paid 7"]);
  });
});

describe("A conversational agent", () => {
  const approving = durable(
    async (task) => {
      const approved = await task.ask("Pay?", z.boolean(), { to: "guest" });
      return `${approved} ${texts(await task.messages())}`;
    },
    { conversational, auth: spelledOut, access: ({ caller }) => caller.id === "manager" },
  );

  it("says so on its card", () => {
    expect([approving, plain(never)].map((each) => isConversational(start(each).card))).toEqual([true, false]);
  });

  it("takes a correction while a manager is asked, but not the owner's answer", async () => {
    const agent = start(approving, { token: "ada" });
    const task = await agent.send("claim");
    expect(stateOf(await agent.send("the 3rd", { task }))).toBe("INPUT_REQUIRED");
    await agent.send("in May", { contextId: task.contextId });
    await expect(agent.send(answerPart(questionOf(task), true), { task })).rejects.toThrow("Someone else");
    await agent.crash();
    expect(textOf(await agent.as({ token: "manager" }).send("yes", { task }))).toBe("true the 3rd,in May");
  });

  it("keeps two callers apart in a context of the same name", async () => {
    const agent = start(approving);
    const [a, b] = await Promise.all(["ada", "bob"].map((token) => agent.as({ token }).send("x", { contextId: "1" })));
    expect([a.id === b.id, a.history.length, b.history.length]).toEqual([false, 2, 2]);
  });

  it("never lets a guessable context lead into a stranger's task", async () => {
    const agent = start(durable((task) => task.ask("Name?"), { conversational }));
    const first = await agent.send("mine", { contextId: "chat-1" });
    const second = await agent.send("theirs", { contextId: "chat-1" });
    expect([second.id === first.id, texts(second.history)]).toEqual([false, ["theirs", "Name?"]]);
  });

  it("refuses a second answer to a question, and a full inbox", async () => {
    const agent = start(durable((task) => task.ask("Sure?").then(() => task.sleep("1d")), { conversational }));
    const task = await agent.send("pay");
    await agent.send("yes", { task, ...now });
    await expect(agent.send("yes", { task })).rejects.toThrow("is working");
    for (let count = 0; count < 100; count++) await agent.send("hello?", { taskId: task.id, ...now });
    await expect(agent.send("hello?", { taskId: task.id })).rejects.toThrow("100 messages that it has not read");
  });

  it("keeps its unread messages and its turn when it continues as new", async () => {
    const run = async (task) => {
      await task.sleep("1m");
      if (task.text === "a") return "first";
      if (!task.continuedWith) return task.continueAsNew(1);
      return `${texts(task.history)} ${texts(await task.messages())}`;
    };
    const agent = start(durable(run, { conversational }));
    const id = await begin(agent, "a");
    for (const text of ["b", "c"]) await agent.send(text, { taskId: id, ...now });
    await agent.advance("150s");
    await agent.crash();
    await agent.advance("1h");
    expect(texts((await agent.getTask({ id })).artifacts)).toEqual(["first", "a,b c"]);
  });

  it("goes on with its tasks when a deploy turns it on or off", async () => {
    const run = (task) => task.messages().then(() => task.step("a", () => {}).then(() => task.ask("Well?")));
    for (const before of [true, false]) {
      const agent = start(durable(run, { conversational: before }));
      const task = await agent.send("go");
      await agent.crash(durable(run, { conversational: !before }));
      expect(textOf(await agent.send("fine", { task }))).toBe("fine");
    }
  });

  it("loses no message and reads none twice, after a crash at any point", async () => {
    const run = async (task) => {
      await task.sleep("1m");
      const read = texts(await task.messages());
      await task.sleep("1m");
      return [task.text, ...read].join();
    };
    await testCrashes(durable(run, { conversational }), async (agent) => {
      const id = await begin(agent, "a");
      for (const text of ["b", "c"]) {
        await agent.send(text, { taskId: id, ...now });
        await agent.advance("90s");
      }
      await agent.advance("1h");
      expect(texts((await agent.settled(id)).artifacts)).toEqual(["a,b", "c"]);
    });
  });
});

describe("A message that a nested step has read before it failed", () => {
  async function corrected(retries, afterwards) {
    const { open, opened } = gate();
    async function run(task) {
      if (task.text !== "claim") return `${task.text}, after ${(await task.earlierTurns())[0].events.length} events`;
      await opened;
      async function assess({ attempt }) {
        const messages = await task.messages();
        if (attempt === 1) throw new Error("Down");
        return texts(messages).join();
      }
      return task.step("assess", assess, { nested: true, retries, backoff: 0 }).catch(() => afterwards(task));
    }
    const agent = start(durable(run, { conversational }));
    const { id, contextId } = await agent.send("claim", now);
    for (const text of ["the 3rd", "in May"]) await agent.send(text, { contextId, ...now });
    open();
    return texts((await agent.settled(id)).artifacts);
  }

  it("goes to the next attempt", async () => {
    expect(await corrected(1)).toEqual(["the 3rd,in May"]);
  });

  it("goes to the code around the step", async () => {
    expect(await corrected(0, async (task) => texts(await task.messages()).join())).toEqual(["the 3rd,in May"]);
  });

  it("or else begins a turn", async () => {
    expect(await corrected(0, () => "Sorry")).toEqual(["Sorry", "the 3rd, after 1 events", "in May, after 1 events"]);
  });
});
