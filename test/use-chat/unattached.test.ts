/** The transport as any other `ChatTransport` is used, with no `attach`. */
import { randomUUID } from "node:crypto";
import { Chat as Chat6 } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses as sendAutomaticallyWhen } from "ai";
import { Chat as Chat7 } from "ai-sdk-react-7";
import { AgentChatTransport } from "holdfast-a2a/ai-sdk/chat";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { byName, eventually, gate, served } from "../support/served.ts";
import { linesOf } from "./plain-chat.ts";

const shows = (chat, lines, status = "ready") =>
  eventually(() => expect([linesOf(chat), chat.status]).toEqual([lines, status]));

const payer = {
  durable: true,
  async run(task) {
    await task.artifact({ text: "a,b", filename: "bill.csv" });
    const { approved } = await task.ask("Pay it?", z.object({ approved: z.boolean() }));
    return approved ? "Paid" : "Not paid";
  },
};
const card = (state) => `assistant: file | Pay it? | tool-approval ${state}`;
const click = (chat, approved) => chat.addToolApprovalResponse({ id: chat.lastMessage.parts[2].approval.id, approved });

const slow = (more) => ({
  async *run(task) {
    yield task.text;
    if (task.text === "Slow") await more.opened;
    yield " done";
  },
});

describe.for([
  [6, Chat6],
  [7, Chat7],
])("a Chat of AI SDK %i that is not attached", ([, Chat]) => {
  async function start(agent, options) {
    const server = await served({ name: "assistant", description: "Helps", ...agent });
    const id = randomUUID();
    const open = (init) =>
      new Chat({ id, transport: new AgentChatTransport(server.url, options), sendAutomaticallyWhen, ...init });
    const states = async () =>
      (await (await server.client()).listTasks({ contextId: id })).tasks.map(({ status }) => status.state.slice(11));
    return { chat: open(), open, server, states };
  }

  test("keeps one conversation under any id, also with a new transport for each request", async () => {
    const { open, server } = await start({ run: async (task) => `${(await task.earlierTasks()).length} before` });
    const transport = { sendMessages: (request) => new AgentChatTransport(server.url).sendMessages(request) };
    const [chat, other] = [open({ id: "1", transport }), open({ id: "1", transport })];
    await chat.sendMessage({ text: "A" });
    await other.sendMessage({ text: "B" });
    await chat.sendMessage({ text: "C" });
    expect(linesOf(chat)).toEqual(["user: A", "assistant: 0 before", "user: C", "assistant: 1 before"]);
    expect(linesOf(other)).toEqual(["user: B", "assistant: 0 before"]);
  });

  test("an answer that is taken back is an error, and a resume gives the right one", async () => {
    const cut = gate();
    async function answer({ emit, attempt }) {
      await emit(`Try ${attempt}`);
      if (attempt === 1) await cut.opened.then(() => Promise.reject(new Error("The stream was cut")));
    }
    const { chat } = await start({
      durable: true,
      run: (task) => task.step("model", answer, { retries: 1, backoff: 1 }),
    });
    void chat.sendMessage({ text: "Hi" });
    await shows(chat, ["user: Hi", "assistant: Try 1"], "streaming");
    cut.open();
    const error = expect.objectContaining({ message: expect.stringContaining("resumeStream()") });
    await shows(chat, ["user: Hi", "assistant: Try 1", error], "error");
    await chat.resumeStream();
    await shows(chat, ["user: Hi", "assistant: Try 2"]);
  });

  test("approves after a reload, and a click that the agent refuses is taken back", async () => {
    const { chat, open } = await start(payer);
    await chat.sendMessage({ text: "Pay" });
    const reloaded = open();
    await reloaded.resumeStream();
    await shows(reloaded, [card("approval-requested")]);
    await click(reloaded, false);
    await shows(reloaded, [`${card("output-denied")} | Not paid`]);
    await click(chat, true);
    const error = expect.objectContaining({ message: "The agent no longer asks the question that this answers" });
    await shows(chat, ["user: Pay", card("approval-requested"), error], "error");
    await chat.resumeStream();
    await shows(chat, ["user: Pay", `${card("output-denied")} | Not paid`]);
  });

  test("a message that is sent during a resume does not get the last answer", async () => {
    const { chat, open } = await start({ run: (task) => `Re ${task.text}` });
    await chat.sendMessage({ text: "A" });
    const reloaded = open();
    await Promise.all([reloaded.resumeStream(), reloaded.sendMessage({ text: "B" })]);
    expect(linesOf(reloaded)).toEqual(["user: B", "assistant: Re B"]);
  });

  test("two answers that are under way both arrive", async () => {
    const more = gate();
    const { chat } = await start(slow(more));
    void chat.sendMessage({ text: "Slow" });
    await shows(chat, ["user: Slow", "assistant: Slow"], "streaming");
    await chat.sendMessage({ text: "Quick" });
    more.open();
    await shows(chat, ["user: Slow", "assistant: Slow done", "user: Quick", "assistant: Quick done"]);
  });

  test("a correction gets the task's whole answer below it", async () => {
    const more = gate();
    const { chat } = await start({
      conversational: true,
      async *run(task) {
        yield "Booking for ";
        await more.opened;
        yield (await task.messages())[0].parts[0].text;
      },
    });
    void chat.sendMessage({ text: "The 2nd" });
    const lines = ["user: The 2nd", "assistant: Booking for "];
    await shows(chat, lines, "streaming");
    void chat.sendMessage({ text: "the 3rd" });
    await shows(chat, [...lines, "user: the 3rd", "assistant: Booking for "], "streaming");
    more.open();
    await shows(chat, [...lines, "user: the 3rd", "assistant: Booking for the 3rd"]);
  });

  test("stop leaves the task at work, and regenerating cancels it, also from saved messages", async () => {
    const more = gate();
    const { chat, open, states } = await start(slow(more));
    void chat.sendMessage({ text: "Slow" });
    await shows(chat, ["user: Slow", "assistant: Slow"], "streaming");
    await chat.stop();
    expect([chat.status, await states()]).toEqual(["ready", ["WORKING"]]);
    const reloaded = open({ messages: structuredClone(chat.messages) });
    for (const expected of [
      ["WORKING", "CANCELED"],
      ["WORKING", "CANCELED", "CANCELED"],
    ]) {
      void reloaded.regenerate();
      await eventually(async () => expect(await states()).toEqual(expected));
      await shows(reloaded, ["user: Slow", "assistant: Slow"], "streaming");
    }
    more.open();
    await shows(reloaded, ["user: Slow", "assistant: Slow done"]);
  });

  test("an answer goes on after a guest's word", async () => {
    const agent = {
      durable: true,
      auth: byName,
      access: ({ caller }) => caller.id === "boss",
      async run(task) {
        await task.step("say", ({ emit }) => emit("Asking. "));
        const word = await task.ask("May she?", undefined, { to: "guest" });
        await task.step("say", ({ emit }) => emit(word));
      },
    };
    const { chat, server } = await start(agent, { token: "ann" });
    void chat.sendMessage({ text: "Buy" });
    await eventually(() => expect(chat.lastMessage.metadata.waitsForGuest).toBe(true));
    await (await server.client({ token: "boss" })).send("Yes", { taskId: chat.lastMessage.metadata.taskId });
    await shows(chat, ["user: Buy", "assistant: Asking. Yes"]);
  });

  test("the next user of a transport gets neither the last one's answer nor their headers", async () => {
    const { open, server } = await start({ auth: byName, run: (task) => task.caller.id });
    const transport = new AgentChatTransport(server.url, { token: "bo" });
    const [ann, bo] = [open({ transport }), open({ transport })];
    await ann.sendMessage({ text: "Who?" }, { headers: { authorization: "Bearer ann" } });
    await bo.resumeStream();
    await bo.sendMessage({ text: "And I?" });
    expect([linesOf(ann), linesOf(bo)]).toEqual([
      ["user: Who?", "assistant: ann"],
      ["user: And I?", "assistant: bo"],
    ]);
  });
});
