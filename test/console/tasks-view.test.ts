import { defineAgent, textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { z } from "zod";
import { echo, eventually, served } from "../support/served.ts";
import { openConsole } from "./console-page.ts";

const asking = defineAgent({
  name: "buyer",
  description: "Asks before it buys",
  durable: true,
  async run(task) {
    if (task.text === "cheap") return "bought";
    const { code } = await task.ask(
      `Which budget for ${task.text}?`,
      z.object({ code: z.string().refine((code) => code !== "spent", "That one is spent") }),
    );
    return `bought from ${code}`;
  },
});

test("the list is live, and its filters are in its address", async (context) => {
  const server = await served(asking, { singleUser: true });
  const client = await server.client();
  const { page } = await openConsole(context, server.url, "tasks");
  const rows = () => page.getByRole("table").getByRole("link").allInnerTexts();
  await page.getByText("No tasks yet").waitFor();
  const { contextId } = await client.send("cheap");
  await client.send("a yacht");
  await eventually(async () => expect((await rows()).sort()).toEqual(["a yacht", "cheap"]));

  await page.getByLabel("State").selectOption("Input required");
  await page.waitForURL(/state=input-required/);
  await page.reload();
  await eventually(async () => expect(await rows()).toEqual(["a yacht"]));
  await page.getByLabel("Context").fill(contextId);
  await page.keyboard.press("Enter");
  await page.getByText("No task matches").waitFor();
  await page.getByLabel("State").selectOption("Any state");
  await eventually(async () => expect(await rows()).toEqual(["cheap"]));
});

test("of 10,000 tasks, a page holds 50, and the pages lead both ways", async (context) => {
  const server = await served(echo, { singleUser: true });
  const client = await server.client();
  await Promise.all(
    Array.from({ length: 20 }, async (_, lane) => {
      for (let count = 0; count < 500; count++) await client.send(`job ${lane}.${count}`);
    }),
  );
  const { page } = await openConsole(context, server.url, "tasks");
  const rows = () => page.getByRole("table").getByRole("link").allInnerTexts();
  await page.getByText("50 of 10,000 tasks").waitFor();
  const first = await rows();
  await page.getByRole("link", { name: "Older" }).click();
  await eventually(async () => expect(new Set([...first, ...(await rows())]).size).toBe(100));
  await page.getByRole("link", { name: "Newer" }).click();
  await eventually(async () => expect(await rows()).toEqual(first));
}, 90_000);

test("where the agent lists nothing, the console's own tasks are listed and kept current", async (context) => {
  const server = await served(asking);
  const client = await server.client();
  const task = await client.send("a yacht");
  await client.send("cheap");
  const { page } = await openConsole(context, { url: server.url, tasks: [task.id] }, "tasks");
  await page.getByText("started from this console").waitFor();
  expect(await page.getByRole("table").getByRole("link").allInnerTexts()).toEqual(["a yacht"]);
  await client.send({ code: "fun" }, { task });
  await page.getByRole("table").getByText("Completed").waitFor();
});

test("a question is answered in the inbox, where neither a new one nor a refusal disturbs what was typed", async (context) => {
  const server = await served(asking, { singleUser: true });
  const client = await server.client();
  const { id } = await client.send("a yacht");
  const { page } = await openConsole(context, server.url, "inbox");
  const yacht = page.getByRole("article", { name: "a yacht" });
  await yacht.getByLabel("Code").fill("spent");
  await client.send("a jet");
  await page.getByRole("link", { name: "Inbox 2" }).waitFor();
  await eventually(async () =>
    expect(await page.getByRole("article").getByRole("heading").allInnerTexts()).toEqual(["a yacht", "a jet"]),
  );

  await page.keyboard.press("Enter");
  await yacht.getByText("That one is spent").first().waitFor();
  expect(await yacht.getByLabel("Code").inputValue()).toBe("spent");
  await yacht.getByLabel("Code").fill("fun");
  await yacht.getByRole("button", { name: "Send answer" }).click();
  await yacht.waitFor({ state: "detached" });
  await eventually(async () => expect(textOf(await client.getTask({ id }))).toBe("bought from fun"));
});

test("a list that can no longer be refreshed stays, and says so", async (context) => {
  const agent = await served(echo, { singleUser: true });
  await (await agent.client()).send("hello");
  const { page, server } = await openConsole(context, agent.url, "tasks");
  await page.getByRole("link", { name: "hello" }).waitFor();
  await server.close();
  await page.getByRole("alert").getByText("not up to date").waitFor();
  expect(await page.getByRole("link", { name: "hello" }).count()).toBe(1);
});
