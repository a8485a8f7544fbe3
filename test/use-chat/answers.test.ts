import { describe, expect, test } from "vitest";
import { gate } from "../support/served.ts";
import { openChat, VERSIONS } from "./chat-page.ts";

const textsOf = (messages) => messages.map(({ parts }) => parts.map(({ text }) => text).join(""));

describe.for(VERSIONS)("useChat of AI SDK %i", { timeout: 60_000 }, (version) => {
  test("streams an answer with its progress, as text, and has it again after a reload", async (context) => {
    const more = gate();
    const chat = await openChat(context, version, {
      async *run(task) {
        await task.progress("<i>Looking</i>");
        yield "<img src=x onerror=alert(1)> ";
        await more.opened;
        yield `for ${task.text}`;
      },
    });
    await chat.say("Ada");
    await chat.shows(["user: Ada", "assistant: <img src=x onerror=alert(1)> "], "busy");
    await chat.notes("status", "<i>Looking</i>");
    more.open();
    const first = ["user: Ada", "assistant: <img src=x onerror=alert(1)> for Ada"];
    await chat.shows(first);
    expect(await chat.read("seen.statuses")).toEqual(["ready", "submitted", "streaming", "ready"]);
    await chat.say("Bo");
    const both = [...first, "user: Bo", "assistant: <img src=x onerror=alert(1)> for Bo"];
    await chat.shows(both);
    const live = await chat.read("chat.messages");
    expect(await chat.read("seen.finished")).toEqual([live[1], live[3]]);
    await chat.reload();
    await chat.shows(both);
    expect(await chat.read("chat.messages")).toMatchObject(JSON.parse(JSON.stringify(live)));
  });

  test("half answers that are taken back leave the right text, once", async (context) => {
    const fails = [gate(), gate(), gate()];
    const chat = await openChat(context, version, {
      durable: true,
      async run(task) {
        await task.step("greet", ({ emit }) => emit("Hello. "));
        async function answer({ emit, attempt }) {
          await emit(`Try ${attempt}`);
          await fails[attempt - 1].opened;
          if (attempt < 3) throw new Error("The stream was cut");
          await emit(" worked");
        }
        await task.step("model", answer, { retries: 2, backoff: 1 });
      },
    });
    await chat.say("Hi");
    for (const [index, fail] of fails.entries()) {
      await chat.shows(["user: Hi", `assistant: Hello. Try ${index + 1}`], "busy");
      fail.open();
    }
    await chat.shows(["user: Hi", "assistant: Hello. Try 3 worked"]);
    expect(textsOf(await chat.read("chat.messages"))).toEqual(["Hi", "Hello. Try 3 worked"]);
    expect(textsOf(await chat.read("seen.finished"))).toEqual(["Hello. Try 3 worked"]);
    expect((await chat.read("seen.statuses")).slice(1, -1)).not.toContain("ready");
  });

  test("files and data go both ways, and an address that could run code stays text", async (context) => {
    const more = gate();
    let received;
    const chat = await openChat(context, version, {
      async run(task) {
        received = await task.files();
        async function* chunks() {
          yield { raw: Uint8Array.of(1), filename: "../a.bin", mediaType: "x/y;base64,AAAA#" };
          await task.artifact("Wait");
          await more.opened;
          yield Uint8Array.of(2, 3);
        }
        await task.stream(chunks());
        return [
          { url: "https://files.example.com/b.pdf", filename: "b.pdf", mediaType: "application/pdf" },
          { url: "javascript:alert(1)" },
          { text: "ä,b", filename: "c.csv", mediaType: "text/csv" },
          { data: { total: 3 } },
        ];
      },
    });
    const buffer = Buffer.from([0, 128, 255]);
    await chat.page.getByLabel("Files").setInputFiles({ name: "in.bin", mimeType: "application/x-in", buffer });
    await chat.say("Look");
    await chat.shows(["user: in.bin | Look", "assistant: Wait"], "busy");
    expect(received).toEqual([{ bytes: new Uint8Array(buffer), filename: "in.bin", mediaType: "application/x-in" }]);
    more.open();
    const lines = [
      "user: in.bin | Look",
      'assistant: a.bin | Wait | b.pdf | javascript:alert(1) | c.csv | { "total": 3 }',
    ];
    await chat.shows(lines);
    const urls = "chat.messages.flatMap(({ parts }) => parts.flatMap(({ url }) => url ?? []))";
    const expected = [
      "data:application/x-in;base64,AID/",
      "data:x/y;base64,AQID",
      "https://files.example.com/b.pdf",
      `data:text/csv;base64,${Buffer.from("ä,b").toString("base64")}`,
    ];
    expect(await chat.read(urls)).toEqual(expected);
    await chat.reload();
    await chat.shows(lines);
    expect(await chat.read(urls)).toEqual(expected);
  });

  test("a failure is an error, also after a reload, and regenerating or editing takes its place", async (context) => {
    let runs = 0;
    const chat = await openChat(context, version, {
      run: (task) => (++runs === 1 ? task.fail("The shop is closed") : `${task.text} ${runs}`),
    });
    await chat.say("Hat");
    await chat.shows(["user: Hat"], "error");
    await chat.notes("alert", "The shop is closed");
    await chat.reload();
    await chat.notes("alert", "The shop is closed");
    await chat.click("Try again");
    await chat.shows(["user: Hat", "assistant: Hat 2"]);
    await chat.say("Cap");
    await chat.shows(["user: Hat", "assistant: Hat 2", "user: Cap", "assistant: Cap 3"]);
    await chat.read("chat.regenerate()");
    await chat.reload();
    await chat.shows(["user: Hat", "assistant: Hat 2", "user: Cap", "assistant: Cap 4"]);
    await chat.read('chat.sendMessage({ text: "Coat", messageId: chat.messages[0].id })');
    await chat.shows(["user: Coat", "assistant: Coat 5"]);
    await chat.reload();
    await chat.shows(["user: Coat", "assistant: Coat 5"]);
  });

  test("trying again after a lost reply does not run the message twice", async (context) => {
    let runs = 0;
    const chat = await openChat(context, version, { run: () => `Run ${++runs}` });
    const isSend = (route) => route.request().postData()?.includes("SendStreamingMessage");
    await chat.page.route(`${chat.server.url}/**`, async (route) => {
      if (!isSend(route) || runs > 0) return route.continue();
      await route.fetch();
      await route.abort();
    });
    await chat.say("Pay");
    await chat.shows(["user: Pay"], "error");
    await chat.click("Try again");
    await chat.shows(["user: Pay", "assistant: Run 1"]);
  });

  test("a message to a conversational agent at work joins its task, and the answer moves below it", async (context) => {
    const more = gate();
    const chat = await openChat(context, version, {
      durable: true,
      conversational: true,
      async run(task) {
        await task.step("model", async ({ emit }) => {
          await emit("Booking for ");
          await more.opened;
        });
        const [correction] = await task.messages();
        await task.step("model", ({ emit }) => emit(correction.parts[0].text));
      },
    });
    await chat.say("The 2nd");
    await chat.shows(["user: The 2nd", "assistant: Booking for "], "busy");
    await chat.say("the 3rd");
    await chat.shows(["user: The 2nd", "user: the 3rd", "assistant: Booking for "], "busy");
    more.open();
    const lines = ["user: The 2nd", "user: the 3rd", "assistant: Booking for the 3rd"];
    await chat.shows(lines);
    expect((await chat.read("seen.statuses")).slice(1, -1)).not.toContain("ready");
    expect(await chat.states()).toEqual(["COMPLETED"]);
    await chat.reload();
    await chat.shows(lines);
  });

  test("to any other agent it is a second task, and both answers arrive", async (context) => {
    const more = gate();
    const chat = await openChat(context, version, {
      async *run(task) {
        yield task.text;
        if (task.text === "Slow") await more.opened;
        yield " done";
      },
    });
    await chat.say("Slow");
    await chat.shows(["user: Slow", "assistant: Slow"], "busy");
    await chat.say("Quick");
    await chat.shows(["user: Slow", "assistant: Slow", "user: Quick", "assistant: Quick done"]);
    more.open();
    const lines = ["user: Slow", "assistant: Slow done", "user: Quick", "assistant: Quick done"];
    await chat.shows(lines);
    await chat.reload();
    await chat.shows(lines);
  });

  test("a bare Message is an answer", async (context) => {
    const chat = await openChat(context, version, { reply: ({ text }) => `Hello ${text}`, run: () => "" });
    await chat.say("Ada");
    await chat.shows(["user: Ada", "assistant: Hello Ada"]);
  });

  test("a chat that is not attached streams, and has the last answer again after a reload", async (context) => {
    const more = gate();
    async function* run() {
      yield "One";
      await more.opened;
      yield " two";
    }
    const chat = await openChat(context, version, { run }, { unattached: true });
    await chat.say("Count");
    await chat.shows(["user: Count", "assistant: One"], "busy");
    await chat.reload();
    await chat.shows(["assistant: One"], "busy");
    more.open();
    await chat.shows(["assistant: One two"]);
  });
});
