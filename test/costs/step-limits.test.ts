import { memoryStore } from "holdfast-a2a/store";
import { expect, it, vi } from "vitest";
import { durable, never, start } from "../agent/support.ts";
import { eventually } from "../support/served.ts";
import { overriding, replica } from "./support.ts";

const KEYS = 100;

it("Limits are polled only while a step waits, and many of them ever less often", async () => {
  const inner = memoryStore();
  const [setting, dueWebhooks] = [vi.fn(inner.setting), vi.fn(inner.dueWebhooks)];
  const store = overriding(inner, { setting, dueWebhooks });
  const work = vi.fn(never);
  const code = durable((task) => task.step("model", work, { limit: { key: task.text, max: 1 } }));
  const [first, second] = [await replica(code, store), await replica(code, store)];
  const sendTo = ({ client }) =>
    Promise.all(Array.from({ length: KEYS }, (_, n) => client.send(`${n}`, { returnImmediately: true })));

  /** The outbox of each replica polls four times a second, which is the measure of time here. */
  async function readsInSixPolls() {
    setting.mockClear();
    dueWebhooks.mockClear();
    await eventually(() => expect(dueWebhooks.mock.calls.length).toBeGreaterThanOrEqual(12));
    return (setting.mock.calls.length * 12) / dueWebhooks.mock.calls.length;
  }

  await sendTo(first);
  await eventually(() => expect(work).toHaveBeenCalledTimes(KEYS));
  expect(await readsInSixPolls()).toBe(0);
  await sendTo(second);
  expect(await readsInSixPolls()).toBeLessThan(6 * KEYS);
});

it("Tasks with many limited steps are not woken for each of them", async () => {
  const limit = { key: "model", max: 2 };
  const steps = (task) => Array.from({ length: 160 }, (_, n) => task.step("model", () => n, { limit }));
  const run = vi.fn((task) => Promise.all(steps(task)));
  const agent = start(durable(run), { limits: { suspendedBytes: 0 } });
  await Promise.all(Array.from({ length: 12 }, () => agent.send("go")));
  expect(run.mock.calls.length).toBeLessThan(120);
});
