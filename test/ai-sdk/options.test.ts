import { hasToolCall, Output, stepCountIs } from "ai";
import { textOf } from "holdfast-a2a";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { agentOf, IS_7, openaiAt, paying, payments, start, stateOf, toolOf } from "./support.ts";

/** Looks, pays after an approval and a crash, and answers. */
async function throughCrash(options, look = toolOf(() => ({ total: 50 }))) {
  const tools = { look, pay: payments({ needsApproval: true }).pay };
  const started = await start(inOrder(calling("look"), paying(50), "Done"), { tools, ...options });
  const question = await started.agent.send("Pay");
  await started.agent.crash();
  const task = stateOf(question) === "FAILED" ? question : await started.agent.send("yes", { task: question });
  return { ...started, task };
}

test("settings reach the provider, and a string names a model of the default provider", async () => {
  const provider = await startProvider(() => "Hello");
  vi.stubGlobal("AI_SDK_DEFAULT_PROVIDER", openaiAt(provider));
  onTestFinished(() => void vi.unstubAllGlobals());
  const { agent } = await start(() => "", { model: "large", maxOutputTokens: 99 });
  expect(textOf(await agent.send("Hi"))).toBe("Hello");
  expect(provider.requests[0].body).toMatchObject({ model: "large", max_output_tokens: 99 });
});

test("prompt takes the place of the conversation", async () => {
  const { agent, read } = await start(
    () => "Hello",
    (task) => ({ prompt: `Translate: ${task.text}` }),
  );
  const chat = agent.conversation();
  await chat.send("One");
  await chat.send("Two");
  expect(read()).toEqual(["user: Translate: Two"]);
});

test("output gives data and no text, and an answer that does not fit fails its step", async () => {
  const output = Output.object({ schema: z.object({ total: z.number() }) });
  const script = inOrder({ text: "One moment.", ...calling("look") }, '{"total": 50}', '{"total": "many"}');
  const { agent, steps } = await start(script, { output, tools: { look: toolOf(() => 50) } });
  const task = await agent.send("How much?");
  expect(task.artifacts.flatMap(({ parts }) => parts)).toMatchObject([{ data: { total: 50 } }]);
  const failed = await agent.send("And now?", { contextId: task.contextId });
  expect([stateOf(failed), await steps(failed)]).toMatchObject(["FAILED", [{ name: "model", error: {} }]]);
});

test.each([
  ["a call", [stepCountIs(1), hasToolCall("look")]],
  ["a result", ({ steps }) => steps.at(-1).toolResults[0]?.output.isFinal === true],
])("stopWhen may end the loop because of %s", async (_, stopWhen) => {
  const look = toolOf(() => ({ isFinal: true }), { toModelOutput: () => ({ type: "text", value: "seen" }) });
  const { agent, requests } = await start(() => ({ text: "Handed over", ...calling("look") }), {
    tools: { look },
    stopWhen,
  });
  const task = await agent.send("Go");
  expect([stateOf(task), textOf(task), requests.length]).toEqual(["COMPLETED", "Handed over", 1]);
});

test.each([
  ["was declined", paying(100), "no"],
  ["was corrected", paying(100), "make it 40"],
  ["has failed", paying(-1), "yes"],
  ["has wrong arguments", calling("pay", { amount: "all" }), undefined],
])("stopWhen does not end the loop at a call that %s", async (_, first, answer) => {
  const execute = ({ amount }) => (amount > 0 ? "paid" : Promise.reject(new Error("Too little")));
  const options = { tools: { pay: payments({ needsApproval: true, execute }).pay }, stopWhen: hasToolCall("pay") };
  const { agent } = await start(inOrder(first, "Nothing was paid"), options, { conversational: true });
  const chat = agent.conversation();
  await chat.send("Pay");
  if (answer) await chat.send(answer);
  expect([stateOf(chat.last), textOf(chat.last)]).toEqual(["COMPLETED", "Nothing was paid"]);
});

test("prepareStep is called once for each call, with the steps before it", async () => {
  const seen = [];
  function prepareStep({ stepNumber, steps, messages }) {
    seen.push([
      stepNumber,
      steps.flatMap(({ toolResults }) => toolResults.map(({ output }) => output)),
      messages.length,
    ]);
    return stepNumber === 1 ? { activeTools: ["pay"], system: "Pay now." } : undefined;
  }
  const { requests } = await throughCrash({ prepareStep });
  expect(seen).toEqual([
    [0, [], 1],
    [1, [{ total: 50 }], 3],
    [2, [{ total: 50 }, "paid 50"], 5],
  ]);
  expect(requests.map(({ tools }) => tools.length)).toEqual([2, 1, 2]);
  // Each version's own loop does the same.
  expect(requests.map(({ transcript }) => transcript[0] === "system: Pay now.")).toEqual([false, true, IS_7]);
});

