import { createOpenAI } from "@ai-sdk/openai";
import { describe, expect, test } from "vitest";
import { assistant } from "../../examples/ai-sdk/agent.ts";
import { inOrder, startProvider } from "../support/provider.ts";
import { eventually, gate, served } from "../support/served.ts";
import { buildPage, openChat, openPage, serveSite, VERSIONS, visit } from "./chat-page.ts";

async function refunds(script) {
  const provider = await startProvider(script);
  return { provider, agent: assistant(createOpenAI({ baseURL: provider.url, apiKey: "none" }).chat("test")) };
}

const refund = (euros, text) => ({ text, calls: [{ name: "refund", input: { order: "A1", euros } }] });
const card = (euros) => `refund { "order": "A1", "euros": ${euros} }`;

describe.for(VERSIONS)("runAgent behind useChat of AI SDK %i", { timeout: 60_000 }, (version) => {
  test("a correction in place of an approval, and a retried call after the next one", async (context) => {
    const cut = gate();
    const last = [{ text: "Half an", end: "cut", until: cut.opened }, "Refunded 40."];
    const { agent, provider } = await refunds(
      ({ responses }) => [refund(49, "One moment."), refund(40)][responses] ?? last.shift(),
    );
    const chat = await openChat(context, version, agent);
    await chat.say("Refund A1");
    await chat.shows(["user: Refund A1", `assistant: One moment. | ${card(49)} Approve Decline`]);
    await chat.say("Make it 40");
    const before = ["user: Refund A1", `assistant: One moment. | ${card(49)} Declined`, "user: Make it 40"];
    await chat.shows([...before, `assistant: ${card(40)} Approve Decline`]);
    await chat.click("Approve");
    await chat.shows([...before, `assistant: ${card(40)} Approved | Half an`], "busy");
    cut.open();
    const lines = [...before, `assistant: ${card(40)} Approved | Refunded 40.`];
    await chat.shows(lines);
    expect((await chat.read("seen.finished.at(-1).parts")).map(({ text }) => text)).toEqual([
      undefined,
      "Refunded 40.",
    ]);
    expect(provider.requests.at(-1).transcript).toContain("user: Make it 40");
    await chat.reload();
    await chat.shows(lines);
  });

  test("an image reaches the model, and stop ends the call", async (context) => {
    const { agent, provider } = await refunds(inOrder({ text: "I see", end: "hang" }));
    const chat = await openChat(context, version, agent);
    const buffer = await chat.page.screenshot({ clip: { x: 0, y: 0, width: 4, height: 4 } });
    await chat.page.getByLabel("Files").setInputFiles({ name: "kettle.png", mimeType: "image/png", buffer });
    await chat.say("Broken");
    await chat.shows(["user:  | Broken", "assistant: I see"], "busy");
    expect(provider.requests[0].transcript.at(-1)).toContain("[image]");
    await chat.click("Stop");
    await eventually(() => expect(provider.requests[0].closed).toBe(true));
    await eventually(async () => expect(await chat.states()).toEqual(["CANCELED"]));
    await chat.shows(["user:  | Broken"]);
  });
});

test("the example's page talks to the example's agent", { timeout: 60_000 }, async (context) => {
  const page = await openPage(context);
  const { agent } = await refunds(inOrder(refund(49, "The kettle cost 49 EUR."), "Done. The money is on its way."));
  let files;
  const site = await serveSite(() => files);
  const { url } = await served(agent, { cors: [site.url] });
  files = await buildPage("../../examples/use-chat", 6, { define: { "import.meta.env.VITE_AGENT_URL": `"${url}"` } });
  const chat = await visit(page, site);
  await chat.say("Please refund order A1");
  await page.getByRole("button", { name: "Approve" }).waitFor();
  await chat.reload();
  await chat.click("Approve");
  await eventually(async () => expect(await page.getByRole("article").last().innerText()).toContain("on its way"));
});
