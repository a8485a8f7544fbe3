import { textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { inOrder } from "../support/provider.ts";
import { eventually } from "../support/served.ts";
import { goOnAfterCrash, paying, payments, start, stateOf } from "./support.ts";

const conversational = { conversational: true };

describe.each([
  ["stop_on_first_tool", "stop_on_first_tool"],
  ["stopAtToolNames", { stopAtToolNames: ["pay"] }],
  ["a function", (_, [{ output }]) => ({ isFinalOutput: true, finalOutput: output })],
])("with %s as toolUseBehavior", (_, toolUseBehavior) => {
  test("a correction in place of an approval reaches the model", async () => {
    const { pay, amounts } = payments({ needsApproval: true });
    const script = inOrder(paying(100), paying(40));
    const { agent, read } = await start(script, { tools: [pay], toolUseBehavior }, {}, conversational);
    const task = await agent.send("Make it 40", { task: await agent.send("Pay 100") });
    expect([stateOf(task), read().at(-1)]).toEqual(["INPUT_REQUIRED", "user: Make it 40"]);
    expect([textOf(await goOnAfterCrash(agent, task)), amounts()]).toEqual(["paid 40", [40]]);
  });

  test("the model answers after a call that was declined", async () => {
    const { pay } = payments({ needsApproval: true });
    const { agent } = await start(inOrder(paying(100), "Not paid"), { tools: [pay], toolUseBehavior });
    expect(textOf(await agent.send("no", { task: await agent.send("Pay 100") }))).toBe("Not paid");
  });
});

describe("a message that comes while the provider is down", () => {
  const noSecrets = {
    name: "secrets",
    execute: async ({ input }) => ({ tripwireTriggered: JSON.stringify(input).includes("secret") }),
  };

  async function sendDuringOutage(text) {
    const script = (request) => (requests.length === 1 ? { status: 503 } : inOrder(paying(40), "Paid")(request));
    const config = { tools: [payments({ needsApproval: true }).pay], inputGuardrails: [noSecrets] };
    const started = await start(script, config, { steps: {} }, conversational);
    const { agent, requests } = started;
    const { id, contextId } = await agent.send("Pay 100", { returnImmediately: true });
    await eventually(() => expect(requests).toHaveLength(1));
    await agent.send(text, { contextId, returnImmediately: true });
    await eventually(async () => expect(await started.stepNames({ id })).toContain("model"));
    await agent.advance("1m");
    return { ...started, contextId, task: await agent.settled(id) };
  }

  test("reaches the next attempt", async () => {
    const { agent, read, task, contextId } = await sendDuringOutage("No, 40");
    expect(read()).toEqual(["user: Pay 100", "user: No, 40"]);
    await goOnAfterCrash(agent, task);
    const turn = ["user: Pay 100", "user: No, 40", 'call pay {"amount":40}', "result pay: paid 40"];
    expect(read()).toEqual(turn);
    await agent.send("Thanks", { contextId });
    expect(read()).toEqual([...turn, "assistant: Paid", "user: Thanks"]);
  });

  test("is checked by the input guardrails first, and no later turn gets it if they refuse it", async () => {
    const { agent, requests, task, contextId } = await sendDuringOutage("A secret");
    expect([stateOf(task), requests.length]).toEqual(["FAILED", 1]);
    await agent.send("Pay 40", { contextId });
    expect(requests.at(-1).transcript.at(-1)).toBe("user: Pay 40");
    expect(JSON.stringify(requests)).not.toContain("secret");
  });
});
