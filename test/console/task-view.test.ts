import { defineAgent } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { expect, test } from "vitest";
import { mockServer } from "../client/mock-agent.ts";
import { echo, eventually, gate, served } from "../support/served.ts";
import { openConsole } from "./console-page.ts";

const durable = (name, run) => defineAgent({ name, description: "Works", durable: true, run });

test("a timeline follows a task through a question and 10,000 chunks, and shows a caller no step", async (context) => {
  const go = gate();
  const server = await served(
    durable("writer", async (task) => {
      await task.step("secret-step", () => go.opened);
      await task.progress("Thinking");
      await task.ask("Which tone?");
      await task.stream(async function* () {
        for (let count = 1; count <= 10_000; count++) yield `w${count} `;
      });
    }),
  );
  const { id } = await (await server.client()).send("Write", { returnImmediately: true });
  const { page, card, button } = await openConsole(context, server.url, `tasks/${id}`);
  await card("Timeline").getByText("Working").waitFor();
  go.open();
  await card("Your answer").getByRole("textbox").fill("Dry");
  await button("Send answer").click();
  await card("Timeline").getByText("Completed").waitFor();
  await card("Timeline").getByText("w10000").waitFor();
  const text = await card("Timeline").innerText();
  expect(text).toMatch(/Write.*Thinking.*Input required.*Which tone\?.*Dry.*Artifact.*w1 w2 .*Completed/s);
  expect(text.match(/Which tone/g)).toHaveLength(1);
  expect(await page.content()).not.toContain("secret-step");
});

test("canceling takes a second click", async (context) => {
  const server = await served(durable("sleeper", (task) => task.sleep("1 day")));
  const client = await server.client();
  const { id } = await client.send("Rest", { returnImmediately: true });
  const { card, button } = await openConsole(context, server.url, `tasks/${id}`);
  await button("Cancel task").click();
  await button("Keep it").click();
  expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_WORKING");
  await button("Cancel task").click();
  await button("Yes, cancel it").click();
  await card("Timeline").getByText("Canceled").first().waitFor();
  expect(await button("Cancel task").count()).toBe(0);
});

test("an inspection adds attempts, webhooks, and a way into each delegated task", async (context) => {
  const hook = await mockServer(({ json }) => json({}, 503));
  const parent = durable("parent", async (task) => {
    await task.step("count", ({ attempt }) => attempt > 1 || Promise.reject(new Error("Busy")), {
      retries: 1,
      backoff: 1,
    });
    await task.call(server.agents[1].url, "Passed on");
  });
  const server = await served([parent, echo], { allowHosts: ["127.0.0.1"] });
  const { id } = await (await server.client({}, server.agents[0].url)).send("Go", { webhook: hook.url });
  const agents = server.agents.map(({ url }, index) => ({
    url,
    name: [parent, echo][index].name,
    inspect: server.inspect,
  }));
  const { page, card } = await openConsole(context, agents, `tasks/${id}`);
  await card("Webhooks").getByText("Failing").waitFor();
  expect(await card("Timeline").innerText()).toMatch(
    /count.*\d ms.*Error: Busy.*Pause before a retry.*Attempt 2.*Delegated/s,
  );
  expect(await card("Work").innerText()).toMatch(/Retries\s+1/);
  await card("Delegated tasks").getByRole("link", { name: "echo" }).click();
  await page.getByRole("heading", { level: 1, name: "Passed on" }).waitFor();
  expect(await page.getByRole("combobox", { name: "Agent" }).inputValue()).toBe("echo");
});

test("a recovery is shown as it happens", async (context) => {
  const began = gate();
  let runs = 0;
  const agent = await testAgent(
    durable("worker", (task) => task.step("work", () => runs++ > 0 || new Promise(() => began.open()))),
  );
  context.onTestFinished(() => agent.close());
  const { id } = await agent.send("Go", { returnImmediately: true });
  await began.opened;
  // The agent at this address does not know the task, as when the task is another caller's.
  const { card } = await openConsole(context, { url: (await served(echo)).url, inspect: agent.inspect }, `tasks/${id}`);
  await card("Timeline").getByText("Working").waitFor();
  await agent.crash();
  await eventually(async () => expect(await card("Timeline").innerText()).toMatch(/Recovery.*work.*Completed/s));
});

test("a task that does not exist says so", async (context) => {
  const { page } = await openConsole(context, (await served(echo)).url, "tasks");
  await page.getByLabel("Open a task by its ID").fill("no/such?task");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText('"no/such?task" was not found').waitFor();
});
