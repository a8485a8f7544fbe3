import { stepCountIs } from "ai";
import { textOf } from "holdfast-a2a";
import { openStore } from "holdfast-a2a/store";
import { expect, onTestFinished, test } from "vitest";
import { replica } from "../costs/support.ts";
import { calling, startProvider } from "../support/provider.ts";
import { agentOf, openaiAt, toolOf } from "./support.ts";

const RESULT = 1000;

/** The bytes in the logs of a conversation, for each call of the tool. */
async function bytesPerCall({ turns, calls }) {
  const provider = await startProvider(({ responses }) => (responses % (calls + 1) < calls ? calling("look") : "Done"));
  const options = { tools: { look: toolOf(() => "x".repeat(RESULT)) }, stopWhen: stepCountIs(100), budget: 1e6 };
  const store = await openStore("memory:");
  onTestFinished(() => store.close());
  const chat = (await replica(agentOf(openaiAt(provider).chat("small"), options), store)).client.conversation();
  const ids = [];
  for (let turn = 0; turn < turns; turn++) {
    expect(textOf(await chat.send("Go"))).toBe("Done");
    ids.push(chat.last.id);
  }
  expect(provider.requests.at(-1).transcript.join("").length).toBeGreaterThan(turns * calls * RESULT);
  return (await store.heads(ids)).reduce((sum, { size }) => sum + size, 0) / (turns * calls);
}

test("the stored bytes grow with the calls of a turn, and a tool's result is stored once", async () => {
  const [few, many] = [await bytesPerCall({ turns: 1, calls: 4 }), await bytesPerCall({ turns: 1, calls: 40 })];
  expect(many).toBeLessThan(few);
  expect(many).toBeLessThan(3 * RESULT);
});

test("and with the turns of a conversation", async () => {
  const [few, many] = [await bytesPerCall({ turns: 3, calls: 1 }), await bytesPerCall({ turns: 30, calls: 1 })];
  expect(many).toBeLessThan(1.25 * few);
});
