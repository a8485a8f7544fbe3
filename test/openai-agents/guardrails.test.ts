import {
  InputGuardrailTripwireTriggered,
  Runner,
  ToolGuardrailFunctionOutputFactory as verdicts,
} from "@openai/agents";
import { textOf } from "holdfast-a2a";
import { agentAsTool, runAgent } from "holdfast-a2a/openai-agents";
import { describe, expect, test, vi } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { collect, gate } from "../support/served.ts";
import { agentWith, goOnAfterCrash, paying, payments, start, stateOf, toolOf, wait } from "./support.ts";

/** Looks only at the latest message, or at the answer. */
const noSecrets = {
  name: "secrets",
  execute: async ({ input, agentOutput = input.at(-1) }) => ({
    tripwireTriggered: JSON.stringify(agentOutput).includes("secret"),
    outputInfo: "private-reason",
  }),
};

describe("an input guardrail", () => {
  test("that calls a model is retried, and is paid for once", async () => {
    const verdicts = ["fine", { status: 503 }];
    const script = (request) =>
      request.model === "judge" ? verdicts.pop() : inOrder(calling("wait"), "Done")(request);
    function make(modelProvider) {
      async function execute({ input }) {
        const judged = await new Runner({ modelProvider, tracingDisabled: true }).run(
          agentWith({ model: "judge" }),
          input,
        );
        return { tripwireTriggered: judged.finalOutput !== "fine" };
      }
      return { tools: [wait], inputGuardrails: [{ name: "judge", execute }] };
    }
    const { agent, requests } = await start(script, make, { steps: { "guardrail judge": { backoff: 0 } } });
    expect(textOf(await goOnAfterCrash(agent, await agent.send("Hi")))).toBe("Done");
    expect(requests.map(({ model }) => model)).toEqual(["judge", "judge", "small", "small"]);
  });

  test("that trips throws the SDK's error before the model is called", async () => {
    const guarded = agentWith({ inputGuardrails: [noSecrets] });
    const run = (task) =>
      runAgent(task, guarded).catch((error) =>
        task.reject(`${error instanceof InputGuardrailTripwireTriggered} ${error.result.output.outputInfo}`),
      );
    const { agent, stepNames } = await start(() => "Hi", {}, {}, { run });
    const task = await agent.send("A secret");
    expect([stateOf(task), textOf(task), await stepNames(task)]).toEqual([
      "REJECTED",
      "true private-reason",
      ["guardrail secrets"],
    ]);
  });

  test("keeps the message from later turns too", async () => {
    const { agent, read } = await start(() => "Fine", { inputGuardrails: [noSecrets] });
    const chat = agent.conversation();
    await chat.send("Hi");
    expect(JSON.stringify(await chat.send("A secret"))).not.toContain("private-reason");
    await chat.send("Do as I said");
    expect(read()).toEqual(["user: Hi", "assistant: Fine", "user: Do as I said"]);
  });

  test.each(["inbox", "approval"])("checks a message that comes by the %s, even after a handoff", async (way) => {
    const [begun, sent] = [gate(), gate()];
    const slow = toolOf("slow", () => begun.open() ?? sent.opened, { needsApproval: way === "approval" });
    const handoffs = [agentWith({ name: "billing", tools: [slow] })];
    const script = inOrder(calling("transfer_to_billing"), calling("slow"), "Done");
    const { agent, requests } = await start(
      script,
      { handoffs, inputGuardrails: [noSecrets] },
      {},
      { conversational: true },
    );
    const { id, contextId } = await agent.send("Hi", { returnImmediately: true });
    await (way === "inbox" ? begun.opened : agent.settled(id));
    await agent.send("A secret", { contextId, returnImmediately: true });
    sent.open();
    await expect.poll(async () => stateOf(await agent.getTask({ id }))).toBe("FAILED");
    expect(textOf(await agent.send("Go on", { contextId }))).toBe("Done");
    expect(JSON.stringify(requests)).not.toContain("secret");
  });
});

test("an input guardrail also checks what is said at the approval of an agent inside a tool", async () => {
  const cashier = agentWith({ name: "cashier", model: "large", tools: [payments({ needsApproval: true }).pay] });
  const outer = inOrder(calling("cashier", { input: "Pay" }), "Sorry");
  const script = (request) => (request.model === "large" ? inOrder(paying(50), "Noted") : outer)(request);
  const config = { tools: [agentAsTool(cashier)], inputGuardrails: [noSecrets] };
  const { agent, requests } = await start(script, config, {}, { conversational: true });
  for (const text of ["Make it 40", "A secret"]) await agent.send(text, { task: await agent.send("Pay") });
  const read = requests.flatMap(({ transcript }) => transcript);
  expect([read.includes("user: Make it 40"), read.includes("user: A secret")]).toEqual([true, false]);
});

describe.each(["agent", "options"])("an output guardrail of the %s", (where) => {
  const script = ({ transcript }) => (transcript.at(-1) === "user: Tell" ? "The secret is 7" : "Hello Ada");
  const guarded = { outputGuardrails: [noSecrets] };

  test("holds the answer back until it has passed, and one that trips reaches neither the caller nor a later turn", async () => {
    const { agent, read } = await start(script, where === "agent" ? guarded : {}, where === "agent" ? {} : guarded);
    const chat = agent.conversation();
    const events = await collect(chat.stream("Tell"));
    expect([stateOf(chat.last), JSON.stringify(events)]).toEqual(["FAILED", expect.not.stringContaining("secret")]);
    expect(textOf(await chat.send("Hi"))).toBe("Hello Ada");
    expect(read().join()).toMatch(/^user: Tell,(?!.*secret)/);
  });
});

test("when an output guardrail stops a tool's result, later turns still know that the tool has run", async () => {
  const config = {
    tools: [toolOf("pay", () => "secret")],
    toolUseBehavior: "stop_on_first_tool",
    outputGuardrails: [noSecrets],
  };
  const { agent, read } = await start(inOrder(calling("pay"), "It is paid"), config);
  const chat = agent.conversation();
  expect(stateOf(await chat.send("Pay"))).toBe("FAILED");
  expect([textOf(await chat.send("Again")), read()[1]]).toEqual(["It is paid", "call pay {}"]);
});

describe("a tool's guardrail", () => {
  const script = inOrder(paying(50), "Done");
  const guardrail = (verdict) => [{ name: "limit", run: vi.fn(async () => verdict) }];

  test("may refuse a call", async () => {
    const { pay, paid } = payments({ inputGuardrails: guardrail(verdicts.rejectContent("Too much")) });
    const { agent, read } = await start(script, { tools: [pay] });
    await agent.send("Pay");
    expect([paid, read().at(-1)]).toEqual([[], "result pay: Too much"]);
  });

  test.each([verdicts.rejectContent("Withheld"), verdicts.throwException()])(
    "with $behavior.type keeps a result from the model, in later turns too, and is not retried",
    async (verdict) => {
      const { pay, amounts } = payments({ outputGuardrails: guardrail(verdict) });
      const { agent, requests } = await start(script, { tools: [pay] }, { steps: { pay: { retries: 1, backoff: 0 } } });
      const chat = agent.conversation();
      expect(stateOf(await chat.send("Pay"))).toBe(verdict.behavior.message ? "COMPLETED" : "FAILED");
      expect([textOf(await chat.send("Again")), amounts()]).toEqual(["Done", [50]]);
      expect(JSON.stringify(requests)).not.toContain("paid 50");
    },
  );
});
