import { expect, test } from "vitest";
import { byName, echo, served } from "../support/served.ts";
import { openConsole } from "./console-page.ts";

test("the theme follows the system until one is chosen, and the choice is kept", async (context) => {
  const { page, button } = await openConsole(context, (await served(echo)).url);
  const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  await button("Theme: system").waitFor();
  expect(await isDark()).toBe(false);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await isDark()).toBe(true);
  await button("Theme: system").click();
  await button("Theme: light").waitFor();
  await page.reload();
  await button("Theme: light").waitFor();
  expect(await isDark()).toBe(false);
});

test("the keyboard alone reaches a view, with the focus in sight", async (context) => {
  const { page } = await openConsole(context, (await served(echo)).url);
  await page.getByRole("heading", { name: "Skills" }).waitFor();
  for (const _ of ["theme", "agent", "try", "tasks"]) await page.keyboard.press("Tab");
  expect(await page.locator(":focus").evaluate((link) => getComputedStyle(link).outlineWidth)).toBe("2px");
  await page.keyboard.press("Enter");
  await page.getByText("No tasks yet").waitFor();
});

test.for(["nowhere", "tasks?agent=nobody", "%E0"])(
  "the address %s leads to no view, and says so",
  async (address, context) => {
    const { page } = await openConsole(context, (await served(echo)).url, address);
    await page.getByText("The console has no such").waitFor();
  },
);

test("credentials stay locked until the printed address is opened, in the same tab too", async (context) => {
  const { url } = await served({ ...echo, auth: byName });
  const { page, server, goTo } = await openConsole(context, { url, connect: { token: "ann" } }, "tasks");
  await page.getByText("No tasks yet").waitFor();
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await page.getByText("open the address that it printed").waitFor();
  await page.getByText("The agent needs credentials").waitFor();
  await page.goto(server.url);
  await page.getByText("open the address that it printed").waitFor({ state: "detached" });
  await goTo("Tasks");
  await page.getByText("No tasks yet").waitFor();
});

test("no view is wider than a phone, however long its words", async (context) => {
  const long = "W".repeat(300);
  const skills = [{ id: long, description: long, tags: [long], examples: [long] }];
  const server = await served(
    { name: long.slice(0, 60), description: long, skills, run: (task) => task.needInput(long) },
    { singleUser: true },
  );
  const { id } = await (await server.client()).send(long);
  const { page } = await openConsole(context, { url: server.url, inspect: server.inspect });
  await page.setViewportSize({ width: 360, height: 700 });
  const views = {
    agent: "Interfaces",
    "agent/json": "as it arrived",
    tasks: "1 task",
    inbox: "Send answer",
    [`tasks/${id}`]: "Your answer",
    try: "Talk to",
    wire: "Wire",
  };
  for (const [view, sign] of Object.entries(views)) {
    await page.goto(new URL(`#/${view}`, page.url()).href);
    await page.getByRole("main").getByText(sign).first().waitFor();
    const widths = await page.getByRole("main").evaluate((main) => [main.scrollWidth, document.body.scrollWidth]);
    expect(Math.max(...widths), view).toBeLessThanOrEqual(360);
  }
});
