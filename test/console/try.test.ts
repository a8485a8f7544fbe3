import { defineAgent } from "holdfast-a2a";
import { expect, test } from "vitest";
import { approvals, WAITS } from "../support/approval.ts";
import { publish, serveOfficial } from "../support/official-server.ts";
import { BINDINGS, byName, echo, gate, served } from "../support/served.ts";
import { openChat, purchasing } from "./chat-page.ts";

test("a person goes from the card to a streamed answer, an approval and a downloaded file", async (context) => {
  const rest = gate();
  const { url } = await served(purchasing(rest.opened));
  const { page, button, reply, goTo, download } = await openChat(context, url, "");
  await page.getByText("Compares suppliers").waitFor();
  await goTo("Try");
  await page.getByRole("button", { name: "Order stock" }).click();
  await page.keyboard.press("Enter");
  await reply.getByRole("cell", { name: "Nordlager" }).waitFor();
  expect(await reply.textContent()).not.toContain("Brightwell");

  await goTo("Wire");
  rest.open();
  await goTo("Try");
  await reply.getByRole("cell", { name: "Brightwell" }).waitFor();
  await button("Send answer").click();
  await page.getByRole("group", { name: "Approved" }).getByText("Choose one.").waitFor();
  await page.getByLabel("Yes").check();
  await page.getByLabel("Cost centre").fill("42");
  await button("Send answer").click();
  await page.locator("input[aria-invalid=true] + *", { hasText: "Use the form CC-123" }).waitFor();
  expect(await page.getByLabel("Yes").isChecked()).toBe(true);
  await page.getByLabel("Cost centre").fill("CC-42");
  await page.keyboard.press("Enter");

  expect(await download("order.csv")).toEqual({ name: "order.csv", text: "sku,centre\nX-17,CC-42\n" });
  expect(await page.getByRole("table").count()).toBe(1);
});

test("a typed skill is run from a form made from its schema", async (context) => {
  const { url } = await served(purchasing(Promise.resolve()));
  const { page, button, reply } = await openChat(context, url, "try?skill=quote");
  await page.getByLabel("Sku").fill("X-17");
  await button("Add to lines").click();
  await page.getByLabel("Sku").last().fill("Y-3");
  await page.getByLabel("Count").last().fill("0");
  await page.getByRole("radio", { name: "courier" }).check();
  await page.getByLabel("Post code").fill("1011");
  await button("Run skill").click();
  await page.getByText("Enter 1 or more.").waitFor();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("7");
  await button("Edit as JSON").click();
  await button("Edit as a form").click();
  await button("Run skill").click();
  expect(JSON.parse(await reply.locator("pre").innerText()).received).toEqual({
    lines: [
      { sku: "X-17", count: 1 },
      { sku: "Y-3", count: 7 },
    ],
    currency: "EUR",
    delivery: { by: "courier", postCode: "1011" },
    note: null,
  });
});

test.for(["1.0", "0.3"])("it chats with an official-SDK agent of A2A %s on each binding", async (version, context) => {
  const contexts = new Set();
  const executor = {
    async execute({ taskId, contextId, userMessage }, bus) {
      contexts.add(contextId);
      publish(bus, { task: { id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } } });
      for (const [index, text] of ["Heard ", userMessage.parts[0].content.value].entries()) {
        const artifact = { artifactId: "a", parts: [{ text }] };
        publish(bus, { artifactUpdate: { taskId, contextId, artifact, append: index > 0 } });
      }
      publish(bus, { statusUpdate: { taskId, contextId, status: { state: "TASK_STATE_COMPLETED" } } });
      bus.finished();
    },
  };
  const official = await serveOfficial(executor, { version });
  context.onTestFinished(official.close);
  const { page, reply, say, goTo } = await openChat(context, official.url);
  for (const binding of BINDINGS) {
    await page.getByLabel("Binding and version").selectOption(`${binding} ${version}`);
    await say(binding);
    await reply.getByText(`Heard ${binding}`).waitFor();
  }
  expect(contexts.size).toBe(1);
  await goTo("Wire");
  const requests = page.getByRole("navigation", { name: "Requests" });
  for (const binding of BINDINGS) await requests.getByText(`${binding} ${version}`).waitFor();
});

test("credentials reach the agent, and neither the address nor the browser's storage", async (context) => {
  const { url } = await served({ ...echo, auth: byName, run: (task) => `Hello ${task.caller.id}` });
  const { page, button, reply, say } = await openChat(context, url);
  await say("Hi");
  await reply.getByRole("alert").waitFor();
  await button("Credentials").click();
  await page.getByLabel("Bearer token").fill("Bearer s3cret");
  await page.keyboard.press("Enter");
  await button("Try again").click();
  await reply.getByText("Hello s3cret").waitFor();
  const kept = await page.evaluate(() => JSON.stringify([location.href, localStorage, sessionStorage, history.state]));
  expect(kept + JSON.stringify(await page.context().cookies())).not.toContain("s3cret");
});

