import { MaxTurnsExceededError, retryPolicies } from "@openai/agents";
import { textOf } from "holdfast-a2a";
import { runAgent } from "holdfast-a2a/openai-agents";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { calling, inOrder } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";
import { APIS, agentWith, goOnAfterCrash, start, stateOf, toolOf, wait } from "./support.ts";

const look = toolOf("look", () => "seen");
const chunksOf = (events) => events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? []);

function failingOnce(failure) {
  const replies = [failure];
  return () => replies.pop() ?? "Hello Ada";
}

describe.each(APIS)("through the %s API", (api) => {
  test("the answer streams as one artifact, and each call records its model and tokens", async () => {
    const script = inOrder({ reasoning: "Secret", text: "One moment.", ...calling("look") }, "Hello Ada");
    const { agent, steps } = await start(script, { tools: [look] }, {}, { api });
    const events = await collect(agent.stream("Hi"));
    const task = await agent.getTask({ id: events[0].task.id });
    expect([stateOf(task), task.artifacts.length, textOf(task)]).toEqual(["COMPLETED", 1, "One moment.\n\nHello Ada"]);
    expect(JSON.stringify(events)).not.toMatch(/Secret|seen/);
    const usage = [{ model: "small", inputTokens: 10, outputTokens: 5 }];
    expect(await steps(task)).toMatchObject([{ name: "model", usage }, { name: "look" }, { name: "model", usage }]);
  });

  test("words are shown before the answer is whole, and a cancel ends the request and takes them back", async () => {
    const { agent, requests } = await start(() => ({ text: "Hello Ada", end: "hang" }), {}, {}, { api });
    let id;
    for await (const { artifactUpdate } of agent.stream("Hi")) {
      if (!artifactUpdate || id) continue;
      id = artifactUpdate.taskId;
      await agent.cancelTask({ id });
    }
    await eventually(() => expect(requests).toMatchObject([{ closed: true }]));
    expect(JSON.stringify((await agent.getTask({ id })).artifacts)).not.toContain("Hello");
  });

  test.each([{ status: 429 }, { status: 503 }, ...["cut", "reset", "error"].map((end) => ({ text: "Half an", end }))])(
    "%j is retried, and leaves nothing behind",
    async (failure) => {
      const { agent, requests } = await start(failingOnce(failure), {}, {}, { api });
      expect([textOf(await agent.send("Hi")), requests.length]).toEqual(["Hello Ada", 2]);
    },
  );

  test.each([{ status: 400 }, { text: "Half an", end: "length" }])("%j fails the task at once", async (failure) => {
    const { agent, requests } = await start(failingOnce(failure), {}, {}, { api });
    const task = await agent.send("Hi");
    expect([stateOf(task), requests.length]).toEqual(["FAILED", 1]);
    expect(JSON.stringify(task)).not.toMatch(/Half|provider-secret/);
  });

  test("an outputType gives one data part, and no text is streamed", async () => {
    const outputType = z.object({ total: z.number() });
    const { agent } = await start(() => '{"total": 5}', { outputType }, {}, { api });
    expect(chunksOf(await collect(agent.stream("Hi")))).toMatchObject([{ data: { total: 5 } }]);
  });

  test("a model may be an object, on the agent or in the options", async () => {
    const onAgent = await start(
      () => "Hi",
      async (models) => ({ model: await models.getModel("own") }),
      {},
      { api },
    );
    await onAgent.agent.crash();
    expect(await onAgent.stepNames(await onAgent.agent.send("Hi"))).toEqual(["model"]);
    let model;
    const make = async (models) => {
      model = await models.getModel("given");
      return { model: undefined };
    };
    const inOptions = await start(
      () => "Hi",
      make,
      () => ({ model }),
      { api },
    );
    expect(await inOptions.stepNames(await inOptions.agent.send("Hi"))).toEqual(["model"]);
    expect([onAgent, inOptions].map(({ requests }) => requests[0].model)).toEqual(["own", "given"]);
  });
});

test.each([{ model: "gpt-5" }, { model: undefined }, { modelSettings: { temperature: 0.5, toolChoice: "required" } }])(
  "with %j, the provider gets the requests that the SDK alone would send",
  async (config) => {
    const agent = agentWith({
      instructions: "Be brief",
      tools: [look],
      handoffs: [agentWith({ name: "b" })],
      ...config,
    });
    const started = await start(inOrder(calling("look"), "Done"), agent);
    await started.agent.send("Hi");
    await started.runPlainly(agent);
    const sent = started.requests.map(({ body: { input, stream, ...rest }, transcript }) => ({ rest, transcript }));
    expect(sent).toHaveLength(4);
    expect(sent.slice(0, 2)).toEqual(sent.slice(2));
  },
);

