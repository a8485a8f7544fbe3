import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { publish, serveOfficial } from "../support/official-server.ts";
import { byName, echo, served } from "../support/served.ts";
import { openChat } from "./chat-page.ts";

test("a request is copied as curl without its secret, and is edited and sent again with it", async (context) => {
  const heard: string[] = [];
  const run = (task) => `Number ${heard.push(`${task.caller.id}: ${task.text}`)}`;
  const { url } = await served({ ...echo, auth: byName, run });
  const { page, button, reply, say, goTo } = await openChat(context, url, "wire");
  await page.getByText("No requests yet").waitFor();
  await goTo("Try");
  await button("Credentials").click();
  await page.getByLabel("Bearer token").fill("s3cret");
  await button("Use these").click();
  const text = `it's "$HOME" \`echo x\` \\ !`;
  await say(text);
  await reply.getByText("Completed").waitFor();

  await goTo("Wire");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button("Copy as curl").click();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  expect(command + (await page.content())).not.toContain("s3cret");
  const { stdout } = await promisify(exec)(`curl() { printf '%s\\0' "$@"; }; ${command}`);
  const body = stdout.split("\0").find((argument) => argument.startsWith("{"));
  expect(JSON.parse(body).params.message.parts).toEqual([{ text }]);

  await button("Edit and resend").click();
  await page.getByLabel("Body").fill(body.replace(JSON.stringify(text), '"again"'));
  await page.getByLabel("Headers").fill(`${await page.getByLabel("Headers").inputValue()}\nX-Trial: 1`);
  await button("New message id").click();
  await button("Resend").click();
  await page.getByRole("region", { name: "Response" }).getByText("Number 2").waitFor();
  expect(heard).toEqual([`s3cret: ${text}`, "s3cret: again"]);

  await button("Clear").click();
  await page.getByText("No requests yet").waitFor();
});

test("an event that breaks the spec is shown with the rule", async (context) => {
  const official = await serveOfficial({
    async execute({ contextId }, bus) {
      publish(bus, { message: { messageId: "m", contextId, role: "ROLE_AGENT", parts: [] } });
      bus.finished();
    },
  });
  context.onTestFinished(official.close);
  const { page, say, goTo } = await openChat(context, official.url);
  await say("Hi");
  await goTo("Wire");
  await page.getByLabel("Show").selectOption("problems");
  await page.getByRole("link", { name: /SendStreamingMessage.*violation/ }).click();
  for (const place of [".wire-exchange > .notice", ".wire-event .notice"])
    expect(await page.locator(place).first().textContent()).toMatch(/MUST, §.*parts/);
});
