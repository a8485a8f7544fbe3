import { handoff } from "@openai/agents";
import { textOf } from "holdfast-a2a";
import { agentAsTool } from "holdfast-a2a/openai-agents";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { expect, test } from "vitest";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { APIS, agentWith, hosted, paying, payments, providerAt, toolOf } from "./support.ts";

test.each(APIS)(
  "through the %s API, a crash at any point repeats at most the one call that it cut",
  async (api) => {
    const looking = [{ name: "look" }, { name: "broken" }, { name: "clerk", input: { input: "Look" } }];
    const outer = inOrder(
      { text: "One moment.", calls: looking },
      calling("transfer_to_billing"),
      paying(50, 60),
      "Paid 50",
      "Welcome",
    );
    const inner = inOrder(calling("look"), "Looked");
    const provider = await startProvider((request) => (request.model === "large" ? inner : outer)(request));
    const { crashes, varying } = await testCrashes(async () => {
      provider.requests.length = 0;
      const crm = watchCalls("crm", { read: () => true, write() {} });
      const { pay, paid } = payments({ needsApproval: async () => crm.read() });
      const look = toolOf("look", (_, { context }) => Object.assign(context, { seen: true }) && "seen");
      const broken = toolOf("broken", () => Promise.reject(new Error("Broken")));
      const billing = agentWith({
        name: "billing",
        tools: [pay],
        instructions: ({ context }) => `Seen: ${crm.read() && context.seen}`,
      });
      const triage = agentWith({
        tools: [look, broken, agentAsTool(agentWith({ name: "clerk", model: "large", tools: [look] }))],
        handoffs: [handoff(billing, { onHandoff: crm.write })],
        inputGuardrails: [{ name: "known", execute: async () => ({ tripwireTriggered: !crm.read() }) }],
      });
      triage.on("agent_start", crm.write);
      const chat = testAgent(hosted(triage, providerAt(provider, api), {}, { conversational: true })).conversation();
      await chat.send("Pay");
      await chat.send({ approved: true });
      expect(textOf(await chat.send("Not that one"))).toBe("One moment.\n\nPaid 50");
      await chat.send("Thanks");
      expect(provider.requests.length + paid.length).toBeLessThanOrEqual(9);
      const billed = provider.requests.findLast(({ tools }) => tools.includes("pay")).transcript;
      return { payments: new Set(paid.map(({ key }) => key)).size, billed, read: provider.requests.at(-1).transcript };
    });
    expect([crashes.length > 30, varying]).toEqual([true, []]);
  },
  180_000,
);
