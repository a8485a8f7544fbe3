import { AsyncLocalStorage } from "node:async_hooks";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { begin, durable, never, start } from "../agent/support.ts";

const user = new AsyncLocalStorage();

test("a task that wakes is not in the async context of another caller's request", async () => {
  const agent = start(durable((task) => task.waitFor("go").then(() => String(user.getStore()))));
  const id = await begin(agent);
  await user.run("bob", () => agent.signal(id, "go"));
  expect(textOf(await agent.settled(id))).toBe("undefined");
});

test("a step that a replay starts late is in the async context of the code that called it", async () => {
  let hasCrashed = false;
  const whose = () => (hasCrashed ? user.getStore() : never());
  const agent = start(
    durable(async (task) => {
      const steps = [user.run("ada", () => task.step("slow", whose)), task.step("quick", () => {})];
      return String((await Promise.all(steps))[0]);
    }),
  );
  const id = await begin(agent);
  hasCrashed = true;
  await agent.crash();
  expect(textOf(await agent.settled(id))).toBe("ada");
});
