import { textOf } from "holdfast-a2a";
import { toolContext } from "holdfast-a2a/ai-sdk";
import { testAgent, testCrashes } from "holdfast-a2a/testing";
import { expect, test } from "vitest";
import { inOrder, startProvider } from "../support/provider.ts";
import { APIS, agentOf, openaiAt, paying, payments, toolOf } from "./support.ts";

test.each(APIS)(
  "through the %s API, a crash at any point repeats at most the one call that it cut",
  async (api) => {
    const looking = [{ name: "look" }, { name: "broken" }, { name: "look" }];
    const script = inOrder(
      { reasoning: "Hm", text: "One moment.", calls: looking },
      paying(50, 60),
      "Paid 50",
      "Welcome",
    );
    const provider = await startProvider(script);
    const model = openaiAt(provider)[api]("small");
    const { crashes, varying } = await testCrashes(async () => {
      provider.requests.length = 0;
      const { pay, paid } = payments({ needsApproval: true });
      const look = toolOf(() => toolContext().task.step("inner", () => "seen"));
      const tools = { look, broken: toolOf(() => Promise.reject(new Error("Broken"))), pay };
      const chat = testAgent(agentOf(model, { tools }, { conversational: true })).conversation();
      await chat.send("Pay");
      await chat.send({ approved: true });
      expect(textOf(await chat.send("Not that one"))).toBe("One moment.\n\nPaid 50");
      await chat.send("Thanks");
      expect(provider.requests.length + paid.length).toBeLessThanOrEqual(6);
      return { payments: new Set(paid.map(({ key }) => key)).size, read: provider.requests.at(-1).transcript };
    });
    expect([crashes.length > 20, varying]).toEqual([true, []]);
  },
  120_000,
);