test("the context that prepareStep returns outlives a crash, or is refused", async () => {
  const key = IS_7 ? "runtimeContext" : "experimental_context";
  const seen = [];
  const prepareStep = (given) => ({ [key]: { count: seen.push(given[key]) } });
  await throughCrash({ [key]: { count: 0 }, prepareStep });
  expect(seen).toEqual([{ count: 0 }, { count: 1 }, { count: 2 }]);

  const { task, errors } = await throughCrash({ prepareStep: () => ({ [key]: { since: new Date() } }) });
  expect([stateOf(task), errors()]).toEqual(["FAILED", expect.stringContaining("must be JSON")]);
});

test("a replay calls no callback again, and a callback's error changes nothing", async () => {
  const log = [];
  const noting = (describe) => (event) => {
    log.push(describe(event));
    throw new Error("A callback's own");
  };
  const names = IS_7
    ? ["onStart", "onStepStart", "onToolExecutionStart", "onToolExecutionEnd", "onStepEnd", "onEnd"]
    : ["onStart", "onStepStart", "onToolCallStart", "onToolCallFinish"]
        .map((name) => `experimental_${name}`)
        .concat("onStepFinish", "onFinish");
  const callbacks = [
    () => "start",
    ({ stepNumber }) => `step ${stepNumber}`,
    ({ toolCall }) => `run ${toolCall.toolName}`,
    (event) => `ran ${JSON.stringify(IS_7 ? event.toolOutput.output : event.output)}`,
    ({ finishReason, toolResults }) => `${finishReason} ${toolResults.length}`,
    ({ text, steps, totalUsage, response, responseMessages }) =>
      `${text} ${steps.length} ${totalUsage.totalTokens} ${(responseMessages ?? response.messages).length}`,
  ];
  const { task } = await throughCrash(Object.fromEntries(names.map((name, index) => [name, noting(callbacks[index])])));
  expect(textOf(task)).toBe("Done");
  expect(log).toEqual([
    ...["start", "step 0", "run look", 'ran {"total":50}', "tool-calls 1"],
    ...["step 1", "run pay", 'ran "paid 50"', "tool-calls 1"],
    ...["step 2", "stop 0", "Done 3 45 5"],
  ]);
});

test("a task that waits goes on under new options, another model and other tools", async () => {
  const tools = { look: toolOf(() => "seen"), pay: payments({ needsApproval: true }).pay };
  const { agent } = await start(inOrder(calling("look"), paying(50)), { tools });
  const question = await agent.send("Pay");
  const provider = await startProvider(() => "Done");
  const { pay, amounts } = payments();
  const options = { system: "New.", tools: { pay }, show: { results: true }, onStepFinish() {}, onFinish() {} };
  await agent.crash(agentOf(openaiAt(provider).responses("large"), options, { conversational: true }));
  expect([textOf(await agent.send("yes", { task: question })), amounts()]).toEqual(["Done", [50]]);
  expect(provider.requests[0].transcript).toEqual([
    "system: New.",
    "user: Pay",
    ...["call look {}", "result look: seen", 'call pay {"amount":50}', "result pay: paid 50"],
  ]);
});

test.each([
  [{ model: undefined }, "needs a model"],
  [{ abortSignal: new AbortController().signal }, "Cancel the task"],
  [{ show: { argument: true } }, "argument is not an option of show"],
  [{ steps: { pai: { retries: 1 } } }, "steps has pai"],
  [{ approvals: { to: "guest" } }, "approvals is not an option"],
  ...(IS_7 ? [] : [[{ toolApproval: { pay: "denied" } }, "toolApproval is not an option"]]),
  [{ prompt: "a", messages: [] }, "not both"],
  [{ maxOutputTokens: 0 }, "maxOutputTokens must be"],
])("%j is refused before the provider is called", async (options, why) => {
  const { agent, requests, errors } = await start(() => "Hello", options);
  expect([stateOf(await agent.send("Hi")), requests, errors()]).toEqual(["FAILED", [], expect.stringContaining(why)]);
});
