/** What an approval's card says must be what the agent did. */
import { randomUUID } from "node:crypto";
import { createOpenAI } from "@ai-sdk/openai";
import { lastAssistantMessageIsCompleteWithApprovalResponses as sendAutomaticallyWhen, tool } from "ai";
import { runAgent } from "holdfast-a2a/ai-sdk";
import { expect, test } from "vitest";
import { z } from "zod";
import { inOrder, startProvider } from "../support/provider.ts";
import { eventually, gate, served } from "../support/served.ts";
import { chatWith, linesOf } from "./plain-chat.ts";

/** A chat in which the agent has asked to approve a payment. */
async function asked({ approval, conversational = true, last = "Done" } = {}) {
  const provider = await startProvider(inOrder({ calls: [{ name: "pay", input: { iban: "DE89" } }] }, last));
  const model = createOpenAI({ baseURL: provider.url, apiKey: "none" }).chat("test");
  const paid = [];
  const pay = tool({ inputSchema: z.object({ iban: z.string() }), needsApproval: true, execute: () => paid.push(1) });
  const run = (task) => runAgent(task, { model, tools: { pay }, approval });
  const { url } = await served({ name: "payer", description: "Pays", durable: true, conversational, run });
  const chat = chatWith(url, randomUUID(), { sendAutomaticallyWhen });
  await chat.sendMessage({ text: "Pay" });
  return { chat, paid, provider, reopen: () => chatWith(url, chat.id) };
}

test("a yes that comes after the approval has timed out is not shown as its verdict", async () => {
  const more = gate();
  const { paid, provider, reopen } = await asked({
    approval: { timeout: 300 },
    last: { text: "Too late.", until: more.opened },
  });
  await eventually(() => expect(provider.requests).toHaveLength(2));
  const chat = reopen();
  void chat.resumeStream();
  await eventually(() => expect(linesOf(chat)).toEqual(["user: Pay", "assistant: Too late."]));
  const sent = chat.sendMessage({ text: "yes" });
  await eventually(() => expect(linesOf(chat).at(-2)).toBe("user: yes"));
  more.open();
  await sent;
  expect([linesOf(chat)[1], paid]).toEqual(['assistant: Approve pay?\n{\n  "iban": "DE89"\n}', []]);
});

test.for([
  ["Yes!", "output-available", [1]],
  ['{ "approved": true }', "output-available", [1]],
  ['{ "approved": false }', "output-denied", []],
  ["Pay less", "output-denied", []],
])("the typed answer %s makes the card %s", async ([text, state, payments]) => {
  const { chat, paid } = await asked();
  await chat.sendMessage({ text });
  expect([linesOf(chat)[1], paid]).toEqual([`assistant: tool-pay ${state}`, payments]);
});

test("an answer that does not fit is no verdict, and the card comes again", async () => {
  const { chat } = await asked({ conversational: false });
  await chat.sendMessage({ text: "Perhaps" });
  expect(linesOf(chat).slice(1)).toEqual([
    expect.stringContaining("assistant: Approve pay?"),
    "user: Perhaps",
    expect.stringMatching(/does not fit.* \| tool-pay approval-requested$/s),
  ]);
});

test("an approval in the author's own words has a card, which shows nothing of the call", async () => {
  const { chat, paid, reopen } = await asked({ approval: { question: "May I pay the bill?" } });
  expect(linesOf(chat)[1]).toBe("assistant: May I pay the bill? | tool-approval approval-requested");
  expect(JSON.stringify(chat.messages)).not.toContain("DE89");
  await chat.addToolApprovalResponse({ id: chat.lastMessage.parts[1].approval.id, approved: true });
  const lines = ["user: Pay", "assistant: May I pay the bill? | tool-approval output-available | Done"];
  await eventually(() => expect([linesOf(chat), paid, chat.status]).toEqual([lines, [1], "ready"]));
  const reloaded = reopen();
  await reloaded.resumeStream();
  expect(linesOf(reloaded)).toEqual(lines);
});
