import { interrupt } from "@langchain/langgraph";
import { textOf } from "holdfast-a2a";
import { runStep, toolContext } from "holdfast-a2a/langgraph";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { expect, test } from "vitest";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { agentOf, chain, LOOPS, modelAt, payments, say, start, startGraph, stateOf, toolOf } from "./support.ts";

const echo = ({ transcript }) => `Re ${transcript.at(-1).slice("user: ".length)}`;
const asked = (requests) => requests.map(({ transcript }) => transcript.at(-1));

const writer = (model, between = () => {}) =>
  chain({
    async write() {
      const draft = await runStep("draft", () => model.invoke("cats"));
      await between();
      return { messages: [await runStep("polish", () => model.invoke(draft.text))] };
    },
  });

test("a crash at any point repeats none of the finished calls that a node makes in runStep", async () => {
  const provider = await startProvider(echo);
  await testCrashes(async () => {
    const llm = watchCalls("llm", { call() {} });
    const callbacks = [{ awaitHandlers: true, handleChatModelStart: () => llm.call() }];
    const task = await testAgent(agentOf(writer(modelAt(provider, { callbacks })))).send("Go");
    expect(task.artifacts.map(textOf)).toEqual(["Re Re cats"]);
  });
}, 60_000);

test.each([{ status: 429 }, { text: "Half an ", end: "cut" }])("after %j only that call is made again", async (bad) => {
  const { agent, requests } = await start((request) => (requests.length === 2 ? bad : echo(request)), writer);
  expect((await agent.send("Go")).artifacts.map(textOf)).toEqual(["Re Re cats"]);
  expect(asked(requests)).toEqual(["user: cats", "user: Re cats", "user: Re cats"]);
});

test("it is not run again when its node goes on from an interrupt", async () => {
  const { agent, requests } = await start(echo, (model) => writer(model, () => interrupt("Go on?")));
  const task = await agent.send("Go");
  await agent.crash();
  expect((await agent.send("Yes", { task })).artifacts.map(textOf)).toEqual(["Re Re cats"]);
  expect(asked(requests)).toEqual(["user: cats", "user: Re cats"]);
});

test("a call that the node makes after it streams as usual", async () => {
  const build = (model) =>
    chain({
      async write() {
        const plan = await runStep("plan", (config) => model.invoke("cats", config));
        return { messages: [await model.invoke(plan.text)] };
      },
    });
  const { agent } = await start(echo, build);
  const { artifacts } = await agent.send("Go");
  expect(artifacts.map(({ parts }) => parts.map(({ text }) => text).filter(Boolean))).toEqual([["Re ", "Re ", "cats"]]);
});

test("parallel ones have keys of their own, and a node can catch the error of one", async () => {
  const { pay, paid } = payments((amount) => amount === 3 && Promise.reject(new Error("Too much")));
  async function settle() {
    const paying = (amount) => runStep("pay", () => pay.invoke({ amount })).catch(({ message }) => message);
    return say((await Promise.all([1, 1, 3].map(paying))).join());
  }
  expect(textOf(await startGraph(chain({ settle })).agent.send("Go"))).toBe("paid 1,paid 1,Too much");
  expect(new Set(paid.map(({ key }) => key)).size).toBe(2);
});

test.each(Object.keys(LOOPS))("in a tool of %s its text is not shown, and it can ask", async (name) => {
  const build = (model) => {
    const think = async () => `${(await model.invoke("secret")).text} ${await toolContext().task.ask("And?")}`;
    return LOOPS[name](model, [toolOf("think", () => runStep("thought", think))]);
  };
  const script = (request) =>
    (request.transcript[0] === "user: secret" ? echo : inOrder(calling("think"), "Done"))(request);
  const { agent, read } = await start(script, build);
  const task = await agent.send("more", { task: await agent.send("Go") });
  expect([task.artifacts.map(textOf), read().at(-1)]).toEqual([["Done"], "result think: Re secret more"]);
});

test("an interrupt inside it is refused, and so is a call outside runAgent", async () => {
  const { agent, errors } = startGraph(chain({ ask: () => runStep("ask", () => interrupt("Sure?")) }));
  expect([stateOf(await agent.send("Go")), errors()]).toEqual(["FAILED", expect.stringContaining("outside runStep")]);
  await expect(runStep("alone", () => 1)).rejects.toThrow("only inside a node");
});
