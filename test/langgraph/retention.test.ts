import { Annotation, interrupt, MessagesAnnotation } from "@langchain/langgraph";
import { textOf } from "holdfast-a2a";
import { runAgent } from "holdfast-a2a/langgraph";
import { openStore } from "holdfast-a2a/store";
import { expect, onTestFinished, test } from "vitest";
import { overriding, replica } from "../costs/support.ts";
import { eventually } from "../support/served.ts";
import { agentOf, chain, say, stateOf } from "./support.ts";

const FACT = 2000;
const sum = Annotation({ reducer: (a, b) => a + b, default: () => 0 });
const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  turns: sum,
  name: Annotation(),
  facts: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }),
});

const graph = chain(
  {
    note: ({ messages, name }) => ({
      turns: 1,
      facts: [messages.at(-1).text.padEnd(FACT, ".")],
      ...(!name && { name: messages.at(-1).text }),
    }),
    check({ messages }) {
      if (messages.at(-1).text === "fail") throw new Error("Down");
      if (messages.at(-1).text === "wait") interrupt("Go on?");
    },
    answer: ({ turns, name, facts }) => say(`${turns} ${name} ${facts.map((fact) => fact[0]).join("")}`),
  },
  State,
);

/** A conversation whose tasks the test deletes, as retention would. */
async function converse(agent, wrap = (store) => store) {
  const store = wrap(await openStore("memory:"));
  onTestFinished(() => store.close());
  const { client } = await replica(agent, store);
  const contextId = crypto.randomUUID();
  const ids = [];
  return {
    async send(text, task) {
      const [last] = await store.heads(ids.slice(-1));
      // So that no two tasks end at one instant.
      await eventually(() => expect(Date.now()).toBeGreaterThan(last?.statusAt ?? 0));
      const reply = await (task ? (await replica(agent, store)).client : client).send(text, { contextId, task });
      if (!task) ids.push(reply.id);
      return reply;
    },
    async deleteOldest() {
      const [{ agent, statusAt }] = await store.heads([ids.shift()]);
      expect(await store.remove({ agent, finishedBefore: statusAt + 1 }, 1)).toBe(1);
    },
    size: async () => (await store.heads(ids)).reduce((total, { size }) => total + size, 0),
  };
}

test("the state outlives the tasks that made it, also those that failed", async () => {
  const chat = await converse(agentOf(graph));
  await chat.send("ada");
  expect(stateOf(await chat.send("fail"))).toBe("FAILED");
  await chat.deleteOldest();
  expect(textOf(await chat.send("b"))).toBe("3 ada afb");
  expect(textOf(await chat.send("c"))).toBe("4 ada afbc");
  for (const _ of "fb") await chat.deleteOldest();
  expect(textOf(await chat.send("d"))).toBe("5 ada afbcd");
});

test("a turn that fails after it has got the state back leaves nothing in it twice", async () => {
  const chat = await converse(agentOf(graph));
  for (const text of "abc") await chat.send(text);
  await chat.deleteOldest();
  await chat.send("fail");
  await chat.deleteOldest();
  expect(textOf(await chat.send("d"))).toBe("5 a abcfd");
});

test("a first step that is cut after its write to the memory gets the state back again", async () => {
  let cuts = 0;
  const cutting = (store) =>
    overriding(store, {
      async setContextValue(...args) {
        const isSet = await store.setContextValue(...args);
        if (cuts-- > 0) throw new Error("Cut");
        return isSet;
      },
    });
  const chat = await converse(agentOf(graph), cutting);
  for (const text of "ab") await chat.send(text);
  await chat.deleteOldest();
  cuts = 1;
  expect(textOf(await chat.send("c"))).toBe("3 a abc");
});

test("a task that waits while the others are deleted keeps its state", async () => {
  const chat = await converse(agentOf(graph));
  await chat.send("ada");
  const task = await chat.send("wait");
  await chat.deleteOldest();
  expect(textOf(await chat.send("yes", task))).toBe("2 ada aw");
  expect(textOf(await chat.send("b"))).toBe("3 ada awb");
});

test("so does one that waits after its graph has ended", async () => {
  async function run(task) {
    const output = ({ facts }) => facts.map((fact) => fact[0]).join("");
    const facts = await runAgent(task, graph, { output, streamFrom: [] });
    return task.text === "publish" ? `${await task.ask("Sure?")} ${facts}` : facts;
  }
  const chat = await converse(agentOf(graph, {}, { run }));
  await chat.send("ada");
  const task = await chat.send("publish");
  await chat.deleteOldest();
  expect(textOf(await chat.send("yes", task))).toBe("yes ap");
  expect(textOf(await chat.send("b"))).toBe("apb");
});

test("so does the state of a subgraph, and of a graph whose every task has gone", async () => {
  const Visits = Annotation.Root({ ...MessagesAnnotation.spec, visits: sum });
  const visit = ({ visits }) => ({ ...say(`visit ${visits + 1}`), visits: 1 });
  const other = chain({ inner: chain({ visit }, Visits, { checkpointer: true }) });
  const run = (task) => runAgent(task, task.text === "visit" ? other : graph);
  const chat = await converse(agentOf(graph, {}, { run }));
  for (const text of ["visit", "visit", "ada"]) await chat.send(text);
  for (const _ of "vv") await chat.deleteOldest();
  expect(textOf(await chat.send("b"))).toBe("2 ada ab");
  expect(textOf(await chat.send("visit"))).toBe("visit 3");
});

test("thread_id stays the id of the first task", async () => {
  const chat = await converse(agentOf(chain({ answer: (_, { configurable }) => say(configurable.thread_id) })));
  const { id } = await chat.send("a");
  await chat.send("b");
  await chat.deleteOldest();
  expect(textOf(await chat.send("c"))).toBe(id);
});

test("the logs hold each fact about once, however long tasks come and go", async () => {
  const chat = await converse(agentOf(graph));
  const letters = [..."abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN"];
  let task;
  for (const [index, letter] of letters.entries()) {
    task = await chat.send(letter);
    if (index >= 5) await chat.deleteOldest();
  }
  expect(textOf(task)).toBe(`40 a ${letters.join("")}`);
  expect(await chat.size()).toBeLessThan(1.5 * letters.length * FACT);
});
