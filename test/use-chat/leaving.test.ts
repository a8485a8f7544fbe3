import { describe, expect, test } from "vitest";
import { byName, eventually, gate } from "../support/served.ts";
import { openChat, VERSIONS } from "./chat-page.ts";

const slow = (more) => ({
  async *run() {
    yield "One";
    await more.opened;
    yield " two";
  },
});

describe.for(VERSIONS)("useChat of AI SDK %i", { timeout: 60_000 }, (version) => {
  test("stop cancels the task, also one that the agent has not named yet, or that was resumed", async (context) => {
    const chat = await openChat(context, version, slow(gate()));
    await chat.say("Count");
    await chat.shows(["user: Count", "assistant: One"], "busy");
    await chat.click("Stop");
    await chat.shows(["user: Count", "assistant: One"]);
    await eventually(async () => expect(await chat.states()).toEqual(["CANCELED"]));
    await chat.read('chat.sendMessage({ role: "user", parts: [{ type: "text", text: "Again" }] }), chat.stop()');
    expect(await chat.states()).toEqual(["CANCELED", "CANCELED"]);
    await chat.say("Once more");
    await eventually(async () => expect(await chat.states()).toHaveLength(3));
    await chat.reload();
    await chat.click("Stop");
    await eventually(async () => expect(await chat.states()).toEqual(["CANCELED", "CANCELED", "CANCELED"]));
  });

  test("a stop that does not reach the agent is an error, and so is another's cancel", async (context) => {
    const chat = await openChat(context, version, slow(gate()));
    const lines = ["user: Count", "assistant: One"];
    await chat.say("Count");
    await chat.shows(lines, "busy");
    await chat.page.context().setOffline(true);
    await chat.click("Stop");
    await chat.shows(lines, "error");
    await chat.page.context().setOffline(false);
    await chat.click("Try again");
    await chat.shows(lines, "busy");
    await chat.client.cancelTask({ id: await chat.read("chat.messages[1].metadata.taskId") });
    await chat.notes("alert", "canceled");
  });

  test("regenerating cancels the answer that is under way", async (context) => {
    const more = gate();
    const chat = await openChat(context, version, slow(more));
    await chat.say("Count");
    await chat.shows(["user: Count", "assistant: One"], "busy");
    await chat.read("void chat.regenerate()");
    await eventually(async () => expect(await chat.states()).toEqual(["CANCELED", "WORKING"]));
    more.open();
    await chat.shows(["user: Count", "assistant: One two"]);
  });

  test.for([undefined, "ann"])("an unmount and a reload leave the task at work (token %s)", async (token, context) => {
    const more = gate();
    const chat = await openChat(context, version, { ...slow(more), auth: token && byName }, { token });
    const lines = ["user: Count", "assistant: One"];
    await chat.say("Count");
    await chat.shows(lines, "busy");
    const closed = chat.page.waitForEvent("requestfailed");
    await chat.read("root.unmount()");
    await closed;
    await chat.reload();
    await chat.shows(lines, "busy");
    await chat.reload();
    await chat.shows(lines, "busy");
    more.open();
    await chat.shows(["user: Count", "assistant: One two"]);
    expect(await chat.states()).toEqual(["COMPLETED"]);
  });

  test.for(["1", "00000000-0000-0000-0000-000000000000"])(
    "the chat id %s is another conversation in another browser",
    async (id, context) => {
      const agent = {
        durable: true,
        conversational: true,
        run: async (task) => `${(await task.earlierTasks()).length} before`,
      };
      const chat = await openChat(context, version, agent, { id });
      await chat.say("My secret");
      await chat.shows(["user: My secret", "assistant: 0 before"]);
      const stranger = await chat.elsewhere();
      await stranger.say("Hello");
      await stranger.shows(["user: Hello", "assistant: 0 before"]);
      await chat.reload();
      await chat.say("More");
      await chat.shows(["user: My secret", "assistant: 0 before", "user: More", "assistant: 1 before"]);
    },
  );

  test("with auth, a chat follows its owner to another browser, and nobody else", async (context) => {
    const messages = [{ id: "greeting", role: "assistant", parts: [{ type: "text", text: "Welcome" }] }];
    const agent = { auth: byName, run: (task) => task.caller.id };
    const chat = await openChat(context, version, agent, { token: "ann", messages });
    const lines = ["assistant: Welcome", "user: Who?", "assistant: ann"];
    await chat.say("Who?");
    await chat.shows(lines);
    await (await chat.elsewhere()).shows(lines);
    const bo = await chat.elsewhere({ token: "bo" });
    await bo.say("And I?");
    await bo.shows(["assistant: Welcome", "user: And I?", "assistant: bo"]);
  });
});