test("a rate limit's pause is waited out durably, and the SDK's own retries are off", async () => {
  const modelSettings = { retry: { maxRetries: 5, policy: retryPolicies.httpStatus([429]) } };
  const options = { steps: { model: { retries: 1 } } };
  const { agent, requests } = await start(() => ({ status: 429, retryAfter: 600 }), { modelSettings }, options);
  const { id } = await agent.send("Hi", { returnImmediately: true });
  await eventually(async () => expect((await agent.inspect(id)).timeline.some(({ error }) => error)).toBe(true));
  await agent.crash();
  await agent.advance("9m");
  expect(requests).toHaveLength(1);
  await agent.advance("2m");
  expect([stateOf(await agent.settled(id)), requests.length]).toEqual(["FAILED", 2]);
});

test("modelSettings.timeoutMs limits one attempt", async () => {
  const { agent } = await start(failingOnce({ text: "Half", end: "hang" }), { modelSettings: { timeoutMs: 300 } });
  expect(textOf(await agent.send("Hi"))).toBe("Hello Ada");
});

test("running out of turns is the SDK's error", async () => {
  const caught = vi.fn();
  const run = (task) => runAgent(task, agentWith({ tools: [look] }), { modelProvider, maxTurns: 3 }).catch(caught);
  const { agent, requests, modelProvider } = await start(() => calling("look"), {}, {}, { run });
  await agent.send("Hi");
  expect([requests.length, caught.mock.calls]).toEqual([3, [[expect.any(MaxTurnsExceededError)]]]);
});

test("a response of several messages is shown once", async () => {
  const message = (id, text) => ({ id, type: "message", role: "assistant", content: [{ type: "output_text", text }] });
  async function* getStreamedResponse() {
    yield { type: "output_text_delta", itemId: "1", delta: "Thinking." };
    yield { type: "output_text_delta", itemId: "2", delta: "Done." };
    yield { type: "response_done", response: { id: "r", output: [message("1", "Thinking."), message("2", "Done.")] } };
  }
  const { agent } = await start(() => "", { model: { getStreamedResponse } });
  const task = await agent.send("Hi");
  expect([task.artifacts.length, textOf(task)]).toEqual([1, "Thinking.\n\nDone."]);
});

test("show.reasoning shows it as progress", async () => {
  const { agent } = await start(() => ({ reasoning: "Hm", text: "Hi" }), {}, { show: { reasoning: true } });
  const said = (await collect(agent.stream("Hi"))).flatMap((event) => event.statusUpdate?.status.message?.parts ?? []);
  expect(said).toMatchObject([{ text: "Hm", metadata: { reasoning: true } }]);
});

test("dynamic instructions and the input filter run once for each call of the model, and not in a replay", async () => {
  const instructions = vi.fn(({ context }) => `Serve ${context.user}`);
  const callModelInputFilter = vi.fn(({ modelData }) => ({ ...modelData, instructions: `${modelData.instructions}!` }));
  const options = () => ({ context: { user: "Ada" }, callModelInputFilter });
  const script = inOrder(calling("look"), calling("wait"), "Done");
  const { agent, requests } = await start(script, { instructions, tools: [look, wait] }, options);
  await goOnAfterCrash(agent, await agent.send("Hi"));
  expect(requests.map(({ transcript }) => transcript[0])).toEqual(Array(3).fill("system: Serve Ada!"));
  expect([instructions.mock.calls.length, callModelInputFilter.mock.calls.length]).toEqual([3, 3]);
});

test.each([
  [{ session: {} }, /session is not an option.*read from the store/],
  [{ previousResponseId: "1" }, /read from the store/],
  [{ maxTurns: 0 }, /maxTurns must be/],
  [{ tracing: { name: "x" } }, /name is not an option of tracing/],
])("the option %j is refused before any call", async (options, message) => {
  const { agent, requests, errors } = await start(() => "Hi", {}, options);
  expect([stateOf(await agent.send("Hi")), requests, errors()]).toEqual(["FAILED", [], expect.stringMatching(message)]);
});

test("without durable: true the task fails and says so", async () => {
  const { agent } = await start(() => "Hi", {}, { tracing: true }, { durable: false });
  expect(textOf(await agent.send("Hi"))).toContain("durable: true");
});
