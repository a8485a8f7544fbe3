import { stepCountIs } from "ai";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { calling } from "../support/provider.ts";
import { paying, payments, start, stateOf, toolOf } from "./support.ts";

const summarize = () => "A summary";

function script({ transcript }) {
  if (transcript.at(-1) === "user: Pay") return calling("look");
  return transcript.at(-1).startsWith("result look") ? paying(50) : "That is all done";
}

test.each([
  ["adds summarize", {}, { summarize, budget: 60 }, "COMPLETED"],
  ["lowers the budget", { summarize }, { summarize, budget: 60 }, "COMPLETED"],
  ["raises the budget", { summarize, budget: 60 }, { summarize }, "COMPLETED"],
  ["removes onStepFinish", { onStepFinish() {} }, {}, "COMPLETED"],
  ["lowers the limit of steps", {}, { stopWhen: stepCountIs(1) }, "FAILED"],
])("a deploy that %s does not hold a task that waits", async (_, before, after, state) => {
  const { pay, amounts } = payments({ needsApproval: true });
  let options = before;
  const { agent } = await start(script, () => ({ tools: { pay, look: toolOf(() => "seen") }, ...options }));
  const chat = agent.conversation();
  for (let turn = 0; turn < 6; turn++) await chat.send("Hello");
  expect(textOf(await chat.send("Pay"))).toContain("Approve pay?");
  options = after;
  await agent.crash();
  expect([stateOf(await chat.send("yes")), amounts()]).toEqual([state, [50]]);
});
