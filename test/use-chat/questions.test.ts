import { describe, expect, test } from "vitest";
import { z } from "zod";
import { byName, eventually } from "../support/served.ts";
import { openChat, VERSIONS } from "./chat-page.ts";

const Verdict = z.object({ approved: z.boolean(), reason: z.string().optional() });

const payer = {
  durable: true,
  async run(task) {
    const say = (text) => task.step("say", ({ emit }) => emit(text));
    await say("Paying.");
    for (const eur of [5, 7]) {
      const metadata = { toolCall: { id: "1", name: "pay", state: "approval", input: { eur } } };
      const { approved, reason } = await task.ask({ text: "Approve pay?", metadata }, Verdict, { from: "person" });
      await say(approved ? `Paid ${eur}.` : `Not paid: ${reason}.`);
    }
  },
};
const FIRST = 'assistant: Paying. | pay { "eur": 5 }';

describe.for(VERSIONS)("useChat of AI SDK %i", { timeout: 60_000 }, (version) => {
  test("approvals are its own tool parts, before and after a reload", async (context) => {
    const chat = await openChat(context, version, payer);
    await chat.say("Pay");
    await chat.shows(["user: Pay", `${FIRST} Approve Decline`]);
    await chat.click("Approve");
    const second = `${FIRST} Approved | Paid 5. | pay { "eur": 7 }`;
    await chat.shows(["user: Pay", `${second} Approve Decline`]);
    expect(await chat.read("seen.toolCalls")).toEqual([]);
    expect(await chat.read("seen.finished.at(-1).parts.map((part) => part.state)")).toEqual([
      "done",
      "output-available",
      "done",
      "approval-requested",
    ]);
    await chat.reload();
    await chat.shows(["user: Pay", `${second} Approve Decline`]);
    await chat.read(
      'chat.addToolApprovalResponse({ id: chat.messages[1].parts[3].approval.id, approved: false, reason: "too much" })',
    );
    const lines = ["user: Pay", `${second} Declined | Not paid: too much.`];
    await chat.shows(lines);
    await chat.reload();
    await chat.shows(lines);
    expect(await chat.states()).toEqual(["COMPLETED"]);
  });

  test("a click on an approval that another tab has answered does not approve the next one", async (context) => {
    const chat = await openChat(context, version, payer);
    await chat.say("Pay");
    await chat.shows(["user: Pay", `${FIRST} Approve Decline`]);
    const other = await chat.elsewhere();
    await other.shows(["user: Pay", `${FIRST} Approve Decline`]);
    await other.say("yes");
    const lines = [
      "user: Pay",
      `${FIRST} Approved`,
      "user: yes",
      'assistant: Paid 5. | pay { "eur": 7 } Approve Decline',
    ];
    await other.shows(lines);
    await chat.click("Approve");
    await chat.shows(lines, "error");
    expect(await chat.states()).toEqual(["INPUT_REQUIRED"]);
  });

  test("an approval that could not be sent can be given again", async (context) => {
    const chat = await openChat(context, version, payer);
    await chat.say("Pay");
    await chat.shows(["user: Pay", `${FIRST} Approve Decline`]);
    await chat.page.context().setOffline(true);
    await chat.click("Approve");
    await chat.shows(["user: Pay", `${FIRST} Approve Decline`], "error");
    await chat.page.context().setOffline(false);
    await chat.click("Approve");
    await chat.shows(["user: Pay", `${FIRST} Approved | Paid 5. | pay { "eur": 7 } Approve Decline`]);
  });

  test("the next message answers any other question, in words or as data", async (context) => {
    const chat = await openChat(context, version, {
      durable: true,
      async run(task) {
        await task.artifact("A hat", { artifactId: "draft" });
        const colour = await task.ask("Which colour?");
        await task.artifact(`The ${colour} hat`, { artifactId: "draft" });
        const { size } = await task.ask("Which size?", z.object({ size: z.number() }));
        return `Size ${size}`;
      },
    });
    await chat.say("Hat");
    await chat.shows(["user: Hat", "assistant: A hat | Which colour?"]);
    await chat.say("red");
    const lines = ["user: Hat", "assistant: Which colour?", "user: red", "assistant: The red hat | Which size?"];
    await chat.shows(lines);
    expect(await chat.read("chat.messages.at(-1).parts.at(-1)")).toMatchObject({
      type: "data-question",
      data: { schema: { required: ["size"] }, errors: [] },
    });
    await chat.read('chat.sendMessage({ parts: [{ type: "data-value", data: { size: 58 } }] })');
    lines.push('user: { "size": 58 }', "assistant: Size 58");
    await chat.shows(lines);
    await chat.reload();
    await chat.shows(lines);
  });

  test("a question to a guest is shown as a wait, which ends by itself, also after a reload", async (context) => {
    const agent = {
      durable: true,
      auth: byName,
      access: ({ caller }) => caller.id === "boss",
      run: async (task) => `The boss said ${await task.ask("May Ann buy it?", undefined, { to: "guest" })}`,
    };
    const chat = await openChat(context, version, agent, { token: "ann" });
    const boss = await chat.server.client({ token: "boss" });
    const lines = [];
    for (const reloads of [false, true]) {
      await chat.say("Buy");
      lines.push("user: Buy");
      await chat.notes("status", "May Ann buy it?");
      if (reloads) await chat.reload();
      await chat.shows(lines, "busy");
      await eventually(async () => expect(await chat.read("chat.messages.at(-1).metadata.waitsForGuest")).toBe(true));
      await boss.send("yes", { taskId: await chat.read("chat.messages.at(-1).metadata.taskId") });
      lines.push("assistant: The boss said yes");
      await chat.shows(lines);
    }
  });
});
