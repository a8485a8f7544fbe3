import { handoff } from "@openai/agents";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { z } from "zod";
import { calling, inOrder } from "../support/provider.ts";
import { agentWith, goOnAfterCrash, paying, payments, start, toolOf } from "./support.ts";

const looking = (more) => toolOf("look", () => "seen", more);

/** Changes the agent while its task waits at an approval, after a call of `look`. */
async function deploy(change, approved = true) {
  const { pay, amounts } = payments({ needsApproval: true });
  const claims = agentWith({ tools: [looking(), pay] });
  const { agent, read } = await start(inOrder(calling("look"), paying(5), "Done"), claims);
  const question = await agent.send("Hi");
  Object.assign(claims, change(pay));
  expect(textOf(await goOnAfterCrash(agent, question, { approved }))).toBe("Done");
  expect(read()).toContain("result look: seen");
  return { paid: amounts(), result: read().at(-1) };
}

test.each([
  ["removes a tool that has run", (pay) => ({ tools: [pay] })],
  ["makes a tool that has run need approval", (pay) => ({ tools: [looking({ needsApproval: true }), pay] })],
  [
    "gives a tool that has run other parameters",
    (pay) => ({ tools: [looking({ parameters: z.object({ at: z.string() }) }), pay] }),
  ],
  [
    "adds a tool with isEnabled",
    (pay) => ({ tools: [toolOf("new", () => "", { isEnabled: () => true }), looking(), pay] }),
  ],
  [
    "adds a handoff with isEnabled",
    () => ({ handoffs: [handoff(agentWith({ name: "b" }), { isEnabled: () => true })] }),
  ],
  ["makes the instructions a function", () => ({ instructions: () => "Be brief" })],
])("a task goes on after a deploy that %s", async (_, change) => {
  expect((await deploy(change)).paid).toEqual([5]);
});

test("a call that was waiting for approval still needs it", async () => {
  const { pay, paid } = payments();
  const { result } = await deploy(() => ({ tools: [looking(), pay] }), false);
  expect([paid, result]).toEqual([[], expect.stringContaining("declined")]);
});

test("the model is told if the tool that was approved is gone", async () => {
  expect((await deploy(() => ({ tools: [looking()] }))).result).toContain("There is no tool pay");
});