test("a file is uploaded, a plain question is answered in the chat, and the task is canceled", async (context) => {
  const aborted = gate();
  const agent = defineAgent({
    ...echo,
    async run(task) {
      const [{ raw, filename }] = task.message.parts;
      if (raw) return task.needInput(`${filename} holds ${Buffer.from(raw, "base64").toString("hex")}. Go on?`);
      task.signal.addEventListener("abort", () => aborted.open());
      await task.progress(`Heard ${task.text} in message ${task.history.length}`);
      await aborted.opened;
    },
  });
  const { page, button, reply, say } = await openChat(context, (await served(agent)).url);
  const file = { name: "a.bin", mimeType: "application/octet-stream", buffer: Buffer.from([0, 128, 255]) };
  await page.locator("input[type=file]").setInputFiles(file);
  await button("Send").click();
  await reply.getByText("a.bin holds 0080ff. Go on?").waitFor();
  await say("yes");
  await reply.getByText("Heard yes in message 3").waitFor();
  await button("Cancel task").click();
  await reply.getByText("Canceled").waitFor();
  await aborted.opened;
});

test("a question that was answered elsewhere is closed on coming back", async (context) => {
  const run = (task) => (task.history.length === 1 ? task.needInput("Which?") : `Took ${task.text}`);
  const server = await served({ ...echo, run });
  const { reply, say, goTo } = await openChat(context, server.url);
  await say("One");
  await reply.getByText("Which?").waitFor();
  const taskId = (await reply.getByRole("link", { name: "Open task" }).getAttribute("href")).split("/").at(-1);
  await goTo("Wire");
  await (await server.client()).send("red", { taskId });
  await goTo("Try");
  await reply.getByText("Took red").waitFor();
  expect(await reply.locator("header").textContent()).toContain("Completed");
});

test.for([
  ["one paragraph", (index) => `w${index} `],
  ["paragraphs", (index) => `**w${index}**${index % 20 === 19 ? "\n\n" : " "}`],
  ["one list", (index) => `- w${index}\n`],
])(
  "10,000 chunks of %s all arrive, in order, in far fewer changes to the page",
  { timeout: 120_000 },
  async ([, chunk], context) => {
    async function* run() {
      for (let index = 0; index < 10_000; index++) {
        yield chunk(index);
        if (index % 10 === 0) await new Promise(setImmediate);
      }
    }
    const { page, reply, say } = await openChat(context, (await served({ ...echo, run })).url);
    await page.getByText("Talk to echo").waitFor();
    const watch = await page.evaluateHandle(() => {
      const seen = { changes: 0, frames: 0, longestFrame: 0 };
      const all = { subtree: true, childList: true, characterData: true };
      new MutationObserver(() => seen.changes++).observe(document.querySelector("[role=log]"), all);
      const frame = (last) =>
        requestAnimationFrame((now) => {
          Object.assign(seen, { frames: seen.frames + 1, longestFrame: Math.max(seen.longestFrame, now - last) });
          frame(now);
        });
      requestAnimationFrame(frame);
      return seen;
    });
    await say("Go");
    await page.waitForFunction(
      () => document.querySelector(".markdown") && !document.querySelector("[aria-busy=true]"),
    );
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    const seen = await watch.jsonValue();
    console.log(seen);
    const words = (await reply.locator(".markdown").textContent()).match(/w\d+/g);
    expect(words).toEqual(Array.from({ length: 10_000 }, (_, index) => `w${index}`));
    // Besides one change a frame, the text is read once more at each pause.
    expect(seen.changes).toBeLessThanOrEqual(2 * seen.frames);
    expect(seen.changes).toBeLessThan(2_000);
  },
);

test("a question to a guest has a form for the guest alone, and the owner's chat goes on after it", async (context) => {
  const { url, asked } = await approvals();
  const { page, button, reply, say, goTo, card } = await openChat(context, { url, connect: { token: "ann" } });
  await say("pay");
  await reply.getByText(WAITS).waitFor();
  await page.getByPlaceholder("Type a message").fill("yes");
  expect(await button("Send").isDisabled()).toBe(true);
  await reply.getByRole("link", { name: "Open task" }).click();
  await card("Answer").getByText(WAITS).waitFor();
  await goTo("Inbox");
  await page.getByRole("article", { name: "pay" }).getByText(WAITS).waitFor();
  expect(await button("Send answer").count()).toBe(0);
  await goTo("Try");

  const guest = await openChat(context, { url, connect: { token: "boss" } }, `tasks/${(await asked()).id}`);
  await guest.card("Answer").getByRole("textbox").fill("more");
  await guest.button("Send answer").click();
  await reply.getByText("Which account?").waitFor();
  await say("mine");
  await reply.getByText("Paid to mine").waitFor();
});
